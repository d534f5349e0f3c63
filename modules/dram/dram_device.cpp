#include "modules/dram/dram_device.h"

#include <algorithm>
#include <utility>

namespace gputlm {
namespace {

/// The command time whose data starts at `data`.
Picoseconds command_for(Picoseconds data, Picoseconds delay) {
  return data - std::min(data, delay);
}

void put_off(Picoseconds& time, Picoseconds until) { time = std::max(time, until); }

}  // namespace

DramDevice::DramDevice(const DramConfig& config, Picoseconds refresh_lead)
    : config_(config),
      banks_(config.banks),
      groups_(std::min(config.bank_groups.value(), config.banks.value())),
      group_mask_(groups_.size() - 1),
      burst_time_(ceil_div(kSectorBytes * kSecond, config.bus_width * config.data_rate)),
      banks_per_refresh_(config.refresh == DramConfig::kPerBank ? 1 : banks_.size()),
      refresh_interval_(config.t_refi * banks_per_refresh_ / config.banks),
      next_refresh_(refresh_interval_ - refresh_lead % refresh_interval_),
      next_refreshed_bank_(refresh_lead / refresh_interval_ * banks_per_refresh_ % config.banks) {}

DramDevice::Location DramDevice::locate(Address address) const {
  const unsigned run_bits = lowest_bit(std::min<Bytes>(config_.bank_run, config_.row_size));
  const Address index =
      (address >> lowest_bit(config_.row_size) & ~Address{1}) | (address >> run_bits & 1);
  const Address row = index >> lowest_bit(config_.banks);
  // Hashing the row into the bank keeps arrays that are walked together out of each other's way.
  const Address bank = (index + (row * 0x9e3779b97f4a7c15 >> 40)) & (config_.banks - 1);
  return {static_cast<unsigned>(bank), static_cast<std::uint32_t>(row)};
}

void DramDevice::refresh_until(Picoseconds now) {
  if (now < next_refresh_ || config_.refresh == DramConfig::kOff) return;
  const Picoseconds round = refresh_interval_ * (banks_.size() / banks_per_refresh_);
  // After a long idle spell only the last round can still matter.
  if (now > next_refresh_ + 2 * round)
    next_refresh_ += (now - next_refresh_) / round * round - round;
  for (; next_refresh_ <= now; next_refresh_ += refresh_interval_) {
    refresh(next_refreshed_bank_, banks_per_refresh_, next_refresh_);
    next_refreshed_bank_ = (next_refreshed_bank_ + banks_per_refresh_) & (banks_.size() - 1);
  }
}

void DramDevice::refresh(unsigned first, unsigned count, Picoseconds due) {
  Picoseconds start = due;
  for (unsigned bank = first; bank < first + count; ++bank) {
    precharge(bank, due);
    put_off(start, banks_[bank].next_activate);
  }
  for (unsigned bank = first; bank < first + count; ++bank) {
    announce(Command::kRefresh, {bank, 0}, start);
    banks_[bank].next_activate = start + config_.t_rfc;
  }
}

void DramDevice::precharge(unsigned bank, Picoseconds now) {
  Bank& state = banks_[bank];
  if (state.open_row == kClosed) return;
  const Picoseconds time = std::max(now, state.next_precharge);
  announce(Command::kPrecharge, {bank, state.open_row}, time);
  state.next_activate = time + config_.t_rp;
  state.open_row = kClosed;
}

void DramDevice::activate(Location location, Picoseconds now) {
  precharge(location.bank, now);
  const Picoseconds time = activate_time(location.bank, now);
  announce(Command::kActivate, location, time);
  banks_[location.bank] = {location.row, 0, time + config_.t_rcd, time + config_.t_ras};
  groups_[group_of(location.bank)].next_activate = time + config_.t_rrd_l;
  window_ends_ = {window_ends_[1], window_ends_[2], window_ends_[3], time + config_.t_faw};
  next_activate_ = std::max(time + config_.t_rrd, window_ends_[0]);
}

/// Takes the first free burst from `earliest` on.
inline Picoseconds DramDevice::take_bus(Picoseconds earliest) {
  const auto gap = std::find_if(gaps_.begin(), gaps_.end(),
                                [earliest](Picoseconds time) { return time >= earliest; });
  if (gap != gaps_.end()) {
    const Picoseconds time = *gap;
    gaps_.erase(gap);
    return time;
  }
  const Picoseconds time = std::max(earliest, bus_end_);
  for (Picoseconds before = config_.group_interval - 1; before > 0; --before) {
    if (time >= bus_end_ + before * burst_time_) gaps_.push_back(time - before * burst_time_);
  }
  bus_end_ = time + burst_time_;
  return time;
}

Picoseconds DramDevice::access(Location location, bool is_write, Bytes size, Picoseconds now) {
  if (!is_open(location)) activate(location, now);
  if (std::exchange(writing_, is_write) != is_write) {
    gaps_.clear();
    bus_end_ = turnaround_at_;
  }
  Bank& bank = banks_[location.bank];
  Group& group = groups_[group_of(location.bank)];
  put_off(group.next_column, std::max({now, bank.next_column, is_write ? 0 : group.next_read}));
  // Accesses start in order, so the gaps before this one's start are lost.
  gaps_.erase(gaps_.begin(), std::lower_bound(gaps_.begin(), gaps_.end(), group.next_column));

  Picoseconds last = 0;
  for (Bytes done = 0; done < std::max<Bytes>(size, 1); done += kSectorBytes) {
    last = take_bus(group.next_column);
    announce(is_write ? Command::kWrite : Command::kRead, location, last);
    group.next_column = last + config_.group_interval * burst_time_;
  }

  const Picoseconds data_end = last + burst_time_ + (is_write ? config_.t_cwl : config_.t_cl);
  if (is_write) {
    put_off(turnaround_at_, data_end + config_.t_wtr);
    group.next_read = data_end + config_.t_wtr_l;
    put_off(bank.next_precharge, data_end + config_.t_wr);
  } else {
    put_off(turnaround_at_,
            std::max(bus_end_, command_for(data_end + config_.t_rtw, config_.t_cwl)));
    put_off(bank.next_precharge, last + config_.t_rtp);
  }
  if (config_.page_policy == DramConfig::kClosedPage) precharge(location.bank, now);
  return data_end;
}

}  // namespace gputlm

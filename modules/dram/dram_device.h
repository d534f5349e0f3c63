#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <functional>
#include <vector>

#include "modules/common/preload_queue.h"
#include "modules/dram/dram_config.h"

namespace gputlm {

/// The banks and data bus of one channel, with the timing constraints between their commands.
/// A burst is one sector. The bursts of accesses in different bank groups interleave on the bus.
/// The command bus is not modelled, nor are ranks.
class DramDevice {
 public:
  struct Location {
    unsigned bank;  // Its group is this modulo dram.bank_groups.
    std::uint32_t row;
  };
  struct Command {
    enum Kind { kActivate, kRead, kWrite, kPrecharge, kRefresh } kind;
    Location location;
    Picoseconds time;
  };

  /// `config` must outlive the device.
  /// Its refreshes are `refresh_lead`, which is less than t_refi, ahead of those of one with none.
  explicit DramDevice(const DramConfig& config, Picoseconds refresh_lead = 0);

  /// Optional. It sees each command when that is decided, which is not in order of time.
  std::function<void(const Command&)> on_command;

  Location locate(Address address) const;
  /// Carries out the refreshes that have fallen due.
  void refresh_until(Picoseconds now);

  bool is_open(Location location) const { return banks_[location.bank].open_row == location.row; }
  /// When the bank could take the read or write, were its row prepared from `now` on.
  Picoseconds bank_ready_at(Location location, Picoseconds now) const;
  /// When the bus could take a read or write command.
  Picoseconds bus_ready_at(bool is_write) const {
    if (is_write != writing_) return turnaround_at_;
    return gaps_.empty() ? bus_end_ : gaps_.front();
  }
  /// What it takes to change rows. Deciding this far ahead hides that behind other transfers.
  Picoseconds row_change_time() const { return config_.t_rp + config_.t_rcd; }

  /// For preloading.
  void list_fixed_state(PreloadQueue& queue) const {
    queue.add(banks_.data(), banks_.size() * sizeof(Bank));
    queue.add(groups_.data(), groups_.size() * sizeof(Group));
  }
  const void* get_bus_gaps() const { return gaps_.data(); }

  /// Commits to an access, and returns when its data ends.
  Picoseconds access(Location location, bool is_write, Bytes size, Picoseconds now);

 private:
  static constexpr std::uint32_t kClosed = ~std::uint32_t{0};
  struct Bank {
    std::uint32_t open_row = kClosed;
    Picoseconds next_activate = 0;
    Picoseconds next_column = 0;
    Picoseconds next_precharge = 0;
  };
  struct Group {
    Picoseconds next_activate = 0;
    Picoseconds next_column = 0;
    Picoseconds next_read = 0;
  };

  unsigned group_of(unsigned bank) const { return bank & group_mask_; }
  Picoseconds activate_time(unsigned bank, Picoseconds now) const;
  void activate(Location location, Picoseconds now);
  void precharge(unsigned bank, Picoseconds now);
  void refresh(unsigned first, unsigned count, Picoseconds due);
  Picoseconds take_bus(Picoseconds earliest);
  void announce(Command::Kind kind, Location location, Picoseconds time) const {
    if (on_command) on_command({kind, location, time});
  }

  const DramConfig& config_;
  std::vector<Bank> banks_;
  std::vector<Group> groups_;
  unsigned group_mask_;
  Picoseconds burst_time_;

  Picoseconds next_activate_ = 0;
  std::array<Picoseconds, 4> window_ends_{};  // Of the last four activates, oldest first.

  bool writing_ = false;
  Picoseconds bus_end_ = 0;
  std::vector<Picoseconds> gaps_;  // Unused bursts before that, in order.
  Picoseconds turnaround_at_ = 0;  // For the first command the other way.

  unsigned banks_per_refresh_;
  Picoseconds refresh_interval_;
  Picoseconds next_refresh_;
  unsigned next_refreshed_bank_;
};

// A scheduling policy calls these for every queued request.

inline Picoseconds DramDevice::activate_time(unsigned bank, Picoseconds now) const {
  const Bank& state = banks_[bank];
  const Picoseconds closed_at = state.open_row == kClosed
                                    ? std::max(now, state.next_activate)
                                    : std::max(now, state.next_precharge) + config_.t_rp;
  return std::max({closed_at, next_activate_, groups_[group_of(bank)].next_activate});
}

inline Picoseconds DramDevice::bank_ready_at(Location location, Picoseconds now) const {
  const Picoseconds row_ready_at = is_open(location)
                                       ? std::max(now, banks_[location.bank].next_column)
                                       : activate_time(location.bank, now) + config_.t_rcd;
  return std::max(row_ready_at, groups_[group_of(location.bank)].next_column);
}

}  // namespace gputlm

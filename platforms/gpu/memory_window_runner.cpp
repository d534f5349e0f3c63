#include "platforms/gpu/memory_window_runner.h"

#include <algorithm>

#include "modules/dram/dram_controller.h"
#include "modules/l2/l2_slice.h"
#include "platforms/gpu/memory_partition.h"

namespace gputlm {
namespace {

// Windows amortise their fixed cost from about this many requests each. After such a window, they
// continue for kIdleWindows.
constexpr std::uint64_t kMinRequestsPerWindow = 16;
constexpr Cycles kIdleWindows = 8;

/// From this many requests in a window, loading all of the crossbar's ports beforehand is faster.
constexpr std::uint64_t kHeavyRequestsPerWindow = 256;

}  // namespace

Cycles MemoryWindowRunner::choose_window(const Config& config, const GpuOptions& options) {
  const Cycles sm_window = config.max_window();
  if (options.leaves_out(Part::kL1) || options.leaves_out(Part::kL2) ||
      options.leaves_out(Part::kMemory) || sm_window == 1 || options.window == 1)
    return 1;
  // An SM's window may not end later than this after the last cycle that the memory system has run.
  const Cycles response_latency =
      config.crossbar_domain().latency(config.crossbar.latency) + config.l1.fill_latency;
  const Cycles limit = std::min<Cycles>(
      {response_latency, config.crossbar.backpressure_latency, TickerGroup::kMaxSpan});
  // Unless both kinds of window end together, the lag and the SM's window add up.
  return limit >= sm_window ? limit - limit % sm_window
                            : std::min(limit, response_latency - sm_window + 1);
}

MemoryWindowRunner::MemoryWindowRunner(
    Clock& clock, Cycles window, Crossbar& crossbar, const Floorplan& floorplan,
    const std::vector<std::unique_ptr<MemoryPartition>>& partitions, ThreadTeam* threads)
    : clock_(clock),
      window_(window),
      crossbar_(crossbar),
      pipeline_(threads),
      ticker_(
          clock, [this](Cycles cycle) { start_window(cycle); }, Ticker::Phase::kFirst) {
  crossbar.set_observer(*this, request_tickers_, response_tickers_);
  for (unsigned index = 0; index < partitions.size(); ++index) {
    const unsigned group_index = floorplan.get_index_in_partition(index);
    if (group_index >= groups_.size()) groups_.resize(group_index + 1);
    PartnerGroup& group = groups_[group_index];
    L2Slice& slice = *group.slices.emplace_back(partitions[index]->get_l2_slice());
    group.tickers.add_ticker(slice.get_ticker());
    group.tickers.add_ticker(
        group.channels.emplace_back(partitions[index]->get_dram())->get_ticker());
    slice.on_flush = [this] { on_external_access(); };
  }
}

void MemoryWindowRunner::run_to_current_cycle() {
  if (is_detached_) run_until(std::min(clock_.get_first_open_cycle(), next_cycle_ + window_));
}

void MemoryWindowRunner::on_internal_requests() {
  if (ticker_.due() == kNever) ticker_.wake_at(round_up(clock_.now() + 1, window_));
}

void MemoryWindowRunner::on_external_access() {
  run_to_current_cycle();
  set_detached(false);
}

void MemoryWindowRunner::start_window(Cycles cycle) {
  run_to_current_cycle();
  const std::uint64_t total_count = crossbar_.stats().requests.value();
  const std::uint64_t request_count = total_count - std::exchange(last_request_count_, total_count);
  has_heavy_traffic_ = request_count >= kHeavyRequestsPerWindow;
  if (request_count >= kMinRequestsPerWindow) busy_until_ = cycle + kIdleWindows * window_;
  set_detached(cycle < busy_until_ && (is_detached_ || can_detach_tickers()));
  next_cycle_ = cycle;
  if (is_detached_) ticker_.wake_at(cycle + window_);
}

/// A socket with a monitor requires lock step.
bool MemoryWindowRunner::can_detach_tickers() const {
  const auto can_detach_slice = [](const L2Slice* slice) {
    return !slice->is_flushing() && slice->from_crossbar.get_record_initiator() != nullptr &&
           slice->to_memory.get_record_target() != nullptr;
  };
  return !crossbar_.needs_lock_step() &&
         std::all_of(groups_.begin(), groups_.end(), [&](const PartnerGroup& group) {
           return std::all_of(group.slices.begin(), group.slices.end(), can_detach_slice);
         });
}

void MemoryWindowRunner::set_detached(bool is_detached) {
  if (std::exchange(is_detached_, is_detached) == is_detached) return;
  const auto switch_group = [is_detached](TickerGroup& tickers) {
    is_detached ? tickers.detach_from_clock() : tickers.attach_to_clock();
  };
  switch_group(request_tickers_);
  for (PartnerGroup& group : groups_) switch_group(group.tickers);
  switch_group(response_tickers_);
}

void MemoryWindowRunner::run_until(Cycles end) {
  if (end <= next_cycle_) return;
  // After an exception it stays at kNever, so that reading the final counters runs nothing more.
  const Cycles begin = std::exchange(next_cycle_, kNever);
  const bool loads_ports = has_heavy_traffic_ && end - begin > window_ / 4;
  if (loads_ports) crossbar_.load_request_state();
  request_tickers_.run_until(begin, end);

  run_groups(begin, end);
  if (loads_ports) crossbar_.load_response_state();
  response_tickers_.run_until(begin, end);
  next_cycle_ = end;
}

void MemoryWindowRunner::run_groups(Cycles begin, Cycles end) {
  busy_groups_.clear();
  for (PartnerGroup& group : groups_) {
    if (group.tickers.get_next_cycle() < end) busy_groups_.push_back(&group);
  }
  pipeline_.run_units(
      busy_groups_.size(),
      [this](std::size_t index, PreloadQueue& queue) {
        preload_fixed_state(*busy_groups_[index], queue);
      },
      [this](std::size_t index, unsigned level, PreloadQueue& queue) {
        preload_window(*busy_groups_[index], level, queue);
      },
      [this, begin, end](std::size_t index, PreloadQueue& queue) {
        try {
          busy_groups_[index]->tickers.run_until(begin, end, &queue);
        } catch (...) {
          busy_groups_[index]->exception = std::current_exception();
        }
      });
  for (PartnerGroup* group : busy_groups_) {
    if (group->exception) std::rethrow_exception(std::exchange(group->exception, nullptr));
  }
}

void MemoryWindowRunner::preload_fixed_state(PartnerGroup& group, PreloadQueue& queue) {
  if (group.fixed_state.size() == 0) {
    for (const L2Slice* slice : group.slices) slice->list_fixed_state(group.fixed_state);
    for (const DramController* channel : group.channels)
      channel->list_fixed_state(group.fixed_state);
  }
  queue.append(group.fixed_state);
}

void MemoryWindowRunner::preload_window(const PartnerGroup& group, unsigned level,
                                        PreloadQueue& queue) {
  for (const L2Slice* slice : group.slices) slice->preload_window(level, queue);
  if (level != 0) return;
  for (const DramController* channel : group.channels) channel->preload_queues(queue);
}

}  // namespace gputlm

#include "platforms/gpu/kernel_recorder.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "modules/common/text.h"

namespace gputlm {
namespace {

constexpr double kMaxCounterValue = 0x1p64;

auto get_host_time() { return std::chrono::steady_clock::now().time_since_epoch(); }

}  // namespace

KernelRecorder::KernelRecorder(Clock& clock, CounterTotals& counters, Cycles max_window,
                               Callbacks callbacks)
    : counters_(counters),
      max_window_(max_window),
      callbacks_(std::move(callbacks)),
      snapshot_ticker_(clock, [this](Cycles /*cycle*/) { take_snapshot(); }) {}

void KernelRecorder::kernel_began(const KernelProgress& kernel, Cycles cycle) {
  const isa::Launch& launch = *kernel.launch;
  KernelRecord& record = open_records_[launch.id()].record;
  record = {&launch.kernel(), launch.shape(), kernel.queue, cycle, cycle, kernel.setup};
  for (auto& [id, other] : open_records_) {
    if (id != launch.id() && !other.has_ended) other.record.overlapped = record.overlapped = true;
  }
  record.overlapped ? snapshot_ticker_.wake_at(get_window_end(cycle)) : take_snapshot();
}

void KernelRecorder::kernel_ended(const KernelProgress& kernel, Cycles cycle, bool aborted) {
  OpenRecord& open = open_records_.at(kernel.launch->id());
  open.has_ended = true;
  open.record.end = last_end_cycle_ = cycle;
  // An aborted launch has not been extended by the time of its untimed blocks.
  const bool discards_estimate = aborted && kernel.estimate.is_sampled();
  open.record.retired = discards_estimate ? kernel.timed : kernel.retired;
  open.record.partial = aborted;
  open.record.estimate = discards_estimate ? Estimate() : kernel.estimate;
  const bool are_sms_idle = std::all_of(open_records_.begin(), open_records_.end(),
                                        [](const auto& other) { return other.second.has_ended; });
  are_sms_idle ? take_snapshot() : snapshot_ticker_.wake_at(get_window_end(cycle));
}

void KernelRecorder::close_records(const std::vector<KernelProgress>& running, Cycles cycle) {
  for (const KernelProgress& kernel : running) {
    if (open_records_.count(kernel.launch->id()) != 0) kernel_ended(kernel, cycle, true);
  }
  take_snapshot();
}

void KernelRecorder::take_snapshot() {
  CounterTotals::Values snapshot = counters_.read();
  for (auto entry = open_records_.begin(); entry != open_records_.end();) {
    OpenRecord& open = entry->second;
    CounterTotals::Values& counters = open.record.counters;
    if (!std::exchange(open.has_start_snapshot, true)) counters = snapshot;
    if (!interval_start_) interval_start_ = {open.record.start, snapshot, get_host_time()};
    if (!open.has_ended) {
      ++entry;
      continue;
    }
    std::transform(snapshot.begin(), snapshot.end(), counters.begin(), counters.begin(),
                   std::minus<>());
    extrapolate_counters(open.record, snapshot);
    if (open.record.estimate.timed_share > 0) record_indices_[entry->first] = records_.size();
    records_.push_back(std::move(open.record));
    entry = open_records_.erase(entry);
    callbacks_.on_record(records_.back());
  }
  if (open_records_.empty() && interval_start_) end_active_interval(snapshot);
}

void KernelRecorder::end_active_interval(const CounterTotals::Values& snapshot) {
  active_totals_.cycles += last_end_cycle_ - interval_start_->cycles;
  active_totals_.counters.resize(snapshot.size());
  for (std::size_t i = 0; i < snapshot.size(); ++i)
    active_totals_.counters[i] += snapshot[i] - interval_start_->counters[i];
  active_totals_.host_time += get_host_time() - interval_start_->host_time;
  interval_start_.reset();
}

/// Adds the estimated events of a sampled launch's untimed part to `record`, to `snapshot` and to
/// the GPU's counters.
void KernelRecorder::extrapolate_counters(KernelRecord& record, CounterTotals::Values& snapshot) {
  const Estimate& estimate = record.estimate;
  if (!estimate.is_sampled()) return;
  const auto found = record_indices_.find(estimate.source_launch_id);
  const bool is_repeated = found != record_indices_.end();
  const KernelRecord& source = is_repeated ? records_[found->second] : record;
  const double scale =
      is_repeated ? static_cast<double>(record.retired.warp_instructions) /
                        std::max(1.0, static_cast<double>(source.retired.warp_instructions))
                  : 1 / std::max(estimate.timed_share, 1e-12) - 1;
  for (std::size_t i = 0; i < snapshot.size(); ++i) {
    if (!counters_.is_of_kernels(i)) continue;
    const double estimated = std::round(static_cast<double>(source.counters[i]) * scale);
    if (estimated + static_cast<double>(snapshot[i]) >= kMaxCounterValue) {
      record.partial = true;
      return callbacks_.raise_fault(
          {isa::Fault::kCycleLimit,
           fmt::format(
               "kernel {}: the sampled estimate of {}, {:.3g}, overflows its 64-bit counter",
               demangle(record.kernel->name), counters_.names()[i].key, estimated)});
    }
    const auto increment = static_cast<std::uint64_t>(estimated);
    record.counters[i] += increment;
    snapshot[i] += increment;
    counters_.add_estimate(i, increment);
  }
}

}  // namespace gputlm

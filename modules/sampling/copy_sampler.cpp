#include "modules/sampling/copy_sampler.h"

#include <algorithm>
#include <cmath>
#include <tuple>
#include <utility>

namespace gputlm {
namespace {

/// Sizes of timed segments, as multiples of CopyJob::pipeline_bytes. A copy's first sample follows
/// a ramp, which fills the queues on its path.
constexpr Bytes kPipelinesPerRamp = 2;
constexpr Bytes kPipelinesPerSample = 4;
/// The ramps and samples of a steady series stand for long gaps, and are this many times as long.
constexpr Bytes kSteadyScale = 2;
/// Copies with a smaller cache footprint are timed in full.
constexpr Bytes kMinCopyFootprint = 256 * kKiB;
/// A series has no gap unless it is at least this many samples long.
constexpr Bytes kMinSamplesPerSeries = 4;
/// While the L2's contents change, this many samples are taken per L2 capacity.
constexpr Bytes kSamplesPerL2Capacity = 8;
/// After that, a gap is kGapGrowth times the previous one if two samples agree within kTolerance.
constexpr Bytes kGapGrowth = 4;
constexpr double kTolerance = 0.05;
constexpr Bytes kMaxL2CapacitiesPerGap = 32;
/// A gap is split into segments of at most this footprint, each of which may reuse memory.
constexpr Bytes kMaxSegmentFootprint = 4 * kMiB;

Bytes get_sample_size(const CopyJob& job) { return kPipelinesPerSample * job.pipeline_bytes; }

Bytes get_ramp_size(const CopyJob& job) { return kPipelinesPerRamp * job.pipeline_bytes; }

bool is_large_copy(const CopyJob& job) {
  const Bytes size = job.copy.size * job.copy.rows;
  return size >= get_ramp_size(job) + get_sample_size(job) &&
         get_cache_footprint(job.copy, size) >= kMinCopyFootprint;
}

/// The bytes of `job` that have about `footprint`, as a nonzero multiple of its pipeline.
Bytes get_size_for_footprint(const CopyJob& job, Bytes footprint) {
  return std::max<Bytes>(footprint / get_cache_footprint(job.copy, job.pipeline_bytes), 1) *
         job.pipeline_bytes;
}

/// What the throughput of a copy depends on, apart from the contents of the L2.
auto get_series_key(const CopyJob& job) {
  const bool has_rows = job.copy.rows > 1;
  const auto get_side_key = [has_rows](const CopyMessage::Place& place) {
    const bool is_peer = place.side == CopyMessage::Side::kPeer;
    return std::tuple(place.side, has_rows ? place.pitch : 0,
                      is_peer ? place.address / PageTable::kRegionBytes : 0);
  };
  return std::tuple(job.ports, has_rows ? job.copy.size : 0, get_side_key(job.copy.from),
                    get_side_key(job.copy.to));
}

}  // namespace

CopyPlanner::Segment CopySampler::plan_segment(const CopyJob& job, Cycles cycle) {
  CopyState& state = copies_[job.ports];
  if (sample_) end_sample(state, cycle);
  if (state.timed_bytes == 0) state.first_issue_cycle = cycle;
  state.last_issue_cycle = cycle;
  if (job.get_remaining_bytes() == 0) return {};

  const Segment segment = choose_segment(job, state, cycle);
  history_.add_segment(job, segment.size, segment.is_timed);
  if (series_ && is_large_copy(job))
    series_->footprint += get_cache_footprint(job.copy, segment.size);
  if (segment.is_timed) {
    state.timed_bytes += segment.size;
  } else {
    extrapolate_segment(state, segment.size);
  }
  return segment;
}

CopyPlanner::Segment CopySampler::choose_segment(const CopyJob& job, const CopyState& state,
                                                 Cycles cycle) {
  const Bytes remaining = job.get_remaining_bytes();
  const Bytes sample_size = get_sample_size(job);
  if (!is_large_copy(job)) {
    if (history_.overlaps(job, remaining)) history_.warm_caches();
    return {remaining};
  }
  if (command_count_ > 1) return {std::min(remaining, sample_size)};

  select_series(job);
  const Series& series = *series_;
  const bool is_short_series = series.footprint + get_cache_footprint(job.copy, remaining) <
                               get_cache_footprint(job.copy, kMinSamplesPerSeries * sample_size);
  const bool fits_sample =
      remaining >= sample_size + (state.timed_bytes == 0 ? get_ramp_size(job) : 0);
  if (is_short_series || (series.cycles_per_byte == 0 && !fits_sample)) return {remaining};
  if (series.gap_offset >= series.gap_size && fits_sample) return plan_sample(job, state, cycle);
  const Bytes size = std::min(remaining, get_size_for_footprint(job, kMaxSegmentFootprint));
  return {fits_sample ? std::min(size, series.gap_size - series.gap_offset) : size, false};
}

void CopySampler::select_series(const CopyJob& job) {
  const bool reuses_memory =
      history_.overlaps(job, std::min(job.get_remaining_bytes(), get_sample_size(job)));
  if (series_ && series_->reuses_memory == reuses_memory &&
      get_series_key(series_->first_job) == get_series_key(job))
    return;
  end_series();
  series_ = Series{job, reuses_memory};
}

/// Returns the next sample, or the ramp that must precede it.
CopyPlanner::Segment CopySampler::plan_sample(const CopyJob& job, const CopyState& state,
                                              Cycles cycle) {
  // A steady series has filled the L2 with its own lines, and warming would only replace them.
  if (!series_->is_steady) history_.warm_caches();
  const Bytes remaining = job.get_remaining_bytes();
  const Bytes scale = series_->is_steady ? kSteadyScale : 1;
  if (state.timed_bytes == 0)
    return {std::min(scale * get_ramp_size(job), remaining - get_sample_size(job))};
  sample_ =
      Sample{std::min(scale * get_sample_size(job), remaining - remaining % job.pipeline_bytes),
             cycle, measure_backlog()};
  for (CounterExtrapolator* counters : list_extrapolators()) counters->begin_measurement();
  return {sample_->size};
}

void CopySampler::end_sample(CopyState& state, Cycles cycle) {
  const Sample sample = *std::exchange(sample_, std::nullopt);
  Series& series = *series_;
  const double cycles = static_cast<double>(std::max<Cycles>(cycle - sample.start_cycle, 1)) +
                        std::max(measure_backlog() - sample.start_backlog, 0.0);
  const double rate = cycles / static_cast<double>(sample.size);
  const double change = rate - std::exchange(series.cycles_per_byte, rate);
  // A gap takes the mean of the samples at its two ends.
  state.untimed_cycles += change * static_cast<double>(std::exchange(state.gap_bytes, 0)) / 2;
  for (CounterExtrapolator* counters : list_extrapolators())
    counters->end_measurement(sample.size, series.gap_offset / 2);
  series.gap_offset = 0;
  if (!state.ramp_cycles)
    state.ramp_cycles = static_cast<double>(cycle - state.first_issue_cycle) -
                        rate * static_cast<double>(state.timed_bytes);
  update_gap_size(std::abs(change) <= kTolerance * rate);
}

/// During a copy within a GPU, the links carry only commands, which do not scale with its size.
std::vector<CounterExtrapolator*> CopySampler::list_extrapolators() {
  if (series_->first_job.copy.kind() == CopyMessage::Kind::kLocal) return {&gpu_counters_};
  return {&gpu_counters_, &link_counters_};
}

double CopySampler::measure_backlog() const {
  double cycles = 0;
  for (const auto& probe : backlog_probes_) cycles += probe();
  return cycles;
}

void CopySampler::update_gap_size(bool is_rate_stable) {
  Series& series = *series_;
  const CopyJob& job = series.first_job;
  const bool grows = series.is_steady && is_rate_stable;
  series.is_steady = !series.reuses_memory &&
                     series.footprint * count_sides_in_one_l2(job.copy) >= l2_size_ * 5 / 4;
  const Bytes min_gap =
      (series.is_steady ? kSteadyScale : 1) *
      std::max(get_size_for_footprint(job, l2_size_ / kSamplesPerL2Capacity), get_sample_size(job));
  const Bytes max_gap = get_size_for_footprint(job, kMaxL2CapacitiesPerGap * l2_size_);
  series.gap_size =
      std::max(min_gap, std::min(max_gap, series.gap_size * (grows ? kGapGrowth : 1)));
}

void CopySampler::extrapolate_segment(CopyState& state, Bytes size) {
  series_->gap_offset += size;
  state.gap_bytes += size;
  state.untimed_cycles += series_->cycles_per_byte * static_cast<double>(size);
  for (CounterExtrapolator* counters : list_extrapolators()) counters->extrapolate(size);
  untimed_bytes_ += size;
}

Cycles CopySampler::finish_copy(const CopyJob& job, Cycles cycle) {
  if (job.get_remaining_bytes() != 0 || sample_) end_series();  // The copy has failed.
  CopyState state = std::exchange(copies_[job.ports], {});
  if (series_ && state.ramp_cycles)
    series_->latency = *state.ramp_cycles + static_cast<double>(cycle - state.last_issue_cycle);
  if (series_ && state.timed_bytes == 0 && state.gap_bytes != 0)
    state.untimed_cycles += series_->latency;
  return std::llround(std::max(state.untimed_cycles, 0.0));
}

void CopySampler::end_series() {
  history_.warm_caches();
  series_.reset();
  sample_.reset();
  for (auto& [ports, state] : copies_) {
    state.gap_bytes = 0;
    state.ramp_cycles.reset();
  }
}

void CopySampler::kernel_began(const KernelProgress& /*kernel*/, Cycles /*cycle*/) {
  ++command_count_;
  end_series();
}

void CopySampler::kernel_ended(const KernelProgress& /*kernel*/, Cycles /*cycle*/,
                               bool /*aborted*/) {
  --command_count_;
}

void CopySampler::copy_began(unsigned /*engine*/, const CopyMessage& /*copy*/, Cycles /*cycle*/) {
  if (++command_count_ > 1) end_series();
}

void CopySampler::copy_ended(unsigned /*engine*/, Cycles /*cycle*/) { --command_count_; }

}  // namespace gputlm

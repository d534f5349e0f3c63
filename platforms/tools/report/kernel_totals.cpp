#include "platforms/tools/report/kernel_totals.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "modules/sm/stall_reason.h"
#include "platforms/gpu/gpu.h"
#include "platforms/tools/report/metrics.h"

namespace gputlm {
namespace {

/// A unit that is this busy while SMs have work holds the others up.
constexpr double kSaturated = 0.6;

const char* get_advice(Stall reason) {
  switch (reason) {
    case Stall::kDependency:
      return "Add warps or independent instructions to hide the latency, or lower the sm "
             "latencies.";
    case Stall::kBranch: return "Unroll the loops, or lower sm.branch_latency.";
    case Stall::kBarrier: return "Use smaller blocks, so that another block can run meanwhile.";
    case Stall::kSharedMemory: return "Look for bank conflicts, or lower l1.shared_latency.";
    case Stall::kGlobalMemory:
      return "More warps or more loads in flight would hide the latency, unless a few addresses "
             "take most of the traffic.";
    case Stall::kSleep: return "See the hot instructions.";
    case Stall::kFetch:
      return "Unroll less, or raise fetch.l0_size, fetch.l15_size or fetch.prefetch.";
    case Stall::kConstant:
      return "Have the lanes of a warp read one address, or raise fetch.constant_size.";
    case Stall::kTexture: return "More warps or more samples in flight would hide the latency.";
    case Stall::kRays:
      return "More warps would fill more of rt.ray_slots, and coherent rays miss the L1 less.";
    case Stall::kMemoryQueue:
      return "Look for scattered accesses and for atomics on a few lines, or raise l1.requests.";
    case Stall::kPipeBusy: return "Raise the lane count of the busiest pipe.";
    case Stall::kRegisterBank: return "Raise sm.register_banks.";
    case Stall::kHeld: return "Try another scheduler.policy.";
    case Stall::kNoWarp: return "Blocks have too few warps, or their warps end unevenly.";
  }
  return "";
}

/// Otherwise the memory system's traffic is that of a copy, which does not hold the kernel up.
bool waits_for_memory(const Sample& s) {
  const double own_bytes = kSectorBytes * (s["l1.sector_misses"] + s["l1.sectors_written"]);
  const double all_bytes = std::max(kSectorBytes * count_l2_sectors(s),
                                    s["pcie_out.data_bytes"] + s["nvlink_out.data_bytes"]);
  return own_bytes > all_bytes / 4 || s["mmu.page_faults"] > 0 ||
         s["sm.stall_global_memory"] > s["sm.warp_cycles"] / 2;
}

Verdict judge(const KernelTotal& kernel) {
  const Sample sample = kernel.sample();
  const Config& config = sample.config;
  const double all = std::max(1.0, metric("scheduler.cycles", sample).value_or(0));
  const double empty = metric("scheduler.stall_no_block", sample).value_or(0) / all;
  const double launching =
      static_cast<double>(kernel.setup + kernel.launches * config.sm.launch_latency) /
      std::max(1.0, static_cast<double>(kernel.cycles));
  Verdict launch{fmt::format("Limited by its launch, which is {:.0f}% of its time.",
                             100 * std::min(1.0, launching)),
                 "Give each launch more work, or lower command_processor.launch_setup."};
  if (launching > 0.5) return launch;
  const bool feels_memory = waits_for_memory(sample);
  const Metric* busiest = nullptr;
  double most = -1;
  for (const Metric& each : metrics()) {
    const double share = each.resource != nullptr && (feels_memory || !each.is_shared_with_copies)
                             ? each.compute(sample).value_or(0)
                             : -1;
    if (share > most) std::tie(busiest, most) = std::pair(&each, share);
  }
  if (most >= kSaturated * (1 - launching))
    return {fmt::format("Limited by {}, at {:.0f}% of the peak.", busiest->resource, 100 * most),
            fmt::format("Try raising {}.", busiest->keys)};
  if (empty - launching > 0.5 * (1 - launching)) {
    const std::uint64_t blocks = kernel.longest->shape.grid.volume();
    if (blocks < config.sm.count) {
      return {fmt::format("Limited by too small a grid: SMs hold no block for {:.0f}% of the time.",
                          100 * empty),
              fmt::format("Its longest launch can fill {} of {} SMs.", blocks,
                          config.sm.count.value())};
    }
    return {
        fmt::format("Limited by its tail: SMs hold no block for {:.0f}% of the time.", 100 * empty),
        "A few blocks outlast the others, or writes and atomics queue at a few lines after their "
        "blocks have ended."};
  }
  std::array<double, kStallCount> stalls{};
  for (unsigned reason = 0; reason < kStallCount; ++reason)
    stalls[reason] = sample[std::string("scheduler.stall_") + kStallReasons[reason].name];
  const std::size_t chief = std::max_element(stalls.begin(), stalls.end()) - stalls.begin();
  if (launching * all > 2 * stalls[chief]) return launch;
  return {fmt::format("Limited by latency: {:.0f}% of the scheduler cycles are cycles {}, and no "
                      "unit that the kernel uses is over {:.0f}% busy.",
                      100 * stalls[chief] / all, kStallReasons[chief].description,
                      std::ceil(100 * most)),
          get_advice(static_cast<Stall>(chief))};
}

}  // namespace

std::string identity_of(const isa::Kernel& kernel) {
  std::size_t text = 0;
  for (const isa::Origin& origin : kernel.origins) text += origin.text.size();
  return fmt::format("{}/{}/{}", kernel.name, kernel.get_op_count(), text);
}

void KernelTotal::add_launch(const Gpu& launch_gpu, const KernelRecord& record) {
  if (longest == nullptr || record.end - record.start > longest->end - longest->start)
    std::tie(longest, gpu) = std::pair(&record, &launch_gpu);
  ++launches;
  setup += record.setup;
  warp_instructions += record.retired.warp_instructions;
  cycles += record.cycles();
  is_timed = record.estimate.method != Estimate::kUntimed;
  timed_instructions +=
      record.estimate.timed_share * static_cast<double>(record.retired.warp_instructions);
  is_sampled |= record.estimate.is_sampled();
  error += record.estimate.error * static_cast<double>(record.cycles());
  overlapped |= record.overlapped;
  // GPUs differ only in whether they have the last counters, those of NVLink.
  counters.resize(std::max(counters.size(), record.counters.size()));
  for (std::size_t i = 0; i < record.counters.size(); ++i) counters[i] += record.counters[i];
}

std::vector<KernelTotal> totals_by_kernel(const Platform& platform) {
  std::vector<KernelTotal> totals;
  std::map<const isa::Kernel*, std::string> identities;
  std::map<std::pair<std::string_view, bool>, std::size_t> positions;
  for (const Gpu* gpu : platform.parts.gpus) {
    for (const KernelRecord& record : gpu->records()) {
      std::string& identity = identities[record.kernel];
      if (identity.empty()) identity = identity_of(*record.kernel);
      const bool is_timed = record.estimate.method != Estimate::kUntimed;
      // The ops of a replayed kernel grow as its traces show more of it.
      const auto [position, is_new] = positions.try_emplace(
          {record.kernel->is_replayed ? record.kernel->name : identity, is_timed}, totals.size());
      if (is_new) totals.emplace_back();
      totals[position->second].add_launch(*gpu, record);
    }
  }
  return totals;
}

Verdict verdict_on(const KernelTotal& kernel) {
  Verdict verdict = judge(kernel);
  if (kernel.overlapped)
    verdict.cause.replace(0, 1, "Together with the kernels that ran beside it, l");
  return verdict;
}

}  // namespace gputlm

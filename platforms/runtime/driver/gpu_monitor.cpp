#include "platforms/runtime/driver/gpu_monitor.h"

#include <fmt/core.h>

#include <cstdio>
#include <utility>

#include "modules/isa/execution/system_calls.h"

namespace gputlm {
namespace {

constexpr Bytes kMaxBufferedOutputBytes = 64 * kKiB;

}  // namespace

GpuMonitor::GpuMonitor(std::vector<SideBand*> gpus) : gpus_(std::move(gpus)) {}

void GpuMonitor::poll(const PageFaultHandler& handle_page_faults) {
  for (GpuIndex gpu = 0; gpu < gpus_.size(); ++gpu) {
    poll_faults(gpu);
    std::vector<Address> pages = gpus_[gpu]->take_page_faults();
    if (!pages.empty()) handle_page_faults(gpu, std::move(pages));
  }
}

void GpuMonitor::poll_faults(GpuIndex gpu) {
  if (gpus_[gpu]->has_lost_ring())
    throw SimulationError(fmt::format("GPU {} has been reset while the driver was using it", gpu));
  const std::optional<isa::Fault>& fault = gpus_[gpu]->fault();
  const bool is_fatal = fault && fault->ends_simulation();
  if (is_fatal || gpus_[gpu]->system_calls().output.size() > kMaxBufferedOutputBytes)
    flush_output();
  if (is_fatal) throw isa::Fault(*fault);
  if (fault && !faulted_gpu_) {
    faulted_gpu_ = gpu;
    for (SideBand* other : gpus_) other->abort(*fault);
  }
}

std::optional<std::string> GpuMonitor::find_deadlock() {
  bool are_all_stalled = true;
  std::string waiting_warps;
  for (GpuIndex gpu = 0; gpu < gpus_.size(); ++gpu) {
    const std::optional<std::string> report = gpus_[gpu]->detect_deadlock();
    are_all_stalled &= report.has_value();
    if (report && !report->empty())
      waiting_warps += (gpus_.size() > 1 ? fmt::format("\non device {}:", gpu) : "") + *report;
  }
  if (!are_all_stalled || waiting_warps.empty()) return std::nullopt;
  return "deadlock: every resident warp waits at a barrier, or polls memory that nothing will "
         "write" +
         waiting_warps;
}

void GpuMonitor::flush_output() {
  for (SideBand* gpu : gpus_) {
    isa::SystemCalls& calls = gpu->system_calls();
    if (calls.output.empty() && calls.errors.empty()) continue;
    std::fwrite(calls.output.data(), 1, calls.output.size(), stdout);
    std::fflush(stdout);
    std::fputs(calls.errors.c_str(), stderr);
    calls.output.clear();
    calls.errors.clear();
  }
}

}  // namespace gputlm

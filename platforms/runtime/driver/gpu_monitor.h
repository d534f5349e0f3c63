#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "modules/command_processor/side_band.h"
#include "modules/common/bus_map.h"

namespace gputlm {

/// Polls the side band of each GPU for kernel faults, page faults, printf output and deadlock.
class GpuMonitor {
 public:
  /// Receives a GPU and the bus addresses of the managed pages on which it has faulted.
  using PageFaultHandler = std::function<void(GpuIndex, std::vector<Address>)>;

  /// `gpus` is indexed by GpuIndex.
  explicit GpuMonitor(std::vector<SideBand*> gpus);

  GpuIndex get_gpu_count() const { return gpus_.size(); }
  SideBand& get_side_band(GpuIndex gpu) const { return *gpus_[gpu]; }

  /// The first kernel fault aborts the kernels of all GPUs, as in CUDA. Throws isa::Fault for a
  /// fault that ends the simulation, and SimulationError if a GPU has lost its command ring.
  void poll(const PageFaultHandler& handle_page_faults);
  /// Describes the waiting warps, if no GPU has made progress since the previous call.
  std::optional<std::string> find_deadlock();
  /// Writes the kernels' buffered output to stdout, and their assertion messages to stderr.
  void flush_output();

  /// The GPU whose kernel faulted first since clear_fault.
  std::optional<GpuIndex> get_faulted_gpu() const { return faulted_gpu_; }
  void clear_fault() { faulted_gpu_.reset(); }

 private:
  void poll_faults(GpuIndex gpu);

  std::vector<SideBand*> gpus_;
  std::optional<GpuIndex> faulted_gpu_;
};

}  // namespace gputlm

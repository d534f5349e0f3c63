// The launches that a kernel's code and attributes allow.
#pragma once

#include "platforms/runtime/cuda/launch_attributes.h"
#include "platforms/runtime/cuda/module_registry.h"

namespace gputlm {
struct Occupancy;
}

namespace gputlm::cuda {

class Runtime;

/// A kernel as one launch or query sees it. `options` override the function's attributes.
class KernelLimits {
 public:
  /// Loads the kernel's module, and throws CudaApiError if `handle` is not a kernel.
  KernelLimits(Runtime& runtime, const void* handle, const LaunchOptions& options = {});
  /// A CUkernel with the settings of the device `gpu`. It needs no current context.
  KernelLimits(Runtime& runtime, const void* handle, GpuIndex gpu);

  isa::LaunchShape make_shape(Dim3 grid, Dim3 block, std::size_t dynamic_shared_bytes) const;
  unsigned get_registers_per_thread() const;
  /// On the whole GPU, for clusters of `cluster_size` blocks of `call`.
  std::uint64_t count_resident_clusters(const LaunchConfiguration& call,
                                        unsigned cluster_size) const;
  /// Zero if a block of this size cannot be launched.
  unsigned count_resident_blocks(int thread_count, std::size_t dynamic_shared_bytes) const;
  int get_max_block_threads() const;
  Bytes get_max_dynamic_shared() const;
  /// With cudaFuncSetAttribute.
  Bytes get_optin_dynamic_shared() const;
  /// All zero if the kernel has no cluster shape.
  Dim3 get_cluster() const;
  /// The limit that the portability attribute sets, and that with the kernel's and the GPU's.
  unsigned get_allowed_cluster_blocks() const;
  unsigned get_max_cluster_blocks() const;

  Image& image;
  Context& context;  // Into which the kernel is loaded.
  /// Null if the kernel is decoded. Otherwise it is `kernel`, which then has no instructions.
  const std::unique_ptr<const isa::Kernel> declaration;
  const isa::Kernel& kernel;
  FunctionSettings& settings;

 private:
  int get_carve_out() const;
  Occupancy get_occupancy(std::uint32_t thread_count, std::size_t dynamic_shared_bytes) const;

  const Config& config_;
  LaunchOptions options_;
};

}  // namespace gputlm::cuda

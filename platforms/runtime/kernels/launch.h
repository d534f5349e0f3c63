// Launches of generated kernels. Each is generated and loaded on its first use.
#pragma once

#include <array>
#include <functional>
#include <string>
#include <type_traits>

#include "platforms/runtime/kernels/cuda_client.h"

namespace gputlm::kernels {

struct LaunchShape {
  std::array<std::int64_t, 3> grid{1, 1, 1};
  int thread_count = 256;  // Blocks have one dimension.
  int shared_size = 0;     // Bytes of dynamic shared memory.
  int blocks_per_sm = 1;   // ptxas leaves enough registers for this many resident blocks.
  int cluster_size = 1;    // Blocks per cluster, along x.
};

void launch_untyped_kernel(const std::string& name, const LaunchShape& shape,
                           const void* parameters, std::size_t parameter_size, Stream stream,
                           const std::function<void()>& generate);

/// Launches the kernel `name`. If it is new, `generate` first emits its body; see kernel_builder.h.
/// So `name` must determine everything that `generate` reads, apart from the members of
/// `parameters` that it passes to load_parameter. The statistics attribute a kernel whose name
/// starts with gputlm_cublas_ or gputlm_cudnn_ to that library. Throws LibraryError.
template <typename Parameters>
void launch_kernel(const std::string& name, const LaunchShape& shape, const Parameters& parameters,
                   Stream stream, const std::function<void()>& generate) {
  static_assert(std::is_trivially_copyable_v<Parameters>);
  launch_untyped_kernel(name, shape, &parameters, sizeof(parameters), stream, generate);
}

}  // namespace gputlm::kernels

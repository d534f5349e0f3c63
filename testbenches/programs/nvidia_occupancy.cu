// Prints what NVIDIA's cuda_occupancy.h gives for this device, as that of compute capability
// argv[1]: threads, registers, shared bytes, the preferred carve-out, blocks and the limiting
// factors, a case to a line.
#include <cuda_occupancy.h>

#include "testbenches/programs/check.h"

int main(int argc, char** argv) {
  cudaDeviceProp properties;
  CUDA_CHECK(cudaGetDeviceProperties(&properties, 0));
  const int capability = problem_size(argc, argv, 80, 999);
  properties.major = capability / 10;
  properties.minor = capability % 10;
  const cudaOccDeviceProp device(properties);
  cudaOccDeviceState state;
  Random random;
  for (int i = 0; i < 2000; ++i) {
    const int threads = 1 + random.below(1024 >> random.below(5));
    const size_t shared =
        i % 4 == 0 ? 0 : random.below(properties.sharedMemPerBlockOptin >> random.below(7));
    cudaOccFuncAttributes kernel;
    kernel.maxThreadsPerBlock = 1024;
    kernel.numRegs = 1 + random.below(255 >> random.below(4));
    kernel.shmemLimitConfig = FUNC_SHMEM_LIMIT_OPTIN;
    kernel.maxDynamicSharedSizeBytes = properties.sharedMemPerBlockOptin;
    state.carveoutConfig = i % 3 == 0 ? static_cast<int>(random.below(101)) : -1;
    cudaOccResult result;
    CHECK(cudaOccMaxActiveBlocksPerMultiprocessor(&result, &device, &kernel, &state, threads,
                                                  shared) == CUDA_OCC_SUCCESS);
    std::printf("%d %d %zu %d %d %u\n", threads, kernel.numRegs, shared, state.carveoutConfig,
                result.activeBlocksPerMultiprocessor, result.limitingFactors);
  }
}

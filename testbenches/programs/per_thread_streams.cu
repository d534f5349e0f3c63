// Built with --default-stream per-thread, where the null stream is an ordinary one.
#include "testbenches/programs/check.h"

__global__ void set(int* value, int to) { *value = to; }
__global__ void await(volatile int* flag) {
  while (*flag == 0) {
  }
}

int main() {
  DeviceArray<int> values(std::vector<int>(2, 0));
  cudaGraph_t graph;
  CUDA_CHECK(cudaStreamBeginCapture(nullptr, cudaStreamCaptureModeGlobal));
  set<<<1, 1>>>(values.get(), 5);
  CUDA_CHECK(cudaStreamEndCapture(cudaStreamPerThread, &graph));
  CHECK(values.to_host()[0] == 0);
  cudaGraphExec_t executable;
  CUDA_CHECK(cudaGraphInstantiate(&executable, graph));
  CUDA_CHECK(cudaGraphLaunch(executable, nullptr));
  CHECK(values.to_host()[0] == 5);

  // The legacy stream would wait for this kernel, and never release it.
  cudaStream_t other;
  CUDA_CHECK(cudaStreamCreate(&other));
  await<<<1, 1, 0, other>>>(values.get() + 1);
  CUDA_CHECK(cudaMemset3DAsync({values.get(), 8, 8, 1}, 1, {8, 1, 1}));
  CUDA_CHECK(cudaDeviceSynchronize());
  CHECK(values.to_host()[1] == 0x01010101);
  std::puts("PASS");
}

// Streams that can only finish if they really run side by side, and the order between them.
#include "testbenches/programs/check.h"

__global__ void shake_hands(volatile int* mine, volatile int* theirs) {
  *mine = 1;
  while (*theirs == 0) {
  }
}

__global__ void append_digit(int* number, int digit) {
  __nanosleep(1000 * (9 - digit));
  *number = *number * 10 + digit;
}

int main() {
  cudaStream_t first, second, apart;
  CUDA_CHECK(cudaStreamCreate(&first));
  CUDA_CHECK(cudaStreamCreate(&second));
  CUDA_CHECK(cudaStreamCreateWithFlags(&apart, cudaStreamNonBlocking));
  DeviceArray<int> flags(std::vector<int>(5, 0));
  int* const flag = flags.get();
  shake_hands<<<1, 1, 0, first>>>(flag, flag + 1);
  shake_hands<<<1, 1, 0, second>>>(flag + 1, flag);

  // A copy releases a kernel in the default stream.
  shake_hands<<<1, 1>>>(flag + 2, flag + 3);
  for (int i = 0; i < 20; ++i) CHECK(cudaStreamQuery(nullptr) == cudaErrorNotReady);
  CUDA_CHECK(cudaMemsetAsync(flag + 3, 1, sizeof(int), apart));

  static int* seen;
  CUDA_CHECK(cudaMallocHost(&seen, sizeof(int)));
  cudaEvent_t event;
  CUDA_CHECK(cudaEventCreateWithFlags(&event, cudaEventDisableTiming));
  append_digit<<<1, 1, 0, first>>>(flag + 4, 1);
  append_digit<<<1, 1>>>(flag + 4, 2);
  append_digit<<<1, 1, 0, second>>>(flag + 4, 3);
  CUDA_CHECK(cudaEventRecord(event, second));
  CUDA_CHECK(cudaStreamDestroy(second));
  CUDA_CHECK(cudaStreamWaitEvent(apart, event));
  CUDA_CHECK(cudaMemcpyAsync(seen, flag + 4, sizeof(int), cudaMemcpyDeviceToHost, apart));
  CUDA_CHECK(cudaLaunchHostFunc(
      apart, [](void*) { *seen = *seen * 10 + 4; }, nullptr));
  CUDA_CHECK(cudaMemcpyAsync(flag + 4, seen, sizeof(int), cudaMemcpyHostToDevice, apart));
  append_digit<<<1, 1, 0, apart>>>(flag + 4, 5);
  finish_kernels();
  CHECK(flags.to_host()[4] == 12345);

  int* scratch = nullptr;
  size_t free_before, free_after;
  CUDA_CHECK(cudaMemGetInfo(&free_before, nullptr));
  CUDA_CHECK(cudaMallocAsync(&scratch, 64 << 20, apart));
  append_digit<<<1, 1, 0, apart>>>(scratch + (8 << 20), 1);
  CUDA_CHECK(cudaFreeAsync(scratch, apart));
  finish_kernels();
  CUDA_CHECK(cudaMemGetInfo(&free_after, nullptr));
  CHECK(free_after == free_before);
  std::puts("PASS");
}

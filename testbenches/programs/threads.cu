// Host threads that share the GPU and wait for each other, through it and through a callback.
#include <future>
#include <thread>

#include "testbenches/programs/check.h"

__global__ void await_then_count(volatile int* flag, int* count) {
  while (*flag == 0) {
  }
  atomicAdd(count, 1);
}

int main() {
  DeviceArray<int> values(std::vector<int>(2, 0));
  std::vector<std::thread> threads;
  for (int i = 0; i < 4; ++i) {
    threads.emplace_back([&] {
      for (int launch = 0; launch < 50; ++launch) {
        await_then_count<<<1, 1, 0, cudaStreamPerThread>>>(values.get(), values.get() + 1);
        CUDA_CHECK(cudaStreamSynchronize(cudaStreamPerThread));
      }
    });
  }
  std::this_thread::sleep_for(std::chrono::milliseconds(100));
  CHECK(cudaSetDevice(7) == cudaErrorInvalidDevice);  // No other thread sees this error.
  CUDA_CHECK(cudaMemsetAsync(values.get(), 1, sizeof(int), cudaStreamPerThread));
  for (std::thread& thread : threads) thread.join();

  std::promise<void> called;
  await_then_count<<<1, 1>>>(values.get(), values.get() + 1);
  CUDA_CHECK(cudaLaunchHostFunc(
      nullptr, [](void* promise) { static_cast<std::promise<void>*>(promise)->set_value(); },
      &called));
  called.get_future().wait();
  CHECK(values.to_host()[1] == 201);

  // A callback that waits for this thread must not keep it inside a call.
  std::promise<void> released;
  CUDA_CHECK(cudaLaunchHostFunc(
      nullptr,
      [](void* promise) { static_cast<std::promise<void>*>(promise)->get_future().wait(); },
      &released));
  for (int i = 0; i < 20; ++i) await_then_count<<<1, 1>>>(values.get(), values.get() + 1);
  released.set_value();
  CHECK(values.to_host()[1] == 221);

  // The host and a kernel wait for each other through mapped memory, with no call.
  int* mapped = nullptr;
  CUDA_CHECK(cudaMallocHost(&mapped, 2 * sizeof(int)));
  mapped[0] = mapped[1] = 0;
  await_then_count<<<1, 1>>>(mapped, mapped + 1);
  std::this_thread::sleep_for(std::chrono::milliseconds(200));
  volatile int* watched = mapped;
  watched[0] = 1;
  while (watched[1] == 0) std::this_thread::sleep_for(std::chrono::milliseconds(5));
  std::puts("PASS");
}

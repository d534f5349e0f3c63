// Kernels on all devices race on peer, pinned and managed memory, and print what they observe. The
// output depends on timing, so it shows whether the simulation is deterministic.
#include "testbenches/programs/check.h"

constexpr int kIterations = 12;

// Threads take tickets from `counter`, and thread 0 prints a string that another device rewrites.
__global__ void race(int device, int* counter, volatile char* own_text, const char* peer_text) {
  unsigned digest = 0;
  for (int iteration = 0; iteration < kIterations; ++iteration) {
    const int ticket = atomicAdd_system(counter, 1);
    digest = digest * 31 + ticket;
    if (threadIdx.x != 0) continue;
    own_text[0] = 'a' + ticket / blockDim.x % 26;
    if (iteration % 4 == 3) printf("%d.%d %s %u\n", device, blockIdx.x, peer_text, digest);
  }
}

void run_races(const std::vector<char*>& texts, int* counter) {
  constexpr int kBlocks = 2;
  constexpr int kThreads = 32;
  const int device_count = texts.size();
  CUDA_CHECK(cudaMemset(counter, 0, sizeof(int)));
  finish_kernels();
  for (int device = 0; device < device_count; ++device) {
    CUDA_CHECK(cudaSetDevice(device));
    race<<<kBlocks, kThreads>>>(device, counter, texts[device], texts[(device + 1) % device_count]);
  }
  for (int device = 0; device < device_count; ++device) {
    CUDA_CHECK(cudaSetDevice(device));
    finish_kernels();
  }
  int count;
  CUDA_CHECK(cudaMemcpy(&count, counter, sizeof(count), cudaMemcpyDefault));
  CHECK(count == device_count * kBlocks * kThreads * kIterations);
}

int main() {
  int device_count;
  CUDA_CHECK(cudaGetDeviceCount(&device_count));
  std::vector<char*> texts(device_count);
  for (int device = 0; device < device_count; ++device) {
    CUDA_CHECK(cudaSetDevice(device));
    CUDA_CHECK(cudaMalloc(&texts[device], 2));
    CUDA_CHECK(cudaMemcpy(texts[device], "-", 2, cudaMemcpyHostToDevice));
    for (int peer = 0; peer < device_count; ++peer) {
      if (peer != device) CUDA_CHECK(cudaDeviceEnablePeerAccess(peer, 0));
    }
  }
  int* counter;
  CUDA_CHECK(cudaMalloc(&counter, sizeof(int)));
  run_races(texts, counter);
  CUDA_CHECK(cudaMallocHost(&counter, sizeof(int)));
  run_races(texts, counter);
  CUDA_CHECK(cudaMallocManaged(&counter, sizeof(int)));
  run_races(texts, counter);
  std::puts("PASS");
}

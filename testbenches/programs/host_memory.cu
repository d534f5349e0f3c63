// Managed, pinned and registered memory, reached by kernels at the host's own pointers.
#include "testbenches/programs/check.h"

constexpr int kCount = 1000;

__managed__ int total = 5;

__global__ void add(int* managed, const int* pinned, char* registered) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  managed[i] += pinned[i];
  ++registered[i];
  atomicAdd(&total, 1);
}

int main() {
  int *managed, *pinned;
  alignas(4096) static char bytes[kCount + 10];
  CUDA_CHECK(cudaMallocManaged(&managed, kCount * sizeof(int)));
  CUDA_CHECK(cudaHostAlloc(&pinned, kCount * sizeof(int), cudaHostAllocMapped));
  CUDA_CHECK(cudaHostRegister(bytes + 3, kCount, cudaHostRegisterMapped));
  CHECK(cudaHostRegister(bytes + 9, 1, 0) == cudaErrorHostMemoryAlreadyRegistered);
  cudaGetLastError();
  for (int round = 1; round <= 2; ++round) {
    for (int i = 0; i < kCount; ++i) managed[i] = pinned[i] = round * i;
    add<<<10, kCount / 10>>>(managed, pinned, bytes + 3);
    finish_kernels();
    for (int i = 0; i < kCount; ++i) CHECK(managed[i] == 2 * round * i && bytes[i + 3] == round);
    CHECK(bytes[2] == 0 && bytes[kCount + 3] == 0 && total == 5 + round * kCount);
  }
  CUDA_CHECK(cudaMemset(managed, 0, sizeof(int) * 2));
  CUDA_CHECK(cudaMemcpy(pinned, managed, sizeof(int) * 3, cudaMemcpyDefault));
  CHECK(pinned[1] == 0 && pinned[2] == 8);

  cudaPointerAttributes attributes;
  CUDA_CHECK(cudaPointerGetAttributes(&attributes, managed + 1));
  CHECK(attributes.type == cudaMemoryTypeManaged);
  CUDA_CHECK(cudaHostUnregister(bytes + 3));
  CUDA_CHECK(cudaPointerGetAttributes(&attributes, bytes + 3));
  CHECK(attributes.type == cudaMemoryTypeUnregistered);
  CHECK(cudaFree(pinned) == cudaErrorInvalidValue);
  CUDA_CHECK(cudaFreeHost(pinned));
  CUDA_CHECK(cudaFree(managed));
  std::puts("PASS");
}

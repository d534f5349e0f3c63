// Constant, global, shared, local and parameter memory, also through generic pointers.
#include "testbenches/programs/check.h"

constexpr int kThreads = 96;
constexpr int kBlocks = 3;

struct Table {
  signed char small[5];
  double large[6];
};

__constant__ int weights[4] = {3, 5, 7, 11};
__device__ unsigned long long total = 100;

__global__ void mix(Table table, int* out, int4* vectors) {
  extern __shared__ int dynamic[];
  __shared__ int fixed[kThreads];
  __align__(16) int local[16];
  const int t = threadIdx.x, i = blockIdx.x * kThreads + t;
  for (int k = 0; k < 4; ++k)
    reinterpret_cast<int4*>(local)[(k + t) % 4] = make_int4(t, t + 1, t + 2, k);
  fixed[t] = 2 * t;
  dynamic[t] = 3 * t;
  out[i] = 4 * t;
  __syncthreads();

  // Neighbouring lanes reach different spaces in one instruction.
  int* volatile pointer = t % 4 == 0   ? &fixed[t]
                          : t % 4 == 1 ? &dynamic[t]
                          : t % 4 == 2 ? &out[i]
                                       : &local[t % 16];
  *pointer += weights[t % 4];
  out[i] = *pointer + table.small[t % 5] + static_cast<int>(table.large[t % 6]);
  vectors[i] = reinterpret_cast<int4*>(local)[t % 4];
  atomicAdd(&total, 1ull << 33);
}

__constant__ char tag[3];

enum SpaceBit { kGlobal = 1, kShared = 2, kLocal = 4, kConstant = 8 };
constexpr int kPointerCount = 7;

__global__ void classify_pointers(int* space_bits) {
  __shared__ int shared_value;
  int local_value;
  const void* volatile pointers[kPointerCount] = {&weights[0], &weights[3],   &tag[2],     &total,
                                                  space_bits,  &shared_value, &local_value};
  const void* const pointer = pointers[threadIdx.x];
  space_bits[threadIdx.x] =
      (__isGlobal(pointer) ? kGlobal : 0) | (__isShared(pointer) ? kShared : 0) |
      (__isLocal(pointer) ? kLocal : 0) | (__isConstant(pointer) ? kConstant : 0);
}

void check_space_queries() {
  DeviceArray<int> space_bits(kPointerCount);
  classify_pointers<<<1, kPointerCount>>>(space_bits.get());
  finish_kernels();
  const std::vector<int> expected{kConstant, kConstant, kConstant, kGlobal,
                                  kGlobal,   kShared,   kLocal};
  CHECK(space_bits.to_host() == expected);
}

int main() {
  const Table table{{-1, 2, -3, 4, -5}, {10, 20, 30, 40, 50, 60}};
  const int weight = 13;
  CUDA_CHECK(cudaMemcpyToSymbol(weights, &weight, sizeof(weight), sizeof(int)));
  DeviceArray<int> d_out(kBlocks * kThreads);
  DeviceArray<int4> d_vectors(kBlocks * kThreads);
  mix<<<kBlocks, kThreads, kThreads * sizeof(int)>>>(table, d_out.get(), d_vectors.get());
  finish_kernels();

  const auto out = d_out.to_host();
  const auto vectors = d_vectors.to_host();
  for (int i = 0; i < kBlocks * kThreads; ++i) {
    const int t = i % kThreads;
    const int by_space[] = {2 * t + 3, 3 * t + 13, 4 * t + 7, (t % 16 / 4 + 4 - t % 4) % 4 + 11};
    CHECK(out[i] == by_space[t % 4] + table.small[t % 5] + table.large[t % 6]);
    CHECK(vectors[i].x == t && vectors[i].z == t + 2);
  }
  unsigned long long sum = 0;
  CUDA_CHECK(cudaMemcpyFromSymbol(&sum, total, sizeof(sum)));
  CHECK(sum == 100 + (1ull << 33) * kBlocks * kThreads);
  check_space_queries();
  std::puts("PASS");
}

// DRAM-bound streaming with 128-bit accesses: one kernel initialises an array, one transforms it
// into a second array, and one verifies that. Only one counter per block crosses PCIe.
// Size: the MiB of each of the two arrays. The kernels move four times that in total.
#include "common.h"

constexpr int kDefaultSize = 8;
constexpr int kBlock = 256;
constexpr int kVectorsPerThread = 4;
constexpr int kVectorsPerBlock = kBlock * kVectorsPerThread;
constexpr int kVectorsPerMiB = (1 << 20) / sizeof(uint4);

__device__ unsigned get_vector_index(int iteration) {
  return blockIdx.x * kVectorsPerBlock + iteration * kBlock + threadIdx.x;
}

__device__ uint4 get_initial_value(unsigned index) {
  return {index, ~index, index * 2654435761u, index + 0x9e3779b9u};
}

__device__ uint4 transform_value(uint4 value) {
  return {value.y + 1, value.z + 2, value.w + 3, value.x + 4};
}

__global__ void initialize_array(uint4* destination) {
  for (int i = 0; i < kVectorsPerThread; ++i)
    destination[get_vector_index(i)] = get_initial_value(get_vector_index(i));
}

__global__ void transform_array(const uint4* source, uint4* destination) {
  uint4 values[kVectorsPerThread];
  for (int i = 0; i < kVectorsPerThread; ++i) values[i] = source[get_vector_index(i)];
  for (int i = 0; i < kVectorsPerThread; ++i)
    destination[get_vector_index(i)] = transform_value(values[i]);
}

// Stores for each block the number of its threads that read only correct values.
__global__ void verify_array(const uint4* source, int* correct_thread_counts) {
  unsigned difference = 0;
  for (int i = 0; i < kVectorsPerThread; ++i) {
    const uint4 actual = source[get_vector_index(i)];
    const uint4 expected = transform_value(get_initial_value(get_vector_index(i)));
    difference |= (actual.x ^ expected.x) | (actual.y ^ expected.y) | (actual.z ^ expected.z) |
                  (actual.w ^ expected.w);
  }
  const int count = __syncthreads_count(difference == 0);
  if (threadIdx.x == 0) correct_thread_counts[blockIdx.x] = count;
}

int main(int argc, char** argv) {
  const int size = problem_size(argc, argv, kDefaultSize, 1 << 14);
  const size_t vector_count = size_t{kVectorsPerMiB} * size;
  const int block_count = vector_count / kVectorsPerBlock;

  DeviceArray<uint4> source(vector_count), destination(vector_count);
  DeviceArray<int> correct_thread_counts(block_count);
  initialize_array<<<block_count, kBlock>>>(source.get());
  transform_array<<<block_count, kBlock>>>(source.get(), destination.get());
  verify_array<<<block_count, kBlock>>>(destination.get(), correct_thread_counts.get());
  finish_kernels();

  return report(
      "dram_stream", size,
      count_mismatches(correct_thread_counts.to_host(), std::vector(block_count, kBlock)));
}

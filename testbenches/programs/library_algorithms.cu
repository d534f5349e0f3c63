// Thrust's and CUB's sort, scan, reduce and select.
#include <thrust/copy.h>
#include <thrust/device_vector.h>
#include <thrust/reduce.h>
#include <thrust/scan.h>
#include <thrust/sort.h>

#include <algorithm>
#include <cub/cub.cuh>
#include <numeric>

#include "testbenches/programs/check.h"

constexpr int kCount = 50000;
using Values = std::vector<unsigned>;

struct IsOdd {
  __host__ __device__ bool operator()(unsigned value) const { return value % 2 != 0; }
};
/// Not a built-in order, so Thrust uses its merge sort.
struct Ascending {
  __host__ __device__ bool operator()(unsigned a, unsigned b) const { return a < b; }
};

Values fetch(const thrust::device_vector<unsigned>& vector, size_t count = kCount) {
  Values values(count);
  thrust::copy_n(vector.begin(), count, values.begin());
  return values;
}

/// CUB is called once for the size of its scratch memory, and once to do the work.
template <typename Algorithm>
void run_cub(Algorithm algorithm) {
  size_t size = 0;
  CUDA_CHECK(algorithm(nullptr, size));
  DeviceArray<char> scratch(size);
  CUDA_CHECK(algorithm(scratch.get(), size));
}

int main() {
  Random random;
  Values values(kCount);
  for (unsigned& value : values) value = random.below(~0u);
  Values sorted = values, sums(kCount), odd;
  std::sort(sorted.begin(), sorted.end());
  std::partial_sum(values.begin(), values.end(), sums.begin());
  std::copy_if(values.begin(), values.end(), std::back_inserter(odd), IsOdd());

  const thrust::device_vector<unsigned> in = values;
  thrust::device_vector<unsigned> out = in, one(1);
  thrust::sort(out.begin(), out.end());
  CHECK(fetch(out) == sorted);
  out = in;
  thrust::sort(out.begin(), out.end(), Ascending());
  CHECK(fetch(out) == sorted);
  thrust::inclusive_scan(in.begin(), in.end(), out.begin());
  CHECK(fetch(out) == sums);
  CHECK(thrust::reduce(in.begin(), in.end()) == sums.back());
  CHECK(fetch(out, thrust::copy_if(in.begin(), in.end(), out.begin(), IsOdd()) - out.begin()) ==
        odd);

  const unsigned* from = in.data().get();
  unsigned *to = out.data().get(), *single = one.data().get();
  run_cub([&](void* scratch, size_t& size) {
    return cub::DeviceRadixSort::SortKeys(scratch, size, from, to, kCount);
  });
  CHECK(fetch(out) == sorted);
  run_cub([&](void* scratch, size_t& size) {
    return cub::DeviceScan::InclusiveSum(scratch, size, from, to, kCount);
  });
  CHECK(fetch(out) == sums);
  run_cub([&](void* scratch, size_t& size) {
    return cub::DeviceReduce::Sum(scratch, size, from, single, kCount);
  });
  CHECK(one[0] == sums.back());
  run_cub([&](void* scratch, size_t& size) {
    return cub::DeviceSelect::If(scratch, size, from, to, single, kCount, IsOdd());
  });
  CHECK(fetch(out, one[0]) == odd);
  std::puts("PASS");
}

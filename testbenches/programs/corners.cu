// Things that working programs do, at the edge of what CUDA documents.
#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>

#include "testbenches/programs/check.h"

namespace cg = cooperative_groups;

__global__ void sum_in_tiles_of_64(int* sums) {
  const auto tile = cg::tiled_partition<64>(cg::this_thread_block());
  sums[tile.meta_group_rank()] = cg::reduce(tile, static_cast<int>(threadIdx.x), cg::plus<int>());
}

__global__ void read_past_shared(int* out) {
  __shared__ volatile int values[100];
  if (threadIdx.x < 100) values[threadIdx.x] = threadIdx.x;
  const int value = values[threadIdx.x];
  if (threadIdx.x == 99) *out = value;
}

struct LaunchesAtExit {
  DeviceArray<int> values{std::vector<int>(2, 0)};
  ~LaunchesAtExit() {
    read_past_shared<<<1, 128>>>(values.get());
    if (values.to_host()[0] == 99) std::puts("PASS");
  }
};

int main() {
  static LaunchesAtExit last;
  sum_in_tiles_of_64<<<1, 128>>>(last.values.get());
  CHECK(last.values.to_host() == std::vector<int>({2016, 6112}));
}

// A kernel changes a tensor map in global memory, and copies through it before and after. With an
// argument, it makes that mistake instead.
#include <string>

#include "check.h"
#include "testbenches/workloads/hopper.h"

namespace {

constexpr int kRows = 4;
enum Mistake { kNone, kWildTensor, kBeyondShared, kOtherBlock, kTooFewBytes, kGreedy };

__global__ void copy_twice(CUtensorMap* map, const Bf16* other, uint4* out, Mistake mistake) {
  __shared__ alignas(1024) uint4 tile[kRows * 8];
  __shared__ alignas(128) uint4 draft[8];
  __shared__ Barrier barrier;
  const unsigned t = threadIdx.x;
  if (t == 0) barrier.init(1);
  if (t < 8) draft[t] = reinterpret_cast<uint4*>(map)[t];
  for (int pass = 0; pass < 2; ++pass) {
    __syncwarp();
    if (t == 0) {
      asm volatile("fence.proxy.tensormap::generic.acquire.gpu [%0], 128;" ::"l"(map) : "memory");
      barrier.arrive_expecting(sizeof(tile) + (mistake == kTooFewBytes ? 16 : 0));
      load_box(tile + (mistake == kBeyondShared ? 4096 : 0), *map, 0, 0, barrier);
      if (mistake == kOtherBlock) multicast_box(tile, *map, 0, 0, barrier, 2);
    }
    barrier.wait(pass);
    out[pass * 32 + t] = tile[t];
    if (t == 0) {
      asm volatile(
          "tensormap.replace.tile.global_address.shared::cta.b1024.b64 [%0], %1;"
          "tensormap.replace.tile.global_dim.shared::cta.b1024.b32 [%0], 1, 3;"
          "tensormap.replace.tile.global_stride.shared::cta.b1024.b64 [%0], 0, 256;"
          "tensormap.replace.tile.swizzle_mode.shared::cta.b1024.b32 [%0], 0;" ::"r"(
              shared_address(draft)),
          "l"(other + (mistake == kWildTensor ? 1L << 32 : 0))
          : "memory");
    }
    __syncwarp();
    asm volatile(
        "tensormap.cp_fenceproxy.global.shared::cta.tensormap::generic.release.gpu.sync.aligned"
        " [%0], [%1], 128;" ::"l"(map),
        "r"(shared_address(draft))
        : "memory");
  }
}

__global__ void __launch_bounds__(512, 1) ask_for_too_many_registers() {
  asm volatile("setmaxnreg.inc.sync.aligned.u32 232;");
}

}  // namespace

int main(int argc, char** argv) {
  const auto mistake = argc > 1 ? Mistake(std::stoi(argv[1])) : kNone;
  std::vector<uint4> numbers(128);
  for (unsigned i = 0; i < numbers.size(); ++i) numbers[i].x = 1 + i;
  DeviceArray<uint4> in(numbers), out(64);
  Bf16* const first = reinterpret_cast<Bf16*>(in.get());
  DeviceArray<CUtensorMap> map(std::vector{map_of_matrix(first, kRows, 64, kRows)});
  if (mistake == kGreedy) ask_for_too_many_registers<<<1, 512>>>();
  copy_twice<<<1, 32>>>(map.get(), first + 64 * 8, out.get(), mistake);
  const std::vector<uint4> got = out.to_host();
  for (unsigned i = 0; i < 32; ++i) {
    CHECK(got[i].x == 1 + (i ^ i / 8));
    CHECK(got[32 + i].x == (i < 24 ? 65 + i / 8 * 16 + i % 8 : 0));
  }
  std::puts("PASS");
}

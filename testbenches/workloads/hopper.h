// Hopper's barriers, tensor copies and wgmma, as functions.
#pragma once

#include <cuda.h>

#include "testbenches/workloads/ampere.h"
#include "testbenches/workloads/common.h"

inline decltype(&cuTensorMapEncodeTiled) tensor_map_encoder() {
  void* function = nullptr;
  CUDA_CHECK(cudaGetDriverEntryPointByVersion("cuTensorMapEncodeTiled", &function, 12000,
                                              cudaEnableDefault));
  return reinterpret_cast<decltype(&cuTensorMapEncodeTiled)>(function);
}

/// For boxes whose rows are 128 bytes, and swizzled.
inline CUtensorMap map_of_matrix(Bf16* matrix, cuuint64_t rows, cuuint64_t columns,
                                 cuuint32_t box_rows) {
  CUtensorMap map;
  const cuuint64_t extents[] = {columns, rows}, pitch = columns * sizeof(Bf16);
  const cuuint32_t box[] = {64, box_rows}, steps[] = {1, 1};
  const CUresult result =
      tensor_map_encoder()(&map, CU_TENSOR_MAP_DATA_TYPE_BFLOAT16, 2, matrix, extents, &pitch, box,
                           steps, CU_TENSOR_MAP_INTERLEAVE_NONE, CU_TENSOR_MAP_SWIZZLE_128B,
                           CU_TENSOR_MAP_L2_PROMOTION_NONE, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
  CUDA_CHECK(static_cast<cudaError_t>(result));
  return map;
}

__device__ inline unsigned rank_in_cluster() {
  unsigned rank;
  asm("mov.u32 %0, %%cluster_ctarank;" : "=r"(rank));
  return rank;
}
__device__ inline unsigned address_in_block(const void* pointer, unsigned rank) {
  unsigned address;
  asm("mapa.shared::cluster.u32 %0, %1, %2;"
      : "=r"(address)
      : "r"(shared_address(pointer)), "r"(rank));
  return address;
}
__device__ inline void synchronise_cluster() {
  asm volatile("barrier.cluster.arrive; barrier.cluster.wait;" ::: "memory");
}
/// Between a thread's own stores and what the copy engine or wgmma reads.
__device__ inline void fence_async_proxy() { asm volatile("fence.proxy.async;" ::: "memory"); }

struct Barrier {
  __device__ unsigned address() const { return shared_address(&state); }
  __device__ void init(unsigned arrivals) {
    asm volatile("mbarrier.init.shared.b64 [%0], %1;" ::"r"(address()), "r"(arrivals) : "memory");
  }
  __device__ void arrive_expecting(unsigned bytes) {
    asm volatile("mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;" ::"r"(address()), "r"(bytes)
                 : "memory");
  }
  __device__ void arrive_in_block(unsigned rank) {
    asm volatile("mbarrier.arrive.shared::cluster.b64 _, [%0];" ::"r"(address_in_block(this, rank))
                 : "memory");
  }
  __device__ void wait(unsigned parity) {
    asm volatile(
        "{ .reg .pred done; again: mbarrier.try_wait.parity.shared.b64 done, [%0], %1;"
        "  @!done bra again; }" ::"r"(address()),
        "r"(parity)
        : "memory");
  }

  uint64_t state;
};

__device__ inline void load_bulk(void* to, const void* from, unsigned bytes, Barrier& barrier) {
  asm volatile(
      "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], %2, [%3];" ::
          "r"(shared_address(to)),
      "l"(from), "r"(bytes), "r"(barrier.address())
      : "memory");
}
__device__ inline void load_box(void* to, const CUtensorMap& map, int column, int row,
                                Barrier& barrier) {
  asm volatile(
      "cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes"
      " [%0], [%1, {%2, %3}], [%4];" ::"r"(shared_address(to)),
      "l"(&map), "r"(column), "r"(row), "r"(barrier.address())
      : "memory");
}
__device__ inline void multicast_box(void* to, const CUtensorMap& map, int column, int row,
                                     Barrier& barrier, uint16_t ranks) {
  asm volatile(
      "cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes"
      ".multicast::cluster [%0], [%1, {%2, %3}], [%4], %5;" ::"r"(shared_address(to)),
      "l"(&map), "r"(column), "r"(row), "r"(barrier.address()), "h"(ranks)
      : "memory");
}

enum Swizzle : uint64_t { kNoSwizzle, kSwizzle128, kSwizzle64, kSwizzle32 };

__host__ __device__ constexpr uint64_t matrix_descriptor(uint64_t address, uint64_t leading_offset,
                                                         uint64_t stride_offset, Swizzle swizzle) {
  return (address & 0x3ffff) >> 4 | leading_offset >> 4 << 16 | stride_offset >> 4 << 32 |
         swizzle << 62;
}

__device__ inline void fence_warpgroup() { asm volatile("wgmma.fence.sync.aligned;" ::: "memory"); }
__device__ inline void commit_warpgroup() {
  asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
}
template <int kGroupsLeft>
__device__ void await_warpgroup() {
  asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(kGroupsLeft) : "memory");
}

// Lists of the registers d0, d1 and so on, and of as many elements of an array.
// clang-format off
#define NAMES_4(d) d "0, " d "1, " d "2, " d "3"
#define NAMES_8(d) NAMES_4(d) ", " d "4, " d "5, " d "6, " d "7"
#define NAMES_TEN(d) ", " NAMES_8(d) ", " d "8, " d "9"
#define NAMES_16(d) NAMES_8(d) ", " d "8, " d "9, " NAMES_4(d "1") ", " d "14, " d "15"
#define NAMES_30(d) NAMES_8(d) ", " d "8, " d "9" NAMES_TEN(d "1") NAMES_TEN(d "2")
#define NAMES_32(d) NAMES_30(d) ", " d "30, " d "31"
#define NAMES_60(d) NAMES_30(d) NAMES_TEN(d "3") NAMES_TEN(d "4") NAMES_TEN(d "5")
#define NAMES_64(d) NAMES_60(d) ", " NAMES_4(d "6")
#define NAMES_128(d) NAMES_60(d) NAMES_TEN(d "6") NAMES_TEN(d "7") NAMES_TEN(d "8") NAMES_TEN(d "9") \
  NAMES_TEN(d "10") NAMES_TEN(d "11") ", " NAMES_8(d "12")
#define BIND_4(c, x) c((x)[0]), c((x)[1]), c((x)[2]), c((x)[3])
#define BIND_8(c, x) BIND_4(c, x), BIND_4(c, x + 4)
#define BIND_16(c, x) BIND_8(c, x), BIND_8(c, x + 8)
#define BIND_32(c, x) BIND_16(c, x), BIND_16(c, x + 16)
#define BIND_64(c, x) BIND_32(c, x), BIND_32(c, x + 32)
#define BIND_128(c, x) BIND_64(c, x), BIND_64(c, x + 64)
// clang-format on

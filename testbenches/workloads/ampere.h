// Ampere's instructions for feeding and using tensor cores, as functions.
#pragma once

#include <cuda_bf16.h>

#include <cstdint>

using Bf16 = __nv_bfloat16;

__device__ inline unsigned shared_address(const void* pointer) {
  return static_cast<unsigned>(__cvta_generic_to_shared(pointer));
}

__device__ inline void start_copy_of_16_bytes(void* to, const void* from) {
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(shared_address(to)), "l"(from));
}
__device__ inline void commit_copies() { asm volatile("cp.async.commit_group;"); }
template <int kGroupsLeft>
__device__ void await_copies() {
  asm volatile("cp.async.wait_group %0;" ::"n"(kGroupsLeft) : "memory");
}

/// Four 8 x 8 matrices, whose rows the lanes name in turn.
__device__ inline void load_matrices(unsigned (&to)[4], const Bf16* row) {
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
               : "=r"(to[0]), "=r"(to[1]), "=r"(to[2]), "=r"(to[3])
               : "r"(shared_address(row)));
}
__device__ inline void load_transposed_matrices(unsigned (&to)[4], const Bf16* row) {
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
               : "=r"(to[0]), "=r"(to[1]), "=r"(to[2]), "=r"(to[3])
               : "r"(shared_address(row)));
}

/// In shape m16n8k16.
__device__ inline void multiply_add(float (&sum)[4], const unsigned (&a)[4], const unsigned* b) {
  asm("mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, "
      "{%8, %9}, {%0, %1, %2, %3};"
      : "+f"(sum[0]), "+f"(sum[1]), "+f"(sum[2]), "+f"(sum[3])
      : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]));
}

__device__ inline unsigned pack_pair(float low, float high) {
  const __nv_bfloat162 pair = __floats2bfloat162_rn(low, high);
  return *reinterpret_cast<const unsigned*>(&pair);
}

/// Rows in shared memory, padded so that eight in a row lie in different banks.
template <int kRows, int kColumns>
struct alignas(16) Tile {
  Bf16 at[kRows][kColumns + 8];

  /// All threads of the block take part.
  template <int kThreads>
  __device__ void start_loading(const Bf16* from, int pitch) {
    constexpr int kPieces = kColumns / 8;
#pragma unroll
    for (int i = 0; i < kRows * kPieces / kThreads; ++i) {
      const unsigned piece = i * kThreads + threadIdx.x;
      const unsigned row = piece / kPieces, column = piece % kPieces * 8;
      start_copy_of_16_bytes(&at[row][column], from + row * pitch + column);
    }
  }
  /// 16 x 16 elements, as one A or as two Bs.
  __device__ void load_a(unsigned (&to)[4], int row, int column) const {
    load_matrices(to, &at[row + threadIdx.x % 16][column + threadIdx.x % 32 / 16 * 8]);
  }
  __device__ void load_bs(unsigned (&to)[4], int row, int column) const {
    const unsigned lane = threadIdx.x % 32;
    load_matrices(to, &at[row + lane / 16 * 8 + lane % 8][column + (lane & 8)]);
  }
  /// Where k runs down the rows.
  __device__ void load_transposed_bs(unsigned (&to)[4], int row, int column) const {
    load_transposed_matrices(to, &at[row + threadIdx.x % 16][column + threadIdx.x % 32 / 16 * 8]);
  }
};

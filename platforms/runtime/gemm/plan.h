// Which kernel template solves a contraction, and with what tiles.
#pragma once

#include "platforms/runtime/gemm/contraction.h"

namespace gputlm::gemm {

enum class Template {
  kSkinny,  // Streams one operand through registers, against at most eight rows of the other.
  kSimt,    // cp.async stages and scalar multiply-adds.
  kMma,     // cp.async stages and mma.sync.
  kWgmma,   // TMA stages, a producer warp and wgmma.
};

/// Pairs are indexed by the kernel's operands, which are exchanged if `is_transposed`.
struct Plan {
  int get_warp_count() const { return warps[0] * warps[1]; }
  int get_thread_count() const;
  int get_stage_size(DataType operand_type) const;
  /// Bytes of dynamic shared memory.
  int get_shared_size(const Contraction& contraction) const;

  Template kind = Template::kSimt;
  /// The kernel computes the transposed product, and transposes it on the way to the epilogue.
  bool is_transposed = false;
  std::array<int, 2> tile{};
  int tile_k = 0;
  std::array<int, 2> warps{1, 1};  // Those that compute.
  int stage_count = 1;
  int blocks_per_sm = 1;
  /// Blocks that share one tile, each with a range of k. A second kernel adds their sums.
  int split_count = 1;
  /// Blocks of adjacent tile rows, each of which loads a part of their second operand for all.
  int cluster_size = 1;
};

/// How a tile of an operand is read from global memory, and laid out in shared memory.
struct OperandLayout {
  OperandLayout(const View& operand, Template kind);
  int get_contiguous_axis() const { return is_k_major ? kInnerAxis : kOuterAxis; }

  bool is_k_major;
  int vector_length;  // Elements per access.
};

/// Operand `index` of the kernel, and its outer extent.
const View& get_operand(const Contraction& contraction, const Plan& plan, int index);
std::int32_t get_extent(const Contraction& contraction, const Plan& plan, int index);

/// Along the outer axis of operand `index`, with those that only fill a cluster.
std::int64_t get_tile_count(const Contraction& contraction, const Plan& plan, int index);

/// A block of the wgmma template takes up to this many tiles in turn, so that short ones overlap.
int get_tiles_per_block(const Contraction& contraction, const Plan& plan);

/// The length of each block's range of k: a multiple of `tile_k`.
std::int64_t get_split_length(const Contraction& contraction, const Plan& plan);
/// The bytes of workspace for the partial sums of `split_count` splits; zero for one.
std::int64_t get_partial_sums_size(const Contraction& contraction, int split_count);

/// Enqueues the kernels of `plan`. `workspace` has get_partial_sums_size bytes.
void run_plan(const Contraction& contraction, const Plan& plan, void* workspace,
              kernels::Stream stream);

}  // namespace gputlm::gemm

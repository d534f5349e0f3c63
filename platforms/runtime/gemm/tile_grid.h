// What the kernel templates share: their parameters, and the mapping of blocks to tiles.
#pragma once

#include <functional>

#include "platforms/runtime/gemm/plan.h"
#include "platforms/runtime/gemm/view_addressing.h"

namespace gputlm::gemm {

/// CUtensorMap.
struct alignas(64) TensorMap {
  std::array<std::uint64_t, 16> words{};
};

/// Pairs are indexed as in Plan. The epilogue's rows and columns are never exchanged.
struct TileParameters {
  TileParameters(const Contraction& contraction, const Plan& plan);

  std::array<TensorMap, 2> tensor_maps;
  std::array<View, 2> operands;
  std::array<std::int32_t, 2> extents;
  std::int32_t k;
  std::int32_t split_length;
  std::int32_t split_count;
  // Blocks visit a group of tile rows column by column, so that a wave covers a nearly square
  // region, whose operands stay in the L2.
  Divisor tiles_per_batch;
  Divisor tiles_per_group;
  std::array<Divisor, 2> group_row_counts;  // Of a full group, and of the last.
  std::int32_t full_group_count;
  std::int32_t tile_count;  // Of all batches.
  Epilogue epilogue;
};

/// One tile, and the current block's range of k.
struct Tile {
  Tile(const TileParameters& parameters, const Plan& plan,
       const Value& tile_index = read_special_register("ctaid.x"));
  ViewAddressing make_addressing(const TileParameters& parameters, int operand_index) const;

  Value batch;
  Value result_batch;  // Each split of k has its own batch of partial sums.
  std::array<Value, 2> origin;
  Value k_begin;
  Value k_end;
};

/// Launches the blocks of each split; see get_tiles_per_block. The kernel's name has `description`,
/// and a hash of all else that `generate` may depend on.
void launch_tiles(const Contraction& contraction, const Plan& plan,
                  const TileParameters& parameters, const std::string& description, int shared_size,
                  Stream stream, const std::function<void()>& generate);
/// The same, with the description and the shared size that follow from `plan`.
void launch_tiles(const Contraction& contraction, const Plan& plan,
                  const TileParameters& parameters, Stream stream,
                  const std::function<void()>& generate);

}  // namespace gputlm::gemm

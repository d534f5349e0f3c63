// One operand's tile in a stage of shared memory, and the copies that fill it.
#pragma once

#include "platforms/runtime/gemm/tile_grid.h"

namespace gputlm::gemm {

/// The tile is cut along its contiguous axis into panels of at most 128 bytes. In a panel, the
/// index of each 16-byte chunk is xor-ed with bits of its row, so that neither rows nor columns
/// have bank conflicts. All extents are powers of two.
class SharedTile {
 public:
  SharedTile(const TileParameters& parameters, const Plan& plan, int operand_index);

  /// The part of an element's offset that depends on the thread.
  Value get_thread_offset(const Value& outer, const Value& inner) const;
  /// The element that is (`outer`, `inner`) further on. `thread_address` is a stage's address plus
  /// the thread offset. No bit may be set both in these indices and in the thread's.
  Address get_address(const Value& thread_address, int outer, int inner) const;

  const DataType type;
  const OperandLayout layout;
  const std::array<int, 2> extents;  // Indexed by axis.

 private:
  int start_;  // In the stage.
};

/// The block's threads copy a tile with cp.async, or through registers if its elements are not
/// aligned to 4 bytes.
class TileCopier {
 public:
  TileCopier(const SharedTile& destination, const ViewAddressing& source, const Value& origin,
             int thread_count);

  /// Starts part `part` of `part_count` of the copy of the tile that begins at `k`.
  void copy(const Value& stage_address, const Value& k, int part = 0, int part_count = 1) const;

 private:
  const SharedTile& destination_;
  ViewAddressing source_;
  std::array<Value, 2> thread_index_;  // Of the thread's first element, by axis.
  std::array<int, 2> steps_;           // Between its accesses, by axis.
  Value is_active_;
  Value thread_offset_;
  std::vector<ViewAddressing::Term> outer_terms_;
};

}  // namespace gputlm::gemm

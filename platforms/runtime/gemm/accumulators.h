// A warp's sums in registers, and their path through shared memory to coalesced stores.
#pragma once

#include "platforms/runtime/gemm/tile_grid.h"

namespace gputlm::gemm {

/// A thread holds runs of consecutive columns. A run starts at its own offset plus the lane's, in
/// the warp's tile. The lanes' offsets never carry a run into another block of 16 rows and 32
/// columns, or for tensor cores of 8 by 8.
struct Accumulators {
  struct Run {
    int row;
    int column;
    std::vector<Variable> sums;
  };

  void add_run(int row, int column, int length, DataType type);

  Value lane_row;
  Value lane_column;
  std::vector<Run> runs;
};

/// The origin of the current warp's tile in the block's.
std::array<Value, 2> get_warp_origin(const Plan& plan);

/// Zeros in the layout of mma and wgmma: for each 16 rows, for each 8 columns, two runs of two.
Accumulators make_mma_accumulators(const Plan& plan, DataType type);

/// Bytes of shared memory that write_accumulators  uses.
int get_staging_size(const Plan& plan, DataType accumulator_type);

/// Passes the sums to the epilogue. No warp may be using the memory at `staging_address` for
/// anything else.
void write_accumulators(const Accumulators& accumulators, const TileParameters& parameters,
                        const Plan& plan, const Tile& tile, const Value& staging_address);

}  // namespace gputlm::gemm

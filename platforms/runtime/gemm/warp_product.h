// The arithmetic of the multistage template: a warp multiplies its part of a stage in steps of k.
#pragma once

#include <memory>

#include "platforms/runtime/gemm/accumulators.h"
#include "platforms/runtime/gemm/shared_tile.h"

namespace gputlm::gemm {

class WarpProduct {
 public:
  virtual ~WarpProduct() = default;

  /// Per stage; at least two.
  virtual int get_step_count() const = 0;
  /// Loads the registers that one step needs of operand `operand_index`.
  virtual Values load_fragments(int operand_index, const Value& stage_address, int step) const = 0;
  virtual void multiply(const Values& row_fragments, const Values& column_fragments) const = 0;

  Accumulators accumulators;
};

using SharedTiles = std::array<SharedTile, 2>;

std::unique_ptr<WarpProduct> make_simt_product(const Plan& plan, const SharedTiles& tiles);
std::unique_ptr<WarpProduct> make_mma_product(const Plan& plan, const SharedTiles& tiles);

/// The type suffixes of mma and wgmma: the accumulator's, then the two operands'.
std::string format_product_types(DataType row_type, DataType column_type);

}  // namespace gputlm::gemm

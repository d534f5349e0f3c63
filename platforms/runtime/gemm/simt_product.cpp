// Scalar multiply-adds. A warp's lanes form 4 rows of 8, and each computes an outer product.
#include "platforms/runtime/gemm/warp_product.h"
#include "platforms/runtime/kernels/reduction.h"

namespace gputlm::gemm {
namespace {

class SimtProduct final : public WarpProduct {
 public:
  SimtProduct(const Plan& plan, const SharedTiles& tiles)
      : tiles_(tiles), step_length_(std::min(4, 16 / get_size(tiles[0].type))) {
    const Value lane = read_special_register("tid.x") % kWarpSize;
    const std::array lane_index{lane / kLaneCounts[1], lane % kLaneCounts[1]};
    const std::array<Value, 2> warp_origin = get_warp_origin(plan);
    std::array<Value, 2> lane_offsets;
    for (const int index : {0, 1}) {
      const int count = plan.tile[index] / plan.warps[index] / kLaneCounts[index];
      // A lane owns runs that one load fetches, and the lanes' runs interleave.
      const int run_length = tiles[index].layout.is_k_major ? 1 : std::min(count, step_length_);
      for (int element = 0; element < count; ++element) {
        indices_[index].push_back(element / run_length * run_length * kLaneCounts[index] +
                                  element % run_length);
      }
      run_lengths_[index] = run_length;
      lane_offsets[index] = lane_index[index] * run_length;
      thread_offsets_[index] =
          tiles[index].get_thread_offset(warp_origin[index] + lane_offsets[index], 0);
    }
    accumulators = {lane_offsets[0], lane_offsets[1], {}};
    for (const int row : indices_[0]) {
      for (std::size_t element = 0; element < indices_[1].size(); element += run_lengths_[1])
        accumulators.add_run(row, indices_[1][element], run_lengths_[1], tiles[0].type);
    }
  }

  int get_step_count() const override { return tiles_[0].extents[kInnerAxis] / step_length_; }

  /// Indexed by element * step_length_ + k.
  Values load_fragments(int operand_index, const Value& stage_address, int step) const override {
    const SharedTile& tile = tiles_[operand_index];
    const std::vector<int>& indices = indices_[operand_index];
    const int run_length = run_lengths_[operand_index];
    const int k_length = tile.layout.is_k_major ? step_length_ : 1;
    const Value thread_address = stage_address + thread_offsets_[operand_index];
    Values fragments(indices.size() * step_length_);
    for (int k = 0; k < step_length_; k += k_length) {
      for (std::size_t element = 0; element < indices.size(); element += run_length) {
        const Values loaded = load_elements(
            tile.type, tile.get_address(thread_address, indices[element], step * step_length_ + k),
            run_length * k_length);
        for (std::size_t index = 0; index < loaded.size(); ++index)
          fragments[(element + index / k_length) * step_length_ + k + index % k_length] =
              loaded[index];
      }
    }
    return fragments;
  }

  void multiply(const Values& row_fragments, const Values& column_fragments) const override {
    const std::size_t column_count = indices_[1].size();
    for (int k = 0; k < step_length_; ++k) {
      std::size_t index = 0;
      for (const Accumulators::Run& run : accumulators.runs) {
        for (const Variable& sum : run.sums) {
          emit("{0}.{1} {2}, {3}, {4}, {2}", sum.get_type() == Type::kInt32 ? "mad.lo" : "fma.rn",
               get_suffix(sum.get_type()), sum,
               row_fragments[index / column_count * step_length_ + k],
               column_fragments[index % column_count * step_length_ + k]);
          ++index;
        }
      }
    }
  }

 private:
  static constexpr int kLaneCounts[] = {4, 8};

  const SharedTiles& tiles_;
  int step_length_;
  // These are indexed by operand.
  std::array<std::vector<int>, 2> indices_;  // The rows or columns of lane 0.
  std::array<int, 2> run_lengths_{};
  std::array<Value, 2> thread_offsets_;
};

}  // namespace

std::unique_ptr<WarpProduct> make_simt_product(const Plan& plan, const SharedTiles& tiles) {
  return std::make_unique<SimtProduct>(plan, tiles);
}

}  // namespace gputlm::gemm

// mma.sync. For every type, a step covers 32 bytes of k, and an instruction 16 rows and 8 columns.
#include "platforms/runtime/gemm/warp_product.h"
#include "platforms/runtime/kernels/reduction.h"

namespace gputlm::gemm {
namespace {

/// A fragment is one register of each lane. It holds 8 outer indices, by 16 bytes of k, or by all
/// 32 for f64. An operand's fragments are listed by outer index, and then by k.
class MmaProduct final : public WarpProduct {
 public:
  MmaProduct(const Plan& plan, const SharedTiles& tiles)
      : tiles_(tiles),
        type_(tiles[0].type),
        step_length_(32 / get_size(type_)),
        warp_extents_{plan.tile[0] / plan.warps[0], plan.tile[1] / plan.warps[1]} {
    const Value lane = read_special_register("tid.x") % kWarpSize;
    const std::array<Value, 2> warp_origin = get_warp_origin(plan);
    for (const int index : {0, 1}) {
      Value outer = lane / 4;
      Value inner = lane % 4;
      if (uses_ldmatrix(tiles[index])) {
        // Each 8 lanes address the rows of one fragment, in the order in which mma lists them.
        const bool is_k_major = tiles[index].layout.is_k_major;
        const Value outer_half = lane / (index == 0 ? 8 : 16) % (warp_extents_[index] > 8 ? 2 : 1);
        const Value inner_half = lane / (index == 0 ? 16 : 8) % 2;
        outer = outer_half * 8 + (is_k_major ? lane % 8 : 0);
        inner = inner_half * (step_length_ / 2) + (is_k_major ? 0 : lane % 8);
      }
      thread_offsets_[index] = tiles[index].get_thread_offset(warp_origin[index] + outer, inner);
    }
    accumulators = make_mma_accumulators(plan, type_);
  }

  int get_step_count() const override { return tiles_[0].extents[kInnerAxis] / step_length_; }

  Values load_fragments(int operand_index, const Value& stage_address, int step) const override {
    const SharedTile& tile = tiles_[operand_index];
    const Value thread_address = stage_address + thread_offsets_[operand_index];
    const int extent = warp_extents_[operand_index];
    const int k = step * step_length_;
    Values fragments;
    if (!uses_ldmatrix(tile)) {
      for (int outer = 0; outer < extent; outer += 8) {
        for (int inner = 0; inner < step_length_; inner += 4)
          fragments.push_back(
              load_element(type_, tile.get_address(thread_address, outer, k + inner)));
      }
      return fragments;
    }
    for (int outer = 0; outer < extent; outer += 16) {
      Values registers(extent > 8 ? 4 : 2);
      for (Value& value : registers) value = allocate_register(Type::kInt32);
      emit("ldmatrix.sync.aligned.m8n8.x{}{}.shared.b16 {}, {}", registers.size(),
           tile.layout.is_k_major ? "" : ".trans", format_vector(registers),
           format_address(tile.get_address(thread_address, outer, k)));
      if (operand_index == 0) std::swap(registers[1], registers[2]);
      fragments.insert(fragments.end(), registers.begin(), registers.end());
    }
    return fragments;
  }

  void multiply(const Values& row_fragments, const Values& column_fragments) const override {
    const Values rows = round_to_tf32(row_fragments);
    const Values columns = round_to_tf32(column_fragments);
    const int column_count = warp_extents_[1] / 8;
    for (int row = 0; row < warp_extents_[0] / 16; ++row) {
      for (int column = 0; column < column_count; ++column) {
        const auto& upper = accumulators.runs[2 * (row * column_count + column)].sums;
        const auto& lower = accumulators.runs[2 * (row * column_count + column) + 1].sums;
        if (type_ == DataType::kF64) {
          multiply_f64({upper[0], upper[1]}, rows[2 * row], columns[column]);
          multiply_f64({lower[0], lower[1]}, rows[2 * row + 1], columns[column]);
        } else {
          multiply_packed({upper[0], upper[1], lower[0], lower[1]},
                          {rows[4 * row], rows[4 * row + 2], rows[4 * row + 1], rows[4 * row + 3]},
                          {columns[2 * column], columns[2 * column + 1]});
        }
      }
    }
  }

 private:
  /// ldmatrix moves 16-bit units, so it transposes no other size.
  bool uses_ldmatrix(const SharedTile& tile) const {
    return type_ != DataType::kF64 && (tile.layout.is_k_major || get_size(type_) == 2);
  }

  Values round_to_tf32(Values fragments) const {
    if (type_ != DataType::kF32) return fragments;
    for (Value& fragment : fragments) {
      const Value rounded = allocate_register(Type::kInt32);
      emit("cvt.rna.tf32.f32 {}, {}", rounded, fragment);
      fragment = rounded;
    }
    return fragments;
  }

  static void multiply_f64(const Values& sums, const Value& row, const Value& column) {
    emit("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {0}, {{{1}}}, {{{2}}}, {0}",
         format_vector(sums), row, column);
  }

  void multiply_packed(const Values& sums, const Values& rows, const Values& columns) const {
    // Tensor cores keep few bits of a sum of fp8 products, so those are added outside them.
    const bool adds_separately = is_fp8(type_);
    Values targets = sums;
    if (adds_separately) {
      require_target(Target::kSm89);
      for (Value& target : targets) target = Variable(make_constant(Type::kFloat32, 0));
    }
    emit("mma.sync.aligned.m16n8k{0}.row.col.{1}.{2} {3}, {4}, {5}, {3}", step_length_,
         format_product_types(type_, tiles_[1].type), get_suffix(sums[0].get_type()),
         format_vector(targets), format_vector(rows), format_vector(columns));
    for (std::size_t index = 0; adds_separately && index < sums.size(); ++index)
      emit("add.f32 {0}, {0}, {1}", sums[index], targets[index]);
  }

  const SharedTiles& tiles_;
  DataType type_;
  int step_length_;
  std::array<int, 2> warp_extents_;
  std::array<Value, 2> thread_offsets_;
};

}  // namespace

std::unique_ptr<WarpProduct> make_mma_product(const Plan& plan, const SharedTiles& tiles) {
  return std::make_unique<MmaProduct>(plan, tiles);
}

std::string format_product_types(DataType row_type, DataType column_type) {
  if (row_type == DataType::kF32) return "f32.tf32.tf32";
  return fmt::format("{}.{}.{}", get_name(get_traits(row_type).arithmetic_type), get_name(row_type),
                     get_name(column_type));
}

}  // namespace gputlm::gemm

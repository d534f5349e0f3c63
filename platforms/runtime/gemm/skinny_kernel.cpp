// The skinny template, for matrix-vector products and little more. The wide operand goes from
// global memory straight to registers. The threads of a block split k, and add their sums at the
// end.
#include "platforms/runtime/gemm/epilogue_writer.h"
#include "platforms/runtime/gemm/templates.h"
#include "platforms/runtime/gemm/tile_grid.h"

namespace gputlm::gemm {
namespace {

constexpr int kSkinnyWarpCount = 4;
constexpr int kSkinnyThreadCount = 128;

/// In each iteration, a thread takes `row_count` consecutive rows and `run_count` runs of k.
/// Adjacent threads read adjacent addresses of the wide operand.
struct ThreadLayout {
  ThreadLayout(const Contraction& contraction, bool is_transposed) {
    const OperandLayout layout(contraction.operands[is_transposed ? 1 : 0], Template::kSkinny);
    const int vector_length = std::min(layout.vector_length, 8);
    is_k_major = layout.is_k_major;
    row_count = is_k_major ? 2 : vector_length;
    run_length = is_k_major ? vector_length : 8;
    run_count = is_k_major ? 4 : 1;
    k_thread_count = is_k_major ? 32 : 8;
    while (k_thread_count > 1 && get_tile_k() >= 4 * std::int64_t{contraction.k})
      k_thread_count = std::max(k_thread_count / 4, 1);
  }

  int get_outer_thread_count() const { return kSkinnyThreadCount / k_thread_count; }
  int get_tile_k() const { return k_thread_count * run_length * run_count; }

  bool is_k_major;
  int row_count;
  int run_length;
  int run_count;
  int k_thread_count;
};

class SkinnyKernel {
 public:
  SkinnyKernel(const Contraction& contraction, const TileParameters& parameters, const Plan& plan)
      : parameters_(parameters),
        plan_(plan),
        layout_(contraction, plan.is_transposed),
        tile_(parameters, plan),
        type_(contraction.get_accumulator_type()),
        thread_(read_special_register("tid.x")) {
    const int k_threads = layout_.k_thread_count;
    const int outer_threads = layout_.get_outer_thread_count();
    k_thread_ = layout_.is_k_major ? thread_ % k_threads : thread_ / outer_threads;
    first_row_ =
        (layout_.is_k_major ? thread_ / k_threads : thread_ % outer_threads) * layout_.row_count;
    for (int index = 0; index < layout_.row_count * plan.tile[1]; ++index)
      sums_.emplace_back(make_constant(get_register_type(type_), 0));
  }

  void generate() const {
    const ViewAddressing wide = tile_.make_addressing(parameters_, 0);
    const ViewAddressing narrow = tile_.make_addressing(parameters_, 1);
    const Value first_row = tile_.origin[0] + first_row_;
    emit_for(tile_.k_begin, tile_.k_end, plan_.tile_k, [&](const Value& tile_start) {
      std::vector<std::array<Block, 2>> blocks;
      for (int run = 0; run < layout_.run_count; ++run) {
        const Value k =
            tile_start + (k_thread_ + run * layout_.k_thread_count) * layout_.run_length;
        blocks.push_back({load_block(wide, layout_.is_k_major, first_row, layout_.row_count, k),
                          load_block(narrow, true, tile_.origin[1], plan_.tile[1], k)});
      }
      for (const auto& [rows, columns] : blocks) multiply(rows, columns);
    });
    write_sums();
  }

 private:
  using Block = std::vector<Values>;  // Indexed by outer index, and then by k.

  Block load_block(const ViewAddressing& operand, bool is_k_major, const Value& first_outer,
                   int outer_count, const Value& k) const {
    Block block(outer_count);
    for (int outer = 0; is_k_major && outer < outer_count; ++outer) {
      block[outer] = operand.load_run(operand.map_index(kOuterAxis, first_outer + outer),
                                      kInnerAxis, k, layout_.run_length);
    }
    for (int inner = 0; !is_k_major && inner < layout_.run_length; ++inner) {
      const Values run = operand.load_run(operand.map_index(kInnerAxis, k + inner), kOuterAxis,
                                          first_outer, outer_count);
      for (int outer = 0; outer < outer_count; ++outer) block[outer].push_back(run[outer]);
    }
    return block;
  }

  void multiply(const Block& rows, const Block& columns) const {
    for (int inner = 0; inner < layout_.run_length; ++inner) {
      for (std::size_t index = 0; index < sums_.size(); ++index) {
        sums_[index].assign(multiply_add(rows[index / columns.size()][inner],
                                         columns[index % columns.size()][inner], sums_[index]));
      }
    }
  }

  /// Shared memory has one row of sums, in the order of the result, for each thread along k.
  void write_sums() const {
    const auto [row_count, column_count] = plan_.tile;
    const int size = get_size(type_);
    const int pitch = (row_count * column_count + 1) * size;
    const int row_stride = (plan_.is_transposed ? 1 : column_count) * size;
    const int column_stride = (plan_.is_transposed ? row_count : 1) * size;
    const Value base = get_shared_memory_base();
    const Value thread_base = base + k_thread_ * pitch + first_row_ * row_stride;
    for (int index = 0; index < static_cast<int>(sums_.size()); ++index) {
      store_element(
          type_,
          {thread_base, index / column_count * row_stride + index % column_count * column_stride},
          sums_[index]);
    }
    emit_block_barrier();
    const EpilogueWriter writer(parameters_.epilogue, tile_.result_batch);
    const int minor = plan_.is_transposed ? 0 : 1;
    emit_for(thread_, row_count * column_count, kSkinnyThreadCount, [&](const Value& index) {
      const Value address = base + index * size;
      Value sum = load_element(type_, {address});
      for (int k_thread = 1; k_thread < layout_.k_thread_count; ++k_thread)
        sum = sum + load_element(type_, {address, k_thread * pitch});
      writer.write({tile_.origin[1 - minor] + index / plan_.tile[minor]},
                   tile_.origin[minor] + index % plan_.tile[minor], {{sum}});
    });
    writer.finish();
  }

  const TileParameters& parameters_;
  const Plan& plan_;
  ThreadLayout layout_;
  Tile tile_;
  DataType type_;
  Value thread_;
  Value k_thread_;
  Value first_row_;             // In the tile.
  std::vector<Variable> sums_;  // Row-major.
};

}  // namespace

Plan make_skinny_plan(const Contraction& contraction, bool is_transposed, int narrow_tile) {
  const ThreadLayout layout(contraction, is_transposed);
  Plan plan{Template::kSkinny, is_transposed};
  plan.tile = {layout.get_outer_thread_count() * layout.row_count, narrow_tile};
  plan.tile_k = layout.get_tile_k();
  plan.warps = {kSkinnyWarpCount, 1};
  plan.stage_count = 2;  // One tile's loads are outstanding at a time.
  plan.blocks_per_sm = narrow_tile <= 2 ? 4 : 2;
  return plan;
}

int get_skinny_shared_size(const Contraction& contraction, const Plan& plan) {
  return ThreadLayout(contraction, plan.is_transposed).k_thread_count *
         (plan.tile[0] * plan.tile[1] + 1) * get_size(contraction.get_accumulator_type());
}

void launch_skinny_kernel(const Contraction& contraction, const Plan& plan, Stream stream) {
  const TileParameters parameters(contraction, plan);
  launch_tiles(contraction, plan, parameters, stream,
               [&] { SkinnyKernel(contraction, parameters, plan).generate(); });
}

}  // namespace gputlm::gemm

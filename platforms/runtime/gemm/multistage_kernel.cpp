// The SIMT and mma.sync templates. All threads copy tiles into a ring of stages with cp.async, and
// each warp loads the next step's fragments while it multiplies the current ones.
#include "platforms/runtime/gemm/templates.h"
#include "platforms/runtime/gemm/warp_product.h"

namespace gputlm::gemm {
namespace {

class MultistageKernel {
 public:
  MultistageKernel(const TileParameters& parameters, const Plan& plan)
      : parameters_(parameters),
        plan_(plan),
        tile_(parameters, plan),
        shared_tiles_{SharedTile(parameters, plan, 0), SharedTile(parameters, plan, 1)},
        stage_size_(plan.get_stage_size(parameters.operands[0].type)),
        first_stage_(get_shared_memory_base()) {
    for (const int index : {0, 1}) {
      copiers_.emplace_back(shared_tiles_[index], tile_.make_addressing(parameters, index),
                            tile_.origin[index], plan.get_thread_count());
    }
  }

  void generate() const {
    emit_for(0, plan_.stage_count - 1, 1, [&](const Value& stage) {
      const Value k = tile_.k_begin + stage * plan_.tile_k;
      emit_if(k < tile_.k_end, [&] { copy_tiles(first_stage_ + stage * stage_size_, k, 0, 1); });
      emit("cp.async.commit_group");
    });
    const std::unique_ptr<WarpProduct> product = plan_.kind == Template::kMma
                                                     ? make_mma_product(plan_, shared_tiles_)
                                                     : make_simt_product(plan_, shared_tiles_);
    wait_for_next_stage();
    generate_main_loop(*product);
    emit("cp.async.wait_group 0");
    emit_block_barrier();
    write_accumulators(product->accumulators, parameters_, plan_, tile_, first_stage_);
  }

 private:
  void copy_tiles(const Value& stage_address, const Value& k, int part, int part_count) const {
    for (const TileCopier& copier : copiers_) copier.copy(stage_address, k, part, part_count);
  }

  void wait_for_next_stage() const {
    emit("cp.async.wait_group {}", plan_.stage_count - 2);
    emit_block_barrier();
  }

  void generate_main_loop(const WarpProduct& product) const {
    const int step_count = product.get_step_count();
    const Value last_stage = first_stage_ + (plan_.stage_count - 1) * stage_size_;
    const Variable read_stage(first_stage_);
    const Variable write_stage(last_stage);
    const Variable k(tile_.k_begin);
    const auto load_fragments = [&](int step) {
      return std::array{product.load_fragments(0, read_stage, step),
                        product.load_fragments(1, read_stage, step)};
    };
    const std::array<Values, 2> first_fragments = load_fragments(0);
    emit_do_while([&] {
      const Value copied_k = k + (plan_.stage_count - 1) * plan_.tile_k;
      std::array<Values, 2> fragments = first_fragments;
      for (int step = 1; step <= step_count; ++step) {
        if (step == step_count) {
          emit("cp.async.commit_group");
          wait_for_next_stage();
          write_stage.assign(read_stage);
          read_stage.assign(
              select(read_stage == last_stage, first_stage_, read_stage + stage_size_));
        }
        const std::array<Values, 2> next_fragments = load_fragments(step % step_count);
        if (step < step_count) copy_tiles(write_stage, copied_k, step - 1, step_count - 1);
        product.multiply(fragments[0], fragments[1]);
        fragments = next_fragments;
      }
      for (const int operand : {0, 1}) {
        for (std::size_t index = 0; index < fragments[operand].size(); ++index) {
          const Value& fragment = fragments[operand][index];
          emit("mov.{} {}, {}", get_suffix(fragment.get_type()), first_fragments[operand][index],
               fragment);
        }
      }
      k += plan_.tile_k;
      return k < tile_.k_end;
    });
  }

  const TileParameters& parameters_;
  const Plan& plan_;
  Tile tile_;
  SharedTiles shared_tiles_;
  int stage_size_;
  Value first_stage_;
  std::vector<TileCopier> copiers_;
};

}  // namespace

void launch_multistage_kernel(const Contraction& contraction, const Plan& plan, Stream stream) {
  const TileParameters parameters(contraction, plan);
  launch_tiles(contraction, plan, parameters, stream,
               [&] { MultistageKernel(parameters, plan).generate(); });
}

}  // namespace gputlm::gemm

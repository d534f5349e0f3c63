// The second kernel of a split-K product. With no splits, it is all of a product whose k is zero.
#include "platforms/runtime/gemm/epilogue_writer.h"
#include "platforms/runtime/gemm/templates.h"
#include "platforms/runtime/gemm/tile_grid.h"
#include "platforms/runtime/kernels/reduction.h"

namespace gputlm::gemm {
namespace {

/// Each thread has one run of columns. The parameters' k is the number of splits, and their first
/// operand is the partial sums, with the axes of the result.
void generate_reduction(const TileParameters& parameters, const Plan& plan, int run_length,
                        DataType type) {
  constexpr int kBatchedSplits = 8;
  const Tile tile(parameters, plan);
  const Value thread = read_special_register("tid.x");
  const int threads_per_row = plan.tile[1] / run_length;
  const Value row = tile.origin[0] + thread / threads_per_row;
  const Value column = tile.origin[1] + thread % threads_per_row * run_length;
  std::vector<Variable> sums;
  for (int index = 0; index < run_length; ++index)
    sums.emplace_back(make_constant(get_register_type(type), 0));
  const View& partial_sums = parameters.operands[0];
  const Value split_count = load_parameter(parameters.k);
  const std::array limits{load_parameter(parameters.extents[0]),
                          load_parameter(parameters.extents[1])};
  emit_if(partial_sums.is_present(), [&] {
    emit_for(0, split_count, kBatchedSplits, [&](const Value& first_split) {
      std::vector<Values> runs;
      for (int index = 0; index < kBatchedSplits; ++index) {
        const Value split = first_split + index;
        const ViewAddressing addressing(partial_sums, tile.batch * split_count + split, limits);
        runs.push_back(addressing.load_run(addressing.map_index(0, row), 1, column, run_length,
                                           split < split_count));
      }
      for (const Values& run : runs) {
        for (int index = 0; index < run_length; ++index) sums[index] += run[index];
      }
    });
  });
  const EpilogueWriter writer(parameters.epilogue, tile.batch);
  writer.write({row}, column, {{sums.begin(), sums.end()}});
  writer.finish();
}

}  // namespace

void launch_reduction_kernel(const Contraction& contraction, const View& partial_sums,
                             int split_count, Stream stream) {
  constexpr int kWarpCount = 4;
  const DataType type = contraction.get_accumulator_type();
  const int run_length = EpilogueWriter::get_run_length(contraction.epilogue, type);
  Plan plan;
  plan.tile = {kWarpCount, kWarpSize * run_length};
  plan.tile_k = 1;
  plan.warps = {kWarpCount, 1};
  TileParameters parameters(contraction, plan);
  parameters.operands = {partial_sums, {}};
  parameters.k = split_count;
  launch_tiles(contraction, plan, parameters, fmt::format("reduce_{}", get_name(type)), 0, stream,
               [&] { generate_reduction(parameters, plan, run_length, type); });
}

}  // namespace gputlm::gemm

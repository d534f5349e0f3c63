#include "platforms/runtime/gemm/tile_grid.h"

#include <boost/crc.hpp>
#include <cmath>

#include "platforms/runtime/gemm/machine.h"
#include "platforms/runtime/kernels/launch.h"

namespace gputlm::gemm {

TileParameters::TileParameters(const Contraction& contraction, const Plan& plan)
    : operands{get_operand(contraction, plan, 0), get_operand(contraction, plan, 1)},
      extents{get_extent(contraction, plan, 0), get_extent(contraction, plan, 1)},
      k(contraction.k),
      split_length(static_cast<std::int32_t>(get_split_length(contraction, plan))),
      split_count(plan.split_count),
      epilogue(contraction.epilogue) {
  const std::int64_t row_count = get_tile_count(contraction, plan, 0);
  const std::int64_t column_count = get_tile_count(contraction, plan, 1);
  const double wave_size = get_machine().sm_count * plan.blocks_per_sm;
  const std::int64_t group_row_count = std::clamp<std::int64_t>(
      std::lround(std::sqrt(wave_size * plan.tile[1] / plan.tile[0]) / plan.cluster_size) *
          plan.cluster_size,
      plan.cluster_size, row_count);
  tiles_per_batch = Divisor(check_extent("the number of tiles", row_count * column_count));
  tile_count = check_extent("the number of tiles", tiles_per_batch.value * contraction.batch_count);
  tiles_per_group = Divisor(group_row_count * column_count);
  group_row_counts = {Divisor(group_row_count), Divisor(row_count % group_row_count)};
  full_group_count = static_cast<std::int32_t>(row_count / group_row_count);
}

Tile::Tile(const TileParameters& parameters, const Plan& plan, const Value& tile_index) {
  Value index;
  std::tie(batch, index) = divide(tile_index, parameters.tiles_per_batch);
  const auto [group, index_in_group] = divide(index, parameters.tiles_per_group);
  const Value is_full = group < load_parameter(parameters.full_group_count);
  const auto full = divide(index_in_group, parameters.group_row_counts[0]);
  const auto last = divide(index_in_group, parameters.group_row_counts[1]);
  const Value first_row = group * load_parameter(parameters.group_row_counts[0].value);
  origin = {(first_row + select(is_full, full.second, last.second)) * plan.tile[0],
            select(is_full, full.first, last.first) * plan.tile[1]};
  const Value split = read_special_register("ctaid.y");
  const Value split_length = load_parameter(parameters.split_length);
  result_batch = multiply_add(batch, load_parameter(parameters.split_count), split);
  k_begin = split * split_length;
  k_end = k_begin + min(split_length, load_parameter(parameters.k) - k_begin);
}

ViewAddressing Tile::make_addressing(const TileParameters& parameters, int operand_index) const {
  return {parameters.operands[operand_index],
          batch,
          {load_parameter(parameters.extents[operand_index]), k_end}};
}

void launch_tiles(const Contraction& contraction, const Plan& plan,
                  const TileParameters& parameters, const std::string& description, int shared_size,
                  Stream stream, const std::function<void()>& generate) {
  std::string signature =
      fmt::format("{} {} {} {} {} {}{}{}", plan.is_transposed, plan.cluster_size, plan.warps[0],
                  plan.warps[1], plan.stage_count, parameters.operands[0].get_signature(),
                  parameters.operands[1].get_signature(), parameters.epilogue.get_signature());
  for (const View& operand : parameters.operands)
    signature += OperandLayout(operand, plan.kind).is_k_major ? 'k' : 'o';
  boost::crc_32_type hash;
  hash.process_bytes(signature.data(), signature.size());
  LaunchShape shape;
  const std::int64_t wave_size = get_machine().get_sm_count(plan) * plan.blocks_per_sm;
  const std::int64_t wave_count =
      ceil_div(parameters.tile_count, wave_size * get_tiles_per_block(contraction, plan));
  shape.grid = {std::min<std::int64_t>(parameters.tile_count, wave_count * wave_size),
                plan.split_count, 1};
  shape.thread_count = plan.get_thread_count();
  shape.shared_size = shared_size;
  shape.blocks_per_sm = plan.blocks_per_sm;
  shape.cluster_size = plan.cluster_size;
  launch_kernel(fmt::format("{}_{}_{:08x}", contraction.name, description, hash.checksum()), shape,
                parameters, stream, generate);
}

void launch_tiles(const Contraction& contraction, const Plan& plan,
                  const TileParameters& parameters, Stream stream,
                  const std::function<void()>& generate) {
  constexpr const char* kTemplateNames[] = {"skinny", "simt", "mma", "wgmma"};
  const DataType type = contraction.get_operand_type();
  const bool is_tf32 = type == DataType::kF32 && plan.kind >= Template::kMma;
  const std::string description =
      fmt::format("{}_{}_{}x{}x{}", kTemplateNames[static_cast<int>(plan.kind)],
                  is_tf32 ? "tf32" : get_name(type), plan.tile[0], plan.tile[1], plan.tile_k);
  launch_tiles(contraction, plan, parameters, description, plan.get_shared_size(contraction),
               stream, generate);
}

}  // namespace gputlm::gemm

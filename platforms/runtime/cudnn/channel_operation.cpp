// The choice of tiles and grids for a ChannelOperation, and its launches.
#include "platforms/runtime/cudnn/channel_operation.h"

#include <algorithm>

#include "platforms/runtime/cudnn/channel_kernel.h"
#include "platforms/runtime/cudnn/device_memory.h"
#include "platforms/runtime/kernels/launch.h"
#include "platforms/runtime/kernels/reduction.h"

namespace gputlm::cudnn {
namespace {

std::int64_t count_chunks(std::int64_t size, std::int64_t chunk_size) {
  return (size + chunk_size - 1) / chunk_size;
}

/// One input needs more resident threads to keep as many bytes in flight; several need more
/// registers.
int choose_blocks_per_sm(const ChannelOperation& operation) {
  const auto input_count = std::count_if(
      operation.tensors.begin(), operation.tensors.end(),
      [](const auto& tensor) { return (tensor.roles & ~ChannelTensor::kOutput) != 0; });
  return input_count <= 1 ? 4 : 2;
}

int choose_column_shift(const ChannelLayout& layout, DataType type) {
  const int position_shift = compute_ceil_log2(layout.positions.size);
  if (!layout.is_channel_minor) {
    // A channel gets one row of threads per unrolled group of positions, and a whole warp if it has
    // the positions.
    const int row_shift =
        std::max(position_shift - compute_ceil_log2(get_unroll_count(layout, type)),
                 std::min(position_shift, compute_ceil_log2(kernels::kWarpSize)));
    return std::max(kChannelBlockShift - row_shift, 0);
  }
  // A row covers one cache line, or more if there are too few positions for the other rows.
  constexpr int kLineSize = 128;
  const int line_shift = compute_ceil_log2(kLineSize / (layout.access_width * get_size(type)));
  return std::min({std::max(line_shift, kChannelBlockShift - position_shift),
                   compute_ceil_log2(layout.channels.size / layout.access_width),
                   kChannelBlockShift - compute_ceil_log2(layout.access_width)});
}

std::int64_t count_tiles(const ChannelParameters& parameters) {
  return count_chunks(parameters.layout.channels.size, parameters.layout.get_channels_per_thread()
                                                           << parameters.column_shift);
}

/// Splits the positions until the blocks fill the GPU.
int choose_split_count(const ChannelOperation& operation, const ChannelParameters& parameters) {
  // A split reduction takes two more launches, which outweigh this many iterations.
  constexpr int kMaxUnsplitIterationCount = 4;
  const int chunk_size = (kChannelBlockSize >> parameters.column_shift) *
                         get_unroll_count(parameters.layout, operation.tensors[0].descriptor->type);
  const std::int64_t iteration_count = count_chunks(parameters.layout.positions.size, chunk_size);
  if (operation.total_count > 0 && iteration_count <= kMaxUnsplitIterationCount) return 1;
  const std::int64_t block_count =
      kernels::get_config_value("sm.count") * choose_blocks_per_sm(operation);
  return std::clamp<std::int64_t>(block_count / count_tiles(parameters), 1, iteration_count);
}

void require_aligned(const void* pointer, DataType type) {
  require_valid(reinterpret_cast<std::uintptr_t>(pointer) % get_size(type) == 0,
                "the address {} is not aligned for elements of type {}", pointer, get_name(type));
}

/// Everything but the addresses in the workspace.
ChannelParameters make_parameters(const ChannelOperation& operation) {
  const DataType type = operation.tensors[0].descriptor->type;
  ChannelParameters parameters{};
  for (int index = 0; index < kMaxChannelTensorCount; ++index) {
    parameters.tensors[index] = operation.tensors[index].data;
    require_aligned(parameters.tensors[index], type);
  }
  for (const void* vector : operation.vectors)
    require_aligned(vector, operation.vector_descriptor.type);
  parameters.vectors = operation.vectors;
  parameters.f64_scalars = operation.scalars;
  std::copy(operation.scalars.begin(), operation.scalars.end(), parameters.f32_scalars.begin());
  parameters.layout = make_channel_layout(operation);
  parameters.column_shift = choose_column_shift(parameters.layout, type);
  parameters.split_count = choose_split_count(operation, parameters);
  return parameters;
}

/// The bytes of one value for each channel.
std::int64_t get_row_size(const ChannelOperation& operation, const ChannelParameters& parameters) {
  const DataType type = get_traits(operation.vector_descriptor.type).arithmetic_type;
  return std::int64_t{parameters.layout.channels.size} * get_size(type);
}

std::int64_t get_workspace_size(const ChannelOperation& operation,
                                const ChannelParameters& parameters) {
  if (operation.total_count == 0 || parameters.split_count == 1) return 0;
  return get_row_size(operation, parameters) *
         (operation.coefficient_count + operation.total_count * parameters.split_count);
}

void launch_stage(const ChannelOperation& operation, const ChannelParameters& parameters,
                  ChannelStage stage, kernels::Stream stream) {
  static constexpr const char* kStageSuffixes[] = {"", "_partial", "_merge", "_map"};
  const ChannelLayout& layout = parameters.layout;
  std::string name = fmt::format(
      "gputlm_cudnn_{}{}_{}_c{}", operation.name, kStageSuffixes[static_cast<int>(stage)],
      get_name(operation.tensors[0].descriptor->type), layout.channels.rank);
  if (stage != ChannelStage::kMerge) {
    name += fmt::format("p{}_{}_x{}", layout.positions.rank,
                        layout.is_channel_minor ? "nhwc" : "nchw", layout.access_width);
  }
  kernels::LaunchShape shape;
  shape.grid = {count_tiles(parameters), stage == ChannelStage::kMerge ? 1 : parameters.split_count,
                1};
  shape.thread_count = kChannelBlockSize;
  shape.shared_size = get_shared_size(operation, layout, stage);
  shape.blocks_per_sm = choose_blocks_per_sm(operation);
  launch_kernel(name, shape, parameters, stream,
                [&] { generate_channel_kernel(operation, parameters, stage); });
}

}  // namespace

std::int64_t get_workspace_size(const ChannelOperation& operation) {
  return get_workspace_size(operation, make_parameters(operation));
}

void run_channel_operation(const ChannelOperation& operation, kernels::Workspace workspace,
                           kernels::Stream stream) {
  ChannelParameters parameters = make_parameters(operation);
  const std::int64_t workspace_size = get_workspace_size(operation, parameters);
  if (workspace_size == 0)
    return launch_stage(operation, parameters, ChannelStage::kComplete, stream);

  const bool is_sufficient = workspace.size >= workspace_size;
  const StreamAllocation allocation(is_sufficient ? 0 : workspace_size, stream);
  char* const base = is_sufficient ? static_cast<char*>(workspace.data) : allocation.get_data();
  parameters.coefficients = base;
  parameters.partial_totals =
      base + get_row_size(operation, parameters) * operation.coefficient_count;
  launch_stage(operation, parameters, ChannelStage::kPartial, stream);

  ChannelParameters merge = parameters;  // Each row takes a split.
  merge.layout.is_channel_minor = true;
  merge.layout.access_width = 1;
  merge.column_shift = std::max(kChannelBlockShift - compute_ceil_log2(merge.split_count), 0);
  launch_stage(operation, merge, ChannelStage::kMerge, stream);
  if (operation.map) launch_stage(operation, parameters, ChannelStage::kMap, stream);
}

}  // namespace gputlm::cudnn

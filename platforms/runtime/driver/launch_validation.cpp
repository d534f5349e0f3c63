#include "platforms/runtime/driver/launch_validation.h"

#include <fmt/core.h>

#include <algorithm>

#include "modules/common/text.h"
#include "modules/sm/occupancy.h"
#include "platforms/config/config.h"

namespace gputlm {
namespace {

using Cause = LaunchError::Cause;

constexpr Bytes kMaxParameterBytes = 32764;

std::string format_dimensions(Dim3 extent) {
  return fmt::format("({},{},{})", extent.x, extent.y, extent.z);
}

/// Whether `required` is set, and differs from `actual`.
bool violates_requirement(Dim3 actual, Dim3 required) {
  return required.volume() != 0 && !(actual == required);
}

template <typename... Values>
[[noreturn]] void reject_launch(const isa::Kernel& kernel, Cause cause,
                                fmt::format_string<Values...> reason, Values&&... values) {
  throw LaunchError(cause, fmt::format("cannot launch {}: {}", demangle(kernel.name),
                                       fmt::format(reason, std::forward<Values>(values)...)));
}

void validate_dimensions(const isa::Kernel& kernel, Dim3 grid, Dim3 block, const SmConfig& sm) {
  constexpr Dim3 kMaxGrid = Driver::kMaxGrid;
  if (grid.x > kMaxGrid.x || grid.y > kMaxGrid.y || grid.z > kMaxGrid.z || grid.volume() == 0) {
    reject_launch(kernel, Cause::kShape, "grid dimensions are {}; expected (1,1,1) to {}",
                  format_dimensions(grid), format_dimensions(kMaxGrid));
  }
  const std::uint64_t max_threads =
      kernel.max_threads != 0 ? std::min<std::uint64_t>(kernel.max_threads, sm.max_block_threads)
                              : sm.max_block_threads;
  if (std::max(block.x, block.y) > max_threads || block.z > Driver::kMaxBlockZ ||
      block.volume() == 0 || block.volume() > max_threads) {
    reject_launch(kernel, Cause::kShape,
                  "block dimensions {} give {} threads; expected 1 to {}, with at most {} in z",
                  format_dimensions(block), block.volume(), max_threads, Driver::kMaxBlockZ);
  }
  if (violates_requirement(block, kernel.required_block)) {
    reject_launch(kernel, Cause::kShape, "block dimensions are {}; expected {} (.reqntid)",
                  format_dimensions(block), format_dimensions(kernel.required_block));
  }
}

/// Returns the number of blocks that one SM holds.
unsigned validate_resources(const isa::Kernel& kernel, const isa::LaunchShape& shape,
                            const Config& config) {
  if (kernel.parameter_bytes > kMaxParameterBytes) {
    reject_launch(kernel, Cause::kResources, "its parameters have {} bytes; expected at most {}",
                  kernel.parameter_bytes, kMaxParameterBytes);
  }
  if (kernel.local_bytes > Driver::kMaxLocalBytes) {
    reject_launch(kernel, Cause::kResources,
                  "each thread has {} bytes of local memory; expected at most {}",
                  kernel.local_bytes, Driver::kMaxLocalBytes);
  }
  const Occupancy occupancy = find_occupancy(config.sm, config.l1.size, kernel, shape);
  if (occupancy.blocks == 0) {
    reject_launch(kernel, Cause::kResources,
                  "a block of {} threads and {} bytes of shared memory does not fit in {}",
                  shape.block.volume(), kernel.static_shared_bytes + shape.dynamic_shared_bytes,
                  occupancy.limit);
  }
  return occupancy.blocks;
}

void validate_clusters(const isa::Kernel& kernel, const isa::LaunchShape& shape,
                       const Config& config) {
  const isa::ClusterBounds& bounds = kernel.cluster;
  if (violates_requirement(shape.cluster, bounds.shape)) {
    reject_launch(kernel, Cause::kCluster,
                  "cluster dimensions are {}; expected {} (.reqnctapercluster)",
                  format_dimensions(shape.cluster), format_dimensions(bounds.shape));
  }
  if (bounds.is_required && !shape.has_clusters()) {
    reject_launch(kernel, Cause::kCluster,
                  "the launch has no cluster dimensions, which .explicitcluster requires");
  }
  const bool is_kernel_bound =
      bounds.max_blocks != 0 && bounds.max_blocks < config.cluster.max_blocks;
  const std::uint64_t max_blocks =
      is_kernel_bound ? bounds.max_blocks : config.cluster.max_blocks.value();
  if (shape.has_whole_clusters(max_blocks)) return;
  if (shape.cluster.volume() > max_blocks) {
    reject_launch(kernel, Cause::kCluster,
                  "cluster dimensions {} give {} blocks; expected at most {} ({})",
                  format_dimensions(shape.cluster), shape.cluster.volume(), max_blocks,
                  is_kernel_bound ? ".maxclusterrank" : "cluster.max_blocks");
  }
  reject_launch(kernel, Cause::kCluster, "cluster dimensions {} do not divide grid dimensions {}",
                format_dimensions(shape.cluster), format_dimensions(shape.grid));
}

}  // namespace

isa::LaunchShape get_effective_shape(const Driver::Launch& launch) {
  isa::LaunchShape shape = launch.shape;
  if (!shape.has_clusters()) shape.cluster = launch.function.kernel->cluster.shape;
  return shape;
}

void validate_launch(const Driver::Launch& launch, const Config& config) {
  const isa::Kernel& kernel = *launch.function.kernel;
  const isa::LaunchShape shape = get_effective_shape(launch);
  validate_dimensions(kernel, shape.grid, shape.block, config.sm);
  const unsigned blocks_per_sm = validate_resources(kernel, shape, config);
  validate_clusters(kernel, shape, config);
  const unsigned size = shape.cluster_or_one().volume();
  const std::uint64_t resident_block_count =
      size * config.make_floorplan().count_resident_clusters(blocks_per_sm, size);
  if (resident_block_count == 0) {
    reject_launch(kernel, Cause::kCluster,
                  "a cluster of {} blocks does not fit in a GPC (sm.count is {}, gpu.gpcs is {}, "
                  "and an SM holds {} blocks)",
                  size, config.sm.count.value(), config.gpu.gpcs.value(), blocks_per_sm);
  }
  if (launch.cooperative && shape.grid.volume() > resident_block_count) {
    reject_launch(kernel, Cause::kTooLargeToCooperate,
                  "the cooperative grid has {} blocks; at most {} can be resident at once",
                  shape.grid.volume(), resident_block_count);
  }
}

}  // namespace gputlm

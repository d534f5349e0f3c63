#include "modules/isa/state/launch.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace gputlm::isa {

Dim3 LaunchShape::position_of(std::uint64_t block_index) const {
  if (!has_clusters()) return grid.coordinates(block_index);
  const Dim3 outer = clusters().coordinates(block_index / cluster.volume());
  const Dim3 inner = cluster.coordinates(block_index % cluster.volume());
  return {outer.x * cluster.x + inner.x, outer.y * cluster.y + inner.y,
          outer.z * cluster.z + inner.z};
}

Launch::Launch(const Kernel& kernel, const LaunchShape& shape, std::vector<Byte> parameters,
               const LaunchSetting& setting, const Reader& read)
    : kernel_(&kernel),
      shape_(shape),
      banks_(kernel.constant_banks),
      setting_(setting),
      warps_per_block_(ceil_div(shape.block.volume(), kernel.warp_size)) {
  banks_[0].bytes = std::move(parameters);
  banks_[0].bytes.resize(kernel.parameter_bytes);
  for (ConstantBank& bank : banks_) {
    if (bank.address != 0) read(bank.address, bank.bytes);
  }
  constants_.reserve(kernel.constants.size() * kernel.warp_size);
  Word* word = constants_.data();
  for (const Constant& constant : kernel.constants) {
    word = constant.kind == Constant::Kind::kLaneTable
               ? std::copy_n(kernel.lane_tables[constant.value].data(), kernel.warp_size, word)
               : std::fill_n(word, kernel.warp_size, value_of(constant));
  }
  for (unsigned thread = 0; thread < warps_per_block_ * kernel.warp_size; ++thread) {
    const Dim3 position = shape.block.coordinates(thread);
    for (unsigned axis = 0; axis < 3; ++axis) coordinates_[axis].push_back(position[axis]);
  }
}

Word Launch::value_of(const Constant& constant) const {
  constexpr Bytes kAlignment = 16;
  switch (constant.kind) {
    case Constant::Kind::kImmediate: return constant.value;
    case Constant::Kind::kBanked:
      return read_constant(banks_[constant.value >> 16], constant.value & 0xffff, constant.size,
                           constant.sign_extend);
    case Constant::Kind::kStackTop: return local_bytes() / kAlignment * kAlignment;
    case Constant::Kind::kAfterShared: return round_up(own_shared_bytes(), kAlignment);
    case Constant::Kind::kBlockSize: return shape_.block[constant.value];
    case Constant::Kind::kGridSize: return shape_.grid[constant.value];
    case Constant::Kind::kSmCount: return setting_.sm_count;
    case Constant::Kind::kSharedSize: return own_shared_bytes();
    case Constant::Kind::kWarpSlots: return setting_.warp_slots;
    case Constant::Kind::kLaunchId: return setting_.id >> 32 * constant.value;
    case Constant::Kind::kGridWorkspace: return setting_.grid_workspace >> 32 * constant.value;
    case Constant::Kind::kDynamicSharedSize: return shape_.dynamic_shared_bytes;
    case Constant::Kind::kDynamicSharedStart: return kernel_->static_shared_bytes + constant.value;
    case Constant::Kind::kClusterSize:
      return constant.value < 3 ? shape_.cluster_or_one()[constant.value] : blocks_per_cluster();
    case Constant::Kind::kClusterCount: return shape_.clusters()[constant.value];
    case Constant::Kind::kClusterReciprocal: {
      const Word size = shape_.cluster_or_one()[constant.value];
      const float nearest = 1.0F / static_cast<float>(size);
      return bit_cast<Word>(double{nearest} * size < 1 ? std::nextafter(nearest, 1.0F) : nearest);
    }
    case Constant::Kind::kHasClusters: return shape_.has_clusters() ? 1 : 0;
    case Constant::Kind::kLaneTable: break;
  }
  return 0;
}

}  // namespace gputlm::isa

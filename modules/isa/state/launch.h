#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <vector>

#include "modules/common/types.h"
#include "modules/isa/ir/kernel.h"
#include "modules/isa/texture.h"

namespace gputlm::isa {

/// Storage for register rows, aligned for the widest host vectors.
class Rows {
 public:
  /// Keeps whatever the rows held, which is as undefined as on hardware.
  void reserve(std::size_t words) {
    if (words > chunks_.size() * kChunkWords) chunks_.resize(ceil_div(words, kChunkWords));
  }
  Word* data() { return reinterpret_cast<Word*>(chunks_.data()); }
  const Word* data() const { return reinterpret_cast<const Word*>(chunks_.data()); }

 private:
  static constexpr unsigned kChunkWords = 16;
  struct alignas(64) Chunk {
    Word words[kChunkWords];
  };
  std::vector<Chunk> chunks_;
};

struct LaunchShape {
  Dim3 grid;
  Dim3 block;
  std::uint32_t dynamic_shared_bytes = 0;
  std::int32_t preferred_carve_out = -1;  // Percent of the most shared memory, unless negative.
  Dim3 cluster{0, 0, 0};                  // In blocks, unless it has none.

  bool operator==(const LaunchShape& other) const {
    return grid == other.grid && block == other.block && cluster == other.cluster &&
           dynamic_shared_bytes == other.dynamic_shared_bytes &&
           preferred_carve_out == other.preferred_carve_out;
  }
  bool has_clusters() const { return (cluster.x | cluster.y | cluster.z) != 0; }
  Dim3 cluster_or_one() const { return has_clusters() ? cluster : Dim3(); }
  bool has_whole_clusters(unsigned max_blocks) const {
    const Dim3 size = cluster_or_one();
    return std::max({size.x, size.y, size.z}) <= max_blocks && size.volume() - 1 < max_blocks &&
           grid.x % size.x == 0 && grid.y % size.y == 0 && grid.z % size.z == 0;
  }
  Dim3 clusters() const {
    const Dim3 size = cluster_or_one();
    return {grid.x / size.x, grid.y / size.y, grid.z / size.z};
  }
  /// Blocks are numbered cluster by cluster.
  Dim3 position_of(std::uint64_t block_index) const;
};

/// What the machine and its driver provide for a launch.
struct LaunchSetting {
  std::uint64_t id = 0;
  unsigned sm_count = 1;
  unsigned warp_slots = 1;  // Of one SM.
  /// There is room here for `local_bytes` of each thread in every warp slot of the GPU.
  Address local_memory = 0;
  Bytes local_bytes = 0;
  Address grid_workspace = 0;  // Where a cooperative launch's blocks meet.
  std::uint32_t code_id = 0;   // The same for launches that run the same code.
  const Textures* textures = nullptr;
  bool skips_products = false;  // Only time matters, and theirs does not depend on their values.
};

/// One execution of a kernel: what all of its blocks share.
class Launch {
 public:
  /// Fills the bytes from global memory. Only a kernel with __constant__ memory needs one.
  using Reader = std::function<void(Address, std::vector<Byte>&)>;

  Launch(const Kernel& kernel, const LaunchShape& shape, std::vector<Byte> parameters,
         const LaunchSetting& setting = {}, const Reader& read = nullptr);

  const Kernel& kernel() const { return *kernel_; }
  std::uint64_t id() const { return setting_.id; }
  std::uint32_t code_id() const { return setting_.code_id; }
  const LaunchShape& shape() const { return shape_; }
  const std::vector<Byte>& parameters() const { return banks_[0].bytes; }
  const ConstantBank& bank(unsigned number) const { return banks_[number]; }
  unsigned warps_per_block() const { return warps_per_block_; }
  unsigned blocks_per_cluster() const { return shape_.cluster_or_one().volume(); }
  /// All that a block can reach.
  Bytes shared_bytes() const { return own_shared_bytes() + kernel_->reserved_shared_bytes; }

  bool skips_products() const { return setting_.skips_products; }
  /// Null if the handle is no texture's.
  const Texture* texture(Word handle) const {
    const Textures* all = setting_.textures;
    return all != nullptr && handle < all->size() && (*all)[handle].channels != 0 ? &(*all)[handle]
                                                                                  : nullptr;
  }

  /// Every constant, already spread across the lanes so that it reads like a register.
  const Word* constant_rows() const { return constants_.data(); }
  /// Each thread's coordinate along `axis`, by its index in the block.
  const Word* thread_coordinates(unsigned axis) const { return coordinates_[axis].data(); }
  Address local_memory(std::uint64_t warp_slot) const {
    return setting_.local_memory + warp_slot * setting_.local_bytes * kernel_->warp_size;
  }
  /// What each thread may use of its local memory.
  Bytes local_bytes() const {
    return kernel_->needs_stack ? setting_.local_bytes : kernel_->local_bytes;
  }

 private:
  Bytes own_shared_bytes() const {
    return kernel_->static_shared_bytes + shape_.dynamic_shared_bytes;
  }
  Word value_of(const Constant& constant) const;

  const Kernel* kernel_;
  LaunchShape shape_;
  std::array<ConstantBank, kConstantBanks> banks_;
  LaunchSetting setting_;
  unsigned warps_per_block_;
  Rows constants_;
  std::array<std::vector<Word>, 3> coordinates_;
};

}  // namespace gputlm::isa

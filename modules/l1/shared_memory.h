#pragma once

#include <algorithm>
#include <utility>
#include <vector>

#include "modules/common/preload_queue.h"
#include "modules/isa/state/launch.h"
#include "modules/l1/bank_conflicts.h"

namespace gputlm {

/// The shared memory of an SM's resident blocks: their bytes, and the wavefronts that an access
/// needs in the banks. The L1 owns the pipeline in which those wavefronts run.
class SharedMemory {
 public:
  /// Banks are four bytes wide; `bank_count` is a power of two, at most 64.
  explicit SharedMemory(unsigned bank_count) : bank_count_(bank_count) {}

  /// The storage of the block in `block_slot`, grown to at least `size` bytes.
  Byte* get_storage(unsigned block_slot, Bytes size) {
    if (block_slot >= storage_.size()) storage_.resize(block_slot + 1);
    Storage& storage = storage_[block_slot];
    if (storage.size < size) {
      storage.size = isa::readable_shared_bytes(size);
      storage.words.reserve(storage.size / sizeof(Word));
    }
    storage.is_recently_used = true;
    return reinterpret_cast<Byte*>(storage.words.data());
  }

  /// At level 1, adds the storage of the blocks that have used it since the last call, if small.
  void preload_window(unsigned level, PreloadQueue& queue) {
    constexpr Bytes kMaxPreloadedBytes = 4 * kKiB;
    if (level == 0) queue.add(storage_.data(), storage_.size() * sizeof(Storage));
    if (level != 1) return;
    for (Storage& storage : storage_) {
      if (std::exchange(storage.is_recently_used, false) && storage.size <= kMaxPreloadedBytes)
        queue.add(storage.words.data(), storage.size);
    }
  }

  /// The count is zero for the store of a cp.async that bypasses the pipeline.
  Wavefronts count_wavefronts(const isa::WarpAccess& access) const {
    const bool is_fill = is_copy_past_cache(access);
    if (is_fill && keeps_sectors_whole(access)) return {};
    Wavefronts wavefronts = shared_wavefronts(access, bank_count_);
    // Misaligned sectors are filled into the cache first, and then read back.
    if (is_fill) wavefronts.count += ceil_div(count_bits(access.lanes) * access.size(), kLineBytes);
    return wavefronts;
  }

  /// For wgmma operands and bulk copies, which have no bank conflicts. Consecutive transfers share
  /// a wavefront that one of them does not fill.
  Cycles allocate_bulk_wavefronts(Bytes bytes) {
    const Bytes width = bank_count_ * sizeof(Word);
    const Cycles count = ceil_div(bytes - std::min(bytes, unused_bulk_bytes_), width);
    unused_bulk_bytes_ += count * width - bytes;
    return count;
  }

 private:
  struct Storage {
    isa::Rows words;
    std::uint32_t size = 0;
    bool is_recently_used = false;
  };

  unsigned bank_count_;
  std::vector<Storage> storage_;  // By block slot.
  Bytes unused_bulk_bytes_ = 0;   // Of the last bulk wavefront.
};

}  // namespace gputlm

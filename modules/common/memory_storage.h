#pragma once

#include <vector>

#include "modules/common/preload.h"
#include "modules/common/sparse_bytes.h"

namespace gputlm {

/// The contents of a memory. They start as zeros, and take host memory only where nonzero data has
/// been written. An aligned kChunkBytes are contiguous on the host.
class MemoryStorage {
 public:
  static constexpr Bytes kChunkBytes = 8 * kMiB;

  explicit MemoryStorage(Bytes capacity) : capacity_(capacity) {}
  Bytes get_capacity() const { return capacity_; }

  /// `address` is below the capacity.
  Byte* get_pointer(Address address) {
    if (!is_mapped(address)) map_chunk(address);
    return chunks_[address / kChunkBytes].data() + address % kChunkBytes;
  }
  /// Whether the write, within one chunk, would store zeros over zeros, which would only make the
  /// host page resident.
  bool is_redundant_write(Address address, const Byte* data, Bytes size) {
    return is_all_zero(data, size) &&
           (!is_mapped(address) || is_all_zero(get_pointer(address), size));
  }
  void preload_bytes(Address address, Bytes size) const {
    if (!is_mapped(address)) return;
    const Byte* const bytes = chunks_[address / kChunkBytes].data() + address % kChunkBytes;
    preload_range(bytes, bytes + size);
  }

  /// For preloading.
  const void* get_chunk_table() const { return chunks_.data(); }

  /// Both stop at the capacity, and return the number of bytes moved.
  Bytes read_bytes(Address address, Byte* data, Bytes size);
  Bytes write_bytes(Address address, const Byte* data, Bytes size);

 private:
  bool is_mapped(Address address) const {
    return address / kChunkBytes < chunks_.size() &&
           chunks_[address / kChunkBytes].data() != nullptr;
  }
  void map_chunk(Address address);
  template <typename Visit>
  Bytes for_each_chunk(Address address, Bytes size, Visit visit) const;

  Bytes capacity_;
  std::vector<ZeroedMemory> chunks_;
};

}  // namespace gputlm

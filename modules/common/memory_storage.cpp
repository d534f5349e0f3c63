#include "modules/common/memory_storage.h"

#include <algorithm>

namespace gputlm {

void MemoryStorage::map_chunk(Address address) {
  const Address index = address / kChunkBytes;
  if (index >= chunks_.size()) chunks_.resize(index + 1);
  chunks_[index] = ZeroedMemory(kChunkBytes);
}

/// Calls `visit(offset, part_size)` for each part of the range that lies in one chunk.
template <typename Visit>
Bytes MemoryStorage::for_each_chunk(Address address, Bytes size, Visit visit) const {
  size = address < capacity_ ? std::min(size, capacity_ - address) : 0;
  for (Bytes offset = 0, part_size = 0; offset < size; offset += part_size) {
    part_size = std::min(size - offset, kChunkBytes - (address + offset) % kChunkBytes);
    visit(offset, part_size);
  }
  return size;
}

Bytes MemoryStorage::read_bytes(Address address, Byte* data, Bytes size) {
  return for_each_chunk(address, size, [&](Bytes offset, Bytes part_size) {
    is_mapped(address + offset)
        ? std::memcpy(data + offset, get_pointer(address + offset), part_size)
        : std::memset(data + offset, 0, part_size);
  });
}

Bytes MemoryStorage::write_bytes(Address address, const Byte* data, Bytes size) {
  return for_each_chunk(address, size, [&](Bytes offset, Bytes part_size) {
    if (!is_redundant_write(address + offset, data + offset, part_size))
      std::memcpy(get_pointer(address + offset), data + offset, part_size);
  });
}

}  // namespace gputlm

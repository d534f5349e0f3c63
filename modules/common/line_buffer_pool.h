#pragma once

#include <array>
#include <memory>
#include <vector>

#include "modules/common/preload.h"

namespace gputlm {

/// Aligned buffers of kLineBytes for the data of outstanding requests. The last one released is the
/// next one allocated, since it is the most likely to be in the host's cache.
class LineBufferPool {
 public:
  /// The start of the buffer that `pointer` points into.
  static Byte* get_base(Byte* pointer) {
    return pointer - reinterpret_cast<std::uintptr_t>(pointer) % kLineBytes;
  }

  /// The contents are those of its last use.
  Byte* allocate_buffer() {
    if (free_.empty()) add_buffers();
    Byte* const buffer = free_.back();
    free_.pop_back();
    return buffer;
  }
  /// `pointer` may point anywhere into the buffer.
  void release_buffer(Byte* pointer) { free_.push_back(get_base(pointer)); }
  /// For preloading: where the address that allocate_buffer() will return is kept.
  const void* get_free_list_top() const {
    return free_.data() + free_.size() - (free_.empty() ? 0 : 1);
  }

 private:
  static constexpr unsigned kBuffersPerChunk = 32;
  struct alignas(kLineBytes) Chunk {
    std::array<Byte, kBuffersPerChunk * kLineBytes> bytes;
  };

  [[gnu::noinline]] void add_buffers() {
    Chunk& chunk = *chunks_.emplace_back(std::make_unique<Chunk>());
    for (unsigned index = kBuffersPerChunk; index-- > 0;)
      free_.push_back(&chunk.bytes[index * kLineBytes]);
  }

  std::vector<Byte*> free_;
  std::vector<std::unique_ptr<Chunk>> chunks_;
};

}  // namespace gputlm

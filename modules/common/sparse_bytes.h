// Large byte ranges that are mostly zero. Reading an untouched page of anonymous memory costs the
// host nothing, whereas writing to it, even zeros, makes it resident.
#pragma once

#include <memory>
#include <string_view>
#include <vector>

#include "modules/common/os/zeroed_memory.h"

namespace gputlm {

inline bool is_all_zero(const void* data, Bytes size) {
  const auto* bytes = static_cast<const Byte*>(data);
  return size == 0 || (bytes[0] == 0 && std::memcmp(bytes, bytes + 1, size - 1) == 0);
}

/// std::memmove, except that it does not store zeros to a page of `to` that already holds zeros.
void move_sparse(void* to, const void* from, Bytes size);

/// A contiguous byte array of which only the pages with nonzero data are resident. Copies share
/// their storage, so all writes must precede the first copy.
class SparseBytes {
 public:
  static constexpr Bytes kPageBytes = 4 * kKiB;
  struct Extent {
    Bytes offset;
    Bytes size;
  };

  /// All zeros.
  explicit SparseBytes(Bytes size = 0) : memory_(std::make_shared<ZeroedMemory>(size)) {}
  explicit SparseBytes(std::string_view bytes) : SparseBytes(bytes.size()) { write(0, bytes); }
  /// Takes over `memory`, and scans it for nonzero pages.
  explicit SparseBytes(ZeroedMemory memory);

  /// `offset` must not be less than the end of the previous write.
  void write(Bytes offset, std::string_view bytes);

  const char* data() const { return reinterpret_cast<const char*>(memory_->data()); }
  Bytes size() const { return memory_->size(); }
  std::string_view get_view(Extent extent) const { return {data() + extent.offset, extent.size}; }
  /// The maximal runs of pages that hold a nonzero byte, in ascending order.
  const std::vector<Extent>& get_extents() const { return extents_; }
  bool operator==(const SparseBytes& other) const;

 private:
  void add_page(Bytes offset);

  std::shared_ptr<ZeroedMemory> memory_;
  std::vector<Extent> extents_;
};

}  // namespace gputlm

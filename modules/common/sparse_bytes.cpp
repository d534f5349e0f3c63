#include "modules/common/sparse_bytes.h"

#include <sys/mman.h>

#include <algorithm>

namespace gputlm {
namespace {

/// Calls `visit(offset, size)` for each part of `size` bytes at `address` that lies in one page.
template <typename Visitor>
void for_each_page(Address address, Bytes size, Visitor visit) {
  constexpr Bytes kPageBytes = SparseBytes::kPageBytes;
  for (Bytes offset = 0, part = 0; offset < size; offset += part) {
    part = std::min(size - offset, kPageBytes - (address + offset) % kPageBytes);
    visit(offset, part);
  }
}

/// Maps the untouched pages of a range to the zero page in one system call, which is several times
/// faster than a page fault for each. Where it fails, as before Linux 5.14, the faults do that.
void prefault_for_reading(const void* data, Bytes size) {
#ifdef MADV_POPULATE_READ
  constexpr Bytes kMinBytes = 16 * SparseBytes::kPageBytes;
  if (size < kMinBytes || !is_all_zero(data, kLineBytes)) return;
  const Bytes misalignment = reinterpret_cast<std::uintptr_t>(data) % SparseBytes::kPageBytes;
  madvise(const_cast<Byte*>(static_cast<const Byte*>(data)) - misalignment, size + misalignment,
          MADV_POPULATE_READ);
#endif
}

}  // namespace

void move_sparse(void* to, const void* from, Bytes size) {
  const auto target = reinterpret_cast<std::uintptr_t>(to);
  // Ascending order would overwrite source bytes before they are read.
  if (target - reinterpret_cast<std::uintptr_t>(from) < size) {
    std::memmove(to, from, size);
    return;
  }
  prefault_for_reading(from, size);
  for_each_page(target, size, [&](Bytes offset, Bytes part) {
    Byte* const target_page = static_cast<Byte*>(to) + offset;
    const Byte* const source_page = static_cast<const Byte*>(from) + offset;
    if (!is_all_zero(source_page, part) || !is_all_zero(target_page, part))
      std::memmove(target_page, source_page, part);
  });
}

SparseBytes::SparseBytes(ZeroedMemory memory)
    : memory_(std::make_shared<ZeroedMemory>(std::move(memory))) {
  for_each_page(0, size(), [this](Bytes offset, Bytes part) {
    if (!is_all_zero(data() + offset, part)) add_page(offset);
  });
}

void SparseBytes::write(Bytes offset, std::string_view bytes) {
  for_each_page(offset, bytes.size(), [&](Bytes done, Bytes part) {
    if (is_all_zero(bytes.data() + done, part)) return;
    std::memcpy(memory_->data() + offset + done, bytes.data() + done, part);
    add_page(offset + done);
  });
}

/// Adds the page that holds `offset` to the extents.
void SparseBytes::add_page(Bytes offset) {
  const Bytes begin = offset - offset % kPageBytes;
  if (extents_.empty() || extents_.back().offset + extents_.back().size < begin)
    extents_.push_back({begin, 0});
  extents_.back().size = std::min(begin + kPageBytes, size()) - extents_.back().offset;
}

bool SparseBytes::operator==(const SparseBytes& other) const {
  return size() == other.size() &&
         std::equal(extents_.begin(), extents_.end(), other.extents_.begin(), other.extents_.end(),
                    [&](Extent own, Extent others) {
                      return own.offset == others.offset && get_view(own) == other.get_view(others);
                    });
}

}  // namespace gputlm

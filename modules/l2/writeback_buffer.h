#pragma once

#include <algorithm>
#include <array>
#include <map>
#include <optional>
#include <vector>

#include "modules/common/preload_queue.h"
#include "modules/common/queues.h"

namespace gputlm {

/// An L2 slice's outstanding writes to memory. Memory may reorder accesses, so a line is not
/// fetched while it is here. A write's data may not change in flight, so a debug write goes to a
/// patch: a copy of the line that the slice writes to memory after the response.
class WritebackBuffer {
 public:
  using Line = std::array<Byte, kLineBytes>;
  struct alignas(kHostLineBytes / 2) Write {
    Address line;
    Byte* bytes;  // Of the whole line. Null if the slice keeps its data in the memory's storage.
    SectorMask sectors;
  };

  bool is_empty() const { return writes_.empty(); }
  bool contains(Address line) const {
    if (is_empty()) return false;
    // This loop has no branch, so that it is vectorised.
    const std::uint16_t hash = get_hash(line);
    std::uint16_t has_match = 0;
    for (const std::uint16_t other : hashes_) has_match |= other == hash ? 1 : 0;
    for (std::size_t index = 0; has_match != 0 && index < writes_.size(); ++index) {
      if (writes_[index].line == line) return true;
    }
    return false;
  }
  void preload_writes(PreloadQueue& queue) const {
    queue.add(hashes_.data(), (hashes_.size() + 1) * sizeof(std::uint16_t));
    queue.add(writes_.get_address(0));
    queue.add(writes_.get_address(writes_.size()));
  }

  void insert(const Write& write) {
    writes_.push(write);
    hashes_.push_back(get_hash(write.line));
  }
  /// For a write that memory has answered, which is usually the oldest. Returns its patch, if it
  /// has one.
  std::optional<Line> remove(const Write& write) {
    std::size_t index = 0;
    while (writes_[index].line != write.line || writes_[index].bytes != write.bytes) ++index;
    hashes_.erase(hashes_.begin() + static_cast<std::ptrdiff_t>(index));
    for (; index != 0; --index) writes_[index] = writes_[index - 1];
    writes_.discard_front();
    if (patches_.empty()) return std::nullopt;
    if (const auto patch = patches_.extract(write.bytes)) return patch.mapped();
    return std::nullopt;
  }

  /// Calls `visit(Byte* line)` with the current data of each write that covers the sector at
  /// `address`, oldest first. Only with `modifies` may it change the data.
  template <typename Visit>
  void for_each_copy(Address address, bool modifies, Visit visit) {
    for (std::size_t index = 0; index < writes_.size(); ++index) {
      const Write& write = writes_[index];
      if (write.line != line_of(address) || (write.sectors & sectors_touched(address, 1)) == 0)
        continue;
      if (modifies && patches_.count(write.bytes) == 0)
        std::copy_n(write.bytes, kLineBytes, patches_[write.bytes].begin());
      visit(patches_.count(write.bytes) != 0 ? patches_[write.bytes].data() : write.bytes);
    }
  }

 private:
  static std::uint16_t get_hash(Address line) { return hash_of(line); }

  Fifo<Write> writes_;
  std::vector<std::uint16_t> hashes_;  // Of their lines.
  std::map<const Byte*, Line> patches_;
};

}  // namespace gputlm

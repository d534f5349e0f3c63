#pragma once

#include <cstdint>
#include <vector>

#include "modules/common/preload.h"

namespace gputlm {

/// Addresses to load into the host's cache while other work runs. A host core drops prefetches
/// beyond a few dozen outstanding ones, so that work calls step() to start a few at a time.
/// Nothing is dereferenced, so a stale or null address is harmless.
class PreloadQueue {
 public:
  void add(const void* first, Bytes size = 1) {
    const auto* const bytes = static_cast<const char*>(first);
    const Bytes line_count =
        ceil_div(reinterpret_cast<std::uintptr_t>(first) % kHostLineBytes + size, kHostLineBytes);
    reserve(line_count);
    for (Bytes line = 0; line < line_count; ++line)
      lines_[end_ + line] = bytes + line * kHostLineBytes;
    end_ += line_count;
  }
  /// The members of one object from `first` to `last`, both included.
  template <typename First, typename Last>
  void add_members(const First& first, const Last& last) {
    add(&first, reinterpret_cast<const char*>(&last + 1) - reinterpret_cast<const char*>(&first));
  }
  void append(const PreloadQueue& other) {
    reserve(other.size());
    for (std::uint32_t i = other.next_; i < other.end_; ++i) lines_[end_++] = other.lines_[i];
  }

  /// The number of lines whose loads have not been started.
  std::uint32_t size() const { return end_ - next_; }
  /// Starts the next few loads.
  void step() {
    if (size() < kLinesPerStep) return;
    for (unsigned line = 0; line < kLinesPerStep; ++line) preload(lines_[next_ + line]);
    next_ += kLinesPerStep;
  }
  /// Starts all remaining loads.
  void flush() {
    for (std::uint32_t i = next_; i < end_; ++i) preload(lines_[i]);
    next_ = end_ = 0;
  }

 private:
  static constexpr unsigned kLinesPerStep = 4;

  void reserve(std::size_t line_count) {
    if (end_ + line_count > lines_.size()) lines_.resize(2 * (end_ + line_count));
  }

  std::vector<const void*> lines_;
  std::uint32_t next_ = 0;
  std::uint32_t end_ = 0;
};

/// A unit preloads the state for its next window in this many levels of pointer indirection. At
/// each level it reads only its fixed state and what it has added at lower levels.
inline constexpr unsigned kPreloadLevels = 3;

}  // namespace gputlm

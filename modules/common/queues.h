// Queues and pools for the hot path: they allocate only while growing to their working size.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include "modules/common/preload.h"

namespace gputlm {

template <typename T>
class Fifo {
 public:
  bool empty() const { return head_ == tail_; }
  std::size_t size() const { return tail_ - head_; }
  T& operator[](std::size_t index) { return items_[(head_ + index) & mask_]; }
  const T& operator[](std::size_t index) const { return items_[(head_ + index) & mask_]; }
  T& front() { return items_[head_ & mask_]; }
  const T& front() const { return items_[head_ & mask_]; }

  void push(const T& item) { append() = item; }
  /// Adds an item, which the caller must assign.
  T& append() {
    if (size() == capacity_) grow();
    if constexpr (kIsStreamed) preload(&items_[(tail_ + kPreloadDistance) & mask_]);
    return items_[tail_++ & mask_];
  }
  void push_front(const T& item) {
    if (size() == capacity_) grow();
    items_[--head_ & mask_] = item;
  }
  T pop() {
    const T item = front();
    discard_front();
    return item;
  }
  void discard_front() {
    if constexpr (kIsStreamed) preload(&items_[(head_ + kPreloadDistance + 1) & mask_]);
    // Restarting at zero keeps a mostly empty queue within one line of the host's cache.
    if (++head_ == tail_) head_ = tail_ = 0;
  }
  /// For preloading: where the item at `index` is or will be. Null before the first push.
  const T* get_address(std::size_t index) const {
    return items_.data() + ((head_ + index) & mask_);
  }

 private:
  /// Large items are preloaded this far ahead of each end.
  static constexpr bool kIsStreamed = sizeof(T) >= kHostLineBytes / 2;
  static constexpr unsigned kPreloadDistance = ceil_div(2 * kHostLineBytes, sizeof(T));

  [[gnu::noinline]] void grow() {
    std::vector<T> larger(items_.empty() ? 8 : 2 * items_.size());
    for (std::size_t i = 0; i < size(); ++i) larger[i] = (*this)[i];
    tail_ = size();
    head_ = 0;
    capacity_ = larger.size();
    mask_ = capacity_ - 1;
    items_ = std::move(larger);
  }

  std::vector<T> items_;
  // Narrower than the items' cycles and pointers, so that the compiler knows a store to those
  // leaves them.
  std::uint32_t head_ = 0;
  std::uint32_t tail_ = 0;
  std::uint32_t mask_ = 0;
  std::uint32_t capacity_ = 0;
};

/// Items in order of their cycle, and of arrival within a cycle. Quick if each
/// belongs near either end.
template <typename T>
class TimedQueue {
 public:
  bool empty() const { return entries_.empty(); }
  /// The cycle of the first item, or kNever.
  Cycles next_cycle() const { return first_cycle_; }
  std::size_t size() const { return entries_.size(); }
  const T& operator[](std::size_t index) const { return entries_[index].item; }
  Cycles get_cycle(std::size_t index) const { return entries_[index].cycle; }
  /// See Fifo::get_address.
  const void* get_address(std::size_t index) const { return entries_.get_address(index); }
  const T& front() const { return entries_.front().item; }
  T pop() {
    const T item = front();
    discard_front();
    return item;
  }
  void discard_front() {
    entries_.discard_front();
    first_cycle_ = empty() ? kNever : entries_.front().cycle;
  }

  void push(Cycles cycle, const T& item) {
    first_cycle_ = std::min(first_cycle_, cycle);
    if (cycle < last_cycle_ && !empty()) return insert(cycle, item);
    Entry& entry = entries_.append();
    entry.cycle = last_cycle_ = cycle;
    entry.item = item;
  }

 private:
  struct Entry {
    Cycles cycle;
    T item;
  };

  [[gnu::noinline]] void insert(Cycles cycle, T item) {
    std::size_t i = entries_.size();
    if (entries_.front().cycle > cycle || entries_[i / 2].cycle > cycle) {
      entries_.push_front({});
      for (i = 0; entries_[i + 1].cycle <= cycle; ++i) entries_[i] = entries_[i + 1];
    } else {
      entries_.push({});
      for (; entries_[i - 1].cycle > cycle; --i) entries_[i] = entries_[i - 1];
    }
    entries_[i] = {cycle, std::move(item)};
  }

  // These spare a read of the entries, which may not be in the host's cache.
  Cycles first_cycle_ = kNever;
  Cycles last_cycle_ = 0;
  Fifo<Entry> entries_;
};

/// Records named by a small index. One that is taken again keeps its old contents.
/// Taking may move the records, unless `Container` is std::deque.
template <typename T, template <typename...> typename Container = std::vector>
class Slab {
 public:
  using Index = std::uint32_t;

  Index take() {
    if (free_.empty()) {
      items_.emplace_back();
      return items_.size() - 1;
    }
    const Index index = free_.back();
    free_.pop_back();
    if (!free_.empty()) preload(&items_[free_.back()], std::min(sizeof(T), 2 * kHostLineBytes));
    return index;
  }
  /// What take() will return next.
  Index get_next_index() const { return free_.empty() ? items_.size() : free_.back(); }
  void give_back(Index index) { free_.push_back(index); }
  T& operator[](Index index) { return items_[index]; }
  const T& operator[](Index index) const { return items_[index]; }
  /// For preloading: where the index that take() will return is kept.
  const void* get_free_list_top() const {
    return free_.data() + free_.size() - (free_.empty() ? 0 : 1);
  }
  /// In use or not.
  std::size_t size() const { return items_.size(); }
  std::size_t in_use() const { return items_.size() - free_.size(); }

 private:
  Container<T> items_;
  std::vector<Index> free_;
};

}  // namespace gputlm

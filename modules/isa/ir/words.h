// Lists of operands that need no allocation.
#pragma once

#include <array>
#include <cstdint>

#include "modules/isa/ir/operand.h"

namespace gputlm::isa {

/// Beyond its size, it holds zeros.
template <typename T, unsigned kCapacity>
class SmallList {
 public:
  SmallList() = default;
  SmallList(const T& item) { push_back(item); }  // NOLINT(google-explicit-constructor)
  SmallList(const T& first, const T& second) : SmallList(first) { push_back(second); }

  void push_back(const T& item) { items_.at(size_++) = item; }
  void shrink_to(unsigned size) {
    while (size_ > size) items_[--size_] = T{};
  }
  unsigned size() const { return size_; }
  bool empty() const { return size_ == 0; }
  T& operator[](unsigned index) { return items_[index]; }
  const T& operator[](unsigned index) const { return items_[index]; }
  const T& back() const { return items_[size_ - 1]; }
  T* begin() { return items_.data(); }
  T* end() { return begin() + size_; }
  const T* begin() const { return items_.data(); }
  const T* end() const { return begin() + size_; }

 private:
  std::uint8_t size_ = 0;
  std::array<T, kCapacity> items_{};
};

/// A value as operands, low word first.
using Words = SmallList<Operand, 8>;

// Of one MicroOp.
inline constexpr unsigned kMaxResults = 4;
inline constexpr unsigned kMaxSources = 10;

}  // namespace gputlm::isa

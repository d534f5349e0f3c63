#pragma once

#include <cstdint>
#include <cstring>

#include "modules/common/types.h"

namespace gputlm {

/// A view of the directory of one cache set: a 16-bit hash of each way's address, and the order in
/// which the ways were used. Both are contiguous, and processed eight ways at a time in SIMD
/// registers, so a set of 16 ways takes one line of the host's cache. All zeros is an empty set.
class CacheSet {
 public:
  static constexpr unsigned kNoWay = ~0U;
  /// The recency of an empty way. That of the most recently used way is the number of ways.
  static constexpr unsigned kEmpty = 0;

  static Bytes get_size(unsigned way_count) {
    return 2 * round_up(way_count, kWaysPerVector) * sizeof(std::int16_t);
  }

  CacheSet(Byte* bytes, unsigned way_count)
      : hashes_(reinterpret_cast<std::int16_t*>(bytes)),
        recencies_(hashes_ + round_up(way_count, kWaysPerVector)),
        way_count_(way_count) {}

  /// The first way that has the hash of `line` and for which `is_match(way)` holds, or kNoWay.
  template <typename IsMatch>
  unsigned find_line(Address line, IsMatch is_match) const {
    return find_way(hashes_, get_hash(line), is_match);
  }
  /// kNoWay if no way has that recency.
  unsigned find_recency(unsigned recency) const {
    return find_way(recencies_, static_cast<std::int16_t>(recency),
                    [this](unsigned way) { return way < way_count_; });
  }
  /// An empty way, or else the least recently used.
  unsigned find_victim() const {
    const unsigned way = find_recency(kEmpty);
    return way != kNoWay ? way : find_recency(1);
  }
  bool is_empty(unsigned way) const { return recencies_[way] == kEmpty; }

  void set_line(unsigned way, Address line) { hashes_[way] = get_hash(line); }
  /// Makes `way` the most recently used.
  void promote_way(unsigned way) {
    const std::int16_t old_recency = recencies_[way];
    if (static_cast<unsigned>(old_recency) == way_count_) return;
    for (unsigned first = 0; first < way_count_; first += kWaysPerVector) {
      Vector recencies = load_vector(recencies_ + first);
      recencies += recencies > old_recency;  // A true lane is -1.
      std::memcpy(recencies_ + first, &recencies, sizeof(recencies));
    }
    recencies_[way] = static_cast<std::int16_t>(way_count_);
  }
  /// Makes the most recently used way the least recently used.
  void demote_newest() {
    const unsigned newest = find_recency(way_count_);
    std::int16_t oldest_recency = recencies_[newest];
    for (unsigned way = 0; way < way_count_; ++way) {
      if (is_empty(way) || way == newest) continue;
      if (recencies_[way] < oldest_recency) oldest_recency = recencies_[way];
      ++recencies_[way];
    }
    recencies_[newest] = oldest_recency;
  }

 private:
  static constexpr unsigned kWaysPerVector = 8;
  // These are the baseline vectors of x86-64 and AArch64, so nothing is dispatched at run time.
  using Vector = std::int16_t __attribute__((vector_size(kWaysPerVector * sizeof(std::int16_t))));
  using ByteVector = std::int8_t __attribute__((vector_size(kWaysPerVector)));

  /// Never zero.
  static std::int16_t get_hash(Address line) {
    return static_cast<std::int16_t>(line * 0x9e3779b97f4a7c15 >> 48 | 1);
  }
  static Vector load_vector(const std::int16_t* first) {
    Vector vector;
    std::memcpy(&vector, first, sizeof(vector));
    return vector;
  }
  template <typename Accept>
  unsigned find_way(const std::int16_t* values, std::int16_t value, Accept accept) const {
    for (unsigned first = 0; first < way_count_; first += kWaysPerVector) {
      const auto equal = __builtin_convertvector(load_vector(values + first) == value, ByteVector);
      for (const unsigned position :
           SetBits(bit_cast<std::uint64_t>(equal) & 0x0101'0101'0101'0101)) {
        if (accept(first + position / 8)) return first + position / 8;
      }
    }
    return kNoWay;
  }

  std::int16_t* hashes_;
  std::int16_t* recencies_;
  unsigned way_count_;
};

}  // namespace gputlm

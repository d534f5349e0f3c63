#include "modules/isa/memory/warp_access.h"

#include <gtest/gtest.h>

#include <numeric>
#include <random>
#include <utility>

namespace gputlm::test {
namespace {

TEST(WarpAccess, LoadsAndStoresAnyPatternOfLanes) {
  std::mt19937 random(1);
  std::array<Word, 2 * kLineBytes> memory;
  for (unsigned trial = 0; trial < 300; ++trial) {
    const unsigned word_count = 1U << trial % 3;
    const unsigned span = trial % 2 == 0 ? kLineBytes / sizeof(Word) : memory.size();
    isa::WarpAccess access{};
    access.lanes = trial % 5 < 2 ? low_bits(32) : (random() | 1) & low_bits(32);
    access.destination.size = word_count * sizeof(Word);
    std::array<std::array<Word, 32>, isa::kMaxResults> rows{};
    for (unsigned word = 0; word < word_count; ++word)
      access.data[word] = access.destination.rows[word] = rows[word].data();
    for (unsigned lane = 0; lane < 32; ++lane) {
      const unsigned element = trial % 7 == 0 ? lane : random() % (span / word_count);
      access.low[lane] = element * access.size();
    }
    std::iota(memory.begin(), memory.end(), 1);
    auto* const bytes = reinterpret_cast<Byte*>(memory.data());
    isa::load_lanes(access.destination, access.low.data(), isa::kWholeOffset, access.lanes, bytes);
    auto expected = memory;
    for (unsigned i = 0; i < 32 * word_count; ++i) {
      const unsigned lane = i / word_count;
      const unsigned index = access.low[lane] / sizeof(Word) + i % word_count;
      const bool is_active = (access.lanes & bit(lane)) != 0;
      Word& value = rows[i % word_count][lane];
      ASSERT_EQ(std::exchange(value, 1000 + i), is_active ? index + 1 : 0) << trial;
      if (is_active) expected[index] = value;
    }
    isa::store_lanes(access, isa::kWholeOffset, access.lanes, bytes);
    ASSERT_EQ(memory, expected) << trial;
  }
}

}  // namespace
}  // namespace gputlm::test

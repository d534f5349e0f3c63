#pragma once

#include <array>
#include <map>
#include <tuple>

#include "modules/isa/ir/kernel.h"
#include "modules/isa/ir/words.h"

namespace gputlm::isa {

/// Gives a kernel its constants, each once.
class ConstantPool {
 public:
  explicit ConstantPool(Kernel& kernel) : kernel_(kernel) {}

  Kernel& kernel() { return kernel_; }

  Operand constant(const Constant& constant);
  Operand immediate(Word value) { return constant({Constant::Kind::kImmediate, value}); }
  Words immediate(std::uint64_t value, unsigned words);
  /// A constant that is `value_of(lane)` in each lane.
  template <typename Function>
  Operand per_lane(Function value_of) {
    std::array<Word, kMaxLanes> table{};
    for (unsigned lane = 0; lane < kMaxLanes; ++lane) table[lane] = value_of(lane);
    return lane_table(table);
  }
  Operand lane_number() {
    return per_lane([](unsigned lane) { return lane; });
  }
  /// The lanes that stand in `relation` to the reading one.
  Operand lane_mask(Word relation);

 private:
  Operand lane_table(const std::array<Word, kMaxLanes>& table);

  Kernel& kernel_;
  std::map<std::tuple<Constant::Kind, Word, std::uint8_t, bool>, std::uint32_t> constants_;
  std::map<std::array<Word, kMaxLanes>, Word> lane_tables_;
};

}  // namespace gputlm::isa

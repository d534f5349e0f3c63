#pragma once

#include <deque>
#include <string>
#include <unordered_map>
#include <vector>

#include "modules/isa/ir/address_space.h"
#include "modules/isa/ir/kernel.h"
#include "modules/isa/ir/opcode.h"
#include "modules/isa/trace/lines.h"

namespace gputlm::isa::trace {

/// The distinct instructions that the traces of one kernel have shown so far. They have the timing
/// of what was recorded, and compute nothing.
class Listing {
 public:
  struct Instruction {
    std::uint32_t number;
    Word address;
    std::string text;  // From the count of results to the width of the access.
    // Copies of the fields of its op that a reader needs.
    Opcode opcode;
    Space space;
    Bytes access_size;

    Bytes width;  // If it is not zero, addresses follow.
    Word addressing_lanes;
    bool exits;
    std::uint32_t source_line = 0;
    Instruction* successor = nullptr;  // What followed it last time, and will again, most likely.
  };

  // Defined out of line, so that users of this header do not depend on MicroOp.
  Listing();
  Listing(const Listing&) = delete;
  Listing& operator=(const Listing&) = delete;
  ~Listing();

  /// Takes the text of an instruction from `lines`. Throws SimulationError for an unknown opcode.
  Instruction& take(Lines& lines, Word address);
  std::size_t size() const { return instructions_.size(); }

  /// Gives the kernel its ops, in order of address, and returns where each instruction went. The
  /// last op is for warps that have none.
  std::vector<std::uint32_t> lay_out(Kernel& kernel) const;

 private:
  Instruction& add(Lines& lines, Word address);

  std::deque<Instruction> instructions_;
  std::vector<MicroOp> ops_;                                        // By Instruction::number.
  std::unordered_map<Word, std::vector<Instruction*>> by_address_;  // Functions may share one.
  Instruction* last_ = nullptr;
};

}  // namespace gputlm::isa::trace

// The one form in which kernels execute. Every front end decodes into it.
#pragma once

#include <array>
#include <cstdint>
#include <initializer_list>
#include <vector>

#include "modules/common/float16.h"
#include "modules/common/types.h"
#include "modules/isa/ir/address_space.h"
#include "modules/isa/ir/issue_cost.h"
#include "modules/isa/ir/op_variants.h"
#include "modules/isa/ir/opcode.h"
#include "modules/isa/ir/operand.h"
#include "modules/isa/ir/product.h"
#include "modules/isa/ir/words.h"

namespace gputlm::isa {

struct MicroOp;
class Warp;
using LaneFunction = void (*)(const MicroOp&, Warp&, LaneMask);

/// Operands are listed word by word, low word first, so a 64-bit value takes two entries.
/// Memory operations list a two-word address, then their data.
struct MicroOp {
  // Defined out of line: they recurse through `steps`, and are slow to compile in every user.
  MicroOp();
  MicroOp(const MicroOp& other);
  MicroOp(MicroOp&& other) noexcept;
  MicroOp& operator=(const MicroOp& other);
  MicroOp& operator=(MicroOp&& other) noexcept;
  ~MicroOp();

  Opcode opcode = Opcode::kNop;
  Type type = Type::kU32;
  Type source_type = Type::kU32;  // Of kConvert.
  std::uint8_t variant = 0;
  Rounding rounding = Rounding::kNearestEven;
  bool flush_subnormals = false;
  bool saturate = false;

  Space space = Space::kGeneric;
  std::uint8_t access_size = 0;    // Bytes a lane.
  std::uint8_t address_shift = 0;  // The address's low word is first shifted left by this.
  bool bypass_l1 = false;
  Retention retention = Retention::kNormal;
  bool accumulates = false;  // An atomic that changes memory again each time it is repeated.
  bool increments = false;   // An atomic that adds one, so that it is enough to count its lanes.
  bool polls = false;        // A load that may be waiting for another thread, or a loop around one.

  bool yields = true;            // Other lanes of the warp run while this loop polls.
  bool synchronises = false;     // Waits for the lanes named by its last source.
  bool includes_return = false;  // An exit that stands for a branch to a return.

  Cost cost;
  Control control;
  std::uint16_t constant_line = 0;  // Of an operand in a constant bank, unless zero.
  std::uint32_t code_line = 0;      // Of the instruction caches, from the kernel's start.
  std::uint32_t instructions = 0;   // Source instructions it retires, folded ones included.
  Operand guard = kTrue;
  LaneFunction execute = nullptr;
  std::array<std::uint16_t, 4> preloaded{};  // The first registers that it uses.

  /// Scoreboard entries: those it must wait for, with those that it reads first, and those it
  /// writes.
  SmallList<std::uint16_t, kMaxSources + kMaxResults + 1 + kDependenceCounters> waits;
  SmallList<std::uint16_t, 2 * kMaxResults> writes;
  std::uint8_t source_waits = 0;
  std::uint8_t steps_before = 0;

  SmallList<Operand, kMaxResults> results;
  SmallList<Operand, kMaxSources> sources;
  std::int64_t offset = 0;  // Added to the address. For kMatrixMultiply, its multiply-adds.

  /// A machine instruction may mean more than any one opcode does. These are done in the same
  /// lanes, before and after the op itself, and take no time. Those after an access count on its
  /// being performed at once, which holds for shared memory. A lane-wise op with steps is just its
  /// steps.
  std::vector<MicroOp> steps;
  /// One for kMatrixMultiply, whose operands are all there.
  std::vector<Product> products;

  /// An indirect call's target is an index in Kernel::call_tables. An indirect branch is followed
  /// by `offset` branches, of which its source picks one. A jump looks its source plus `offset` up
  /// in the first table.
  std::uint32_t target = kNoPc;
  std::uint32_t reconvergence = kNoPc;  // Where lanes that this branch parts wait for each other.
  std::uint32_t origin = 0;             // An index in Kernel::origins.

  template <typename Variant>
  Variant as() const {
    return static_cast<Variant>(variant);
  }
  template <typename Variant>
  void set_variant(Variant value) {
    variant = static_cast<std::uint8_t>(value);
  }
};

/// These call `visit(Operand&)`. They leave out the guard and the steps.
template <typename Op, typename Visitor>
void for_each_source(Op& op, Visitor visit) {
  for (auto& source : op.sources) visit(source);
  for (auto& product : op.products) {
    for (auto* fragment : {&product.a, &product.b, &product.c}) {
      for (auto& word : *fragment) visit(word);
    }
    visit(product.metadata);
    visit(product.adds);
  }
}
template <typename Op, typename Visitor>
void for_each_result(Op& op, Visitor visit) {
  for (auto& result : op.results) visit(result);
  for (auto& product : op.products) {
    for (auto& word : product.d) visit(word);
  }
}

MicroOp make_op(Opcode opcode, Type type, const Words& results,
                std::initializer_list<Words> sources);
/// One op that does all of these. It is the one that is not lane-wise, or else like the last.
MicroOp join_steps(std::vector<MicroOp> steps);

}  // namespace gputlm::isa

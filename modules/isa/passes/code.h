// The few compiler passes that bring code on unlimited virtual registers to the form the chip
// runs. They fold what the chip never issues, and widen and hoist loads; they do not unroll.
#pragma once

#include <optional>
#include <vector>

#include "modules/isa/ir/kernel.h"
#include "modules/isa/ir/micro_op.h"

namespace gputlm::isa::passes {

// The pinned registers. Arguments and returned values take those from kFirstArgument on.
inline constexpr unsigned kStackPointer = 0;
inline constexpr unsigned kReturnAddress = 1;
inline constexpr unsigned kFirstArgument = 2;
inline constexpr Bytes kStackAlignment = 16;

struct Variable {
  File file;
  /// Written and read under one guard, so that even a guarded write ends its earlier life.
  bool temporary;
  /// The register that it must have, because other functions read and write it there.
  std::optional<unsigned> pinned = std::nullopt;
};

/// One function. Register and predicate operands index `variables`. The last op is an unguarded
/// exit.
struct Code {
  std::vector<MicroOp> ops;
  std::vector<Variable> variables{{File::kPredicate, false}};  // Entry 0 is kTrue.
};

/// Calls `visit(Operand&)` for the guard and each source that is a variable.
template <typename Op, typename Visitor>
void for_each_use(Op& op, Visitor visit) {
  if (op.guard.is_variable()) visit(op.guard);
  for_each_source(op, [&](auto& source) {
    if (source.is_variable()) visit(source);
  });
}

}  // namespace gputlm::isa::passes

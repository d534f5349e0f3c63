#pragma once

#include "modules/isa/passes/code.h"

namespace gputlm::isa::passes {

struct RegisterCounts {
  unsigned registers;
  unsigned predicates;  // Including kTrue.
};
/// Gives the variables physical numbers above those `taken`, and folds copies whose two sides can
/// share one. Returns how many are then taken.
RegisterCounts allocate_registers(Code& code, RegisterCounts taken);

}  // namespace gputlm::isa::passes

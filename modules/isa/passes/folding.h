#pragma once

#include <vector>

#include "modules/isa/passes/code.h"

namespace gputlm::isa::passes {

/// Turns `op` into a kNop that still counts its source instructions.
void fold_away(MicroOp& op);

/// Makes each branch to a return an exit, so that leaving lanes are not waited for.
void turn_returns_into_exits(Code& code);

/// Those whose one write comes before every read, so that all their reads see the latest write.
std::vector<bool> find_fixed_variables(const Code& code);

/// Replaces variables that are only ever a copy of a constant or of another such variable.
void fold_copies(Code& code);

/// Folds away ops whose results are never read, and drops results that an op can do without.
void remove_dead_code(Code& code);

/// Deletes kNops. The instructions they count move to an op that runs whenever they would.
void remove_nops(Code& code);

}  // namespace gputlm::isa::passes

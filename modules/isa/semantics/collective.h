// Shuffles, votes, matches and reductions: what the lanes named by a member mask do together.
// Since Volta those lanes may be on different paths, at different instructions of one kind.
#pragma once

#include "modules/isa/state/warp.h"

namespace gputlm::isa {

/// The lanes that must take part in `op`, which `lanes` are executing.
LaneMask members_of(const MicroOp& op, const Warp& warp, LaneMask lanes);

/// Executes `op` for `lanes`, and for the members that are waiting at other instructions.
void execute_collective(const MicroOp& op, Warp& warp, LaneMask lanes);

}  // namespace gputlm::isa

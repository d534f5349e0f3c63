// What an opcode's name says.
#pragma once

#include <optional>
#include <string_view>

#include "modules/isa/ir/address_space.h"
#include "modules/isa/ir/issue_cost.h"

namespace gputlm::isa::sass {

/// What it costs to issue `opcode`, which has its modifiers: "IMAD.WIDE.U32". Nothing if it is
/// unknown. This knows more opcodes than can be executed, since traces need only their timing.
std::optional<Cost> cost_of(std::string_view opcode);

/// Of LDG, STS, ATOM and the like.
Space space_of(std::string_view mnemonic);

}  // namespace gputlm::isa::sass

// What the modifiers of accesses and fences mean. Cubins and traces are both decoded with these.
// Each function removes from `modifiers` those that it understands.
#pragma once

#include <optional>
#include <string_view>

#include "modules/isa/ir/micro_op.h"
#include "modules/isa/ir/modifier_list.h"

namespace gputlm::isa::sass {

/// Sets `bypass_l1` and `retention` of `access`, whose opcode is set, from its scope and cache
/// hints. Returns whether it is .STRONG or .MMIO, so that it may observe another thread's write.
bool take_cache_modifiers(ModifierList& modifiers, MicroOp& access);

/// The scope of the fence that a MEMBAR, CCTL or FENCE needs. Nothing if it needs none, or for any
/// other mnemonic.
std::optional<FenceScope> take_fence_scope(std::string_view mnemonic, ModifierList& modifiers);

}  // namespace gputlm::isa::sass

#pragma once

#include "modules/isa/passes/linker.h"
#include "modules/isa/ptx/symbols.h"

namespace gputlm::isa::ptx {

/// Decodes one kernel or device function. Those it calls are added to symbols.functions().
passes::Routine lower_function(const Program::Entity& entity, Builder& builder, Symbols& symbols);

/// Moves a value into or out of an argument register, which holds a predicate as 0 or 1.
void pass_word(Builder& builder, Operand to, Operand from);

}  // namespace gputlm::isa::ptx

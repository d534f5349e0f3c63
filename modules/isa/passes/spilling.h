#pragma once

#include "modules/isa/passes/code.h"

namespace gputlm::isa::passes {

/// The most that are alive at once.
unsigned registers_needed(const Code& code);
/// A kLoad or a kStore.
MicroOp local_word_access(Opcode opcode, Operand value, Words address, Bytes offset);
/// Moves values to local memory, from `first_byte` on, until `limit` registers are enough. Returns
/// the bytes that takes. The code makes no calls.
Bytes spill(Code& code, unsigned limit, Bytes first_byte, Operand zero);

}  // namespace gputlm::isa::passes

#pragma once

#include <cstdint>

#include "modules/isa/ptx/lexer.h"
#include "modules/isa/ptx/syntax.h"

namespace gputlm::isa::ptx {

/// An instruction's operand or an initialiser, with constant arithmetic already done.
Expression parse_expression(Lexer& lexer);

/// A parenthesised list, as `call` has.
Expression parse_list(Lexer& lexer);

/// A lone integer of at most `limit`.
std::uint64_t parse_count(Lexer& lexer, std::uint64_t limit);

}  // namespace gputlm::isa::ptx

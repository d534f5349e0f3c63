#pragma once

#include <array>
#include <cstdint>

#include "modules/isa/sass/syntax.h"

namespace gputlm::isa::sass {

/// What an instruction's timing depends on, beside its ops.
struct IssueFacts {
  struct Read {
    unsigned first = 0;  // A general register's number.
    unsigned words = 0;
    bool reused = false;  // It is kept in the reuse cache for a later instruction.
  };
  using Reads = std::array<Read, 3>;  // By operand position.

  std::uint32_t first_op = 0;
  std::uint32_t last_op = 0;
  Encoding encoding{};
  Reads reads{};
  bool lets_others_run = false;  // Other lanes of the warp, if this is in a loop.
  bool is_padding = false;       // It does nothing but make a stall longer than 15 cycles.
};

}  // namespace gputlm::isa::sass

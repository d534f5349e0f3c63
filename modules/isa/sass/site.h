#pragma once

#include <string_view>

#include "modules/isa/ir/kernel.h"
#include "modules/isa/sass/cubin.h"
#include "modules/isa/sass/listing.h"
#include "modules/isa/sass/syntax.h"

namespace gputlm::isa::sass {

/// One instruction, and its location in a cubin.
struct Site {
  /// Throws a SimulationError that names the file, the instruction, its offset and `reason`.
  [[noreturn]] void throw_unsupported(std::string_view reason = {}) const;

  std::string_view file;
  const Origin& origin;
  Encoding encoding;
  const SectionListing& section;
  Word section_address;
  Word address;
  const Cubin::Relocation* relocation;  // Null if the instruction has none.
};

}  // namespace gputlm::isa::sass

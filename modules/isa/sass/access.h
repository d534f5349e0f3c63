// What the instructions that access memory have in common.
#pragma once

#include "modules/isa/sass/decoder.h"
#include "modules/isa/sass/mnemonics.h"
#include "modules/isa/sass/modifiers.h"

namespace gputlm::isa::sass {

struct Place {
  Space space;
  Words base;  // Two words.
  std::int64_t offset;
  std::uint8_t shift = 0;
};

/// Takes an argument in brackets.
Place take_place(Decoder& d, Space space);
MicroOp& emit_access(Decoder& d, Opcode opcode, const Place& place, Bytes size,
                     const Words& results, const Words& data);

/// Of STAS or REDAS: a pair of registers, for the data and for an mbarrier.
std::pair<Place, Place> take_places_in_cluster(Decoder& d);
/// Counts bytes at an mbarrier, in an op of its own.
void emit_completion(Decoder& d, const Place& barrier, Bytes bytes);

}  // namespace gputlm::isa::sass

// One kernel's file in Accel-Sim's trace format, versions 3 to 5.
#pragma once

#include <functional>
#include <string>

#include "modules/isa/state/launch.h"
#include "modules/isa/state/recording.h"
#include "modules/isa/trace/listing.h"

namespace gputlm::isa::trace {

struct Header {
  std::string name;
  LaunchShape shape;  // All shared memory counts as dynamic.
  unsigned registers = 0;
  unsigned version = 0;
  bool has_source_lines = false;
  Address shared_window = 0;
  Address local_window = 0;
};

/// Leaves `lines` at the first that is not part of it.
Header read_header(Lines& lines);

/// The memory that the accesses reach.
struct Reach {
  Bytes shared = 0;
  Bytes local = 0;
};

/// Gives the address in the model of one that was recorded in global memory.
using Translate = std::function<Address(Address)>;

Reach read_blocks(Lines& lines, const Header& header, const Translate& translate, Listing& listing,
                  Recording& recording);

}  // namespace gputlm::isa::trace

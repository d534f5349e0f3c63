#pragma once

#include <string_view>

#include "interconnect/unit_protocols.h"
#include "modules/sm/sm_config.h"

namespace gputlm {

/// How many blocks of a launch an SM holds at once, and why no more.
struct Occupancy {
  unsigned blocks;
  std::string_view limit;  // The key of the resource that runs out first.
  unsigned registers_per_thread;
  Bytes shared_per_block;  // With the reserve and rounding.
  Bytes carve_out = 0;
  Resources needed;  // By one block.
  Resources available;
};

/// `l1_size` is the storage that shared memory is carved from.
Occupancy find_occupancy(const SmConfig& sm, Bytes l1_size, const isa::Kernel& kernel,
                         const isa::LaunchShape& shape);

/// The most shared memory that an SM has, and that one block can ask for.
Bytes shared_capacity(const SmConfig& sm, Bytes l1_size);
Bytes max_shared_per_block(const SmConfig& sm, Bytes l1_size);
/// What the L1 gives up to have at least `shared` bytes of shared memory.
Bytes carve_out(const SmConfig& sm, Bytes l1_size, Bytes shared);

}  // namespace gputlm

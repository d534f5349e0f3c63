#pragma once

#include "modules/isa/memory/warp_access.h"

namespace gputlm {

/// The cycles that an access takes, and those of them that are due to bank conflicts.
struct Wavefronts {
  unsigned count = 0;
  unsigned conflicts = 0;
};

/// For a shared memory of `banks` four-byte banks (a power of two, at most 64). Lanes that want one
/// word share a cycle, except in an atomic other than an increment. A wide access goes in phases,
/// each of the lanes whose data fills the banks once, or of twice as many if pairs of them load the
/// same.
Wavefronts shared_wavefronts(const isa::WarpAccess& access, unsigned banks);

/// The same for a global access to so many `lines`, whose tags take `lookups` cycles. The lines lie
/// in the same banks, and a wide load takes a cycle for each phase even if all lanes read one line.
Wavefronts global_wavefronts(const isa::WarpAccess& access, unsigned lines, unsigned lookups,
                             unsigned banks);

/// A cp.async past the cache puts its data into shared memory as a miss fills a line, beside the
/// pipeline, if each pair of lanes writes one aligned sector. Swizzled rows do; padded ones do not.
bool is_copy_past_cache(const isa::WarpAccess& access);
bool keeps_sectors_whole(const isa::WarpAccess& access);

/// Which of `banks` (a power of two, at most 16) has a line's tag. Lines that are a power of two
/// apart use all alike.
unsigned tag_bank(Address line, unsigned banks);

/// Lanes of a global atomic that share a word take turns.
struct AtomicTurns {
  unsigned count = 0;
  unsigned sectors = 0;  // Summed over the turns.
  unsigned lone = 0;     // Turns of just one lane.
};
/// For `lanes` within one line.
AtomicTurns atomic_turns(const isa::WarpAccess& access, LaneMask lanes);

}  // namespace gputlm

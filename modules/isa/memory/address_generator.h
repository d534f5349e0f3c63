#pragma once

#include "modules/isa/memory/warp_access.h"
#include "modules/isa/state/warp.h"

namespace gputlm::isa {

/// Turns one memory operation into accesses that each lie in global memory or in one block's shared
/// memory. Usually there is one. Generic addresses may name several spaces, and local memory, which
/// is global memory interleaved across the lanes, is reached a word at a time. Parameters are read
/// at once. Throws a Fault for an address that is misaligned or outside its window.
class AddressGenerator {
 public:
  AddressGenerator(const MicroOp& op, Warp& warp, LaneMask lanes);

  /// Calls `sink(const WarpAccess&)` for each access, or `ray_sink` if it is to the RT core.
  template <typename Sink, typename RaySink>
  void for_each(Sink sink, RaySink ray_sink) {
    if (whole_.space == Space::kGlobal || whole_.space == Space::kShared) {
      sink(whole_);
    } else {
      for_each_part(sink, ray_sink);
    }
  }

 private:
  template <typename Sink, typename RaySink>
  [[gnu::noinline]] void for_each_part(Sink sink, RaySink ray_sink) {
    WarpAccess part;
    if (split_off(Space::kParameter, part)) read_parameters(part);
    if (split_off(Space::kGlobal, part)) sink(part);
    if (split_off(Space::kRays, part)) ray_sink(part);
    for (LaneMask rest = lanes_in(Space::kCluster); rest != 0; rest &= ~part.lanes) {
      split_off_block(rest, part);
      sink(part);
    }
    for (unsigned word = 0; local_word(word, part); ++word) sink(part);
  }

  LaneMask lanes_in(Space space) const;
  bool split_off(Space space, WarpAccess& part) const;
  /// Those of `lanes` that are for the same block as the first.
  void split_off_block(LaneMask lanes, WarpAccess& part) const;
  bool local_word(unsigned word, WarpAccess& part) const;
  void read_parameters(const WarpAccess& part) const;

  const Warp& warp_;
  WarpAccess whole_;
};

/// Gives `access` the addresses in two operands plus `offset`, and checks what can be checked.
void resolve_addresses(WarpAccess& access, const Warp& warp, Operand low, Operand high,
                       std::int64_t offset);

/// Where the byte at `offset` of a thread's local memory is in global memory.
inline Address local_address(const Warp& warp, unsigned lane, Bytes offset) {
  return warp.local_memory() + (offset / sizeof(Word) * warp.width() + lane) * sizeof(Word) +
         offset % sizeof(Word);
}

}  // namespace gputlm::isa

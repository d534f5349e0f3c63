// The SM's state for each resident block and warp.
#pragma once

#include <vector>

#include "interconnect/unit_protocols.h"
#include "modules/isa/state/warp.h"
#include "modules/sm/async_groups.h"
#include "modules/sm/scoreboard.h"
#include "modules/sm/stalls.h"

namespace gputlm {

class SubCore;

struct alignas(kHostLineBytes) BlockSlot {
  bool is_free() const { return warp_slots.empty(); }

  std::vector<unsigned> warp_slots;
  Bytes shared_bytes = 0;
  unsigned index = 0;
  /// Operations that will write its registers or shared memory. It cannot retire before they end.
  unsigned outstanding_access_count = 0;
  isa::Block block;
  ClusterSms cluster{};
};

/// The fields that every issue touches come first.
struct alignas(kHostLineBytes) WarpSlot {
  bool is_running() const { return block != nullptr && !warp.flow.finished(); }
  /// Reads no field.
  void preload_fields(PreloadQueue& queue) const { queue.add_members(not_before, warp.arrival); }
  /// Adds what the fields point to for the next instruction.
  void preload_operands(PreloadQueue& queue) const {
    const isa::MicroOp& op = warp.next_op();
    scoreboard.preload_entries(op, queue);
    queue.add(warp.get_predicates());
    for (const unsigned index : op.preloaded) {
      queue.add(warp.get_register_row(index), kLineBytes);
      if (index == op.preloaded.back()) break;  // A short list repeats its last register.
    }
  }

  Wait not_before;  // What the last instruction, a barrier or a sleep imposes on the next issue.
  Wait fetched;     // When code_line and constant_line arrive.
  std::uint32_t code_line = 0;
  std::uint16_t constant_line = 0;
  Stall stall_reason = Stall::kDependency;
  /// Its wait has no known end, so the scheduler has not been told when it will be ready.
  bool is_blocked = false;
  Cycles idle_since = 0;  // The end of its last issue.
  Cycles ready_at = 0;
  InstructionCounts* counts = nullptr;  // By pc. Null unless it is profiled.
  SubCore* subcore = nullptr;
  BlockSlot* block = nullptr;  // Null while the slot is free.
  unsigned index_in_subcore = 0;
  Scoreboard scoreboard;
  isa::Warp warp;
  Cycles launched_at = 0;
  AsyncGroups copy_groups;
  AsyncGroups wgmma_groups;
};

}  // namespace gputlm

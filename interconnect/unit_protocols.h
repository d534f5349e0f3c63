// The messages on the sockets of unit_socket.h. A module that speaks one can replace our unit.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "modules/common/origin.h"
#include "modules/isa/memory/bulk_copy.h"
#include "modules/isa/state/block.h"
#include "modules/isa/state/fault.h"

namespace gputlm {

/// From an SM to one of its warp schedulers. `warp` numbers that scheduler's warps, below 64.
struct SchedulerMessage {
  enum Kind : std::uint8_t {
    kAdmit,       // `warp` has just been launched, or yields to the others: it is the youngest.
    kReady,       // From `cycle` on, `warp` can issue to `pipe`.
    kSelect,      // Choose a warp for `cycle`. It is no longer ready until the next kReady.
    kExit,        // `warp` has ended.
    kCacheEvent,  // The L1 has done `event` for `warp`.
  };
  static constexpr unsigned kNoWarp = ~0U;

  Kind kind;
  isa::Pipe pipe;
  unsigned warp;  // kSelect's reply, or kNoWarp.
  Cycles cycle;
  /// For kSelect: when each pipe can next take an instruction.
  const std::array<Cycles, isa::kPipeCount>* pipe_free_at;
  /// kSelect's reply: asking again before this cycle is useless, unless something else changes.
  Cycles retry_at;
  /// For kAdmit: the warp, with its PC and its block, until kExit.
  const isa::Warp* state = nullptr;
  const CacheEvent* event = nullptr;
  bool wants_cache_events = false;  // kAdmit's reply.
};

/// From an SM to a tensor core, which executes `op` on the warp's registers.
///
/// A unit that does not know the latency yet replies with `done_at` = kNever and a `next_event`. It
/// then gets a kAdvance at each `next_event` of its replies. During one of those it sends back a
/// kDone with the `token`, the current `cycle` and `done_at`. Other units only ever get kStart.
struct TensorMessage {
  enum Kind : std::uint8_t { kStart, kAdvance, kDone };

  const isa::MicroOp* op;
  isa::Warp* warp;
  Cycles cycle;
  Cycles free_at;  // Reply: when the unit can take another.
  Cycles done_at;  // Reply: when the result can be used.
  /// For a wgmma: its block's shared memory, and when its operands will have come from there.
  const Byte* shared = nullptr;
  Cycles operands_at = 0;
  Kind kind = kStart;
  std::uint32_t token = 0;
  Cycles next_event = kNever;  // Reply.
};

/// Between an SM and its L1.
struct L1Message {
  enum Kind : std::uint8_t {
    // From the SM.
    kAccess,     // Perform `access`. Its block has `shared_bytes` of shared memory in `block_slot`.
    kShuffle,    // Use the shared memory's crossbar for one cycle.
    kBulk,       // Take the time to move `bulk_bytes` of that shared memory, and reply with it.
    kFence,      // Wait for every earlier write of this SM, then forget cached lines.
    kDrain,      // Only wait for every earlier write.
    kAdvance,    // Do what is due at `cycle`.
    kPartition,  // Forget cached lines and set `shared_bytes` aside as shared memory.
    kPublish,    // The window is over: requests may now enter the rest of the simulation.
    // From the L1.
    kCompleted,  // The operation given `token` ends at `done_at`. Only during kAdvance.
    kWake,       // There is something to do at `cycle`, which is at least a window away.
    kEvent,      // It has done `event`. Only once an access has had `wants_events`.
    kFailed,     // Memory has answered with an error for the line at `token`.
  };

  Kind kind = kAdvance;
  Cycles cycle = 0;
  const isa::WarpAccess* access = nullptr;
  Bytes shared_bytes = 0;
  unsigned block_slot = 0;
  std::uint64_t token = 0;
  Origin origin{};
  bool wants_events = false;
  const CacheEvent* event = nullptr;
  Bytes bulk_bytes = 0;

  // Replies.
  Byte* shared = nullptr;
  LaneMask outside = 0;   // Lanes whose address is not allocated; their lines were left out.
  Cycles started_at = 0;  // When the operation left the queue.
  Cycles done_at = 0;     // kNever if a kCompleted will follow.
  Cycles next_event = kNever;
  bool blocked = false;  // No operation can be taken until a kAdvance says otherwise.
};

/// Between an SM and its tensor memory accelerator.
struct TmaMessage {
  enum Kind : std::uint8_t {
    // From the SM.
    kStart,       // Begin `copy`, and speak of it as `token`.
    kForgetMaps,  //
    kAdvance,     // Do what is due at `cycle`.
    kPublish,     // The window is over: requests may now enter the rest of the simulation.
    // From the accelerator, during kAdvance.
    kRead,     // Reply with the block's `shared` memory, of which `bytes` will be read.
    kDeposit,  // Bring `deposit` to the blocks of `copy`.
    kDone,     // The copy is over, perhaps for `fault`.
    // From the accelerator, at any time.
    kWake,  // There is something to do at `cycle`, which is at least a window away.
  };

  Kind kind;
  Cycles cycle = 0;
  std::uint32_t token = 0;
  const isa::BulkCopy* copy = nullptr;
  Origin origin{};
  const isa::Deposit* deposit = nullptr;
  const isa::Fault* fault = nullptr;
  Bytes bytes = 0;
  const Byte* shared = nullptr;
  Cycles next_event = kNever;  // The reply to the SM.
};

/// Between an SM and its texture unit or its RT core, which it lets use the L1.
struct CoprocessorMessage {
  enum Kind : std::uint8_t {
    // From the SM.
    kStart,  // Begin `op` for `lanes` of `warp`, or the load `access`, and speak of it as `token`.
    kAdvance,  // Do what is due at `cycle`.
    kLoaded,   // The data of `request` is there at `done_at`.
    // From the unit, during kAdvance.
    kLoad,   // Perform `access` for `token`. If the reply has no `done_at`, a kLoaded will follow.
    kTaken,  // The sub-core of `token` may issue another texture instruction.
    kDone,   // The results of `token` can be used at `done_at`, or it has met `fault`.
  };

  Kind kind;
  Cycles cycle = 0;
  std::uint64_t token = 0;
  std::uint32_t request = 0;
  const isa::WarpAccess* access = nullptr;
  const isa::MicroOp* op = nullptr;
  isa::Warp* warp = nullptr;
  LaneMask lanes = 0;
  Cycles done_at = kNever;
  const isa::Fault* fault = nullptr;  // Also kLoad's reply, if it left lines out.
  bool is_refused = false;            // kLoad's reply: try again at the next kAdvance.
  Cycles next_event = kNever;         // The reply to the SM.
};

/// From an SM through its GPC's network to another, or to itself.
struct ClusterMessage {
  enum Kind : std::uint8_t {
    kAccess,     // Perform `access` in the block's shared memory, and answer.
    kAnswer,     // That has been done, unless the block `has_ended`.
    kDeposit,    // Apply `deposit` there.
    kMulticast,  // The same for data from the L2, of which the GPC makes the copies.
    kArrival,    // The block of `rank` has arrived `count` times at the cluster's barrier.
    kPublish,    // For the network: the window is over.
  };

  Kind kind;
  Cycles cycle = 0;  // Of its sending. The network replies with, and delivers, that of its arrival.
  unsigned from = 0;
  unsigned to = 0;
  Bytes bytes = 0;  // That it carries.
  std::uint64_t launch = 0;
  std::uint64_t block = 0;
  const isa::WarpAccess* access = nullptr;  // The sender leaves it alone until the answer.
  std::uint32_t token = 0;
  bool has_ended = false;
  unsigned rank = 0;
  std::uint32_t count = 0;
  Cycles started_at = 0;  // Reply: when the network took it.
  isa::Deposit deposit{};
};

/// The SM of each block of a cluster, by rank.
using ClusterSms = std::array<std::uint16_t, isa::kMaxClusterBlocks>;

/// Amounts of an SM's block slots, warp slots, registers and shared memory.
using Resources = std::array<std::uint32_t, 4>;

/// Between the command processor and an SM.
struct BlockMessage {
  enum Kind : std::uint8_t {
    // To the SM, which replies at once.
    kCapacity,  // What does a block of `launch` need, what is there, and what `count` of them fits?
    kInspect,   // Append the resident blocks to `blocks`. Only for diagnosis.
    kWarmCode,  // Leave the instruction caches as if `code_ids` had run in order. The SM is idle.
    // To the SM, with effect after its launch latency.
    kLaunch,  // Start block `index` of `launch`.
    kResume,  // The system call of the warp in slot `index` is done.
    kAbort,   // End every block.
    // From the SM.
    kRetired,     // Block `index` of `launch` has left its resources free, after `retired`.
    kSettled,     // The writes of such a block have reached the L2.
    kSystemCall,  // `lanes` of `warp` wait in `op`.
    kFault,       // A warp has met `fault`.
  };

  Kind kind;
  Cycles cycle = 0;
  const isa::Launch* launch = nullptr;
  std::uint64_t index = 0;
  unsigned count = 0;
  Resources needed{};
  Resources available{};
  isa::Retired retired{};
  std::vector<isa::Block*>* blocks = nullptr;
  isa::Warp* warp = nullptr;
  const isa::MicroOp* op = nullptr;
  LaneMask lanes = 0;
  const isa::Fault* fault = nullptr;
  ClusterSms cluster{};  // For kLaunch.
  const std::vector<std::uint32_t>* code_ids = nullptr;
};

}  // namespace gputlm

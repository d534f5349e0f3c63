// The values that the fields of a MicroOp take, for code that does not need its definition.
#pragma once

#include <cstdint>

#include "modules/common/types.h"

namespace gputlm::isa {

// What MicroOp::variant holds, by opcode. kReduce has an AtomicOp.
enum class FenceScope : std::uint8_t { kGpu, kSystem };
enum class AtomicOp : std::uint8_t {
  kAdd,
  kMin,
  kMax,
  kAnd,
  kOr,
  kXor,
  kInc,
  kDec,
  kSwap,
  kCas,
  kArrive,         // On an mbarrier. Its operands are the arrivals, and the bytes more to expect.
  kArriveAndDrop,  //
};
/// Whether memory changes again each time that the atomic is repeated.
constexpr bool is_cumulative(AtomicOp operation) {
  return operation == AtomicOp::kAdd || operation == AtomicOp::kXor ||
         operation == AtomicOp::kInc || operation == AtomicOp::kDec;
}
enum class WarpBarrier : std::uint8_t { kTogether, kGroupByGroup };  // Groups have one member mask.
enum class Match : std::uint8_t { kAny, kAll };
/// Of kLoad and kStore. With matrices, each eight lanes name the rows of one.
enum class Layout : std::uint8_t { kByLane, kMatrices, kTransposedMatrices };
/// Copies of both kinds share their groups, as they share a counter in machine code.
enum class AsyncGroup : std::uint8_t { kCommit, kWait, kCommitProducts, kWaitForProducts };
enum class BarrierUse : std::uint8_t {
  kWait,
  kArrive,
  kWarpgroup,
  kArriveInCluster,
  kWaitInCluster
};
enum class SystemCall : std::uint8_t { kPrintf, kAssertFail, kMalloc, kFree };
enum class Shuffle : std::uint8_t { kUp, kDown, kButterfly, kIndex };
enum class Vote : std::uint8_t { kAll, kAny, kUniform, kBallot };
enum class Logic : std::uint8_t { kAnd, kOr, kXor };
enum class Timer : std::uint8_t { kCycles, kNanoseconds };
enum class Special : std::uint8_t {
  kThreadX,
  kThreadY,
  kThreadZ,
  kBlockX,
  kBlockY,
  kBlockZ,
  kLane,
  kWarpSlot,
  kSm,
  kActiveMask,
  kBarrierCount,  // Threads whose predicate was true at the barrier this warp last passed.
  kClusterRank,
};

/// kCompare's third source: the outcomes for which it is true.
enum Relation : Word { kLess = 1, kEqual = 2, kGreater = 4, kUnordered = 8 };

/// How long the caches should keep what is accessed.
enum class Retention : std::uint8_t { kNormal, kEvictFirst, kNoAllocation };

inline constexpr std::uint32_t kNoPc = ~std::uint32_t{0};

}  // namespace gputlm::isa

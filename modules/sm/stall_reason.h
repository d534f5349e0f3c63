// Why a warp does not issue. Counters, reports and timelines all derive from this list.
#pragma once

#include <array>
#include <cstdint>

namespace gputlm {

enum class Stall : std::uint8_t {
  // What a warp that is not ready waits for.
  kDependency,
  kBranch,
  kBarrier,
  kSharedMemory,
  kGlobalMemory,
  kSleep,
  kFetch,
  kConstant,
  kTexture,
  kRays,
  // What blocks a warp that is ready.
  kMemoryQueue,
  kPipeBusy,
  // These apply only to a scheduler.
  kRegisterBank,
  kHeld,
  kNoWarp,
};
inline constexpr unsigned kWarpStallCount = static_cast<unsigned>(Stall::kRegisterBank);
inline constexpr unsigned kStallCount = static_cast<unsigned>(Stall::kNoWarp) + 1;

struct StallReason {
  const char* name;         // Its counters are "sm.stall_" and "scheduler.stall_" plus this.
  const char* description;  // Follows "Warp-cycles" or "Scheduler-cycles".
};

/// In the order of Stall.
inline constexpr std::array<StallReason, kStallCount> kStallReasons{{
    {"dependency", "waiting for the result of an arithmetic instruction"},
    {"branch", "waiting for a taken branch to resolve"},
    {"barrier", "waiting at a block or cluster barrier"},
    {"shared_memory", "waiting for a shared memory access or a shuffle"},
    {"global_memory", "waiting for a global or local memory access, or a fence"},
    {"sleep", "waiting for nanosleep, printf or malloc"},
    {"fetch", "waiting for an instruction fetch"},
    {"constant", "waiting for constant memory"},
    {"texture", "waiting for a texture sample"},
    {"rays", "waiting for the RT core"},
    {"memory_queue", "with an instruction ready but the queue to the L1 full"},
    {"pipe_busy", "with an instruction ready but its arithmetic pipe or the texture unit busy"},
    {"register_bank", "lost to register bank conflicts"},
    {"held", "in which the scheduling policy chose none of the eligible warps"},
    {"no_warp", "with no resident warp, in an SM that holds a block"},
}};

}  // namespace gputlm

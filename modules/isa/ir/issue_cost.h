// What an instruction costs to issue: its pipe, and the control bits of SASS.
#pragma once

#include <array>
#include <cstdint>

#include "modules/common/types.h"

namespace gputlm::isa {

enum class Pipe : std::uint8_t {
  kInt,
  kFp32,
  kMultiply,  // Of integers.
  kFp64,
  kFp16,
  kSfu,
  kSpecial,
  kControl,
  kMemory,
  kTensor,
  kUniform,
  kTexture,
};
constexpr unsigned index_of(Pipe pipe) { return static_cast<unsigned>(pipe); }
inline constexpr unsigned kPipeCount = index_of(Pipe::kTexture) + 1;

struct PipeTiming {
  Cycles interval;  // From one issue to the next.
  Cycles latency;   // From an issue to a dependent one.
  /// If its lanes are among those of the FP32 pipe: a bit for each pipe of which that is so.
  unsigned sharers = 0;
};

/// What an operation costs to issue, apart from what it means. One micro-op may stand for
/// several machine instructions.
struct Cost {
  Pipe pipe = Pipe::kInt;
  std::uint8_t issues = 1;        // Machine instructions on `pipe`.
  std::uint8_t depth = 1;         // The longest chain of them in which each needs the last.
  std::uint8_t sfu_issues = 0;    // Further instructions on the SFU, all on that chain.
  std::uint8_t extra_passes = 0;  // Through `pipe`, beyond one for each instruction.

  unsigned passes() const { return issues + extra_passes; }
};
/// A product of 64 bits takes the multiplier twice.
inline constexpr Cost kWideProductCost{Pipe::kMultiply, 1, 1, 0, 1};

inline constexpr unsigned kDependenceCounters = 6;
/// A scoreboard begins with an entry that is always ready, and then has one for each of those.
constexpr unsigned entry_of_counter(unsigned counter) { return 1 + counter; }
inline constexpr unsigned kFirstOperandEntry = entry_of_counter(kDependenceCounters);
inline constexpr unsigned kMaxRegisterBanks = 4;

/// What machine code says of its own timing.
struct Control {
  static constexpr std::uint16_t kLongestStall = 0xffff;
  static constexpr std::uint8_t kNoCounter = 0xff;
  enum Predecessor { kAfterAnotherWarp, kAfterOwnWarp };

  std::uint16_t stall = 0;                  // From this issue to the warp's next.
  std::uint8_t write_counter = kNoCounter;  // Raised until the results are written.
  std::uint8_t read_counter = kNoCounter;   // Raised until the operands have been read.
  bool reads_banks = false;
  /// The words read from each register bank, by Predecessor: the reuse cache serves one warp.
  std::array<std::array<std::uint8_t, kMaxRegisterBanks>, 2> bank_reads{};
};

}  // namespace gputlm::isa

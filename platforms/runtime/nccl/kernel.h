// The one kernel behind every operation. It follows a plan that it is given as its parameter.
#pragma once

#include <cstdint>
#include <string>

#include "modules/common/types.h"
#include "platforms/runtime/nccl/include/nccl.h"

namespace gputlm::nccl {

/// A connection carries data one way between two ranks, in channels that each serve one block.
/// For each channel the receiver holds an inbox: two counts and then a ring of slots, which the
/// sender fills. The sender holds only two counts.
namespace connection {
inline constexpr unsigned kSlots = 4;
inline constexpr Bytes kOwnCount =
    kLineBytes;                       // Slices done. The other rank writes its own at zero.
inline constexpr Bytes kAborted = 8;  // Not zero once the rank has given up waiting.
inline constexpr Bytes kCountsBytes = 512;
inline constexpr Bytes inbox_bytes(Bytes slot) { return kCountsBytes + kSlots * slot; }
}  // namespace connection

/// A plan is a Header, a Block for each block, and tasks and their steps. Offsets are in the plan.
namespace plan {
struct Header {
  std::uint64_t scalar;  // Or its address.
  Word scalar_is_address;
  Word ranks;
};
struct Block {
  std::uint16_t task;
  std::uint16_t channel;
};
/// The block of channel n takes bytes n * part and on, of each step. It runs every step for one
/// slice of those before the next slice. The steps follow the task.
struct Task {
  Bytes part;
  Bytes size;  // Of the longest step.
  Word slice;
  Word slot;
  Word steps_end;
  Word next;  // Zero for none.
};
struct Step {
  enum Flags : Word { kReadsInput = 1, kCompletes = 2 };
  struct End {
    Address inbox;  // Of channel zero; null for no connection.
    Address sender_counts;
  };
  Address source;
  Address destination;
  Bytes size;
  End from;
  End to;
  std::uint64_t flags;
};
}  // namespace plan

/// What a kernel does to elements.
struct Arithmetic {
  enum Kind {
    kSum,
    kProduct,
    kMax,
    kMin,
    kAverage,
    kScaledSum,
    kNone
  };  // Those of ncclRedOp_t first.
  Kind kind = kNone;
  ncclDataType_t type = ncclUint8;

  /// Such as "_sum_f32"; empty for kNone.
  std::string suffix() const;
};

Bytes size_of(ncclDataType_t type);

/// The PTX of a kernel whose plan has at most `plan_bytes`.
std::string kernel_source(const std::string& name, Arithmetic arithmetic, Bytes plan_bytes,
                          unsigned architecture);

}  // namespace gputlm::nccl

// The messages of the units outside the SM: copy engines, L2 slices and the MMU. None carries an
// instruction.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "modules/common/origin.h"

namespace gputlm {

/// A copy, or a fill.
struct CopyMessage {
  enum class Side : std::uint32_t { kDevice, kHost, kPattern, kPeer };
  struct Place {
    Side side;
    /// Virtual for a GPU, and on the bus for the host. For kPattern, a word that is repeated as if
    /// it started at address zero.
    Address address;
    Bytes pitch = 0;  // From one row to the next.
    /// The address is a physical one of the GPU instead, and writes to it are never posted.
    bool physical = false;
  };
  /// Each kind has engines of its own.
  enum class Kind { kFromHost, kToHost, kLocal, kPeer };

  Place to;
  Place from;
  Bytes size;  // Of one row.
  std::uint64_t rows = 1;

  Kind kind() const {
    if (from.side == Side::kHost) return Kind::kFromHost;
    if (to.side == Side::kHost) return Kind::kToHost;
    return from.side == Side::kPeer || to.side == Side::kPeer ? Kind::kPeer : Kind::kLocal;
  }
};

/// Between the command processor and a copy engine.
struct EngineMessage {
  enum Kind : std::uint8_t {
    kStart,  // Begin `copy`.
    kAbort,  // Begin no more of it.
    kDone,   // From the engine, when no request is outstanding.
  };

  Kind kind;
  CopyMessage copy{};
  std::optional<Address> failed_at = std::nullopt;
};

/// From the command processor to an L2 slice, which sends it back when its dirty data is in memory.
struct FlushMessage {
  bool invalidates;
};

/// From a line's home slice to its partner in the L2 partition of an SM that reads `sectors`.
struct ReplicaMessage {
  Address line;  // With the home's partition in its top bits.
  SectorMask sectors;
  bool is_current;  // If not, the line has been written or evicted since the partner last saw it.
  Origin origin;
  Cycles cycle;
  bool is_untimed = false;
  bool hit = false;  // Reply: the partner held them. It does from now on, if it has room.
};

/// From the command processor to the MMU.
struct ResidencyMessage {
  enum Kind : std::uint8_t {
    kReside,   // The `size` bytes at `address` are in `frame`.
    kCollect,  // Append to `faults` the pages of the batches that have become due.
    kAbandon,  // Answer every request that faults, until kForget.
    kForget,   // No page is resident.
  };
  static constexpr Address kAbsent = ~Address{0};

  Kind kind;
  Address address = 0;  // On the host's bus.
  Bytes size = 0;
  Address frame = kAbsent;  // The physical address of those bytes.
  std::vector<Address>* faults = nullptr;
};

}  // namespace gputlm

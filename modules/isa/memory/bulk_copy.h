// The meaning of cp.async.bulk and its kin, a line at a time.
#pragma once

#include <array>
#include <optional>
#include <vector>

#include "modules/isa/memory/tensor_map.h"
#include "modules/isa/memory/warp_access.h"

namespace gputlm::isa {

class Warp;

/// What kCopyBulk has for its offset. Its sources are an address of two words, which is in global
/// memory, of a tensor map or, towards a peer, in shared memory; an address in shared memory; that
/// of an mbarrier; a mask of ranks to multicast to; and the bytes or the coordinates.
struct BulkForm {
  enum Route : std::uint8_t { kLoad, kStore, kToPeer };

  static BulkForm of(const MicroOp& op);

  /// False for a reduction that its type does not have.
  bool exists() const;

  Route route = kLoad;
  std::uint8_t axes = 0;  // None for a plain run of bytes.
  bool reduces = false;
  AtomicOp reduction = AtomicOp::kAdd;
  Type type = Type::kU32;   // For a reduction with no map.
  bool is_uniform = false;  // One copy for the warp, and not for each lane.
  bool multicasts = false;
  bool unused = false;
};

/// A part of a copy, within one line of global memory.
struct Piece {
  Address address;
  Word offset;  // In shared memory, before any swizzle.
  std::uint8_t size;
  bool is_outside;  // Of the tensor.
};

/// Bytes on their way into a block's shared memory, which then count at an mbarrier there.
struct Deposit {
  void apply(Byte* shared) const;

  Word offset;
  Word barrier;
  std::uint8_t size;
  std::uint8_t swizzle;
  BulkForm form;
  std::array<Byte, kLineBytes> bytes;
};

/// One thread's copy. What is wrong with it is thrown as a Fault.
class BulkCopy {
 public:
  /// As in ptxas's code, lanes that ask for the same store make it once.
  static LaneMask issuers(const MicroOp& op, const Warp& warp, LaneMask lanes);

  BulkCopy() = default;
  BulkCopy(const MicroOp& op, const Warp& warp, unsigned lane);

  const BulkForm& form() const { return form_; }
  /// The blocks that get its deposits.
  std::uint16_t ranks() const { return ranks_; }
  /// Where its map is, if that has yet to be read from global memory and given to `follow`.
  std::optional<Address> missing_map() const {
    return form_.axes != 0 && rows_left_ == kUnknown ? std::optional(address_) : std::nullopt;
  }
  void follow(const TensorMap& map);

  bool finished() const { return rows_left_ == 0; }
  Piece next();

  /// Of a piece that is loaded from `bytes`, or is outside.
  Deposit deposit(const Piece& piece, const Byte* bytes) const;
  /// Reads a piece that is stored, or goes to a peer.
  void gather(const Piece& piece, const Byte* shared, Byte* bytes) const;

 private:
  static constexpr std::uint64_t kUnknown = ~std::uint64_t{0};
  struct Axis {
    std::int64_t start;
    std::int64_t extent;
    Bytes pitch;
    unsigned step;
    unsigned count;
    unsigned done;
  };

  void require_shared(Word offset, Bytes size, Bytes alignment) const;
  void begin_row();

  BulkForm form_;
  unsigned lane_ = 0;
  Address address_ = 0;
  Word offset_ = 0;
  Word peer_offset_ = 0;
  Word barrier_ = 0;
  std::uint16_t ranks_ = 0;
  Bytes shared_bytes_ = 0;

  std::array<Axis, TensorMap::kMaxRank> axes_{};  // The first counts bytes.
  std::uint8_t swizzle_ = 0;
  bool fills_nan_ = false;
  bool rounds_to_tf32_ = false;
  Word row_pitch_ = 0;  // In shared memory.
  std::uint64_t rows_left_ = kUnknown;
  std::optional<Address> row_address_;  // Unless all of the row is outside.
};

/// Appends the lanes of an atomic that combines `size` bytes with those `offset` into a line.
void list_reduction(Type type, Word offset, const Byte* bytes, Bytes size,
                    std::vector<AtomicLane>& lanes);
/// Does that to `target` at once.
void reduce(const BulkForm& form, Space space, const Byte* bytes, Bytes size, Byte* target);

}  // namespace gputlm::isa

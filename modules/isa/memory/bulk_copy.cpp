#include "modules/isa/memory/bulk_copy.h"

#include <fmt/core.h>

#include <algorithm>

#include "modules/isa/matrix/shared_matrix.h"
#include "modules/isa/memory/mbarrier.h"
#include "modules/isa/state/warp.h"

namespace gputlm::isa {
namespace {

constexpr Bytes kChunkBytes = Product::kTileRowBytes;

/// Calls `move(offset in shared memory, offset among the bytes, size)`.
template <typename Move>
void for_each_chunk(Word offset, Bytes size, unsigned swizzle, Move move) {
  if (size == kLineBytes && offset % kLineBytes == 0) {
    // All chunks of a line have the same swizzle pattern.
    const Word first = swizzled(offset, swizzle);
    for (Word done = 0; done < kLineBytes; done += kChunkBytes)
      move(first ^ done, done, kChunkBytes);
    return;
  }
  if (swizzle == 0) return move(offset, 0, size);
  for (Bytes done = 0, part = 0; done < size; done += part) {
    part = std::min(size - done, kChunkBytes - (offset + done) % kChunkBytes);
    part == kChunkBytes ? move(swizzled(offset + done, swizzle), done, kChunkBytes)
                        : move(swizzled(offset + done, swizzle), done, part);
  }
}

}  // namespace

BulkForm BulkForm::of(const MicroOp& op) { return bit_cast<BulkForm>(op.offset); }

bool BulkForm::exists() const {
  if (!reduces) return true;
  switch (type) {
    case Type::kU32: return true;
    case Type::kS32:
    case Type::kU64:
    case Type::kS64: return reduction < AtomicOp::kInc;
    case Type::kF16:
    case Type::kBF16: return reduction <= AtomicOp::kMax;
    default: return (type == Type::kF32 || type == Type::kF64) && reduction == AtomicOp::kAdd;
  }
}

LaneMask BulkCopy::issuers(const MicroOp& op, const Warp& warp, LaneMask lanes) {
  const BulkForm form = BulkForm::of(op);
  const unsigned first = lowest_bit(lanes);
  if (form.is_uniform) return bit(first);
  if (form.route != BulkForm::kStore || form.reduces) return lanes;
  LaneMask distinct = bit(first);
  for (const Operand source : op.sources) {
    for (const unsigned lane : SetBits(lanes))
      distinct |= warp.row(source)[lane] != warp.row(source)[first] ? bit(lane) : 0;
  }
  return distinct;
}

BulkCopy::BulkCopy(const MicroOp& op, const Warp& warp, unsigned lane)
    : form_(BulkForm::of(op)), lane_(lane) {
  const auto source = [&](unsigned index) { return warp.row(op.sources[index])[lane]; };
  const Block& block = warp.block();
  const Launch& launch = block.launch();
  shared_bytes_ = launch.shared_bytes();
  address_ = Address{source(1)} << 32 | source(0);
  offset_ = source(2) & kSharedOffsetMask;
  barrier_ = source(3) & kSharedOffsetMask;
  if (form_.route != BulkForm::kStore) {
    const unsigned rank = std::min(block.rank_in(source(2)), kMaxClusterBlocks);
    const std::uint64_t ranks =
        form_.multicasts ? source(4) & low_bits(kMaxClusterBlocks) : bit(rank);
    if (ranks >> launch.blocks_per_cluster() != 0)
      throw Fault(Fault::kIllegalAddress,
                  fmt::format("a bulk copy is for a block outside the cluster: its mask of ranks "
                              "is {:#x}, and the cluster has {} blocks",
                              ranks, launch.blocks_per_cluster()),
                  lane);
    ranks_ = ranks;
    require_shared(barrier_, mbarrier::kBytes, mbarrier::kBytes);
  }
  for (unsigned axis = 0; axis < form_.axes; ++axis)
    axes_[axis].start = static_cast<std::int32_t>(source(5 + axis));

  if (form_.axes == 0) {
    const Bytes size = source(5);
    if ((address_ | size) % kChunkBytes != 0) {
      throw Fault(
          Fault::kMisalignedAddress,
          fmt::format(
              "a bulk copy of {} bytes at {:#x} is misaligned; both must be multiples of {}", size,
              address_, kChunkBytes),
          lane);
    }
    require_shared(offset_, size, kChunkBytes);
    if (form_.route == BulkForm::kToPeer) {
      peer_offset_ = offset_;
      address_ = offset_ = address_ & kSharedOffsetMask;
      require_shared(offset_, size, kChunkBytes);
      peer_offset_ -= offset_;
    }
    axes_[0] = {0, static_cast<std::int64_t>(size), 1, 1, static_cast<unsigned>(size), 0};
    rows_left_ = size == 0 ? 0 : 1;
    row_address_ = address_;
  } else if (address_ >> 32 == kParameterWindow) {
    const Bytes offset = static_cast<Word>(address_);
    if (offset + TensorMap::kBytes > launch.parameters().size())
      throw Fault(
          Fault::kIllegalAddress,
          fmt::format("the tensor map at offset {} is outside the {} bytes of the parameters",
                      offset, launch.parameters().size()),
          lane);
    TensorMap map;
    std::memcpy(map.bytes(), &launch.parameters()[offset], TensorMap::kBytes);
    follow(map);
  } else if (address_ % TensorMap::kAlignment != 0) {
    throw Fault(Fault::kMisalignedAddress,
                fmt::format("the tensor map at {:#x} is misaligned; expected a multiple of {}",
                            address_, TensorMap::kAlignment),
                lane);
  }
}

void BulkCopy::require_shared(Word offset, Bytes size, Bytes alignment) const {
  if (offset % alignment != 0) {
    throw Fault(Fault::kMisalignedAddress,
                fmt::format("a bulk copy needs offset {} of shared memory to be a multiple of {}",
                            offset, alignment),
                lane_);
  }
  if (offset + size <= shared_bytes_) return;
  throw Fault(
      Fault::kIllegalAddress,
      fmt::format("a bulk copy's {} bytes at offset {} are outside the {} bytes of shared memory",
                  size, offset, shared_bytes_),
      lane_);
}

void BulkCopy::follow(const TensorMap& map) {
  const auto require = [this](bool holds, const char* message, auto... values) {
    if (!holds)
      throw Fault(Fault::kIllegalInstruction,
                  fmt::vformat(message, fmt::make_format_args(values...)), lane_);
  };
  require(map[TensorMap::kLastAxis] + 1 == form_.axes,
          "a tensor copy has {} coordinates, but its map has {} dimensions", form_.axes,
          map[TensorMap::kLastAxis] + 1);
  require(map[TensorMap::kType] < TensorMap::kElementTypes.size() &&
              map[TensorMap::kInterleave] == 0 && map.address() % kChunkBytes == 0,
          "a tensor map is not valid: element type {}, interleave {}, address {:#x}; expected a "
          "type below {}, no interleave and a multiple of {}",
          map[TensorMap::kType], map[TensorMap::kInterleave], map.address(),
          TensorMap::kElementTypes.size(), kChunkBytes);
  const TensorMap::ElementType element = TensorMap::kElementTypes[map[TensorMap::kType]];
  form_.type = element.type;
  address_ = map.address();
  swizzle_ = map[TensorMap::kSwizzle];
  fills_nan_ = map[TensorMap::kFillsNan] != 0;
  rounds_to_tf32_ = map[TensorMap::kRoundsToTf32] != 0;
  rows_left_ = 1;
  for (unsigned index = 0; index < form_.axes; ++index) {
    Axis& axis = axes_[index];
    const unsigned scale = index == 0 ? element.bytes : 1;
    axis.start *= scale;
    axis.extent = (std::int64_t{map[TensorMap::extent(index)]} + 1) * scale;
    axis.pitch = index == 0 ? 1 : map.pitch(index);
    axis.step = index == 0 ? 1 : map[TensorMap::step(index)] + 1;
    axis.count = ceil_div(map[TensorMap::box(index)] + 1, axis.step) * scale;
    rows_left_ *= index == 0 ? 1 : axis.count;
    require(axis.start >= 0 || form_.route == BulkForm::kLoad,
            "a tensor store has coordinate {} in dimension {}; expected at least 0",
            axis.start / scale, index);
  }
  // A card stores whole chunks, even past the end of a row.
  if (form_.route == BulkForm::kStore)
    axes_[0].extent = static_cast<std::int64_t>(round_up(axes_[0].extent, kChunkBytes));
  const unsigned row_bytes = axes_[0].count;
  require(axes_[0].start % std::int64_t{kChunkBytes} == 0,
          "a tensor copy's rows begin at byte {}; expected a multiple of {}", axes_[0].start,
          kChunkBytes);
  require(form_.exists(), "the reduction does not support the tensor map's element type, {}",
          map[TensorMap::kType]);
  // A swizzled row takes the whole width of its pattern.
  row_pitch_ = swizzle_ != 0 ? kChunkBytes << swizzle_ : row_bytes;
  require(row_bytes % kChunkBytes == 0 && row_bytes <= row_pitch_,
          "a tensor map is not valid: its box has rows of {} bytes; expected a multiple of {}{}",
          row_bytes, kChunkBytes, swizzle_ != 0 ? ", within the width of the swizzle" : "");
  require_shared(offset_, rows_left_ * row_pitch_, kLineBytes);
  begin_row();
}

void BulkCopy::begin_row() {
  row_address_ = address_;
  for (unsigned index = 1; index < form_.axes && row_address_; ++index) {
    const Axis& axis = axes_[index];
    const std::int64_t at = axis.start + std::int64_t{axis.done} * axis.step;
    row_address_ =
        at >= 0 && at < axis.extent ? std::optional(*row_address_ + at * axis.pitch) : std::nullopt;
  }
}

Piece BulkCopy::next() {
  Axis& row = axes_[0];
  const std::int64_t at = row.start + row.done;
  const bool is_inside = row_address_ && at >= 0 && at < row.extent;
  const Address address = row_address_.value_or(0) + at;
  const Bytes most = is_inside ? std::min<Bytes>(row.extent - at, kLineBytes - address % kLineBytes)
                     : at < 0  ? std::min<Bytes>(-at, kLineBytes)
                               : kLineBytes;
  const Piece piece{address, offset_ + row.done,
                    static_cast<std::uint8_t>(std::min<Bytes>(most, row.count - row.done)),
                    !is_inside};
  if ((row.done += piece.size) < row.count) return piece;
  --rows_left_;
  offset_ += row_pitch_;
  row.done = 0;
  for (unsigned index = 1; index < form_.axes && ++axes_[index].done == axes_[index].count; ++index)
    axes_[index].done = 0;
  begin_row();
  return piece;
}

Deposit BulkCopy::deposit(const Piece& piece, const Byte* bytes) const {
  Deposit deposit;  // Its bytes are not cleared first.
  deposit.offset = piece.offset + peer_offset_;
  deposit.barrier = barrier_;
  deposit.size = piece.size;
  deposit.swizzle = swizzle_;
  deposit.form = form_;
  if (piece.is_outside) {
    constexpr Byte kNan[] = {0xf7, 0x7f};
    for (unsigned i = 0; i < piece.size; ++i) deposit.bytes[i] = fills_nan_ ? kNan[i % 2] : 0;
    return deposit;
  }
  // A constant size compiles to vector moves.
  piece.size == kLineBytes ? std::memcpy(deposit.bytes.data(), bytes, kLineBytes)
                           : std::memcpy(deposit.bytes.data(), bytes, piece.size);
  for (Bytes at = 0; rounds_to_tf32_ && at < piece.size; at += sizeof(float)) {
    float value = 0;
    std::memcpy(&value, &deposit.bytes[at], sizeof(value));
    const Word rounded = round_to<TensorFloat>(value, Rounding::kNearestEven) << 13;
    std::memcpy(&deposit.bytes[at], &rounded, sizeof(rounded));
  }
  return deposit;
}

void BulkCopy::gather(const Piece& piece, const Byte* shared, Byte* bytes) const {
  for_each_chunk(piece.offset, piece.size, swizzle_, [&](Word from, Bytes to, Bytes size) {
    std::memcpy(bytes + to, shared + from, size);
  });
}

void Deposit::apply(Byte* shared) const {
  if (form.reduces) {
    reduce(form, Space::kShared, bytes.data(), size, shared + offset);
  } else {
    for_each_chunk(offset, size, swizzle, [&](Word to, Bytes from, Bytes part) {
      std::memcpy(shared + to, &bytes[from], part);
    });
  }
  std::uint64_t state = 0;
  std::memcpy(&state, shared + barrier, sizeof(state));
  state = mbarrier::arrive(state, 0, 0 - Word{size}, false, mbarrier::kHopper);
  std::memcpy(shared + barrier, &state, sizeof(state));
}

void list_reduction(Type type, Word offset, const Byte* bytes, Bytes size,
                    std::vector<AtomicLane>& lanes) {
  const Bytes step =
      std::find_if(TensorMap::kElementTypes.begin(), TensorMap::kElementTypes.end() - 1,
                   [type](const TensorMap::ElementType& element) { return element.type == type; })
          ->bytes;
  for (Word at = 0; at < size; at += step)
    std::memcpy(lanes.emplace_back(AtomicLane{{}, {}, offset + at}).operand.data(), bytes + at,
                step);
}

void reduce(const BulkForm& form, Space space, const Byte* bytes, Bytes size, Byte* target) {
  std::vector<AtomicLane> lanes;
  list_reduction(form.type, 0, bytes, size, lanes);
  for (AtomicLane& lane : lanes) apply_atomic(form.reduction, form.type, space, lane, target);
}

}  // namespace gputlm::isa

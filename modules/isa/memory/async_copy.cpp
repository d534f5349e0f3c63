#include "modules/isa/memory/async_copy.h"

#include <algorithm>

#include "modules/isa/memory/address_generator.h"
#include "modules/isa/state/warp.h"

namespace gputlm::isa {

void AsyncCopy::describe_access(Opcode kind, Space space, WarpAccess& access) {
  access.op = op_;
  access.kind = kind;
  access.space = space;
  access.width = width_;
  access.lanes = lanes_;
  access.destination.size = op_->access_size;
  for (unsigned word = 0; word < kMaxResults; ++word)
    access.data[word] = access.destination.rows[word] = get_row(kFirstDataRow + word);
}

void AsyncCopy::start(const MicroOp& op, const Warp& warp, LaneMask lanes, WarpAccess& load) {
  op_ = &op;
  lanes_ = lanes;
  width_ = warp.width();
  // `load` first serves to resolve and check the shared addresses.
  describe_access(Opcode::kStore, Space::kShared, load);
  resolve_addresses(load, warp, op.sources[2], op.sources[3], 0);
  std::copy_n(load.low.data(), width_, get_row(kOffsetRow));

  load.kind = Opcode::kLoad;
  load.space = Space::kGlobal;
  const Word* const read_sizes = warp.row(op.sources[4]);
  Word is_any_partial = 0;
  for (unsigned lane = 0; lane < warp.width(); ++lane)
    is_any_partial |= read_sizes[lane] < op.access_size ? 1 : 0;
  has_zero_fill_ = is_any_partial != 0;
  if (has_zero_fill_) {
    std::copy_n(read_sizes, width_, get_row(kReadSizeRow));
    for (const unsigned lane : SetBits(lanes))
      load.lanes &= read_sizes[lane] == 0 ? ~bit(lane) : lanes;
  }
  if (load.lanes != 0) resolve_addresses(load, warp, op.sources[0], op.sources[1], op.offset);
}

void AsyncCopy::finish(WarpAccess& store) {
  alignas(64) static constexpr Word kZeros[kMaxLanes] = {};
  // Assumes 32 lanes, so as not to wait for width_.
  preload(rows_.data(), kReadSizeRow * kLineBytes);
  describe_access(Opcode::kStore, Space::kShared, store);
  set_addresses(store, get_row(kOffsetRow), kZeros, 0);
  if (!has_zero_fill_) return;
  for (const unsigned lane : SetBits(lanes_)) {
    const Bytes read_size = get_row(kReadSizeRow)[lane];
    for (Bytes word = read_size / sizeof(Word); word < store.size() / sizeof(Word); ++word) {
      get_row(kFirstDataRow + word)[lane] &=
          low_bits(8 * (read_size - std::min(read_size, word * sizeof(Word))));
    }
  }
}

}  // namespace gputlm::isa

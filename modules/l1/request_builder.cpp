#include "modules/l1/request_builder.h"

#include "modules/isa/ir/micro_op.h"
#include "modules/l1/bank_conflicts.h"

namespace gputlm {

Request make_store(const isa::WarpAccess& access, const isa::LineAccess& line,
                   LineBufferPool& buffers) {
  // Bit n of `even` stands for byte 2n of the line, and bit n of `odd` for byte 2n + 1.
  const Bytes size = access.size();
  std::uint64_t even = 0;
  std::uint64_t odd = 0;
  for (const unsigned lane : SetBits(line.lanes)) {
    const Word offset = access.low[lane] & isa::kWithinLine;
    (offset % 2 == 0 ? even : odd) |= low_bits(ceil_div(size, 2)) << offset / 2;
  }
  if (size > 1) odd = even;
  const std::uint64_t pairs = even | odd;
  const Bytes begin = Bytes{2} * lowest_bit(pairs);
  const Bytes end = Bytes{2} * (highest_bit(pairs) + 1);

  Byte* const buffer = buffers.allocate_buffer();
  Request request = Request::make(Request::kWrite, line.line + begin, buffer + begin, end - begin);
  request.sectors = line.sectors;
  request.returns_sectors = true;
  isa::store_lanes(access, isa::kWithinLine, line.lanes, buffer);
  if ((even & odd) >> begin / 2 != low_bits((end - begin) / 2)) {
    Byte* const enables = buffers.allocate_buffer();
    for (Bytes offset = begin; offset < end; ++offset)
      enables[offset] = ((offset % 2 == 0 ? even : odd) >> offset / 2 & 1) * TLM_BYTE_ENABLED;
    request.set_byte_enables(enables + begin);
  }
  // A write of partial sectors needs a header with the byte mask.
  const bool are_sectors_whole = request.overwritten_sectors == line.sectors;
  request.wire_bytes = (count_sectors(line.sectors) + (are_sectors_whole ? 0 : 1)) * kSectorBytes;
  return request;
}

Request make_atomic(const isa::WarpAccess& access, const isa::LineAccess& line,
                    isa::AtomicBatch& batch, Byte* buffer) {
  Request request = make_read(line.line, line.sectors, buffer);
  request.command = Request::kAtomic;
  request.atomic = &batch;
  batch.operation = access.op->as<isa::AtomicOp>();
  batch.type = access.op->type;
  batch.performed = false;
  batch.lanes.clear();
  for (const unsigned lane : SetBits(line.lanes))
    batch.lanes.push_back(isa::atomic_lane(access, isa::kWithinLine, lane));
  // Lanes that share a word go in separate passes. Each pass has a header, which can hold the
  // operand of a single lane that needs no result.
  const AtomicTurns passes = atomic_turns(access, line.lanes);
  batch.repeats = passes.sectors - count_sectors(line.sectors);
  const unsigned operands_in_headers = access.op->results.empty() ? passes.lone : 0;
  request.wire_bytes = (passes.count + passes.sectors - operands_in_headers) * kSectorBytes;
  return request;
}

}  // namespace gputlm

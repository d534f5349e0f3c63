// Turns the lanes of a warp's access that fall in one line into a request to the L2.
#pragma once

#include "interconnect/tlm/records.h"
#include "modules/common/line_buffer_pool.h"
#include "modules/isa/memory/atomic_batch.h"

namespace gputlm {

// In these, `buffer` has room for the whole line, and must outlive the request.

/// A read of `sectors` of the line at `line`.
inline Request make_read(Address line, SectorMask sectors, Byte* buffer) {
  const Bytes begin = lowest_bit(sectors) * kSectorBytes;
  const Bytes end = (highest_bit(sectors) + 1) * kSectorBytes;
  Request request = Request::make(Request::kRead, line + begin, buffer + begin, end - begin);
  request.sectors = sectors;
  request.returns_sectors = true;
  return request;
}

/// A write with the lanes' data. If they leave gaps, its byte enables are a further buffer from
/// `buffers`. The caller releases both.
Request make_store(const isa::WarpAccess& access, const isa::LineAccess& line,
                   LineBufferPool& buffers);

/// `batch` gets the lanes' operands, and must outlive the request.
Request make_atomic(const isa::WarpAccess& access, const isa::LineAccess& line,
                    isa::AtomicBatch& batch, Byte* buffer);

}  // namespace gputlm

#pragma once

#include <array>

#include "modules/isa/memory/warp_access.h"

namespace gputlm::isa {

class Warp;

/// One cp.async: a load from global memory into a buffer, and then a store to shared memory.
/// Its sources are the global address, the shared address and the bytes to read; the rest of
/// access_size is filled with zeros. It is compact because many are outstanding at once, so the
/// caller provides the WarpAccess for each of the two.
class AsyncCopy {
 public:
  /// Fills in `load`, which has no lanes if nothing is to be read. Throws a Fault for a bad
  /// address.
  void start(const MicroOp& op, const Warp& warp, LaneMask lanes, WarpAccess& load);
  /// Fills in `store`, once the load has completed.
  void finish(WarpAccess& store);

 private:
  static constexpr std::size_t kOffsetRow = 0;  // In shared memory.
  static constexpr std::size_t kFirstDataRow = 1;
  static constexpr std::size_t kReadSizeRow = kFirstDataRow + kMaxResults;  // If has_zero_fill_.

  Word* get_row(std::size_t index) { return &rows_[index * width_]; }
  void describe_access(Opcode kind, Space space, WarpAccess& access);

  const MicroOp* op_ = nullptr;
  LaneMask lanes_ = 0;
  unsigned width_ = 0;
  bool has_zero_fill_ = false;
  alignas(64) std::array<Word, (kReadSizeRow + 1) * kMaxLanes> rows_;
};

}  // namespace gputlm::isa

#pragma once

#include <vector>

#include "modules/common/atomic_operation.h"
#include "modules/common/preload.h"
#include "modules/isa/memory/warp_access.h"

namespace gputlm::isa {

/// The lanes of one warp's atomic instruction that fall in one line of global memory.
struct AtomicBatch final : AtomicOperation {
  void apply(Byte* line) override {
    for (AtomicLane& lane : lanes) apply_atomic(operation, type, Space::kGlobal, lane, line);
  }

  void preload_operands() const override {
    preload_range(lanes.data(), lanes.data() + lanes.size());
  }

  AtomicOp operation{};
  Type type{};
  std::vector<AtomicLane> lanes;
};

}  // namespace gputlm::isa

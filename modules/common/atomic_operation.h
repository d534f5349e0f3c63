#pragma once

#include "modules/common/types.h"

namespace gputlm {

/// A read-modify-write within one line, as the memory system sees it. It travels as a read.
struct AtomicOperation {
  virtual ~AtomicOperation() = default;
  /// Updates the kLineBytes at `line`, and keeps the old values for the initiator.
  virtual void apply(Byte* line) = 0;

  /// Optional. Starts loading into the host's cache what apply() will read.
  virtual void preload_operands() const {}

  bool performed = false;  // Stays false at a target that ignores GpuExtension.
  /// Updates of one word are serialised. This counts the sector updates after the first pass.
  unsigned repeats = 0;
};

}  // namespace gputlm

#pragma once

#include <algorithm>
#include <array>
#include <functional>

#include "modules/isa/ir/issue_cost.h"
#include "modules/isa/target/tensor_rules.h"

namespace gputlm::isa {

struct Kernel;

using PipeTimings = std::array<PipeTiming, kPipeCount>;
using PipesFreeAt = std::array<Cycles, kPipeCount>;

/// `guest` is Pipe::kInt or Pipe::kMultiply.
inline void share_fp32_lanes(PipeTimings& pipes, Pipe guest) {
  const unsigned all =
      pipes[index_of(Pipe::kFp32)].sharers | bit(index_of(Pipe::kFp32)) | bit(index_of(guest));
  for (const unsigned pipe : SetBits(all)) pipes[pipe].sharers = all;
}

inline void occupy(const PipeTimings& pipes, Cost cost, Cycles cycle, PipesFreeAt& free_at) {
  const PipeTiming& own = pipes[index_of(cost.pipe)];
  free_at[index_of(cost.pipe)] = cycle + cost.passes() * own.interval;
  // With masks, since the host could not predict a branch.
  const Cycles lanes_free_at = cycle + cost.passes() * pipes[index_of(Pipe::kFp32)].interval;
  for (const Pipe pipe : {Pipe::kInt, Pipe::kFp32, Pipe::kMultiply}) {
    const Cycles mask = -Cycles{own.sharers >> index_of(pipe) & 1};
    free_at[index_of(pipe)] = std::max(free_at[index_of(pipe)], lanes_free_at & mask);
  }
}

/// What a front end must know of the SM for which it decodes.
struct IssueRules {
  unsigned warp_size = 32;
  PipeTimings pipes{};
  bool follows_control_bits = false;
  unsigned register_banks = 0;  // None means that reads never conflict.
  bool has_reuse_cache = false;
  bool in_lock_step = false;  // A path of a warp runs to its end before any other does.
  /// Optional. The registers beyond which a compiler would spill.
  std::function<unsigned(const Kernel&)> register_limit{};
  TensorRules tensor{};
};

}  // namespace gputlm::isa

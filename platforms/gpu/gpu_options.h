#pragma once

#include <algorithm>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "modules/common/error.h"
#include "modules/common/mode.h"
#include "modules/common/types.h"

namespace gputlm {

class CopySampler;
class ThreadTeam;

/// What can be left out, so that something else can be bound in its place. See
/// doc/swapping-parts.md.
enum class Part {
  kScheduler,    // By sub-core, counted through all SMs.
  kTensorCore,   // Likewise.
  kL1,           // By SM.
  kL2,           // By slice, with its DRAM channel.
  kMemory,       // By DRAM channel.
  kLink,         // By its position among a System's links.
  kTextureUnit,  // By SM.
  kRtCore,       // Likewise.
};

/// How to simulate, as opposed to what.
struct GpuOptions {
  static constexpr unsigned kEvery = ~0U;

  Mode mode = Mode::kTimed;
  /// How far SMs run ahead: 1 is lock step, also for the memory system, and 0 as far as is exact.
  /// It changes no result.
  Cycles window = 0;
  std::vector<std::pair<Part, unsigned>> left_out{};
  /// Optional. The host threads on which GPUs, or the units of one GPU, run. It changes no result.
  std::shared_ptr<ThreadTeam> threads = nullptr;
  /// Optional, for timed mode. All GPUs of a system share it. It is unused if parts are left out.
  std::shared_ptr<CopySampler> copy_sampler = nullptr;

  GpuOptions& leave_out(Part part, unsigned index = kEvery) {
    left_out.emplace_back(part, index);
    return *this;
  }
  /// Throws InputError if one of that kind is left out that is not among the `count` there are.
  void require_below(Part part, std::size_t count) const {
    for (const auto& [kind, index] : left_out) {
      if (kind == part && index != kEvery && index >= count)
        throw InputError("part " + std::to_string(index) +
                         " cannot be left out; expected an index below " + std::to_string(count) +
                         ", the number of parts of its kind");
    }
  }
  /// With no index: whether any of that kind is.
  bool leaves_out(Part part, unsigned index = kEvery) const {
    return std::any_of(left_out.begin(), left_out.end(), [&](const auto& entry) {
      return entry.first == part &&
             (entry.second == index || entry.second == kEvery || index == kEvery);
    });
  }
};

}  // namespace gputlm

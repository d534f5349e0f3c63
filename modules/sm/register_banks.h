#pragma once

#include <algorithm>
#include <array>
#include <utility>

#include "modules/isa/ir/micro_op.h"

namespace gputlm {

/// One sub-core's register file. Each bank gives one word a cycle, and an instruction has three
/// cycles in which to get its own. The reuse cache holds words of the warp that read last.
class RegisterBanks {
 public:
  /// Returns the cycles for which the sub-core can then issue nothing.
  Cycles read(const isa::Control& control, unsigned warp, Cycles cycle) {
    const auto& words =
        control
            .bank_reads[std::exchange(last_warp_, warp) == warp ? isa::Control::kAfterOwnWarp
                                                                : isa::Control::kAfterAnotherWarp];
    Cycles end = cycle + kReadCycles;
    for (unsigned bank = 0; bank < isa::kMaxRegisterBanks; ++bank) {
      free_at_[bank] = std::max(free_at_[bank], cycle) + words[bank];
      end = std::max(end, free_at_[bank]);
    }
    return end - (cycle + kReadCycles);
  }

 private:
  static constexpr Cycles kReadCycles = 3;

  std::array<Cycles, isa::kMaxRegisterBanks> free_at_{};
  unsigned last_warp_ = 0;
};

}  // namespace gputlm

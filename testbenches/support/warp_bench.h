#pragma once

#include "modules/isa/state/warp.h"

namespace gputlm::test {

/// One warp of a one-block launch, whose registers a test fills with an instruction's operands.
struct WarpBench {
  static constexpr unsigned kLaneCount = 32;
  static constexpr unsigned kRegisterCount = 64;
  static constexpr Bytes kSharedBytes = 4 * kKiB;

  WarpBench() {
    kernel.registers = kRegisterCount;
    block.start(launch, 0, 0);
    warp.start(block, 0, 0);
  }

  /// Allocates a register in which each lane holds `get_value(lane)`.
  template <typename GetValue>
  isa::Operand add_register(GetValue get_value) {
    const isa::Operand operand{next_register++, isa::File::kRegister};
    for (unsigned lane = 0; lane < kLaneCount; ++lane)
      warp.result_row(operand)[lane] = bit_cast<Word>(get_value(lane));
    return operand;
  }
  isa::Operand add_uniform_register(Word value) {
    return add_register([value](unsigned /*lane*/) { return value; });
  }

  isa::LaunchSetting make_launch_setting() const {
    isa::LaunchSetting setting;
    setting.textures = &textures;
    return setting;
  }

  isa::Textures textures;
  isa::Kernel kernel;
  isa::Launch launch{kernel, {{1}, {kLaneCount}, kSharedBytes}, {}, make_launch_setting()};
  isa::Block block;
  isa::Warp warp;
  std::uint32_t next_register = 0;
};

}  // namespace gputlm::test

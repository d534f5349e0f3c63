#pragma once

#include <optional>

#include "platforms/gpu/gpc.h"
#include "testbenches/support/bench.h"
#include "testbenches/support/ptx.h"

namespace gputlm::test {

/// One SM with its inner units, in front of a plain memory. The bench plays the command processor.
class SmBench : public Bench {
 protected:
  static constexpr Cycles kMemoryLatency = 300;

  SmBench() { config.fetch.ideal.parse("on"); }

  void build() {
    pages.map(PageTable::kFirstAddress, 0);
    core.emplace("core", BuildContext{clock, config, options, pages, counters}, 0);
    commands.socket.bind(core->sm.from_command_processor);
    commands.socket.on_message = [this](const BlockMessage& report) {
      if (report.kind == BlockMessage::kRetired) retired_at = report.cycle;
    };
    core->l1->to_l2.bind(memory.socket);
    sc_core::sc_start(sc_core::SC_ZERO_TIME);
  }

  /// The cycles from the dispatch of one block to its retirement.
  Cycles time_of(const std::string& body, unsigned warps = 1) {
    return time_of(kernel_with(body, config.sm.warp_size), warps);
  }
  Cycles time_of(const isa::Kernel& kernel, unsigned warps) {
    if (!core) build();
    const isa::Launch launch(kernel, {{1}, {static_cast<Word>(warps * config.sm.warp_size)}},
                             bytes_of(PageTable::kFirstAddress),
                             {++launches, 1, 1, 0, 0, 0, code_id});
    BlockMessage message{BlockMessage::kLaunch, clock.now(), &launch};
    commands.socket.send(message);
    run();
    return retired_at - message.cycle;
  }

  /// What each further repetition of `line` costs. It works on %f0-7 or %r0, which are kept alive.
  double cost_of(const std::string& line, unsigned warps = 1) {
    constexpr unsigned kRepetitions = 64;
    const auto body = [&](unsigned count) {
      std::string text = "mov.u32 %r0, 0; mov.u64 %rd0, %own;";
      for (char i = '0'; i < '8'; ++i) text += std::string("mov.b32 %f") + i + ", %t;";
      return text + repeated(line, count) +
             "st.v4.f32 [%data+4096], {%f0,%f1,%f2,%f3}; st.v4.f32 [%data+4096], "
             "{%f4,%f5,%f6,%f7}; st.u32 [%data+4096], %r0;";
    };
    const Cycles shorter = time_of(body(kRepetitions), warps);
    return static_cast<double>(time_of(body(2 * kRepetitions), warps) - shorter) / kRepetitions;
  }
  double interval(const Param& lanes) const {
    return static_cast<double>(ceil_div(config.sm.warp_size, lanes));
  }
  static double cycles_of(const Param& latency) { return static_cast<double>(latency.value()); }

  Config config;
  GpuOptions options;
  CounterTotals counters;
  PageTable pages;
  Stub<UnitInitiator<BlockMessage>> commands{"commands"};
  PlainMemory memory{
      "memory", kMiB, PlainMemory::Style::kFourPhases, {cycles(0), cycles(kMemoryLatency)}};
  std::optional<Core> core;
  Cycles retired_at = 0;
  std::uint64_t launches = 0;
  std::uint32_t code_id = 0;
};

}  // namespace gputlm::test

#pragma once

#include <deque>
#include <optional>
#include <vector>

#include "modules/sm/async_copy_tracker.h"
#include "modules/sm/cluster_interface.h"
#include "modules/sm/issue_stage.h"
#include "testbenches/support/bench.h"
#include "testbenches/support/ptx.h"

namespace gputlm::test {

/// The classes that make up an SM, without its issue stage, between mock schedulers, a mock L1 and
/// a mock cluster network. Those record the messages that they get.
class SmParts : public sc_core::sc_module {
 public:
  static constexpr unsigned kSmIndex = 3;
  static constexpr Bytes kL1Size = 192 * kKiB;

  SmParts(const sc_core::sc_module_name& name, Clock& clock, const SmConfig& config,
          const FetchConfig& fetch)
      : sc_module(name), window_ticker(clock, [](Cycles) {}), group(config, fetch) {
    for (const auto& subcore : group.subcores) {
      auto& scheduler = schedulers.emplace_back(sc_core::sc_gen_unique_name("scheduler"));
      subcore->to_scheduler.bind(scheduler);
      scheduler.on_message = [this](SchedulerMessage& message) {
        if (message.kind == SchedulerMessage::kSelect)
          message.retry_at = kNever;  // It selects warp 0.
        scheduler_messages.push_back(message);
      };
    }
    to_l1.bind(l1);
    l1.on_message = [this](L1Message& message) {
      message.started_at = message.cycle;
      message.done_at = defers_completions ? kNever : message.cycle + 1;
      message.blocked = is_l1_blocked;
      message.shared = shared_bytes.data();
      l1_messages.push_back(message);
      if (message.access != nullptr) last_access_space = message.access->space;
    };
    to_network.bind(network);
    network.on_message = [this](ClusterMessage& message) { cluster_messages.push_back(message); };
    cluster.connect(to_network);
    tensor_port.socket.bind(tensor_core);
    to_texture_unit.bind(texture_unit);
    to_tma.bind(tma);
  }

  /// The mock L1 completes the operation of `token`.
  void complete_access(std::uint64_t token, Cycles cycle) {
    L1Message completion{L1Message::kCompleted, cycle};
    completion.token = token;
    completion.done_at = cycle;
    l1.send(completion);
  }
  std::vector<BlockMessage::Kind> take_reports() {
    std::vector<BlockMessage::Kind> kinds;
    reports.deliver(kNever - 1, [&](const BlockMessage& report) { kinds.push_back(report.kind); });
    return kinds;
  }

  UnitInitiator<L1Message> to_l1{"to_l1"};
  UnitInitiator<ClusterMessage> to_network{"to_network"};
  UnitTarget<L1Message> l1{"l1"};
  UnitTarget<ClusterMessage> network{"network"};
  UnitTarget<TensorMessage> tensor_core{"tensor_core"};
  UnitInitiator<CoprocessorMessage> to_texture_unit{"to_texture_unit"};
  UnitTarget<CoprocessorMessage> texture_unit{"texture_unit"};
  UnitInitiator<TmaMessage> to_tma{"to_tma"};
  UnitTarget<TmaMessage> tma{"tma"};
  std::deque<UnitTarget<SchedulerMessage>> schedulers;
  std::vector<SchedulerMessage> scheduler_messages;
  std::vector<L1Message> l1_messages;
  std::optional<isa::Space> last_access_space;  // A message's `access` is valid only in the call.
  std::vector<ClusterMessage> cluster_messages;
  std::vector<Byte> shared_bytes = std::vector<Byte>(kKiB);
  bool defers_completions = false;
  bool is_l1_blocked = false;

  Ticker window_ticker;
  ReportQueue reports;
  SubCoreGroup group;
  LoadStoreUnit load_store_unit{to_l1, group, reports, window_ticker, kSmIndex};
  CtaManager cta_manager{group, load_store_unit, reports, kSmIndex, kL1Size};
  AsyncCopyTracker async_copies{load_store_unit, cta_manager};
  ClusterInterface cluster{load_store_unit, cta_manager, window_ticker, kSmIndex};
  FunctionalUnitList functional_units{cta_manager, window_ticker};
  TensorPort tensor_port{functional_units, load_store_unit, 0};
  CoprocessorPort texture_port{functional_units, Stall::kTexture, to_texture_unit, load_store_unit,
                               group};
  TmaPort tma_port{functional_units, to_tma, load_store_unit, cluster};
};

class SmPartsBench : public Bench {
 protected:
  static constexpr Cycles kStartCycle = 100;

  SmPartsBench() {
    fetch.ideal.parse("on");
    sm.emplace("sm", clock, config, fetch);
    sc_core::sc_start(sc_core::SC_ZERO_TIME);
  }

  /// Makes block 0 of a kernel with `body` resident, and returns its first warp.
  WarpSlot& start_block(const std::string& body, const isa::LaunchShape& shape = {{1}, {32}}) {
    kernel = kernel_with(body);
    launch.emplace(kernel, shape, bytes_of(Address{0}), isa::LaunchSetting{1});
    BlockMessage message{BlockMessage::kLaunch, kStartCycle, &*launch};
    message.cluster = {SmParts::kSmIndex, 7};
    EXPECT_TRUE(sm->cta_manager.start_block(message, nullptr, kStartCycle));
    return sm->cta_manager.get_warp(0);
  }
  std::uint32_t find_pc(isa::Opcode opcode) const {
    const auto op = std::find_if(kernel.ops.begin(), kernel.ops.end(),
                                 [opcode](const auto& each) { return each.opcode == opcode; });
    return op - kernel.ops.begin();
  }
  void exit_warp(WarpSlot& slot, Cycles cycle) {
    slot.warp.flow.start(0);
    sm->cta_manager.stop_warp(slot, cycle);
    sm->cta_manager.retire_if_done(*slot.block, cycle);
  }

  SmConfig config;
  FetchConfig fetch;
  isa::Kernel kernel;
  std::optional<isa::Launch> launch;
  std::optional<SmParts> sm;
};

}  // namespace gputlm::test

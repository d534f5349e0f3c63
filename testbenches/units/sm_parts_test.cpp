#include "interconnect/kernel/window_buffer.h"
#include "testbenches/support/sm_parts_bench.h"

namespace gputlm::test {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

TEST(AsyncGroups, AWaitLeavesOnlyTheNewestGroupsIncomplete) {
  AsyncGroups groups;
  const auto first = groups.begin_operation();
  groups.commit();
  const auto second = groups.begin_operation();
  groups.commit();
  const auto uncommitted = groups.begin_operation();
  EXPECT_EQ(groups.wait(2), 0);
  EXPECT_EQ(groups.wait(0), kNever);
  EXPECT_EQ(groups.complete_operation(second, 10), std::nullopt);
  EXPECT_EQ(groups.complete_operation(first, 20), 20);
  EXPECT_EQ(groups.complete_operation(uncommitted, 30), std::nullopt);
}

TEST(AsyncGroups, AWaitEndsWhenTheTimedOperationsOfItsGroupsDo) {
  AsyncGroups groups;
  for (const Cycles done_at : {50, 70, 90}) {
    groups.add_timed_operation(done_at);
    groups.commit();
  }
  EXPECT_EQ(groups.wait(1), 70);
  EXPECT_EQ(groups.wait(0), 90);
}

TEST(AsyncGroups, KeepsTheTimeOfGroupsThatItMerges) {
  AsyncGroups groups;
  groups.add_timed_operation(500);
  for (unsigned i = 0; i < 200; ++i) groups.commit();
  EXPECT_EQ(groups.wait(0), 500);
}

TEST(ReportQueue, DeliversEachMessageOneCycleAfterItsEvent) {
  ReportQueue reports;
  reports.push({BlockMessage::kRetired, 9});
  reports.push_fault({isa::Fault::kTrap, "trap"}, 4);
  std::vector<std::string> faults;
  reports.deliver(5,
                  [&](const BlockMessage& report) { faults.emplace_back(report.fault->what()); });
  EXPECT_THAT(faults, ElementsAre("trap"));
  EXPECT_EQ(reports.get_next_cycle(), 10);
}

using SubCoreTest = SmPartsBench;

TEST_F(SubCoreTest, ChargesABusyPipeToTheWarpAndToTheScheduler) {
  WarpSlot& slot = start_block("mov.b32 %f0, %t; add.f32 %f0, %f0, %f0; st.f32 [%data], %f0;");
  const isa::MicroOp& op = slot.warp.next_op();
  constexpr Cycles kBusyCycles = 7;
  slot.subcore->set_pipe_free_at(op.cost.pipe, kStartCycle + kBusyCycles);
  const Wait result = slot.subcore->occupy_pipes(slot, op, kStartCycle + kBusyCycles + 2, 0);
  EXPECT_EQ(result.until(),
            kStartCycle + kBusyCycles + 2 + sm->group.pipes[index_of(op.cost.pipe)].latency);
  EXPECT_EQ(sm->group.stats.stalls[Stall::kPipeBusy].value(), kBusyCycles);
  EXPECT_EQ(sm->group.stats.stall_not_selected.value(), 2);
  EXPECT_EQ(sm->group.scheduler_stats.stalls[Stall::kPipeBusy].value(), kBusyCycles);
  EXPECT_EQ(sm->group.scheduler_stats.stalls[Stall::kHeld].value(), 2);
}

TEST_F(SubCoreTest, TellsTheSchedulerOfABlockedWarpOnlyWhenItWakes) {
  WarpSlot& slot = start_block("");
  sm->scheduler_messages.clear();
  slot.not_before = {kNever, Stall::kSleep};
  slot.subcore->update_warp_readiness(slot);
  EXPECT_THAT(sm->scheduler_messages, IsEmpty());
  slot.subcore->wake_warp(slot, {kStartCycle + 40, Stall::kSleep});
  ASSERT_EQ(sm->scheduler_messages.size(), 1);
  EXPECT_EQ(sm->scheduler_messages[0].cycle, kStartCycle + 40);
  EXPECT_EQ(sm->group.stats.stalls[Stall::kSleep].value(), 40);
}

struct RecordingClient : LoadStoreUnit::Client {
  void on_access_completed(unsigned warp_slot, std::uint32_t tag,
                           const L1Message& completion) override {
    events.insert(events.end(), {warp_slot, tag, completion.done_at});
  }
  void on_l1_unblocked(Cycles cycle) override { events.push_back(cycle); }
  std::vector<std::uint64_t> events;
};
using LoadStoreUnitTest = SmPartsBench;

TEST_F(LoadStoreUnitTest, RoutesACompletionToTheClientOfItsToken) {
  RecordingClient first;
  RecordingClient second;
  sm->load_store_unit.add_client(first);
  sm->complete_access(LoadStoreUnit::make_token(sm->load_store_unit.add_client(second), 5, 77), 42);
  EXPECT_THAT(first.events, IsEmpty());
  EXPECT_THAT(second.events, ElementsAre(5, 77, 42));
}

TEST_F(LoadStoreUnitTest, StopsTheMemoryPipesWhileTheL1IsBlocked) {
  RecordingClient client;
  sm->load_store_unit.add_client(client);
  start_block("");
  const auto get_memory_pipe_free_at = [&] {
    sm->group.subcores[0]->select_warp(kStartCycle);
    return (*sm->scheduler_messages.back().pipe_free_at)[index_of(isa::Pipe::kMemory)];
  };
  sm->is_l1_blocked = true;
  sm->load_store_unit.advance(110);
  EXPECT_EQ(get_memory_pipe_free_at(), kNever);
  sm->is_l1_blocked = false;
  sm->load_store_unit.advance(150);
  EXPECT_EQ(get_memory_pipe_free_at(), 150);
  EXPECT_THAT(client.events, ElementsAre(150));
}

using CtaManagerTest = SmPartsBench;

TEST_F(CtaManagerTest, AssignsWarpsToSubCoresRoundRobin) {
  start_block("", {{1}, {6 * 32}});
  for (unsigned index = 0; index < 6; ++index) {
    const WarpSlot& slot = sm->cta_manager.get_warp(index);
    EXPECT_EQ(slot.subcore->get_index(), index % config.subcores);
    EXPECT_EQ(slot.index_in_subcore, index / config.subcores);
  }
  EXPECT_NE(sm->cta_manager.find_block(1, 0), nullptr);
  EXPECT_EQ(sm->cta_manager.find_block(1, 1), nullptr);
}

TEST_F(CtaManagerTest, RetiresABlockAfterItsLastAccessAndSettlesItAfterItsWrites) {
  WarpSlot& slot = start_block("");
  BlockSlot& block = *slot.block;
  ++block.outstanding_access_count;
  exit_warp(slot, 120);
  EXPECT_THAT(sm->take_reports(), IsEmpty());
  sm->defers_completions = true;
  sm->cta_manager.end_access(block, 130);
  EXPECT_THAT(sm->take_reports(), ElementsAre(BlockMessage::kRetired));
  EXPECT_EQ(sm->group.stats.active_cycles.value(), 130 - kStartCycle);
  ASSERT_EQ(sm->l1_messages.back().kind, L1Message::kDrain);
  sm->complete_access(sm->l1_messages.back().token, 400);
  EXPECT_THAT(sm->take_reports(), ElementsAre(BlockMessage::kSettled));
}

using AsyncCopyTrackerTest = SmPartsBench;

TEST_F(AsyncCopyTrackerTest, StoresToSharedMemoryAndWakesTheWarpWhenTheLoadCompletes) {
  WarpSlot& slot = start_block(
      ".shared .align 16 .b8 buffer[16]; cp.async.ca.shared.global [buffer], [%data], 4;");
  isa::WarpAccess load;
  const auto id =
      sm->async_copies.start_copy(slot, kernel.ops[find_pc(isa::Opcode::kCopyAsync)], 1, load);
  ++slot.block->outstanding_access_count;
  slot.copy_groups.commit();
  slot.not_before = {slot.copy_groups.wait(0), Stall::kGlobalMemory};
  slot.subcore->update_warp_readiness(slot);
  ASSERT_TRUE(slot.is_blocked);

  sm->complete_access(sm->async_copies.get_token(slot, id), 300);
  EXPECT_EQ(sm->l1_messages.back().kind, L1Message::kAccess);
  EXPECT_EQ(sm->last_access_space, isa::Space::kShared);
  EXPECT_EQ(slot.ready_at, 301);
  EXPECT_EQ(slot.block->outstanding_access_count, 0);
}

using ClusterInterfaceTest = SmPartsBench;

TEST_F(ClusterInterfaceTest, HandlesTheMessagesOfOneCycleInTheOrderOfTheirSenders) {
  start_block("");
  isa::WarpAccess access{};
  access.op = kernel.ops.data();
  for (const unsigned sender : {9, 2}) {
    ClusterMessage request{ClusterMessage::kAccess, 200, sender, SmParts::kSmIndex};
    request.launch = 1;
    request.block = sender == 2 ? 0 : 5;  // Block 5 is not resident.
    request.access = &access;
    sm->network.send(request);
  }
  EXPECT_EQ(sm->cluster.get_next_event(), 200);
  sm->cluster.advance(200);
  ASSERT_EQ(sm->cluster_messages.size(), 2);
  EXPECT_EQ(sm->cluster_messages[0].to, 2);
  EXPECT_EQ(sm->cluster_messages[0].cycle, 201);
  EXPECT_FALSE(sm->cluster_messages[0].has_ended);
  EXPECT_EQ(sm->cluster_messages[1].to, 9);
  EXPECT_TRUE(sm->cluster_messages[1].has_ended);

  sm->cluster.publish(256);
  sm->cluster.publish(512);
  EXPECT_EQ(sm->cluster_messages.size(), 3);  // An empty window is not published.
}

/// A unit whose operations complete `kLatency` cycles after they start.
class FixedLatencyPort : public FunctionalUnitPort {
 public:
  static constexpr Cycles kLatency = 25;
  using FunctionalUnitPort::FunctionalUnitPort;

  void start(WarpSlot& slot, Cycles cycle) {
    slot.scoreboard.reserve_for_memory(slot.warp.next_op(), 1, get_stall_reason());
    id_ = begin_operation({&slot, slot.warp.flow.pc(), true});
    set_next_event(cycle + kLatency);
  }
  const isa::Fault* fault = nullptr;

 private:
  void advance(Cycles cycle) override {
    complete_operation(id_, cycle, cycle, fault);
    set_next_event(kNever);
  }
  OperationId id_ = 0;
};
using FunctionalUnitPortTest = SmPartsBench;

TEST_F(FunctionalUnitPortTest, BlocksTheWarpUntilTheOperationCompletes) {
  FixedLatencyPort port(sm->functional_units, Stall::kRays);
  WarpSlot& slot = start_block("st.u32 [%data], %t;");
  port.start(slot, kStartCycle);
  slot.subcore->update_warp_readiness(slot);
  ASSERT_TRUE(slot.is_blocked);
  ASSERT_EQ(sm->functional_units.get_next_event(), kStartCycle + FixedLatencyPort::kLatency);
  sm->functional_units.advance(kStartCycle + FixedLatencyPort::kLatency);
  EXPECT_EQ(slot.ready_at, kStartCycle + FixedLatencyPort::kLatency);
  EXPECT_EQ(sm->group.stats.stalls[Stall::kRays].value(), FixedLatencyPort::kLatency);
  EXPECT_EQ(sm->functional_units.get_next_event(), kNever);
}

TEST_F(FunctionalUnitPortTest, AFaultIsReportedAndAbortsTheBlock) {
  FixedLatencyPort port(sm->functional_units, Stall::kRays);
  const isa::Fault fault(isa::Fault::kIllegalAddress, "bad node");
  port.fault = &fault;
  WarpSlot& slot = start_block("st.u32 [%data], %t;");
  port.start(slot, kStartCycle);
  sm->functional_units.advance(kStartCycle + FixedLatencyPort::kLatency);
  EXPECT_THAT(sm->take_reports(), ElementsAre(BlockMessage::kFault));
  EXPECT_TRUE(slot.block->block.aborted());
}

TEST_F(FunctionalUnitPortTest, AWgmmaThatCompletesLaterHoldsItsCommitGroup) {
  std::uint32_t token = 0;
  sm->tensor_core.on_message = [&](TensorMessage& message) {
    if (message.kind == TensorMessage::kStart) {
      token = message.token;
      message.done_at = kNever;
      message.next_event = 160;
      return;
    }
    TensorMessage done{nullptr, nullptr, message.cycle, 0, 175};
    done.kind = TensorMessage::kDone;
    done.token = token;
    sm->tensor_core.send(done);
  };
  WarpSlot& slot = start_block("");
  isa::MicroOp wgmma;
  wgmma.products.emplace_back().form = isa::Product::kWarpgroup;
  EXPECT_EQ(sm->tensor_port.start_mma(slot, 0, wgmma, kStartCycle), kStartCycle + 1);
  slot.wgmma_groups.commit();
  slot.not_before = {slot.wgmma_groups.wait(0), Stall::kDependency};
  slot.subcore->update_warp_readiness(slot);
  ASSERT_TRUE(slot.is_blocked);
  ASSERT_EQ(sm->functional_units.get_next_event(), 160);
  sm->functional_units.advance(160);
  EXPECT_EQ(slot.ready_at, 175);

  // The completion may also be reported before the warp waits.
  sm->tensor_port.start_mma(slot, 0, wgmma, kStartCycle);
  slot.wgmma_groups.commit();
  sm->functional_units.advance(160);
  EXPECT_EQ(slot.wgmma_groups.wait(0), 175);
}

TEST_F(FunctionalUnitPortTest, ACoprocessorRetriesARefusedLoadWhenTheL1Unblocks) {
  std::vector<CoprocessorMessage> received;
  sm->texture_unit.on_message = [&](CoprocessorMessage& message) { received.push_back(message); };
  WarpSlot& slot = start_block("st.u32 [%data], %t;");
  sm->texture_port.start_sample(slot, 0, kernel.ops[0], 1, kStartCycle);
  isa::WarpAccess access{};
  const auto request_load = [&](Cycles cycle) {
    CoprocessorMessage load{CoprocessorMessage::kLoad, cycle, received[0].token, 17, &access};
    sm->texture_unit.send(load);
    return load;
  };
  sm->is_l1_blocked = true;
  sm->load_store_unit.advance(105);
  EXPECT_TRUE(request_load(110).is_refused);
  sm->is_l1_blocked = false;
  sm->load_store_unit.advance(140);
  EXPECT_EQ(sm->functional_units.get_next_event(), 140);

  sm->defers_completions = true;
  EXPECT_EQ(request_load(140).done_at, kNever);
  sm->complete_access(sm->l1_messages.back().token, 300);
  EXPECT_EQ(received.back().kind, CoprocessorMessage::kLoaded);
  EXPECT_EQ(received.back().request, 17);
  EXPECT_EQ(received.back().done_at, 300);
}

TEST_F(FunctionalUnitPortTest, AnOperationThatFaultsAsItStartsDoesNotHoldItsBlock) {
  sm->texture_unit.on_message = [](CoprocessorMessage& /*message*/) {
    throw isa::Fault(isa::Fault::kIllegalAddress, "bad handle");
  };
  WarpSlot& slot = start_block("");
  EXPECT_THROW(sm->texture_port.start_sample(slot, 0, kernel.ops[0], 1, kStartCycle), isa::Fault);
  EXPECT_EQ(slot.block->outstanding_access_count, 0);
}

TEST_F(FunctionalUnitPortTest, TheTmaIsPublishedAndInvalidatedOnlyOnceItHasBeenUsed) {
  std::vector<TmaMessage::Kind> kinds;
  std::uint32_t token = 0;
  sm->tma.on_message = [&](TmaMessage& message) {
    kinds.push_back(message.kind);
    if (message.kind == TmaMessage::kStart) token = message.token;
  };
  WarpSlot& slot = start_block("");
  sm->functional_units.publish(128);
  sm->tma_port.start_copy(slot, 0, isa::BulkCopy(), 130);
  sm->functional_units.invalidate(131);
  sm->functional_units.publish(256);
  EXPECT_THAT(kinds,
              ElementsAre(TmaMessage::kStart, TmaMessage::kForgetMaps, TmaMessage::kPublish));

  TmaMessage wake{TmaMessage::kWake, 400};
  sm->tma.send(wake);
  EXPECT_EQ(sm->functional_units.get_next_event(), 400);
  exit_warp(slot, 140);
  EXPECT_THAT(sm->take_reports(), IsEmpty());
  TmaMessage done{TmaMessage::kDone, 400, token};
  sm->tma.send(done);
  EXPECT_THAT(sm->take_reports(), ElementsAre(BlockMessage::kRetired, BlockMessage::kSettled));
}

using IssueStageTest = SmPartsBench;

TEST_F(IssueStageTest, ALoadBlocksItsConsumerUntilTheL1CompletesIt) {
  const std::function<void(const Issued&)> on_issue;
  IssueStage stage({sm->group, sm->load_store_unit, sm->functional_units, sm->cta_manager,
                    sm->async_copies, sm->cluster, sm->reports, clock, on_issue},
                   {});
  WarpSlot& slot = start_block("ld.global.u32 %r0, [%data]; st.global.u32 [%data+4], %r0;");
  sm->defers_completions = true;
  for (unsigned issue_count = 0; !slot.is_blocked; ++issue_count) {
    ASSERT_LT(issue_count, kernel.ops.size());
    const Cycles cycle = sm->group.turns.next().cycle;
    PreloadQueue preloads;
    stage.issue_until(cycle, cycle + 1, preloads);
  }
  EXPECT_EQ(slot.warp.next_op().opcode, isa::Opcode::kStore);
  EXPECT_EQ(slot.stall_reason, Stall::kGlobalMemory);
  sm->complete_access(sm->l1_messages.back().token, 500);
  EXPECT_EQ(slot.ready_at, 500);
}

TEST(WindowBuffer, DeliversEachItemOnceInOrder) {
  WindowBuffer<int> buffer;
  std::vector<int> delivered;
  for (const int item : {3, 1, 2}) buffer.push(item);
  for (unsigned window = 0; window < 2; ++window)
    buffer.publish([&](int item) { delivered.push_back(item); });
  EXPECT_THAT(delivered, ElementsAre(3, 1, 2));
}

}  // namespace
}  // namespace gputlm::test

#pragma once

#include <cstring>
#include <map>
#include <set>
#include <vector>

#include "modules/sampling/sampling_controller.h"
#include "testbenches/support/ptx.h"

namespace gputlm::test {

/// One page of physical memory that grants no direct pointers.
struct TestMemory : isa::UntimedMemory::Backing {
  Byte* direct(Address /*address*/) override { return nullptr; }
  void transfer(bool writes, Address address, Byte* bytes, Bytes size) override {
    Byte* stored = reinterpret_cast<Byte*>(words.data()) + address;
    std::memcpy(writes ? stored : bytes, writes ? bytes : stored, size);
  }
  void note_use(Address address, isa::UntimedMemory::GranuleUse /*use*/) override {
    used_granules.push_back(address);
  }

  std::vector<Word> words = std::vector<Word>(PageTable::kPageBytes / sizeof(Word));
  std::vector<Address> used_granules;
};

/// The parts of a command processor that run grids, without SystemC. There are four mock SMs in two
/// GPCs. Each holds two blocks, and retires a block kBlockCycles after its dispatch.
class GridBench : public testing::Test, private CommandObserver {
 protected:
  static constexpr unsigned kSmCount = 4;
  static constexpr unsigned kWaveSize = 2 * kSmCount;
  static constexpr Cycles kSetupCycles = 50;
  static constexpr Cycles kBlockCycles = 100;
  static constexpr std::uint64_t kBlockInstructions = 50'000;
  static constexpr Address kData = PageTable::kFirstAddress;
  struct GridEnd {
    Cycles cycle;
    KernelProgress progress;  // Its launch is no longer valid.
    bool is_aborted;
  };

  GridBench() {
    config.launch_setup.set(kSetupCycles);
    config.dispatch_interval.set(1);
    pages.map(kData, 0);
  }

  /// Launches `kernel` with blocks of one warp. Launch IDs count from 1.
  Grid& add_grid(Word block_count, Timing timing = Timing::kAll, std::int64_t priority = 0,
                 Word cluster_size = 0) {
    LaunchCommand command{0, {{block_count}, {32}}};
    command.priority = priority;
    if (cluster_size != 0) command.shape.cluster = {cluster_size, 1, 1};
    Grid& grid = scheduler.add_grid({kernel, command.shape, bytes_of(kData), {++launch_count_}},
                                    command, 1, now);
    sampling.plan_launch(grid, timing);
    wakeups_.insert(now);
    return grid;
  }

  /// Ticks only in the cycles that were requested, until there are none.
  void run() {
    while (!wakeups_.empty()) {
      now = wakeups_.extract(wakeups_.begin()).value();
      while (!running_blocks_.empty() && running_blocks_.begin()->first <= now) retire_block();
      sampling.advance(now);
      if (Grid* grid = scheduler.dispatch(now)) sampling.insert_gap_if_due(*grid, now);
      scheduler.remove_finished_grids(now, [this](const Grid& grid) {
        grid_ends[grid.launch.id()] = {now, grid.get_progress(), grid.is_aborted};
        sampling.release_launch(grid);
      });
    }
  }

 private:
  void block_placed(const isa::Launch& launch, std::uint64_t /*block*/, unsigned sm,
                    Cycles cycle) override {
    dispatch_cycles[launch.id()].push_back(cycle);
    dispatch_sms.push_back(sm);
  }
  void handle_message(unsigned sm, BlockMessage& message) {
    if (message.kind == BlockMessage::kCapacity) {
      message.count = kWaveSize / kSmCount;
      message.needed = {1};
      message.available = {message.count};
    } else if (message.kind == BlockMessage::kLaunch) {
      running_blocks_.emplace(message.cycle + kBlockCycles, std::pair(sm, message.launch));
      wakeups_.insert(message.cycle + kBlockCycles);
    } else if (message.kind == BlockMessage::kAbort) {
      aborted_sms.push_back(sm);
    }
  }
  void retire_block() {
    const auto [sm, launch] = running_blocks_.extract(running_blocks_.begin()).mapped();
    for (const auto kind : {BlockMessage::kRetired, BlockMessage::kSettled}) {
      BlockMessage report{kind, now, launch};
      report.retired = {kBlockInstructions, 32 * kBlockInstructions};
      scheduler.handle_report(sm, report);
    }
  }

  std::vector<CommandObserver*> observers_{this};
  std::set<Cycles> wakeups_;
  std::multimap<Cycles, std::pair<unsigned, const isa::Launch*>> running_blocks_;
  std::uint64_t launch_count_ = 0;
  std::function<void(Cycles)> wake_at_ = [this](Cycles cycle) { wakeups_.insert(cycle); };

 protected:
  CommandProcessorConfig config;
  isa::Kernel kernel = kernel_with("add.u32 %r0, %i, 1; st.global.u32 [%own], %r0;");
  PageTable pages;
  TestMemory memory;
  GridScheduler scheduler{
      config,
      Floorplan(kSmCount, 2),
      PolicySettings().make<PlacementPolicy>(config.placement),
      observers_,
      {[this](unsigned sm, BlockMessage& message) { handle_message(sm, message); }, wake_at_}};
  FunctionalExecutor executor{pages, memory, {0, kWaveSize, true}};
  /// At 1 GHz, simulated time is limited to about 10'000 cycles. With no L2 to warm, a time-only
  /// launch skips all of its gaps.
  SamplingController sampling{{Mode::kTimed, kSmCount, 1, 0, TimeBase(1000 * kMHz), 10e-6},
                              scheduler,
                              executor,
                              {wake_at_, [this](const isa::Fault& fault, Cycles cycle) {
                                 faults.push_back(fault);
                                 scheduler.abort_grids(cycle);
                               }}};

  Cycles now = 0;
  std::map<std::uint64_t, std::vector<Cycles>> dispatch_cycles;  // By launch ID, as is the next.
  std::map<std::uint64_t, GridEnd> grid_ends;
  std::vector<unsigned> dispatch_sms;
  std::vector<unsigned> aborted_sms;
  std::vector<isa::Fault> faults;
};

}  // namespace gputlm::test

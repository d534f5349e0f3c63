#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <utility>
#include <vector>

#include "interconnect/control_protocols.h"
#include "interconnect/tlm/ports.h"
#include "interconnect/tlm/unit_socket.h"
#include "modules/command_processor/control_registers.h"
#include "modules/command_processor/deadlock_detector.h"
#include "modules/command_processor/grid_scheduler.h"
#include "modules/command_processor/kernel_table.h"
#include "modules/command_processor/side_band.h"
#include "modules/command_processor/stream_queues.h"
#include "modules/sampling/sampling_controller.h"

namespace gputlm {

/// Executes the host's commands (commands.h): it updates the page table, starts copies on the copy
/// engines and blocks on the SMs, and serves kernels' system calls.
///
/// A command passes from the CommandRing through the StreamQueues to its unit; a launch goes to the
/// GridScheduler. This module adds the sockets, the clock, faults and reset. It also gives the
/// simulation methods of modules/sampling their turns, and their untimed access through to_memory.
class CommandProcessor : public sc_core::sc_module,
                         public SideBand,
                         private isa::UntimedMemory::Backing {
  Wire wire_;

 public:
  TargetPort registers;
  InitiatorPort to_bus;
  InitiatorPort to_memory;  // Only DMI and debug transport.
  std::deque<UnitInitiator<FlushMessage>> to_l2_slices;
  std::deque<UnitInitiator<EngineMessage>> to_copy_engines;  // In the order of CopyMessage::Kind.
  UnitInitiator<ResidencyMessage> to_mmu{"to_mmu"};
  std::deque<UnitInitiator<BlockMessage>> to_sms;
  /// Optional. Called when the level of the interrupt changes.
  std::function<void(bool)> on_interrupt;

  using Config = CommandProcessorConfig;
  /// The rest of the GPU.
  struct Setting {
    Floorplan floorplan;
    unsigned warp_slots;  // Of one SM.
    unsigned copy_engine_count;
    Mode mode;
    unsigned l2_slice_count = 0;  // Excludes external slices.
    isa::IssueRules rules{};
    Bytes memory_size = 0;
    unsigned max_cluster_blocks = 1;
    Cycles max_window = 1;
    Bytes l2_size = 0;
  };

  /// `clock`, `config` and `pages` must outlive the command processor.
  CommandProcessor(const sc_core::sc_module_name& name, Clock& clock, const Config& config,
                   const Setting& setting, PageTable& pages,
                   std::unique_ptr<PlacementPolicy> placement);
  ~CommandProcessor() override;

  /// Observers are called in the order in which they were added.
  void add_observer(CommandObserver& observer) { observers_.push_back(&observer); }
  std::vector<KernelProgress> get_running_kernels();
  /// The same as writing kControlReset.
  void start_reset();
  /// False while a command may make untimed accesses beyond the GPU: in functional mode, once
  /// managed memory has been mapped, and while a launch that may have untimed blocks is running.
  /// A concurrent quantum is suspended before any of those can begin, and before a system call.
  bool is_isolated() const;

  std::deque<isa::Kernel>& kernels() override { return kernel_table_.get_driver_kernels(); }
  isa::SystemCalls& system_calls() override { return executor_.get_system_calls(); }
  const std::optional<isa::Fault>& fault() const override { return fault_; }
  void abort(const isa::Fault& fault) override { raise_fault(fault, clock_.now()); }
  bool has_lost_ring() const override { return has_lost_ring_; }
  bool read_untimed(Address address, Byte* bytes, Bytes size) override {
    return executor_.read_memory(address, bytes, size);
  }
  std::vector<Address> take_page_faults() override;
  std::optional<std::string> detect_deadlock() override;

 private:
  using Command = CommandRing::Command;
  using StartResult = StreamQueues::StartResult;

  ControlRegisters::Callbacks make_register_callbacks();
  void create_unit_sockets();
  void tick(Cycles cycle);

  template <typename Action>
  void run_guarded(Cycles cycle, Action action);
  StartResult start_command(const Command& command, Cycles cycle);
  StartResult start_launch(const Command& command, Cycles cycle);
  StartResult start_load(const Command& command, Cycles cycle);
  StartResult start_copy(const CopyCommand& command, QueueId queue);
  StartResult start_flush(const FlushCommand& command, QueueId queue);
  void execute_immediately(const Command& command, Cycles cycle);
  void execute(const MapCommand& command);
  void execute(const ClaimCommand& command);
  void execute(const MapHostCommand& command);
  void execute(const ResideCommand& command);
  void execute(const TextureCommand& command);
  void write_signal(const SignalCommand& command, Cycles cycle);
  void read_host(Address address, Byte* bytes, Bytes size, QueueId queue, Cycles cycle);

  void handle_host_response(Payload& payload, Cycles cycle);
  void handle_sm_report(unsigned sm, const BlockMessage& report);
  void serve_system_call(unsigned sm, const BlockMessage& call);
  void serve_deferred_system_calls();
  void finish_launch(const Grid& grid, Cycles cycle);
  void finish_load(QueueId queue, Cycles cycle);
  void finish_copy(unsigned engine, const EngineMessage& done);
  void complete_command(QueueId queue);

  void raise_fault(const isa::Fault& fault, Cycles cycle);
  bool is_copying() const;
  bool is_idle();
  void finish_reset();

  Byte* direct(Address address) override;
  void transfer(bool writes, Address address, Byte* bytes, Bytes size) override;
  void note_use(Address address, isa::UntimedMemory::GranuleUse use) override;

  Clock& clock_;
  const Config& config_;
  Setting setting_;
  PageTable& pages_;
  std::vector<CommandObserver*> observers_;

  CommandRing ring_;
  ControlRegisters control_registers_;
  StreamQueues queues_;
  KernelTable kernel_table_;
  isa::Textures textures_;
  GridScheduler scheduler_;
  DeadlockDetector deadlock_detector_;
  FunctionalExecutor executor_;
  SamplingController sampling_;

  Pool pool_;
  unsigned outstanding_host_access_count_ = 0;
  std::vector<std::optional<QueueId>> copying_queues_;  // By copy engine.
  std::optional<QueueId> flushing_queue_;
  std::size_t flushing_slice_count_ = 0;
  std::uint64_t launch_count_ = 0;
  std::optional<isa::Fault> fault_;
  bool is_resetting_ = false;
  bool has_lost_ring_ = false;
  bool has_managed_memory_ = false;
  std::set<std::uint64_t> untimed_launch_ids_;
  std::vector<std::pair<unsigned, BlockMessage>> deferred_system_calls_;  // With their SM's index.
  Ticker ticker_;
  Ticker system_call_ticker_;
};

}  // namespace gputlm

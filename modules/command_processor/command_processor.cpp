#include "modules/command_processor/command_processor.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <utility>

#include "modules/command_processor/command_validation.h"
#include "modules/common/bus_map.h"
#include "modules/common/error.h"
#include "modules/isa/state/warp.h"

namespace gputlm {
namespace {

template <typename Body>
Body decode_valid_body(const CommandRing::Command& command) {
  const auto body = decode_body<Body>(command);
  validate_command(body);
  return body;
}

FunctionalExecutor::Setting make_executor_setting(const CommandProcessor::Setting& setting) {
  const std::uint64_t slot_count =
      std::uint64_t{setting.floorplan.get_sm_count()} * setting.warp_slots;
  const bool is_timed = setting.mode == Mode::kTimed;
  // On a timed GPU, the local memory of untimed warps follows that of the SMs' warps.
  return {is_timed ? slot_count : 0, slot_count, is_timed && setting.l2_slice_count != 0};
}

}  // namespace

CommandProcessor::CommandProcessor(const sc_core::sc_module_name& name, Clock& clock,
                                   const Config& config, const Setting& setting, PageTable& pages,
                                   std::unique_ptr<PlacementPolicy> placement)
    : sc_module(name),
      registers("registers", clock, wire_),
      to_bus("to_bus", clock, wire_),
      to_memory("to_memory", clock, wire_),
      clock_(clock),
      config_(config),
      setting_(setting),
      pages_(pages),
      ring_([this](Address address, Byte* bytes, Bytes size, Cycles cycle) {
        read_host(address, bytes, size, kImmediateQueue, cycle);
      }),
      control_registers_(setting.memory_size, ring_, make_register_callbacks()),
      kernel_table_(setting.rules),
      scheduler_(config, setting.floorplan, std::move(placement), observers_,
                 {[this](unsigned sm, BlockMessage& message) { to_sms[sm].send(message); },
                  [this](Cycles cycle) { ticker_.wake_at(cycle); }}),
      executor_(pages, *this, make_executor_setting(setting)),
      sampling_(
          {setting.mode, setting.floorplan.get_sm_count(), setting.max_window, setting.l2_size,
           clock.get_time_base(), clock.get_max_seconds(), config.timed_flushes},
          scheduler_, executor_,
          {[this](Cycles cycle) { ticker_.wake_at(cycle); },
           [this](const isa::Fault& fault, Cycles cycle) { raise_fault(fault, cycle); }}),
      copying_queues_(setting.copy_engine_count),
      ticker_(clock, [this](Cycles cycle) { tick(cycle); }),
      system_call_ticker_(
          clock, [this](Cycles /*cycle*/) { serve_deferred_system_calls(); },
          Ticker::Phase::kFirst) {
  registers.on_request = [this](Payload& payload, Cycles cycle) {
    registers.respond(payload, cycle + 1, control_registers_.access(payload, cycle));
  };
  registers.on_debug = [this](Payload& payload) {
    return control_registers_.access(payload, clock_.now()) == tlm::TLM_OK_RESPONSE
               ? payload.get_data_length()
               : 0;
  };
  to_bus.on_response = [this](Payload& payload, Cycles cycle) {
    handle_host_response(payload, cycle);
  };
  to_memory.on_invalidate = [this] { executor_.get_memory().forget(); };
  create_unit_sockets();
}

CommandProcessor::~CommandProcessor() = default;

ControlRegisters::Callbacks CommandProcessor::make_register_callbacks() {
  ControlRegisters::Callbacks callbacks;
  callbacks.get_status = [this] {
    return ControlRegisters::Status{!is_idle() || queues_.has_unstarted_commands(), is_resetting_,
                                    fault_ ? &*fault_ : nullptr};
  };
  callbacks.start_reset = [this] { start_reset(); };
  callbacks.raise_fault = [this](const isa::Fault& fault, Cycles cycle) {
    raise_fault(fault, cycle);
  };
  callbacks.on_release = [this](Cycles cycle) { ticker_.wake_at(cycle); };
  callbacks.set_interrupt_level = [this](bool level) {
    if (on_interrupt) clock_.run_serially([this, level] { on_interrupt(level); });
  };
  return callbacks;
}

void CommandProcessor::create_unit_sockets() {
  for (unsigned engine = 0; engine < setting_.copy_engine_count; ++engine) {
    to_copy_engines.emplace_back(fmt::format("to_copy_engine{}", engine).c_str()).on_message =
        [this, engine](const EngineMessage& done) { finish_copy(engine, done); };
  }
  for (unsigned slice = 0; slice < setting_.l2_slice_count; ++slice) {
    to_l2_slices.emplace_back(fmt::format("to_l2_slice{}", slice).c_str()).on_message =
        [this](const FlushMessage& /*done*/) {
          if (--flushing_slice_count_ == 0)
            complete_command(*std::exchange(flushing_queue_, std::nullopt));
        };
  }
  for (unsigned sm = 0; sm < setting_.floorplan.get_sm_count(); ++sm) {
    to_sms.emplace_back(fmt::format("to_sm{}", sm).c_str()).on_message =
        [this, sm](const BlockMessage& report) { handle_sm_report(sm, report); };
  }
}

/// Turns an exception of `action` into a kBadCommand fault.
template <typename Action>
void CommandProcessor::run_guarded(Cycles cycle, Action action) {
  try {
    action();
  } catch (const std::runtime_error& error) {
    raise_fault({isa::Fault::kBadCommand, std::string("in a command: ") + error.what()}, cycle);
  }
}

void CommandProcessor::tick(Cycles cycle) {
  while (ring_.next_cycle() <= cycle) {
    Command command = ring_.take();
    if (command.queue == kImmediateQueue) {
      run_guarded(cycle, [&] { execute_immediately(command, cycle); });
    } else {
      queues_.push_command(std::move(command));
    }
  }
  // The planning of any launch may execute blocks untimed.
  if (clock_.is_concurrent() && (!is_isolated() || fault_ || queues_.may_start_launch(cycle))) {
    clock_.suspend_quantum();
    return ticker_.wake_at(cycle);
  }
  ticker_.wake_at(ring_.next_cycle());
  const bool has_started_command = queues_.start_commands([this, cycle](const Command& command) {
    StartResult result = StartResult::kCompleted;  // If it faults.
    run_guarded(cycle, [&] { result = start_command(command, cycle); });
    return result;
  });
  const bool has_finished_block = sampling_.advance(cycle);
  if (has_started_command || has_finished_block) deadlock_detector_.record_progress();
  if (Grid* grid = scheduler_.dispatch(cycle)) sampling_.insert_gap_if_due(*grid, cycle);
  scheduler_.remove_finished_grids(cycle,
                                   [this, cycle](const Grid& grid) { finish_launch(grid, cycle); });
  if (is_resetting_ && is_idle()) finish_reset();
}

// Starting commands.

CommandProcessor::StartResult CommandProcessor::start_command(const Command& command,
                                                              Cycles cycle) {
  switch (command.kind) {
    case CommandKind::kWait:
      return queues_.start_wait(command.queue, decode_body<WaitCommand>(command));
    case CommandKind::kFlush: return start_flush(decode_body<FlushCommand>(command), command.queue);
    case CommandKind::kCopy:
    case CommandKind::kLaunch:
    case CommandKind::kLoad: break;
    default: execute_immediately(command, cycle); return StartResult::kCompleted;
  }
  if (fault_) return StartResult::kCompleted;
  // A fault can be cleared before the SMs have ended the aborted blocks.
  if (scheduler_.is_aborting()) return StartResult::kStalled;
  if (command.kind == CommandKind::kLaunch) return start_launch(command, cycle);
  if (command.kind == CommandKind::kLoad) return start_load(command, cycle);
  return start_copy(decode_valid_body<CopyCommand>(command), command.queue);
}

CommandProcessor::StartResult CommandProcessor::start_launch(const Command& command, Cycles cycle) {
  const auto body = decode_body<LaunchCommand>(command);
  if (body.is_prepared == 0 && setting_.mode == Mode::kTimed) {
    const Cycles decode_end = queues_.start_decode(command.queue, cycle + config_.launch_decode);
    if (decode_end > cycle) {
      ticker_.wake_at(decode_end);
      return StartResult::kStalled;
    }
  }
  std::vector<Byte> parameters(command.body.begin() + sizeof(body), command.body.end());
  const isa::Kernel& kernel = kernel_table_.get_kernel(body.kernel);
  validate_launch(body, kernel, parameters.size(),
                  {setting_.warp_slots, setting_.max_cluster_blocks});
  const unsigned sm_count = setting_.floorplan.get_sm_count();
  const isa::LaunchSetting setting{
      ++launch_count_,   sm_count,         setting_.warp_slots,
      body.local_memory, body.local_bytes, body.grid_workspace,
      body.kernel,       &textures_,       body.timing == Timing::kSampleOnly};
  const auto read_constants = [this](Address address, std::vector<Byte>& bytes) {
    executor_.get_memory().read(address, bytes.data(), bytes.size());
  };
  Grid& grid =
      scheduler_.add_grid({kernel, body.shape, std::move(parameters), setting, read_constants},
                          body, command.queue, cycle);
  sampling_.plan_launch(grid, body.timing);
  if (body.timing != Timing::kAll || grid.has_functional_blocks())
    untimed_launch_ids_.insert(grid.launch.id());
  for (CommandObserver* observer : observers_) observer->kernel_began(grid.get_progress(), cycle);
  return StartResult::kInProgress;
}

CommandProcessor::StartResult CommandProcessor::start_load(const Command& command, Cycles cycle) {
  const auto body = decode_valid_body<LoadCommand>(command);
  const std::string kernel_name(command.body.begin() + sizeof(body), command.body.end());
  read_host(body.text, kernel_table_.begin_load(command.queue, body, kernel_name), body.text_size,
            command.queue, cycle);
  return StartResult::kInProgress;
}

CommandProcessor::StartResult CommandProcessor::start_copy(const CopyCommand& command,
                                                           QueueId queue) {
  const CopyMessage::Kind kind = command.copy.kind();
  const auto first = static_cast<std::size_t>(kind);
  const std::size_t end = kind == CopyMessage::Kind::kPeer ? copying_queues_.size() : first + 1;
  for (std::size_t engine = first; engine < end; ++engine) {
    if (copying_queues_[engine]) continue;
    copying_queues_[engine] = queue;
    sampling_.record_copy(command.copy);
    for (CommandObserver* observer : observers_)
      observer->copy_began(engine, command.copy, clock_.now());
    EngineMessage start{EngineMessage::kStart, command.copy};
    to_copy_engines[engine].send(start);
    return StartResult::kInProgress;
  }
  return StartResult::kStalled;
}

CommandProcessor::StartResult CommandProcessor::start_flush(const FlushCommand& command,
                                                            QueueId queue) {
  if (flushing_queue_) return StartResult::kStalled;
  if (to_l2_slices.empty()) return StartResult::kCompleted;
  flushing_queue_ = queue;
  flushing_slice_count_ = to_l2_slices.size();
  FlushMessage flush{command.invalidates != 0};
  if (command.invalidates != 0) sampling_.record_l2_invalidation();
  for (auto& slice : to_l2_slices) slice.send(flush);
  return StartResult::kInProgress;
}

void CommandProcessor::execute_immediately(const Command& command, Cycles cycle) {
  switch (command.kind) {
    case CommandKind::kSignal:
      return write_signal(decode_valid_body<SignalCommand>(command), cycle);
    case CommandKind::kReside: return execute(decode_body<ResideCommand>(command));
    case CommandKind::kTexture: return execute(decode_valid_body<TextureCommand>(command));
    default: break;
  }
  executor_.get_memory().forget();  // The remaining commands may make its translations stale.
  switch (command.kind) {
    case CommandKind::kMap: return execute(decode_valid_body<MapCommand>(command));
    case CommandKind::kClaim: return execute(decode_body<ClaimCommand>(command));
    case CommandKind::kMapHost: return execute(decode_valid_body<MapHostCommand>(command));
    case CommandKind::kClearFault: return fault_.reset();
    default:
      throw SimulationError(fmt::format("command kind {} is unknown, or not allowed on queue {}",
                                        static_cast<unsigned>(command.kind), command.queue));
  }
}

void CommandProcessor::execute(const MapCommand& command) {
  const bool unmaps = command.physical_address == PageTable::kUnmapped;
  for (Bytes offset = 0; offset < command.pages * PageTable::kPageBytes;
       offset += PageTable::kPageBytes) {
    kernel_table_.invalidate_variables(command.virtual_address + offset, PageTable::kPageBytes);
    pages_.map(command.virtual_address + offset,
               unmaps ? PageTable::kUnmapped : command.physical_address + offset);
  }
}

void CommandProcessor::execute(const ClaimCommand& command) {
  kernel_table_.invalidate_variables(command.address, command.size);
  pages_.set_allocated(command.address, command.size, command.allocated != 0);
}

void CommandProcessor::execute(const MapHostCommand& command) {
  pages_.map_host(command.virtual_address, command.size, command.bus_address);
  has_managed_memory_ |=
      command.bus_address >= bus::kManaged && command.bus_address != PageTable::kUnmapped;
}

void CommandProcessor::execute(const ResideCommand& command) {
  ResidencyMessage message{ResidencyMessage::kReside, command.bus_address, command.size,
                           command.frame};
  to_mmu.send(message);
}

void CommandProcessor::execute(const TextureCommand& command) {
  textures_.resize(std::max<std::size_t>(textures_.size(), command.handle + 1));
  textures_[command.handle] = command.texture;
}

void CommandProcessor::write_signal(const SignalCommand& command, Cycles cycle) {
  Transaction& write = pool_.take();
  const Signal signal{command.value, clock_.to_picoseconds(cycle)};
  std::memcpy(write.bytes.data(), &signal, sizeof(signal));
  prepare(write, tlm::TLM_WRITE_COMMAND, command.address, write.bytes.data(), sizeof(Signal));
  write.line = command.address;
  ++outstanding_host_access_count_;
  to_bus.send(write, cycle);
}

/// Reads the PTX of the load on `queue`, or the ring if `queue` is kImmediateQueue.
void CommandProcessor::read_host(Address address, Byte* bytes, Bytes size, QueueId queue,
                                 Cycles cycle) {
  Transaction& read = pool_.take();
  prepare(read, tlm::TLM_READ_COMMAND, address, bytes, size);
  read.line = address;
  read.index = queue;
  ++outstanding_host_access_count_;
  to_bus.send(read, cycle);
}

// Responses and completions.

void CommandProcessor::handle_host_response(Payload& payload, Cycles cycle) {
  const auto& access = static_cast<Transaction&>(payload);
  --outstanding_host_access_count_;
  if (!payload.is_response_ok()) {
    raise_fault({isa::Fault::kBusError,
                 fmt::format("in the command processor: address {:#x} answered {}", access.line,
                             payload.get_response_string()),
                 std::nullopt, access.line},
                cycle);
  }
  if (payload.is_write()) {
    if (payload.is_response_ok() && !is_resetting_)
      control_registers_.raise_interrupt(kInterruptSignal);
  } else if (access.index == kImmediateQueue) {
    ring_.on_fetched(payload.is_response_ok(), cycle);
  } else {
    finish_load(access.index, cycle);
  }
  if (payload.is_read() || is_resetting_) ticker_.wake_at(cycle);
  payload.release();
}

void CommandProcessor::handle_sm_report(unsigned sm, const BlockMessage& report) {
  deadlock_detector_.record_progress();
  if (report.kind == BlockMessage::kSystemCall) return serve_system_call(sm, report);
  if (report.kind != BlockMessage::kFault) return scheduler_.handle_report(sm, report);
  if (!scheduler_.is_aborting()) raise_fault(*report.fault, report.cycle);
}

void CommandProcessor::serve_system_call(unsigned sm, const BlockMessage& call) {
  // Its arguments may point to the memory of the host or of another GPU.
  if (clock_.is_concurrent()) {
    clock_.suspend_quantum();
    deferred_system_calls_.emplace_back(sm, call);
    return system_call_ticker_.wake_at(clock_.now());
  }
  try {
    executor_.get_system_calls().execute(*call.op, *call.warp, call.lanes);
  } catch (const isa::Fault& fault) {
    raise_fault(call.warp->locate(fault, *call.op), call.cycle);
  }
  BlockMessage resume{BlockMessage::kResume, call.cycle, nullptr, call.warp->slot()};
  to_sms[sm].send(resume);
}

void CommandProcessor::serve_deferred_system_calls() {
  for (const auto& [sm, call] : std::exchange(deferred_system_calls_, {}))
    serve_system_call(sm, call);
}

void CommandProcessor::finish_launch(const Grid& grid, Cycles cycle) {
  for (CommandObserver* observer : observers_)
    observer->kernel_ended(grid.get_progress(), cycle, grid.is_aborted);
  sampling_.release_launch(grid);
  untimed_launch_ids_.erase(grid.launch.id());
  complete_command(grid.queue);
}

void CommandProcessor::finish_load(QueueId queue, Cycles cycle) {
  const auto write_variable = [this](Address address, std::vector<Byte> bytes) {
    const Bytes size = bytes.size();
    if (!executor_.write_memory(address, std::move(bytes)))
      throw SimulationError(
          fmt::format("Load has a variable of {} bytes at unmapped address {:#x}", size, address));
  };
  if (fault_) {
    kernel_table_.cancel_load(queue);
  } else {
    run_guarded(cycle, [&] { kernel_table_.finish_load(queue, write_variable); });
  }
  complete_command(queue);
}

void CommandProcessor::finish_copy(unsigned engine, const EngineMessage& done) {
  if (done.failed_at) {
    const char* detail =
        setting_.mode == Mode::kTimed ? "" : " by debug transport, which functional mode needs";
    raise_fault(
        {isa::Fault::kBusError,
         fmt::format("in a copy: address {:#x} cannot be accessed{}", *done.failed_at, detail),
         std::nullopt, done.failed_at},
        clock_.now());
  }
  for (CommandObserver* observer : observers_) observer->copy_ended(engine, clock_.now());
  complete_command(*std::exchange(copying_queues_[engine], std::nullopt));
}

void CommandProcessor::complete_command(QueueId queue) {
  queues_.complete_command(queue);
  deadlock_detector_.record_progress();
  ticker_.wake_at(clock_.now());
}

// Faults and reset.

void CommandProcessor::raise_fault(const isa::Fault& fault, Cycles cycle) {
  // Aborting one block can make others fault, so only the first fault is a cause.
  if (fault_) return;
  fault_ = fault;
  if (!is_resetting_) control_registers_.raise_interrupt(kInterruptError);
  scheduler_.abort_grids(cycle);
}

bool CommandProcessor::is_copying() const {
  return std::any_of(copying_queues_.begin(), copying_queues_.end(),
                     [](const std::optional<QueueId>& queue) { return queue.has_value(); });
}

/// Whether no started command and no fetch is in progress.
bool CommandProcessor::is_idle() {
  return scheduler_.get_grids().empty() && ring_.is_idle() && outstanding_host_access_count_ == 0 &&
         !flushing_queue_ && !is_copying();
}

/// No transaction may be abandoned, so this only prevents new ones; finish_reset clears the state.
void CommandProcessor::start_reset() {
  if (std::exchange(is_resetting_, true)) return;
  has_lost_ring_ |= ring_.size != 0;
  ring_.halt();
  queues_.discard_unstarted_commands();
  fault_.reset();
  raise_fault({isa::Fault::kTrap, "the GPU is being reset"}, clock_.now());
  EngineMessage abort{EngineMessage::kAbort};
  for (auto& engine : to_copy_engines) engine.send(abort);
  ResidencyMessage abandon{ResidencyMessage::kAbandon};
  to_mmu.send(abandon);
  control_registers_.clear_interrupts(~std::uint64_t{0});
}

void CommandProcessor::finish_reset() {
  is_resetting_ = false;
  ring_.clear();
  queues_ = {};
  kernel_table_.unload_kernels();
  textures_.clear();
  pages_.clear();
  executor_.get_memory().forget();
  executor_.get_system_calls().heap = {};
  fault_.reset();
  ResidencyMessage forget{ResidencyMessage::kForget};
  to_mmu.send(forget);
  control_registers_.raise_interrupt(kInterruptResetDone);
}

// Queries that take no simulated time.

std::vector<KernelProgress> CommandProcessor::get_running_kernels() {
  std::vector<KernelProgress> kernels;
  for (const Grid& grid : scheduler_.get_grids())
    kernels.push_back(scheduler_.get_live_progress(grid));
  return kernels;
}

bool CommandProcessor::is_isolated() const {
  return setting_.mode == Mode::kTimed && !has_managed_memory_ && untimed_launch_ids_.empty();
}

std::vector<Address> CommandProcessor::take_page_faults() {
  std::vector<Address> faults;
  ResidencyMessage collect{ResidencyMessage::kCollect};
  collect.faults = &faults;
  to_mmu.send(collect);
  return faults;
}

std::optional<std::string> CommandProcessor::detect_deadlock() {
  std::vector<isa::Block*> blocks = scheduler_.get_resident_blocks();
  executor_.append_resident_blocks(blocks);
  const bool has_pending_work = !ring_.is_idle() || is_copying() || queues_.is_decoding();
  return deadlock_detector_.detect_deadlock(scheduler_.get_grids(), blocks, has_pending_work,
                                            clock_.now());
}

// Physical memory, for the FunctionalExecutor.

Byte* CommandProcessor::direct(Address address) {
  tlm::tlm_dmi dmi;
  const bool is_granted = to_memory.direct(address, dmi) &&
                          dmi.get_end_address() >= address + isa::UntimedMemory::kGranule - 1;
  return is_granted ? dmi.get_dmi_ptr() + (address - dmi.get_start_address()) : nullptr;
}

void CommandProcessor::transfer(bool writes, Address address, Byte* bytes, Bytes size) {
  if (to_memory.debug(writes ? tlm::TLM_WRITE_COMMAND : tlm::TLM_READ_COMMAND, address, bytes,
                      size))
    return;
  if (address < PageTable::kBusAperture)
    throw SimulationError(
        fmt::format("device memory does not serve debug transport for {} bytes at physical address "
                    "{:#x}; functional mode, printf and the Load command need it",
                    size, address));
  const Address bus_address = address - PageTable::kBusAperture;
  throw isa::Fault(isa::Fault::kBusError,
                   fmt::format("the bus does not serve debug transport for {} bytes at {:#x}", size,
                               bus_address),
                   std::nullopt, bus_address);
}

void CommandProcessor::note_use(Address address, isa::UntimedMemory::GranuleUse use) {
  std::array<Byte, isa::UntimedMemory::kGranule> marks{};
  for (const unsigned line : SetBits(use.written_lines))
    marks[line * kLineBytes + kWarmModifiedMark] = 1;
  for (const unsigned sector : SetBits(~use.sectors & use.kAllSectors))
    marks[sector * kSectorBytes + kWarmUnusedMark] = 1;
  to_memory.debug(kWarmCommand, address, marks.data(), marks.size());
}

}  // namespace gputlm

#include "platforms/runtime/driver/driver.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "modules/common/text.h"
#include "modules/isa/execution/system_calls.h"
#include "platforms/config/config.h"
#include "platforms/runtime/driver/launch_validation.h"
#include "platforms/runtime/driver/module_loader.h"

namespace gputlm {

Driver::Driver(Host& host, std::vector<SideBand*> gpus, const Config& config)
    : streams(host, std::move(gpus), config),
      memory(host, streams, config),
      config_(config),
      devices_(config.system.gpus),
      module_loader_(std::make_unique<ModuleLoader>(streams, memory, config)) {}

Driver::~Driver() = default;

Driver::Module& Driver::load(Code code, GpuIndex gpu, isa::DeviceCode::Addresses addresses) {
  return module_loader_->load(std::move(code), gpu, std::move(addresses));
}

Driver::Module& Driver::load_ptx(std::vector<isa::ptx::Source> files, GpuIndex gpu) {
  return load({isa::ptx::link_sources(std::move(files)), "there is no cubin"}, gpu);
}

Driver::Module& Driver::load_again(const Module& module, GpuIndex gpu) {
  return module_loader_->load_copy(module, gpu);
}

void Driver::unload(Module& module) { module_loader_->unload(module); }

const Driver::Module* Driver::module_of(const Function& function) const {
  return module_loader_->find_module(function);
}

Driver::Function Driver::function(Module& module, std::string_view name) {
  return module_loader_->get_function(module, name);
}

std::optional<Driver::Variable> Driver::variable(const Module& module, std::string_view name) {
  const std::optional<isa::DeviceCode::Symbol> symbol = module.code.program->find_symbol(name);
  if (!symbol) return std::nullopt;
  return Variable{module.addresses[symbol->variable] + symbol->offset, symbol->size};
}

bool Driver::is_scratch(Address allocation, GpuIndex gpu) const {
  const Device& device = devices_[gpu];
  return allocation == device.local_memory.address ||
         std::count(device.old_local_memory.begin(), device.old_local_memory.end(), allocation) !=
             0 ||
         std::any_of(device.grid_workspaces.begin(), device.grid_workspaces.end(),
                     [&](const auto& workspace) { return workspace.second == allocation; });
}

Driver::Function Driver::add_kernel(isa::Kernel kernel, GpuIndex gpu) {
  return module_loader_->add_kernel(std::move(kernel), gpu);
}

void Driver::set_recording(const Function& function,
                           std::shared_ptr<const isa::Recording> recording) {
  streams.side_band(function.gpu).kernels()[function.index].recording = std::move(recording);
}

void Driver::launch(const Launch& launch, StreamId stream) {
  check_launch(launch);
  const std::uint64_t number = launches_++;
  const Timing timing = timing_of ? timing_of(launch, number) : Timing::kAll;
  around_launch ? around_launch(launch, number, [&] { submit(launch, stream, timing, number); })
                : submit(launch, stream, timing, number);
}

void Driver::submit(const Launch& launch, StreamId stream, Timing timing, std::uint64_t number) {
  const Function& function = launch.function;
  Device& device = devices_[function.gpu];
  provide_local_memory(function);
  if (function.kernel->uses_heap && !device.has_heap) {
    const Bytes size = device.limits.heap;
    streams.side_band(function.gpu)
        .system_calls()
        .heap.add_range(allocate_for(function, std::max<Bytes>(size, 1), "heap"), size);
    device.has_heap = true;
  }
  streams.hand_over(stream, function.gpu, [&](StreamId own) {
    if (launch.sequence && *launch.sequence) streams.wait_in(own, **launch.sequence);
    const Address workspace = launch.cooperative ? grid_workspace(function, own) : 0;
    streams.submit(
        own,
        LaunchCommand{function.index, get_effective_shape(launch),
                      streams.is_free_of_charge() ? 1U : 0U, timing, device.local_memory.address,
                      device.local_memory.size, workspace, streams.priority(own)},
        launch.parameters);
    if (on_launch_queued) on_launch_queued(number, own);
    if (launch.sequence) *launch.sequence = streams.end_of(own);
  });
}

void Driver::check_launch(const Launch& launch) {
  try {
    validate_launch(launch, config_);
  } catch (const LaunchError&) {
    ++refused_launches_;
    throw;
  }
}

Address Driver::allocate_for(const Function& function, Bytes size, const char* purpose) {
  if (const std::optional<Address> address = memory.allocate(size, function.gpu)) return *address;
  ++refused_launches_;
  throw LaunchError(LaunchError::Cause::kMemory,
                    fmt::format("cannot launch {}: no room in device memory for {} bytes of {}",
                                demangle(function.kernel->name), size, purpose));
}

/// All kernels share one area, in which each warp slot has the same room.
void Driver::provide_local_memory(const Function& function) {
  const isa::Kernel& kernel = *function.kernel;
  Variable& local_memory = devices_[function.gpu].local_memory;
  // Frames here are larger than a compiler's, so a stack that is enough for it must grow.
  constexpr Bytes kStackAllowance = 4;
  const Bytes stack = kernel.needs_stack ? kStackAllowance * limits(function.gpu).stack : 0;
  const Bytes size = round_up(std::min(kernel.local_bytes + stack, kMaxLocalBytes), sizeof(Word));
  if (size <= local_memory.size) return;
  // Kernels may still use the old area. Waiting for them could deadlock, so that is the last
  // resort.
  std::vector<Address>& old = devices_[function.gpu].old_local_memory;
  if (local_memory.size != 0) old.push_back(std::exchange(local_memory, {0, 0}).address);
  const Bytes total =
      size * config_.sm.warp_size * config_.sm.max_warps * config_.sm.count * (timing_of ? 2 : 1);
  if (!old.empty() &&
      memory.device(function.gpu).free_bytes() < std::max(2 * total, config_.dram.size / 2)) {
    streams.synchronize_gpu(function.gpu);
    for (const Address address : std::exchange(old, {})) memory.free(address);
  }
  local_memory = {allocate_for(function, total, "local memory"), size};
}

/// Cooperative groups keep a grid's barrier here, and leave it ready for the next.
Address Driver::grid_workspace(const Function& function, StreamId stream) {
  std::map<StreamId, Address>& workspaces = devices_[function.gpu].grid_workspaces;
  constexpr Bytes kWorkspaceBytes = 8;
  if (workspaces.count(stream) == 0) {
    const Address address = allocate_for(function, kWorkspaceBytes, "grid barrier");
    memory.fill(stream, {workspaces[stream] = address}, 0, kWorkspaceBytes);
  }
  return workspaces[stream];
}

std::optional<isa::Fault> Driver::fault() const {
  const std::optional<GpuIndex> gpu = streams.faulted_gpu();
  std::optional<isa::Fault> fault = gpu ? streams.side_band(*gpu).fault() : std::nullopt;
  if (!fault) return fault;
  std::string text =
      (devices_.size() > 1 ? fmt::format("on device {} ", *gpu) : "") + fault->what();
  if (fault->address && fault->kind != isa::Fault::kBusError)
    text += "\n  " + memory.describe(*fault->address, *gpu);
  return isa::Fault(fault->kind, text, fault->lane, fault->address);
}

void Driver::reset(GpuIndex gpu, const std::set<Address>& kept) {
  streams.synchronize_gpu(gpu);
  const bool had_fault = streams.faulted_gpu().has_value();
  streams.clear_fault();
  if (had_fault && on_fault_cleared) on_fault_cleared();
  module_loader_->unload_all(gpu);
  memory.free_all(gpu, kept);
  streams.side_band(gpu).system_calls().heap = {};
  devices_[gpu] = {};
}

}  // namespace gputlm

#include "platforms/gpu/gpu.h"

#include <fmt/core.h>

#include "interconnect/crossbar.h"
#include "interconnect/noc/hub.h"
#include "interconnect/tlm/bridge.h"
#include "modules/command_processor/command_processor.h"
#include "modules/copy_engine/copy_engine.h"
#include "modules/mmu/mmu.h"
#include "modules/mmu/tlb_stage.h"
#include "modules/sampling/copy_sampler.h"
#include "platforms/gpu/copy_sampler_counters.h"
#include "platforms/gpu/external_unit_counters.h"
#include "platforms/gpu/gpc.h"
#include "platforms/gpu/kernel_recorder.h"
#include "platforms/gpu/memory_partition.h"
#include "platforms/gpu/memory_window_runner.h"
#include "platforms/gpu/parallel_runner.h"

namespace gputlm {
namespace {

/// The indices of the crossbar's inputs. The L1 of SM n has input n.
struct CrossbarInputs {
  explicit CrossbarInputs(const Config& config)
      : command_processor(config.sm.count),
        first_tma(first_copy_engine + config.copy_engine.engines()) {}

  unsigned command_processor;
  unsigned hub = command_processor + 1;
  unsigned mmu = hub + 1;
  unsigned first_copy_engine = mmu + 1;
  unsigned first_tma;  // One for each SM, if the SMs have TMAs.
};

std::vector<Crossbar::Input> describe_crossbar_inputs(const BuildContext& context) {
  const Config& config = context.config;
  const CrossbarInputs indices(config);
  std::vector<Crossbar::Input> inputs(indices.hub, {config.crossbar.width});
  for (unsigned sm = 0; sm < config.sm.count; ++sm) inputs[sm].gpc = context.floorplan.get_gpc(sm);
  inputs.resize(indices.first_copy_engine, {config.hub.width});
  inputs.resize(indices.first_tma, {config.copy_engine.width});
  for (unsigned sm = 0; sm < config.sm.count && config.tma.width != 0; ++sm)
    inputs.push_back(inputs[sm]);
  return inputs;
}

void validate_left_out_parts(const Config& config, const GpuOptions& options) {
  for (const Part part : {Part::kScheduler, Part::kTensorCore})
    options.require_below(part, config.sm.count * config.sm.subcores);
  for (const Part part : {Part::kL1, Part::kTextureUnit, Part::kRtCore})
    options.require_below(part, config.sm.count);
  for (const Part part : {Part::kL2, Part::kMemory})
    options.require_below(part, config.dram.channels);
}

}  // namespace

Gpu::Gpu(const sc_core::sc_module_name& name, const Config& config, const GpuOptions& options,
         const Attachment& attachment)
    : sc_module(name),
      config_(attachment.index == 0 ? reported_if_invalid(config) : config),
      options_(options),
      index_(attachment.index),
      floorplan_(config_.make_floorplan()),
      clock_("clock", config_.gpu.clock),
      pages_(static_cast<PageTable::Checking>(config_.gpu.bounds.value())) {
  validate_left_out_parts(config_, options_);
  // Within a cycle, units run in the order of their construction, so that order affects results.
  // The statistics list counters in the order of their registration.
  const BuildContext context{clock_, config_, options_, pages_, counters_, floorplan_};
  build_command_processor(context);
  build_interconnect(context, attachment.nvlinks);
  bind_links(attachment.nvlinks.port_count);
  build_cores(context);
  counters_.add("crossbar", crossbar_->stats());
  build_memory(context);
  build_memory_runner();
  build_copy_engines();
  counters_.add("mmu", mmu_->stats());
  counters_.add("tlb", tlb_stage_->get_stats());
}

Gpu::~Gpu() = default;

void Gpu::build_command_processor(const BuildContext& context) {
  KernelRecorder::Callbacks callbacks;
  callbacks.on_record = [this](const KernelRecord& record) {
    const std::size_t index = &record - records().data();
    if (on_kernel) clock_.run_serially([this, index] { on_kernel(records()[index]); });
  };
  callbacks.raise_fault = [this](const isa::Fault& fault) { command_processor_->abort(fault); };
  recorder_ = std::make_unique<KernelRecorder>(clock_, counters_, config_.max_window(),
                                               std::move(callbacks));

  CommandProcessor::Setting setting{floorplan_, static_cast<unsigned>(config_.sm.max_warps),
                                    config_.copy_engine.engines(), options_.mode};
  for (unsigned slice = 0; slice < floorplan_.get_slice_count(); ++slice)
    setting.l2_slice_count += options_.leaves_out(Part::kL2, slice) ? 0 : 1;
  setting.rules = config_.issue_rules();
  setting.memory_size = config_.dram.size;
  setting.max_cluster_blocks = config_.cluster.max_blocks;
  setting.max_window = config_.max_window();
  setting.l2_size = config_.l2.size;
  command_processor_ = std::make_unique<CommandProcessor>(
      "command_processor", clock_, config_.command_processor, setting, pages_,
      context.make_policy<PlacementPolicy>(config_.command_processor.placement));
  command_processor_->add_observer(*recorder_);
}

void Gpu::build_interconnect(const BuildContext& context, const NvLinkPorts& nvlinks) {
  mmu_ = std::make_unique<Mmu>("mmu", clock_, config_.mmu);
  tlb_stage_ = std::make_unique<TlbStage>(config_.tlb, floorplan_);
  hub_ = std::make_unique<Hub>("hub", clock_, config_.hub, nvlinks, config_.copy_engine.engines(),
                               config_.copy_engine.link_width);
  crossbar_ = std::make_unique<Crossbar>(
      "crossbar", clock_, config_.crossbar, describe_crossbar_inputs(context),
      floorplan_.get_slice_count(),
      Crossbar::Aperture{config_.dram.size, PageTable::kBusAperture, config_.hub.width},
      context.make_policy<SliceMappingPolicy>(config_.crossbar.mapping));
  if (!config_.tlb.ideal) crossbar_->set_request_stage(*tlb_stage_);
  crossbar_->intercept(PageTable::kBusAperture + bus::kManaged,
                       [this](Request& request) { mmu_->translate(request); });

  const CrossbarInputs inputs(config_);
  command_processor_->to_memory.bind(crossbar_->inputs[inputs.command_processor]);
  command_processor_->to_mmu.bind(mmu_->from_command_processor);
  command_processor_->to_bus.bind(hub_->from_command_processor());
  mmu_->replayed.bind(crossbar_->inputs[inputs.mmu]);
  mmu_->to_host.bind(hub_->from_mmu());
  crossbar_->outputs.back().bind(hub_->from_crossbar());
  hub_->to_crossbar().bind(crossbar_->inputs[inputs.hub]);
  hub_->to_registers().bind(command_processor_->registers);
  hub_->to_mmu().bind(mmu_->faulting);
}

void Gpu::bind_links(unsigned nvlink_port_count) {
  const auto bridge_if_external = [this](InitiatorPort& port) -> InitiatorPort& {
    return options_.leaves_out(Part::kLink) ? add_bridge(port) : port;
  };
  from_pcie.bind(hub_->from_pcie());
  bridge_if_external(hub_->to_pcie()).bind(to_pcie);
  for (unsigned port = 0; port < nvlink_port_count; ++port) {
    from_nvlink.emplace_back(fmt::format("from_nvlink{}", port).c_str())
        .bind(hub_->from_nvlink(port));
    bridge_if_external(hub_->to_nvlink(port))
        .bind(to_nvlink.emplace_back(fmt::format("to_nvlink{}", port).c_str()));
  }
}

void Gpu::build_cores(const BuildContext& context) {
  for (unsigned gpc = 0; gpc < floorplan_.get_gpc_count(); ++gpc)
    gpcs_.push_back(std::make_unique<Gpc>(fmt::format("gpc{}", gpc).c_str(), context, gpc));
  parallel_runner_ = std::make_unique<ParallelRunner<Core>>(options_.threads.get());
  const unsigned first_tma_input = CrossbarInputs(config_).first_tma;
  for (unsigned index = 0; index < floorplan_.get_sm_count(); ++index) {
    Core& core = get_core(index);
    parallel_runner_->add_unit(core);
    command_processor_->to_sms[index].bind(core.sm.from_command_processor);
    if (core.l1) core.l1->to_l2.bind(crossbar_->inputs[index]);
    tlb_stage_->assign_input(index, index);
    count_external_units(context, index, core.sm, crossbar_->inputs[index]);
    if (!core.tma) continue;
    core.tma->to_l2.bind(crossbar_->inputs[first_tma_input + index]);
    tlb_stage_->assign_input(first_tma_input + index, index);
  }
}

void Gpu::build_memory(const BuildContext& context) {
  auto flush_socket = command_processor_->to_l2_slices.begin();
  for (unsigned index = 0; index < floorplan_.get_slice_count(); ++index) {
    auto partition = std::make_unique<MemoryPartition>(
        context, index, crossbar_->outputs[index],
        [this](InitiatorPort& port) -> InitiatorPort& { return add_bridge(port); });
    partition->bind_partners(floorplan_, memory_partitions_);
    if (partition->has_l2_slice()) partition->bind_flush_socket(*flush_socket++);
    memory_partitions_.push_back(std::move(partition));
  }
}

void Gpu::build_memory_runner() {
  const Cycles window = MemoryWindowRunner::choose_window(config_, options_);
  if (window == 1) return;
  memory_runner_ = std::make_unique<MemoryWindowRunner>(clock_, window, *crossbar_, floorplan_,
                                                        memory_partitions_, options_.threads.get());
  counters_.on_update = [this] { memory_runner_->run_to_current_cycle(); };
}

void Gpu::build_copy_engines() {
  const unsigned first_input = CrossbarInputs(config_).first_copy_engine;
  for (unsigned index = 0; index < config_.copy_engine.engines(); ++index) {
    CopyEngine& engine = *copy_engines_.emplace_back(
        std::make_unique<CopyEngine>(fmt::format("copy_engine{}", index).c_str(), clock_,
                                     config_.copy_engine, pages_, options_.mode));
    LineSplitter& splitter = *copy_splitters_.emplace_back(
        std::make_unique<LineSplitter>(fmt::format("copy_splitter{}", index).c_str(), clock_,
                                       config_.copy_engine.width, TargetPort::kUnlimited));
    command_processor_->to_copy_engines[index].bind(engine.from_command_processor);
    engine.to_bus.bind(hub_->from_copy_engine(index));
    engine.to_memory.bind(splitter.in);
    splitter.out.bind(crossbar_->inputs[first_input + index]);
    counters_.add("copy_engine", engine.stats());
  }
  // External parts may lack debug transport, and their counters cannot be extrapolated.
  if (!options_.copy_sampler || !options_.left_out.empty()) return;
  CopySampler& sampler = *options_.copy_sampler;
  for (const auto& engine : copy_engines_) engine->set_planner(sampler);
  add_observer(sampler);
  register_counters(sampler, counters_, clock_.per_cycle(config_.dram.peak_bytes_per_second()));
}

/// Returns the output of a new bridge behind `port`.
InitiatorPort& Gpu::add_bridge(InitiatorPort& port) {
  const std::string bridge_name = fmt::format("bridge{}", bridges_.size());
  Bridge& bridge = *bridges_.emplace_back(std::make_unique<Bridge>(bridge_name.c_str(), clock_));
  port.bind(bridge.in);
  counters_.add("bridge", bridge.stats());
  return bridge.out;
}

Core& Gpu::get_core(unsigned index) {
  if (index >= floorplan_.get_sm_count())
    throw InputError(
        fmt::format("there is no SM {}; sm.count is {}", index, floorplan_.get_sm_count()));
  return gpcs_[floorplan_.get_gpc(index)]->cores[floorplan_.get_index_in_gpc(index)];
}

MemoryPartition& Gpu::get_memory_partition(unsigned index) {
  if (index >= memory_partitions_.size())
    throw InputError(fmt::format("there is no L2 slice or DRAM channel {}; dram.channels is {}",
                                 index, memory_partitions_.size()));
  return *memory_partitions_[index];
}

Sm& Gpu::sm(unsigned index) { return get_core(index).sm; }

tlm::tlm_target_socket<>& Gpu::l1_socket(unsigned sm) {
  if (get_core(sm).l1)
    throw InputError(
        fmt::format("L1 {0} has not been left out; use leave_out(Part::kL1, {0})", sm));
  return crossbar_->inputs[sm];
}
tlm::tlm_initiator_socket<>& Gpu::l2_socket(unsigned slice) {
  return get_memory_partition(slice).get_l2_socket();
}
tlm::tlm_initiator_socket<>& Gpu::memory_socket(unsigned channel) {
  return get_memory_partition(channel).get_memory_socket();
}
Bytes Gpu::channel_capacity() const { return MemoryPartition::get_capacity(config_); }

std::function<void(bool)>& Gpu::on_interrupt() { return command_processor_->on_interrupt; }
void Gpu::reset() { command_processor_->start_reset(); }
SideBand& Gpu::side_band() { return *command_processor_; }
bool Gpu::is_isolated() const {
  // An ideal L1 uses debug transport, and all GPUs share the copy sampler.
  return !config_.l1.ideal && !options_.copy_sampler && command_processor_->is_isolated();
}
void Gpu::add_observer(CommandObserver& observer) {
  clock_.require_kernel_thread();
  command_processor_->add_observer(observer);
}
std::vector<KernelProgress> Gpu::running_kernels() {
  return command_processor_->get_running_kernels();
}
const std::vector<KernelRecord>& Gpu::records() const { return recorder_->get_records(); }
const ActiveTotals& Gpu::in_kernels() const { return recorder_->get_active_totals(); }

void Gpu::close_records() {
  // Busy SMs have run to the end of their window.
  const Cycles end = recorder_->get_window_end(clock_.now());
  for (unsigned index = 0; index < floorplan_.get_sm_count(); ++index)
    sm(index).finalize_stats(end);
  recorder_->close_records(running_kernels(), end);
}

}  // namespace gputlm

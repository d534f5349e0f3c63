#include "modules/sm/sm.h"

#include <algorithm>
#include <utility>

namespace gputlm {

Sm::Sm(const sc_core::sc_module_name& name, Clock& clock, const Config& config,
       const FetchConfig& fetch, const Setting& setting)
    : sc_module(name),
      setting_(setting),
      window_ticker_(clock, [this](Cycles cycle) { run_window(cycle); }),
      report_ticker_(clock, [this](Cycles cycle) { send_reports(cycle); }),
      subcore_group_(config, fetch),
      load_store_unit_(to_l1, subcore_group_, reports_, window_ticker_, setting.index),
      cta_manager_(subcore_group_, load_store_unit_, reports_, setting.index, setting.l1_size),
      async_copies_(load_store_unit_, cta_manager_),
      cluster_(load_store_unit_, cta_manager_, window_ticker_, setting.index),
      functional_units_(cta_manager_, window_ticker_),
      issue_stage_({subcore_group_, load_store_unit_, functional_units_, cta_manager_,
                    async_copies_, cluster_, reports_, clock, on_issue},
                   make_ports()) {
  from_command_processor.on_message = [this](BlockMessage& message) { on_command(message); };
  if (setting.has_cluster_network) cluster_.connect(to_cluster.emplace("to_cluster"));
}

Sm::~Sm() = default;

IssueStage::Ports Sm::make_ports() {
  const auto make_coprocessor_port = [this](auto& socket, const char* name, Stall reason) {
    return std::make_unique<CoprocessorPort>(functional_units_, reason, socket.emplace(name),
                                             load_store_unit_, subcore_group_);
  };
  IssueStage::Ports ports;
  if (setting_.has_tma)
    ports.tma = std::make_unique<TmaPort>(functional_units_, to_tma.emplace("to_tma"),
                                          load_store_unit_, cluster_);
  if (setting_.has_texture_unit)
    ports.texture_unit = make_coprocessor_port(to_texture_unit, "to_texture_unit", Stall::kTexture);
  if (setting_.has_rt_core)
    ports.rt_core = make_coprocessor_port(to_rt_core, "to_rt_core", Stall::kRays);
  for (unsigned subcore = 0; subcore < subcore_group_.subcores.size(); ++subcore)
    ports.tensor_cores.push_back(
        std::make_unique<TensorPort>(functional_units_, load_store_unit_, subcore));
  return ports;
}

void Sm::on_command(BlockMessage& message) {
  if (message.kind == BlockMessage::kCapacity) return cta_manager_.report_capacity(message);
  if (message.kind == BlockMessage::kWarmCode)
    return subcore_group_.fetch.warm_instructions(*message.code_ids);
  if (message.kind == BlockMessage::kInspect)
    return cta_manager_.list_resident_blocks(*message.blocks);
  commands_.push(message.cycle + subcore_group_.config.launch_latency, message);
  window_ticker_.wake_at(commands_.next_cycle());
}

void Sm::execute_command(const BlockMessage& message, Cycles cycle) {
  if (message.kind == BlockMessage::kLaunch) {
    InstructionCounts* const counts = counts_for ? counts_for(message.launch->kernel()) : nullptr;
    if (cta_manager_.start_block(message, counts, cycle)) functional_units_.invalidate(cycle);
  } else if (message.kind == BlockMessage::kResume) {
    WarpSlot& slot = cta_manager_.get_warp(message.index);
    slot.subcore->wake_warp(slot, {cycle, Stall::kSleep});
  } else {
    cta_manager_.abort_all_blocks(cycle);
  }
}

inline Cycles Sm::get_next_event() const {
  return std::min({load_store_unit_.get_next_event(), functional_units_.get_next_event(),
                   commands_.next_cycle(), cluster_.get_next_event(),
                   subcore_group_.turns.next().cycle});
}

void Sm::run_until(Cycles end, PreloadQueue& preloads) {
  for (Cycles cycle = get_next_event(); cycle < end; cycle = get_next_event()) {
    preloads.step();
    if (load_store_unit_.get_next_event() == cycle) load_store_unit_.advance(cycle);
    if (functional_units_.get_next_event() == cycle) functional_units_.advance(cycle);
    while (commands_.next_cycle() == cycle) execute_command(commands_.pop(), cycle);
    cluster_.advance(cycle);
    issue_stage_.issue_until(
        cycle, std::min({end, commands_.next_cycle(), cluster_.get_next_event()}), preloads);
  }
}

void Sm::run_ahead_to(Cycles end, PreloadQueue& preloads) noexcept {
  try {
    run_until(end, preloads);
  } catch (...) {
    deferred_exception_ = std::current_exception();
  }
}

void Sm::run_window(Cycles start) {
  const auto get_next_multiple = [start](Cycles step) { return start - start % step + step; };
  const Cycles end =
      std::min(get_next_multiple(setting_.window), get_next_multiple(setting_.max_window));
  if (before_window && setting_.window > 1) before_window(end);
  if (deferred_exception_) std::rethrow_exception(std::exchange(deferred_exception_, nullptr));
  PreloadQueue no_preloads;
  run_until(end, no_preloads);
  publish_window(end);
}

/// Only here does the SM touch the rest of the simulation.
void Sm::publish_window(Cycles end) {
  if (deferred_exception_) return;
  load_store_unit_.publish(end);
  functional_units_.publish(end);
  cluster_.publish(end);
  report_ticker_.wake_at(reports_.get_next_cycle());
  window_ticker_.cancel();
  window_ticker_.wake_at(get_next_event());
}

void Sm::list_fixed_state(PreloadQueue& queue) const {
  to_l1.list_fixed_state(queue);
  queue.add_members(setting_, reports_);
  subcore_group_.list_fixed_state(queue);
  queue.add_members(load_store_unit_, deferred_exception_);
}

void Sm::list_tensor_state(PreloadQueue& queue) const {
  for (unsigned subcore = 0; subcore < subcore_group_.subcores.size(); ++subcore)
    issue_stage_.get_tensor_port(subcore).list_fixed_state(queue);
}

void Sm::preload_slots(Cycles end, PreloadQueue& queue) {
  cta_manager_.preload_resident_blocks(queue);
  for (const auto& subcore : subcore_group_.subcores) subcore->preload_slots(end, queue);
  if (commands_.next_cycle() < end) cta_manager_.preload_free_slots(queue);
}

void Sm::preload_operands(Cycles end, PreloadQueue& queue) {
  subcore_group_.fetch.preload_window(queue);
  for (const auto& subcore : subcore_group_.subcores) subcore->preload_operands(end, queue);
  if (commands_.next_cycle() < end) cta_manager_.preload_free_slot_storage(queue);
}

void Sm::send_reports(Cycles cycle) {
  reports_.deliver(cycle, [this](BlockMessage& message) { from_command_processor.send(message); });
  report_ticker_.wake_at(reports_.get_next_cycle());
}

}  // namespace gputlm

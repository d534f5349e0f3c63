#include "platforms/gpu/gpc.h"

#include <fmt/core.h>

namespace gputlm {
namespace {

Cycles window_of(const BuildContext& context, unsigned sm) {
  const GpuOptions& options = context.options;
  const unsigned subcores = context.config.sm.subcores;
  bool has_foreign_unit = options.leaves_out(Part::kL1, sm) ||
                          options.leaves_out(Part::kTextureUnit, sm) ||
                          options.leaves_out(Part::kRtCore, sm);
  for (unsigned subcore = sm * subcores; subcore < (sm + 1) * subcores; ++subcore)
    has_foreign_unit |= options.leaves_out(Part::kScheduler, subcore) ||
                        options.leaves_out(Part::kTensorCore, subcore);
  const Cycles longest = context.config.max_window();
  return has_foreign_unit ? 1 : options.window == 0 ? longest : std::min(options.window, longest);
}

}  // namespace

Core::Core(const sc_core::sc_module_name& name, const BuildContext& context, unsigned index)
    : sc_module(name),
      sm("sm", context.clock, context.config.sm, context.config.fetch,
         {index, context.config.l1.size, context.config.max_window(), window_of(context, index),
          context.config.tma.width != 0, context.config.cluster.exists(), true,
          context.config.rt.exists()}) {
  const Config& config = context.config;
  context.counters.add("sm", sm.stats());
  context.counters.add("scheduler", sm.scheduler_stats());
  context.counters.add("pipe", sm.pipe_stats());
  context.counters.add("fetch", sm.fetch_stats());
  for (unsigned subcore = 0; subcore < config.sm.subcores; ++subcore) {
    const unsigned number = index * config.sm.subcores + subcore;
    if (!context.options.leaves_out(Part::kScheduler, number)) {
      WarpScheduler& scheduler =
          schedulers.emplace_back(fmt::format("scheduler{}", subcore).c_str(),
                                  context.make_policy<SchedulingPolicy>(config.scheduler.policy));
      sm.to_scheduler(subcore).bind(scheduler.from_sm);
      sm.bind_selector(subcore, scheduler.get_selector());
    }
    if (context.options.leaves_out(Part::kTensorCore, number)) continue;
    TensorCore& tensor_core =
        tensor_cores.emplace_back(fmt::format("tensor_core{}", subcore).c_str(), config.tensor);
    sm.to_tensor_core(subcore).bind(tensor_core.from_sm);
    context.counters.add("tensor", tensor_core.stats());
  }
  if (sm.to_texture_unit && !context.options.leaves_out(Part::kTextureUnit, index)) {
    sm.to_texture_unit->bind(texture_unit.emplace("texture_unit", config.texture).from_sm);
    context.counters.add("texture", texture_unit->stats());
  }
  if (sm.to_rt_core && !context.options.leaves_out(Part::kRtCore, index)) {
    sm.to_rt_core->bind(rt_core.emplace("rt_core", config.rt).from_sm);
    context.counters.add("rt", rt_core->stats());
  }
  if (sm.to_tma) {
    tma.emplace("tma", context.clock, config.tma, config.l1.fill_latency, context.pages);
    sm.to_tma->bind(tma->from_sm);
    context.counters.add("tma", tma->stats());
  }
  if (context.options.leaves_out(Part::kL1, index)) return;
  l1.emplace("l1", context.clock, config.l1, context.pages,
             L1Policies{context.make_policy<ReplacementPolicy>(config.l1.replacement),
                        context.make_policy<BypassPolicy>(config.l1.bypass),
                        context.make_policy<PrefetchPolicy>(config.l1.prefetch)});
  sm.to_l1.bind(l1->from_sm);
  context.counters.add("l1", l1->stats());
}

void Core::list_fixed_state(PreloadQueue& queue) const {
  sm.list_fixed_state(queue);
  if (l1) l1->list_fixed_state(queue);
  if (tma) tma->list_fixed_state(queue);
}

void Core::preload_window(unsigned level, Cycles end, PreloadQueue& queue) {
  if (level < kPreloadLevels) {
    if (l1) l1->preload_window(level, end, queue);
    if (tma) tma->preload_window(level, end, queue);
  } else if (level == kPreloadLevels) {
    if (l1)
      l1->for_each_due_access(end, [this](std::uint64_t token) { sm.expect_completion(token); });
    sm.preload_slots(end, queue);
    if (sm.is_tensor_core_active(end)) preload_tensor_state(queue);
  } else {
    sm.preload_operands(end, queue);
  }
}

void Core::preload_tensor_state(PreloadQueue& queue) {
  if (tensor_state_.size() == 0) {
    sm.list_tensor_state(tensor_state_);
    for (const TensorCore& tensor_core : tensor_cores) tensor_core.list_fixed_state(tensor_state_);
  }
  queue.append(tensor_state_);
}

Gpc::Gpc(const sc_core::sc_module_name& name, const BuildContext& context, unsigned index)
    : sc_module(name) {
  while (cores.size() < context.floorplan.count_sms_in_gpc(index)) {
    const unsigned sm = context.floorplan.get_sm(index, cores.size());
    cores.emplace_back(fmt::format("core{}", sm).c_str(), context, sm);
  }
  if (!context.config.cluster.exists()) return;
  network.emplace("network", context.config.cluster, context.floorplan, index);
  for (unsigned number = 0; number < cores.size(); ++number) {
    if (auto& socket = cores[number].sm.to_cluster) socket->bind(network->sms[number]);
    context.counters.add("cluster", network->stats(number));
  }
}

}  // namespace gputlm

#pragma once

#include <deque>
#include <optional>

#include "interconnect/noc/cluster_network.h"
#include "modules/l1/l1.h"
#include "modules/rt_core/rt_core.h"
#include "modules/sm/sm.h"
#include "modules/tensor_core/tensor_core.h"
#include "modules/texture_unit/texture_unit.h"
#include "modules/tma/tma.h"
#include "modules/warp_scheduler/warp_scheduler.h"
#include "platforms/gpu/build_context.h"

namespace gputlm {

/// An SM with its warp schedulers, tensor cores, L1 and other inner units, bound together.
/// If any of those is left out, it runs in lock step with SystemC's time.
class Core : public sc_core::sc_module {
 public:
  Core(const sc_core::sc_module_name& name, const BuildContext& context, unsigned index);

  // For ParallelRunner; Sm describes them.
  /// The L1's levels tell which warps will wake. Their slots and their operands are two more.
  static constexpr unsigned kPreloadLevelCount = kPreloadLevels + 2;
  void set_window_callback(std::function<void(Cycles)> callback) {
    sm.before_window = std::move(callback);
  }
  bool can_run_ahead_to(Cycles end) const { return sm.can_run_ahead_to(end); }
  void run_ahead_to(Cycles end, PreloadQueue& preloads) { sm.run_ahead_to(end, preloads); }
  void publish_window(Cycles end) { sm.publish_window(end); }
  void list_fixed_state(PreloadQueue& queue) const;
  void preload_window(unsigned level, Cycles end, PreloadQueue& queue);

  Sm sm;
  std::optional<L1> l1;
  std::optional<Tma> tma;
  std::optional<TextureUnit> texture_unit;
  std::optional<RtCore> rt_core;
  std::deque<WarpScheduler> schedulers;
  std::deque<TensorCore> tensor_cores;

 private:
  void preload_tensor_state(PreloadQueue& queue);

  PreloadQueue tensor_state_;  // Listed at its first use.
};

/// A group of SMs, within which a cluster runs.
class Gpc : public sc_core::sc_module {
 public:
  Gpc(const sc_core::sc_module_name& name, const BuildContext& context, unsigned index);

  std::deque<Core> cores;  // By Floorplan::get_index_in_gpc.
  std::optional<ClusterNetwork> network;
};

}  // namespace gputlm

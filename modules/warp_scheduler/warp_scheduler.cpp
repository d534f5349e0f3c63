#include "modules/warp_scheduler/warp_scheduler.h"

#include <algorithm>

namespace gputlm {

static_assert(WarpSelector::kNoWarp == SchedulerMessage::kNoWarp);

WarpScheduler::WarpScheduler(const sc_core::sc_module_name& name,
                             std::unique_ptr<SchedulingPolicy> policy)
    : sc_module(name), selector_(std::move(policy)) {
  from_sm.on_message = {this};
}

void WarpScheduler::on_message(SchedulerMessage& message) {
  SchedulingPolicy& policy = selector_.get_policy();
  switch (message.kind) {
    case SchedulerMessage::kAdmit:
      message.wants_cache_events = policy.watches_cache();
      return policy.admit(message.warp, *message.state);
    case SchedulerMessage::kReady:
      return selector_.set_ready(message.warp, message.pipe, message.cycle);
    case SchedulerMessage::kSelect:
      message.warp = selector_.select_warp(message.cycle, *message.pipe_free_at);
      message.retry_at =
          std::max(message.cycle + 1, selector_.find_first_eligible_cycle(*message.pipe_free_at));
      return;
    case SchedulerMessage::kExit: return selector_.remove_warp(message.warp);
    case SchedulerMessage::kCacheEvent: return policy.on_cache_event(message.warp, *message.event);
  }
}

}  // namespace gputlm

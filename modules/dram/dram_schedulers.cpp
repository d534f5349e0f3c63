#include "modules/dram/dram_policies.h"

namespace gputlm {
namespace {

/// The oldest row hit that would not leave the bus idle; failing that, whichever can start first.
class FirstReady : public DramSchedulingPolicy {
 public:
  std::size_t choose(const Queue& queue) override {
    const std::vector<Request>& requests = queue.requests;
    const Picoseconds earliest = queue.earliest();
    for (std::size_t index = 0; index < requests.size(); ++index) {
      const DramDevice::Location location = requests[index].location;
      if (queue.device.is_open(location) &&
          queue.device.bank_ready_at(location, queue.now) <= earliest)
        return index;
    }
    std::size_t best = 0;
    Picoseconds best_time = ~Picoseconds{0};
    for (std::size_t index = 0; index < requests.size() && best_time > earliest; ++index) {
      const Picoseconds ready_at = queue.device.bank_ready_at(requests[index].location, queue.now);
      best = ready_at < best_time ? index : best;
      best_time = std::min(best_time, ready_at);
    }
    return best;
  }
};

class OldestFirst : public DramSchedulingPolicy {
 public:
  std::size_t choose(const Queue& /*queue*/) override { return 0; }
};

const RegisterPolicy<FirstReady> kFirstReady("fr-fcfs");
const RegisterPolicy<OldestFirst> kOldestFirst("fcfs");

}  // namespace
}  // namespace gputlm

#pragma once

#include <vector>

#include "interconnect/tlm/record_ports.h"

namespace gputlm {

/// Lets a unit that runs in an SM's windows use a RecordInitiator, whose response latency is at
/// least one window. The requests of a window are held until it ends, and leave in one transfer.
class WindowedPort {
 public:
  /// Requests leave at `bytes_per_cycle`. `port` must outlive this.
  WindowedPort(RecordInitiator& port, Bytes bytes_per_cycle)
      : port_(port), wire_(0, static_cast<double>(bytes_per_cycle)) {}

  /// The request leaves at `cycle`, or once the wire is free. `cycle` never decreases.
  void post_request(const Request& request, Cycles cycle) {
    TimedRequest& timed = requests_.emplace_back();
    timed.cycle = wire_.send(cycle, request.wire_bytes);
    timed.request = request;
  }
  void publish_requests() {
    last_request_count_ = requests_.size();
    if (requests_.empty()) return;
    port_.send_requests(requests_.data(), requests_.size());
    requests_.clear();
  }

  /// kNever if there is none.
  Cycles get_next_response_cycle() const { return port_.responses.next_cycle(); }

  Response pop_response() { return port_.responses.pop(); }
  /// Calls `visit(response)` for each that takes effect before `end`.
  template <typename Visit>
  void for_each_response(Cycles end, Visit visit) const {
    const TimedQueue<Response>& responses = port_.responses;
    for (std::size_t i = 0; i < responses.size() && responses.get_cycle(i) < end; ++i)
      visit(responses[i]);
  }

  /// Adds the queues that a window uses, which is the first of kPreloadLevels.
  void preload_queues(PreloadQueue& queue) const {
    for (std::size_t i = 0; i < port_.responses.size(); i += kHostLineBytes / sizeof(TimedResponse))
      queue.add(port_.responses.get_address(i));
    if (last_request_count_ == 0) return;
    queue.add(requests_.data(), last_request_count_ * sizeof(TimedRequest));
    if (const RecordTarget* target = port_.get_record_target()) target->list_fixed_state(queue);
  }

 private:
  using TimedResponse = std::pair<Cycles, Response>;

  RecordInitiator& port_;
  Wire wire_;
  std::vector<TimedRequest> requests_;
  std::size_t last_request_count_ = 0;
};

}  // namespace gputlm

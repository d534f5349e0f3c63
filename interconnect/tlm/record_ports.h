// Base-protocol sockets whose units see records. When two of them are bound to each other and have
// one clock and no monitor, they pass the records on as they are. With any other partner, each
// record becomes a generic payload. The ports take no time, so the results are the same either way:
// a record's cycle is that of its arrival, and the sender has added its wire's delay.
#pragma once

#include <functional>
#include <unordered_map>

#include "interconnect/tlm/ports.h"
#include "interconnect/tlm/records.h"
#include "modules/common/preload_queue.h"

namespace gputlm {

class RecordTarget;

class RecordInitiator : public InitiatorPort {
 public:
  /// Whether the target tells it when each request has been accepted.
  enum class Credits : std::uint8_t { kIgnored, kReturned };

  /// A response takes effect `response_latency` cycles after it arrives.
  RecordInitiator(const char* name, Clock& clock, Credits credits = Credits::kIgnored,
                  Cycles response_latency = 0);

  /// Called with the cycle of a response or credit that has become the first in its queue.
  std::function<void(Cycles)> on_wake;

  /// One transfer of `count` requests, in order of their cycles, none of which is in the past.
  void send_requests(TimedRequest* requests, std::size_t count);
  void send_request(Cycles cycle, const Request& request);

  /// The target, if it takes records. That is decided at the start of the simulation, so monitors
  /// must be added before.
  RecordTarget* get_record_target() const { return target_; }
  /// Its storage, if the target takes records and shares that; otherwise null.
  MemoryStorage* get_target_storage() const { return target_storage_; }
  Cycles get_response_latency() const { return response_latency_; }

  /// The members that records use, for loading them into the host's cache.
  void list_fixed_state(PreloadQueue& queue) const { queue.add_members(on_wake, credit_mode_); }
  void load_fixed_state() const { load_range(&on_wake, &instant_wire_); }

  /// By the cycle at which they take effect. The unit removes them.
  TimedQueue<Response> responses;
  /// The `input` of each accepted request, by the cycle of its acceptance.
  TimedQueue<std::uint16_t> credits;

 private:
  friend class RecordTarget;

  void start_of_simulation() override;
  void send_payload(Cycles cycle, const Request& request);
  void receive_payload(Payload& payload, Cycles cycle);
  void receive_response(Cycles cycle, const Response& response) {
    const bool is_first = cycle + response_latency_ < responses.next_cycle();
    responses.push(cycle + response_latency_, response);
    if (is_first) on_wake(cycle + response_latency_);
  }
  void receive_credit(Cycles cycle, std::uint16_t input) {
    const bool is_first = cycle < credits.next_cycle();
    credits.push(cycle, input);
    if (is_first) on_wake(cycle);
  }

  RecordTarget* target_ = nullptr;
  MemoryStorage* target_storage_ = nullptr;
  Cycles response_latency_;
  Credits credit_mode_;

  // For a partner that takes generic payloads.
  Wire instant_wire_;
  Pool pool_;
  Slab<Response> pending_responses_;  // By the index of a transaction from pool_.
  struct ForwardedPayload {
    Response response;
    bool sets_performed;  // The port has set GpuExtension::performed, and must clear it again.
  };
  std::unordered_map<const Payload*, ForwardedPayload> forwarded_payloads_;
  const Clock& record_clock_;
};

/// It accepts `capacity` requests. Later ones wait for a credit, and a partner that sends generic
/// payloads sees END_REQ withheld.
class RecordTarget : public TargetPort {
 public:
  RecordTarget(const char* name, Clock& clock, unsigned capacity);

  /// Optional. Sees each transfer before it is queued, and may change its requests.
  std::function<void(TimedRequest*, std::size_t count)> on_transfer;
  /// Called with the cycle of an accepted request that has become the first in the queue.
  std::function<void(Cycles)> on_wake;

  /// When the first request arrives or has arrived; kNever if none has been accepted.
  Cycles get_next_cycle() const { return accepted_count_ != 0 ? requests_.next_cycle() : kNever; }
  /// Accepted or not.
  const TimedQueue<Request>& get_requests() const { return requests_; }
  void discard_request() {
    --accepted_count_;
    requests_.discard_front();
  }
  /// Lets one more request be accepted. The caller then checks get_next_cycle().
  void return_credit(Cycles cycle) {
    if (initiator_ == nullptr) return make_room();
    if (accepted_count_ == requests_.size()) return (void)++credit_count_;
    if (returns_credits_) {
      preload(requests_.get_address(accepted_count_ + 2));
      initiator_->receive_credit(std::max(cycle, requests_.get_cycle(accepted_count_)),
                                 requests_[accepted_count_].input);
    }
    ++accepted_count_;
  }
  void send_response(Cycles cycle, const Response& response) {
    if (initiator_ != nullptr) return initiator_->receive_response(cycle, response);
    respond(*response.payload, cycle, response.get_status());
  }

  /// The initiator, if it sends records.
  RecordInitiator* get_record_initiator() const { return initiator_; }

  /// The members that records use, for loading them into the host's cache.
  void list_fixed_state(PreloadQueue& queue) const {
    queue.add_members(on_transfer, returns_credits_);
  }
  void load_fixed_state() const { load_range(&on_transfer, &instant_wire_); }

  /// Optional. The contents of a memory, which an initiator that sends records may access itself.
  MemoryStorage* storage = nullptr;

 private:
  friend class RecordInitiator;

  void receive_request(Cycles cycle, const Request& request) {
    requests_.push(cycle, request);
    if (credit_count_ == 0) return;
    --credit_count_;
    if (returns_credits_) initiator_->receive_credit(cycle, request.input);
    if (accepted_count_++ == 0) on_wake(cycle);
  }
  void receive_payload(Payload& payload, Cycles cycle);

  TimedQueue<Request> requests_;
  std::uint32_t accepted_count_ = 0;  // From the front of requests_.
  std::uint32_t credit_count_;
  RecordInitiator* initiator_ = nullptr;
  bool returns_credits_ = false;
  Wire instant_wire_;
  const Clock& record_clock_;
};

/// Performs at once, by debug transport, a request within one line. Returns false if `memory` does
/// not serve that.
bool perform_untimed(const Request& request, InitiatorPort& memory);

inline void RecordInitiator::send_requests(TimedRequest* requests, std::size_t count) {
  if (target_ != nullptr && target_->on_transfer) target_->on_transfer(requests, count);
  for (const TimedRequest* timed = requests; timed != requests + count; ++timed) {
    target_ != nullptr ? target_->receive_request(timed->cycle, timed->request)
                       : send_payload(timed->cycle, timed->request);
  }
}

inline void RecordInitiator::send_request(Cycles cycle, const Request& request) {
  if (target_ != nullptr && !target_->on_transfer) return target_->receive_request(cycle, request);
  TimedRequest timed{cycle, request};
  send_requests(&timed, 1);
}

}  // namespace gputlm

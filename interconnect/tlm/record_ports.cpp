#include "interconnect/tlm/record_ports.h"

#include <utility>

namespace gputlm {

// Payloads are passed on first in an edge, so that a unit finds them in its queue as it finds
// records.
RecordInitiator::RecordInitiator(const char* name, Clock& clock, Credits credits,
                                 Cycles response_latency)
    : InitiatorPort(name, clock, instant_wire_, Ticker::Phase::kFirst),
      response_latency_(response_latency),
      credit_mode_(credits),
      record_clock_(clock) {
  on_response = [this](Payload& payload, Cycles cycle) { receive_payload(payload, cycle); };
  if (credits == Credits::kIgnored) return;
  on_accepted = [this](std::uint32_t input) { receive_credit(get_acceptance_cycle(), input); };
}

void RecordInitiator::start_of_simulation() {
  if (!monitors.all().empty()) return;
  auto* const target = dynamic_cast<RecordTarget*>(TargetPort::find_port(get_interface()));
  if (target == nullptr || &target->record_clock_ != &record_clock_) return;
  target_ = target;
  target_->initiator_ = this;
  target_->returns_credits_ = credit_mode_ == Credits::kReturned;
  target_storage_ = target_->storage;
}

void RecordInitiator::send_payload(Cycles cycle, const Request& request) {
  if (request.has_payload) {
    Payload& payload = *request.payload;
    payload.set_address(request.address);
    const bool sets_performed =
        request.is_performed && !std::exchange(get_or_add_extension(payload).performed, true);
    forwarded_payloads_.insert({&payload, {Response::make(request), sets_performed}});
    return send(payload, cycle, request.input);
  }
  Transaction& transaction = pool_.take();
  fill_transaction(transaction, request);
  transaction.index = pending_responses_.take();
  pending_responses_[transaction.index] = Response::make(request);
  send(transaction, cycle, request.input);
}

void RecordInitiator::receive_payload(Payload& payload, Cycles cycle) {
  const auto forwarded = forwarded_payloads_.extract(&payload);
  const std::uint32_t index = forwarded ? 0 : static_cast<Transaction&>(payload).index;
  Response response = forwarded ? forwarded.mapped().response : pending_responses_[index];
  response.status = static_cast<std::int8_t>(payload.get_response_status());
  if (forwarded && forwarded.mapped().sets_performed)
    get_or_add_extension(payload).performed = false;
  if (!forwarded) {
    pending_responses_.give_back(index);
    payload.release();
  }
  receive_response(cycle, response);
}

RecordTarget::RecordTarget(const char* name, Clock& clock, unsigned capacity)
    : TargetPort(name, clock, instant_wire_, capacity, Ticker::Phase::kFirst),
      credit_count_(capacity),
      record_clock_(clock) {
  on_request = [this](Payload& payload, Cycles cycle) { receive_payload(payload, cycle); };
}

void RecordTarget::receive_payload(Payload& payload, Cycles cycle) {
  if (payload.get_data_length() > kMaxRequestBytes ||
      payload.get_streaming_width() < payload.get_data_length()) {
    respond(payload, cycle, tlm::TLM_BURST_ERROR_RESPONSE);
    return make_room();
  }
  TimedRequest timed{cycle, to_request(payload)};
  if (on_transfer) on_transfer(&timed, 1);
  const bool is_first = cycle < requests_.next_cycle();
  requests_.push(cycle, timed.request);
  ++accepted_count_;
  if (is_first) on_wake(cycle);
}

bool perform_untimed(const Request& request, InitiatorPort& memory) {
  std::array<Byte, kLineBytes> line{};
  Byte* const bytes = &line[request.address % kLineBytes];
  if (!memory.debug(tlm::TLM_READ_COMMAND, request.address, bytes, request.size)) return false;
  perform(request, bytes);
  return !request.modifies_memory() ||
         memory.debug(tlm::TLM_WRITE_COMMAND, request.address, bytes, request.size);
}

}  // namespace gputlm

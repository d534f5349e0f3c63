#include "interconnect/tlm/line_splitter.h"

namespace gputlm {

LineSplitter::LineSplitter(const sc_core::sc_module_name& name, Clock& clock, Bytes width,
                           unsigned queue)
    : sc_module(name),
      in("in", clock, response_wire_, queue),
      out("out", clock,
          queue != TargetPort::kUnlimited ? RecordInitiator::Credits::kReturned
                                          : RecordInitiator::Credits::kIgnored),
      request_wire_(0, static_cast<double>(width)),
      has_limited_queue_(queue != TargetPort::kUnlimited),
      ticker_(clock, [this](Cycles /*cycle*/) {
        dequeue_cycles_.pop();
        if (!dequeue_cycles_.empty()) ticker_.wake_at(dequeue_cycles_.front());
        in.make_room();
      }) {
  pass_untimed(in, out);
  in.on_request = [this](Payload& payload, Cycles cycle) { on_request(payload, cycle); };
  out.on_wake = [this](Cycles cycle) {
    if (out.responses.empty()) {
      out.credits.pop();
      return handle_credit(cycle);
    }
    handle_response(out.responses.pop(), cycle);
  };
}

void LineSplitter::on_request(Payload& payload, Cycles cycle) {
  const Bytes size = payload.get_data_length();
  if (payload.get_streaming_width() < size) {
    in.respond(payload, cycle, tlm::TLM_BURST_ERROR_RESPONSE);
    return in.make_room();
  }
  parts_.clear();
  if (payload.get_address() % kLineBytes + size <= kLineBytes) {
    const Request request = to_request(payload);
    parts_.push_back({request_wire_.send(cycle, request.wire_bytes), request});
  } else {
    split_transfer(payload, cycle);
  }
  if (has_limited_queue_) unaccepted_part_counts_.push(parts_.size());
  out.send_requests(parts_.data(), parts_.size());
}

void LineSplitter::split_transfer(Payload& payload, Cycles cycle) {
  const Address begin = payload.get_address();
  const Address end = begin + payload.get_data_length();
  const Byte* const enables = payload.get_byte_enable_ptr();
  const auto index = transfers_.take();
  Transfer& transfer = transfers_[index] = {&payload, 0, cycle, tlm::TLM_OK_RESPONSE, {}};
  for (Bytes i = 0; enables != nullptr && i < end - begin; ++i)
    transfer.byte_enables.push_back(enables[i % payload.get_byte_enable_length()]);
  for (Address address = begin, next = 0; address < end; address = next) {
    next = std::min(line_of(address) + kLineBytes, end);
    Request part = Request::make(get_command(payload), address,
                                 payload.get_data_ptr() + (address - begin), next - address);
    if (enables != nullptr) part.set_byte_enables(&transfer.byte_enables[address - begin]);
    part.token = index;
    parts_.push_back({request_wire_.send(cycle, part.wire_bytes), part});
  }
  transfer.outstanding_part_count = parts_.size();
}

void LineSplitter::handle_response(const Response& response, Cycles cycle) {
  if (response.has_payload) return in.respond(*response.payload, cycle, response.get_status());
  Transfer& transfer = transfers_[response.token];
  transfer.last_response = std::max(transfer.last_response, cycle);
  if (!response.is_ok()) transfer.status = response.get_status();
  if (--transfer.outstanding_part_count != 0) return;
  in.respond(*transfer.payload, transfer.last_response, transfer.status);
  transfers_.give_back(response.token);
}

/// Parts are accepted in order.
void LineSplitter::handle_credit(Cycles cycle) {
  if (--unaccepted_part_counts_.front() != 0) return;
  unaccepted_part_counts_.pop();
  dequeue_cycles_.push(cycle);
  ticker_.wake_at(dequeue_cycles_.front());
}

}  // namespace gputlm

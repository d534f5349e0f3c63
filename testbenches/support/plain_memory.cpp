#include "testbenches/support/plain_memory.h"

#include <gtest/gtest.h>

namespace gputlm::test {

PlainMemory::PlainMemory(const sc_core::sc_module_name& name, Bytes size, Style style,
                         Timing timing)
    : sc_module(name),
      bytes(size),
      style_(style),
      timing_(std::move(timing)),
      due_(this, &PlainMemory::on_due) {
  socket.register_nb_transport_fw(this, &PlainMemory::on_forward);
  socket.register_transport_dbg(this, &PlainMemory::on_debug);
}

tlm::tlm_sync_enum PlainMemory::on_forward(tlm::tlm_generic_payload& payload, tlm::tlm_phase& phase,
                                           sc_core::sc_time& delay) {
  if (phase == tlm::END_RESP) {
    if (style_ != Style::kUpdated) due_.notify(payload, phase, delay);
    return tlm::TLM_COMPLETED;
  }
  EXPECT_FALSE(request_open_) << "the request exclusion rule was broken";
  EXPECT_TRUE(payload.has_mm());
  EXPECT_EQ(payload.get_response_status(), tlm::TLM_INCOMPLETE_RESPONSE);
  ++requests;
  if (style_ == Style::kCompleted || style_ == Style::kUpdated) {
    serve(payload);
    delay += timing_.respond;
    phase = tlm::BEGIN_RESP;
    return style_ == Style::kCompleted ? tlm::TLM_COMPLETED : tlm::TLM_UPDATED;
  }
  request_open_ = true;
  if (style_ == Style::kFourPhases) due_.notify(payload, tlm::END_REQ, delay + timing_.accept);
  due_.notify(payload, tlm::BEGIN_RESP, delay + timing_.respond);
  return tlm::TLM_ACCEPTED;
}

void PlainMemory::on_due(tlm::tlm_generic_payload& payload, const tlm::tlm_phase& phase) {
  if (phase == tlm::END_REQ) {
    request_open_ = false;
    tlm::tlm_phase sent = phase;
    sc_core::sc_time delay;
    socket->nb_transport_bw(payload, sent, delay);
  } else if (phase == tlm::BEGIN_RESP) {
    serve(payload);
    responses_.push_back(&payload);
  } else {
    response_open_ = false;
  }
  send_response();
}

void PlainMemory::send_response() {
  if (response_open_ || responses_.empty()) return;
  tlm::tlm_generic_payload& payload = *responses_.front();
  responses_.pop_front();
  response_open_ = true;
  if (style_ == Style::kNoEndRequest) request_open_ = false;
  tlm::tlm_phase phase = tlm::BEGIN_RESP;
  sc_core::sc_time delay;
  if (socket->nb_transport_bw(payload, phase, delay) != tlm::TLM_ACCEPTED)
    due_.notify(payload, tlm::END_RESP, delay);
}

unsigned PlainMemory::on_debug(tlm::tlm_generic_payload& payload) {
  serve(payload);
  return payload.is_response_ok() ? payload.get_data_length() : 0;
}

void PlainMemory::serve(tlm::tlm_generic_payload& payload) {
  const Address address = payload.get_address();
  const unsigned size = payload.get_data_length();
  if (address + size > bytes.size())
    return payload.set_response_status(tlm::TLM_ADDRESS_ERROR_RESPONSE);
  Byte* data = payload.get_data_ptr();
  const Byte* enables = payload.get_byte_enable_ptr();
  if (payload.is_read()) {
    std::memcpy(data, &bytes[address], size);
    if (faulty_byte && *faulty_byte - address < size) data[*faulty_byte - address] ^= 1;
    bytes_read += size;
  } else {
    for (unsigned i = 0; i < size; ++i) {
      if (enables == nullptr || enables[i % payload.get_byte_enable_length()] != 0)
        bytes[address + i] = data[i];
    }
    bytes_written += size;
  }
  payload.set_response_status(tlm::TLM_OK_RESPONSE);
}

}  // namespace gputlm::test

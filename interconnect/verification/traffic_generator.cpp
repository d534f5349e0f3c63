#include "interconnect/verification/traffic_generator.h"

#include <fmt/core.h>

#include <algorithm>

namespace gputlm {

using sc_core::sc_time;

TrafficGenerator::TrafficGenerator(const sc_core::sc_module_name& name, const Pattern& pattern)
    : sc_module(name),
      pattern_(pattern),
      random_(pattern.seed),
      expected_(pattern.write_percent != 0 ? pattern.footprint : 0, -1) {
  if (pattern.size == 0 || pattern.size > pattern.footprint || pattern.outstanding == 0)
    SC_REPORT_ERROR(
        "gputlm/traffic",
        fmt::format("the pattern has size {}, footprint {} and outstanding {}; expected a size "
                    "from 1 to the footprint, and outstanding of at least 1",
                    pattern.size, pattern.footprint, pattern.outstanding)
            .c_str());
  socket.bind(static_cast<tlm::tlm_bw_transport_if<>&>(*this));
  spawn_thread("run", [this] { run(); });
}

void TrafficGenerator::run() {
  for (std::uint64_t number = 0; number < pattern_.requests; ++number) {
    Access& access = make(number);
    while (!may_send_ || under_way_.size() >= pattern_.outstanding || conflicts(access))
      sc_core::wait(changed_);
    under_way_.push_back(&access);
    send(access);
  }
}

TrafficGenerator::Access& TrafficGenerator::make(std::uint64_t number) {
  if (idle_.empty()) idle_.push_back(&accesses_.emplace_back());
  Access& access = *idle_.back();
  idle_.pop_back();
  const Bytes places = pattern_.footprint / pattern_.size;
  const Bytes start = pattern_.stride == 0 ? random_() % places * pattern_.size
                                           : number * pattern_.stride % (places * pattern_.size);
  const Bytes room = std::min(pattern_.size, pattern_.footprint - start);
  const Bytes skipped = is_awkward(2) ? random_() % room : 0;
  access.offset = start + skipped;
  access.data.resize(is_awkward(2) ? 1 + random_() % (room - skipped) : room - skipped);
  const bool writes = random_() % 100 < pattern_.write_percent;
  if (writes)
    std::generate(access.data.begin(), access.data.end(),
                  [this] { return static_cast<Byte>(random_()); });
  prepare(access, writes ? tlm::TLM_WRITE_COMMAND : tlm::TLM_READ_COMMAND,
          pattern_.base + access.offset, access.data.data(), access.data.size());
  access.enables.resize(is_awkward(4) ? 1 + random_() % access.data.size() : 0);
  for (Byte& enable : access.enables)
    enable = random_() % 4 != 0 ? TLM_BYTE_ENABLED : TLM_BYTE_DISABLED;
  if (!access.enables.empty()) access.set_byte_enable_ptr(access.enables.data());
  access.set_byte_enable_length(access.enables.size());
  access.set_mm(this);
  access.acquire();
  return access;
}

bool TrafficGenerator::conflicts(const Access& access) const {
  return std::any_of(under_way_.begin(), under_way_.end(), [&](const Access* other) {
    return (access.is_write() || other->is_write()) &&
           access.offset < other->offset + other->data.size() &&
           other->offset < access.offset + access.data.size();
  });
}

void TrafficGenerator::send(Access& access) {
  sc_time delay = some_time();
  access.sent = sc_core::sc_time_stamp() + delay;
  if (is_awkward(16)) {
    socket->b_transport(access, delay);
    check(access, delay);
    return access.release();
  }
  tlm::tlm_phase phase = tlm::BEGIN_REQ;
  open_request_ = &access;
  may_send_ = false;
  const tlm::tlm_sync_enum status = socket->nb_transport_fw(access, phase, delay);
  if (status == tlm::TLM_ACCEPTED) return;
  end_request(delay);
  if (status == tlm::TLM_UPDATED && phase != tlm::BEGIN_RESP) return;
  check(access, delay);
  status == tlm::TLM_UPDATED ? end_response_later(access, delay) : access.release();
}

/// The exclusion rule goes by the order of calls, so an awkward initiator need not wait for the
/// delay.
void TrafficGenerator::end_request(const sc_time& delay) {
  open_request_ = nullptr;
  agenda_.after(is_awkward(2) ? sc_core::SC_ZERO_TIME : delay, [this] {
    may_send_ = true;
    changed_.notify();
  });
}

tlm::tlm_sync_enum TrafficGenerator::nb_transport_bw(Payload& payload, tlm::tlm_phase& phase,
                                                     sc_time& delay) {
  if (phase != tlm::END_REQ && phase != tlm::BEGIN_RESP) return tlm::TLM_ACCEPTED;
  if (&payload == open_request_) end_request(delay);
  if (phase == tlm::END_REQ) return tlm::TLM_ACCEPTED;
  auto& access = static_cast<Access&>(payload);
  check(access, delay);
  if (is_awkward(3)) {
    end_response_later(access, delay);
    return tlm::TLM_ACCEPTED;
  }
  access.release();
  delay += some_time();
  phase = tlm::END_RESP;
  return is_awkward(2) ? tlm::TLM_COMPLETED : tlm::TLM_UPDATED;
}

void TrafficGenerator::end_response_later(Access& access, const sc_time& delay) {
  agenda_.after(delay + some_time(), [this, &access] {
    tlm::tlm_phase phase = tlm::END_RESP;
    sc_time annotated = some_time();
    socket->nb_transport_fw(access, phase, annotated);
    access.release();
  });
}

void TrafficGenerator::check(Access& access, const sc_time& delay) {
  const sc_time now = sc_core::sc_time_stamp() + delay;
  ++results_.answered;
  results_.errors += access.is_response_ok() ? 0 : 1;
  results_.bytes += access.data.size();
  results_.total_latency += now - access.sent;
  results_.last_answer = std::max(results_.last_answer, now);
  for (Bytes i = 0; access.is_response_ok() && !expected_.empty() && i < access.data.size(); ++i) {
    if (!access.enables.empty() && access.enables[i % access.enables.size()] == TLM_BYTE_DISABLED)
      continue;
    std::int16_t& expected = expected_[access.offset + i];
    if (access.is_write()) expected = access.data[i];
    if (access.is_write() || expected < 0) continue;
    ++results_.bytes_checked;
    results_.bytes_wrong += expected != access.data[i] ? 1 : 0;
  }
  access.acquire();
  agenda_.after(delay, [this, &access] {
    under_way_.erase(std::find(under_way_.begin(), under_way_.end(), &access));
    access.release();
    changed_.notify();
  });
}

}  // namespace gputlm

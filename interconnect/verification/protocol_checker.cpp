#include "interconnect/verification/protocol_checker.h"

#include <algorithm>
#include <string_view>
#include <utility>

#include "modules/common/error.h"
#include "modules/common/os/thread_team.h"

namespace gputlm {
namespace {

std::size_t attributes_of(const Monitor::Payload& payload) {
  std::size_t digest = 0;
  const auto add = [&digest](std::size_t value) { digest = (digest ^ value) * 0x100000001b3 + 1; };
  const auto add_bytes = [&](const unsigned char* bytes, unsigned size) {
    add(reinterpret_cast<std::uintptr_t>(bytes));
    if (bytes != nullptr)
      add(std::hash<std::string_view>()({reinterpret_cast<const char*>(bytes), size}));
  };
  add(payload.get_command());
  add(payload.get_data_length());
  add(payload.get_streaming_width());
  add_bytes(payload.get_data_ptr(), payload.is_write() ? payload.get_data_length() : 0);
  add_bytes(payload.get_byte_enable_ptr(), payload.get_byte_enable_length());
  const unsigned char* enables = payload.is_read() && payload.get_byte_enable_length() != 0
                                     ? payload.get_byte_enable_ptr()
                                     : nullptr;
  for (unsigned i = 0; enables != nullptr && i < payload.get_data_length(); ++i) {
    if (enables[i % payload.get_byte_enable_length()] == TLM_BYTE_DISABLED)
      add(payload.get_data_ptr()[i]);
  }
  return digest;
}

bool is_ignorable(const tlm::tlm_phase& phase) { return phase > tlm::END_RESP; }

}  // namespace

void ProtocolChecker::require(bool holds, const char* rule) const {
  if (holds) return;
  const std::string message = socket_ + ": " + rule;
  if (ThreadTeam::is_worker_thread() && !report_) throw SimulationError(message);
  report_ ? report_(message) : SC_REPORT_ERROR("gputlm/protocol", message.c_str());
}

void ProtocolChecker::begin(Payload& payload, const tlm::tlm_phase& phase,
                            const sc_core::sc_time& delay) {
  require(flights_.count(&payload) == 0, "a transaction begins again while it is under way");
  require(payload.get_response_status() == tlm::TLM_INCOMPLETE_RESPONSE,
          "a request's response status is not TLM_INCOMPLETE_RESPONSE");
  require(!payload.is_dmi_allowed(), "a request has its DMI hint set");
  if (payload.get_command() != tlm::TLM_IGNORE_COMMAND) {
    require(payload.get_data_ptr() != nullptr && payload.get_data_length() != 0,
            "a request has no data array");
    require(payload.get_streaming_width() != 0, "a request's streaming width is zero");
  }
  if (const unsigned char* enables = payload.get_byte_enable_ptr()) {
    const unsigned length = payload.get_byte_enable_length();
    const auto is_valid = [](unsigned char enable) {
      return enable == TLM_BYTE_ENABLED || enable == TLM_BYTE_DISABLED;
    };
    require(length != 0 && std::all_of(enables, enables + length, is_valid),
            "byte enables are empty, or other than 0 and 0xff");
  }
  flights_[&payload] = {phase, sc_core::sc_time_stamp() + delay, attributes_of(payload)};
}

void ProtocolChecker::note_time(Flight& flight, const sc_core::sc_time& delay) const {
  const sc_core::sc_time time = sc_core::sc_time_stamp() + delay;
  require(time >= flight.time, "a transaction's time goes backwards");
  flight.time = time;
}

void ProtocolChecker::check_response(const Flight& flight, const Payload& payload) const {
  require(payload.get_response_status() != tlm::TLM_INCOMPLETE_RESPONSE,
          "a response has no status");
  require(attributes_of(payload) == flight.attributes,
          "the command, a length, a pointer, byte enables, disabled bytes or data to write have "
          "changed");
}

void ProtocolChecker::end(const Payload& payload) {
  flights_.erase(&payload);
  if (open_request_ == &payload) open_request_ = nullptr;
  if (open_response_ == &payload) open_response_ = nullptr;
}

/// A phase travels on `path`, in a call or in the return of one on the other path.
void ProtocolChecker::advance(Path path, Payload& payload, const tlm::tlm_phase& phase,
                              const sc_core::sc_time& delay) {
  const bool is_initiators = phase == tlm::BEGIN_REQ || phase == tlm::END_RESP;
  if (!is_ignorable(phase) &&
      (phase == tlm::UNINITIALIZED_PHASE || is_initiators != (path == Path::kForward)))
    return require(false, "a phase is sent by the wrong side");
  if (phase == tlm::BEGIN_REQ) {
    require(std::exchange(open_request_, &payload) == nullptr,
            "BEGIN_REQ breaks the request exclusion rule");
    return begin(payload, phase, delay);
  }
  const auto found = flights_.find(&payload);
  if (found == flights_.end())
    return require(false, "a phase is sent for a transaction that is not under way");
  Flight& flight = found->second;
  note_time(flight, delay);
  if (is_ignorable(phase)) return;
  const bool in_order = phase == tlm::END_REQ ? flight.phase == tlm::BEGIN_REQ
                        : phase == tlm::BEGIN_RESP
                            ? flight.phase == tlm::BEGIN_REQ || flight.phase == tlm::END_REQ
                            : flight.phase == tlm::BEGIN_RESP;
  require(in_order, "a phase is out of order");
  flight.phase = phase;
  if (open_request_ == &payload) open_request_ = nullptr;
  if (phase == tlm::END_RESP) return end(payload);
  if (phase != tlm::BEGIN_RESP) return;
  require(std::exchange(open_response_, &payload) == nullptr,
          "BEGIN_RESP breaks the response exclusion rule");
  check_response(flight, payload);
}

void ProtocolChecker::on_call(Path path, Payload& payload, const tlm::tlm_phase& phase,
                              const sc_core::sc_time& delay) {
  require(calls_.empty() || calls_.back().path == path,
          "nb_transport is called from inside a call on the opposite path");
  require(payload.has_mm() && payload.get_ref_count() > 0,
          "non-blocking transport needs a memory manager and a reference");
  calls_.push_back({path, phase, delay});
  advance(path, payload, phase, delay);
}

void ProtocolChecker::on_return(Path path, Payload& payload, tlm::tlm_sync_enum status,
                                const tlm::tlm_phase& phase, const sc_core::sc_time& delay) {
  const Call call = calls_.back();
  calls_.pop_back();
  if (status == tlm::TLM_ACCEPTED)
    return require(phase == call.phase && delay == call.delay,
                   "TLM_ACCEPTED comes with another phase or delay");
  require(delay >= call.delay, "a callee has shortened the delay");
  if (status == tlm::TLM_UPDATED) {
    if (phase == call.phase) return require(false, "TLM_UPDATED comes with the same phase");
    return advance(path == Path::kForward ? Path::kBackward : Path::kForward, payload, phase,
                   delay);
  }
  require(!is_ignorable(call.phase) && call.phase != tlm::END_REQ,
          "TLM_COMPLETED answers END_REQ or an ignorable phase");
  const auto found = flights_.find(&payload);
  if (found != flights_.end() && call.phase == tlm::BEGIN_REQ) {
    require(open_response_ == nullptr, "TLM_COMPLETED breaks the response exclusion rule");
    check_response(found->second, payload);
  }
  end(payload);
}

void ProtocolChecker::on_blocking_call(Payload& payload, const sc_core::sc_time& delay) {
  require(sc_core::sc_get_current_process_handle().proc_kind() != sc_core::SC_METHOD_PROC_,
          "b_transport is called from a method process");
  require(!payload.has_mm() || payload.get_ref_count() > 0,
          "a payload with a memory manager needs a reference");
  begin(payload, tlm::UNINITIALIZED_PHASE, delay);
}

void ProtocolChecker::on_blocking_return(Payload& payload, const sc_core::sc_time& delay) {
  const auto found = flights_.find(&payload);
  if (found == flights_.end()) return;
  note_time(found->second, delay);
  check_response(found->second, payload);
  end(payload);
}

}  // namespace gputlm

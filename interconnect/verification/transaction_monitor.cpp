#include "interconnect/verification/transaction_monitor.h"

#include <utility>

#include "interconnect/tlm/transaction.h"

namespace gputlm {

void TransactionMonitor::on_call(Path /*path*/, Payload& payload, const tlm::tlm_phase& phase,
                                 const sc_core::sc_time& delay) {
  note(payload, phase, delay);
}

void TransactionMonitor::on_return(Path /*path*/, Payload& payload, tlm::tlm_sync_enum status,
                                   const tlm::tlm_phase& phase, const sc_core::sc_time& delay) {
  if (status != tlm::TLM_ACCEPTED)
    note(payload, status == tlm::TLM_COMPLETED ? tlm::tlm_phase(tlm::BEGIN_RESP) : phase, delay);
}

void TransactionMonitor::note(Payload& payload, const tlm::tlm_phase& phase,
                              const sc_core::sc_time& delay) {
  const sc_core::sc_time time = sc_core::sc_time_stamp() + delay;
  if (phase == tlm::BEGIN_REQ) {
    open_[&payload] = {{payload.get_command(), payload.get_address(), payload.get_data_length(),
                        origin_of(payload), time, time}};
    return on_request(open_[&payload].record);
  }
  const auto found = open_.find(&payload);
  if (found == open_.end() || (phase != tlm::END_REQ && phase != tlm::BEGIN_RESP)) return;
  Record& record = found->second.record;
  if (!std::exchange(found->second.accepted, true)) record.accepted = time;
  if (phase == tlm::END_REQ) return;
  record.answered = time;
  record.status = payload.get_response_status();
  on_response(record);
  open_.erase(found);
}

}  // namespace gputlm

#pragma once

#include <unordered_map>

#include "interconnect/tlm/monitor.h"
#include "modules/common/origin.h"

namespace gputlm {

/// A monitor that sees whole transactions instead of calls. Times include the annotated delays.
class TransactionMonitor : public Monitor {
 public:
  struct Record {
    tlm::tlm_command command;
    Address address;
    Bytes size;
    Origin origin;
    sc_core::sc_time requested;
    sc_core::sc_time accepted;
    sc_core::sc_time answered{};
    tlm::tlm_response_status status = tlm::TLM_INCOMPLETE_RESPONSE;
  };

  virtual void on_request(const Record& /*record*/) {}
  virtual void on_response(const Record& record) = 0;

  void on_call(Path path, Payload& payload, const tlm::tlm_phase& phase,
               const sc_core::sc_time& delay) final;
  void on_return(Path path, Payload& payload, tlm::tlm_sync_enum status,
                 const tlm::tlm_phase& phase, const sc_core::sc_time& delay) final;
  void on_blocking_call(Payload& payload, const sc_core::sc_time& delay) final {
    note(payload, tlm::BEGIN_REQ, delay);
  }
  void on_blocking_return(Payload& payload, const sc_core::sc_time& delay) final {
    note(payload, tlm::BEGIN_RESP, delay);
  }

 private:
  struct Open {
    Record record;
    bool accepted = false;
  };
  void note(Payload& payload, const tlm::tlm_phase& phase, const sc_core::sc_time& delay);

  std::unordered_map<const Payload*, Open> open_;
};

}  // namespace gputlm

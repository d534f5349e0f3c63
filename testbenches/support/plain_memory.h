#pragma once

#include <tlm_utils/peq_with_cb_and_phase.h>
#include <tlm_utils/simple_target_socket.h>

#include <deque>
#include <optional>
#include <tlm>
#include <vector>

#include "modules/common/types.h"

namespace gputlm::test {

/// A memory as anyone might write it from the TLM-2.0 standard alone: it knows nothing of our
/// ports or extension, and has no DMI.
class PlainMemory : public sc_core::sc_module {
 public:
  enum class Style {
    kFourPhases,    // TLM_ACCEPTED, then END_REQ and BEGIN_RESP on the backward path.
    kNoEndRequest,  // TLM_ACCEPTED, then only BEGIN_RESP.
    kUpdated,       // TLM_UPDATED with BEGIN_RESP.
    kCompleted,     // TLM_COMPLETED.
  };
  struct Timing {
    sc_core::sc_time accept;   // From a request's arrival to END_REQ, in kFourPhases.
    sc_core::sc_time respond;  // From its arrival to its response.
  };

  tlm_utils::simple_target_socket<PlainMemory> socket{"socket"};

  PlainMemory(const sc_core::sc_module_name& name, Bytes size, Style style, Timing timing);

  std::vector<Byte> bytes;
  Bytes bytes_read = 0;
  Bytes bytes_written = 0;
  unsigned requests = 0;
  /// Reads of this address return it with its lowest bit flipped.
  std::optional<Address> faulty_byte;

 private:
  tlm::tlm_sync_enum on_forward(tlm::tlm_generic_payload& payload, tlm::tlm_phase& phase,
                                sc_core::sc_time& delay);
  void on_due(tlm::tlm_generic_payload& payload, const tlm::tlm_phase& phase);
  unsigned on_debug(tlm::tlm_generic_payload& payload);
  void serve(tlm::tlm_generic_payload& payload);
  void send_response();

  Style style_;
  Timing timing_;
  tlm_utils::peq_with_cb_and_phase<PlainMemory> due_;
  bool request_open_ = false;
  bool response_open_ = false;
  std::deque<tlm::tlm_generic_payload*> responses_;
};

}  // namespace gputlm::test

#pragma once

#include <deque>
#include <random>

#include "interconnect/tlm/transaction.h"
#include "interconnect/verification/agenda.h"
#include "modules/common/os/zeroed_memory.h"

namespace gputlm {

/// A memory that is as awkward as the base protocol allows. By its seed it takes every return path,
/// annotates and withholds phases, sends an ignorable one, and serves requests out of order.
/// It knows nothing of our extension, and has debug transport but no DMI.
class RandomMemory : public sc_core::sc_module, tlm::tlm_fw_transport_if<> {
 public:
  tlm::tlm_target_socket<> socket{"socket"};

  /// No single wait is longer than `longest`.
  RandomMemory(const sc_core::sc_module_name& name, Bytes size, unsigned seed,
               const sc_core::sc_time& longest);

  Byte* data() const { return bytes_.data(); }
  /// By transport other than debug.
  Bytes bytes_read() const { return bytes_read_; }

 private:
  tlm::tlm_sync_enum nb_transport_fw(Payload& payload, tlm::tlm_phase& phase,
                                     sc_core::sc_time& delay) override;
  void b_transport(Payload& payload, sc_core::sc_time& delay) override;
  bool get_direct_mem_ptr(Payload& /*payload*/, tlm::tlm_dmi& /*dmi*/) override { return false; }
  unsigned transport_dbg(Payload& payload) override {
    return access(payload) ? payload.get_data_length() : 0;
  }

  sc_core::sc_time some_time() { return random_time(random_, longest_); }
  sc_core::sc_time call_back(Payload& payload, tlm::tlm_phase phase);
  void respond_after(Payload& payload, const sc_core::sc_time& delay);
  void send_responses();
  bool access(Payload& payload);
  void serve(Payload& payload);

  ZeroedMemory bytes_;
  std::mt19937_64 random_;
  sc_core::sc_time longest_;
  Agenda agenda_;
  std::deque<Payload*> responses_;
  bool response_open_ = false;
  Bytes bytes_read_ = 0;
};

}  // namespace gputlm

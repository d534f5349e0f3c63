#pragma once

#include <list>
#include <random>

#include "interconnect/tlm/transaction.h"
#include "interconnect/verification/agenda.h"

namespace gputlm {

/// Drives one target with reads and writes, and checks each byte that it reads against the last
/// that it wrote. It never has two accesses to one byte under way unless both are reads.
class TrafficGenerator : public sc_core::sc_module,
                         tlm::tlm_bw_transport_if<>,
                         tlm::tlm_mm_interface {
 public:
  tlm::tlm_initiator_socket<> socket{"socket"};

  struct Pattern {
    Address base = 0;
    Bytes footprint = kMiB;
    Bytes size = kLineBytes;
    Bytes stride = kLineBytes;  // Zero for random places, which are multiples of `size`.
    unsigned write_percent = 0;
    std::uint64_t requests = 1000;
    unsigned outstanding = 16;
    unsigned seed = 1;
    /// Unless zero, it is as awkward as the base protocol allows, with waits of up to this: it
    /// takes every return path, holds responses up, and uses parts of `size`, byte enables and
    /// b_transport.
    sc_core::sc_time awkwardness = sc_core::SC_ZERO_TIME;
  };
  struct Results {
    std::uint64_t answered = 0;
    std::uint64_t errors = 0;  // Responses that were not TLM_OK_RESPONSE.
    Bytes bytes = 0;
    Bytes bytes_checked = 0;
    Bytes bytes_wrong = 0;
    sc_core::sc_time total_latency;
    sc_core::sc_time last_answer;
  };

  /// It starts with the simulation.
  TrafficGenerator(const sc_core::sc_module_name& name, const Pattern& pattern);

  const Results& results() const { return results_; }
  bool is_done() const { return results_.answered == pattern_.requests; }

 private:
  struct Access : Payload {
    Bytes offset = 0;
    std::vector<Byte> data;
    std::vector<Byte> enables;
    sc_core::sc_time sent;
  };

  tlm::tlm_sync_enum nb_transport_bw(Payload& payload, tlm::tlm_phase& phase,
                                     sc_core::sc_time& delay) override;
  void invalidate_direct_mem_ptr(sc_dt::uint64 /*start*/, sc_dt::uint64 /*end*/) override {}
  void free(Payload* payload) override { idle_.push_back(static_cast<Access*>(payload)); }

  void run();
  Access& make(std::uint64_t number);
  bool conflicts(const Access& access) const;
  void send(Access& access);
  void end_request(const sc_core::sc_time& delay);
  void end_response_later(Access& access, const sc_core::sc_time& delay);
  void check(Access& access, const sc_core::sc_time& delay);
  sc_core::sc_time some_time() { return random_time(random_, pattern_.awkwardness); }
  bool is_awkward(unsigned one_in) {
    return pattern_.awkwardness != sc_core::SC_ZERO_TIME && random_() % one_in == 0;
  }

  Pattern pattern_;
  std::mt19937_64 random_;
  std::vector<std::int16_t> expected_;  // Negative where nothing has been written.
  std::list<Access> accesses_;
  std::vector<Access*> idle_;
  std::vector<Access*> under_way_;
  const Payload* open_request_ = nullptr;
  bool may_send_ = true;
  Agenda agenda_;
  sc_core::sc_event changed_;
  Results results_;
};

}  // namespace gputlm

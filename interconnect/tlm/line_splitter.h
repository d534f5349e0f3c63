#pragma once

#include "interconnect/tlm/record_ports.h"

namespace gputlm {

/// Cuts long transfers into the accesses within one line that caches take, and answers each
/// transfer when all of its parts have been answered. Shorter ones pass through as they are.
class LineSplitter : public sc_core::sc_module {
  Wire response_wire_;

 public:
  TargetPort in;
  RecordInitiator out;

  /// It sends `width` bytes a cycle, and holds `queue` transfers that have parts left to send.
  LineSplitter(const sc_core::sc_module_name& name, Clock& clock, Bytes width, unsigned queue);

 private:
  struct Transfer {
    Payload* payload;
    unsigned outstanding_part_count;
    Cycles last_response;
    tlm::tlm_response_status status;
    std::vector<Byte> byte_enables;  // One for each byte, if the payload has any.
  };

  void on_request(Payload& payload, Cycles cycle);
  void split_transfer(Payload& payload, Cycles cycle);
  void handle_response(const Response& response, Cycles cycle);
  void handle_credit(Cycles cycle);

  Wire request_wire_;
  bool has_limited_queue_;
  Slab<Transfer> transfers_;
  std::vector<TimedRequest> parts_;
  Fifo<std::size_t> unaccepted_part_counts_;  // For each transfer in the queue.
  Fifo<Cycles> dequeue_cycles_;               // When the last part of each is accepted.
  Ticker ticker_;
};

}  // namespace gputlm

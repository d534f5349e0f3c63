#pragma once

#include <deque>
#include <unordered_map>

#include "interconnect/tlm/ports.h"
#include "modules/common/counter.h"

namespace gputlm {

/// Stands between the SMs and a target of which only the base protocol can be assumed.
///
/// That lets a target reorder, so an access within a line waits here for earlier ones to the line,
/// unless all are reads. Byte enables become plain accesses. An atomic that comes back as a mere
/// read is performed here and written back, which is atomic for all that pass this bridge.
class Bridge : public sc_core::sc_module {
  Wire in_wire_;
  Wire out_wire_;

 public:
  TargetPort in;
  InitiatorPort out;

  struct Stats : CounterGroup {
    Counter emulated_atomics{this, "emulated_atomics",
                             "Requests for an atomic that an external target served as a plain "
                             "read, and that the bridge then emulated"};
  };

  Bridge(const sc_core::sc_module_name& name, Clock& clock);
  const Stats& stats() const { return stats_; }

 private:
  struct Exchange {
    Payload* request;
    unsigned parts_due;
    Cycles last_response;
    tlm::tlm_response_status status;
  };
  struct Line {
    unsigned readers = 0;
    bool written = false;
    std::deque<std::pair<Payload*, Cycles>> waiting;
  };
  using Index = Slab<Exchange>::Index;

  void on_request(Payload& request, Cycles cycle);
  void admit_waiting(Line& line, Cycles cycle);
  void begin(Payload& request, Cycles cycle);
  Transaction& new_part(Index index, tlm::tlm_command command, Bytes offset, Bytes size);
  template <typename IsWritten>
  void write_runs(Index index, IsWritten is_written, Cycles cycle);
  void on_response(Payload& part, Cycles cycle);
  void finish(Index index);

  std::unordered_map<Address, Line> lines_;
  Slab<Exchange> exchanges_;
  Pool pool_;
  Stats stats_;
};

}  // namespace gputlm

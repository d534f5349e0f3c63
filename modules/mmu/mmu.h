#pragma once

#include <unordered_map>
#include <vector>

#include "interconnect/control_protocols.h"
#include "interconnect/tlm/ports.h"
#include "interconnect/tlm/records.h"
#include "interconnect/tlm/unit_socket.h"
#include "modules/common/counter.h"
#include "modules/mmu/mmu_config.h"

namespace gputlm {

/// Translates accesses to managed memory. One whose page is not resident waits here while the
/// driver, which is told of faults in batches, brings the page in; then it is replayed.
///
/// Managed bytes have one copy, at the program's pointer, so that they are right whoever uses them
/// and whenever. An access is performed there as it enters the crossbar, and goes on to the page's
/// frame only to take its time.
class Mmu : public sc_core::sc_module {
  Wire wire_;

 public:
  UnitTarget<ResidencyMessage> from_command_processor{"from_command_processor"};
  /// Takes what translate left in the managed window.
  TargetPort faulting;
  InitiatorPort replayed;
  /// Only for DMI and debug transport.
  InitiatorPort to_host;

  using Config = MmuConfig;
  struct Stats : CounterGroup {
    Counter page_faults{this, "page_faults",
                        "Pages of managed memory that faulted because they were not resident"};
    Counter replays{this, "replays",
                    "Requests that the MMU replayed after a page fault on managed memory"};
  };

  /// `config` must outlive it.
  Mmu(const sc_core::sc_module_name& name, Clock& clock, const Config& config);
  const Stats& stats() const { return stats_; }

  /// Performs a request for the managed window, and readdresses it if its page is resident.
  void translate(Request& request);

 private:
  struct Page {
    Byte* home = nullptr;  // DMI pointer to the whole page, until it is invalidated.
    Address frame = ResidencyMessage::kAbsent;
    std::vector<Payload*> waiting;
  };

  void keep_awake(Cycles cycle);
  Page& page_at(Address address);
  Byte* request_dmi_pointer(Page& page, Address address, Bytes size);
  void on_fault(Payload& request, Cycles cycle);
  void on_message(ResidencyMessage& message);
  void replay(Payload& request, Address frame, Cycles cycle);

  Clock& clock_;
  const Config& config_;
  std::unordered_map<Address, Page> pages_;  // By their address on the host's bus.
  TimedQueue<Address> faults_;               // By when their batch is due.
  Slab<Payload*> originals_;                 // Of the replays under way.
  Pool pool_;
  Cycles batch_due_ = 0;
  bool abandons_ = false;
  Ticker ticker_;
  Stats stats_;
};

}  // namespace gputlm

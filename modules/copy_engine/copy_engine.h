#pragma once

#include <vector>

#include "interconnect/control_protocols.h"
#include "interconnect/tlm/ports.h"
#include "interconnect/tlm/unit_socket.h"
#include "modules/common/counter.h"
#include "modules/common/mode.h"
#include "modules/common/page_table.h"
#include "modules/common/queues.h"
#include "modules/copy_engine/copy_engine_config.h"
#include "modules/copy_engine/copy_planner.h"

namespace gputlm {

/// Copies and fills, one at a time. Each chunk is read into a buffer and then written, and as
/// many are under way as there are buffers. Writes to the host are posted, so such a copy ends when
/// its last chunk has left, and whatever the GPU sends later arrives behind that.
class CopyEngine : public sc_core::sc_module {
  Wire memory_wire_;
  Wire bus_wire_;

 public:
  UnitTarget<EngineMessage> from_command_processor{"from_command_processor"};
  InitiatorPort to_memory;
  InitiatorPort to_bus;  // For the host and other GPUs.

  using Config = CopyEngineConfig;
  struct Stats : CounterGroup {
    Counter bytes{this, "bytes", "Bytes that the copy engines copied or filled"};
  };

  /// `config` and `pages` must outlive the engine.
  CopyEngine(const sc_core::sc_module_name& name, Clock& clock, const Config& config,
             const PageTable& pages, Mode mode);
  const Stats& stats() const { return stats_; }
  /// For sampling, in timed mode. `planner` must outlive the engine.
  void set_planner(CopyPlanner& planner) { planner_ = &planner; }

 private:
  struct Chunk {
    Address to = 0;
    Address from = 0;
    Bytes size = 0;
    unsigned responses_due = 0;
    Cycles last_response = 0;
    std::vector<Byte> bytes;
  };
  using Index = Slab<Chunk>::Index;
  enum class State : std::uint8_t {
    kIdle,
    kIssuing,
    kDraining,  // All chunks have been issued.
    kDelaying,  // For the time of the untimed segments.
  };
  /// A chunk whose reading or writing has ended.
  struct Step {
    Index chunk;
    bool written;
  };

  void start(const CopyMessage& copy);
  void fail(Address address);
  void tick(Cycles cycle);
  void begin_segment(Cycles cycle);
  void advance_chunks(Cycles cycle);
  void begin_chunk(Cycles cycle);
  void access(Index index, tlm::tlm_command command, Cycles cycle);
  void on_response(Payload& payload, Cycles cycle);

  Clock& clock_;
  const Config& config_;
  CopyPorts ports_;
  Mode mode_;
  CopyPlanner* planner_ = nullptr;
  State state_ = State::kIdle;
  CopyJob job_;
  unsigned buffer_count_ = 0;         // For this kind of copy.
  Bytes segment_end_ = 0;             // An offset, like job_.offset.
  std::optional<Address> failed_at_;  // After that, nothing more is read or written.
  Slab<Chunk> chunks_;
  TimedQueue<Step> steps_;
  Pool pool_;
  Ticker ticker_;
  Stats stats_;
};

}  // namespace gputlm

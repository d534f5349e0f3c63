#pragma once

#include <deque>
#include <optional>

#include "interconnect/tlm/unit_socket.h"
#include "interconnect/tlm/windowed_port.h"
#include "interconnect/unit_protocols.h"
#include "modules/common/counter.h"
#include "modules/common/line_buffer_pool.h"
#include "modules/common/page_table.h"
#include "modules/common/queues.h"
#include "modules/isa/memory/atomic_batch.h"
#include "modules/tma/tma_config.h"

namespace gputlm {

/// An SM's tensor memory accelerator. It takes bulk copies in order, and cuts each into requests of
/// at most a line, which go past the L1 on a crossbar port of its own. Maps in global memory are
/// fetched and kept until a fence; those among a kernel's parameters cost nothing.
/// There is no im2col, no interleaved layout, and no prefetch.
class Tma : public sc_core::sc_module {
 public:
  UnitTarget<TmaMessage> from_sm{"from_sm"};
  RecordInitiator to_l2;

  using Config = TmaConfig;
  struct Stats : CounterGroup {
    Counter copies{this, "copies", "Copies that the TMAs started, both linear and tensor copies"};
    Counter bytes_loaded{this, "bytes_loaded",
                         "Bytes that the TMAs read from global memory, without tensor maps"};
    Counter bytes_stored{this, "bytes_stored",
                         "Bytes that the TMAs wrote or reduced in global memory"};
    Counter map_fetches{
        this, "map_fetches",
        "Fetches of a tensor map from global memory, after a miss in a TMA's map cache"};
  };

  /// A response takes `fill_latency` to have an effect. The references must outlive it.
  Tma(const sc_core::sc_module_name& name, Clock& clock, const Config& config, Cycles fill_latency,
      const PageTable& pages);
  const Stats& stats() const { return stats_; }
  /// Adds the state that every window uses, and whose addresses never change.
  void list_fixed_state(PreloadQueue& queue) const {
    from_sm.list_fixed_state(queue);
    to_l2.list_fixed_state(queue);
    queue.add_members(jobs_, stats_);
  }
  /// Adds what a window that ends at `end` will use, at one of kPreloadLevels.
  void preload_window(unsigned level, Cycles end, PreloadQueue& queue) const;

 private:
  using Index = std::uint32_t;
  struct Job {
    isa::BulkCopy copy;
    std::uint32_t token;
    Origin origin;
    Cycles ready_at;
    unsigned responses_due;
    bool is_queued;
    isa::TensorMap map;  // As it arrives.
    std::optional<isa::Fault> fault;
  };
  /// What a request's token indexes.
  struct OutstandingRequest {
    isa::Piece piece;
    Address line;  // Physical.
    Index job;
    Index reduction_index;  // In reductions_.
    bool is_for_map;
  };
  struct KeptMap {
    Address address;
    isa::TensorMap map;
  };

  void on_message(TmaMessage& message);
  Cycles next_step() const;
  void advance(Cycles cycle);
  void step(Index index, Cycles cycle);
  void find_map(Index index, Address address, Cycles cycle);
  /// Counts the request as outstanding. The caller posts it.
  Request begin_request(Index job, const isa::Piece& piece, Request::Command command);

  void handle_response(const Response& response, Cycles cycle);
  void deposit(const Job& job, const isa::Piece& piece, const Byte* bytes, Cycles cycle);
  void end_if_done(Index index, Cycles cycle);

  const Config& config_;
  const PageTable& pages_;
  Slab<Job, std::deque> jobs_;
  Fifo<Index> queue_;
  Cycles free_at_ = 0;
  bool awaits_map_ = false;
  std::deque<KeptMap> maps_;

  LineBufferPool buffers_;
  Slab<OutstandingRequest> requests_;
  Slab<isa::AtomicBatch, std::deque> reductions_;
  WindowedPort l2_port_;
  Stats stats_;
};

}  // namespace gputlm

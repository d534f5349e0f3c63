#pragma once

#include <map>
#include <optional>
#include <vector>

#include "interconnect/kernel/clock_domain.h"
#include "interconnect/tlm/record_ports.h"
#include "interconnect/tlm/unit_socket.h"
#include "modules/common/counter.h"
#include "modules/common/line_buffer_pool.h"
#include "modules/common/queues.h"
#include "modules/l2/untimed_access.h"

namespace gputlm {

/// One slice of the L2: a sectored cache that also executes atomics. A request lies within one
/// line, and requests for the same line are served in order. Whole sectors are written without a
/// fetch. To memory it sends only naturally aligned accesses of 32, 64 or 128 bytes with no byte
/// enables. Compression is not modelled.
///
/// A request from an SM in another partition takes l2.far_latency longer, unless it reads sectors
/// that the slice's partner in that partition has a replica of; see ReplicaDirectory.
///
/// If its memory shares its storage, as our DramController does, the slice keeps only tags and
/// accesses the data there. No result depends on that, since nothing else reaches that memory.
class L2Slice : public sc_core::sc_module {
 public:
  RecordTarget from_crossbar;
  RecordInitiator to_memory;
  /// During a flush it starts no request. Once it has been invalidated, it grants DMI again.
  UnitTarget<FlushMessage> from_command_processor{"from_command_processor"};
  /// By partition.
  std::map<unsigned, UnitInitiator<ReplicaMessage>> to_partners;
  std::map<unsigned, UnitTarget<ReplicaMessage>> from_partners;

  using Config = L2Config;
  struct Stats : CounterGroup {
    Counter sector_hits{this, "sector_hits",
                        "Sectors read, written or updated in the L2 without a new fetch from DRAM"};
    Counter sector_misses{this, "sector_misses", "Sectors that the L2 fetched from DRAM"};
    Counter sectors_written_back{this, "sectors_written_back", "Sectors that the L2 wrote to DRAM"};
    Counter atomics{this, "atomics", "Requests for an atomic that the L2 executed"};
    Counter far_requests{
        this, "far_requests",
        "Requests of an SM that crossed to another L2 partition, and took l2.far_latency"};
    Counter replica_hits{this, "replica_hits",
                         "Requests to read a line of another L2 partition that hit a replica in "
                         "the SM's own partition"};
    Counter busy_cycles{
        this, "busy_cycles",
        "Cycles of l2.clock in which an L2 slice's pipeline was occupied by a request"};
  };

  /// It has sockets for a partner in each partition of the mask `partner_partitions`.
  /// `config` must outlive it.
  L2Slice(const sc_core::sc_module_name& name, Clock& clock, const Config& config,
          const Floorplan& floorplan, unsigned slice_index = 0,
          std::uint64_t partner_partitions = 0,
          std::unique_ptr<ReplacementPolicy> replacement = nullptr);
  const Stats& stats() const { return stats_; }

  // For running it behind the clock; see MemoryWindowRunner.
  Ticker& get_ticker() { return ticker_; }
  /// Optional. Called before it takes a flush, during which it must run with the clock.
  std::function<void()> on_flush;
  bool is_flushing() const { return flush_.has_value(); }
  /// Adds the state that every window uses, and whose addresses never change.
  void list_fixed_state(PreloadQueue& queue) const;
  /// Preloads what the start of a window will use, at one of kPreloadLevels.
  void preload_window(unsigned level, PreloadQueue& queue) const;
  /// Lets it preload the tags of its replicas in `partner`, which runs on the same host thread.
  void set_partner(unsigned partition, const L2Slice& partner) {
    partner_lines_.at(partition) = &partner.lines_;
  }

 private:
  using Slot = L2Lines::Slot;

  /// A request that waits for sectors of its line, or for an earlier request that does.
  struct alignas(kHostLineBytes) MshrTarget {
    Request request;
    std::uint32_t next;
    SectorMask needed;
  };

  unsigned on_debug(Payload& payload);
  void on_replica(ReplicaMessage& message);
  void tick(Cycles cycle);
  Cycles get_next_start() const {
    return is_stalled_ ? kNever : std::max(from_crossbar.get_next_cycle(), pipeline_.free_at());
  }
  bool can_access_memory() const { return outstanding_access_count_ < config_.misses; }
  /// The storage that has the data at `address`, or null if the slice's own lines have.
  MemoryStorage* find_storage(Address address) const;

  bool try_start(const Request& request, Cycles cycle);
  void occupy_pipeline(const Request& request, Cycles cycle);
  void serve_ideally(const Request& request, Cycles cycle);
  std::uint32_t add_target(L2LineState& state, const Request& request, SectorMask needed);
  void serve_request(const Request& request, Slot slot, Cycles cycle);
  void respond_after(const Request& request, Cycles cycle, Cycles extra_latency);
  void send_response(const Response& response, Cycles cycle);

  Slot allocate_way(Address line, const Origin& origin, Cycles cycle);
  void write_back(Slot slot, Cycles cycle);
  void write_through(Slot slot, Cycles cycle);
  void advance_flush(Cycles cycle);
  void access_memory(Request::Command command, Slot slot, SectorMask sectors, const Origin& origin,
                     std::uint64_t token, Cycles cycle);
  void handle_response(const Response& response, Cycles cycle);
  void complete_write(const Response& write, Cycles cycle);
  void fill_line(const Response& fetch, Cycles cycle);

  /// The token of a fetch names its slot, and for preloading the target that caused it.
  static std::uint64_t make_fetch_token(Slot slot, std::uint32_t target) {
    return std::uint64_t{target} << 32 | slot;
  }
  static Slot get_fetch_slot(const Response& fetch) { return static_cast<Slot>(fetch.token); }
  static std::uint32_t get_fetch_target(const Response& fetch) { return fetch.token >> 32; }

  // Software prefetching, which changes no result. Each record goes through a pipeline of steps as
  // it moves up its queue, and each step reads what the one before has loaded.
  void preload_request_sets(std::size_t index) const;
  void preload_request_ways(std::size_t index) const;
  void preload_fill_target(std::size_t index) const;
  void preload_fill_replica(std::size_t index, bool has_set) const;
  void preload_data(const Request& request) const;
  void preload_replica(const Request& request, bool has_set) const;
  void preload_next_requests() const;
  void preload_next_fills() const;

  // What a request touches is contiguous, from here to buffers_.
  Ticker ticker_;
  Wire pipeline_;               // Its "bytes" are cycles of l2.clock.
  bool is_stalled_ = false;     // The first request cannot start until memory responds.
  bool may_hold_data_ = false;  // A line has been allocated since the last invalidation.
  std::optional<FlushMessage> flush_;
  unsigned outstanding_access_count_ = 0;
  const Config& config_;
  L2Lines lines_;
  Wire response_wire_;
  Cycles hit_latency_;
  Cycles far_latency_;
  Cycles atomic_latency_;
  /// Those that take longer than a near hit, by the cycle at which such a hit would be looked up.
  TimedQueue<Response> delayed_responses_;
  Slab<MshrTarget> targets_;
  WritebackBuffer writebacks_;
  ReplicaDirectory replicas_;
  std::array<const L2Lines*, Config::kMaxPartitions> partner_lines_{};
  std::array<UnitInitiator<ReplicaMessage>*, Config::kMaxPartitions> partner_sockets_{};
  Stats stats_;
  LineBufferPool buffers_;  // For accesses to a memory that does not share its storage.
  UntimedAccess untimed_;
  std::optional<std::vector<Slot>> slots_to_flush_;
};

}  // namespace gputlm

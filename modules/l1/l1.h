#pragma once

#include <array>
#include <deque>
#include <memory>
#include <vector>

#include "interconnect/tlm/unit_socket.h"
#include "interconnect/tlm/windowed_port.h"
#include "interconnect/unit_protocols.h"
#include "modules/common/cache/cache_array.h"
#include "modules/common/counter.h"
#include "modules/common/line_buffer_pool.h"
#include "modules/common/page_table.h"
#include "modules/isa/memory/atomic_batch.h"
#include "modules/l1/fence_queue.h"
#include "modules/l1/l1_config.h"
#include "modules/l1/mshr_table.h"
#include "modules/l1/shared_memory.h"

namespace gputlm {

/// An SM's L1 cache and shared memory, which split one storage and one in-order pipeline. Each
/// cycle the pipeline serves one wavefront: a word from each bank, from at most l1.tag_banks lines.
/// The cache is sectored and write-through. It is not coherent: fences and kernel launches
/// invalidate it. A request beyond l1.requests waits for replay, and blocks the SM's memory pipes.
class L1 : public sc_core::sc_module {
  void on_message(L1Message& message);

 public:
  UnitTarget<L1Message, MethodOf<&L1::on_message, L1>> from_sm{"from_sm"};
  RecordInitiator to_l2;

  using Config = L1Config;
  struct Stats : CounterGroup {
    Counter sector_hits{this, "sector_hits",
                        "Sectors of loads that hit in the L1, or merged with an outstanding miss"};
    Counter sector_misses{
        this, "sector_misses",
        "Sectors of loads that missed in or bypassed the L1, and were requested from the L2"};
    Counter sectors_prefetched{this, "sectors_prefetched",
                               "Sectors that the L1's prefetch policy requested from the L2"};
    Counter sectors_written{this, "sectors_written",
                            "Sectors of stores and atomics that the L1 sent to the L2"};
    Counter global_accesses{
        this, "global_accesses",
        "Accesses to global or local memory that the L1 served, counted per warp"};
    Counter global_lines{this, "global_lines",
                         "Lines into which the L1 coalesced global and local accesses"};
    Counter global_wavefronts{this, "global_wavefronts",
                              "Cycles of the L1 pipeline for global and local accesses, including "
                              "tag and data bank conflicts"};
    Counter shared_accesses{this, "shared_accesses", "Accesses to shared memory, counted per warp"};
    Counter shared_wavefronts{this, "shared_wavefronts",
                              "Cycles of the L1 pipeline for shared memory, including bank "
                              "conflicts, wgmma operands and bulk copies"};
  };

  /// `config` and `pages` must outlive the L1.
  L1(const sc_core::sc_module_name& name, Clock& clock, const Config& config,
     const PageTable& pages, L1Policies policies = {});
  const Stats& stats() const { return stats_; }
  /// Adds the state that every window uses, and whose addresses never change.
  void list_fixed_state(PreloadQueue& queue) const {
    from_sm.list_fixed_state(queue);
    to_l2.list_fixed_state(queue);
    queue.add_members(pipeline_free_at_, stats_);
  }
  /// Adds what a window that ends at `end` will use, at one of kPreloadLevels.
  void preload_window(unsigned level, Cycles end, PreloadQueue& queue);
  /// After the last level: calls `visit(token)` for accesses that may complete before `end`.
  template <typename Visitor>
  void for_each_due_access(Cycles end, Visitor visit) {
    l2_port_.for_each_response(end, [&](const Response& response) {
      if (response.command == Request::kRead) mshr_table_.visit_newest_token(response.token, visit);
    });
  }

 private:
  struct LineState {
    /// A write makes the data of an outstanding read stale.
    void cancel_fills(SectorMask sectors) {
      for (const unsigned sector : SetBits(sectors)) fill_entries[sector] = MshrTable::kNone;
    }

    SectorMask valid;
    /// For each sector, the MSHR entry whose response will fill it.
    std::array<MshrTable::Index, kSectorsPerLine> fill_entries{MshrTable::kNone, MshrTable::kNone,
                                                               MshrTable::kNone, MshrTable::kNone};
  };
  using Cache = CacheArray<LineState>;
  /// What the token of a store or an atomic indexes. That of a read is its MSHR entry.
  struct OutstandingWrite {
    std::uint64_t sequence_number;
    Address line;
    Byte* byte_enables;           // Only for a store with gaps.
    MshrTable::Index mshr_entry;  // Only for an atomic that returns values.
    std::uint32_t atomic_index;   // In atomics_.
  };
  /// The global access that is in the pipeline.
  struct CurrentAccess {
    Origin origin;
    isa::Retention retention;
    MshrTable::Index pending_access;  // kNone until one of its lanes must wait for a response.
  };

  void access_shared(L1Message& message);
  void access_shared_bulk(L1Message& message);
  void access_global(L1Message& message);
  void start_fence(L1Message& message);

  void translate_line(L1Message& message, isa::LineAccess& line) const;
  void load_line(const L1Message& message, const isa::LineAccess& line);
  void store_line(const isa::WarpAccess& access, const isa::LineAccess& line);
  void send_atomic(const L1Message& message, const isa::LineAccess& line);
  void access_line_ideally(const isa::WarpAccess& access, const isa::LineAccess& line);
  Cache::Slot find_or_allocate(Address line);
  Cache::Slot allocate_line(Address line);
  void invalidate_sectors(const isa::LineAccess& line);
  void report_event(const CacheEvent& event);
  void issue_prefetches(Address trigger_line);

  void add_mshr_target(MshrTable::Index entry, const L1Message& message, LaneMask lanes);
  /// Returns its MSHR entry.
  MshrTable::Index send_read(Address line, SectorMask sectors, Cache::Slot slot);
  OutstandingWrite& begin_write(Request& request);
  void post_request(Request& request);
  void preload_destinations() const;
  void handle_response(const Response& response, Cycles cycle);
  void complete_read(const Response& response, Cycles cycle);
  void complete_write(const Response& response, Cycles cycle);
  void send_completion(std::uint64_t token, Cycles cycle, Cycles done_at);

  const Config& config_;
  const PageTable& pages_;
  Cycles pipeline_free_at_ = 0;
  std::uint64_t preloaded_line_count_ = 0;  // Stats::global_lines at the last preload_window.
  CurrentAccess current_{};
  bool reports_events_ = false;  // To the SM.
  bool has_event_listener_;      // The SM or a policy.
  Cache cache_;
  std::unique_ptr<BypassPolicy> bypass_;
  std::unique_ptr<PrefetchPolicy> prefetch_;
  std::vector<Address> prefetch_lines_;
  std::vector<Origin> line_origins_;  // By slot; only with an event listener.
  SharedMemory shared_memory_;

  LineBufferPool buffers_;
  MshrTable mshr_table_;
  Slab<OutstandingWrite> writes_;
  Slab<isa::AtomicBatch, std::deque> atomics_;
  FenceQueue fences_;
  unsigned outstanding_request_count_ = 0;
  Fifo<Request> replay_queue_;
  WindowedPort l2_port_;
  Stats stats_;
};

}  // namespace gputlm

#pragma once

#include <array>
#include <deque>
#include <optional>

#include "interconnect/tlm/unit_socket.h"
#include "interconnect/unit_protocols.h"
#include "modules/common/counter.h"
#include "modules/common/queues.h"
#include "modules/isa/graphics/ray_query.h"
#include "modules/rt_core/rt_core_config.h"

namespace gputlm {

/// An SM's ray tracing core. Each ray has a slot, and walks the BVH on its own: it reads a node or
/// a triangle through the L1, has it tested, and goes on. Rays that want the same share one read,
/// and one read begins in a cycle. A warp gets its hits when its last ray ends.
/// There are no instances and no motion, and a ray's stack never spills.
class RtCore : public sc_core::sc_module {
 public:
  UnitTarget<CoprocessorMessage> from_sm{"from_sm"};

  using Config = RtCoreConfig;
  struct Stats : CounterGroup {
    Counter rays{this, "rays", "Rays that the RT cores traced"};
    Counter box_tests{this, "box_tests",
                      "Boxes that the RT cores tested against a ray, four per BVH node visited"};
    Counter triangle_tests{this, "triangle_tests",
                           "Triangles that the RT cores tested against a ray"};
    Counter reads{this, "reads",
                  "Reads of a BVH node or a triangle that the RT cores sent to the L1"};
    Counter slot_cycles{this, "slot_cycles",
                        "Cycles for which rays occupied RT core slots, summed over rays"};
  };

  /// The config must outlive it.
  RtCore(const sc_core::sc_module_name& name, const Config& config);
  const Stats& stats() const { return stats_; }

 private:
  using Index = std::uint32_t;
  static constexpr Index kNone = ~Index{0};

  /// A warp's load.
  struct Job {
    std::uint64_t token;
    const isa::MicroOp* op;
    isa::Destination destination;
    std::array<Word, kMaxLanes> low;
    std::vector<rays::Query> queries;
    LaneMask unplaced;
    unsigned rays_left;
    std::optional<isa::Fault> fault;
  };
  struct Slot {
    isa::Traversal traversal;
    Index job;
    unsigned lane;
    Index next_reader;
    Cycles since;
  };
  struct Read {
    isa::Traversal::Buffer buffer;
    Address address;
    bool is_of_triangle;
    Index first_reader;  // kNone once it has arrived.
    Index last_reader;
  };
  /// Pipelined units, of which `rate` each begin a test in every cycle.
  struct Testers {
    std::uint64_t next_turn = 0;
    /// The cycle in which the last of `tests` begins.
    Cycles take(Cycles cycle, unsigned tests, std::uint64_t rate) {
      next_turn = std::max(next_turn, cycle * rate) + tests;
      return (next_turn - 1) / rate;
    }
  };

  void on_message(CoprocessorMessage& message);
  void start(const CoprocessorMessage& message);
  void advance(Cycles cycle);
  void fill_slots(Cycles cycle);
  /// False if the ray has to wait for its turn to read.
  bool step(Index slot, Cycles cycle);
  bool begin_read(Index slot, Index& recent, Cycles cycle);
  void test(Index read, Cycles cycle);
  void end_ray(Index slot, Cycles cycle);

  const Config& config_;
  Slab<Job, std::deque> jobs_;
  Fifo<Index> unplaced_jobs_;
  Slab<Slot, std::deque> slots_;
  TimedQueue<Index> ready_slots_;
  Slab<Read, std::deque> reads_;
  std::array<Index, 256> recent_reads_;  // By a hash of the address. They may be stale.
  TimedQueue<Index> arrivals_;
  Cycles reads_at_ = 0;  // kNever while the L1 takes nothing.
  Testers box_testers_;
  Testers triangle_testers_;
  Stats stats_;
};

}  // namespace gputlm

#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "modules/isa/ir/address_space.h"
#include "modules/isa/ir/product.h"
#include "modules/isa/state/launch.h"

namespace gputlm::isa {

class Warp;

/// Source instructions executed, as the statistics count them.
struct Retired {
  std::uint64_t warp_instructions = 0;
  std::uint64_t thread_instructions = 0;
  /// Accesses and matrix products that do not poll, so that their number does not depend on timing.
  std::uint64_t steady = 0;

  void operator+=(const Retired& more) {
    warp_instructions += more.warp_instructions;
    thread_instructions += more.thread_instructions;
    steady += more.steady;
  }
};

/// What the warps of one thread block share: its place in the grid and its barriers.
class Block {
 public:
  static constexpr unsigned kBarriers = 16;
  /// Beyond those that a program names, each warpgroup has one.
  static constexpr unsigned kClusterBarrier = kBarriers + 64 / kWarpsInGroup;
  /// Bit n stands for warp n of the block.
  using WarpMask = std::uint64_t;

  /// What a warp asks of a barrier.
  struct Arrival {
    unsigned barrier = 0;
    unsigned warps = 0;  // How many to wait for; zero means all that have not exited.
    unsigned votes = 0;  // Lanes whose predicate is true.
    bool waits = true;
  };

  void start(const Launch& launch, std::uint64_t index, unsigned sm);
  /// Warps join in order, as they start. Returns the warp's number.
  unsigned join(Warp& warp);
  const std::vector<Warp*>& get_warps() const { return warps_; }

  const Launch& launch() const { return *launch_; }
  std::uint64_t index() const { return index_; }
  Dim3 position() const { return position_; }
  unsigned sm() const { return sm_; }
  bool finished() const { return live_warps_ == 0; }

  /// In its cluster.
  unsigned rank() const { return rank_; }
  /// Whether an address in shared memory may be another block's.
  bool has_ranks() const { return has_ranks_; }
  unsigned rank_in(Word address) const { return has_ranks_ ? address >> kSharedOffsetBits : rank_; }

  /// Whether a warp's stopping may change what follows.
  bool concerns_cluster(const Warp& warp) const;
  /// How often all its warps have arrived at the cluster's barrier, if that has grown since the
  /// last call. Every block of the cluster, itself too, must then `hear` of it.
  std::optional<std::uint32_t> take_cluster_arrivals();
  /// Returns the warps that can now go on.
  WarpMask hear(unsigned rank, std::uint32_t arrivals);

  /// For a warp that has no active lane, because it has exited or come to a barrier. Returns the
  /// warps that can now go on. Throws a Fault if no warp of the block can ever run again.
  WarpMask on_stopped(Warp& warp);
  /// Gives up every barrier, so that the warps that wait can be ended. Returns those.
  WarpMask abort();
  bool aborted() const { return aborted_; }

  /// Ends an interval of watching; see SpinWatch.
  bool was_stuck();
  /// A line for each group of warps that wait for the same thing.
  std::string describe_waits() const;

  /// A bulk copy has brought it something.
  void note_progress() { has_moved_ = true; }

  Retired retired;
  unsigned bulk_copies_under_way = 0;
  unsigned spare_registers = 0;  // For one thread, of those that setmaxnreg has freed.

 private:
  struct Barrier {
    WarpMask waiting = 0;
    std::uint16_t arrived = 0;
    std::uint16_t expected = 0;
    unsigned votes = 0;
  };
  WarpMask release_if_complete(Barrier& barrier);
  WarpMask release(Barrier& barrier);
  WarpMask release_from_cluster();
  std::string describe_wait(const Warp& warp) const;

  const Launch* launch_ = nullptr;
  bool aborted_ = false;
  bool has_moved_ = false;
  bool has_ranks_ = false;
  unsigned rank_ = 0;
  std::uint64_t index_ = 0;
  unsigned live_warps_ = 0;
  unsigned waiting_warps_ = 0;
  WarpMask waiting_for_cluster_ = 0;
  Dim3 position_;
  unsigned sm_ = 0;
  std::vector<Warp*> warps_;
  std::array<Barrier, kClusterBarrier> barriers_;

  std::uint32_t arrivals_told_ = 0;
  std::array<std::uint32_t, kMaxClusterBlocks> arrivals_heard_{};  // By rank.
};

}  // namespace gputlm::isa

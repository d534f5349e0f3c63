#include <utility>

#include "modules/warp_scheduler/scheduling_policy.h"

namespace gputlm {
namespace {

/// Stays with one warp until it stalls, and then turns to the block that was launched first, whose
/// warps go round-robin. One that yields in a polling loop goes behind all blocks.
///
/// A rank has the block's position in launch order, and below that a sequence number of the warp's
/// last issue. The current warp has rank 0.
class OldestBlock : public SchedulingPolicy {
 public:
  const WarpRanks* get_ranks() const override { return &ranks_; }

  void admit(unsigned warp, const isa::Warp& state) override {
    const bool yields = (resident_ & bit(warp)) != 0;
    // A block's warps are launched together. One that reuses the last one's slot is as young.
    const isa::Block* block = yields ? nullptr : &state.block();
    if (std::exchange(last_launched_, block) != block || yields) ++newest_block_;
    if (newest_block_ == WarpRanks::kRankCount / kBlockStep) renumber_ranks();
    const unsigned rank = newest_block_ * kBlockStep + (WarpRanks::kMaxWarps - 1 - warp);
    ranks_.set(warp, rank);
    if (warp == current_) current_rank_ = rank;
    resident_ |= bit(warp);
  }
  void on_exit(unsigned warp) override { resident_ &= ~bit(warp); }

  unsigned choose(std::uint64_t eligible, Cycles /*cycle*/) override {
    const unsigned warp = ranks_.find_first(eligible);
    if (sequence_number_ == kBlockStep) renumber_ranks();
    ranks_.set(current_, current_rank_);
    current_ = warp;
    current_rank_ = ranks_.get(warp) / kBlockStep * kBlockStep + sequence_number_++;
    ranks_.set(warp, 0);
    return warp;
  }

 private:
  static constexpr unsigned kBlockStep = 4096;

  /// Makes both parts of each rank small again before one overflows, and keeps their order.
  [[gnu::cold]] void renumber_ranks() {
    WarpRanks old_ranks = ranks_;
    old_ranks.set(current_, current_rank_);
    const auto count_ranks_below = [&](unsigned rank) {
      unsigned count = 0;
      for (const unsigned warp : SetBits(resident_)) count += old_ranks.get(warp) < rank ? 1 : 0;
      return count;
    };
    const auto renumber_block = [&](unsigned block) {
      return 1 + count_ranks_below(block * kBlockStep);
    };
    for (const unsigned warp : SetBits(resident_)) {
      const unsigned old_rank = old_ranks.get(warp);
      const unsigned rank =
          renumber_block(old_rank / kBlockStep) * kBlockStep + count_ranks_below(old_rank);
      if (warp == current_) current_rank_ = rank;
      if (ranks_.get(warp) != 0) ranks_.set(warp, rank);
    }
    newest_block_ = renumber_block(newest_block_);
    sequence_number_ = WarpRanks::kMaxWarps;
  }

  std::uint64_t resident_ = 0;
  const isa::Block* last_launched_ = nullptr;
  unsigned newest_block_ = 1;
  unsigned sequence_number_ = WarpRanks::kMaxWarps;  // Lower ones are for warps yet to issue.
  unsigned current_ = 0;
  unsigned current_rank_ = 0;  // What it gets back when another warp becomes current.
  WarpRanks ranks_;
};

const RegisterPolicy<OldestBlock> kOldestBlock("oldest-block");

}  // namespace
}  // namespace gputlm

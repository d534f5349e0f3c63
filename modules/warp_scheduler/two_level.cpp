#include "modules/warp_scheduler/scheduling_policy.h"

namespace gputlm {
namespace {

/// Takes the warps of one group in turn, and moves to the next group when none of them can issue,
/// so that groups reach their loads at different times.
class TwoLevel : public SchedulingPolicy {
 public:
  struct Config : ParamGroup {
    Param group{this,
                "group",
                Unit::kCount,
                4,
                {1, 64},
                "Warps per group of the two-level warp scheduler, which issues round-robin within "
                "the active group"};
  };

  explicit TwoLevel(const Config& config) : size_(config.group) {}

  /// A group with a warp that polls must not keep the others from what it waits for.
  void admit(unsigned warp, const isa::Warp& /*state*/) override {
    if ((resident_ & active_ & bit(warp)) != 0) {
      next_ = warp - warp % size_ + size_;
      active_ = 0;
    }
    resident_ |= bit(warp);
  }
  void on_exit(unsigned warp) override { resident_ &= ~bit(warp); }

  unsigned choose(std::uint64_t eligible, Cycles /*cycle*/) override {
    if ((eligible & active_) != 0) eligible &= active_;
    const unsigned warp = next_in_turn(eligible, next_);
    active_ = low_bits(size_) << (warp - warp % size_);
    next_ = warp + 1;
    return warp;
  }

 private:
  unsigned size_;
  std::uint64_t resident_ = 0;
  std::uint64_t active_ = 0;
  unsigned next_ = 0;
};

const RegisterPolicy<TwoLevel> kRegistered("two-level");

}  // namespace
}  // namespace gputlm

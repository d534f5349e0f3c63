#include <algorithm>

#include "modules/common/replacement_policy.h"

namespace gputlm {
namespace {

/// Evicts the line that came first, however it has been used since.
class FirstInFirstOut : public ReplacementPolicy {
 public:
  void resize(std::size_t slots) override { arrivals_.resize(slots); }
  void on_use(Slot slot, Address /*line*/, const Origin& /*origin*/, bool hit) override {
    if (!hit) arrivals_[slot] = ++fills_;
  }
  Slot choose(const std::vector<Slot>& candidates, Address /*line*/,
              const Origin& /*origin*/) override {
    return *std::min_element(candidates.begin(), candidates.end(),
                             [this](Slot a, Slot b) { return arrivals_[a] < arrivals_[b]; });
  }

 private:
  std::vector<std::uint64_t> arrivals_;
  std::uint64_t fills_ = 0;
};

const RegisterPolicy<FirstInFirstOut> kFifo("fifo");

}  // namespace
}  // namespace gputlm

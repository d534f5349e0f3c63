#include "modules/l1/l1_policies.h"

namespace gputlm {
namespace {

/// On a miss, fetches the lines that follow.
class NextLine : public PrefetchPolicy {
 public:
  struct Config : ParamGroup {
    Param lines{this, "lines", Unit::kCount,
                1,    {1, 64}, "Lines that the L1's next-line prefetcher requests after a miss"};
  };

  explicit NextLine(const Config& config) : config_(config) {}
  void on_event(const CacheEvent& event, std::vector<Address>& lines) override {
    for (Bytes ahead = 1; event.kind == CacheEvent::kMiss && ahead <= config_.lines; ++ahead)
      lines.push_back(event.line + ahead * kLineBytes);
  }

 private:
  const Config& config_;
};

const RegisterPolicy<NextLine> kNextLine("next-line");

}  // namespace
}  // namespace gputlm

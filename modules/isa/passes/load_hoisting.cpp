// PTX tends to use each load at once. ptxas starts several before it waits for the first, and so
// does this, by putting off whatever needs their results.
#include "modules/isa/passes/load_hoisting.h"

#include <algorithm>
#include <deque>
#include <utility>

#include "modules/isa/passes/flow_graph.h"

namespace gputlm::isa::passes {
namespace {

/// About as many as ptxas keeps under way in a kernel of 32 registers.
constexpr unsigned kWordsUnderWay = 12;
constexpr std::size_t kMostPutOff = 64;

bool is_plain_access(const MicroOp& op) {
  return (op.opcode == Opcode::kLoad || op.opcode == Opcode::kStore) && !op.polls && !op.bypass_l1;
}

bool can_move(const MicroOp& op) {
  return op.opcode <= Opcode::kNop || op.opcode == Opcode::kSample || is_plain_access(op);
}

bool writes(const MicroOp& op, Operand variable) {
  return std::any_of(op.results.begin(), op.results.end(),
                     [&](Operand result) { return result.index == variable.index; });
}

bool reads_result_of(const MicroOp& op, const MicroOp& writer) {
  bool found = false;
  for_each_use(op, [&](Operand use) { found |= writes(writer, use); });
  return found;
}

bool must_keep_order(const MicroOp& a, const MicroOp& b) {
  const bool may_overlap =
      is_plain_access(a) && is_plain_access(b) &&
      (a.opcode == Opcode::kStore || b.opcode == Opcode::kStore) &&
      (a.space == b.space || a.space == Space::kGeneric || b.space == Space::kGeneric);
  return may_overlap || reads_result_of(a, b) || reads_result_of(b, a) ||
         std::any_of(a.results.begin(), a.results.end(),
                     [&](Operand result) { return writes(b, result); });
}

class Scheduler {
 public:
  explicit Scheduler(std::vector<MicroOp>& out) : out_(out) {}

  void add(MicroOp op) {
    if (!can_move(op)) {
      finish();
      return out_.push_back(std::move(op));
    }
    const auto follows = [&](const MicroOp& earlier) { return must_keep_order(earlier, op); };
    if (op.opcode == Opcode::kLoad || op.opcode == Opcode::kSample) {
      while (!put_off_.empty() && (words_under_way() + op.results.size() > kWordsUnderWay ||
                                   std::any_of(put_off_.begin(), put_off_.end(), follows)))
        issue_oldest();
      if (loads_.size() == kWordsUnderWay) loads_.pop_front();
      loads_.push_back(out_.size());
      return out_.push_back(std::move(op));
    }
    const bool waits = std::any_of(loads_.begin(), loads_.end(), [&](std::size_t load) {
      return reads_result_of(op, out_[load]);
    });
    if (!waits && std::none_of(put_off_.begin(), put_off_.end(), follows))
      return out_.push_back(std::move(op));
    put_off_.push_back(std::move(op));
    if (put_off_.size() > kMostPutOff) issue_oldest();
  }

  void finish() {
    while (!put_off_.empty()) issue_oldest();
    loads_.clear();
  }

 private:
  unsigned words_under_way() const {
    unsigned words = 0;
    for (const std::size_t load : loads_) words += out_[load].results.size();
    return words;
  }

  void issue_oldest() {
    const MicroOp& op = out_.emplace_back(std::move(put_off_.front()));
    put_off_.pop_front();
    loads_.erase(std::remove_if(loads_.begin(), loads_.end(),
                                [&](std::size_t load) { return reads_result_of(op, out_[load]); }),
                 loads_.end());
  }

  std::vector<MicroOp>& out_;
  std::deque<MicroOp> put_off_;
  std::deque<std::size_t> loads_;  // Those in `out_` that nothing there has waited for yet.
};

}  // namespace

void hoist_loads(Code& code) {
  std::vector<MicroOp> ordered;
  ordered.reserve(code.ops.size());
  Scheduler scheduler(ordered);
  for (const FlowGraph::Block& block : FlowGraph(code.ops).blocks) {
    for (std::uint32_t pc = block.begin; pc < block.end; ++pc)
      scheduler.add(std::move(code.ops[pc]));
    scheduler.finish();
  }
  code.ops = std::move(ordered);
}

}  // namespace gputlm::isa::passes

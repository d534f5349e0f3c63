#include "modules/isa/passes/contraction.h"

#include <algorithm>
#include <map>
#include <tuple>
#include <unordered_map>
#include <utility>

#include "modules/isa/passes/flow_graph.h"
#include "modules/isa/passes/folding.h"
#include "modules/isa/passes/liveness.h"

namespace gputlm::isa::passes {
namespace {

/// Operand `side` (0 or 1) of the add or subtract at `pc` is a product, or its negation.
struct Use {
  std::uint32_t pc;
  unsigned side;
  bool is_negated;
};

/// A multiply that may be fused.
struct Candidate {
  std::uint32_t pc;
  std::vector<Use> uses{};
  std::vector<std::uint32_t> forwarding_pcs{};  // The moves and negations of its product.
  bool is_materialized = false;                 // The rounded product is needed.
  bool has_overwritten_factors = false;         // Before the last use.
};

bool has_contraction_flag(const MicroOp& op) {
  return op.opcode <= Opcode::kConvert && op.variant == kMayContract;
}

Words get_source(const MicroOp& op, unsigned index) {
  const unsigned word_count = op.results.size();
  Words words;
  for (unsigned word = 0; word < word_count; ++word)
    words.push_back(op.sources[index * word_count + word]);
  return words;
}

/// Finds every candidate and its uses, in one pass over each basic block.
class CandidateSearch {
 public:
  explicit CandidateSearch(const Code& code)
      : code_(code), live_ranges_(find_live_ranges(code)), last_write_(code.variables.size()) {
    for (const FlowGraph::Block& block : FlowGraph(code.ops).blocks) {
      for (std::uint32_t pc = block.begin; pc < block.end; ++pc) visit_op(pc);
      for (const auto& [variable, value] : values_)
        candidates[value.candidate].is_materialized |= is_live_out(variable, block);
      values_.clear();
    }
  }

  std::vector<Candidate> candidates;

 private:
  /// What a variable holds: one word of a candidate's product.
  struct Value {
    std::size_t candidate;
    unsigned word;
    bool is_negated;
  };

  bool is_live_out(std::uint32_t variable, const FlowGraph::Block& block) const {
    const LiveRange& range = live_ranges_[variable];
    const std::uint32_t point = 2 * block.end;
    return std::any_of(range.begin(), range.end(), [point](Segment segment) {
      return segment.begin <= point && point < segment.end;
    });
  }

  std::optional<Value> find_value(Operand operand) const {
    const auto found =
        operand.file == File::kRegister ? values_.find(operand.index) : values_.end();
    return found != values_.end() ? std::optional(found->second) : std::nullopt;
  }

  void materialize(Operand operand) {
    if (const auto value = find_value(operand)) candidates[value->candidate].is_materialized = true;
  }

  /// The product that source `index` of `op` is, if `op` has the type and .ftz of its multiply.
  /// Any other product in those words is materialized.
  std::optional<Value> match_product(const MicroOp& op, unsigned index) {
    const Words words = get_source(op, index);
    const std::optional<Value> first = find_value(words[0]);
    bool matches = first.has_value();
    for (unsigned word = 0; matches && word < words.size(); ++word) {
      const std::optional<Value> value = find_value(words[word]);
      const MicroOp& multiply = code_.ops[candidates[first->candidate].pc];
      matches = value && value->candidate == first->candidate && value->word == word &&
                value->is_negated == first->is_negated && multiply.type == op.type &&
                multiply.flush_subnormals == op.flush_subnormals;
    }
    if (matches) return first;
    for (const Operand word : words) materialize(word);
    return std::nullopt;
  }

  void record_uses(std::uint32_t pc) {
    for (const unsigned side : {0, 1}) {
      const std::optional<Value> value = match_product(code_.ops[pc], side);
      if (!value) continue;
      Candidate& candidate = candidates[value->candidate];
      candidate.is_materialized |= !candidate.uses.empty() && candidate.uses.back().pc == pc;
      candidate.uses.push_back({pc, side, value->is_negated});
      for (const Operand factor : code_.ops[candidate.pc].sources) {
        candidate.has_overwritten_factors |=
            factor.is_variable() &&
            (last_write_[factor.index] >= candidate.pc || code_.variables[factor.index].pinned);
      }
    }
  }

  /// Records what the op at `pc` reads. Returns the value of its first result, if that is a
  /// product.
  std::optional<Value> visit_sources(std::uint32_t pc) {
    const MicroOp& op = code_.ops[pc];
    const bool may_contract = has_contraction_flag(op);
    if (may_contract && (op.opcode == Opcode::kAdd || op.opcode == Opcode::kSubtract)) {
      record_uses(pc);
      return std::nullopt;
    }
    const bool is_unconditional = op.guard == kTrue && !op.saturate;
    if (is_unconditional && (op.opcode == Opcode::kMove || op.opcode == Opcode::kNegate)) {
      const bool negates = op.opcode == Opcode::kNegate;
      std::optional<Value> value = negates ? match_product(op, 0) : find_value(op.sources[0]);
      if (value) {
        value->is_negated ^= negates;
        candidates[value->candidate].forwarding_pcs.push_back(pc);
      }
      return value;
    }
    for_each_source(op, [this](Operand source) { materialize(source); });
    if (!is_unconditional || !may_contract || op.opcode != Opcode::kMultiply) return std::nullopt;
    candidates.push_back({pc});
    return Value{candidates.size() - 1, 0, false};
  }

  void visit_op(std::uint32_t pc) {
    const MicroOp& op = code_.ops[pc];
    std::optional<Value> value = visit_sources(pc);
    for_each_result(op, [&](Operand result) {
      if (!(op.guard == kTrue)) materialize(result);  // It remains where the guard is false.
      last_write_[result.index] = pc;
      values_.erase(result.index);
      if (!value) return;
      values_.emplace(result.index, *value);
      ++value->word;
      if (code_.variables[result.index].pinned) materialize(result);
    });
  }

  const Code& code_;
  std::vector<LiveRange> live_ranges_;
  std::vector<std::uint32_t> last_write_;            // The pc, by variable.
  std::unordered_map<std::uint32_t, Value> values_;  // By variable.
};

/// Gives each add to at most one candidate. Returns those that get all their uses.
std::vector<Candidate> select_candidates(std::vector<Candidate> candidates, std::size_t op_count) {
  const auto is_unusable = [](const Candidate& candidate) {
    return candidate.is_materialized || candidate.uses.empty();
  };
  candidates.erase(std::remove_if(candidates.begin(), candidates.end(), is_unusable),
                   candidates.end());
  const auto get_priority = [](const Candidate& candidate) {
    return std::tuple(candidate.uses.size() > 1, candidate.uses[0].pc, candidate.uses[0].side);
  };
  std::sort(candidates.begin(), candidates.end(), [&](const Candidate& a, const Candidate& b) {
    return get_priority(a) < get_priority(b);
  });
  std::vector<bool> is_fused(op_count);
  std::vector<Candidate> selected;
  for (Candidate& candidate : candidates) {
    if (std::any_of(candidate.uses.begin(), candidate.uses.end(),
                    [&](const Use& use) { return is_fused[use.pc]; }))
      continue;
    for (const Use& use : candidate.uses) is_fused[use.pc] = true;
    selected.push_back(std::move(candidate));
  }
  return selected;
}

class Rewriter {
 public:
  explicit Rewriter(Code& code) : code_(code) {}

  void fuse_candidate(const Candidate& candidate) {
    const MicroOp multiply = code_.ops[candidate.pc];
    Words factors[] = {get_source(multiply, 0), get_source(multiply, 1)};
    for (Words& factor : factors) {
      for (Operand& word : factor) {
        if (candidate.has_overwritten_factors && word.is_variable())
          word = insert_unary(candidate.pc, Opcode::kMove, Type::kU32, word)[0];
      }
    }
    for (const Use& use : candidate.uses) {
      MicroOp& add = code_.ops[use.pc];
      const auto negate_if = [&](bool condition, const Words& value) {
        return condition ? insert_unary(use.pc, Opcode::kNegate, add.type, value) : value;
      };
      const bool subtracts = add.opcode == Opcode::kSubtract;
      const Words factor = negate_if(use.is_negated != (subtracts && use.side == 1), factors[0]);
      const Words addend = negate_if(subtracts && use.side == 0, get_source(add, 1 - use.side));
      add.opcode = Opcode::kMultiplyAdd;
      add.sources = make_op(add.opcode, add.type, {}, {factor, factors[1], addend}).sources;
    }
    fold_away(code_.ops[candidate.pc]);
    for (const std::uint32_t pc : candidate.forwarding_pcs) fold_away(code_.ops[pc]);
  }

  void commit_insertions() {
    std::vector<MicroOp> ops;
    std::vector<std::uint32_t> new_pcs;
    auto insertion = insertions_.begin();
    for (std::uint32_t pc = 0; pc < code_.ops.size(); ++pc) {
      new_pcs.push_back(ops.size());
      for (; insertion != insertions_.end() && insertion->first == pc; ++insertion)
        ops.push_back(insertion->second);
      ops.push_back(std::move(code_.ops[pc]));
    }
    for (MicroOp& op : ops) {
      if (op.opcode == Opcode::kBranch) op.target = new_pcs[op.target];
    }
    code_.ops = std::move(ops);
  }

 private:
  /// Adds an op before the one at `pc`, with its guard and cost. Returns its result.
  Words insert_unary(std::uint32_t pc, Opcode opcode, Type type, const Words& source) {
    Words result;
    while (result.size() < source.size()) {
      result.push_back({static_cast<std::uint32_t>(code_.variables.size()), File::kRegister});
      code_.variables.push_back({File::kRegister, true});
    }
    MicroOp op = make_op(opcode, type, result, {source});
    op.guard = code_.ops[pc].guard;
    op.origin = code_.ops[pc].origin;
    if (opcode != Opcode::kMove) op.cost = code_.ops[pc].cost;
    insertions_.emplace(pc, std::move(op));
    return result;
  }

  Code& code_;
  std::multimap<std::uint32_t, MicroOp> insertions_;  // By the pc of the op that follows.
};

}  // namespace

void contract_multiply_adds(Code& code) {
  if (std::none_of(code.ops.begin(), code.ops.end(), has_contraction_flag)) return;
  Rewriter rewriter(code);
  for (const Candidate& candidate :
       select_candidates(CandidateSearch(code).candidates, code.ops.size()))
    rewriter.fuse_candidate(candidate);
  rewriter.commit_insertions();
  for (MicroOp& op : code.ops) {
    if (has_contraction_flag(op)) op.variant = 0;
  }
}

}  // namespace gputlm::isa::passes

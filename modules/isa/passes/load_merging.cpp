// ptxas makes one wide load of neighbouring ones in shared memory, where it can tell that they are
// aligned. A tiled product is bound by those loads, and is half as slow again without this.
#include "modules/isa/passes/load_merging.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <tuple>
#include <utility>

#include "modules/isa/passes/flow_graph.h"
#include "modules/isa/passes/folding.h"

namespace gputlm::isa::passes {
namespace {

constexpr Word kWidest = kMaxResults * sizeof(Word);

/// For each variable, a power of two up to kWidest of which it is always a multiple.
class Alignments {
 public:
  Alignments(const Code& code, const Kernel& kernel)
      : kernel_(kernel), known_(code.variables.size(), kWidest) {
    std::vector<std::vector<std::uint32_t>> readers(known_.size());
    for (std::uint32_t pc = 0; pc < code.ops.size(); ++pc)
      for_each_use(code.ops[pc], [&](Operand use) { readers[use.index].push_back(pc); });
    for (std::size_t index = 0; index < known_.size(); ++index) {
      if (code.variables[index].pinned) known_[index] = 1;
    }
    std::vector<std::uint32_t> pending(code.ops.size());
    std::iota(pending.rbegin(), pending.rend(), 0);
    while (!pending.empty()) {
      const MicroOp& op = code.ops[pending.back()];
      pending.pop_back();
      for_each_result(op, [&](const Operand& result) {
        const Word found = &result == op.results.begin() ? of_first_result(op) : 1;
        if (found >= known_[result.index]) return;
        known_[result.index] = found;
        pending.insert(pending.end(), readers[result.index].begin(), readers[result.index].end());
      });
    }
  }

  Word of(Operand operand) const {
    if (operand.file != File::kConstant) return known_[operand.index];
    const Constant& constant = kernel_.constants[operand.index];
    const bool is_dynamic = constant.kind == Constant::Kind::kDynamicSharedStart;
    if (!is_dynamic && constant.kind != Constant::Kind::kImmediate) return 1;
    return bit(
        lowest_bit((constant.value + (is_dynamic ? kernel_.static_shared_bytes : 0)) | kWidest));
  }

 private:
  Word of_first_result(const MicroOp& op) const {
    const bool is_wide = op.type == Type::kU64 || op.type == Type::kS64;
    if (!is_wide && op.type != Type::kU32 && op.type != Type::kS32) return 1;
    if (op.saturate || op.variant != 0) return 1;
    const auto source = [&](unsigned index) { return of(op.sources[is_wide ? 2 * index : index]); };
    switch (op.opcode) {
      case Opcode::kMove: return of(op.sources[0]);
      case Opcode::kAdd:
      case Opcode::kSubtract: return std::min(source(0), source(1));
      case Opcode::kOr:
      case Opcode::kXor:
      case Opcode::kSelect: return std::min(of(op.sources[0]), of(op.sources[1]));
      case Opcode::kAnd: return std::max(of(op.sources[0]), of(op.sources[1]));
      case Opcode::kMultiply: return source(0) * source(1);
      case Opcode::kMultiplyAdd:
      case Opcode::kMultiplyAddWide: return std::min(source(0) * source(1), source(2));
      case Opcode::kShiftLeft:
        return source(0) << std::min(least_value(op.sources.back()), Word{4});
      default: return 1;
    }
  }
  Word least_value(Operand operand) const {
    const bool is_known = operand.file == File::kConstant &&
                          kernel_.constants[operand.index].kind == Constant::Kind::kImmediate;
    return is_known ? kernel_.constants[operand.index].value : 0;
  }

  const Kernel& kernel_;
  std::vector<Word> known_;
};

bool may_change_shared_memory(const MicroOp& op) {
  if (op.opcode == Opcode::kStore || op.opcode == Opcode::kAtomic)
    return op.space == Space::kShared || op.space == Space::kGeneric;
  return op.opcode == Opcode::kLoad ? op.polls : op.opcode >= Opcode::kShuffle;
}

/// The loads of one aligned group of kWidest bytes: for each word, the op that loads it.
using Group = std::array<std::uint32_t, kMaxResults>;

void merge(Code& code, const Group& group, unsigned first, unsigned words) {
  const auto begin = group.begin() + first;
  const auto end = begin + words;
  if (std::count(begin, end, kNoPc) != 0 || *begin == *(end - 1)) return;
  const std::uint32_t earliest = *std::min_element(begin, end);
  MicroOp merged = code.ops[earliest];
  merged.offset = code.ops[*begin].offset;
  merged.access_size = words * sizeof(Word);
  merged.results = {};
  for (auto pc = begin; pc != end; ++pc) {
    for (const Operand result : code.ops[*pc].results) merged.results.push_back(result);
    fold_away(code.ops[*pc]);
  }
  code.ops[earliest] = merged;
}

}  // namespace

void merge_shared_loads(Code& code, const Kernel& kernel) {
  const auto is_candidate = [](const MicroOp& op) {
    return op.opcode == Opcode::kLoad && op.space == Space::kShared && op.guard == kTrue &&
           !op.polls && op.as<Layout>() == Layout::kByLane && op.access_size >= sizeof(Word) &&
           op.offset % op.access_size == 0;
  };
  if (std::count_if(code.ops.begin(), code.ops.end(), is_candidate) < 2) return;
  const Alignments alignments(code, kernel);
  const std::vector<bool> is_fixed = find_fixed_variables(code);
  std::vector<std::uint32_t> versions(code.variables.size());
  // By the base, how often that had been written, and the offset.
  std::map<std::tuple<File, std::uint32_t, std::uint32_t, std::int64_t>, Group> groups;
  const auto merge_groups = [&] {
    for (const auto& [key, group] : std::exchange(groups, {})) {
      const Word alignment = alignments.of({std::get<1>(key), std::get<0>(key)});
      const bool is_whole =
          alignment == kWidest && std::count(group.begin(), group.end(), kNoPc) == 0;
      const unsigned words = is_whole ? kMaxResults : 2;
      for (unsigned first = 0; first < kMaxResults && alignment >= words * sizeof(Word);
           first += words)
        merge(code, group, first, words);
    }
  };
  for (const FlowGraph::Block& block : FlowGraph(code.ops).blocks) {
    for (std::uint32_t pc = block.begin; pc < block.end; ++pc) {
      const MicroOp& op = code.ops[pc];
      if (may_change_shared_memory(op)) merge_groups();
      if (is_candidate(op) && std::all_of(op.results.begin(), op.results.end(),
                                          [&](Operand result) { return is_fixed[result.index]; })) {
        const Operand base = op.sources[0];
        const std::uint32_t version = base.is_variable() ? versions[base.index] : 0;
        Group& group = groups
                           .try_emplace({base.file, base.index, version,
                                         op.offset & ~std::int64_t{kWidest - 1}},
                                        Group{kNoPc, kNoPc, kNoPc, kNoPc})
                           .first->second;
        const auto place = group.begin() + (op.offset & (kWidest - 1)) / sizeof(Word);
        if (std::count(place, place + op.results.size(), kNoPc) == op.results.size())
          std::fill_n(place, op.results.size(), pc);
      }
      for (const Operand result : op.results) ++versions[result.index];
    }
    merge_groups();
  }
}

}  // namespace gputlm::isa::passes

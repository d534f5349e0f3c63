// First-fit allocation over live ranges, after joining the two sides of every copy that can share.
#include "modules/isa/passes/register_allocator.h"

#include <algorithm>
#include <array>
#include <map>
#include <numeric>

#include "modules/isa/passes/folding.h"
#include "modules/isa/passes/liveness.h"

namespace gputlm::isa::passes {
namespace {

/// The points at which a register, or a group of variables that will share one, is in use.
class Occupation {
 public:
  bool empty() const { return segments_.empty(); }
  std::size_t size() const { return segments_.size(); }
  std::uint32_t first_point() const { return segments_.begin()->first; }

  void add(Segment segment) { segments_.emplace(segment.begin, segment.end); }
  void absorb(Occupation& other) { segments_.merge(other.segments_); }
  bool overlaps(const Occupation& other) const {
    return std::any_of(other.segments_.begin(), other.segments_.end(), [this](const auto& segment) {
      const auto after = segments_.lower_bound(segment.second);
      return after != segments_.begin() && std::prev(after)->second > segment.first;
    });
  }

 private:
  std::map<std::uint32_t, std::uint32_t> segments_;  // End by beginning.
};

class Groups {
 public:
  explicit Groups(const std::vector<LiveRange>& ranges)
      : leaders_(ranges.size()), occupations_(ranges.size()) {
    std::iota(leaders_.begin(), leaders_.end(), 0);
    for (std::size_t variable = 0; variable < ranges.size(); ++variable) {
      for (const Segment segment : ranges[variable]) occupations_[variable].add(segment);
    }
  }

  std::uint32_t leader(std::uint32_t variable) {
    while (leaders_[variable] != variable)
      variable = leaders_[variable] = leaders_[leaders_[variable]];
    return variable;
  }
  /// Empty unless `variable` leads a group.
  Occupation& occupation(std::uint32_t variable) { return occupations_[variable]; }

  void join_if_disjoint(std::uint32_t a, std::uint32_t b) {
    a = leader(a);
    b = leader(b);
    if (occupations_[a].size() < occupations_[b].size()) std::swap(a, b);
    if (a == b || occupations_[a].overlaps(occupations_[b])) return;
    occupations_[a].absorb(occupations_[b]);
    leaders_[b] = a;
  }

 private:
  std::vector<std::uint32_t> leaders_;
  std::vector<Occupation> occupations_;
};

/// The source of a register or predicate copy, or null.
const Operand* copied_variable(const MicroOp& op) {
  const bool copies =
      op.opcode == Opcode::kMove || (op.opcode == Opcode::kPredicateLogic &&
                                     op.as<Logic>() == Logic::kAnd && op.sources[1] == kTrue);
  return copies && op.sources[0].is_variable() && !op.sources[0].negated ? op.sources.begin()
                                                                         : nullptr;
}

}  // namespace

RegisterCounts allocate_registers(Code& code, RegisterCounts taken) {
  Groups groups(find_live_ranges(code));
  for (const MicroOp& op : code.ops) {
    const Operand* source = copied_variable(op);
    if (source == nullptr || code.variables[source->index].pinned ||
        code.variables[op.results[0].index].pinned)
      continue;
    groups.join_if_disjoint(source->index, op.results[0].index);
  }

  std::vector<std::uint32_t> order;
  for (std::uint32_t variable = 0; variable < code.variables.size(); ++variable) {
    if (!groups.occupation(variable).empty()) order.push_back(variable);
  }
  std::stable_sort(order.begin(), order.end(), [&](std::uint32_t a, std::uint32_t b) {
    return groups.occupation(a).first_point() < groups.occupation(b).first_point();
  });

  std::vector<Occupation> registers;
  std::vector<Occupation> predicates;
  std::vector<std::uint32_t> numbers(code.variables.size());
  for (const std::uint32_t leader : order) {
    const bool is_predicate = code.variables[leader].file == File::kPredicate;
    std::vector<Occupation>& file = is_predicate ? predicates : registers;
    Occupation& wanted = groups.occupation(leader);
    const std::size_t number =
        std::find_if(file.begin(), file.end(),
                     [&](const Occupation& used) { return !used.overlaps(wanted); }) -
        file.begin();
    if (number == file.size()) file.emplace_back();
    file[number].absorb(wanted);
    numbers[leader] = number + (is_predicate ? taken.predicates : taken.registers);
  }

  for (MicroOp& op : code.ops) {
    const auto renumber = [&](Operand& operand) {
      operand.index =
          code.variables[operand.index].pinned.value_or(numbers[groups.leader(operand.index)]);
    };
    for_each_use(op, renumber);
    for_each_result(op, renumber);
    const Operand* source = copied_variable(op);
    if (source != nullptr && *source == op.results[0]) fold_away(op);
  }
  return {static_cast<unsigned>(taken.registers + registers.size()),
          static_cast<unsigned>(taken.predicates + predicates.size())};
}

}  // namespace gputlm::isa::passes

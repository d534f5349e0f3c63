// Branches and block barriers.
#include <fmt/core.h>

#include "modules/isa/passes/folding.h"
#include "modules/isa/ptx/decoder.h"

namespace gputlm::isa::ptx {
namespace {

void branch(Decoder& d) {
  d.take("uni");
  d.out.emit(Opcode::kBranch, Type::kU32, {}, {}).target = d.label(0);
}

void branch_by_index(Decoder& d) {
  d.take("uni");
  d.refuse_unless(d.take("idx"));
  const std::vector<std::string_view> targets = d.symbols.branch_targets(d.operand(1).name);
  if (targets.empty()) d.malformed("the second operand must name a .branchtargets list");
  const Words index = d.source(0, kB32);
  // The table follows the jump, so lanes whose guard is false must go round it.
  const Builder::LabelId after = d.out.new_label();
  MicroOp& skip = d.out.emit(Opcode::kBranch, Type::kU32, {}, {});
  skip.target = after;
  skip.guard = !skip.guard;
  if (skip.guard == !kTrue) passes::fold_away(skip);
  d.out.set_guard(kTrue);
  d.out.emit(Opcode::kIndirectBranch, Type::kU32, {}, {index}).offset =
      static_cast<std::int64_t>(targets.size());
  for (const std::string_view name : targets) {
    const auto label = d.symbols.find_label(name);
    if (!label) d.malformed(fmt::format("there is no label '{}'", name));
    d.out.emit(Opcode::kBranch, Type::kU32, {}, {}).target = *label;
  }
  d.out.place(after);
}

template <Opcode kOpcode>
void bare(Decoder& d) {
  d.out.emit(kOpcode, Type::kU32, {}, {});
}

void sleep(Decoder& d) {
  d.take_type();
  d.out.emit(Opcode::kSleep, Type::kU32, {}, {d.source(0, kB32)});
}

/// Profiler events, and ordering between grids that already run in order.
void ignore(Decoder& d) {
  d.modifiers.clear();
  if (d.operand_count() != 0) d.operand(0);
}

/// Operand `index` if `is_given`, or else zero for the whole block. A barrier counts whole warps,
/// so it cannot tell which 32 threads of a wider one take part.
Words take_thread_count(Decoder& d, unsigned index, bool is_given) {
  if (!is_given) return d.immediate(0);
  d.require_32_lanes();
  return d.source(index, kB32);
}

/// bar.red: the barrier counts true predicates, and the count is then read back.
void reduce_at_barrier(Decoder& d) {
  enum { kCount, kAll };
  const unsigned reduction = d.require_one_of({"popc", "and", "or"});
  const ScalarType type = d.take_type();
  d.refuse_unless(type.is_predicate() == (reduction != kCount));
  const bool sized = d.operand_count() == 4;
  const Operand vote = d.source(sized ? 3 : 2, kPred)[0];
  d.out.emit(Opcode::kBarrier, Type::kU32, {},
             {d.source(1, kB32), take_thread_count(d, 2, sized), reduction == kAll ? !vote : vote});
  const Words count = reduction == kCount ? d.result(0, kB32) : d.out.temporaries(1);
  d.out.emit(Opcode::kReadSpecial, Type::kU32, count, {}).set_variant(Special::kBarrierCount);
  if (reduction == kCount) return;
  d.out.emit(Opcode::kCompare, Type::kU32, d.result(0, kPred),
             {count, d.immediate(0), d.immediate(reduction == kAll ? kEqual : kGreater)});
}

void barrier(Decoder& d) {
  if (d.take("cluster")) return lower_cluster_barrier(d);
  if (d.take("warp")) {
    d.require_32_lanes();
    d.refuse_unless(d.take("sync"));
    d.out.emit(Opcode::kWarpBarrier, Type::kU32, {}, {d.source(0, kB32)}).synchronises = true;
    return;
  }
  d.take("cta");
  d.take("aligned");
  if (d.take("red")) return reduce_at_barrier(d);
  const unsigned use = d.require_one_of({"sync", "arrive"});
  const Words threads = take_thread_count(d, 1, d.operand_count() > 1);
  d.out.emit(Opcode::kBarrier, Type::kU32, {}, {d.source(0, kB32), threads, !kTrue})
      .set_variant(use);
}

}  // namespace

void add_control_handlers(Handlers& handlers) {
  handlers.insert({{"bra", branch},
                   {"brx", branch_by_index},
                   {"exit", bare<Opcode::kExit>},
                   {"trap", bare<Opcode::kTrap>},
                   {"brkpt", bare<Opcode::kTrap>},
                   {"nanosleep", sleep},
                   {"pmevent", ignore},
                   {"griddepcontrol", ignore},
                   {"bar", barrier},
                   {"barrier", barrier}});
}

}  // namespace gputlm::isa::ptx

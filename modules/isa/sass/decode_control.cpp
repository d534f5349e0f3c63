// Branches, calls and barriers. Targets are addresses until the whole kernel has been decoded.
#include "modules/common/text.h"
#include "modules/isa/sass/decoder.h"
#include "modules/isa/state/block.h"

namespace gputlm::isa::sass {
namespace {

/// Some instructions have a second predicate, which must be true as well as the guard.
Words take_condition(Decoder& d) {
  return d.arguments.next_is_predicate() ? d.arguments.take_predicate() : Words();
}

MicroOp& emit_conditional(Decoder& d, Opcode opcode) {
  return d.emit(opcode, Type::kU32, {}, {take_condition(d)});
}

/// With .DIV and .CONV the active lanes go one way together, by whether the guard is true in every
/// one of some members; with .ANY, by whether it is in any lane.
void branch(Decoder& d) {
  d.ignore({"U"});
  if (const std::optional<unsigned> when = d.take_one_of({"CONV", "DIV"})) {
    const Operand converged = d.compute(Opcode::kHasConverged, Type::kU32,
                                        {std::exchange(d.guard, kTrue), d.integer()})[0];
    d.emit(Opcode::kBranch, Type::kU32, {}, {when == 0U ? converged : !converged});
  } else if (d.take("ANY")) {
    const Operand any = d.temporary_predicate();
    d.emit(Opcode::kVote, Type::kU32, any, {std::exchange(d.guard, kTrue), d.immediate(~Word{0})})
        .set_variant(Vote::kAny);
    d.end_op();
    d.emit(Opcode::kBranch, Type::kU32, {}, {any});
  } else {
    emit_conditional(d, Opcode::kBranch);
  }
  d.last().target = d.arguments.resolve_label(d.arguments.take());
}

/// To a register's value plus `start`, and plus a label or a number if one follows.
void emit_jump(Decoder& d, const Words& condition, Word start = 0) {
  MicroOp& op = d.emit(
      Opcode::kJump, Type::kU32, {},
      {d.arguments.resolve_registers(d.arguments.take(Argument::kRegister).base, 1), condition});
  op.offset = start;
  if (d.arguments.has_next())
    op.offset += d.arguments.next_is(Argument::kInteger)
                     ? d.arguments.take().value
                     : d.arguments.resolve_label(d.arguments.take());
}

void branch_indirectly(Decoder& d) {
  emit_jump(d, take_condition(d), d.site.address + kInstructionBytes);
}

/// The caller has put the return address in a register itself.
void call(Decoder& d) {
  d.refuse_unless(d.take("NOINC"));
  d.require_one_of({"REL", "ABS"});
  const Words condition = take_condition(d);
  if (d.arguments.next_is(Argument::kRegister)) {
    emit_jump(d, condition);
    d.out.calls_through_pointers = true;
  } else {
    const Argument& callee = d.arguments.take();
    // This is how the compiler leaves a long loop.
    if (starts_with(callee.name, ".L")) {
      d.emit(Opcode::kBranch, Type::kU32, {}, {condition}).target =
          d.arguments.resolve_label(callee);
      return;
    }
    d.emit(Opcode::kJump, Type::kU32, {},
           {d.immediate(d.arguments.resolve_label(callee)), condition});
    d.out.callees.push_back(d.arguments.resolve_label(callee));
  }
  // A recursive function's barriers are one for every depth, so lanes may come back apart.
  d.last().reconvergence = d.site.address + kInstructionBytes;
}

void return_to_caller(Decoder& d) {
  d.refuse_unless(d.take("NODEC"));
  d.require_one_of({"REL", "ABS"});
  emit_jump(d, take_condition(d));
}

void load_own_address(Decoder& d) {
  const Words result = d.arguments.take_result(2);
  d.move(result,
         d.out.immediate(d.arguments.has_next() ? d.arguments.resolve_label(d.arguments.take())
                                                : d.site.address,
                         2));
}

void take_convergence_barrier(Decoder& d, MicroOp& op) {
  const std::string_view name = d.arguments.take(Argument::kName).name;
  d.refuse_unless(name.size() <= 3 && name[0] == 'B');
  for (const char digit : name.substr(1)) op.variant = 10 * op.variant + (digit - '0');
}

/// BSSY names the instruction after its BSYNC, and that is where the lanes wait here.
void set_convergence(Decoder& d) {
  MicroOp& op = emit_conditional(d, Opcode::kExpectLanes);
  take_convergence_barrier(d, op);
  op.reconvergence = d.arguments.resolve_label(d.arguments.take());
}

void break_convergence(Decoder& d) {
  take_convergence_barrier(d, emit_conditional(d, Opcode::kExcuseLanes));
}

/// BSYNC, and BMOV, which saves a barrier that is kept apart from any other here.
void use_convergence_barrier(Decoder& d) {
  d.ignore({"32", "CLEAR"});
  while (d.arguments.has_next()) {
    const Argument& argument = d.arguments.take();
    d.refuse_unless(argument.kind != Argument::kName || argument.name[0] == 'B');
  }
}

/// One register given twice holds the barrier's number and, above that, the count of threads.
void block_barrier(Decoder& d) {
  constexpr Word kMostThreads = 0xfff;
  d.ignore({"DEFER_BLOCKING"});
  const unsigned use = d.require_one_of({"SYNC", "ARV", "RED"});
  if (use == 2) d.out.barrier_counts_false = d.require_one_of({"AND", "OR", "POPC"}) == 0;
  const Operand number = d.arguments.take_plain_source(1)[0];
  Operand threads = d.arguments.has_next() && !d.arguments.next_is_predicate()
                        ? d.arguments.take_plain_source(1)[0]
                        : d.zero();
  if (threads.is_variable() && threads == number)
    threads = d.compute(Opcode::kShiftRight, Type::kU32, {threads, d.immediate(16)})[0];
  const Operand vote = use != 2                     ? !kTrue
                       : d.out.barrier_counts_false ? !d.arguments.take_predicate()
                                                    : d.arguments.take_predicate();
  d.emit(Opcode::kBarrier, Type::kU32, {},
         {d.keep(number, Block::kBarriers - 1), d.keep(threads, kMostThreads), vote})
      .set_variant(use == 1 ? BarrierUse::kArrive : BarrierUse::kWait);
}

template <BarrierUse kUse>
void cluster_barrier(Decoder& d) {
  d.emit(Opcode::kBarrier, Type::kU32, {}, {}).set_variant(kUse);
}

/// A warp that asks for more registers does so in a loop.
void set_registers(Decoder& d) {
  d.refuse_unless(d.take("CTAPOOL"));
  const bool asks = d.require_one_of({"DEALLOC", "TRY_ALLOC"}) == 1;
  MicroOp& op = d.emit(Opcode::kResizeRegisters, Type::kU32,
                       asks ? d.arguments.take_predicate_result() : Words(), {});
  op.offset = d.arguments.take(Argument::kInteger).value;
  op.polls = asks;
}

void read_barrier_result(Decoder& d) {
  d.refuse_unless(d.take("RESULT"));
  const Words count = d.arguments.take_result();
  d.emit(Opcode::kReadSpecial, Type::kU32, count, {}).set_variant(Special::kBarrierCount);
  if (const std::optional<Operand> truth = d.arguments.take_optional_predicate_result()) {
    d.emit(Opcode::kCompare, Type::kU32, *truth,
           {count, d.zero(), d.immediate(d.out.barrier_counts_false ? kEqual : kGreater)});
  }
}

void exit(Decoder& d) { emit_conditional(d, Opcode::kExit); }

void trap(Decoder& d) {
  d.require_one_of({"TRAP", "INT"});
  if (d.arguments.has_next()) d.arguments.take();
  d.emit(Opcode::kTrap, Type::kU32, {}, {});
}

void sleep(Decoder& d) {
  d.ignore({"WARP"});
  const Words duration = d.arguments.take_plain_source(1);
  // One that an mbarrier would end may end at any time.
  if (!d.take("SYNCS")) d.emit(Opcode::kSleep, Type::kU32, {}, {duration});
  d.facts.lets_others_run = true;
}

/// The compiler puts one in each loop in which a lane may be waiting for another.
void yield(Decoder& d) {
  d.emit(Opcode::kNop, Type::kU32, {}, {}).polls = true;
  d.facts.lets_others_run = true;
}

/// Also profiler events, waits for errors, and ordering between grids that already run in order.
void do_nothing(Decoder& d) {
  if (d.arguments.next_is(Argument::kInteger)) d.arguments.take();
}

}  // namespace

void add_control_handlers(Handlers& handlers) {
  for (const char* name : {"NOP", "PMTRIG", "ERRBAR", "CGAERRBAR", "ACQBULK", "PREEXIT"})
    handlers[name] = do_nothing;
  handlers.insert({{"BRA", branch},
                   {"BRX", branch_indirectly},
                   {"BRXU", branch_indirectly},
                   {"CALL", call},
                   {"RET", return_to_caller},
                   {"LEPC", load_own_address},
                   {"BSSY", set_convergence},
                   {"BREAK", break_convergence},
                   {"BSYNC", use_convergence_barrier},
                   {"BMOV", use_convergence_barrier},
                   {"BAR", block_barrier},
                   {"UCGABAR_ARV", cluster_barrier<BarrierUse::kArriveInCluster>},
                   {"UCGABAR_WAIT", cluster_barrier<BarrierUse::kWaitInCluster>},
                   {"USETMAXREG", set_registers},
                   {"B2R", read_barrier_result},
                   {"EXIT", exit},
                   {"BPT", trap},
                   {"NANOSLEEP", sleep},
                   {"YIELD", yield}});
}

}  // namespace gputlm::isa::sass

// cp.async, and mbarrier objects in shared memory. Those have Hopper's layout.
#include "modules/isa/memory/mbarrier.h"
#include "modules/isa/ptx/memory_operand.h"

namespace gputlm::isa::ptx {
namespace {

void start_copy(Decoder& d) {
  const bool bypasses = d.require_one_of({"ca", "cg"}) == 1;
  d.require_one_of({"shared", "shared::cta"});
  d.require_one_of({"global"});
  const Bytes size = d.operand(2).value;
  if (!d.operand(2).is_literal() || (size != 4 && size != 8 && size != 16))
    d.malformed("the size, operand 3, must be the constant 4, 8 or 16");
  const bool has_policy = d.take("L2::cache_hint");
  d.modifiers.remove_with_prefix("L2::");
  Operand source_size = d.immediate(size);
  if (d.operand_count() > (has_policy ? 4U : 3U)) {
    const Symbol* symbol = d.symbols.find(d.operand(3).name);
    const bool is_ignore_flag = symbol != nullptr && symbol->declaration->type.is_predicate();
    source_size = (is_ignore_flag ? d.out.compute(Opcode::kSelect, Type::kU32,
                                                  {d.immediate(0), source_size, d.source(3, kPred)})
                                  : d.source(3, kB32))[0];
  }
  if (has_policy) d.operand(std::min(d.operand_count() - 1, 4U));

  Words rest{shared_address(d, 0), d.immediate(0)};
  rest.push_back(source_size);
  emit_access(d, Opcode::kCopyAsync, memory_operand(d, 1, Space::kGlobal), size, {}, rest)
      .bypass_l1 = bypasses;
}

void copy_async(Decoder& d) {
  d.refuse_unless(d.take("async"));
  if (d.take("bulk")) return lower_bulk_copy(d);
  if (d.take("commit_group")) return emit_group(d, AsyncGroup::kCommit);
  if (d.take("wait_group")) return emit_group(d, AsyncGroup::kWait, d.operand(0).value);
  const bool arrives = d.take("mbarrier");
  if (!arrives && !d.take("wait_all")) return start_copy(d);
  emit_group(d, AsyncGroup::kCommit);
  emit_group(d, AsyncGroup::kWait);
  if (!arrives) return;
  // The warp itself waits for its copies, so an arrival that first raises the count is a no-op.
  d.refuse_unless(d.take("arrive") && d.take_type().bits == 64);
  const MemoryOperand barrier = memory_operand(d, 0);
  if (d.take("noinc"))
    emit_arrival(d, AtomicOp::kArrive, barrier, {}, d.immediate(1), d.immediate(0));
}

void test_phase(Decoder& d) {
  const Words state = d.out.temporaries(2);
  MicroOp& load = emit_access(d, Opcode::kLoad, memory_operand(d, 1), mbarrier::kBytes, state, {});
  load.polls = load.bypass_l1 = true;
  const Words awaited = d.take("parity") ? d.out.compute(Opcode::kShiftLeft, Type::kU32,
                                                         {d.source(2, kB32), d.immediate(31)})
                                         : d.source(2, kB64)[1];
  if (d.operand_count() > 3) d.operand(3);  // How long try_wait may suspend the thread.
  const Words difference = d.out.compute(Opcode::kXor, Type::kU32, {state[1], awaited});
  d.out.emit(Opcode::kCompare, Type::kU32, d.result(0, kPred),
             {difference, d.immediate(mbarrier::kPhaseBit), d.immediate(kGreater | kEqual)});
}

Words negated_count(Decoder& d, const Words& count) {
  const Words negated = d.out.compute(Opcode::kNegate, Type::kU32, {count});
  return d.out.compute(Opcode::kAnd, Type::kU32, {negated, d.immediate(mbarrier::kMostArrivals)});
}

void arrive(Decoder& d) {
  const bool expects = d.take("expect_tx");
  const std::optional<unsigned> drops = d.take_one_of({"arrive", "arrive_drop"});
  if (!drops) {
    d.refuse_unless(expects || d.take("complete_tx"));
    const Words bytes = d.source(1, kB32);
    emit_arrival(d, AtomicOp::kArrive, memory_operand(d, 0), {}, d.immediate(0),
                 (expects ? bytes : d.out.compute(Opcode::kNegate, Type::kU32, {bytes}))[0]);
    return;
  }
  d.take("noComplete");
  const Operand given = d.operand_count() > 2 ? d.source(2, kB32)[0] : d.immediate(1);
  emit_arrival(d, drops == 0U ? AtomicOp::kArrive : AtomicOp::kArriveAndDrop, memory_operand(d, 1),
               d.result(0, kB64), expects ? d.immediate(1) : given,
               expects ? given : d.immediate(0));
}

void use_mbarrier(Decoder& d) {
  d.refuse_unless(d.take_type().bits == 64);
  // Unless they are given, the order is to release or acquire, and the scope is the block.
  const bool is_ordered = !d.take("relaxed") && d.take("cluster");
  take_ordering(d);
  if (d.take("init")) {
    const Words count = negated_count(d, d.source(1, kB32));
    const auto shifted = [&](unsigned amount) {
      return d.out.compute(Opcode::kShiftLeft, Type::kU32, {count, d.immediate(amount)})[0];
    };
    const Words state{shifted(mbarrier::kExpectedShift), shifted(mbarrier::kDueShift)};
    emit_access(d, Opcode::kStore, memory_operand(d, 0), mbarrier::kBytes, {}, state);
  } else if (d.take("inval")) {
    memory_operand(d, 0);
  } else if (d.take("pending_count")) {
    const Words due = d.out.compute(Opcode::kShiftRight, Type::kU32,
                                    {d.source(1, kB64)[1], d.immediate(mbarrier::kDueShift)});
    d.out.copy(d.result(0, kB32), negated_count(d, due));
  } else if (d.take_one_of({"test_wait", "try_wait"})) {
    test_phase(d);
    if (is_ordered) emit_fence(d);
  } else {
    if (is_ordered) emit_fence(d);
    arrive(d);
  }
}

}  // namespace

void emit_group(Decoder& d, AsyncGroup use, std::uint64_t groups_left) {
  MicroOp& op = d.out.emit(Opcode::kAsyncGroup, Type::kU32, {}, {});
  op.set_variant(use);
  op.offset = static_cast<std::int64_t>(std::min<std::uint64_t>(groups_left, kMiB));
}

void add_async_handlers(Handlers& handlers) {
  handlers.insert({{"cp", copy_async}, {"mbarrier", use_mbarrier}});
}

}  // namespace gputlm::isa::ptx

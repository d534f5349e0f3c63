// Atomics and fences.
#include "modules/isa/ptx/memory_operand.h"

namespace gputlm::isa::ptx {
namespace {

Type atomic_type(Decoder& d, AtomicOp operation, ScalarType type) {
  const bool exchanges = operation == AtomicOp::kSwap || operation == AtomicOp::kCas;
  if (type.is_half()) {
    d.refuse_unless(operation <= AtomicOp::kMax);
    if (type.kind == ScalarType::kBFloat) return type.packed ? Type::kBF16x2 : Type::kBF16;
    return type.packed ? Type::kF16x2 : Type::kF16;
  }
  if (type.bits == 16 || type.bits == 128) {
    d.refuse_unless(exchanges);
    return type.bits == 16 ? Type::kU16 : Type::kB128;
  }
  d.refuse_unless(type.bits >= 32 && (type.is_integer() || operation == AtomicOp::kAdd));
  return d.machine_type(type);
}

/// atom and red. A vector is atomic only element by element.
template <bool kReturns>
void atomic(Decoder& d) {
  const auto operation = static_cast<AtomicOp>(
      d.require_one_of({"add", "min", "max", "and", "or", "xor", "inc", "dec", "exch", "cas"}));
  const unsigned count = take_vector_width(d);
  const ScalarType type = d.take_type();
  const Type machine_type = atomic_type(d, operation, type);
  d.take("noftz");
  const Ordering ordering = take_ordering(d);
  const unsigned first = kReturns ? 1 : 0;
  const MemoryOperand address = memory_operand(d, first);
  const std::vector<Expression> operands = d.elements(d.operand(first + 1), count);
  take_cache_hints(d, first + 2);

  if (ordering.releases) emit_fence(d, ordering.scope);
  std::vector<Words> old_values;
  for (unsigned i = 0; i < count; ++i) {
    Words data = d.source(operands[i], type);
    if (operation == AtomicOp::kCas) {
      for (const Operand word : d.source(first + 2, type)) data.push_back(word);
    }
    const Words& results = old_values.emplace_back(!kReturns    ? Words()
                                                   : count == 1 ? d.result(0, type)
                                                                : d.out.temporaries(type.words()));
    MicroOp& op =
        emit_access(d, Opcode::kAtomic, address + i * type.bytes(), type.bytes(), results, data);
    op.type = machine_type;
    op.set_variant(operation);
    op.polls = kReturns;
    op.accumulates =
        is_cumulative(operation) && !(operands[i].is_literal() && operands[i].value == 0);
    op.increments = operation == AtomicOp::kAdd &&
                    (machine_type == Type::kU32 || machine_type == Type::kS32) &&
                    operands[i].is_literal() && operands[i].value == 1;
  }
  complete(d, take_completion(d, first + 2), count * type.bytes());
  if (ordering.acquires) emit_fence(d);
  if (!kReturns || count == 1) return;
  const std::vector<Expression> targets = d.elements(d.operand(0), count);
  for (unsigned i = 0; i < count; ++i) d.assign(targets[i], type, old_values[i]);
}

/// membar and fence.
void fence(Decoder& d) {
  if (d.take("mbarrier_init")) return d.modifiers.clear();
  if (d.take("proxy")) {
    // Bulk copies go past the L1, and the accelerator keeps its maps until a fence.
    const bool is_global = !d.take_one_of({"shared::cta", "shared::cluster", "alias"});
    for (unsigned i = 0; i < d.operand_count(); ++i) d.operand(i);
    d.modifiers.clear();
    return is_global ? emit_fence(d) : void();
  }
  if (d.take_one_of({"sync_restrict::shared::cta", "sync_restrict::shared::cluster"}))
    return d.modifiers.clear();
  const bool releases = d.take_one_of({"acquire", "sc", "acq_rel", "release"}) != 0U;
  const unsigned scope = d.require_one_of({"cta", "sys", "cluster", "gl", "gpu"});
  if (scope == 0) return;
  emit_fence(d, scope == 1 && releases ? FenceScope::kSystem : FenceScope::kGpu);
  d.out.last().polls = true;  // It makes the plain loads around it see other threads' writes.
}

}  // namespace

void add_atomic_handlers(Handlers& handlers) {
  handlers.insert(
      {{"atom", atomic<true>}, {"red", atomic<false>}, {"membar", fence}, {"fence", fence}});
}

}  // namespace gputlm::isa::ptx

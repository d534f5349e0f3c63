#include "modules/isa/ptx/memory_operand.h"

#include <utility>

#include "modules/isa/memory/mbarrier.h"

namespace gputlm::isa::ptx {

const Expression& bracketed(Decoder& d, unsigned index) {
  const Expression& operand = d.operand(index);
  if (operand.kind != Expression::kAddress || operand.items.size() != 1)
    d.malformed("expected an address in brackets");
  return operand.items[0];
}

Space take_space(Decoder& d) {
  if (d.take_one_of({"global", "const"})) return Space::kGlobal;
  if (d.take_one_of({"shared", "shared::cta"})) return Space::kShared;
  if (d.take("shared::cluster")) return Space::kCluster;
  if (d.take_one_of({"param", "param::entry", "param::func"})) return Space::kParameter;
  return d.take("local") ? Space::kLocal : Space::kGeneric;
}

MemoryOperand memory_operand(Decoder& d, unsigned index, Space space) {
  Expression base = bracketed(d, index);
  const auto offset = static_cast<std::int64_t>(std::exchange(base.value, 0));
  if (const Symbol* variable = d.variable(base); variable != nullptr && space == Space::kGeneric) {
    constexpr Space kByStateSpace[] = {Space::kGeneric, Space::kParameter, Space::kShared,
                                       Space::kLocal,   Space::kGlobal,    Space::kGlobal};
    space = kByStateSpace[static_cast<unsigned>(variable->space())];
  }
  // A device function's parameter is in local memory once its address has been taken.
  if (space == Space::kParameter && !d.symbols.routine.entity.function->is_kernel)
    space = Space::kLocal;
  if (space == Space::kGeneric || space == Space::kGlobal)
    return {space, d.source(base, kB64), offset};
  return {space, {d.source(base, kB32)[0], d.immediate(0)}, offset};
}

MicroOp& emit_access(Decoder& d, Opcode opcode, const MemoryOperand& address, Bytes size,
                     const Words& results, const Words& data) {
  MicroOp& op = d.out.emit(opcode, Type::kU32, results, {address.base, data});
  op.space = address.space;
  op.offset = address.offset;
  op.access_size = size;
  if (address.space == Space::kParameter) op.cost = {Pipe::kSpecial};
  return op;
}

void emit_fence(Decoder& d, FenceScope scope) {
  d.out.emit(Opcode::kFence, Type::kU32, {}, {}).set_variant(scope);
}

Operand shared_address(Decoder& d, unsigned index) {
  const MemoryOperand address = memory_operand(d, index, Space::kShared);
  if (address.offset == 0) return address.base[0];
  return d.out.compute(Opcode::kAdd, Type::kU32, {address.base[0], d.immediate(address.offset)})[0];
}

MicroOp& emit_arrival(Decoder& d, AtomicOp operation, const MemoryOperand& barrier,
                      const Words& state, Operand arrivals, Operand bytes) {
  MicroOp& op =
      emit_access(d, Opcode::kAtomic, barrier, mbarrier::kBytes, state, {arrivals, bytes});
  op.type = mbarrier::kHopper;
  op.set_variant(operation);
  return op;
}

std::optional<MemoryOperand> take_completion(Decoder& d, unsigned index) {
  if (!d.take("async")) return std::nullopt;
  d.refuse_unless(d.take("mbarrier::complete_tx::bytes"));
  return memory_operand(d, index, Space::kCluster);
}

void complete(Decoder& d, const std::optional<MemoryOperand>& barrier, Bytes bytes) {
  if (barrier)
    emit_arrival(d, AtomicOp::kArrive, *barrier, {}, d.immediate(0), d.immediate(0 - bytes));
}

Ordering take_ordering(Decoder& d) {
  const bool both = d.take("acq_rel");
  const bool acquires = d.take("acquire") || both;
  const bool releases = d.take("release") || both;
  const bool strong = d.take_one_of({"relaxed", "volatile"}) || acquires || releases;
  d.take_one_of({"weak", "mmio"});
  // An SM performs its own accesses in order, so the scope of a block needs no fence.
  const FenceScope scope = d.take("sys") ? FenceScope::kSystem : FenceScope::kGpu;
  const bool fenced = d.take_one_of({"cta", "cluster", "gpu"}) != 0U;
  return {strong, fenced && acquires, fenced && releases, scope};
}

Retention take_cache_hints(Decoder& d, unsigned policy_operand) {
  if (d.take("L2::cache_hint")) d.operand(policy_operand);
  const Retention retention = d.take_one_of({"cs", "lu", "L1::evict_first"})
                                  ? Retention::kEvictFirst
                              : d.take("L1::no_allocate") ? Retention::kNoAllocation
                                                          : Retention::kNormal;
  d.modifiers.remove_with_prefix("L1::");
  d.modifiers.remove_with_prefix("L2::");
  return retention;
}

unsigned take_vector_width(Decoder& d) {
  const auto vector = d.take_one_of({"v2", "v4", "v8"});
  return vector ? 2U << *vector : 1;
}

}  // namespace gputlm::isa::ptx

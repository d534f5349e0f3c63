// Atomics, and mbarrier objects, whose layouts are in mbarrier.h.
#include "modules/isa/memory/mbarrier.h"
#include "modules/isa/sass/access.h"

namespace gputlm::isa::sass {
namespace {

struct Element {
  Type type;
  Bytes bytes;
  unsigned count = 1;  // A vector is atomic only element by element.

  unsigned words() const { return bytes / sizeof(Word); }
};

Element take_element(Decoder& d) {
  constexpr Element kElements[] = {
      {Type::kU32, 4},      {Type::kS32, 4},       {Type::kU64, 8},      {Type::kS64, 8},
      {Type::kB128, 16},    {Type::kF32, 4},       {Type::kF64, 8},      {Type::kF16x2, 4},
      {Type::kBF16x2, 4},   {Type::kF32, 4, 2},    {Type::kF32, 4, 4},   {Type::kF16x2, 4, 2},
      {Type::kF16x2, 4, 4}, {Type::kBF16x2, 4, 2}, {Type::kBF16x2, 4, 4}};
  d.ignore({"FTZ", "RN"});
  return kElements[d.take_one_of({"32", "S32", "64", "S64", "128", "F32", "F64", "F16x2", "BF16x2",
                                  "F32x2", "F32x4", "F16x4", "F16x8", "BF16x4", "BF16x8"})
                       .value_or(0)];
}

Words part_of(const Words& words, unsigned first, unsigned count) {
  Words part;
  for (unsigned i = first; i < std::min(first + count, words.size()); ++i) part.push_back(words[i]);
  return part;
}

AtomicOp take_operation(Decoder& d) {
  return static_cast<AtomicOp>(
      d.require_one_of({"ADD", "MIN", "MAX", "AND", "OR", "XOR", "INC", "DEC", "EXCH", "CAS"}));
}

MicroOp& emit_atomic(Decoder& d, AtomicOp operation, const Place& place, Element element,
                     const Words& results, const Words& data) {
  MicroOp& op = emit_access(d, Opcode::kAtomic, place, element.bytes, results, data);
  take_cache_modifiers(d.modifiers, op);
  op.type = element.type;
  op.set_variant(operation);
  op.polls = !results.empty();
  op.accumulates = is_cumulative(operation) && !d.is(data[0], 0);
  return op;
}

void emit_arrival(Decoder& d, AtomicOp operation, const Place& barrier, const Words& state,
                  Operand count, std::optional<Operand> bytes = std::nullopt) {
  MicroOp& op = emit_access(d, Opcode::kAtomic, barrier, mbarrier::kBytes, state,
                            {count, bytes.value_or(d.zero())});
  take_cache_modifiers(d.modifiers, op);
  op.type = d.out.image.traits.mbarrier_layout;
  op.set_variant(operation);
}

/// .CAST.SPIN is a compare-and-swap that says only whether it stored.
void compare_and_store(Decoder& d, Element element) {
  d.ignore({"SPIN"});
  const Words results = d.arguments.take_result(element.words());
  const Place place = take_place(d, space_of(d.mnemonic()));
  const Words expected = d.arguments.take_plain_source(element.words());
  Words data = expected;
  for (const Operand word : d.arguments.take_plain_source(element.words())) data.push_back(word);
  const Words old = d.out.scratch(element.words());
  emit_atomic(d, AtomicOp::kCas, place, element, old, data).polls = false;
  // It may be in another block, and the answer then comes later.
  if (place.space == Space::kGeneric) d.end_op();
  const Words stored =
      d.compute(Opcode::kCompare, element.type, {old, expected, d.immediate(kEqual)});
  d.emit(Opcode::kSelect, Type::kU32, results[0], {d.immediate(1), d.zero(), stored});
  if (results.size() == 2) d.move(results[1], d.zero());
}

void atomic(Decoder& d) {
  const bool returns = d.mnemonic()[0] == 'A';
  const Element element = take_element(d);
  // The predicate says that the address was in a space where the hardware can do this.
  if (const std::optional<Operand> done = d.arguments.take_optional_predicate_result())
    d.emit(Opcode::kPredicateLogic, Type::kU32, *done, {kTrue, kTrue}).set_variant(Logic::kAnd);
  if (d.take("CAST")) return compare_and_store(d, element);
  const unsigned words = element.words();
  const Words results = returns ? d.arguments.take_optional_result(words * element.count) : Words();
  Place place = take_place(d, space_of(d.mnemonic()));
  if (d.take("ARRIVE")) return emit_arrival(d, AtomicOp::kArrive, place, results, d.immediate(1));
  if (d.take("POPC")) {
    d.refuse_unless(d.take("INC"));
    emit_atomic(d, AtomicOp::kAdd, place, element, results, d.immediate(1)).increments = true;
    return;
  }
  const AtomicOp operation = take_operation(d);
  Words data = d.arguments.take_plain_source(words * element.count);
  if (operation == AtomicOp::kCas) {
    for (const Operand word : d.arguments.take_plain_source(words)) data.push_back(word);
  }
  for (unsigned i = 0; i < element.count; ++i, place.offset += element.bytes) {
    if (i != 0) d.end_op();
    emit_atomic(d, operation, place, element, part_of(results, i * words, words),
                element.count == 1 ? data : part_of(data, i * words, words));
  }
}

void reduce_async(Decoder& d) {
  const Element element = take_element(d);
  const auto [place, barrier] = take_places_in_cluster(d);
  emit_atomic(d, take_operation(d), place, element, {},
              d.arguments.take_plain_source(element.words()));
  emit_completion(d, barrier, element.bytes);
}

/// ARRIVES signals the end of the warp's copies. Here the warp itself waits for them, so a
/// transaction that it has just added to the barrier's count need not be counted at all.
void arrive_after_copies(Decoder& d) {
  d.refuse_unless(d.take("LDGSTSBAR") && d.take("64"));
  for (const AsyncGroup action : {AsyncGroup::kCommit, AsyncGroup::kWait}) {
    if (action == AsyncGroup::kWait) d.end_op();
    d.emit(Opcode::kAsyncGroup, Type::kU32, {}, {}).set_variant(action);
  }
  if (d.take("TRANSCNT")) return (void)d.arguments.take(Argument::kAddress);
  d.ignore({"ARVCNT"});
  d.end_op();
  emit_arrival(d, AtomicOp::kArrive, take_place(d, Space::kShared), {}, d.immediate(1));
}

void arrive(Decoder& d) {
  // How many arrivals and how many bytes: one, none, as in the register, or that less.
  enum { kA1TR, kA1T0, kART0, kA0T1, kA0TR, kA0TX };
  const unsigned counts =
      d.take_one_of({"A1TR", "A1T0", "ART0", "A0T1", "A0TR", "A0TX"}).value_or(0);
  const Words state = d.arguments.take_optional_result(2);
  const Place barrier = take_place(d, d.take("RED") ? Space::kCluster : Space::kShared);
  const Operand given = d.arguments.take_plain_source(1)[0];
  if (counts == kA0T1) return;
  const Operand bytes = counts == kA0TX ? d.compute(Opcode::kNegate, Type::kS32, {given})[0]
                        : counts == kA1TR || counts == kA0TR ? given
                                                             : d.zero();
  emit_arrival(d, d.take("OPTOUT") ? AtomicOp::kArriveAndDrop : AtomicOp::kArrive, barrier, state,
               counts == kART0 ? given : d.immediate(counts < kART0 ? 1 : 0), bytes);
  // The lanes that arrived as one, for which the code then corrects. Here each arrives alone.
  if (d.take("TMASK") && !state.empty()) d.move(state[0], d.zero());
}

void check_phase(Decoder& d) {
  d.ignore({"TRYWAIT"});
  const Operand result = d.arguments.take_predicate_result();
  const Place barrier = take_place(d, Space::kShared);
  const Words state = d.temporaries(2);
  emit_access(d, Opcode::kLoad, barrier, mbarrier::kBytes, state, {}).polls = true;
  const Words difference =
      d.compute(Opcode::kXor, Type::kU32, {state[1], d.arguments.take_plain_source(1)});
  d.emit(Opcode::kCompare, Type::kS32, result, {difference, d.zero(), d.immediate(kLess)});
  d.facts.lets_others_run = true;
}

void synchronise(Decoder& d) {
  d.ignore({"TRANS64"});
  const unsigned action = d.require_one_of({"ARRIVE", "PHASECHK", "EXCH", "CCTL"});
  if (action == 0) return arrive(d);
  if (action == 1) return check_phase(d);
  d.refuse_unless(d.take(action == 2 ? "64" : "IV"));
  if (action == 3) return (void)d.arguments.take(Argument::kAddress);
  d.refuse_unless(d.arguments.take_optional_result(2).empty());
  const Place barrier = take_place(d, Space::kShared);
  emit_access(d, Opcode::kStore, barrier, mbarrier::kBytes, {}, d.arguments.take_plain_source(2));
}

}  // namespace

void emit_completion(Decoder& d, const Place& barrier, Bytes bytes) {
  d.end_op();
  emit_arrival(d, AtomicOp::kArrive, barrier, {}, d.zero(), d.immediate(0 - bytes));
}

void add_atomic_handlers(Handlers& handlers) {
  for (const char* name : {"ATOM", "ATOMG", "ATOMS", "RED", "REDG"}) handlers[name] = atomic;
  handlers.insert(
      {{"ARRIVES", arrive_after_copies}, {"SYNCS", synchronise}, {"REDAS", reduce_async}});
}

}  // namespace gputlm::isa::sass

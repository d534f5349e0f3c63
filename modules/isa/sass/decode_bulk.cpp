// The tensor memory accelerator's instructions. Their operands are runs of uniform registers.
#include "modules/isa/memory/bulk_copy.h"
#include "modules/isa/sass/access.h"

namespace gputlm::isa::sass {
namespace {

Words take_run(Decoder& d, unsigned words) {
  const Argument& argument = d.arguments.take(Argument::kAddress);
  d.refuse_unless(argument.base.is_fixed() && argument.value == 0);
  return d.arguments.resolve_registers(argument.uniform, words);
}

void take_reduction(Decoder& d, BulkForm& form) {
  form.reduces = true;
  form.reduction = static_cast<AtomicOp>(
      d.require_one_of({"ADD", "MIN", "MAX", "AND", "OR", "XOR", "INC", "DEC"}));
}

Operand upper_half(Decoder& d, Operand word) {
  return d.compute(Opcode::kShiftRight, Type::kU32, {word, d.immediate(16)})[0];
}

void emit_copy(Decoder& d, BulkForm form, std::initializer_list<Words> sources) {
  if (d.arguments.has_next()) d.arguments.take(Argument::kName);  // Hints for the L2.
  form.is_uniform = true;
  d.emit(Opcode::kCopyBulk, Type::kU32, {}, sources).offset = bit_cast<std::int64_t>(form);
}

/// The target, with its mbarrier if it is shared; the source; and the count of 16 bytes below the
/// ranks.
void copy_run(Decoder& d) {
  BulkForm form;
  const bool to_global = d.require_one_of({"S", "G"}) == 1;
  const bool from_global = d.require_one_of({"S", "G"}) == 1;
  form.route = to_global ? BulkForm::kStore : from_global ? BulkForm::kLoad : BulkForm::kToPeer;
  form.multicasts = d.take("MULTICAST");
  if (d.mnemonic() == "UBLKRED") {
    take_reduction(d, form);
    constexpr Type kTypes[] = {Type::kU32, Type::kS32, Type::kU64, Type::kS64,
                               Type::kF32, Type::kF64, Type::kF16, Type::kBF16};
    form.type = kTypes[d.take_one_of({"U32", "S32", "U64", "S64", "F32", "F64", "F16", "BF16"})
                           .value_or(0)];
    d.ignore({"RN"});
  }
  const Words to = take_run(d, 2);
  Words from = take_run(d, from_global ? 2 : 1);
  if (!from_global) from.push_back(d.zero());
  const Operand given = d.arguments.take_plain_source(1)[0];
  const Words size =
      d.compute(Opcode::kShiftLeft, Type::kU32, {d.keep(given, 0xffff), d.immediate(4)});
  const Operand ranks = upper_half(d, given);
  to_global ? emit_copy(d, form, {to, from, ranks, size})
            : emit_copy(d, form, {from, to, ranks, size});
}

/// The place in shared memory, a load's mbarrier, and the coordinates; then the map.
void copy_box(Decoder& d) {
  BulkForm form;
  const bool loads = d.mnemonic() == "UTMALDG";
  form.route = loads ? BulkForm::kLoad : BulkForm::kStore;
  form.axes = 1 + d.require_one_of({"1D", "2D", "3D", "4D", "5D"});
  form.multicasts = d.take("MULTICAST");
  if (d.mnemonic() == "UTMAREDG") take_reduction(d, form);
  const unsigned first = loads ? 2 : 1;
  const Words run = take_run(d, first + form.axes);
  const Words map = take_run(d, 2);
  Words coordinates;
  for (unsigned i = first; i < run.size(); ++i) coordinates.push_back(run[i]);
  const Operand ranks =
      form.multicasts ? upper_half(d, d.arguments.take_plain_source(1)[0]) : d.zero();
  emit_copy(d, form, {map, run[0], loads ? run[1] : d.zero(), ranks, coordinates});
}

/// The L2 does not model them.
void prefetch(Decoder& d) {
  d.modifiers.clear();
  d.arguments.skip_remaining();
}

/// The accelerator forgets its maps at any fence.
void control_maps(Decoder& d) {
  if (d.take_one_of({"IV", "IVALL"})) d.emit(Opcode::kFence, Type::kU32, {}, {});
  prefetch(d);
}

void commit(Decoder& d) {
  d.emit(Opcode::kAsyncGroup, Type::kU32, {}, {}).set_variant(AsyncGroup::kCommit);
  d.out.copy_counter = d.site.encoding.read_counter();
}

}  // namespace

void add_bulk_handlers(Handlers& handlers) {
  for (const char* name : {"UBLKCP", "UBLKRED"}) handlers[name] = copy_run;
  for (const char* name : {"UTMALDG", "UTMASTG", "UTMAREDG"}) handlers[name] = copy_box;
  for (const char* name : {"UBLKPF", "UTMAPF"}) handlers[name] = prefetch;
  handlers.insert({{"UTMACCTL", control_maps}, {"UTMACMDFLUSH", commit}});
}

}  // namespace gputlm::isa::sass

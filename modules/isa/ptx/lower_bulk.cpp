// cp.async.bulk and cp.reduce.async.bulk, and changing a tensor map in a kernel.
#include <fmt/core.h>

#include "modules/isa/memory/bulk_copy.h"
#include "modules/isa/ptx/memory_operand.h"

namespace gputlm::isa::ptx {
namespace {

Type take_reduced_type(Decoder& d) {
  d.take("noftz");
  const ScalarType type = d.take_type();
  d.refuse_unless(type.is_half() ? !type.packed : type.bits >= 32);
  return d.machine_type(type);
}

void start_bulk_copy(Decoder& d) {
  BulkForm form;
  if (d.take("reduce")) {
    form.reduces = true;
    form.reduction = static_cast<AtomicOp>(
        d.require_one_of({"add", "min", "max", "and", "or", "xor", "inc", "dec"}));
  }
  const auto is_global = [&d] {
    return d.require_one_of({"global", "shared::cluster", "shared::cta", "shared"}) == 0;
  };
  const bool to_global = is_global();
  const bool from_global = is_global();
  form.route = to_global ? BulkForm::kStore : from_global ? BulkForm::kLoad : BulkForm::kToPeer;
  d.refuse_unless(d.take(to_global ? "bulk_group" : "mbarrier::complete_tx::bytes"));
  const unsigned far_side = to_global ? 0 : 1;
  unsigned next = 2;
  Words address;
  Words extent;
  if (d.take("tensor")) {
    d.take("tile");
    if (d.take_one_of({"im2col", "im2col_no_offs"})) d.refuse("im2col");
    form.axes = 1 + d.require_one_of({"1d", "2d", "3d", "4d", "5d"});
    const Expression& place = d.operand(far_side);
    if (place.kind != Expression::kAddress || place.items.size() != 2 ||
        !(to_global || from_global))
      d.malformed("expected [map, {coordinates}]");
    address = d.source(place.items[0], kB64);
    if (const Symbol* map = d.variable(place.items[0]);
        map != nullptr && map->space() == StateSpace::kParam)
      address[1] = d.immediate(kParameterWindow);
    for (const Expression& coordinate : d.elements(place.items[1], form.axes))
      extent.push_back(d.source(coordinate, kB32)[0]);
  } else {
    if (form.reduces) form.type = take_reduced_type(d);
    d.refuse_unless(form.exists());
    address = form.route == BulkForm::kToPeer ? Words(shared_address(d, 1), d.immediate(0))
                                              : d.source(bracketed(d, far_side), kB64);
    extent = d.source(next++, kB32);
  }
  const Operand shared = shared_address(d, 1 - far_side);
  const Operand barrier = to_global ? d.immediate(0) : shared_address(d, next++);
  form.multicasts = d.take("multicast::cluster");
  const Words ranks = form.multicasts ? d.source(next++, {ScalarType::kBits, 16}) : d.immediate(0);
  take_cache_hints(d, next);
  d.out.emit(Opcode::kCopyBulk, Type::kU32, {}, {address, shared, barrier, ranks, extent}).offset =
      bit_cast<std::int64_t>(form);
}

void replace_field(Decoder& d) {
  d.refuse_unless(d.take("tile") && d.take("b1024"));
  const MemoryOperand map = memory_operand(d, 0);
  const auto set = [&](TensorMap::Field field, Operand value) {
    const MemoryOperand word = map + field.first_bit / 32 * sizeof(Word);
    if (field.bits < 32) {
      const Words old = d.out.temporaries(1);
      emit_access(d, Opcode::kLoad, word, sizeof(Word), old, {});
      value = d.out.compute(
          Opcode::kInsertBits, Type::kU32,
          {value, old, d.immediate(field.first_bit % 32), d.immediate(field.bits)})[0];
    }
    emit_access(d, Opcode::kStore, word, sizeof(Word), {}, value);
  };
  const ScalarType type = d.take_type();
  const Words value = d.source(d.operand_count() - 1, type);
  if (d.take("global_address")) {
    d.refuse_unless(type == kB64);
    set(TensorMap::kAddressLow, value[0]);
    return set(TensorMap::kAddressHigh, value[1]);
  }
  if (d.take("elemtype")) {
    const auto elemtype = d.literal(1);
    set(TensorMap::kType, d.immediate(TensorMap::stored_type(elemtype)));
    return set(TensorMap::kRoundsToTf32, d.immediate(elemtype >= TensorMap::kFirstTf32 ? 1 : 0));
  }
  constexpr TensorMap::Field kSingle[] = {TensorMap::kLastAxis, TensorMap::kInterleave,
                                          TensorMap::kSwizzle, TensorMap::kFillsNan};
  if (const auto field = d.take_one_of({"rank", "interleave_layout", "swizzle_mode", "fill_mode"}))
    return set(kSingle[*field], value[0]);
  const unsigned axis = d.literal(1);
  if (axis >= TensorMap::kMaxRank)
    d.malformed(fmt::format("dimension {} is out of range; expected 0 to {}", axis,
                            TensorMap::kMaxRank - 1));
  if (d.take("global_stride")) {
    d.refuse_unless(type == kB64);
    const Words units = d.out.compute(Opcode::kShiftRight, Type::kU64, {value, d.immediate(4)}, 2);
    if (axis + 1 == TensorMap::kMaxRank) return;
    set(TensorMap::pitch_low(axis), units[0]);
    return set(TensorMap::pitch_high(axis), units[1]);
  }
  const TensorMap::Field fields[] = {TensorMap::extent(axis), TensorMap::step(axis),
                                     TensorMap::box(axis)};
  set(fields[d.require_one_of({"global_dim", "element_stride", "box_dim"})],
      d.out.compute(Opcode::kSubtract, Type::kU32, {value[0], d.immediate(1)})[0]);
}

/// Each lane copies a word.
void publish_map(Decoder& d) {
  d.require_32_lanes();
  d.modifiers.clear();
  d.operand(2);
  const Operand place = d.out.per_lane([](unsigned lane) { return lane * sizeof(Word); });
  const auto own_word = [&](unsigned index, Space space) {
    MemoryOperand word = memory_operand(d, index, space);
    word.base = d.out.compute(Opcode::kAdd, Type::kU64, {word.base, place, d.immediate(0)}, 2);
    return word;
  };
  const Words value = d.out.temporaries(1);
  emit_access(d, Opcode::kLoad, own_word(1, Space::kShared), sizeof(Word), value, {});
  emit_access(d, Opcode::kStore, own_word(0, Space::kGlobal), sizeof(Word), {}, value);
  emit_fence(d);
}

void use_map(Decoder& d) {
  d.require_one_of({"replace", "cp_fenceproxy"}) == 0 ? replace_field(d) : publish_map(d);
}

}  // namespace

void lower_bulk_copy(Decoder& d) {
  if (d.take("commit_group")) return emit_group(d, AsyncGroup::kCommit);
  if (d.take("wait_group")) {
    emit_group(d, AsyncGroup::kWait, d.operand(0).value);
    return d.take("read") ? void() : emit_fence(d);
  }
  if (!d.take("prefetch")) return start_bulk_copy(d);
  d.modifiers.clear();  // A hint, which the L2 does not model.
  for (unsigned i = 0; i < d.operand_count(); ++i) d.operand(i);
}

void add_tensor_map_handlers(Handlers& handlers) { handlers.insert({"tensormap", use_map}); }

}  // namespace gputlm::isa::ptx

// Loads, stores and addresses.
#include <fmt/core.h>

#include <algorithm>

#include "modules/isa/ptx/memory_operand.h"

namespace gputlm::isa::ptx {
namespace {

constexpr Bytes kWidestAccess = kMaxResults * sizeof(Word);

struct Elements {
  ScalarType type;
  unsigned count;
  Bytes bytes() const { return type.bytes() * count; }
};

Elements take_elements(Decoder& d) {
  const unsigned count = take_vector_width(d);
  const Elements elements{d.take_type(), count};
  d.refuse_unless(!elements.type.is_predicate() && elements.bytes() <= 2 * kWidestAccess);
  return elements;
}

/// Calls `access(address, size, words)` for each part that one micro-op can move.
template <typename Access>
void in_parts(const MemoryOperand& address, Bytes size, const Words& words, Access access) {
  for (unsigned first = 0; first < words.size(); first += kMaxResults) {
    Words part;
    for (unsigned i = first; i < std::min(first + kMaxResults, words.size()); ++i)
      part.push_back(words[i]);
    access(address + first * sizeof(Word), std::min(size, kWidestAccess), part);
  }
}

/// The parameter that operand `index` names directly, unless it is in local memory.
const Symbol* named_parameter(Decoder& d, unsigned index, Bytes size) {
  const Expression& address = bracketed(d, index);
  const Symbol* parameter = d.variable(address);
  if (parameter == nullptr || parameter->space() != StateSpace::kParam) return nullptr;
  // Compilers move a small scalar's whole word.
  const Bytes available = parameter->words.empty() ? parameter->declaration->size()
                                                   : parameter->words.size() * sizeof(Word);
  if (size > available || address.value > available - size)
    d.malformed(fmt::format("{} bytes at offset {} are outside the parameter '{}' of {} bytes",
                            size, static_cast<std::int64_t>(address.value), address.name,
                            available));
  if (!parameter->words.empty() && address.value % std::min<Bytes>(size, sizeof(Word)) != 0)
    d.malformed(fmt::format("offset {} in the parameter '{}' is misaligned for {} bytes",
                            address.value, address.name, size));
  return parameter;
}

/// A kernel's parameters fold into constants, and those of a call are registers.
Words read_parameter(Decoder& d, const Symbol& parameter, Bytes offset, Bytes size,
                     bool sign_extend) {
  Words value;
  for (Bytes at = offset; at < offset + size; at += sizeof(Word)) {
    const auto part = static_cast<std::uint8_t>(std::min<Bytes>(size, sizeof(Word)));
    if (parameter.words.empty()) {
      value.push_back(d.out.constant(
          {Constant::Kind::kBanked, static_cast<Word>(parameter.offset + at), part, sign_extend}));
    } else if (const Operand word = parameter.words[at / sizeof(Word)]; part == sizeof(Word)) {
      value.push_back(word);
    } else {
      const ScalarType type{sign_extend ? ScalarType::kSigned : ScalarType::kUnsigned,
                            static_cast<std::uint8_t>(8 * part)};
      value.push_back(unpack(d, word, at % sizeof(Word) / part, type));
    }
  }
  return value;
}

void write_parameter(Decoder& d, const Symbol& parameter, Bytes offset, Bytes size,
                     const Words& data) {
  if (parameter.words.empty()) d.malformed("a kernel's parameters cannot be written");
  const Operand* words = &parameter.words[offset / sizeof(Word)];
  if (size < sizeof(Word) && size < parameter.declaration->size()) {
    d.out.emit(Opcode::kInsertBits, Type::kU32, words[0],
               {data, words[0], d.immediate(8 * (offset % sizeof(Word))), d.immediate(8 * size)});
    return;
  }
  for (unsigned i = 0; i < data.size(); ++i) d.out.copy(words[i], data[i]);
}

void assign_elements(Decoder& d, const std::vector<Expression>& targets, ScalarType type,
                     const Words& loaded) {
  for (unsigned i = 0; i < targets.size(); ++i) {
    Words value;
    if (type.bits < 32) {
      value = targets.size() == 1 ? loaded[0] : unpack(d, loaded, i, type);
    } else {
      for (unsigned word = 0; word < type.words(); ++word)
        value.push_back(loaded[i * type.words() + word]);
    }
    d.assign(targets[i], type, value);
  }
}

void load(Decoder& d) {
  const Elements elements = take_elements(d);
  const ScalarType type = elements.type;
  const Bytes size = elements.bytes();
  const bool sign_extend = type.is_signed() && elements.count == 1 && size < sizeof(Word);
  const std::vector<Expression> targets = d.elements(d.operand(0), elements.count);
  const Space space = take_space(d);
  if (const Symbol* parameter = named_parameter(d, 1, size)) {
    return assign_elements(d, targets, type,
                           read_parameter(d, *parameter, bracketed(d, 1).value, size, sign_extend));
  }
  const Ordering ordering = take_ordering(d);
  const bool bypasses = d.take_one_of({"cg", "cv"}) || ordering.strong;
  d.take("ca");
  d.take("nc");
  const Retention retention = take_cache_hints(d, 2);

  // Loading straight into the registers spares a guarded load its copies, which cannot fold.
  const bool direct = size <= kWidestAccess && (elements.count == 1 || type.bits >= 32) &&
                      std::all_of(targets.begin(), targets.end(), [&](const Expression& target) {
                        return d.register_bits(target, type) <= 32 * type.words();
                      });
  Words loaded = direct ? Words() : d.out.temporaries(ceil_div(size, sizeof(Word)));
  for (unsigned i = 0; direct && i < targets.size(); ++i) {
    for (const Operand word : d.result(targets[i], type)) loaded.push_back(word);
  }
  in_parts(memory_operand(d, 1, space), size, loaded,
           [&](const MemoryOperand& address, Bytes bytes, const Words& words) {
             MicroOp& op = emit_access(d, Opcode::kLoad, address, bytes, words, {});
             op.type = sign_extend ? Type::kS32 : Type::kU32;
             op.bypass_l1 = op.polls = bypasses;
             op.retention = retention;
           });
  if (ordering.acquires) emit_fence(d);
  if (!direct) assign_elements(d, targets, type, loaded);
}

void store(Decoder& d) {
  const Elements elements = take_elements(d);
  const Space space = take_space(d);
  std::vector<Operand> words;
  for (const Expression& element : d.elements(d.operand(1), elements.count)) {
    for (const Operand word : d.source(element, elements.type)) words.push_back(word);
  }
  const Words data = pack(d, words, elements.type.bits);
  if (const Symbol* parameter = named_parameter(d, 0, elements.bytes())) {
    return write_parameter(d, *parameter, bracketed(d, 0).value, elements.bytes(), data);
  }
  const Ordering ordering = take_ordering(d);
  if (ordering.releases) emit_fence(d, ordering.scope);
  const bool bypasses = d.take_one_of({"cg", "wt"}) || ordering.strong;
  d.take("wb");
  const Retention retention = take_cache_hints(d, 2);
  const std::optional<MemoryOperand> barrier = take_completion(d, 2);
  in_parts(memory_operand(d, 0, space), elements.bytes(), data,
           [&](const MemoryOperand& address, Bytes bytes, const Words& part) {
             MicroOp& op = emit_access(d, Opcode::kStore, address, bytes, {}, part);
             op.bypass_l1 = bypasses;
             op.retention = retention;
           });
  complete(d, barrier, elements.bytes());
}

/// The upper word of the space's generic addresses, or zero for global memory, which has no window.
Word take_window(Decoder& d) {
  switch (take_space(d)) {
    case Space::kShared:
    case Space::kCluster: return kSharedWindow;
    case Space::kLocal: return kLocalWindow;
    case Space::kParameter:
      return d.symbols.routine.entity.function->is_kernel ? kParameterWindow : kLocalWindow;
    case Space::kGlobal: return 0;
    default: d.refuse();
  }
}

void convert_address(Decoder& d) {
  const ScalarType type = d.take_type();
  const bool to_generic = !d.take("to");
  const Word window = take_window(d);
  d.refuse_unless(type.is_integer() && type.bits == 64);
  Words address = d.source(1, type);
  if (window != 0) address[1] = d.immediate(to_generic ? window : 0);
  d.assign(d.operand(0), type, address);
}

/// Sets `result` to `otherwise`, except to `if_constant` where `address` is in a .const variable.
void override_for_constants(Decoder& d, const Words& address, Operand otherwise, bool if_constant,
                            const Words& result) {
  Operand outcome = otherwise;
  for (const auto [start, size] : d.symbols.get_constant_ranges()) {
    const Words offset =
        d.out.compute(Opcode::kSubtract, Type::kU64, {address, d.out.immediate(start, 2)}, 2);
    const Operand is_inside = d.out.compute(
        Opcode::kCompare, Type::kU64, {offset, d.out.immediate(size, 2), d.immediate(kLess)})[0];
    outcome = d.out.compute(Opcode::kPredicateLogic, Type::kU32,
                            {outcome, if_constant ? is_inside : !is_inside})[0];
    d.out.last().set_variant(if_constant ? Logic::kOr : Logic::kAnd);
  }
  d.out.copy(result, outcome);
}

void is_in_space(Decoder& d) {
  if (d.take("const"))
    return override_for_constants(d, d.source(1, kB64), !kTrue, true, d.result(0, kPred));
  const bool is_any_block = d.take("shared::cluster");
  const Word window = is_any_block ? kSharedWindow : take_window(d);
  const Words address = d.source(1, kB64);
  Operand high = address[1];
  if (window == kSharedWindow && !is_any_block && d.out.kernel().has_ranks_in_addresses) {
    const Words rank = d.out.compute(Opcode::kShiftRight, Type::kU32,
                                     {address[0], d.immediate(kSharedOffsetBits)});
    const Words own = d.out.compute(Opcode::kReadSpecial, Type::kU32, {});
    d.out.last().set_variant(Special::kClusterRank);
    const Words is_own =
        d.out.compute(Opcode::kCompare, Type::kU32, {rank, own, d.immediate(kEqual)});
    high = d.out.compute(Opcode::kSelect, Type::kU32, {high, d.immediate(0), is_own})[0];
  }
  if (window != 0) {
    d.out.emit(Opcode::kCompare, Type::kU32, d.result(0, kPred),
               {high, d.immediate(window), d.immediate(kEqual)});
    return;
  }
  // PTX counts the window of the parameters as part of global memory.
  static_assert((kSharedWindow | 1) == kLocalWindow);
  const Words paired = d.out.compute(Opcode::kOr, Type::kU32, {high, d.immediate(1)});
  const Words is_outside_windows =
      d.out.compute(Opcode::kCompare, Type::kU32,
                    {paired, d.immediate(kLocalWindow), d.immediate(kLess | kGreater)});
  override_for_constants(d, address, is_outside_windows[0], false, d.result(0, kPred));
}

/// Prefetches and changes of eviction priority, which the caches do not model.
void hint(Decoder& d) {
  d.modifiers.clear();
  for (unsigned i = 0; i < d.operand_count(); ++i) d.operand(i);
}

void create_policy(Decoder& d) {
  hint(d);
  d.out.copy(d.result(0, kB64), d.out.immediate(0, 2));
}

}  // namespace

void add_memory_handlers(Handlers& handlers) {
  handlers.insert({{"ld", load},
                   {"ldu", load},
                   {"st", store},
                   {"cvta", convert_address},
                   {"isspacep", is_in_space},
                   {"prefetch", hint},
                   {"prefetchu", hint},
                   {"applypriority", hint},
                   {"discard", hint},
                   {"createpolicy", create_policy}});
}

}  // namespace gputlm::isa::ptx

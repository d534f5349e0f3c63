// Loads, stores, asynchronous copies and fences.
#include <algorithm>

#include "modules/isa/sass/access.h"

namespace gputlm::isa::sass {
namespace {

struct Size {
  Bytes bytes;
  bool is_signed;

  unsigned words() const { return ceil_div(bytes, sizeof(Word)); }
};

Size take_size(Decoder& d) {
  constexpr Size kSizes[] = {{4, false}, {1, false}, {1, true},  {2, false},
                             {2, true},  {8, false}, {16, false}};
  return kSizes[d.take_one_of({"32", "U8", "S8", "U16", "S16", "64", "128"}).value_or(0)];
}

/// In shared memory, for an instruction that works on the address.
Place take_unscaled_place(Decoder& d) {
  Place place = take_place(d, Space::kShared);
  if (const unsigned shift = std::exchange(place.shift, 0))
    place.base[0] =
        d.compute(Opcode::kShiftLeft, Type::kU32, {place.base[0], d.immediate(shift)})[0];
  return place;
}

void load(Decoder& d) {
  const Size size = take_size(d);
  Words results = d.arguments.take_optional_result(size.words());
  while (results.size() < size.words()) results.push_back(d.out.discarded());
  const Place place = take_place(d, space_of(d.mnemonic()));
  MicroOp& op = emit_access(d, Opcode::kLoad, place, size.bytes, results, {});
  if (size.is_signed) op.type = Type::kS32;
  op.polls = take_cache_modifiers(d.modifiers, op);
}

void store(Decoder& d) {
  const Size size = take_size(d);
  const Place place = take_place(d, space_of(d.mnemonic()));
  take_cache_modifiers(d.modifiers, emit_access(d, Opcode::kStore, place, size.bytes, {},
                                                d.arguments.take_plain_source(size.words())));
}

void store_async(Decoder& d) {
  const Size size = take_size(d);
  const auto [place, barrier] = take_places_in_cluster(d);
  emit_access(d, Opcode::kStore, place, size.bytes, {},
              d.arguments.take_plain_source(size.words()));
  emit_completion(d, barrier, size.bytes);
}

/// The immediate that the previous instruction has moved into `index`, if no branch leads past it.
std::optional<Word> find_moved_immediate(Decoder& d, Operand index) {
  const std::size_t position = (d.site.address - d.site.section_address) / kInstructionBytes;
  if (position == 0) return std::nullopt;
  const MicroOp& previous = d.out.kernel().ops.back();
  if (previous.opcode != Opcode::kMove || !previous.steps.empty() || !(previous.guard == kTrue) ||
      !(previous.results[0] == index))
    return std::nullopt;
  const auto& labels = d.site.section.labels;
  const bool is_target = std::any_of(labels.begin(), labels.end(),
                                     [&](const auto& label) { return label.second == position; });
  return is_target ? std::nullopt : d.out.known(previous.sources[0]);
}

void load_constant(Decoder& d) {
  const Size size = take_size(d);
  const Words results = d.arguments.take_result(size.words());
  const Argument& place = d.arguments.take(Argument::kConstant);
  if (place.base.is_fixed() && place.uniform.is_fixed())
    return d.move(results, d.arguments.resolve_constant(place, size.bytes, size.is_signed));
  d.refuse_unless(place.bank < kConstantBanks &&
                  (place.base.is_fixed() || place.uniform.is_fixed()));
  d.out.banks.load_bank(place.bank);
  const Operand index =
      d.arguments.resolve_registers(place.base.is_fixed() ? place.uniform : place.base, 1)[0];
  // Unoptimised code reads a word of the driver's through a register. A launch's bank 0 holds only
  // the parameters, so the word must be identified here.
  if (const std::optional<Word> moved =
          place.bank == 0 ? find_moved_immediate(d, index) : std::nullopt) {
    Argument direct = place;
    direct.base.number = direct.uniform.number = Register::kFixed;
    direct.value = (place.value & 0xffff) + *moved;
    if (d.out.banks.is_in_driver_area(direct.value & 0xffff))
      return d.move(results, d.arguments.resolve_constant(direct, size.bytes, size.is_signed));
  }
  MicroOp& op =
      d.emit(Opcode::kLoadConstant, size.is_signed ? Type::kS32 : Type::kU32, results, {index});
  op.variant = place.bank;
  op.offset = place.value;
  op.access_size = size.bytes;
}

/// LDGSTS. With .ZFILL, the low bits of the global address count the bytes that are not read.
void copy_async(Decoder& d) {
  const Size size = take_size(d);
  Place to = take_unscaled_place(d);
  if (to.offset != 0)
    to.base[0] = d.compute(Opcode::kAdd, Type::kU32, {to.base[0], d.immediate(to.offset)})[0];
  Place from = take_place(d, Space::kGlobal);
  Operand bytes = d.immediate(size.bytes);
  if (d.take("ZFILL")) {
    from.base = d.compute(Opcode::kAdd, Type::kU64,
                          {from.base, d.out.immediate(std::exchange(from.offset, 0), 2)}, 2);
    const Operand unread = d.keep(from.base[0], size.bytes - 1);
    d.emit(Opcode::kXor, Type::kU32, from.base[0], {from.base[0], unread});
    d.emit(Opcode::kSubtract, Type::kU32, unread, {bytes, unread});
    bytes = unread;
  }
  if (d.arguments.has_next())
    bytes =
        d.compute(Opcode::kSelect, Type::kU32, {bytes, d.zero(), d.arguments.take_predicate()})[0];
  to.base.push_back(bytes);
  take_cache_modifiers(d.modifiers,
                       emit_access(d, Opcode::kCopyAsync, from, size.bytes, {}, to.base));
}

void commit_copies(Decoder& d) {
  d.emit(Opcode::kAsyncGroup, Type::kU32, {}, {}).set_variant(AsyncGroup::kCommit);
  d.out.copy_counter = d.site.encoding.write_counter();
}

/// DEPBAR waits for a counter to fall. The scoreboard does that for all but the copies' counter.
void await_counter(Decoder& d) {
  // Without a count it names counters that must be zero.
  if (!d.take("LE")) {
    d.arguments.skip_remaining();
    return;
  }
  const std::string_view counter = d.arguments.take(Argument::kName).name;
  const std::int64_t left = d.arguments.take(Argument::kInteger).value;
  d.arguments.skip_remaining();
  if (static_cast<unsigned>(counter.back() - '0') != d.out.copy_counter) return;
  MicroOp& op = d.emit(Opcode::kAsyncGroup, Type::kU32, {}, {});
  op.set_variant(AsyncGroup::kWait);
  op.offset = left;
}

/// Returns whether the instruction needs a fence.
bool try_emit_fence(Decoder& d) {
  const std::optional<FenceScope> scope = take_fence_scope(d.mnemonic(), d.modifiers);
  if (scope) d.emit(Opcode::kFence, Type::kU32, {}, {}).set_variant(*scope);
  return scope.has_value();
}

void memory_barrier(Decoder& d) {
  if (try_emit_fence(d)) d.last().polls = true;
}

void control_cache(Decoder& d) {
  if (try_emit_fence(d)) return;
  // Prefetches and evictions are only hints.
  d.ignore({"E"});
  d.require_one_of({"PF1", "PF2", "DML2", "RML2"});
  d.arguments.take(Argument::kAddress);
}

void order_proxies(Decoder& d) { try_emit_fence(d); }

void query_space(Decoder& d) {
  d.ignore({"E"});
  const bool is_any_block = d.take("D");
  const unsigned space = is_any_block ? 0 : d.require_one_of({"S", "L", "G"});
  const Operand result = d.arguments.take_predicate_result();
  d.refuse_unless(d.arguments.take_optional_result().empty());
  const Words address = take_place(d, Space::kGeneric).base;
  Operand high = address[1];
  if (space == 0 && !is_any_block && d.out.image.traits.has_clusters) {
    const Words rank =
        d.compute(Opcode::kShiftRight, Type::kU32, {address[0], d.immediate(kSharedOffsetBits)});
    const Words own = d.compute(Opcode::kReadSpecial, Type::kU32, {});
    d.last().set_variant(Special::kClusterRank);
    const Words is_own = d.compute(Opcode::kCompare, Type::kU32, {rank, own, d.immediate(kEqual)});
    high = d.compute(Opcode::kSelect, Type::kU32, {high, d.zero(), is_own})[0];
  }
  static_assert(kLocalWindow == kSharedWindow + 1);
  const Words window = d.compute(Opcode::kSubtract, Type::kU32, {high, d.immediate(kSharedWindow)});
  d.emit(Opcode::kCompare, Type::kU32, result,
         {window, d.immediate(space), d.immediate(space == 2 ? kEqual | kGreater : kEqual)});
}

}  // namespace

Place take_place(Decoder& d, Space space) {
  const Argument& address = d.arguments.take(Argument::kAddress);
  d.refuse_unless(d.site.relocation == nullptr);
  const bool is_wide = space == Space::kGlobal || space == Space::kGeneric;
  const std::string_view suffix = address.name;
  const Word scale = suffix == "X4" ? 4 : suffix == "X8" ? 8 : suffix == "X16" ? 16 : 1;
  d.refuse_unless(suffix.empty() || (is_wide ? suffix == "64" || suffix == "U32" : scale != 1));
  const auto term = [&](Register name, bool has_two_words) {
    const Words words = d.arguments.resolve_registers(name, has_two_words ? 2 : 1);
    return has_two_words ? words : Words(words[0], d.zero());
  };
  Words base = term(address.base, is_wide && suffix != "U32");
  const Words uniform = term(address.uniform, is_wide);
  if (scale != 1 && address.uniform.is_fixed())
    return {space, base, address.value, static_cast<std::uint8_t>(lowest_bit(scale))};
  if (address.base.is_fixed()) {
    base = uniform;
  } else if (scale != 1) {
    base[0] =
        d.compute(Opcode::kMultiplyAdd, Type::kU32, {base[0], d.immediate(scale), uniform[0]})[0];
  } else if (!address.uniform.is_fixed() && is_wide) {
    base = d.compute(Opcode::kAdd, Type::kU64, {base, uniform}, 2);
  } else if (!address.uniform.is_fixed()) {
    base[0] = d.compute(Opcode::kAdd, Type::kU32, {base[0], uniform[0]})[0];
  }
  return {space, base, address.value};
}

std::pair<Place, Place> take_places_in_cluster(Decoder& d) {
  const Place both = take_place(d, Space::kGeneric);
  d.refuse_unless(both.offset == 0);
  return {{Space::kCluster, {both.base[0], d.zero()}, 0},
          {Space::kCluster, {both.base[1], d.zero()}, 0}};
}

MicroOp& emit_access(Decoder& d, Opcode opcode, const Place& place, Bytes size,
                     const Words& results, const Words& data) {
  MicroOp& op = d.emit(opcode, Type::kU32, results, {place.base, data});
  op.space = place.space;
  op.offset = place.offset;
  op.address_shift = place.shift;
  op.access_size = size;
  return op;
}

void add_memory_handlers(Handlers& handlers) {
  for (const char* name : {"LD", "LDG", "LDS", "LDL"}) handlers[name] = load;
  for (const char* name : {"ST", "STG", "STS", "STL"}) handlers[name] = store;
  handlers.insert({{"LDC", load_constant},
                   {"STAS", store_async},
                   {"LDGSTS", copy_async},
                   {"LDGDEPBAR", commit_copies},
                   {"DEPBAR", await_counter},
                   {"MEMBAR", memory_barrier},
                   {"CCTL", control_cache},
                   {"FENCE", order_proxies},
                   {"QSPC", query_space}});
}

}  // namespace gputlm::isa::sass

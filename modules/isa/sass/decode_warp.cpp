// What a warp's lanes do together, and the special registers.
#include <fmt/core.h>

#include "modules/common/text.h"
#include "modules/isa/sass/decoder.h"
#include "modules/isa/sass/mnemonics.h"

namespace gputlm::isa::sass {
namespace {

Operand all_lanes(Decoder& d) { return d.immediate(~Word{0}); }

/// The lanes that are active take part. Only after WARPSYNC.COLLECTIVE are others waited for.
MicroOp& emit_collective(Decoder& d, Opcode opcode, Type type, const Words& results,
                         const Words& sources) {
  const std::optional<Operand> members = std::exchange(d.out.collective_members, std::nullopt);
  MicroOp& op = d.emit(opcode, type, results, {sources, members.value_or(all_lanes(d))});
  op.synchronises = members.has_value();
  return op;
}

Words with_predicate(Words results, std::optional<Operand> predicate) {
  if (predicate) results.push_back(*predicate);
  return results;
}

/// ptxas can leave a WARPSYNC.EXCLUSIVE behind when it removes the unused vote that it was for, and
/// then counts on the warp being together.
bool is_followed_by_vote(const Decoder& d) {
  const std::vector<Origin>& all = d.site.section.instructions;
  for (std::size_t i = (d.site.address - d.site.section_address) / kInstructionBytes + 1;
       i < all.size(); ++i) {
    const std::string_view mnemonic = parse_instruction(all[i].text).mnemonic;
    if (starts_with(mnemonic, "VOTE") || mnemonic == "REDUX" || mnemonic == "MATCH") return true;
    if (mnemonic != "NOP" && cost_of(mnemonic).value_or(Cost()).pipe == Pipe::kControl) break;
  }
  return false;
}

void synchronise_warp(Decoder& d) {
  const Operand members = d.take("ALL") ? all_lanes(d) : d.arguments.take_plain_source(1)[0];
  if (d.take("COLLECTIVE")) {
    d.arguments.take(Argument::kLabel);
    d.out.collective_members = members;
    return;
  }
  MicroOp& op = d.emit(Opcode::kWarpBarrier, Type::kU32, {}, {members});
  op.synchronises = true;
  if (d.take("EXCLUSIVE") && is_followed_by_vote(d)) op.set_variant(WarpBarrier::kGroupByGroup);
}

void end_collective(Decoder& d) {
  if (d.out.collective_members) emit_collective(d, Opcode::kWarpBarrier, Type::kU32, {}, {});
}

void shuffle(Decoder& d) {
  const std::optional<Operand> in_range = d.arguments.take_optional_predicate_result();
  const Words results = with_predicate(d.arguments.take_result(), in_range);
  Words sources;
  while (sources.size() < 3) sources.push_back(d.arguments.take_plain_source(1)[0]);
  emit_collective(d, Opcode::kShuffle, Type::kU32, results, sources)
      .set_variant(d.require_one_of({"UP", "DOWN", "BFLY", "IDX"}));
}

void vote(Decoder& d) {
  const Words ballot =
      d.arguments.next_is_predicate() ? Words() : d.arguments.take_optional_result();
  const Words results = with_predicate(ballot, d.arguments.take_optional_predicate_result());
  emit_collective(d, Opcode::kVote, Type::kU32, results, d.arguments.take_predicate())
      .set_variant(d.require_one_of({"ALL", "ANY", "EQ"}));
}

void match(Decoder& d) {
  const bool is_wide = d.take("U64");
  const std::optional<Operand> all_equal = d.arguments.take_optional_predicate_result();
  const Words results = with_predicate(d.arguments.take_result(), all_equal);
  emit_collective(d, Opcode::kMatch, is_wide ? Type::kU64 : Type::kU32, results,
                  d.arguments.take_plain_source(is_wide ? 2 : 1))
      .set_variant(d.require_one_of({"ANY", "ALL"}));
}

void reduce(Decoder& d) {
  const Words result = d.arguments.take_result();
  emit_collective(d, Opcode::kReduce, d.take("S32") ? Type::kS32 : Type::kU32, result,
                  d.arguments.take_plain_source(1))
      .set_variant(d.take_one_of({"SUM", "MIN", "MAX", "AND", "OR", "XOR"})
                       .value_or(static_cast<unsigned>(AtomicOp::kAnd)));
}

/// Gives the least of the lanes' values, and where each stands in `relation` to that.
void choose_one(Decoder& d, Operand truth, const Words& result, Operand value, Word relation) {
  emit_collective(d, Opcode::kReduce, Type::kU32, result, value).set_variant(AtomicOp::kMin);
  emit_condition(d,
                 make_op(Opcode::kCompare, Type::kU32, {}, {result, value, d.immediate(relation)}),
                 Logic::kOr, d.take("OR") ? truth : !kTrue, truth);
}

/// R2UR. Unless it asks whether the lanes differ, the compiler knows that they do not.
void make_uniform(Decoder& d) {
  const std::optional<Operand> differs = d.arguments.take_optional_predicate_result();
  const Words result = d.arguments.take_result();
  const Words value = d.arguments.take_plain_source(1);
  differs ? choose_one(d, *differs, result, value[0], kLess) : d.move(result, value);
}

void elect(Decoder& d) {
  const Operand elected = d.arguments.take_predicate_result();
  const Words leader = d.arguments.take_result();
  d.refuse_unless(d.arguments.take_predicate() == kTrue);
  choose_one(d, elected, leader, d.out.lane_number(), kEqual);
}

std::optional<Operand> constant_register(Decoder& d, std::string_view name) {
  constexpr std::pair<std::string_view, Word> kLaneMasks[] = {{"SR_EQMASK", kEqual},
                                                              {"SR_LTMASK", kLess},
                                                              {"SR_GTMASK", kGreater},
                                                              {"SR_LEMASK", kLess | kEqual},
                                                              {"SR_GEMASK", kGreater | kEqual}};
  for (const auto& [mask_name, relation] : kLaneMasks) {
    if (name == mask_name) return d.out.lane_mask(relation);
  }
  for (const char* zero : {"SRZ", "SR_SWINLO", "SR_LWINLO", "SR_LMEMHIOFF"}) {
    if (name == zero) return d.zero();
  }
  if (name == "SR_SWINHI") return d.immediate(kSharedWindow);
  if (name == "SR_LANEID") return d.out.lane_number();
  if (name == "SR_SMEMSZ") return d.out.constant({Constant::Kind::kSharedSize});
  return std::nullopt;
}

void read_special(Decoder& d) {
  const bool is_pair = d.mnemonic() == "CS2R" && !d.take("32");
  const Words result = d.arguments.take_result(is_pair ? 2 : 1);
  const std::string_view name = d.arguments.take(Argument::kName).name;
  if (const std::optional<Operand> value = constant_register(d, name))
    return d.move(result, {*value, *value});

  constexpr std::string_view kClocks[] = {"SR_CLOCKLO", "SR_CLOCKHI", "SR_GLOBALTIMERLO",
                                          "SR_GLOBALTIMERHI"};
  if (const std::size_t found = std::find(kClocks, std::end(kClocks), name) - kClocks;
      found < std::size(kClocks)) {
    d.emit(Opcode::kReadClock, Type::kU32,
           found % 2 == 0 ? result : Words(d.temporaries(1)[0], result[0]), {})
        .set_variant(found < 2 ? Timer::kCycles : Timer::kNanoseconds);
    return;
  }
  // In the order of Special.
  constexpr std::string_view kPlaces[] = {"SR_TID.X",   "SR_TID.Y",   "SR_TID.Z",
                                          "SR_CTAID.X", "SR_CTAID.Y", "SR_CTAID.Z",
                                          "SR_LANEID",  "SR_VIRTID",  "SR_VIRTUALSMID"};
  if (name == "SR_CgaCtaId") {
    d.emit(Opcode::kReadSpecial, Type::kU32, result, {}).set_variant(Special::kClusterRank);
  } else if (name == "SR_VIRTCFG") {
    d.move(result, d.out.constant({Constant::Kind::kWarpSlots}));
  } else {
    const std::size_t found = std::find(kPlaces, std::end(kPlaces), name) - kPlaces;
    if (found == std::size(kPlaces)) d.refuse(fmt::format("special register {}", name));
    d.emit(Opcode::kReadSpecial, Type::kU32, result, {}).set_variant(found);
  }
  // These two have the warp's slot, and the number of slots, in their second byte.
  if (name == "SR_VIRTID" || name == "SR_VIRTCFG")
    d.emit(Opcode::kShiftLeft, Type::kU32, result, {result, d.immediate(8)});
}

}  // namespace

void add_warp_handlers(Handlers& handlers) {
  for (const char* name : {"S2R", "S2UR", "CS2R"}) handlers[name] = read_special;
  handlers.insert({{"WARPSYNC", synchronise_warp},
                   {"ENDCOLLECTIVE", end_collective},
                   {"SHFL", shuffle},
                   {"VOTE", vote},
                   {"VOTEU", vote},
                   {"MATCH", match},
                   {"REDUX", reduce},
                   {"R2UR", make_uniform},
                   {"ELECT", elect}});
}

}  // namespace gputlm::isa::sass

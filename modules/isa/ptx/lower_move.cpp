// Moves, which may also pack and unpack.
#include <fmt/core.h>

#include "modules/isa/ptx/lane_lowering.h"

namespace gputlm::isa::ptx {
namespace {

/// The type of each of `count` equal parts of `whole`.
ScalarType part_type(Decoder& d, ScalarType whole, std::size_t count) {
  if ((count != 1 && count != 2 && count != 4) || whole.bits < 8 * count) {
    d.malformed(fmt::format(
        "{} bits cannot be split into {} elements; expected 1, 2 or 4 of at least 8 bits each",
        whole.bits, count));
  }
  return {ScalarType::kBits, static_cast<std::uint8_t>(whole.bits / count)};
}

void move_packing(Decoder& d, ScalarType type) {
  const std::vector<Expression>& items = d.operand(1).items;
  const ScalarType part = part_type(d, type, items.size());
  std::vector<Operand> words;
  for (const Expression& item : items) {
    for (const Operand word : d.source(item, part)) words.push_back(word);
  }
  d.assign(d.operand(0), type, pack(d, words, part.bits));
}

void move_unpacking(Decoder& d, ScalarType type) {
  const std::vector<Expression>& items = d.operand(0).items;
  const ScalarType part = part_type(d, type, items.size());
  const Words whole = d.source(1, type);
  for (unsigned i = 0; i < items.size(); ++i) {
    Words value;
    if (part.bits == 64) {
      value = {whole[2 * i], whole[2 * i + 1]};
    } else {
      value = i * part.bits % 32 == 0 ? whole[i * part.bits / 32] : unpack(d, whole, i, part);
    }
    d.out.copy(d.result(items[i], part), value);
  }
}

void move(Decoder& d) {
  const ScalarType type = d.take_type();
  if (const auto vector = d.take_one_of({"v2", "v4"})) {
    const unsigned count = 2U << *vector;
    std::vector<Words> values;  // All are read before any is written.
    for (const Expression& element : d.elements(d.operand(1), count)) {
      values.push_back(d.out.temporaries(type.words()));
      d.refuse_unless(!type.is_predicate());
      d.out.copy(values.back(), d.source(element, type));
    }
    const std::vector<Expression> targets = d.elements(d.operand(0), count);
    for (unsigned i = 0; i < count; ++i) d.out.copy(d.result(targets[i], type), values[i]);
  } else if (d.operand(1).kind == Expression::kVector) {
    move_packing(d, type);
  } else if (d.operand(0).kind == Expression::kVector) {
    move_unpacking(d, type);
  } else {
    d.out.copy(d.result(0, type), d.source(1, type));
  }
}

}  // namespace

void add_move_handlers(Handlers& handlers) { handlers.insert({"mov", move}); }

}  // namespace gputlm::isa::ptx

// wmma, lowered as ptxas does it for Ampere: ordinary loads and stores that place each lane's
// elements in the tiles of product.h, and the multiplies of mma. Shape m8n32k16 runs as the
// transpose of m32n8k16, with A and B exchanged.
#include <map>
#include <utility>

#include "modules/isa/ptx/fragments.h"
#include "modules/isa/ptx/memory_operand.h"

namespace gputlm::isa::ptx {
namespace {

enum Matrix : unsigned { kA, kB, kC };

constexpr unsigned kTileRows = Product::kTileRows;
constexpr unsigned kHalfWords = 8;  // Of an A or B of f16, in which tiles repeat to fill it.

/// For A and B the second index is k.
struct Place {
  unsigned first;
  unsigned second;
};

struct Tiling {
  Tiling(const Product& shape, Matrix which, unsigned element_bits) : bits(element_bits) {
    const bool is_turned = shape.n > shape.m;
    is_right_factor = which == (is_turned ? kA : kB);
    is_transposed = which == kB || (which == kC && is_turned);
    extent = which == kC ? Place{std::max(shape.m, shape.n), std::min(shape.m, shape.n)}
                         : Place{which == kA ? shape.m : shape.n, shape.k};
    in_lane = which == kC ? 2 : std::max(32 / bits, 1U);
  }

  unsigned across() const { return extent.second / (4 * in_lane); }
  unsigned tiles() const { return extent.first / kTileRows * across(); }
  unsigned tile_words() const { return in_lane * bits / 32; }
  unsigned words() const { return tiles() * tile_words(); }

  /// Tiles are in the order in which the multiplies take them.
  Place origin(unsigned tile) const {
    const unsigned down = is_right_factor || extent.first == kTileRows ? 1 : 2;
    return {(tile / (down * across()) * down + tile % down) * kTileRows,
            tile / down % across() * 4 * in_lane};
  }

  unsigned bits;
  bool is_right_factor;
  bool is_transposed;  // The second index runs down the rows of the matrix in memory.
  Place extent;
  unsigned in_lane;  // A lane's elements of a tile, which follow each other along the second index.
};

/// Finds each lane's elements in memory.
class Addresses {
 public:
  Addresses(Decoder& d, const Tiling& tiling, unsigned address_operand)
      : d_(d), tiling_(tiling), base_(memory_operand(d, address_operand)) {
    are_adjacent_ = (d.require_one_of({"row", "col"}) == 0) != tiling.is_transposed;
    d.refuse_unless(are_adjacent_ || tiling.bits >= 8);
    const unsigned dense = are_adjacent_ ? tiling.extent.second : tiling.extent.first;
    stride_ = d.operand_count() > 2 ? d.source(2, kB32)[0] : d.immediate(dense);
  }

  /// The accesses that a lane makes for a tile, and their size.
  unsigned parts() const { return are_adjacent_ ? 1 : tiling_.in_lane; }
  Bytes part_bytes() const { return tiling_.tile_words() * sizeof(Word) / parts(); }

  MemoryOperand of(unsigned tile, unsigned part) {
    const Place origin = tiling_.origin(tile);
    const unsigned strided = are_adjacent_ ? origin.first : origin.second + part;
    const unsigned contiguous = are_adjacent_ ? origin.second : origin.first;
    const auto [known, is_new] = bases_.try_emplace(strided);
    if (is_new) known->second = lane_bases(strided);
    return MemoryOperand{base_.space, known->second, base_.offset} + contiguous * tiling_.bits / 8;
  }

 private:
  Words lane_bases(unsigned first_line) {
    const auto along = [this](bool first_index, unsigned lane) {
      return first_index ? lane / 4 : tiling_.in_lane * (lane % 4);
    };
    Builder& out = d_.out;
    const Operand line =
        out.per_lane([&](unsigned lane) { return first_line + along(are_adjacent_, lane); });
    const Operand within = out.per_lane([&](unsigned lane) { return along(!are_adjacent_, lane); });
    Words index = out.compute(Opcode::kMultiplyAdd, Type::kU32, {line, stride_, within});
    if (tiling_.bits < 8) {
      index = out.compute(Opcode::kShiftRight, Type::kU32,
                          {index, d_.immediate(lowest_bit(8 / tiling_.bits))});
    }
    return out.compute(Opcode::kMultiplyAddWide, Type::kU32,
                       {index, d_.immediate(ceil_div(tiling_.bits, 8)), base_.base}, 2);
  }

  Decoder& d_;
  Tiling tiling_;
  MemoryOperand base_;
  bool are_adjacent_;
  Operand stride_;
  std::map<unsigned, Words> bases_;
};

Product take_wmma_shape(Decoder& d) {
  Product shape;
  take_shape(d, shape);
  const bool is_small =
      shape.m == 8 && shape.n == 8 && (shape.k == 4 || shape.k == 32 || shape.k == 128);
  const bool is_large = shape.m * shape.n == 256 && shape.m >= 8 && shape.n >= 8 &&
                        (shape.k == 16 || (shape.k == 8 && shape.m == 16));
  d.refuse_unless(is_small || is_large);
  return shape;
}

Tiling take_tiling(Decoder& d, Matrix matrix, bool& repeats) {
  const Product shape = take_wmma_shape(d);
  if (matrix == kC) {
    const Type type = take_sum_type(d);
    return {shape, kC, type == Type::kF16 ? 16U : type == Type::kF64 ? 64U : 32U};
  }
  const Element element = take_element(d);
  repeats = element == Element::kF16;
  const Tiling tiling(shape, matrix, bits_of(element));
  d.refuse_unless(tiling.across() == 1 || tiling.across() == 2);
  return tiling;
}

Words part_of(const Fragment& words, unsigned first, unsigned count) {
  Words part;
  for (unsigned i = 0; i < count; ++i) part.push_back(words.at(first + i));
  return part;
}

void load_fragment(Decoder& d) {
  bool repeats = false;
  const Tiling tiling =
      take_tiling(d, static_cast<Matrix>(d.require_one_of({"a", "b", "c"})), repeats);
  const Fragment results =
      fragment_result(d, 0, repeats ? kHalfWords : tiling.words(), tiling.bits == 64);
  Addresses addresses(d, tiling, 1);
  Fragment loaded;
  for (unsigned tile = 0; tile < tiling.tiles(); ++tile) {
    Fragment parts;
    for (unsigned part = 0; part < addresses.parts(); ++part) {
      const Words words = d.out.temporaries(ceil_div(addresses.part_bytes(), sizeof(Word)));
      emit_access(d, Opcode::kLoad, addresses.of(tile, part), addresses.part_bytes(), words, {});
      parts.insert(parts.end(), words.begin(), words.end());
    }
    for (const Operand word : pack(d, parts, 8 * addresses.part_bytes())) loaded.push_back(word);
  }
  for (unsigned i = 0; i < results.size(); ++i) d.out.copy(results[i], loaded[i % loaded.size()]);
}

void store_fragment(Decoder& d) {
  d.refuse_unless(d.take("d"));
  bool repeats = false;
  const Tiling tiling = take_tiling(d, kC, repeats);
  const Fragment values = fragment_source(d, 1, tiling.words(), tiling.bits == 64);
  Addresses addresses(d, tiling, 0);
  const Bytes size = addresses.part_bytes();
  for (unsigned tile = 0; tile < tiling.tiles(); ++tile) {
    for (unsigned part = 0; part < addresses.parts(); ++part) {
      Words words = part_of(values, tile * tiling.tile_words() + part * size / sizeof(Word),
                            ceil_div(size, sizeof(Word)));
      if (size < sizeof(Word) && part != 0) words = unpack(d, words, part, {ScalarType::kBits, 16});
      emit_access(d, Opcode::kStore, addresses.of(tile, part), size, {}, words);
    }
  }
}

Fragment slice(const Fragment& words, std::size_t index, std::size_t size) {
  const Words part = part_of(words, index * size % words.size(), size);
  return {part.begin(), part.end()};
}

void lower_wmma_mma(Decoder& d) {
  // Loading has already put the elements in place, whatever their layout in memory.
  d.require_one_of({"row", "col"});
  d.require_one_of({"row", "col"});
  const Product shape = take_wmma_shape(d);
  Product p;
  p.form = Product::kHalfOfWmma;
  p.m = std::min(std::max(shape.m, shape.n), 16U);
  p.k = shape.k;
  p.sum = take_sum_type(d);
  if (p.sum == Type::kF64) {
    p.of_a = p.of_b = take_element(d);
    take_element(d);
  } else if (const auto other = d.take_one_of({"bf16", "tf32", "s8", "u8", "s4", "u4", "b1"})) {
    constexpr Element kOthers[] = {Element::kBF16, Element::kTF32, Element::kS8, Element::kU8,
                                   Element::kS4,   Element::kU4,   Element::kB1};
    p.of_a = kOthers[*other];
    p.of_b = take_element(d);
  }
  p.addend = take_sum_type(d);
  const Finish finish = take_finish(d, p);
  require_product(d, p);

  const bool is_f64 = p.sum == Type::kF64;
  const auto factor = [&](Matrix matrix) {
    const unsigned words = Tiling(shape, matrix, bits_of(p.of_a)).words();
    Fragment all =
        fragment_source(d, 1 + matrix, p.of_a == Element::kF16 ? kHalfWords : words, is_f64);
    all.resize(words);
    return all;
  };
  Fragment left = factor(kA);
  Fragment right = factor(kB);
  if (shape.n > shape.m) {
    std::swap(left, right);
    std::swap(p.of_a, p.of_b);
  }
  const unsigned halves = shape.m * shape.n / (p.m * p.n);
  const Fragment addend = fragment_source(d, 3, halves * p.sum_words(p.addend), is_f64);
  // tf32 goes four of k at a time.
  const unsigned steps = p.of_a == Element::kTF32 ? 2 : 1;
  p.k /= steps;
  Fragment sums;
  for (unsigned half = 0; half < halves; ++half) {
    p.d = slice(addend, half, p.sum_words(p.addend));
    for (unsigned step = 0; step < steps; ++step) {
      p.a = slice(left, half * steps + step, p.a_words());
      p.b = slice(right, half * steps + step, p.b_words());
      const Words sum = d.out.temporaries(p.sum_words(p.sum));
      p.c = std::exchange(p.d, {sum.begin(), sum.end()});
      emit_product(d, p, finish);
    }
    sums.insert(sums.end(), p.d.begin(), p.d.end());
  }
  const Fragment results = fragment_result(d, 0, sums.size(), is_f64);
  for (unsigned i = 0; i < sums.size(); ++i) d.out.copy(results[i], sums[i]);
}

void wmma(Decoder& d) {
  d.require_32_lanes();
  d.take("sync");
  d.take("aligned");
  constexpr Handler kForms[] = {load_fragment, store_fragment, lower_wmma_mma};
  kForms[d.require_one_of({"load", "store", "mma"})](d);
}

}  // namespace

void add_wmma_handlers(Handlers& handlers) { handlers.insert({"wmma", wmma}); }

}  // namespace gputlm::isa::ptx

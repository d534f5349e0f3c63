// One warp's part in a matrix instruction: D = A * B + C.
#pragma once

#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "modules/common/types.h"
#include "modules/isa/ir/opcode.h"
#include "modules/isa/ir/operand.h"

namespace gputlm::isa {

enum class Element : std::uint8_t {
  kF16,
  kBF16,
  kTF32,
  kF64,
  kE4M3,
  kE5M2,
  kS8,
  kU8,
  kS4,
  kU4,
  kB1
};
/// As PTX spells them.
inline constexpr std::array<std::string_view, 11> kElementNames{
    "f16", "bf16", "tf32", "f64", "e4m3", "e5m2", "s8", "u8", "s4", "u4", "b1"};

constexpr unsigned bits_of(Element element) {
  constexpr unsigned kBits[] = {16, 16, 32, 64, 8, 8, 8, 8, 4, 4, 1};
  return kBits[static_cast<unsigned>(element)];
}
constexpr bool is_integer(Element element) { return element >= Element::kS8; }
constexpr bool is_fp8(Element element) {
  return element == Element::kE4M3 || element == Element::kE5M2;
}

/// How a tensor core sums floats. It takes `block` products and the accumulator at a time, cuts
/// each to `fraction_bits` below the largest exponent among them, and adds them exactly.
struct Adder {
  unsigned block = 8;
  unsigned fraction_bits = 24;
};

/// A register of A or B is a tile of 8 rows of 16 bytes, with k along the rows. Tiles go down the
/// rows of A and then along k. In a tile of C or D, lane l has row l / 4, and columns 2 * (l % 4)
/// and the next.
struct Product {
  static constexpr unsigned kTileRows = 8;
  static constexpr Bytes kTileRowBytes = 16;
  enum Form : std::uint8_t {
    kWarp,
    kHalfOfWmma,
    kQuadPairs,  // Volta's m8n8k4, in which each eight lanes have matrices of their own.
    kWarpgroup,  // Asynchronous. `b` is a descriptor of shared memory, and `a` may be one.
  };

  Element of_a = Element::kF16;
  Element of_b = Element::kF16;
  unsigned m = 16;
  unsigned n = 8;
  unsigned k = 16;
  Form form = kWarp;
  Type addend = Type::kF32;
  Type sum = Type::kF32;

  bool is_sparse = false;     // A has two elements of every four.
  unsigned selector = 0;      // Which lanes have its metadata.
  bool a_is_shared = false;   //
  bool transposes_a = false;  // k is not along the rows.
  bool transposes_b = false;  //
  bool negates = false;       // The products.
  bool xors = false;          // Single bits, instead of and.
  Adder adder{};

  std::vector<Operand> a{}, b{}, c{}, d{};
  Operand metadata{0, File::kConstant};
  Operand adds = kTrue;                // If not, C is left out.
  std::vector<std::uint16_t> waits{};  // The scoreboard entries that it reads.

  /// With the zeros of a sparse A, as data sheets count.
  std::uint64_t multiply_adds() const {
    return std::uint64_t{m} * n * k * (form == kQuadPairs ? 4 : 1);
  }
  unsigned stored_k() const { return is_sparse ? k / 2 : k; }
  unsigned a_tiles_along_k() const { return stored_k() * bits_of(of_a) / 8 / kTileRowBytes; }
  /// In registers, for each lane.
  unsigned a_words() const { return words(m * stored_k() * bits_of(of_a)); }
  unsigned b_words() const { return words(n * k * bits_of(of_b)); }
  unsigned sum_words(Type type) const {
    return words(m * n * (type == Type::kF16 ? 16 : type == Type::kF64 ? 64 : 32));
  }
  Bytes a_bytes() const { return Bytes{m} * stored_k() * bits_of(of_a) / 8; }
  Bytes b_bytes() const { return Bytes{n} * k * bits_of(of_b) / 8; }

  /// Whether any GPU has it, going by its form, shape and types.
  bool exists() const;
  /// Such as "sparse m16n8k32 of f16".
  std::string name() const;

 private:
  unsigned words(unsigned bits) const { return bits * (form == kQuadPairs ? 4 : 1) / (32 * 32); }
};

/// Those that share the tensor cores' work on a wgmma.
inline constexpr unsigned kWarpsInGroup = 4;

}  // namespace gputlm::isa

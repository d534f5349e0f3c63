// A PTX module as written. Names are views into the module's text.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "modules/common/types.h"
#include "modules/isa/ir/kernel.h"

namespace gputlm::isa::ptx {

struct ScalarType {
  enum Kind : std::uint8_t { kBits, kUnsigned, kSigned, kFloat, kBFloat, kPredicate };
  Kind kind = kBits;
  std::uint8_t bits = 32;
  bool packed = false;  // Two 16-bit values, as in f16x2.

  /// From a name without its dot, such as "u32".
  static std::optional<ScalarType> named(std::string_view name);

  Bytes bytes() const { return bits / 8; }
  unsigned words() const { return ceil_div(bits, 32); }
  bool is_integer() const { return kind <= kSigned; }
  bool is_signed() const { return kind == kSigned; }
  bool is_predicate() const { return kind == kPredicate; }
  bool is_half() const { return kind == kBFloat || (kind == kFloat && (packed || bits == 16)); }
  bool operator==(const ScalarType& other) const {
    return kind == other.kind && bits == other.bits && packed == other.packed;
  }
};

inline constexpr ScalarType kB32{ScalarType::kBits, 32};
inline constexpr ScalarType kB64{ScalarType::kBits, 64};
inline constexpr ScalarType kF32{ScalarType::kFloat, 32};
inline constexpr ScalarType kF64{ScalarType::kFloat, 64};
inline constexpr ScalarType kPred{ScalarType::kPredicate, 1};

struct Expression {
  enum Kind : std::uint8_t {
    kName,     // `name`, with `component` as in %tid.x, plus `value`.
    kInteger,  //
    kFloat32,  // `value` holds the bits.
    kFloat64,  //
    kAddress,  // [items[0], ...]
    kVector,   // {items...}
    kList,     // (items...)
    kPair,     // items[0]|items[1]
  };
  Kind kind = kInteger;
  bool negated = false;
  std::uint64_t mask =
      ~std::uint64_t{0};  // An initialiser's 0xff00(name) takes one byte of an address.
  std::string_view name;
  std::string_view component;
  std::uint64_t value = 0;
  std::vector<Expression> items;

  bool is_literal() const { return kind == kInteger || kind == kFloat32 || kind == kFloat64; }
  /// A literal's bits as a value of `type`.
  std::uint64_t bits_as(ScalarType type) const;
};

/// A place in the source that was compiled, from a .loc directive.
struct SourceLine {
  std::uint32_t file = 0;
  std::uint32_t line = 0;
};

struct Instruction {
  std::uint32_t line = 0;
  SourceLine source;
  SourceLine inlined_at;
  std::string_view text;
  std::optional<Expression> guard;
  std::string_view opcode;
  std::vector<std::string_view> modifiers;  // Without their dots.
  std::vector<Expression> operands;

  /// The opcode with its modifiers, for messages.
  std::string spelling() const;
};

enum class StateSpace : std::uint8_t { kRegister, kParam, kShared, kLocal, kGlobal, kConst };

enum class Linkage : std::uint8_t { kInternal, kVisible, kWeak, kExtern };

struct Declaration {
  /// One scalar of an initialiser.
  struct Element {
    std::uint64_t index;
    Expression value;
  };

  std::uint32_t line = 0;
  StateSpace space = StateSpace::kRegister;
  ScalarType type;
  std::string_view name;
  unsigned vector_width = 1;
  std::uint32_t range = 0;     // The n of %r<n>.
  std::uint64_t elements = 1;  // Zero for name[] with no initialiser.
  bool is_array = false;
  bool is_managed = false;
  Linkage linkage = Linkage::kInternal;
  Bytes declared_alignment = 0;
  std::vector<Element> initialiser;

  bool is_on_device() const { return space == StateSpace::kGlobal || space == StateSpace::kConst; }
  Bytes size() const { return elements * vector_width * type.bytes(); }
  Bytes alignment() const;
};

struct Label {
  std::uint32_t line = 0;
  std::string_view name;
  std::vector<std::string_view> branch_targets;  // If it names a jump table.
};

struct Scope;
using Statement = std::variant<Instruction, Declaration, Label, std::unique_ptr<Scope>>;
struct Scope {
  std::vector<Statement> statements;
};

/// Calls `visit` for each `Item` in the scope and in those within it.
template <typename Item, typename Visitor>
void for_each_in(const Scope& scope, const Visitor& visit) {
  for (const Statement& statement : scope.statements) {
    if (const auto* item = std::get_if<Item>(&statement)) visit(*item);
    if (const auto* inner = std::get_if<std::unique_ptr<Scope>>(&statement))
      for_each_in<Item>(**inner, visit);
  }
}

struct Function {
  std::uint32_t line = 0;
  std::string_view name;
  bool is_kernel = false;
  Linkage linkage = Linkage::kInternal;
  std::vector<Declaration> parameters;
  std::vector<Declaration> returns;
  std::optional<Scope> body;

  std::uint64_t max_threads = 0;
  Dim3 required_block{0, 0, 0};
  unsigned max_registers = 0;
  unsigned min_blocks_per_sm = 0;
  ClusterBounds cluster;
};

struct Module {
  std::string file;
  std::unique_ptr<const std::string> text;
  unsigned target = 0;              // 80 for sm_80.
  bool names_other_blocks = false;  // It has a mapa or a getctarank.
  bool is_debug = false;            // Its .target has `debug`, which disables optimisation.
  std::vector<Declaration> variables;
  std::vector<Function> functions;
  std::map<std::string_view, std::string_view> aliases;
  std::map<std::uint32_t, std::string_view> source_files;
};

/// The most text that readers of PTX accept.
inline constexpr Bytes kMaxPtxBytes = kGiB;

/// Throws InputError, naming `file` and the line, if `text` is not well-formed PTX.
Module parse_module(std::string text, std::string file);

}  // namespace gputlm::isa::ptx

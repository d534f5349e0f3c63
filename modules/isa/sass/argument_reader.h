#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "modules/isa/ir/words.h"
#include "modules/isa/sass/assembly.h"
#include "modules/isa/sass/issue_facts.h"
#include "modules/isa/sass/site.h"
#include "modules/isa/sass/syntax.h"

namespace gputlm::isa::sass {

/// A source operand, with the modifiers that the caller has yet to apply to it.
struct Source {
  Words words;
  bool negated = false;
  bool inverted = false;
  bool absolute = false;
  std::string_view suffix{};
};

/// Consumes one instruction's arguments in order, and resolves them to a kernel's operands. It
/// emits no micro-op. An argument that is missing or of another kind throws SimulationError.
class ArgumentReader {
 public:
  ArgumentReader(const Site& site, std::vector<Argument> arguments, Assembly& assembly);

  bool has_next() const { return next_index_ < arguments_.size(); }
  bool next_is(Argument::Kind kind) const;
  bool next_is_predicate() const;

  const Argument& take();
  const Argument& take(Argument::Kind kind);
  void skip_remaining() { next_index_ = arguments_.size(); }

  /// RZ gives a hidden register that nothing reads.
  Words take_result(unsigned word_count = 1);
  /// RZ gives no words.
  Words take_optional_result(unsigned word_count = 1);
  /// PT gives a hidden predicate that nothing reads.
  Operand take_predicate_result();
  /// Returns nullopt for PT, and also, consuming nothing, if the next argument is not a predicate.
  std::optional<Operand> take_optional_predicate_result();

  Operand take_predicate();
  /// A register, a constant or a literal.
  Source take_source(unsigned word_count = 1);
  /// A source that has no modifier.
  Words take_plain_source(unsigned word_count);

  // These resolve an argument, or a part of one, that has already been taken.

  /// Consecutive registers. RZ gives zeros.
  Words resolve_registers(Register first, unsigned word_count);
  /// `size` bytes of a constant bank, at an offset that has no register.
  Words resolve_constant(const Argument& argument, Bytes size, bool sign_extend);
  /// The code address of a label, or of the instruction's relocation if it has one.
  Word resolve_label(const Argument& label) const;
  /// A predicate, negated if it has a `!`.
  Operand resolve_predicate(const Argument& argument);

  /// The general registers among the sources taken so far.
  const IssueFacts::Reads& get_register_reads() const { return register_reads_; }

 private:
  Words resolve_literal(const Argument& argument, unsigned word_count);
  /// For the argument at `index`.
  [[noreturn]] void throw_unexpected(std::size_t index, std::string_view expected) const;

  const Site& site_;
  Assembly& assembly_;
  std::vector<Argument> arguments_;
  std::size_t next_index_ = 0;
  unsigned source_count_ = 0;
  IssueFacts::Reads register_reads_{};
};

}  // namespace gputlm::isa::sass

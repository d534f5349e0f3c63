#include "modules/isa/sass/argument_reader.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

namespace gputlm::isa::sass {
namespace {

constexpr Operand kDiscardedRegister{0, File::kRegister};
constexpr Operand kDiscardedPredicate{1, File::kPredicate};
constexpr unsigned kStackPointer = 1;

/// By Argument::Kind.
constexpr std::string_view kKindNames[] = {"a register",
                                           "an integer",
                                           "a floating-point literal",
                                           "a constant c[bank][offset]",
                                           "an address in brackets",
                                           "matrix descriptors",
                                           "a label",
                                           "a relocated value",
                                           "a name"};
static_assert(std::size(kKindNames) == Argument::kName + 1);

}  // namespace

ArgumentReader::ArgumentReader(const Site& site, std::vector<Argument> arguments,
                               Assembly& assembly)
    : site_(site), assembly_(assembly), arguments_(std::move(arguments)) {}

void ArgumentReader::throw_unexpected(std::size_t index, std::string_view expected) const {
  site_.throw_unsupported(fmt::format("expected {} as operand {}", expected, index + 1));
}

bool ArgumentReader::next_is(Argument::Kind kind) const {
  return has_next() && arguments_[next_index_].kind == kind;
}

bool ArgumentReader::next_is_predicate() const {
  return has_next() && arguments_[next_index_].is_predicate();
}

const Argument& ArgumentReader::take() {
  if (!has_next()) site_.throw_unsupported(fmt::format("operand {} is missing", next_index_ + 1));
  return arguments_[next_index_++];
}

const Argument& ArgumentReader::take(Argument::Kind kind) {
  if (!next_is(kind)) throw_unexpected(next_index_, kKindNames[kind]);
  return take();
}

Words ArgumentReader::take_optional_result(unsigned word_count) {
  const Argument& argument = take(Argument::kRegister);
  if (!argument.name.empty()) throw_unexpected(next_index_ - 1, "a register with no suffix");
  if (argument.base.kind == Register::kGeneral && argument.base.number == kStackPointer)
    ++assembly_.stack_pointer_writes;
  const Words words = resolve_registers(argument.base, word_count);
  return argument.base.is_fixed() ? Words() : words;
}

Words ArgumentReader::take_result(unsigned word_count) {
  Words words = take_optional_result(word_count);
  while (words.size() < word_count) words.push_back(kDiscardedRegister);
  return words;
}

std::optional<Operand> ArgumentReader::take_optional_predicate_result() {
  if (!next_is_predicate()) return std::nullopt;
  const Register name = take().base;
  return name.is_fixed() ? std::nullopt : std::optional(assembly_.place_of(name));
}

Operand ArgumentReader::take_predicate_result() {
  if (!next_is_predicate()) throw_unexpected(next_index_, "a predicate");
  return take_optional_predicate_result().value_or(kDiscardedPredicate);
}

Operand ArgumentReader::take_predicate() {
  if (!next_is_predicate()) throw_unexpected(next_index_, "a predicate");
  return resolve_predicate(take());
}

Source ArgumentReader::take_source(unsigned word_count) {
  const Argument& argument = take();
  const unsigned position = source_count_++;
  const bool is_register = argument.kind == Argument::kRegister;
  if (is_register && argument.base.kind == Register::kGeneral && !argument.base.is_fixed() &&
      position < register_reads_.size())
    register_reads_[position] = {argument.base.number, word_count, argument.reused};
  const Words words = is_register ? resolve_registers(argument.base, word_count)
                      : argument.kind == Argument::kConstant
                          ? resolve_constant(argument, word_count * sizeof(Word), false)
                          : resolve_literal(argument, word_count);
  return {words, argument.negated, argument.inverted, argument.absolute, argument.name};
}

Words ArgumentReader::take_plain_source(unsigned word_count) {
  const Source source = take_source(word_count);
  if (source.negated || source.inverted || source.absolute || !source.suffix.empty())
    throw_unexpected(next_index_ - 1, "a source with no modifier");
  return source.words;
}

Words ArgumentReader::resolve_registers(Register first, unsigned word_count) {
  if (first.is_predicate()) site_.throw_unsupported("expected a register, found a predicate");
  if (!first.is_fixed() && first.number + word_count > Register::kFixed) {
    site_.throw_unsupported(fmt::format("{} registers from number {} exceed the last register, {}",
                                        word_count, first.number, Register::kFixed - 1));
  }
  Words words;
  for (unsigned i = 0; i < word_count; ++i)
    words.push_back(first.is_fixed() ? assembly_.immediate(0)
                                     : assembly_.place_of({first.kind, first.number + i}));
  return words;
}

Words ArgumentReader::resolve_constant(const Argument& argument, Bytes size, bool sign_extend) {
  if (!argument.base.is_fixed() || !argument.uniform.is_fixed() || site_.relocation != nullptr)
    site_.throw_unsupported("the offset of its constant depends on a register or a relocation");
  Words words;
  for (Bytes part = 0; part < size; part += sizeof(Word)) {
    const Bytes offset = (argument.value & 0xffff) + part;
    const std::optional<Operand> word = assembly_.banks.resolve_word(
        argument.bank, offset, std::min(size, sizeof(Word)), sign_extend);
    if (!word) {
      site_.throw_unsupported(fmt::format("c[{:#x}][{:#x}] is not a known constant of sm_{}",
                                          argument.bank, offset,
                                          assembly_.image.cubin.architecture));
    }
    words.push_back(*word);
  }
  return words;
}

Word ArgumentReader::resolve_label(const Argument& label) const {
  if (site_.relocation != nullptr)
    return assembly_.image.value_of(*site_.relocation, assembly_.addresses);
  const auto found = site_.section.labels.find(label.name);
  if (label.kind != Argument::kLabel || found == site_.section.labels.end())
    site_.throw_unsupported(fmt::format("target '{}' is not a label of this function", label.name));
  return site_.section_address + found->second * kInstructionBytes;
}

Operand ArgumentReader::resolve_predicate(const Argument& argument) {
  const Operand predicate = argument.base.is_fixed() ? kTrue : assembly_.place_of(argument.base);
  return argument.inverted ? !predicate : predicate;
}

Words ArgumentReader::resolve_literal(const Argument& argument, unsigned word_count) {
  if (argument.kind == Argument::kInteger) return assembly_.immediate(argument.value, word_count);
  const std::uint64_t encoded = site_.encoding.immediate();
  // An instruction encodes only the upper word of an f64.
  if (argument.kind == Argument::kFloat)
    return assembly_.immediate(encoded << 32 * (word_count - 1), word_count);
  if (argument.kind != Argument::kRelocated || site_.relocation == nullptr)
    throw_unexpected(next_index_ - 1, "a register, a constant or a literal");
  return assembly_.immediate(
      assembly_.image.value_of(*site_.relocation, assembly_.addresses) + encoded, word_count);
}

}  // namespace gputlm::isa::sass

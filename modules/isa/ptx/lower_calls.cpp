// Calls, returns and the stack. lower_function.cpp has the callee's side.
#include <fmt/core.h>

#include <algorithm>

#include "modules/common/text.h"
#include "modules/isa/ptx/decoder.h"
#include "modules/isa/ptx/lower_function.h"
#include "modules/isa/ptx/memory_operand.h"

namespace gputlm::isa::ptx {
namespace {

using Values = std::vector<Operand>;

struct KnownCall {
  std::string_view name;
  SystemCall call;
  unsigned argument_words;
  unsigned result_words;
};
constexpr KnownCall kSystemCalls[] = {{"vprintf", SystemCall::kPrintf, 4, 1},
                                      {"__assertfail", SystemCall::kAssertFail, 9, 0},
                                      {"malloc", SystemCall::kMalloc, 2, 2},
                                      {"free", SystemCall::kFree, 2, 0}};

std::size_t total_words(const std::vector<Declaration>& declarations) {
  std::size_t words = 0;
  for (const Declaration& declaration : declarations) words += words_of(declaration);
  return words;
}

/// The words of a parenthesised list. `formals`, where they are known, give constants their type.
Values words_in(Decoder& d, const Expression& list, const std::vector<Declaration>* formals) {
  Values words;
  for (std::size_t i = 0; i < list.items.size(); ++i) {
    const Expression& item = list.items[i];
    if (item.is_literal() && formals != nullptr && i < formals->size()) {
      for (const Operand word : d.source(item, (*formals)[i].type)) words.push_back(word);
      continue;
    }
    const Symbol* symbol = item.kind == Expression::kName ? d.symbols.find(item.name) : nullptr;
    if (symbol == nullptr || symbol->words.empty())
      d.malformed("arguments and results must be registers or .param variables");
    words.insert(words.end(), symbol->words.begin(), symbol->words.end());
    if (words.size() > kMaxArgumentWords)
      d.refuse(fmt::format("the arguments exceed {} bytes", kMaxArgumentWords * sizeof(Word)));
  }
  return words;
}

void call_system(Decoder& d, std::string_view name, const Values& arguments,
                 const Values& results) {
  for (const KnownCall& known : kSystemCalls) {
    if (known.name != name) continue;
    if (arguments.size() != known.argument_words || results.size() > known.result_words)
      d.malformed(fmt::format(
          "'{}' takes {} words and returns {}, but the call passes {} and expects {}", name,
          known.argument_words, known.result_words, arguments.size(), results.size()));
    // The call reads what the thread has just written.
    emit_fence(d);
    MicroOp& op = d.out.emit(Opcode::kSystemCall, Type::kU32, {}, {});
    op.set_variant(known.call);
    for (const Operand word : arguments) op.sources.push_back(word);
    for (const Operand word : results) op.results.push_back(word);
    const auto is_predicate = [](Operand word) { return word.file == File::kPredicate; };
    d.refuse_unless(std::none_of(arguments.begin(), arguments.end(), is_predicate) &&
                    std::none_of(results.begin(), results.end(), is_predicate));
    d.out.kernel().uses_heap |= known.call == SystemCall::kMalloc;
    return;
  }
  d.refuse(
      fmt::format("'{}' is not defined in any PTX of the program", demangle(std::string(name))));
}

bool accepts(const Function& function, const Values& arguments, const Values& results) {
  return !function.is_kernel && total_words(function.parameters) == arguments.size() &&
         (results.empty() || total_words(function.returns) == results.size());
}

std::uint32_t add_callee(Decoder& d, const Program::Entity& callee) {
  return d.symbols.routine.callees.emplace_back(d.symbols.number_of(callee));
}

std::uint32_t add_call_table(Decoder& d, const Values& arguments, const Values& results) {
  CallTable table;
  for (const Program::Entity& candidate : d.symbols.program().address_taken()) {
    if (!accepts(*candidate.function, arguments, results) ||
        candidate.function->returns.empty() != results.empty())
      continue;
    table[d.symbols.program().address_of(*candidate.function)] = add_callee(d, candidate);
  }
  d.out.kernel().call_tables.push_back(std::move(table));
  return d.out.kernel().call_tables.size() - 1;
}

void call(Decoder& d) {
  d.take("uni");
  unsigned next = 0;
  const auto take_list = [&] {
    return next < d.operand_count() && d.operand(next).kind == Expression::kList ? d.operand(next++)
                                                                                 : Expression();
  };
  const Values results = words_in(d, take_list(), nullptr);
  const Expression& target = d.operand(next++);
  const Program::Entity* callee =
      d.symbols.find(target.name) == nullptr ? d.symbols.find_function(target.name) : nullptr;
  const Values arguments =
      words_in(d, take_list(), callee != nullptr ? &callee->function->parameters : nullptr);
  if (callee != nullptr && !callee->is_defined())
    return call_system(d, target.name, arguments, results);
  if (callee != nullptr && !accepts(*callee->function, arguments, results))
    d.malformed(fmt::format(
        "the call passes {} words and expects {}, which does not match the declaration of '{}'",
        arguments.size(), results.size(), target.name));

  const Words pointer = callee == nullptr ? d.source(target, kB64) : Words();
  if (callee == nullptr) d.operand(next);  // Its prototype.
  for (unsigned i = 0; i < arguments.size(); ++i)
    pass_word(d.out, d.out.pinned(kFirstArgument + i), arguments[i]);
  const std::uint32_t destination =
      callee != nullptr ? add_callee(d, *callee) : add_call_table(d, arguments, results);
  d.out.emit(Opcode::kCall, Type::kU32, d.out.pinned(kReturnAddress), {pointer}).target =
      destination;
  for (unsigned i = 0; i < results.size(); ++i)
    pass_word(d.out, results[i], d.out.pinned(kFirstArgument + i));
}

void return_from_function(Decoder& d) {
  d.take("uni");
  if (d.symbols.routine.entity.function->is_kernel) {
    d.out.emit(Opcode::kExit, Type::kU32, {}, {});
  } else {
    d.out.emit(Opcode::kBranch, Type::kU32, {}, {}).target = d.symbols.routine.epilogue;
  }
}

void give_stack_address(Decoder& d, ScalarType type, Operand address) {
  d.refuse_unless(type.is_integer() && type.bits <= 64);
  d.out.copy(d.result(0, type), {address, d.immediate(0)});
}

void allocate_on_stack(Decoder& d) {
  const ScalarType type = d.take_type();
  const Word alignment =
      std::max<Word>(d.operand_count() > 2 ? d.operand(2).value : 0, kStackAlignment);
  const Operand stack = d.out.pinned(kStackPointer);
  const Operand start = d.out.align_up(stack, alignment);
  d.out.emit(Opcode::kAdd, Type::kU32, stack,
             {start, d.out.align_up(d.source(1, kB32)[0], kStackAlignment)});
  give_stack_address(d, type, start);
  d.out.kernel().needs_stack = true;
}

void save_stack(Decoder& d) { give_stack_address(d, d.take_type(), d.out.pinned(kStackPointer)); }

void restore_stack(Decoder& d) {
  d.take_type();
  d.out.copy(d.out.pinned(kStackPointer), d.source(0, kB32));
}

}  // namespace

void add_call_handlers(Handlers& handlers) {
  handlers.insert({{"call", call},
                   {"ret", return_from_function},
                   {"alloca", allocate_on_stack},
                   {"stacksave", save_stack},
                   {"stackrestore", restore_stack}});
}

}  // namespace gputlm::isa::ptx

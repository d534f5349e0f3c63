// The grammar of a PTX module. What instructions mean is left to lowering.
#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <limits>
#include <utility>

#include "modules/isa/ptx/expression_parser.h"
#include "modules/isa/ptx/lexer.h"
#include "modules/isa/ptx/syntax.h"

namespace gputlm::isa::ptx {
namespace {

constexpr std::uint64_t kMaxCount = std::numeric_limits<std::int32_t>::max();
constexpr std::uint64_t kMaxElements = std::uint64_t{1} << 40;
constexpr std::size_t kMaxDimensions = 32;

std::optional<StateSpace> state_space_named(std::string_view directive) {
  if (directive == ".reg") return StateSpace::kRegister;
  if (directive == ".param") return StateSpace::kParam;
  if (directive == ".shared") return StateSpace::kShared;
  if (directive == ".local") return StateSpace::kLocal;
  if (directive == ".global") return StateSpace::kGlobal;
  if (directive == ".const") return StateSpace::kConst;
  return std::nullopt;
}

class Parser {
 public:
  explicit Parser(Module& module) : module_(module), lexer_(*module.text, module.file) {}

  void parse() {
    if (!lexer_.accept(".version")) lexer_.fail_expecting("'.version', with which PTX starts");
    if (lexer_.next().kind != Token::kNumber) lexer_.fail("'.version' needs a number");
    while (lexer_.peek().kind != Token::kEnd) parse_top_level();
  }

 private:
  void parse_top_level() {
    if (parse_annotation()) return;
    if (lexer_.accept(".alias")) return parse_alias();
    if (lexer_.accept(".target")) return parse_target();
    if (lexer_.accept(".address_size")) {
      if (!lexer_.accept("64")) lexer_.fail("only '.address_size 64' is supported");
      return;
    }
    const Linkage linkage = parse_linkage();
    if (lexer_.at(".entry") || lexer_.at(".func"))
      return module_.functions.push_back(parse_function(linkage));
    if (!state_space_named(lexer_.peek().text))
      lexer_.fail_expecting("a kernel, function or variable");
    for (Declaration& variable : parse_declarations(linkage)) {
      module_.variables.push_back(std::move(variable));
    }
  }

  void parse_target() {
    do {
      const std::string_view name = lexer_.expect_name();
      if (name.substr(0, 3) == "sm_")
        std::from_chars(name.data() + 3, name.data() + name.size(), module_.target);
      if (name == "map_f64_to_f32") lexer_.fail("'.target map_f64_to_f32' is not supported");
      module_.is_debug |= name == "debug";
    } while (lexer_.accept(","));
  }

  void parse_alias() {
    const std::string_view alias = lexer_.expect_name();
    lexer_.expect(",");
    module_.aliases[alias] = lexer_.expect_name();
    lexer_.expect(";");
  }

  Linkage parse_linkage() {
    if (lexer_.accept(".visible")) return Linkage::kVisible;
    if (lexer_.accept(".weak") || lexer_.accept(".common")) return Linkage::kWeak;
    return lexer_.accept(".extern") ? Linkage::kExtern : Linkage::kInternal;
  }

  SourceLine parse_source_line() {
    SourceLine place;
    place.file = parse_count(lexer_, kMaxCount);
    place.line = parse_count(lexer_, kMaxCount);
    parse_count(lexer_, kMaxCount);  // The column.
    return place;
  }

  /// A directive that does not change what the program does. False if there is none here.
  bool parse_annotation() {
    if (lexer_.accept(".file")) {
      const auto index = static_cast<std::uint32_t>(parse_count(lexer_, kMaxCount));
      if (lexer_.peek().kind != Token::kString) lexer_.fail_expecting("a file name in quotes");
      // LLVM can give the directory and the name apart.
      while (lexer_.peek().kind == Token::kString) {
        const std::string_view quoted = lexer_.next().text;
        module_.source_files[index] = quoted.substr(1, quoted.size() - 2);
      }
      while (lexer_.accept(",")) lexer_.next();
    } else if (lexer_.accept(".loc")) {
      source_ = parse_source_line();
      inlined_at_ = {};
      while (lexer_.accept(",")) {
        if (lexer_.expect_name() == "inlined_at") {
          inlined_at_ = parse_source_line();
        } else {
          lexer_.next();  // A label, perhaps with an offset.
          if (lexer_.accept("+")) lexer_.next();
        }
      }
    } else if (lexer_.accept(".pragma")) {
      skip_through(";");
    } else if (lexer_.accept(".section")) {
      skip_through("}");
    } else {
      return false;
    }
    return true;
  }

  void skip_through(std::string_view closer) {
    while (!lexer_.at(closer) && lexer_.peek().kind != Token::kEnd) lexer_.next();
    lexer_.expect(closer);
  }

  Function parse_function(Linkage linkage) {
    Function function;
    function.linkage = linkage;
    source_ = inlined_at_ = {};
    function.line = lexer_.peek().line;
    function.is_kernel = lexer_.next().text == ".entry";
    if (lexer_.at("(")) function.returns = parse_parameters();
    function.name = lexer_.expect_name();
    if (lexer_.at("(")) function.parameters = parse_parameters();
    while (lexer_.peek().kind == Token::kDirective) parse_function_directive(function);
    if (!lexer_.accept(";")) function.body = parse_scope();
    return function;
  }

  std::vector<Declaration> parse_parameters() {
    std::vector<Declaration> parameters;
    lexer_.expect("(");
    if (lexer_.accept(")")) return parameters;
    do {
      if (!lexer_.at(".param") && !lexer_.at(".reg")) lexer_.fail_expecting("'.param'");
      parameters.push_back(parse_qualifiers());
      parse_declarator(parameters.back());
    } while (lexer_.accept(","));
    lexer_.expect(")");
    return parameters;
  }

  void parse_function_directive(Function& function) {
    constexpr std::uint64_t kMaxExtent = 1 << 20;
    const auto parse_extent = [this] {
      Dim3 extent;
      extent.x = parse_count(lexer_, kMaxExtent);
      if (lexer_.accept(",")) extent.y = parse_count(lexer_, kMaxExtent);
      if (lexer_.accept(",")) extent.z = parse_count(lexer_, kMaxExtent);
      return extent;
    };
    if (lexer_.accept(".maxntid")) {
      function.max_threads = parse_extent().volume();
    } else if (lexer_.accept(".reqntid")) {
      function.required_block = parse_extent();
    } else if (lexer_.accept(".maxnreg")) {
      function.max_registers = parse_count(lexer_, kMaxExtent);
    } else if (lexer_.accept(".minnctapersm")) {
      function.min_blocks_per_sm = parse_count(lexer_, kMaxExtent);
    } else if (lexer_.accept(".reqnctapercluster")) {
      function.cluster.shape = parse_extent();
    } else if (lexer_.accept(".maxclusterrank")) {
      function.cluster.max_blocks = parse_count(lexer_, kMaxExtent);
    } else if (lexer_.accept(".explicitcluster")) {
      function.cluster.is_required = true;
    } else if (lexer_.accept(".maxnctapersm")) {
      parse_count(lexer_, kMaxExtent);
    } else if (!lexer_.accept(".noreturn") && !parse_annotation()) {
      lexer_.fail(fmt::format("unsupported directive '{}'", lexer_.peek().text));
    }
  }

  Scope parse_scope() {
    const Lexer::Nested nested(lexer_);
    Scope scope;
    lexer_.expect("{");
    while (!lexer_.accept("}")) parse_statement(scope.statements);
    return scope;
  }

  void parse_statement(std::vector<Statement>& statements) {
    if (parse_annotation()) return;
    if (lexer_.at("{")) {
      statements.emplace_back(std::make_unique<Scope>(parse_scope()));
      return;
    }
    const Linkage linkage = parse_linkage();
    if (state_space_named(lexer_.peek().text)) {
      for (Declaration& variable : parse_declarations(linkage))
        statements.emplace_back(std::move(variable));
      return;
    }
    Instruction instruction;
    instruction.line = lexer_.peek().line;
    instruction.source = source_;
    instruction.inlined_at = inlined_at_;
    const char* const start = lexer_.peek().text.data();
    if (lexer_.accept("@")) {
      instruction.guard.emplace();
      instruction.guard->kind = Expression::kName;
      instruction.guard->negated = lexer_.accept("!");
      instruction.guard->name = lexer_.expect_name();
    }
    if (lexer_.peek().kind != Token::kName) lexer_.fail_expecting("an instruction or '}'");
    instruction.opcode = lexer_.next().text;
    module_.names_other_blocks |=
        instruction.opcode == "mapa" || instruction.opcode == "getctarank";
    if (!instruction.guard && lexer_.accept(":")) {
      statements.emplace_back(parse_label(instruction.line, instruction.opcode));
      return;
    }
    parse_operands(instruction);
    instruction.text = std::string_view(start, lexer_.next().text.data() - start);
    statements.emplace_back(std::move(instruction));
  }

  Label parse_label(std::uint32_t line, std::string_view name) {
    Label label{line, name, {}};
    // An indirect call's arguments say all that these would.
    if (lexer_.at(".callprototype") || lexer_.at(".calltargets")) skip_through(";");
    if (lexer_.accept(".branchtargets")) {
      do {
        label.branch_targets.push_back(lexer_.expect_name());
      } while (lexer_.accept(","));
      lexer_.expect(";");
    }
    return label;
  }

  void parse_operands(Instruction& instruction) {
    while (lexer_.peek().kind == Token::kDirective)
      instruction.modifiers.push_back(lexer_.next().text.substr(1));
    if (lexer_.at(";")) return;
    do {
      const bool is_list = instruction.opcode == "call" && lexer_.at("(");
      instruction.operands.push_back(is_list ? parse_list(lexer_) : parse_expression(lexer_));
    } while (lexer_.accept(","));
    if (!lexer_.at(";")) {
      lexer_.fail_expecting(
          fmt::format("';' to end '{}' of line {}", instruction.spelling(), instruction.line));
    }
  }

  std::vector<Declaration> parse_declarations(Linkage linkage) {
    Declaration common = parse_qualifiers();
    common.linkage = linkage;
    std::vector<Declaration> declarations;
    do {
      declarations.push_back(common);
      parse_declarator(declarations.back());
    } while (lexer_.accept(","));
    lexer_.expect(";");
    return declarations;
  }

  Declaration parse_qualifiers() {
    Declaration declaration;
    declaration.line = lexer_.peek().line;
    declaration.space = *state_space_named(lexer_.next().text);
    bool typed = false;
    bool is_pointer = false;  // What follows .ptr describes the pointee.
    while (lexer_.peek().kind == Token::kDirective) {
      if (lexer_.accept(".align")) {
        const Bytes alignment = parse_count(lexer_, kMiB);
        if (!is_power_of_two(alignment))
          lexer_.fail(fmt::format("alignment {} is not a power of two", alignment));
        if (!is_pointer) declaration.declared_alignment = alignment;
      } else if (const auto type = ScalarType::named(lexer_.peek().text.substr(1))) {
        declaration.type = *type;
        typed = true;
        lexer_.next();
      } else if (lexer_.at(".v2") || lexer_.at(".v4") || lexer_.at(".v8")) {
        declaration.vector_width = lexer_.next().text[2] - '0';
      } else if (lexer_.accept(".attribute")) {
        for (const char* token : {"(", ".managed", ")"}) lexer_.expect(token);
        declaration.is_managed = true;
      } else if (lexer_.accept(".texref") || lexer_.accept(".samplerref") ||
                 lexer_.accept(".surfref")) {
        typed = true;  // The instructions that would use it are refused.
      } else if (lexer_.at(".ptr") || (is_pointer && state_space_named(lexer_.peek().text))) {
        is_pointer = true;
        lexer_.next();
      } else {
        lexer_.fail(fmt::format("unsupported type or qualifier '{}'", lexer_.peek().text));
      }
    }
    if (!typed) lexer_.fail_expecting("a type");
    return declaration;
  }

  void parse_declarator(Declaration& declaration) {
    declaration.name = lexer_.expect_name();
    if (lexer_.accept("<")) {
      declaration.range = parse_count(lexer_, kMaxCount);
      lexer_.expect(">");
    }
    std::vector<std::uint64_t> extents;  // Zero where it is left to the initialiser.
    while (lexer_.accept("[")) {
      extents.push_back(lexer_.at("]") && extents.empty() ? 0 : parse_count(lexer_, kMaxElements));
      if (__builtin_mul_overflow(declaration.elements, std::max<std::uint64_t>(extents.back(), 1),
                                 &declaration.elements) ||
          declaration.elements > kMaxElements || extents.size() > kMaxDimensions) {
        lexer_.fail(
            fmt::format("array '{}' is too large; expected at most {} elements and {} dimensions",
                        declaration.name, kMaxElements, kMaxDimensions));
      }
      lexer_.expect("]");
    }
    declaration.is_array = !extents.empty();
    const bool unsized = declaration.is_array && extents[0] == 0;
    std::uint64_t rows = 0;
    if (lexer_.accept("=")) {
      if (declaration.vector_width > 1) extents.push_back(declaration.vector_width);
      const Expression initialiser = parse_expression(lexer_);
      rows = initialiser.items.size();
      if (unsized) extents[0] = rows;
      flatten(initialiser, extents, 0, 0, declaration);
    }
    if (unsized) declaration.elements *= rows;
  }

  /// Lists the scalars of a nested initialiser; `index` counts whole items at this `depth`.
  void flatten(const Expression& value, const std::vector<std::uint64_t>& extents,
               std::size_t depth, std::uint64_t index, Declaration& declaration) {
    const bool scalar = value.is_literal() || value.kind == Expression::kName;
    if (depth == extents.size() && scalar) return declaration.initialiser.push_back({index, value});
    if (depth == extents.size() || value.kind != Expression::kVector ||
        value.items.size() > extents[depth]) {
      lexer_.fail(fmt::format("the initialiser does not fit the shape of '{}'", declaration.name));
    }
    for (std::size_t i = 0; i < value.items.size(); ++i) {
      flatten(value.items[i], extents, depth + 1, index * extents[depth] + i, declaration);
    }
  }

  Module& module_;
  SourceLine source_;
  SourceLine inlined_at_;
  Lexer lexer_;
};

}  // namespace

Module parse_module(std::string text, std::string file) {
  Module module;
  module.file = std::move(file);
  module.text = std::make_unique<const std::string>(std::move(text));
  Parser(module).parse();
  return module;
}

}  // namespace gputlm::isa::ptx

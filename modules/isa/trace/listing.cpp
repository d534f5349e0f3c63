#include "modules/isa/trace/listing.h"

#include <fmt/core.h>

#include <algorithm>

#include "modules/common/error.h"
#include "modules/common/text.h"
#include "modules/isa/ir/micro_op.h"
#include "modules/isa/sass/mnemonics.h"
#include "modules/isa/sass/modifiers.h"
#include "modules/isa/sass/products.h"
#include "modules/isa/sass/syntax.h"
#include "modules/isa/state/recording.h"
#include "modules/isa/target/tensor_rules.h"

namespace gputlm::isa::trace {
namespace {

constexpr unsigned kZeroRegister = 255;
constexpr unsigned kHiddenRegisters = 2;
constexpr unsigned kMaxOperands = 8;
constexpr std::size_t kMaxInstructionsPerAddress = 1024;
constexpr Operand kZero{0, File::kConstant};
constexpr Operand kAllOnes{1, File::kConstant};

/// R255 has a row, for loads into it, but is never a source.
Operand row_of(unsigned number) {
  return {kHiddenRegisters + std::min(number, kZeroRegister), File::kRegister};
}

std::vector<unsigned> take_registers(Lines& lines, const char* meaning) {
  const auto count = lines.number<unsigned>(10, meaning);
  if (count > kMaxOperands)
    lines.fail(
        fmt::format("{} is too large for {}; expected at most {}", count, meaning, kMaxOperands));
  std::vector<unsigned> numbers;
  for (unsigned i = 0; i < count; ++i) {
    const std::string_view name = lines.word();
    if (!starts_with(name, "R")) lines.fail_expecting("a register", name);
    const auto number = lines.number<std::uint8_t>(name.substr(1), 10, "a register's number");
    if (number != kZeroRegister) numbers.push_back(number);
  }
  return numbers;
}

class OpcodeName {
 public:
  explicit OpcodeName(std::string_view text) : OpcodeName(sass::parse_instruction(text)) {}
  bool has(std::string_view modifier) const { return modifiers.contains(modifier); }
  bool is_one_of(std::initializer_list<std::string_view> mnemonics) const {
    return std::count(mnemonics.begin(), mnemonics.end(), mnemonic) != 0;
  }

  std::string_view mnemonic;
  ModifierList modifiers;

 private:
  explicit OpcodeName(sass::Instruction parsed)
      : mnemonic(parsed.mnemonic), modifiers(std::move(parsed.modifiers)) {}
};

/// How many 8x8 matrices it moves, each named by eight lanes' addresses of rows.
unsigned matrices_of(const OpcodeName& name) {
  return !name.is_one_of({"LDSM", "STSM"}) ? 0 : name.has("4") ? 4 : name.has("2") ? 2 : 1;
}

/// A trace names only the first register of a result.
unsigned result_words(const OpcodeName& name, Cost cost, Bytes width) {
  if (name.mnemonic == "LDSM") return matrices_of(name);
  if (cost.pipe == Pipe::kTensor) return name.has("F16") || name.has("884") ? 2 : 4;
  if (width != 0) return ceil_div(width, sizeof(Word));
  return cost.pipe == Pipe::kFp64 || name.has("WIDE") || name.has("64") ? 2 : 1;
}

/// One with no operands, which only takes its time.
std::optional<Product> product_of(OpcodeName name) {
  if (name.mnemonic == "HMMA" && name.has("884")) {
    // Volta does an m8n8k4 for each eight lanes, in four steps, or in two for f16 sums.
    Product step{Element::kF16,      Element::kF16, 8, 4, name.has("F32") ? 2U : 4U,
                 Product::kQuadPairs};
    step.addend = step.sum = Type::kF16;
    return step;
  }
  const std::optional<Product> product = sass::take_product(name.mnemonic, name.modifiers);
  return product && product->form == Product::kWarp ? product : std::nullopt;
}

MicroOp access_for(OpcodeName name, Bytes width, const Words& results) {
  const Words address{kRecordedLow, kRecordedHigh};
  Words zeros;
  while (zeros.size() < ceil_div(width, sizeof(Word))) zeros.push_back(kZero);
  MicroOp op;
  if (name.mnemonic == "LDGSTS") {
    op = make_op(Opcode::kCopyAsync, Type::kU32, {}, {address, kZero, kZero, kAllOnes});
  } else if (starts_with(name.mnemonic, "LD")) {
    Words loaded;
    while (loaded.size() < zeros.size())
      loaded.push_back(results.size() > loaded.size() ? results[loaded.size()]
                                                      : row_of(kZeroRegister));
    op = make_op(Opcode::kLoad, Type::kU32, loaded, {address});
  } else if (starts_with(name.mnemonic, "ST")) {
    op = make_op(Opcode::kStore, Type::kU32, {}, {address, zeros});
  } else {
    const Type type = width == 16 ? Type::kB128 : integer_type(8 * width, false);
    op = make_op(Opcode::kAtomic, type, results, {address, zeros});
    op.increments = name.has("POPC");
  }
  op.access_size = width;
  op.space = name.mnemonic == "LDGSTS" ? Space::kGlobal : sass::space_of(name.mnemonic);
  sass::take_cache_modifiers(name.modifiers, op);
  return op;
}

MicroOp op_for(OpcodeName name, Bytes width, const Words& results) {
  const auto with_variant = [](MicroOp op, auto variant) {
    op.set_variant(variant);
    return op;
  };
  const auto bare = [](Opcode opcode) { return make_op(opcode, Type::kU32, {}, {}); };
  if (width != 0 && name.is_one_of({"LD", "LDG", "LDL", "LDS", "LDSM", "LDGSTS", "ST", "STG", "STL",
                                    "STS", "STSM", "ATOM", "ATOMG", "ATOMS", "RED", "REDG"}))
    return access_for(name, width, results);
  if (name.mnemonic == "SHFL")
    return make_op(Opcode::kShuffle, Type::kU32, kRecordedLow, {kZero, kZero, kZero, kAllOnes});
  // A trace does not say which barrier, nor for how many.
  if (name.mnemonic == "BAR" && !name.has("ARV"))
    return make_op(Opcode::kBarrier, Type::kU32, {}, {kZero, kZero, !kTrue});
  if (const std::optional<FenceScope> scope = sass::take_fence_scope(name.mnemonic, name.modifiers))
    return with_variant(bare(Opcode::kFence), *scope);
  if (name.is_one_of({"LDGDEPBAR", "DEPBAR"}))
    return with_variant(bare(Opcode::kAsyncGroup),
                        name.mnemonic == "DEPBAR" ? AsyncGroup::kWait : AsyncGroup::kCommit);
  return bare(Opcode::kNop);
}

}  // namespace

Listing::Listing() = default;
Listing::~Listing() = default;

Listing::Instruction& Listing::take(Lines& lines, Word address) {
  const auto is_next = [&](const Instruction* known) {
    if (known == nullptr || known->address != address || !starts_with(lines.rest, known->text))
      return false;
    return lines.rest.size() == known->text.size() || lines.rest[known->text.size()] <= ' ';
  };
  Instruction* found = last_ != nullptr ? last_->successor : nullptr;
  if (!is_next(found)) {
    std::vector<Instruction*>& candidates = by_address_[address];
    const auto match = std::find_if(candidates.begin(), candidates.end(), is_next);
    if (match == candidates.end() && candidates.size() == kMaxInstructionsPerAddress)
      lines.fail(fmt::format("over {} different instructions have address {:#x}",
                             kMaxInstructionsPerAddress, address));
    found = match != candidates.end() ? *match : candidates.emplace_back(&add(lines, address));
    if (last_ != nullptr) last_->successor = found;
  }
  lines.rest = trim(lines.rest.substr(found->text.size()));
  return *(last_ = found);
}

/// Leaves the line as it was.
Listing::Instruction& Listing::add(Lines& lines, Word address) {
  const std::string_view start = lines.rest;
  const std::vector<unsigned> written = take_registers(lines, "a count of results");
  const std::string_view opcode = lines.word();
  const std::vector<unsigned> read = take_registers(lines, "a count of sources");
  auto width = lines.number<Bytes>(10, "the width of an access");
  if (width > kMaxResults * sizeof(Word) || (width & (width - 1)) != 0)
    lines.fail(fmt::format("no access is {} bytes wide; expected 0, 1, 2, 4, 8 or 16", width));
  const OpcodeName name(opcode);
  const std::optional<Cost> cost = sass::cost_of(opcode);
  const bool multiplies = cost && cost->pipe == Pipe::kTensor;
  const std::optional<Product> product = multiplies ? product_of(name) : std::nullopt;
  const bool is_bulk = starts_with(opcode, "UTMA") || starts_with(opcode, "UBLK");
  if (!cost || (multiplies && !product) || is_bulk || cost->pipe == Pipe::kTexture)
    throw SimulationError(fmt::format("{}: unsupported opcode {}", lines.where(), opcode));

  constexpr Bytes kMatrixRowBytes = 16;
  const unsigned matrices = matrices_of(name);
  if (matrices != 0 && width != 0) width = kMatrixRowBytes;
  const auto addressing_lanes = static_cast<Word>(low_bits(matrices != 0 ? 8 * matrices : 32));

  Words results;
  Words sources;
  for (unsigned i = 0; !written.empty() && i < result_words(name, *cost, width); ++i)
    results.push_back(row_of(written[0] + i));
  for (const unsigned number : read) sources.push_back(row_of(number));
  MicroOp op = product ? TensorRules().make_mma_op(*product) : op_for(name, width, results);
  if (op.opcode == Opcode::kAtomic && width == 1)
    lines.fail(fmt::format("atomic {} has a width of 1 byte; expected 2 to 16", opcode));
  if (op.opcode == Opcode::kAsyncGroup && !lines.rest.empty())
    op.offset =
        std::clamp(lines.number<std::int64_t>(lines.rest, 10, "a count of groups"), {0}, {63});
  // This is what the scoreboard goes by.
  MicroOp registers = make_op(Opcode::kNop, Type::kU32, results, {sources});
  op = op.opcode == Opcode::kNop ? registers : join_steps({registers, op});
  op.guard = kRecordedLanes;
  op.cost = *cost;
  const std::string_view text = trim(start.substr(0, start.size() - lines.rest.size()));
  lines.rest = start;
  ops_.push_back(op);
  return instructions_.emplace_back(Instruction{
      static_cast<std::uint32_t>(instructions_.size()), address, std::string(text), op.opcode,
      op.space, op.access_size, width, addressing_lanes, name.mnemonic == "EXIT"});
}

std::vector<std::uint32_t> Listing::lay_out(Kernel& kernel) const {
  std::vector<const Instruction*> ordered;
  ordered.reserve(size());
  for (const Instruction& instruction : instructions_) ordered.push_back(&instruction);
  std::stable_sort(ordered.begin(), ordered.end(), [](const Instruction* a, const Instruction* b) {
    return a->address < b->address;
  });
  kernel.constants = {{Constant::Kind::kImmediate, 0}, {Constant::Kind::kImmediate, ~Word{0}}};
  kernel.hidden_registers = kernel.registers = kHiddenRegisters;
  kernel.hidden_predicates = kernel.predicates = kRecordedLanes.index + 1;
  std::vector<std::uint32_t> pcs(size());
  for (const Instruction* instruction : ordered) {
    pcs[instruction->number] = kernel.ops.size();
    MicroOp& op = kernel.ops.emplace_back(ops_[instruction->number]);
    op.origin = kernel.origins.size();
    kernel.origins.push_back({instruction->text,
                              {"the trace", instruction->address},
                              {"source", instruction->source_line}});
    const MicroOp& registers = op.steps.empty() ? op : op.steps[0];
    for (const Operand row : registers.sources)
      kernel.registers = std::max(kernel.registers, row.index + 1);
    for (const Operand row : registers.results)
      kernel.registers = std::max(kernel.registers, row.index + 1);
    for (const Operand row : op.results)
      kernel.registers = std::max(kernel.registers, row.index + 1);
  }
  kernel.ops.emplace_back().origin = kernel.origins.size();
  kernel.origins.push_back({"", {"the trace"}});
  kernel.link();
  return pcs;
}

}  // namespace gputlm::isa::trace

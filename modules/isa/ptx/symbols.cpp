#include "modules/isa/ptx/symbols.h"

#include <algorithm>
#include <charconv>

namespace gputlm::isa::ptx {
namespace {

/// Takes room for `declaration` from a space of which `used` bytes are taken.
Address take(Bytes& used, const Declaration& declaration) {
  const Address offset = round_up(used, declaration.alignment());
  used = offset + declaration.size();
  return offset;
}

Parameter::Kind parameter_kind(const Declaration& declaration) {
  if (declaration.is_array || declaration.vector_width > 1) return Parameter::Kind::kAggregate;
  if (declaration.type.kind == ScalarType::kBits) return Parameter::Kind::kBits;
  return declaration.type.is_integer() ? Parameter::Kind::kInteger : Parameter::Kind::kFloat;
}

}  // namespace

std::uint32_t Symbols::number_of(const Program::Entity& function) {
  const auto [known, is_new] = function_numbers_.try_emplace(function.function, functions_.size());
  if (is_new) functions_.push_back(function);
  return known->second;
}

void Symbols::declare(const Declaration& declaration) {
  Names& names = scopes_.back();
  (declaration.range != 0 ? names.ranges : names.single)[declaration.name] = &declaration;
}

void Symbols::declare_kernel_parameter(const Declaration& declaration) {
  Kernel& kernel = builder_.kernel();
  const Address offset = take(kernel.parameter_bytes, declaration);
  kernel.parameters.push_back(
      {std::string(declaration.name), parameter_kind(declaration), offset, declaration.size()});
  scopes_.back().used[declaration.name] = {&declaration, {}, offset, std::nullopt};
}

const Symbol& Symbols::declare_in_frame(const Declaration& declaration) {
  Declaration whole_words = declaration;
  whole_words.declared_alignment = std::max<Bytes>(declaration.alignment(), sizeof(Word));
  const Address offset = take(routine.frame_bytes, whole_words);
  routine.frame_bytes = round_up(routine.frame_bytes, sizeof(Word));
  return scopes_.back().used[declaration.name] = {&declaration, {}, offset, routine.frame};
}

bool Symbols::declare_label(const Label& label) {
  return scopes_.back().labels.emplace(label.name, NamedLabel{&label, builder_.new_label()}).second;
}

const Symbol* Symbols::find(std::string_view name) {
  for (auto names = scopes_.rbegin(); names != scopes_.rend(); ++names) {
    if (const auto used = names->used.find(name); used != names->used.end()) return &used->second;
    if (const Declaration* declaration = find_declaration(*names, name)) {
      const std::optional<Symbol> symbol = allocate(*declaration);
      return symbol ? &(names->used[name] = *symbol) : nullptr;
    }
  }
  return find_at_top_level(name);
}

const Symbol* Symbols::find_at_top_level(std::string_view name) {
  const Program::Entity* entity = program_.find(*routine.entity.module, name);
  if (entity == nullptr || entity->variable == nullptr) return nullptr;
  const Declaration& variable = *entity->variable;
  if (const auto used = top_level_.find(&variable); used != top_level_.end()) return &used->second;
  const bool shared_by_functions = variable.space == StateSpace::kShared || variable.is_on_device();
  const std::optional<Symbol> symbol = shared_by_functions ? allocate(variable) : std::nullopt;
  return symbol ? &(top_level_[&variable] = *symbol) : nullptr;
}

const Program::Entity* Symbols::find_function(std::string_view name) const {
  const Program::Entity* entity = program_.find(*routine.entity.module, name);
  return entity != nullptr && entity->function != nullptr ? entity : nullptr;
}

std::optional<Address> Symbols::function_address(std::string_view name) const {
  const Program::Entity* entity = find_function(name);
  return entity != nullptr ? std::optional(program_.address_of(*entity->function)) : std::nullopt;
}

bool Symbols::is_undefined(std::string_view name) const {
  const Program::Entity* entity = program_.find(*routine.entity.module, name);
  return entity != nullptr && !entity->is_defined();
}

const Symbols::NamedLabel* Symbols::named_label(std::string_view name) const {
  for (auto names = scopes_.rbegin(); names != scopes_.rend(); ++names) {
    if (const auto label = names->labels.find(name); label != names->labels.end())
      return &label->second;
  }
  return nullptr;
}

std::optional<Builder::LabelId> Symbols::find_label(std::string_view name) const {
  const NamedLabel* found = named_label(name);
  return found != nullptr ? std::optional(found->id) : std::nullopt;
}

std::vector<std::string_view> Symbols::branch_targets(std::string_view name) const {
  const NamedLabel* found = named_label(name);
  return found != nullptr ? found->label->branch_targets : std::vector<std::string_view>();
}

std::vector<Symbols::AddressRange> Symbols::get_constant_ranges() const {
  std::vector<AddressRange> ranges;
  for (const Program::Entity& entity : program_.device_variables()) {
    if (entity.variable->space != StateSpace::kConst) continue;
    if (const std::optional<Address> start = globals_(entity.variable))
      ranges.push_back({*start, entity.variable->size()});
  }
  return ranges;
}

Address Symbols::reserved_shared() {
  Declaration scratch;
  scratch.type = kB64;
  scratch.elements = 36;  // Five barriers, and a word pair for each of 32 warps.
  if (!reserved_shared_) reserved_shared_ = take(builder_.kernel().static_shared_bytes, scratch);
  return *reserved_shared_;
}

void Symbols::finish() {
  Kernel& kernel = builder_.kernel();
  kernel.static_shared_bytes = round_up(kernel.static_shared_bytes, dynamic_shared_alignment_);
}

const Declaration* Symbols::find_declaration(const Names& names, std::string_view name) {
  if (const auto single = names.single.find(name); single != names.single.end())
    return single->second;
  // The prefix may itself end in digits, so try each place where the number could start.
  for (std::size_t split = name.find_last_not_of("0123456789") + 1; split < name.size(); ++split) {
    const auto range = names.ranges.find(name.substr(0, split));
    std::uint32_t number = 0;
    if (range != names.ranges.end() &&
        std::from_chars(&name[split], name.data() + name.size(), number).ec == std::errc() &&
        number < range->second->range) {
      return range->second;
    }
  }
  return nullptr;
}

std::optional<Symbol> Symbols::allocate(const Declaration& declaration) {
  Kernel& kernel = builder_.kernel();
  Symbol symbol{&declaration, {}, 0, std::nullopt};
  switch (declaration.space) {
    case StateSpace::kParam:
    case StateSpace::kRegister: {
      const unsigned words = words_of(declaration);
      if ((declaration.is_array && declaration.space == StateSpace::kRegister) || words == 0 ||
          words > kMaxArgumentWords)
        return std::nullopt;
      const File file = declaration.type.is_predicate() ? File::kPredicate : File::kRegister;
      for (unsigned i = 0; i < words; ++i) symbol.words.push_back(builder_.new_variable(file));
      break;
    }
    case StateSpace::kShared:
      if (symbol.is_dynamic_shared()) {
        dynamic_shared_alignment_ =
            std::max({dynamic_shared_alignment_, declaration.alignment(), Bytes{16}});
      } else {
        symbol.offset = take(kernel.static_shared_bytes, declaration);
      }
      break;
    case StateSpace::kLocal:
      symbol.offset = take(routine.frame_bytes, declaration);
      symbol.frame = routine.frame;
      break;
    case StateSpace::kGlobal:
    case StateSpace::kConst: {
      const std::optional<Address> address = globals_(&declaration);
      if (!address) return std::nullopt;
      symbol.offset = *address;
      break;
    }
  }
  return symbol;
}

}  // namespace gputlm::isa::ptx

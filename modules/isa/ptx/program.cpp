#include "modules/isa/ptx/program.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <set>
#include <utility>

#include "modules/common/error.h"
#include "modules/common/text.h"

namespace gputlm::isa::ptx {
namespace {

constexpr Address kFunctionSpacing = 16;
constexpr std::string_view kFunctionAddressPrefix = "\n// gputlm function address: ";

int strength(const Program::Entity& entity) {
  return !entity.is_defined() ? 0 : entity.linkage() == Linkage::kWeak ? 1 : 2;
}

}  // namespace

Program::Program(std::vector<Module> modules) : modules_(std::move(modules)) {
  for (const Module& module : modules_) {
    Names& names = own_names_[&module];
    for (const Declaration& variable : module.variables) declare({&module, nullptr, &variable});
    for (const Function& function : module.functions) declare({&module, &function, nullptr});
    for (const auto& [alias, target] : module.aliases) {
      if (names.count(target) != 0) shared_names_[alias] = names[alias] = Entity(names[target]);
    }
  }
  for (const Module& module : modules_) {
    for (const Declaration& variable : module.variables) {
      const Entity& entity = *find(module, variable.name);
      if (variable.is_on_device() && entity.variable == &variable && entity.is_defined())
        device_variables_.push_back(entity);
    }
    for (const Function& function : module.functions) {
      if (!function.body) continue;
      for_each_in<Declaration>(*function.body, [&](const Declaration& variable) {
        if (variable.is_on_device()) device_variables_.push_back({&module, nullptr, &variable});
      });
    }
    find_taken_addresses(module);
  }
  assign_function_addresses();
  const auto by_address = [this](const Entity& a, const Entity& b) {
    return address_of(*a.function) < address_of(*b.function);
  };
  const auto same = [](const Entity& a, const Entity& b) { return a.function == b.function; };
  std::sort(address_taken_.begin(), address_taken_.end(), by_address);
  address_taken_.erase(std::unique(address_taken_.begin(), address_taken_.end(), same),
                       address_taken_.end());
}

void Program::declare(const Entity& entity) {
  const auto keep_stronger = [&entity](Names& names) {
    Entity& known = names.try_emplace(entity.name(), entity).first->second;
    if (strength(entity) > strength(known)) known = entity;
  };
  keep_stronger(own_names_[entity.module]);
  if (entity.linkage() != Linkage::kInternal) keep_stronger(shared_names_);
}

void Program::find_taken_addresses(const Module& module) {
  const auto note = [&](const Expression& mention) {
    const Entity* entity = mention.kind == Expression::kName && mention.name[0] != '%'
                               ? find(module, mention.name)
                               : nullptr;
    if (entity != nullptr && entity->function != nullptr && entity->is_defined() &&
        !entity->function->is_kernel) {
      address_taken_.push_back(*entity);
    }
  };
  for (const Declaration& variable : module.variables) {
    for (const Declaration::Element& element : variable.initialiser) note(element.value);
  }
  for (const Function& function : module.functions) {
    if (!function.body) continue;
    for_each_in<Instruction>(*function.body, [&](const Instruction& instruction) {
      if (instruction.opcode != "call")
        std::for_each(instruction.operands.begin(), instruction.operands.end(), note);
    });
  }
}

/// The functions that no comment gives an address are numbered in order, above those that one does.
void Program::assign_function_addresses() {
  std::set<Address> assigned;
  std::string_view text = modules_.empty() ? std::string_view() : *modules_[0].text;
  for (take_until(text, kFunctionAddressPrefix); !text.empty();) {
    std::string_view line = take_until(text, kFunctionAddressPrefix);
    const std::string_view name = take_until(line, " ");
    std::int32_t address = 0;
    std::from_chars(line.data(), line.data() + line.size(), address);
    std::set<const Function*> definitions;
    for (const Module& module : modules_) {
      const Entity* entity = find(module, name);
      if (entity != nullptr && entity->function != nullptr) definitions.insert(entity->function);
    }
    if (address <= 0 || !assigned.insert(address).second || definitions.size() > 1 ||
        (!definitions.empty() && !addresses_.emplace(*definitions.begin(), address).second)) {
      throw InputError(fmt::format("{}: the address {} of function '{}' is invalid or ambiguous",
                                   modules_[0].file, address, name));
    }
  }
  Address next = assigned.empty() ? 0 : *assigned.rbegin();
  for (const Module& module : modules_) {
    for (const Function& function : module.functions)
      addresses_.emplace(&function, next += kFunctionSpacing);
  }
}

const Program::Entity* Program::find(const Module& module, std::string_view name) const {
  const Names& names = own_names_.at(&module);
  const auto own = names.find(name);
  if (own == names.end()) return nullptr;
  return own->second.linkage() == Linkage::kInternal ? &own->second : &shared_names_.at(name);
}

const Program::Entity* Program::find(std::string_view name) const {
  for (const Module& module : modules_) {
    if (const Entity* entity = find(module, name); entity != nullptr && entity->is_defined())
      return entity;
  }
  return nullptr;
}

const Program::Entity& Program::kernel(std::string_view name) const {
  const Entity* entry = find(name);
  if (entry != nullptr && entry->function != nullptr && entry->function->is_kernel) return *entry;
  throw InputError(fmt::format("{} has no kernel '{}'{}", modules_[0].file, name,
                               did_you_mean(name, kernel_names())));
}

std::vector<std::string> Program::kernel_names() const {
  std::vector<std::string> names;
  for (const Module& module : modules_) {
    for (const Function& function : module.functions) {
      if (function.is_kernel && function.body) names.emplace_back(function.name);
    }
  }
  return names;
}

std::string format_function_address(std::string_view function, Address address) {
  return fmt::format("{}{} {}\n", kFunctionAddressPrefix, function, address);
}

}  // namespace gputlm::isa::ptx

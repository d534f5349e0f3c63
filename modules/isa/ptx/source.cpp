#include "modules/isa/ptx/source.h"

#include <algorithm>

#include "modules/isa/ptx/lower.h"

namespace gputlm::isa::ptx {
namespace {

class LinkedSources : public DeviceCode {
 public:
  explicit LinkedSources(std::vector<Module> modules)
      : program_(std::make_shared<const Program>(std::move(modules))) {
    const Module& newest =
        *std::max_element(program_->modules().begin(), program_->modules().end(),
                          [](const Module& a, const Module& b) { return a.target < b.target; });
    file = newest.file;
    ptx_architecture = architecture = newest.target;
    kernel_names = program_->kernel_names();
    for (const Program::Entity& entity : program_->device_variables()) {
      const Declaration& variable = *entity.variable;
      numbers_[&variable] = variables.size();
      if (variable.space == StateSpace::kConst)
        constant_bytes = round_up(constant_bytes, variable.alignment()) + variable.size();
      variables.push_back(
          {std::string(variable.name), variable.size(), variable.alignment(), variable.is_managed});
    }
  }

  std::optional<Symbol> find_symbol(std::string_view name) const override {
    const Program::Entity* entity = program_->find(name);
    const auto found = entity != nullptr ? numbers_.find(entity->variable) : numbers_.end();
    if (found == numbers_.end()) return std::nullopt;
    return Symbol{found->second, 0, found->first->size()};
  }

  std::vector<Byte> initial_bytes(std::size_t variable, const Addresses& addresses) const override {
    return ptx::initial_bytes(*program_, program_->device_variables()[variable],
                              globals_at(addresses));
  }

  Kernel decode(std::string_view kernel, const Addresses& addresses,
                const IssueRules& rules) const override {
    return lower_kernel(program_, program_->kernel(kernel), globals_at(addresses), rules);
  }

 private:
  GlobalAddresses globals_at(const Addresses& addresses) const {
    return [this, &addresses](const Declaration* variable) {
      const auto found = numbers_.find(variable);
      return found != numbers_.end() ? std::optional(addresses[found->second]) : std::nullopt;
    };
  }

  std::shared_ptr<const Program> program_;
  std::unordered_map<const Declaration*, std::size_t> numbers_;
};

}  // namespace

std::shared_ptr<const DeviceCode> link_sources(std::vector<Source> files) {
  std::vector<Module> modules;
  modules.reserve(files.size());
  for (Source& file : files)
    modules.push_back(parse_module(std::move(file.text), std::move(file.name)));
  return std::make_shared<const LinkedSources>(std::move(modules));
}

}  // namespace gputlm::isa::ptx

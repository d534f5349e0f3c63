#include "modules/isa/sass/program.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <set>

#include "modules/common/error.h"
#include "modules/common/text.h"
#include "modules/isa/sass/kernel_decoder.h"

namespace gputlm::isa::sass {
namespace {

using FunctionAddresses = std::set<std::pair<std::string_view, Address>>;

/// ptxas renames a variable that is declared inside a function to $__NAME__LINE$COUNT.
std::string_view get_ptx_variable_name(std::string_view symbol) {
  constexpr std::string_view kPrefix = "$__";
  const std::size_t end = symbol.rfind("__");
  if (!starts_with(symbol, kPrefix) || end <= kPrefix.size()) return symbol;
  return symbol.substr(kPrefix.size(), end - kPrefix.size());
}

/// Unless it compiles separately or for debugging, ptxas copies each function into the section of
/// each kernel, as $KERNEL$FUNCTION. A function pointer is then a byte offset in a table, which has
/// the same order in every kernel. The table starts the kernel's constant bank 2: a 64-bit 1 for
/// the null pointer, and then the 64-bit offset of each copy.
void read_function_tables(const Image& image, FunctionAddresses& addresses) {
  std::map<std::pair<std::size_t, Bytes>, std::string_view> functions;  // By section and offset.
  for (const Cubin::Symbol& symbol : image.cubin.symbols) {
    if (symbol.kind == Cubin::Symbol::kFunction)
      functions[{symbol.section, symbol.offset}] = symbol.name;
  }
  for (const auto& [name, symbol_index] : image.kernels) {
    const Cubin::Section* table = image.find_section(fmt::format(".nv.constant2.{}", name));
    const std::string prefix = fmt::format("${}$", name);
    for (Bytes offset = 0; table != nullptr && offset + sizeof(Address) <= table->bytes.size();
         offset += sizeof(Address)) {
      Address entry = 0;
      std::memcpy(&entry, &table->bytes[offset], sizeof(entry));
      if (offset == 0) {
        if (entry != 1) break;
        continue;
      }
      const auto found = functions.find({image.cubin.symbols[symbol_index].section, entry});
      if (found == functions.end() || !starts_with(found->second, prefix)) break;
      addresses.emplace(found->second.substr(prefix.size()), offset);
    }
  }
}

}  // namespace

Program::Program(Cubin cubin) : image_(std::make_shared<const Image>(std::move(cubin))) {
  file = image_->cubin.file;
  architecture = image_->cubin.architecture;
  ptx_architecture = image_->cubin.ptx_architecture;
  variables = image_->variables;
  if (image_->constant_variable) constant_bytes = variables[*image_->constant_variable].size;
  for (const auto& [name, symbol] : image_->kernels) kernel_names.emplace_back(name);
  std::sort(kernel_names.begin(), kernel_names.end());
}

std::optional<DeviceCode::Symbol> Program::find_symbol(std::string_view name) const {
  const auto found = image_->variable_names.find(name);
  return found != image_->variable_names.end() ? std::optional(found->second) : std::nullopt;
}

std::vector<Byte> Program::initial_bytes(std::size_t variable, const Addresses& addresses) const {
  return image_->initial_bytes(variable, addresses);
}

Kernel Program::decode(std::string_view name, const Addresses& addresses,
                       const IssueRules& rules) const {
  const auto found = image_->kernels.find(name);
  if (found == image_->kernels.end())
    throw InputError(fmt::format("{} has no kernel '{}'", file, name));
  Kernel kernel = decode_kernel(*image_, found->second, addresses, rules);
  kernel.input = image_;
  return kernel;
}

std::optional<Kernel> Program::read_kernel_declaration(std::string_view name) const {
  const auto found = image_->kernels.find(name);
  if (found == image_->kernels.end()) return std::nullopt;
  Kernel kernel;
  read_declaration(*image_, found->second, kernel);
  return kernel;
}

std::multimap<std::string_view, DeviceCode::Symbol> Program::get_variable_symbols() const {
  std::multimap<std::string_view, Symbol> symbols;
  for (std::size_t index = 0; index < image_->cubin.symbols.size(); ++index) {
    if (const std::optional<Symbol>& storage = image_->get_storage(index))
      symbols.emplace(get_ptx_variable_name(image_->cubin.symbols[index].name), *storage);
  }
  return symbols;
}

std::multimap<std::string_view, Address> Program::get_function_addresses() const {
  FunctionAddresses addresses;
  for (const std::size_t index : image_->address_taken) {
    const Cubin::Symbol& symbol = image_->cubin.symbols[index];
    if (symbol.kind == Cubin::Symbol::kFunction)
      addresses.emplace(symbol.name, image_->code_address(symbol.section) + symbol.offset);
  }
  read_function_tables(*image_, addresses);
  return {addresses.begin(), addresses.end()};
}

std::shared_ptr<const Program> load_cubin(Cubin cubin) {
  return std::make_shared<const Program>(std::move(cubin));
}

}  // namespace gputlm::isa::sass

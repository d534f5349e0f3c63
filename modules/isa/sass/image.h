#pragma once

#include <optional>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "modules/isa/ir/device_code.h"
#include "modules/isa/sass/attributes.h"
#include "modules/isa/sass/cubin.h"
#include "modules/isa/target/arch_traits.h"

namespace gputlm::isa::sass {

/// A cubin with an address for each function and a variable for each piece of data.
/// Code is not in memory: its addresses only have to be the same in every kernel.
class Image {
 public:
  using Addresses = DeviceCode::Addresses;

  /// Throws InputError.
  explicit Image(Cubin given);
  Image(const Image&) = delete;
  Image& operator=(const Image&) = delete;

  /// Null if there is none.
  const Cubin::Section* find_section(const std::string& name) const;
  /// May run the disassembler, and throws what Cubin::load_section_listing throws.
  std::string_view get_listing(std::size_t section) const;
  bool is_code(std::size_t section) const { return code_addresses_[section] != 0; }
  Word code_address(std::size_t section) const { return code_addresses_[section]; }
  /// Where the driver's library would have an undefined function.
  Word extern_address(std::size_t symbol) const;

  /// The memory of a symbol that is a variable; nullopt for any other.
  const std::optional<DeviceCode::Symbol>& get_storage(std::size_t symbol) const {
    return data_[symbol];
  }

  /// What a relocation stands for. Throws SimulationError for a kind that is not known.
  std::uint64_t value_of(const Cubin::Relocation& relocation, const Addresses& addresses) const;
  /// A part of a section of data, relocated. Trailing zeros may be left out.
  std::vector<Byte> bytes_of(const Cubin::Section& section, Bytes offset, Bytes size,
                             const Addresses& addresses) const;
  std::vector<Byte> initial_bytes(std::size_t variable, const Addresses& addresses) const;

  const Cubin cubin;
  const ArchTraits& traits;
  std::vector<Attributes> attributes;  // By symbol.
  std::vector<DeviceCode::Variable> variables;
  std::unordered_map<std::string_view, DeviceCode::Symbol> variable_names;
  std::unordered_map<std::string_view, std::size_t> kernels;  // Their symbols.
  std::optional<std::size_t> constant_variable;               // All that is __constant__.
  std::vector<std::size_t>
      address_taken;  // The functions that data or code names, but not to call.

 private:
  void add_symbol(std::size_t index);
  void find_taken_addresses();

  std::unordered_map<std::string_view, std::size_t> sections_;
  std::unordered_map<std::string_view, std::string_view> listings_;
  std::vector<Word> code_addresses_;
  Word code_end_ = 0;
  std::vector<std::optional<DeviceCode::Symbol>> data_;  // By symbol.
  std::vector<std::pair<std::size_t, Bytes>> origins_;   // By variable: its section and offset.
};

/// Whether it is the target of a direct call.
bool is_call(const Cubin::Relocation& relocation);

}  // namespace gputlm::isa::sass

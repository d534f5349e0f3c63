#include "modules/isa/sass/image.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "modules/common/error.h"
#include "modules/common/text.h"
#include "modules/isa/sass/listing.h"

namespace gputlm::isa::sass {
namespace {

constexpr std::uint8_t kManagedFlag = 0x04;
constexpr std::uint8_t kEntryFlag = 0x10;
constexpr Word kFirstCodeAddress = 0x1000;  // So that a null pointer leads nowhere.
constexpr Bytes kVariableAlignment = 16;
constexpr std::string_view kUserConstants = ".nv.constant3";

enum RelocationType : unsigned {
  kAbsolute64 = 0x02,
  kGeneric64 = 0x04,
  kFunction64 = 0x23,
  kLowWord = 0x38,
  kHighWord = 0x39,
  kCallTarget = 0x3a,
  kFunctionLowWord = 0x3e,
  kFunctionHighWord = 0x3f,
  kCallTargetOfHopper = 0x4b,
};

bool is_data(const Cubin::Section& section) {
  return starts_with(section.name, ".nv.global") || starts_with(section.name, ".nv.constant");
}

const ArchTraits& get_traits(const Cubin& cubin) {
  if (is_sass_supported(cubin.architecture)) return *find_arch_traits(cubin.architecture);
  throw InputError(fmt::format("the cubin is for sm_{}; expected {}", cubin.architecture,
                               describe_supported_sass()));
}

void validate_relocations(const Cubin::Section& section) {
  for (const Cubin::Relocation& relocation : section.relocations) {
    if (relocation.offset >= section.size) {
      throw InputError(fmt::format("a relocation at offset {:#x} is outside the {} bytes of {}",
                                   relocation.offset, section.size, section.name));
    }
  }
}

}  // namespace

bool is_call(const Cubin::Relocation& relocation) {
  return relocation.type == kCallTarget || relocation.type == kCallTargetOfHopper;
}

Image::Image(Cubin given)
    : cubin(std::move(given)),
      traits(get_traits(cubin)),
      attributes(cubin.symbols.size()),
      listings_(split_listing(cubin.listing)),
      code_end_(kFirstCodeAddress),
      data_(cubin.symbols.size()) {
  for (const Cubin::Section& section : cubin.sections) {
    if (is_data(section)) validate_relocations(section);
    sections_[section.name] = code_addresses_.size();
    const bool is_code = starts_with(section.name, ".text.");
    code_addresses_.push_back(is_code ? code_end_ : 0);
    if (is_code) code_end_ += round_up(section.bytes.size(), kInstructionBytes);
  }
  if (const auto constants = sections_.find(kUserConstants); constants != sections_.end()) {
    constant_variable = variables.size();
    variables.push_back(
        {"__constant__", cubin.sections[constants->second].size, kVariableAlignment, false});
    origins_.emplace_back(constants->second, 0);
  }
  if (const Cubin::Section* shared = find_section(".nv.info"))
    read_shared_attributes(*shared, attributes);
  for (std::size_t index = 0; index < cubin.symbols.size(); ++index) add_symbol(index);
  find_taken_addresses();
}

void Image::add_symbol(std::size_t index) {
  const Cubin::Symbol& symbol = cubin.symbols[index];
  const Cubin::Section& section = cubin.sections[symbol.section];
  if (symbol.kind == Cubin::Symbol::kFunction && is_code(symbol.section)) {
    if (const Cubin::Section* own = find_section(".nv.info." + symbol.name))
      read_own_attributes(*own, attributes[index]);
    if ((symbol.flags & kEntryFlag) != 0) kernels[symbol.name] = index;
  }
  const bool is_constant = section.name == kUserConstants;
  if (symbol.kind != Cubin::Symbol::kObject ||
      !(is_constant || starts_with(section.name, ".nv.global")))
    return;
  // ptxas truncates the size of the section of zeros to 32 bits, and nothing is read from it.
  if (section.name != ".nv.global" &&
      (symbol.offset > section.size || symbol.size > section.size - symbol.offset))
    throw InputError(fmt::format("'{}' has {} bytes at offset {}, outside the {} bytes of {}",
                                 symbol.name, symbol.size, symbol.offset, section.size,
                                 section.name));
  variable_names[symbol.name] = data_[index].emplace(
      is_constant ? DeviceCode::Symbol{*constant_variable, symbol.offset, symbol.size}
                  : DeviceCode::Symbol{variables.size(), 0, symbol.size});
  if (is_constant) return;
  // Each has an allocation of its own, so that an access beyond it is a fault.
  const Bytes alignment = bit(lowest_bit(symbol.offset | section.alignment));
  variables.push_back({symbol.name, symbol.size, alignment, (symbol.flags & kManagedFlag) != 0});
  origins_.emplace_back(symbol.section, symbol.offset);
}

void Image::find_taken_addresses() {
  for (std::size_t index = 0; index < cubin.sections.size(); ++index) {
    if (!is_code(index) && !is_data(cubin.sections[index])) continue;
    for (const Cubin::Relocation& relocation : cubin.sections[index].relocations) {
      const Cubin::Symbol& symbol = cubin.symbols[relocation.symbol];
      const bool is_return_address = symbol.section == index && relocation.addend != 0;
      if (is_code(symbol.section) && (symbol.flags & kEntryFlag) == 0 && !is_call(relocation) &&
          !is_return_address)
        address_taken.push_back(relocation.symbol);
    }
  }
}

const Cubin::Section* Image::find_section(const std::string& name) const {
  const auto found = sections_.find(name);
  return found != sections_.end() ? &cubin.sections[found->second] : nullptr;
}

std::string_view Image::get_listing(std::size_t section) const {
  if (cubin.load_section_listing) return cubin.load_section_listing(section);
  const auto found = listings_.find(cubin.sections[section].name);
  return found != listings_.end() ? found->second : "";
}

Word Image::extern_address(std::size_t symbol) const {
  return code_end_ + symbol * kInstructionBytes;
}

std::uint64_t Image::value_of(const Cubin::Relocation& relocation,
                              const Addresses& addresses) const {
  const Cubin::Symbol& symbol = cubin.symbols[relocation.symbol];
  const std::optional<DeviceCode::Symbol>& data = data_[relocation.symbol];
  std::uint64_t value = symbol.offset + code_addresses_[symbol.section];
  if (symbol.section == 0 && symbol.kind == Cubin::Symbol::kFunction)
    value = extern_address(relocation.symbol);
  // A constant's own address is its offset in the bank.
  if (data && (data->variable != constant_variable || relocation.type == kGeneric64))
    value = addresses[data->variable] + data->offset;
  value += relocation.addend;
  switch (relocation.type) {
    case kHighWord:
    case kFunctionHighWord: return value >> 32;
    case kAbsolute64:
    case kGeneric64:
    case kFunction64:
    case kLowWord:
    case kFunctionLowWord:
    case kCallTarget:
    case kCallTargetOfHopper: return value;
    default:
      throw SimulationError(fmt::format("{}: unsupported relocation of type {} for '{}'",
                                        cubin.file, relocation.type, symbol.name));
  }
}

std::vector<Byte> Image::bytes_of(const Cubin::Section& section, Bytes offset, Bytes size,
                                  const Addresses& addresses) const {
  const std::string_view given =
      section.bytes.substr(std::min<Bytes>(offset, section.bytes.size()), size);
  std::vector<Byte> bytes(given.begin(), given.end());
  auto relocation = std::partition_point(
      section.relocations.begin(), section.relocations.end(),
      [offset](const Cubin::Relocation& candidate) { return candidate.offset < offset; });
  for (; relocation != section.relocations.end() &&
         relocation->offset - offset + sizeof(Address) <= bytes.size();
       ++relocation) {
    Address pointer = 0;
    Byte* const place = &bytes[relocation->offset - offset];
    std::memcpy(&pointer, place, sizeof(pointer));
    pointer += value_of(*relocation, addresses);
    std::memcpy(place, &pointer, sizeof(pointer));
  }
  return bytes;
}

std::vector<Byte> Image::initial_bytes(std::size_t variable, const Addresses& addresses) const {
  const auto [section, offset] = origins_[variable];
  return bytes_of(cubin.sections[section], offset, variables[variable].size, addresses);
}

}  // namespace gputlm::isa::sass

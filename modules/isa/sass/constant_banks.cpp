#include "modules/isa/sass/constant_banks.h"

#include <fmt/core.h>

#include <algorithm>
#include <string>
#include <utility>

#include "modules/isa/ir/address_space.h"

namespace gputlm::isa::sass {
namespace {

using Kind = Constant::Kind;
using Field = ConstantBankLayout::Field;

constexpr unsigned kUserBank = 3;
constexpr Bytes kBankBytes = 64 * kKiB;

Word get_word_index(Field field, Bytes offset) { return (offset - field.offset) / sizeof(Word); }

/// The word at `offset`, if it is in a field whose value each launch provides.
std::optional<Constant> find_launch_word(const ConstantBankLayout& layout, Bytes offset) {
  const std::pair<Field, Kind> fields[] = {{layout.block_size, Kind::kBlockSize},
                                           {layout.grid_size, Kind::kGridSize},
                                           {layout.stack_top, Kind::kStackTop},
                                           {layout.dynamic_shared_size, Kind::kDynamicSharedSize},
                                           {layout.launch_id, Kind::kLaunchId},
                                           {layout.sm_count, Kind::kSmCount},
                                           {layout.has_clusters, Kind::kHasClusters},
                                           {layout.cluster_size, Kind::kClusterSize},
                                           {layout.cluster_reciprocal, Kind::kClusterReciprocal},
                                           {layout.cluster_count, Kind::kClusterCount}};
  for (const auto& [field, kind] : fields) {
    if (field.contains(offset)) return Constant{kind, get_word_index(field, offset)};
  }
  if (layout.cluster_block_count.contains(offset)) return Constant{Kind::kClusterSize, 3};
  if (!layout.environment.contains(offset)) return std::nullopt;
  // Cooperative groups find a grid's barrier through %envreg1 (high word) and %envreg2 (low word).
  const Word index = get_word_index(layout.environment, offset);
  return index == 1 || index == 2 ? Constant{Kind::kGridWorkspace, 2 - index} : Constant{};
}

}  // namespace

std::optional<Constant> ConstantBanks::find_driver_word(Bytes offset) {
  const ConstantBankLayout& layout = image_.traits.constant_bank;
  if (layout.reserved_shared.contains(offset)) {
    pool_.kernel().reserved_shared_bytes = kReservedSharedBytes;
    return image_.traits.is_reserved_shared_first ? Constant{} : Constant{Kind::kAfterShared};
  }
  constexpr Address kParameters = Address{kParameterWindow} << 32;
  const std::pair<Field, std::uint64_t> immediates[] = {
      {layout.shared_window, Address{kSharedWindow} << 32},
      {layout.local_window, Address{kLocalWindow} << 32},
      {layout.extra_shared_size, 0},
      {layout.memory_descriptor, 0},
      {layout.user_bank_address,
       image_.constant_variable ? addresses_[*image_.constant_variable] : 0},
      {layout.bank_address, kParameters - attributes_.first_parameter},
      {layout.parameter_end_offset, attributes_.first_parameter + attributes_.parameter_bytes},
      {layout.parameter_start_address, kParameters},
      {layout.parameter_end_address, kParameters + attributes_.parameter_bytes}};
  for (const auto& [field, value] : immediates) {
    if (field.contains(offset))
      return Constant{Kind::kImmediate,
                      static_cast<Word>(value >> 32 * get_word_index(field, offset))};
  }
  return find_launch_word(layout, offset);
}

bool ConstantBanks::is_in_driver_area(Bytes offset) const {
  return offset < attributes_.first_parameter || attributes_.parameter_bytes == 0;
}

void ConstantBanks::load_bank(unsigned bank) {
  ConstantBank& loaded = pool_.kernel().constant_banks.at(bank);
  if (bank == 0) loaded.start = attributes_.first_parameter;
  if (bank == 0 || !loaded.bytes.empty()) return;
  const std::string name = fmt::format(".nv.constant{}", bank);
  const Cubin::Section* section = image_.find_section(name + "." + pool_.kernel().name);
  if (section == nullptr) section = image_.find_section(name);
  if (section == nullptr) return;
  const Bytes size = std::min(section->size, kBankBytes);
  if (bank == kUserBank && image_.constant_variable) {
    loaded.address = addresses_[*image_.constant_variable];
  } else {
    loaded.bytes = image_.bytes_of(*section, 0, size, addresses_);
  }
  loaded.bytes.resize(size);
}

std::optional<Operand> ConstantBanks::resolve_word(unsigned bank, Bytes offset, Bytes size,
                                                   bool sign_extend) {
  if (bank >= kConstantBanks || offset >= kBankBytes) return std::nullopt;
  if (bank == 0 && is_in_driver_area(offset)) {
    if (offset % sizeof(Word) != 0) return std::nullopt;
    // `size` is less than a word only for dimensions, whose values fit in it.
    const std::optional<Constant> word = find_driver_word(offset);
    return word ? std::optional(pool_.constant(*word)) : std::nullopt;
  }
  load_bank(bank);
  const ConstantBank& loaded = pool_.kernel().constant_banks[bank];
  if (bank != 0 && loaded.address == 0)
    return pool_.immediate(read_constant(loaded, offset, size, sign_extend));
  return pool_.constant({Kind::kBanked, static_cast<Word>(bank * kBankBytes + offset),
                         static_cast<std::uint8_t>(size), sign_extend});
}

}  // namespace gputlm::isa::sass

#pragma once

#include <optional>

#include "modules/isa/ir/constant_pool.h"
#include "modules/isa/sass/image.h"

namespace gputlm::isa::sass {

/// Resolves one kernel's c[bank][offset] operands to entries of its ConstantPool.
///
/// Bank 0 holds the driver's description of the launch, laid out as ArchTraits says, and then the
/// parameters. Bank 3 is the program's __constant__ memory. The others are the compiler's tables,
/// which never change, so their words become immediates.
class ConstantBanks {
 public:
  /// `attributes` are the kernel's, and `addresses` those of the image's variables.
  ConstantBanks(const Image& image, const Attributes& attributes, const Image::Addresses& addresses,
                ConstantPool& pool)
      : image_(image), attributes_(attributes), addresses_(addresses), pool_(pool) {}

  /// The operand for `size` bytes, at most a word. Returns nullopt if `bank` or `offset` is out of
  /// range, or if `offset` is in the driver's area and does not start a word of a known field.
  std::optional<Operand> resolve_word(unsigned bank, Bytes offset, Bytes size, bool sign_extend);
  /// Whether `offset` in bank 0 precedes the kernel's parameters.
  bool is_in_driver_area(Bytes offset) const;
  /// Puts the whole of `bank` into Kernel::constant_banks, for loads at run-time offsets.
  void load_bank(unsigned bank);

 private:
  std::optional<Constant> find_driver_word(Bytes offset);

  const Image& image_;
  const Attributes& attributes_;
  const Image::Addresses& addresses_;
  ConstantPool& pool_;
};

}  // namespace gputlm::isa::sass

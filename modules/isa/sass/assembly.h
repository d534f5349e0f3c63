#pragma once

#include <array>
#include <optional>
#include <vector>

#include "modules/isa/ir/constant_pool.h"
#include "modules/isa/sass/constant_banks.h"
#include "modules/isa/sass/image.h"
#include "modules/isa/sass/syntax.h"
#include "modules/isa/target/tensor_rules.h"

namespace gputlm::isa::sass {

/// What the instructions of one kernel share while it is decoded.
///
/// A uniform register is a row like any other, of which each lane has its own copy. The compiler
/// uses them only where every lane would get the same, and this way no path can disturb another's.
class Assembly : public ConstantPool {
 public:
  static constexpr unsigned kHiddenRegisters = 8;
  static constexpr unsigned kHiddenPredicates = 5;

  Assembly(const Image& image, std::size_t entry, const Image::Addresses& addresses, Kernel& kernel,
           const TensorRules& rules);

  /// Not for RZ or PT.
  Operand place_of(Register name);
  /// Where a load puts what nothing will read.
  Operand discarded();
  /// Registers that no instruction names, for a value that goes from one op to the next.
  Words scratch(unsigned words);
  /// The value, if it is the same in every launch and lane.
  std::optional<Word> known(Operand operand);

  const Image& image;
  const Image::Addresses& addresses;
  const TensorRules& tensor;
  ConstantBanks banks;

  // What an instruction needs to know of those before it.
  unsigned stack_pointer_writes = 0;
  bool calls_through_pointers = false;
  std::vector<Word> callees;  // Their addresses.
  unsigned copy_counter = 0;  // The one that counts groups of asynchronous copies.
  bool barrier_counts_false = false;
  std::optional<Operand> collective_members;  // Until an instruction has taken them.

 private:
  std::array<std::array<std::uint32_t, Register::kFixed + 1>, 4> places_{};
};

}  // namespace gputlm::isa::sass

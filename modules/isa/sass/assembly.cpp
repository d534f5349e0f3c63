#include "modules/isa/sass/assembly.h"

namespace gputlm::isa::sass {

Assembly::Assembly(const Image& image, std::size_t entry, const Image::Addresses& addresses,
                   Kernel& kernel, const TensorRules& rules)
    : ConstantPool(kernel),
      image(image),
      addresses(addresses),
      tensor(rules),
      banks(image, image.attributes[entry], addresses, *this) {
  kernel.registers = kernel.hidden_registers = kHiddenRegisters;
  kernel.predicates = kernel.hidden_predicates = kHiddenPredicates;
}

Operand Assembly::place_of(Register name) {
  std::uint32_t& index = places_[name.kind][name.number];
  if (index == 0) index = name.is_predicate() ? kernel().predicates++ : kernel().registers++;
  return {index, name.is_predicate() ? File::kPredicate : File::kRegister};
}

Operand Assembly::discarded() { return place_of({}); }

Words Assembly::scratch(unsigned words) {
  Words all;
  while (all.size() < words)
    all.push_back(place_of({Register::kUniform, Register::kFixed - all.size()}));
  return all;
}

std::optional<Word> Assembly::known(Operand operand) {
  if (operand.file != File::kConstant) return std::nullopt;
  const Constant& constant = kernel().constants[operand.index];
  return constant.kind == Constant::Kind::kImmediate ? std::optional(constant.value) : std::nullopt;
}

}  // namespace gputlm::isa::sass

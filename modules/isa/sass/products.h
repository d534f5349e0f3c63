#pragma once

#include <optional>
#include <string_view>

#include "modules/isa/ir/modifier_list.h"
#include "modules/isa/ir/product.h"

namespace gputlm::isa::sass {

/// The shape and types that an opcode such as HMMA.16816.F32.BF16 names, unless it names none that
/// exists. It removes the modifiers that it understands.
std::optional<Product> take_product(std::string_view mnemonic, ModifierList& modifiers);

}  // namespace gputlm::isa::sass

#pragma once

#include "modules/isa/sass/image.h"

namespace gputlm::isa::sass {

/// Sets the fields of `kernel` that the ELF file gives for symbol `entry`: its name, parameters,
/// resources and launch bounds.
void read_declaration(const Image& image, std::size_t entry, Kernel& kernel);

/// Decodes the kernel that symbol `entry` names, with every function that it can reach.
Kernel decode_kernel(const Image& image, std::size_t entry, const Image::Addresses& addresses,
                     const IssueRules& rules);

}  // namespace gputlm::isa::sass

// Disassembly of a large cubin in parts, each when a kernel first needs it.
#pragma once

#include "modules/isa/sass/cubin.h"

namespace gputlm::code {

/// Whether `cubin` has so little code that one invocation of nvdisasm should list all of it.
bool is_small_cubin(const isa::sass::Cubin& cubin);

/// Sets `cubin.load_section_listing`. If nvdisasm fails, that function throws ImageError, as
/// `disassemble` does.
void attach_lazy_listing(isa::sass::Cubin& cubin);

}  // namespace gputlm::code

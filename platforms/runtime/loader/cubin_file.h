#pragma once

#include <string>

#include "modules/isa/sass/cubin.h"

namespace gputlm::code {

bool is_elf(const void* start);

/// The bytes of the ELF file that starts at `start`, by its own header.
std::string_view elf_at(const void* start);

/// Whether `bytes` are an ELF file and include all that its header announces.
bool is_complete_elf(std::string_view bytes);

/// A copy of a cubin in which the zero-initialised variables are empty. It has the same code, and
/// is for nvdisasm, which makes such variables resident and refuses one of 4 GiB.
std::string remove_zero_data(const isa::sass::Cubin& cubin);

/// All but the listing. Throws ImageError.
isa::sass::Cubin read_cubin(std::string bytes, const std::string& name);

}  // namespace gputlm::code

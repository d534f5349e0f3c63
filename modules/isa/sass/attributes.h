// What a cubin's .nv.info sections say of a kernel. NVIDIA does not document them; the numbers are
// those that nvdisasm prints beside each attribute's name.
#pragma once

#include <vector>

#include "modules/isa/ir/kernel.h"
#include "modules/isa/sass/cubin.h"

namespace gputlm::isa::sass {

struct Attributes {
  unsigned registers = 0;
  Bytes stack_bytes = 0;      // Unless there is recursion or alloca.
  Bytes first_parameter = 0;  // In constant bank 0.
  Bytes parameter_bytes = 0;
  std::vector<Parameter> parameters;
  std::uint64_t max_threads = 0;
  Dim3 required_block{0, 0, 0};
  ClusterBounds cluster;
  std::vector<std::size_t> externs;  // The undefined symbols that it calls.
};

/// Adds what `section` says. In the one that all kernels share, each entry is for some symbol's
/// number, and goes to `of_symbol` of that. Throws InputError.
void read_own_attributes(const Cubin::Section& section, Attributes& attributes);
void read_shared_attributes(const Cubin::Section& section, std::vector<Attributes>& of_symbol);

}  // namespace gputlm::isa::sass

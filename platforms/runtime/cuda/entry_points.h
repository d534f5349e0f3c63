// The table of entry points that CMake generates from symbols.txt and entry_points.txt.
#pragma once

#include <vector>

#include "platforms/runtime/cuda/abi.h"

// No forwarded entry point takes a floating-point argument, or more than 16 words. So passing on
// that many passes on every register and stack slot that it reads, whatever their types.
#define GPUTLM_WORD_PARAMETERS                                                              \
  Word64 a, Word64 b, Word64 c, Word64 d, Word64 e, Word64 f, Word64 g, Word64 h, Word64 i, \
      Word64 j, Word64 k, Word64 l, Word64 m, Word64 n, Word64 o, Word64 p
#define GPUTLM_WORD_ARGUMENTS a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p
#define DECLARE(name) GPUTLM_CUDA_API Status name(GPUTLM_WORD_PARAMETERS);
#define DEFINE(name) GPUTLM_CUDA_API Status name(GPUTLM_WORD_PARAMETERS)
#define ALIAS(name, target) \
  DECLARE(target) DEFINE(name) { return target(GPUTLM_WORD_ARGUMENTS); }

namespace gputlm::cuda {

using Word64 = std::uint64_t;
using EntryPoint = Status(GPUTLM_WORD_PARAMETERS);

struct DriverSymbol {
  const char* name;
  int version;  // The first CUDA version that has this signature.
  EntryPoint* function;
};
std::vector<DriverSymbol> list_driver_symbols();

}  // namespace gputlm::cuda

// Any bytes either give device code or are refused.
#include "modules/common/error.h"
#include "platforms/runtime/cuda/fat_binary.h"

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const char* bytes, std::size_t size) {
  try {
    gputlm::cuda::find_ptx({bytes, size}, 80);
    gputlm::cuda::find_cubin({bytes, size}, 80);
  } catch (const gputlm::InputError&) {
  }
  return 0;
}

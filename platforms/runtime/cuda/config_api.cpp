// The one entry point that CUDA lacks. With it, our cuBLAS and cuDNN choose kernels for a GPU whose
// tensor cores no device attribute describes.
#include "platforms/config/config.h"
#include "platforms/runtime/cuda/runtime.h"

namespace gputlm::cuda {

GPUTLM_CUDA_API Status gputlm_get_config_value(const char* key, std::int64_t* value) {
  return host_call(
      [&](Runtime& runtime) { write_result(value, runtime.get_config().param(key).value()); });
}

}  // namespace gputlm::cuda

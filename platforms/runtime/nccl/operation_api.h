// The groups that defer NCCL calls until ncclGroupEnd.
#pragma once

#include <functional>

#include "platforms/runtime/nccl/api.h"

namespace gputlm::nccl {

/// run_api_call inside the thread's group, or else in a group of its own. An error fails the group.
ncclResult_t run_grouped_call(const char* function_name, cuda::ApiBody body);
/// For the body of a grouped call. `action` runs without the runtime's lock when the outermost
/// group ends, after its kernels are launched.
void defer_to_group_end(std::function<ncclResult_t()> action);

}  // namespace gputlm::nccl

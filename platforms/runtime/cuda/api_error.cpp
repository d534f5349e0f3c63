#include "platforms/runtime/cuda/api_error.h"

#include <fmt/core.h>

#include <set>
#include <string>

namespace gputlm::cuda {

void throw_api_error(Status status) { throw CudaApiError{status}; }

void warn(std::string_view message) { fmt::print(stderr, "gputlm: warning: {}\n", message); }

void require_supported(bool is_supported, std::string_view feature, Status otherwise) {
  if (is_supported) return;
  static auto& reported_features = *new std::set<std::string>;
  if (reported_features.emplace(feature).second) warn(fmt::format("{} is not supported", feature));
  throw CudaApiError{otherwise};
}

Status& last_status() {
  thread_local Status status = Status::kSuccess;
  return status;
}

Status report_status(Status status) {
  if (!is_driver_call && status != Status::kNotReady) last_status() = status;
  return status;
}

}  // namespace gputlm::cuda

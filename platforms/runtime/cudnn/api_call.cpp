#include "platforms/runtime/cudnn/api_call.h"

#include <new>
#include <utility>

namespace gputlm::cudnn {
namespace {

thread_local std::string last_error_message;

Status get_status(const std::exception& exception) {
  if (dynamic_cast<const FinalizationError*>(&exception)) return Status::kNotInitialized;
  if (dynamic_cast<const std::bad_alloc*>(&exception)) return Status::kHostAllocationFailed;
  const auto* const error = dynamic_cast<const kernels::LibraryError*>(&exception);
  if (error == nullptr) return Status::kInternalError;
  switch (error->cause) {
    case kernels::LibraryError::Cause::kInvalidValue: return Status::kBadParameter;
    case kernels::LibraryError::Cause::kNotSupported: return Status::kNotSupported;
    case kernels::LibraryError::Cause::kAllocationFailed: return Status::kDeviceAllocationFailed;
    case kernels::LibraryError::Cause::kExecutionFailed: return Status::kExecutionFailed;
  }
  return Status::kInternalError;
}

}  // namespace

Status run_api_call(const char* function_name, const std::function<void()>& body) {
  try {
    body();
    return Status::kSuccess;
  } catch (const std::exception& exception) {
    last_error_message = fmt::format("{}: {}", function_name, exception.what());
    kernels::print_warning(last_error_message);
    return get_status(exception);
  }
}

std::string consume_last_error_message() { return std::exchange(last_error_message, {}); }

}  // namespace gputlm::cudnn

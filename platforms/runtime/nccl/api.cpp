#include "platforms/runtime/nccl/api.h"

#include "platforms/runtime/nccl/rendezvous.h"

namespace gputlm::nccl {

Failure make_cuda_failure(cuda::Status status) {
  return {ncclUnhandledCudaError, cuda::get_error_message(status)};
}

std::optional<Failure> catch_failure(cuda::FunctionRef<void()> body) {
  try {
    body();
    return std::nullopt;
  } catch (const Failure& failure) {
    return failure;
  } catch (const cuda::CudaApiError& error) {
    return make_cuda_failure(error.status);
  }
}

ncclResult_t run_api_call(const char* function_name, cuda::ApiBody body) {
  ncclResult_t result = ncclSuccess;
  const cuda::LastStatusGuard status_guard;
  const cuda::ContextStackGuard context_guard;
  const cuda::Status status = cuda::host_call([&](cuda::Runtime& runtime) {
    const std::optional<Failure> failure = catch_failure([&] { body(runtime); });
    if (!failure) return;
    get_last_error_message() = fmt::format("{}: {}", function_name, failure->message);
    cuda::warn(get_last_error_message());
    result = failure->result;
  });
  return status == cuda::Status::kSuccess ? result : ncclUnhandledCudaError;
}

ncclResult_t report_failure(const char* function_name, const Failure& failure) {
  return run_api_call(function_name, [&](cuda::Runtime& /*runtime*/) { throw Failure(failure); });
}

ncclResult_t report_unsupported_call(const char* function_name) {
  return report_failure(function_name, {ncclInvalidUsage, "this call is not supported"});
}

// Neither object is destroyed, since a program's static destructors may call NCCL.
std::string& get_last_error_message() {
  static auto& message = *new std::string;
  return message;
}

cuda::Handles<ncclComm>& get_communicators() {
  static auto& communicators = *new cuda::Handles<ncclComm>;
  return communicators;
}

ncclComm& get_communicator(ncclComm_t comm) {
  require_argument(get_communicators().contains(comm),
                   "comm is null, destroyed or not a communicator");
  return *comm;
}

ncclComm& get_ready_communicator(ncclComm_t comm) {
  if (const auto& rendezvous = get_communicator(comm).rendezvous) {
    require_argument(rendezvous->get_result() != ncclInProgress,
                     "a nonblocking call on comm is in progress; poll ncclCommGetAsyncError first");
    rendezvous->throw_if_failed();
  }
  return *comm;
}

ncclComm& get_active_communicator(ncclComm_t comm) {
  const ncclComm::State state = get_ready_communicator(comm).state;
  require_usage(state == ncclComm::State::kActive, "comm has been {}",
                state == ncclComm::State::kRevoked ? "revoked" : "finalized");
  return *comm;
}

void validate_datatype(ncclDataType_t type) {
  require_argument(static_cast<unsigned>(type) < ncclNumTypes, "datatype is {}; expected 0 to {}",
                   static_cast<int>(type), ncclNumTypes - 1);
}

}  // namespace gputlm::nccl

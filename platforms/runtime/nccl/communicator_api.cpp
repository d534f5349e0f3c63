// The entry points that query, modify and destroy a communicator.
#include <cstring>

#include "platforms/runtime/nccl/operation_api.h"
#include "platforms/runtime/nccl/rendezvous.h"

namespace gputlm::nccl {
namespace {

ncclResult_t query_communicator(const char* function_name, ncclComm_t comm, int* output,
                                unsigned (*get_value)(const ncclComm&)) {
  return run_api_call(function_name, [&](cuda::Runtime& /*runtime*/) {
    require_argument(output != nullptr, "the output pointer is null");
    *output = static_cast<int>(get_value(get_ready_communicator(comm)));
  });
}

/// Sets the state of `comm`, and waits for its kernels if it is blocking. Otherwise returns
/// ncclInProgress if they may still run.
ncclResult_t flush_communicator(const char* function_name, ncclComm_t comm, ncclComm::State state) {
  ncclResult_t progress = ncclSuccess;
  const ncclResult_t result = run_api_call(function_name, [&](cuda::Runtime& runtime) {
    get_communicator(comm).state = state;
    const auto event = comm->clique->record_flush_event(comm->rank);
    if (event == nullptr) return;
    if (comm->config.is_blocking) {
      runtime.get_driver().streams.wait_for(*event);
    } else {
      comm->flush_event = event;
      progress = ncclInProgress;
    }
  });
  return result != ncclSuccess ? result : progress;
}

/// The rank's kernels continue. Destroying the last rank waits for them, and frees the buffers.
void defer_destruction(const char* function_name, ncclComm_t comm) {
  defer_to_group_end([=] {
    return run_api_call(function_name, [&](cuda::Runtime& /*runtime*/) {
      const std::shared_ptr<Clique> clique = get_communicator(comm).clique;
      get_communicators().remove(comm);
      if (clique != nullptr) clique->release_rank();
    });
  });
}

ncclResult_t poll_async_result(cuda::Runtime& runtime, const ncclComm& comm) {
  if (comm.rendezvous != nullptr) {
    comm.rendezvous->check_timeout(true);
    const Failure& status = comm.rendezvous->get_status();
    if (comm.rendezvous->has_failed()) get_last_error_message() = status.message;
    if (status.result != ncclSuccess) return status.result;
  }
  // A copy, because another thread may destroy `comm` while the query runs the simulation.
  const auto event = comm.flush_event;  // NOLINT(performance-unnecessary-copy-initialization)
  return event == nullptr || runtime.get_driver().streams.query(*event) ? ncclSuccess
                                                                        : ncclInProgress;
}

}  // namespace

extern "C" {
#pragma GCC visibility push(default)

ncclResult_t ncclCommFinalize(ncclComm_t comm) {
  const char* const function_name = __func__;
  return run_grouped_call(function_name, [&](cuda::Runtime& /*runtime*/) {
    if (comm == nullptr) return;
    require_argument(get_ready_communicator(comm).state == ncclComm::State::kActive,
                     "comm has already been finalized or revoked");
    defer_to_group_end(
        [=] { return flush_communicator(function_name, comm, ncclComm::State::kFinalized); });
  });
}

ncclResult_t ncclCommRevoke(ncclComm_t comm, int flags) {
  const char* const function_name = __func__;
  return run_grouped_call(function_name, [&](cuda::Runtime& /*runtime*/) {
    if (comm == nullptr) return;
    require_argument(flags == NCCL_REVOKE_DEFAULT, "revokeFlags is {}; expected 0", flags);
    require_argument(get_ready_communicator(comm).state == ncclComm::State::kActive,
                     "comm has already been finalized or revoked");
    comm->state = ncclComm::State::kRevoked;
    comm->clique->abort(comm->rank);
    defer_to_group_end(
        [=] { return flush_communicator(function_name, comm, ncclComm::State::kRevoked); });
  });
}

ncclResult_t ncclCommDestroy(ncclComm_t comm) {
  const char* const function_name = __func__;
  return run_grouped_call(function_name, [&](cuda::Runtime& /*runtime*/) {
    if (comm == nullptr) return;
    const auto& rendezvous = get_communicator(comm).rendezvous;
    require_argument(rendezvous == nullptr || rendezvous->get_result() != ncclInProgress,
                     "a nonblocking call on comm is in progress; use ncclCommAbort");
    defer_destruction(function_name, comm);
  });
}

ncclResult_t ncclCommAbort(ncclComm_t comm) {
  const char* const function_name = __func__;
  return run_grouped_call(function_name, [&](cuda::Runtime& /*runtime*/) {
    if (comm == nullptr) return;
    get_communicator(comm).state = ncclComm::State::kRevoked;
    if (comm->rendezvous != nullptr)
      comm->rendezvous->set_failure(
          {ncclRemoteError, "another rank called ncclCommAbort before all ranks had joined"});
    if (comm->clique != nullptr) comm->clique->abort(comm->rank);
    defer_destruction(function_name, comm);
  });
}

ncclResult_t ncclCommGetAsyncError(ncclComm_t comm, ncclResult_t* error) {
  return run_api_call(__func__, [&](cuda::Runtime& runtime) {
    get_communicator(comm);
    require_argument(error != nullptr, "asyncError is null");
    *error = runtime.report_fault() != cuda::Status::kSuccess
                 ? ncclUnhandledCudaError
                 : poll_async_result(runtime, get_communicator(comm));
  });
}

ncclResult_t ncclCommCount(ncclComm_t comm, int* count) {
  return query_communicator(__func__, comm, count,
                            [](const ncclComm& own) { return own.clique->size(); });
}
ncclResult_t ncclCommCuDevice(ncclComm_t comm, int* device) {
  return query_communicator(__func__, comm, device, [](const ncclComm& own) -> unsigned {
    return cuda::Runtime::get_instance().get_devices().get_ordinal(own.clique->gpu_of(own.rank));
  });
}
ncclResult_t ncclCommUserRank(ncclComm_t comm, int* rank) {
  return query_communicator(__func__, comm, rank, [](const ncclComm& own) { return own.rank; });
}

/// Registration permits zero-copy transfers but does not require them. Operations on a registered
/// buffer use the connections' buffers, as NCCL's do under NCCL_LOCAL_REGISTER=0.
ncclResult_t ncclCommRegister(ncclComm_t comm, void* buffer, size_t /*size*/, void** handle) {
  return run_api_call(__func__, [&](cuda::Runtime& /*runtime*/) {
    require_argument(handle != nullptr, "handle is null");
    get_ready_communicator(comm).registered_buffers.insert(buffer);
    *handle = buffer;
  });
}

ncclResult_t ncclCommDeregister(ncclComm_t comm, void* handle) {
  return run_api_call(__func__, [&](cuda::Runtime& /*runtime*/) {
    const bool was_registered = !get_communicator(comm).registered_buffers.extract(handle).empty();
    require_usage(was_registered || handle == nullptr, "handle {} is not registered with comm",
                  handle);
  });
}

ncclResult_t ncclRedOpCreatePreMulSum(ncclRedOp_t* op, void* scalar, ncclDataType_t type,
                                      ncclScalarResidence_t residence, ncclComm_t comm) {
  return run_api_call(__func__, [&](cuda::Runtime& /*runtime*/) {
    // Unique in the process, so that a destroyed op or that of another communicator is detected.
    static int next_op = ncclNumOps;
    require_argument(op != nullptr && scalar != nullptr, "op or scalar is null");
    validate_datatype(type);
    // A C caller may pass a value outside the range of the C++ enumeration.
    unsigned residence_value = 0;
    std::memcpy(&residence_value, &residence, sizeof(residence_value));
    require_argument(residence_value <= ncclScalarHostImmediate,
                     "residence is {}; expected ncclScalarDevice or ncclScalarHostImmediate",
                     residence_value);
    Reduction reduction{{Arithmetic::kScaledSum, type}, 0, residence == ncclScalarDevice};
    if (reduction.scalar_is_address) {
      reduction.scalar = address_of(scalar);
    } else {
      std::memcpy(&reduction.scalar, scalar, size_of(type));
    }
    get_ready_communicator(comm).scaled_sums[next_op] = reduction;
    *op = static_cast<ncclRedOp_t>(next_op++);
  });
}

ncclResult_t ncclRedOpDestroy(ncclRedOp_t op, ncclComm_t comm) {
  return run_api_call(__func__, [&](cuda::Runtime& /*runtime*/) {
    require_argument(get_communicator(comm).scaled_sums.erase(op) != 0,
                     "op {} was not created for this communicator", static_cast<int>(op));
  });
}

GPUTLM_PROFILING_ALIAS(ncclCommFinalize);
GPUTLM_PROFILING_ALIAS(ncclCommRevoke);
GPUTLM_PROFILING_ALIAS(ncclCommDestroy);
GPUTLM_PROFILING_ALIAS(ncclCommAbort);
GPUTLM_PROFILING_ALIAS(ncclCommGetAsyncError);
GPUTLM_PROFILING_ALIAS(ncclCommCount);
GPUTLM_PROFILING_ALIAS(ncclCommCuDevice);
GPUTLM_PROFILING_ALIAS(ncclCommUserRank);
GPUTLM_PROFILING_ALIAS(ncclCommRegister);
GPUTLM_PROFILING_ALIAS(ncclCommDeregister);
GPUTLM_PROFILING_ALIAS(ncclRedOpCreatePreMulSum);
GPUTLM_PROFILING_ALIAS(ncclRedOpDestroy);

#pragma GCC visibility pop
}  // extern "C"

}  // namespace gputlm::nccl

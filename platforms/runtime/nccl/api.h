// What the entry points of libnccl share.
#pragma once

#include <optional>
#include <set>

#include "platforms/runtime/cuda/runtime.h"
#include "platforms/runtime/nccl/clique.h"
#include "platforms/runtime/nccl/failure.h"

/// Defines pncclX as an alias of ncclX, which must be defined in the same source file.
#define GPUTLM_PROFILING_ALIAS(name) decltype(name) p##name __attribute__((alias(#name)))

namespace gputlm::nccl {
class Rendezvous;
}

/// One rank's handle.
struct ncclComm {  // NOLINT(readability-identifier-naming)
  enum class State { kActive, kFinalized, kRevoked };

  gputlm::nccl::CommunicatorConfig config;
  /// Null until the initialization has succeeded.
  std::shared_ptr<gputlm::nccl::Clique> clique = nullptr;
  gputlm::nccl::Rank rank = 0;
  std::uint64_t serial = 0;  // Of the clique, in order of creation.
  State state = State::kActive;
  unsigned split_count = 0;
  std::map<int, gputlm::nccl::Reduction> scaled_sums{};  // By their ncclRedOp_t.
  std::multiset<void*> registered_buffers{};
  /// The last nonblocking initialization, split or shrink, for ncclCommGetAsyncError.
  std::shared_ptr<gputlm::nccl::Rendezvous> rendezvous = nullptr;
  /// Reached when a nonblocking ncclCommFinalize or ncclCommRevoke is complete.
  std::shared_ptr<const gputlm::Streams::Event> flush_event = nullptr;
};

namespace gputlm::nccl {

/// The failure of an NCCL call inside which a CUDA call has returned `status`.
Failure make_cuda_failure(cuda::Status status);
/// Runs `body`, and returns the Failure or CudaApiError that it throws, if any.
std::optional<Failure> catch_failure(cuda::FunctionRef<void()> body);

/// Runs `body` under the runtime's lock. If it throws, prints the error after `function_name` and
/// returns its result. Preserves the thread's current device and last CUDA error.
ncclResult_t run_api_call(const char* function_name, cuda::ApiBody body);
/// Both print the error and return its result. The caller must not hold the runtime's lock.
ncclResult_t report_failure(const char* function_name, const Failure& failure);
ncclResult_t report_unsupported_call(const char* function_name);
std::string& get_last_error_message();

cuda::Handles<ncclComm>& get_communicators();
/// Throws a Failure unless `comm` exists.
ncclComm& get_communicator(ncclComm_t comm);
/// Also throws if its initialization, split or shrink is in progress or has failed.
ncclComm& get_ready_communicator(ncclComm_t comm);
/// Also throws if it has been finalized or revoked.
ncclComm& get_active_communicator(ncclComm_t comm);

void validate_datatype(ncclDataType_t type);

}  // namespace gputlm::nccl

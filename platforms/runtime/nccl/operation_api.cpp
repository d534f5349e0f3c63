// Collectives, sends and receives, and the groups that hold them back.
#include "platforms/runtime/nccl/operation_api.h"

#include <algorithm>
#include <utility>

#include "platforms/config/config.h"
#include "platforms/runtime/cuda/stream_api.h"
#include "platforms/runtime/cuda/stream_table.h"

namespace gputlm::nccl {
namespace {

struct Request {
  ncclComm_t comm;
  std::uint64_t serial;
  cuda::Stream* stream;
  Message message;
  Reduction reduction;

  bool is_exchange() const { return message.operation >= Operation::kSend; }
};

struct Group {
  unsigned depth = 0;
  std::vector<Request> requests;
  std::vector<std::function<ncclResult_t()>> deferred_actions;
  ncclResult_t result = ncclSuccess;
};
Group& group() {
  thread_local auto& own = *new Group;
  return own;
}

/// Launches, and the streams in each of which they take their place.
struct Batch {
  GpuIndex gpu;
  std::vector<cuda::Stream*> streams;
  std::vector<Driver::Launch> launches{};
};

/// One for each collective, and one for all the sends and receives of a rank.
std::vector<Batch> prepare(std::vector<Request> requests) {
  // Ranks may name communicators in any order within a group, but their kernels must agree on one.
  std::stable_sort(requests.begin(), requests.end(), [](const Request& a, const Request& b) {
    return std::pair(a.serial, a.is_exchange()) < std::pair(b.serial, b.is_exchange());
  });
  std::map<ncclComm_t, std::vector<const Request*>> exchanges;
  for (const Request& request : requests) {
    if (request.is_exchange()) exchanges[request.comm].push_back(&request);
  }
  std::vector<Batch> batches;
  for (const Request& request : requests) {
    if (request.is_exchange() && exchanges[request.comm].front() != &request) continue;
    Clique& clique = *get_active_communicator(request.comm).clique;
    require_usage(clique.is_intact(), "a device of comm has been reset");
    Batch& batch = batches.emplace_back(Batch{clique.gpu_of(request.comm->rank), {request.stream}});
    cuda::Runtime::get_instance().contexts.select_gpu(batch.gpu);
    if (request.is_exchange()) {
      std::vector<Message> messages;
      for (const Request* part : exchanges[request.comm]) {
        messages.push_back(part->message);
        if (std::count(batch.streams.begin(), batch.streams.end(), part->stream) == 0)
          batch.streams.push_back(part->stream);
      }
      batch.launches = clique.exchange(request.comm->rank, messages);
    } else {
      batch.launches = {clique.collective(request.comm->rank, request.message, request.reduction)};
    }
  }
  return batches;
}

/// By an event, so that it also holds while streams are being captured.
bool order(GpuIndex gpu, cuda::Stream* earlier, cuda::Stream* later) {
  const cuda::ContextStackGuard context_guard;
  const cuda::LastStatusGuard status_guard;
  cuda::host_call([gpu](cuda::Runtime& runtime) { runtime.contexts.select_gpu(gpu); });
  cuda::Event* event = nullptr;
  const bool done = cuda::cudaEventCreate(&event) == cuda::Status::kSuccess &&
                    cuda::cudaEventRecord(event, earlier) == cuda::Status::kSuccess &&
                    cuda::cudaStreamWaitEvent(later, event, 0) == cuda::Status::kSuccess;
  cuda::cudaEventDestroy(event);
  return done;
}

ncclResult_t launch_batch(const char* function_name, const Batch& batch) {
  bool ordered = true;
  for (std::size_t i = 1; i < batch.streams.size(); ++i)
    ordered &= order(batch.gpu, batch.streams[i], batch.streams[0]);
  const ncclResult_t result = run_api_call(function_name, [&](cuda::Runtime& runtime) {
    runtime.contexts.select_gpu(batch.gpu);
    for (const Driver::Launch& kernel : batch.launches)
      runtime.enqueue(batch.streams[0], cuda::KernelLaunch{kernel});
  });
  for (std::size_t i = 1; i < batch.streams.size(); ++i)
    ordered &= order(batch.gpu, batch.streams[0], batch.streams[i]);
  return ordered ? result : ncclUnhandledCudaError;
}

/// Measurements show only the rate at which a host can issue operations, and not how much of that
/// time passes before their launch. All of it is spent after, so it adds no latency that is
/// unmeasured.
void spend_on(cuda::Runtime& runtime, const std::vector<Batch>& batches) {
  const NcclConfig& config = runtime.get_config().nccl;
  for (const Batch& batch : batches) {
    for (const Driver::Launch& kernel : batch.launches)
      runtime.get_driver().streams.spend(config.enqueue_time +
                                         kernel.shape.grid.x * config.channel_time);
  }
}

Reduction reduction_of(const ncclComm& comm, ncclRedOp_t op, ncclDataType_t type) {
  if (static_cast<unsigned>(op) < ncclNumOps) return {{static_cast<Arithmetic::Kind>(op), type}};
  const auto found = comm.scaled_sums.find(op);
  require_argument(found != comm.scaled_sums.end() && found->second.arithmetic.type == type,
                   "op {} was not created for this communicator and datatype {}",
                   static_cast<int>(op), static_cast<int>(type));
  return found->second;
}

struct Arguments {
  const void* from;
  void* to;
  std::size_t count;
  ncclDataType_t type;
  int other;
  ncclComm_t comm;
  cudaStream_t stream;
  std::optional<ncclRedOp_t> op = std::nullopt;
};

void validate_arguments(const Arguments& arguments) {
  constexpr std::size_t kMaxElementCount = bit(48);
  const unsigned rank_count = get_active_communicator(arguments.comm).clique->size();
  validate_datatype(arguments.type);
  require_argument(static_cast<unsigned>(arguments.other) < rank_count,
                   "root or peer is {}; expected 0 to {}", arguments.other, rank_count - 1);
  require_argument(arguments.count < kMaxElementCount, "count is {}; expected less than 2^48",
                   arguments.count);
}

/// Checks an operation, and adds it to the thread's group.
void add(cuda::Runtime& runtime, Operation operation, const Arguments& given) {
  validate_arguments(given);
  const ncclComm& comm = *given.comm;
  const cuda::Status fault = runtime.report_fault();
  cuda::require(fault == cuda::Status::kSuccess, fault);
  runtime.contexts.select_gpu(comm.clique->gpu_of(comm.rank));
  auto* stream = reinterpret_cast<cuda::Stream*>(given.stream);
  require_argument(runtime.get_streams().find_stream(stream).gpu == cuda::get_current_gpu(),
                   "stream is not on the device of rank {}", comm.rank);
  const Reduction reduction = given.op ? reduction_of(comm, *given.op, given.type) : Reduction();
  if (given.count == 0) return;

  const bool is_root = static_cast<Rank>(given.other) == comm.rank;
  const bool reads =
      operation == Operation::kBroadcast ? is_root : operation != Operation::kReceive;
  const bool writes = operation == Operation::kReduce ? is_root : operation != Operation::kSend;
  require_argument(!reads || given.from != nullptr, "sendbuff is null");
  require_argument(!writes || given.to != nullptr, "recvbuff is null");
  const Message message{operation, address_of(given.from), address_of(given.to),
                        given.count * size_of(given.type), static_cast<Rank>(given.other)};
  group().requests.push_back({given.comm, comm.serial, stream, message, reduction});
}

ncclResult_t enqueue_operation(const char* function_name, Operation operation,
                               const Arguments& given) {
  return run_grouped_call(function_name,
                          [&](cuda::Runtime& runtime) { add(runtime, operation, given); });
}

/// Adds a message from each sender to each receiver. An absent `sender` or `receiver` means all
/// ranks.
ncclResult_t enqueue_exchange(const char* function_name, const Arguments& given,
                              std::optional<int> sender, std::optional<int> receiver) {
  return run_grouped_call(function_name, [&](cuda::Runtime& runtime) {
    validate_arguments(given);
    const int ranks = static_cast<int>(given.comm->clique->size());
    const int own = static_cast<int>(given.comm->rank);
    for (int peer = 0; peer < ranks; ++peer) {
      const auto share = [&](const void* buffer, bool is_only) {
        return pointer_to(buffer == nullptr || is_only
                              ? address_of(buffer)
                              : address_of(buffer) + peer * given.count * size_of(given.type));
      };
      if (sender.value_or(own) == own && receiver.value_or(peer) == peer)
        add(runtime, Operation::kSend,
            {share(given.from, receiver.has_value()), nullptr, given.count, given.type, peer,
             given.comm, given.stream});
      if (receiver.value_or(own) == own && sender.value_or(peer) == peer)
        add(runtime, Operation::kReceive,
            {nullptr, share(given.to, sender.has_value()), given.count, given.type, peer,
             given.comm, given.stream});
    }
  });
}

/// Keeps the first error. Any error replaces ncclInProgress.
void merge_result(ncclResult_t& merged, ncclResult_t result) {
  if (result != ncclSuccess && (merged == ncclSuccess || merged == ncclInProgress)) merged = result;
}

/// The outermost group launches its operations, unless one of its calls failed, and then runs its
/// deferred actions.
ncclResult_t end_group(const char* function_name) {
  if (group().depth == 0)
    return report_failure(function_name, {ncclInvalidUsage, "no group has been started"});
  if (--group().depth != 0) return ncclSuccess;
  const Group ended = std::exchange(group(), {});
  ncclResult_t result = ended.result;
  std::vector<Batch> batches;
  if (result == ncclSuccess && !ended.requests.empty())
    result = run_api_call(function_name,
                          [&](cuda::Runtime& /*runtime*/) { batches = prepare(ended.requests); });
  for (const Batch& batch : batches) merge_result(result, launch_batch(function_name, batch));
  if (!batches.empty())
    merge_result(result, run_api_call(function_name,
                                      [&](cuda::Runtime& runtime) { spend_on(runtime, batches); }));
  for (const auto& action : ended.deferred_actions) merge_result(result, action());
  return result;
}

}  // namespace

ncclResult_t run_grouped_call(const char* function_name, cuda::ApiBody body) {
  ++group().depth;
  ncclResult_t result = run_api_call(function_name, body);
  merge_result(group().result, result);
  merge_result(result, end_group(function_name));
  return result;
}

void defer_to_group_end(std::function<ncclResult_t()> action) {
  group().deferred_actions.push_back(std::move(action));
}

extern "C" {
#pragma GCC visibility push(default)

ncclResult_t ncclGroupStart() {
  ++group().depth;
  return ncclSuccess;
}

ncclResult_t ncclGroupEnd() { return end_group(__func__); }

/// Fails, but ends the group without launching it, so that later operations are not held in it.
ncclResult_t ncclGroupSimulateEnd(ncclSimInfo_t* /*info*/) {
  const ncclResult_t result = report_unsupported_call(__func__);
  if (group().depth != 0) {
    merge_result(group().result, result);
    end_group(__func__);
  }
  return result;
}

ncclResult_t ncclAllReduce(const void* from, void* to, size_t count, ncclDataType_t type,
                           ncclRedOp_t op, ncclComm_t comm, cudaStream_t stream) {
  return enqueue_operation(__func__, Operation::kAllReduce,
                           {from, to, count, type, 0, comm, stream, op});
}
ncclResult_t ncclAllGather(const void* from, void* to, size_t count, ncclDataType_t type,
                           ncclComm_t comm, cudaStream_t stream) {
  return enqueue_operation(__func__, Operation::kAllGather,
                           {from, to, count, type, 0, comm, stream});
}
ncclResult_t ncclReduceScatter(const void* from, void* to, size_t count, ncclDataType_t type,
                               ncclRedOp_t op, ncclComm_t comm, cudaStream_t stream) {
  return enqueue_operation(__func__, Operation::kReduceScatter,
                           {from, to, count, type, 0, comm, stream, op});
}
ncclResult_t ncclBroadcast(const void* from, void* to, size_t count, ncclDataType_t type, int root,
                           ncclComm_t comm, cudaStream_t stream) {
  return enqueue_operation(__func__, Operation::kBroadcast,
                           {from, to, count, type, root, comm, stream});
}
ncclResult_t ncclBcast(void* buffer, size_t count, ncclDataType_t type, int root, ncclComm_t comm,
                       cudaStream_t stream) {
  return enqueue_operation(__func__, Operation::kBroadcast,
                           {buffer, buffer, count, type, root, comm, stream});
}
ncclResult_t ncclReduce(const void* from, void* to, size_t count, ncclDataType_t type,
                        ncclRedOp_t op, int root, ncclComm_t comm, cudaStream_t stream) {
  return enqueue_operation(__func__, Operation::kReduce,
                           {from, to, count, type, root, comm, stream, op});
}
ncclResult_t ncclSend(const void* from, size_t count, ncclDataType_t type, int peer,
                      ncclComm_t comm, cudaStream_t stream) {
  return enqueue_operation(__func__, Operation::kSend,
                           {from, nullptr, count, type, peer, comm, stream});
}
ncclResult_t ncclRecv(void* to, size_t count, ncclDataType_t type, int peer, ncclComm_t comm,
                      cudaStream_t stream) {
  return enqueue_operation(__func__, Operation::kReceive,
                           {nullptr, to, count, type, peer, comm, stream});
}
ncclResult_t ncclAlltoAll(const void* from, void* to, size_t count, ncclDataType_t type,
                          ncclComm_t comm, cudaStream_t stream) {
  return enqueue_exchange(__func__, {from, to, count, type, 0, comm, stream}, std::nullopt,
                          std::nullopt);
}
ncclResult_t ncclGather(const void* from, void* to, size_t count, ncclDataType_t type, int root,
                        ncclComm_t comm, cudaStream_t stream) {
  return enqueue_exchange(__func__, {from, to, count, type, root, comm, stream}, std::nullopt,
                          root);
}
ncclResult_t ncclScatter(const void* from, void* to, size_t count, ncclDataType_t type, int root,
                         ncclComm_t comm, cudaStream_t stream) {
  return enqueue_exchange(__func__, {from, to, count, type, root, comm, stream}, root,
                          std::nullopt);
}

GPUTLM_PROFILING_ALIAS(ncclGroupStart);
GPUTLM_PROFILING_ALIAS(ncclGroupEnd);
GPUTLM_PROFILING_ALIAS(ncclGroupSimulateEnd);
GPUTLM_PROFILING_ALIAS(ncclAllReduce);
GPUTLM_PROFILING_ALIAS(ncclAllGather);
GPUTLM_PROFILING_ALIAS(ncclReduceScatter);
GPUTLM_PROFILING_ALIAS(ncclBroadcast);
GPUTLM_PROFILING_ALIAS(ncclBcast);
GPUTLM_PROFILING_ALIAS(ncclReduce);
GPUTLM_PROFILING_ALIAS(ncclSend);
GPUTLM_PROFILING_ALIAS(ncclRecv);
GPUTLM_PROFILING_ALIAS(ncclAlltoAll);
GPUTLM_PROFILING_ALIAS(ncclGather);
GPUTLM_PROFILING_ALIAS(ncclScatter);

#pragma GCC visibility pop
}  // extern "C"

}  // namespace gputlm::nccl

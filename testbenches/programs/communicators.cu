// Creating, configuring and ending NCCL communicators on three devices. The argument selects a
// check. Those that the statistics verify run all-reduces and leave the assertions to the test.
#include <string>
#include <thread>

#include "testbenches/programs/check.h"
#include "testbenches/programs/contract.h"
#include "testbenches/workloads/ranks.h"

namespace {

constexpr int kRankCount = 3;
/// Enough elements for 8 blocks of an all-reduce.
constexpr size_t kLargeCount = 8 * 32 * 1024 / sizeof(int);
using Comms = std::vector<ncclComm_t>;

ncclUniqueId get_unique_id() {
  ncclUniqueId id;
  NCCL_CHECK(ncclGetUniqueId(&id));
  return id;
}

bool last_error_contains(const char* text) {
  return std::string(ncclGetLastError(nullptr)).find(text) != std::string::npos;
}

ncclResult_t get_async_error(ncclComm_t comm) {
  ncclResult_t error = ncclInternalError;
  NCCL_CHECK(ncclCommGetAsyncError(comm, &error));
  return error;
}

/// Returns the result of a group in which each rank calls `call(rank)` on its device.
template <typename Call>
ncclResult_t run_group(int rank_count, Call call) {
  NCCL_CHECK(ncclGroupStart());
  for (int rank = 0; rank < rank_count; ++rank) {
    CUDA_CHECK(cudaSetDevice(rank));
    NCCL_CHECK(call(rank));
  }
  return ncclGroupEnd();
}

Comms create_comms(ncclConfig_t config) {
  Comms comms(kRankCount);
  const ncclUniqueId id = get_unique_id();
  NCCL_CHECK(run_group(kRankCount, [&](int rank) {
    return ncclCommInitRankConfig(&comms[rank], kRankCount, id, rank, &config);
  }));
  return comms;
}

Comms split_comms(const Comms& parents, ncclConfig_t* config) {
  Comms children(kRankCount);
  NCCL_CHECK(run_group(kRankCount, [&](int rank) {
    return ncclCommSplit(parents[rank], 0, rank, &children[rank], config);
  }));
  return children;
}

/// A stream and a buffer on each device. The first element on device d is d + 1.
struct Workspace {
  Workspace() {
    for (int device = 0; device < kRankCount; ++device) {
      const int value = device + 1;
      CUDA_CHECK(cudaSetDevice(device));
      CUDA_CHECK(cudaStreamCreateWithFlags(&streams[device], cudaStreamNonBlocking));
      CUDA_CHECK(cudaMalloc(&buffers[device], kLargeCount * sizeof(int)));
      CUDA_CHECK(cudaMemcpy(buffers[device], &value, sizeof(value), cudaMemcpyDefault));
      CUDA_CHECK(cudaDeviceSynchronize());
    }
  }
  ncclResult_t enqueue_sum(ncclComm_t comm, int device, size_t count = 1) const {
    return ncclAllReduce(buffers[device], buffers[device], count, ncclInt, ncclSum, comm,
                         streams[device]);
  }
  void enqueue_sums(const Comms& comms, size_t count = 1) const {
    NCCL_CHECK(
        run_group(comms.size(), [&](int rank) { return enqueue_sum(comms[rank], rank, count); }));
  }
  /// Returns an event after the work enqueued so far on device 0.
  cudaEvent_t record_event() const {
    cudaEvent_t event;
    CUDA_CHECK(cudaSetDevice(0));
    CUDA_CHECK(cudaEventCreate(&event));
    CUDA_CHECK(cudaEventRecord(event, streams[0]));
    return event;
  }
  int read_first_element() const {
    int value = 0;
    CUDA_CHECK(cudaStreamSynchronize(streams[0]));
    CUDA_CHECK(cudaMemcpy(&value, buffers[0], sizeof(value), cudaMemcpyDefault));
    return value;
  }

  cudaStream_t streams[kRankCount];
  int* buffers[kRankCount];
};

void check_sum(const Comms& comms, size_t count = 1) {
  const Workspace workspace;
  workspace.enqueue_sums(comms, count);
  CHECK(workspace.read_first_element() == int(comms.size() * (comms.size() + 1) / 2));
}

void run_default_config() { check_sum(create_comms(NCCL_CONFIG_INITIALIZER), kLargeCount); }

void run_cta_limits() {
  ncclConfig_t config = NCCL_CONFIG_INITIALIZER;
  config.maxCTAs = 2;
  const Comms limited = create_comms(config);
  check_sum(limited, kLargeCount);
  check_sum(split_comms(limited, nullptr), kLargeCount);
  config.minCTAs = config.maxCTAs = 8;
  check_sum(split_comms(limited, &config), kLargeCount);

  // A child that shares its parent's resources cannot have more channels.
  ncclConfig_t sharing = NCCL_CONFIG_INITIALIZER;
  sharing.maxCTAs = 3;
  sharing.splitShare = 1;
  check_sum(split_comms(create_comms(sharing), &config), kLargeCount);

  // NCCL 2.16 has no field after `blocking`.
  config.version = NCCL_VERSION(2, 16, 0);
  check_sum(create_comms(config), kLargeCount);
}

void run_clusters() {
  ncclConfig_t config = NCCL_CONFIG_INITIALIZER;
  config.cgaClusterSize = 2;
  const Comms comms = create_comms(config);
  check_sum(comms, kLargeCount);
  check_sum(comms);
}

void check_invalid_configs() {
  const ncclUniqueId id = get_unique_id();
  const auto is_rejected = [&](ncclConfig_t config, const char* message) {
    ncclComm_t comm = reinterpret_cast<ncclComm_t>(&config);
    return ncclCommInitRankConfig(&comm, 1, id, 0, &config) == ncclInvalidArgument &&
           comm == nullptr && last_error_contains("ncclCommInitRankConfig") &&
           last_error_contains(message);
  };
  CHECK(is_rejected({}, "NCCL_CONFIG_INITIALIZER"));
#define CHECK_REJECTED(field, value)                  \
  do {                                                \
    ncclConfig_t config = NCCL_CONFIG_INITIALIZER;    \
    config.maxCTAs = 4;                               \
    config.field = value;                             \
    CHECK(is_rejected(config, #field " is " #value)); \
  } while (0)
  CHECK_REJECTED(blocking, 2);
  CHECK_REJECTED(cgaClusterSize, -1);
  CHECK_REJECTED(minCTAs, 5);
  CHECK_REJECTED(maxCTAs, 0);
  CHECK_REJECTED(splitShare, 2);
  CHECK_REJECTED(collnetEnable, 2);
  CHECK_REJECTED(CTAPolicy, 3);
  CHECK_REJECTED(shrinkShare, 2);
  CHECK_REJECTED(nvlsCTAs, 0);
  CHECK_REJECTED(nChannelsPerNetPeer, 65);
  CHECK_REJECTED(nvlinkCentricSched, 2);

  Comms comms(2);
  CHECK(run_group(2, [&](int rank) {
          ncclConfig_t config = NCCL_CONFIG_INITIALIZER;
          config.maxCTAs = rank + 1;
          return ncclCommInitRankConfig(&comms[rank], 2, id, rank, &config);
        }) == ncclInvalidUsage);
}

void check_nonblocking() {
  ncclConfig_t config = NCCL_CONFIG_INITIALIZER;
  config.blocking = 0;
  ncclUniqueId id = get_unique_id();
  Comms comms(kRankCount), children(kRankCount);
  for (int rank = 0; rank < kRankCount; ++rank) {
    const ncclResult_t expected = rank + 1 < kRankCount ? ncclInProgress : ncclSuccess;
    int count = 0;
    CUDA_CHECK(cudaSetDevice(rank));
    CHECK(ncclCommInitRankConfig(&comms[rank], kRankCount, id, rank, &config) == expected);
    CHECK(get_async_error(comms[0]) == expected);
    CHECK(ncclCommCount(comms[0], &count) ==
          (expected == ncclSuccess ? ncclSuccess : ncclInvalidArgument));
  }
  for (int rank = 0; rank < kRankCount; ++rank) {
    const ncclResult_t expected = rank + 1 < kRankCount ? ncclInProgress : ncclSuccess;
    CHECK(ncclCommSplit(comms[rank], 0, rank, &children[rank], nullptr) == expected);
    CHECK(get_async_error(comms[0]) == expected);
    CHECK((children[0] != nullptr) == (expected == ncclSuccess));
  }
  check_sum(children);

  // Rank 0 cannot finish before the others start.
  const Workspace workspace;
  NCCL_CHECK(workspace.enqueue_sum(comms[0], 0));
  const cudaEvent_t sum_done = workspace.record_event();
  CHECK(ncclCommFinalize(comms[0]) == ncclInProgress &&
        get_async_error(comms[0]) == ncclInProgress);
  for (int rank = 1; rank < kRankCount; ++rank)
    NCCL_CHECK(workspace.enqueue_sum(comms[rank], rank));
  while (get_async_error(comms[0]) == ncclInProgress) {
  }
  CHECK(get_async_error(comms[0]) == ncclSuccess && cudaEventQuery(sum_done) == cudaSuccess);

  id = get_unique_id();
  for (int rank = 0; rank < 2; ++rank)
    CHECK(ncclCommInitRankConfig(&comms[rank], kRankCount, id, rank, &config) == ncclInProgress);
  CHECK(ncclCommDestroy(comms[0]) == ncclInvalidArgument);
  NCCL_CHECK(ncclCommAbort(comms[0]));
  CHECK(get_async_error(comms[1]) == ncclRemoteError);
  NCCL_CHECK(ncclCommAbort(comms[1]));
}

void check_scalable_initialization() {
  ncclUniqueId ids[] = {get_unique_id(), get_unique_id()};
  Comms comms(kRankCount);
  CHECK(ncclCommInitRankScalable(&comms[0], 1, 0, 2, ids, nullptr) == ncclInvalidArgument);
  std::vector<std::thread> threads;
  for (int rank = 0; rank < kRankCount; ++rank) {
    threads.emplace_back([&, rank] {
      CUDA_CHECK(cudaSetDevice(rank));
      NCCL_CHECK(ncclCommInitRankScalable(&comms[rank], kRankCount, rank, 2, ids, nullptr));
    });
  }
  for (std::thread& thread : threads) thread.join();
  check_sum(comms);
  int rank = 0;
  CHECK(pncclCommUserRank(comms[2], &rank) == ncclSuccess && rank == 2);
}

void check_finalize() {
  const Comms comms = create_comms(NCCL_CONFIG_INITIALIZER);
  const Workspace workspace;
  workspace.enqueue_sums(comms, kLargeCount);
  const cudaEvent_t sum_done = workspace.record_event();
  NCCL_CHECK(ncclCommFinalize(comms[0]));
  CHECK(cudaEventQuery(sum_done) == cudaSuccess);
  CHECK(ncclCommFinalize(comms[0]) == ncclInvalidArgument);
  CHECK(workspace.enqueue_sum(comms[0], 0) == ncclInvalidUsage);
  NCCL_CHECK(ncclCommFinalize(nullptr));
}

void check_destroy_in_group() {
  const Workspace workspace;
  size_t free_before = 0, free_after = 0, total = 0;
  CUDA_CHECK(cudaMemGetInfo(&free_before, &total));
  const Comms comms = create_comms(NCCL_CONFIG_INITIALIZER);
  NCCL_CHECK(run_group(kRankCount, [&](int rank) {
    NCCL_CHECK(workspace.enqueue_sum(comms[rank], rank));
    return ncclCommDestroy(comms[rank]);
  }));
  CUDA_CHECK(cudaMemGetInfo(&free_after, &total));
  CHECK(free_before - free_after < 1 << 20);
  CHECK(workspace.read_first_element() == 6);
}

/// The last rank never joins an all-reduce, and the others continue without it.
void check_shrink_and_revoke() {
  int excluded = kRankCount - 1;
  for (const int flags : {NCCL_SHRINK_DEFAULT, NCCL_SHRINK_ABORT}) {
    const Comms comms = create_comms(NCCL_CONFIG_INITIALIZER);
    const Workspace workspace;
    Comms children(kRankCount - 1);
    for (int rank = 0; rank < excluded; ++rank)
      NCCL_CHECK(workspace.enqueue_sum(comms[rank], rank));
    const cudaEvent_t sum_done = workspace.record_event();
    if (flags == NCCL_SHRINK_DEFAULT) {
      CHECK(ncclCommRevoke(comms[0], 1) == ncclInvalidArgument);
      NCCL_CHECK(run_group(
          excluded, [&](int rank) { return ncclCommRevoke(comms[rank], NCCL_REVOKE_DEFAULT); }));
    }
    CHECK(ncclCommShrink(comms[excluded], &excluded, 1, &children[0], nullptr, flags) ==
          ncclInvalidArgument);
    NCCL_CHECK(run_group(excluded, [&](int rank) {
      return ncclCommShrink(comms[rank], &excluded, 1, &children[rank], nullptr, flags);
    }));
    CHECK(cudaEventQuery(sum_done) == cudaSuccess);
    CHECK(workspace.enqueue_sum(comms[0], 0) == ncclInvalidUsage);
    check_sum(children);
  }
}

void check_arguments() {
  const Comms comms = create_comms(NCCL_CONFIG_INITIALIZER);
  const Workspace workspace;
  int* const buffer = workspace.buffers[0];
  void* handle = nullptr;
  CHECK(ncclCommRegister(comms[0], buffer, 4, nullptr) == ncclInvalidArgument);
  NCCL_CHECK(ncclCommRegister(comms[0], buffer, 4, &handle));
  CHECK(ncclCommDeregister(comms[1], handle) == ncclInvalidUsage);
  NCCL_CHECK(ncclCommDeregister(comms[0], handle));
  CHECK(ncclCommDeregister(comms[0], handle) == ncclInvalidUsage);

  int scalar = 2;
  ncclRedOp_t ops[2];
  CHECK(ncclRedOpCreatePreMulSum(ops, &scalar, ncclInt, ncclScalarResidence_t(2), comms[0]) ==
        ncclInvalidArgument);
  for (int rank = 0; rank < 2; ++rank)
    NCCL_CHECK(ncclRedOpCreatePreMulSum(&ops[rank], &scalar, ncclInt, ncclScalarHostImmediate,
                                        comms[rank]));
  CHECK(ncclAllReduce(buffer, buffer, 1, ncclInt, ops[1], comms[0], nullptr) ==
        ncclInvalidArgument);
  CHECK(last_error_contains("ncclAllReduce"));

  CHECK(ncclMemAlloc(&handle, size_t{1} << 50) == ncclUnhandledCudaError);
  CHECK(last_error_contains("ncclMemAlloc") && cudaGetLastError() == cudaSuccess);
  NCCL_CHECK(ncclCommInitAll(Comms(1).data(), 0, nullptr));
}

void check_unsupported_calls() {
  const Comms comms = create_comms(NCCL_CONFIG_INITIALIZER);
  const Workspace workspace;
  ncclWindow_t window;
  CHECK(ncclCommWindowRegister(comms[0], workspace.buffers[0], 4096, &window, NCCL_WIN_DEFAULT) ==
        ncclInvalidUsage);
  CHECK(last_error_contains("ncclCommWindowRegister"));

  // The simulated group is not launched, and does not hold later operations.
  ncclSimInfo_t info = NCCL_SIM_INFO_INITIALIZER;
  NCCL_CHECK(ncclGroupStart());
  workspace.enqueue_sums(comms);
  CHECK(ncclGroupSimulateEnd(&info) == ncclInvalidUsage &&
        last_error_contains("ncclGroupSimulateEnd"));
  workspace.enqueue_sums(comms);
  CHECK(workspace.read_first_element() == 6);
}

}  // namespace

int main(int argc, char** argv) {
  return run_case(argc, argv,
                  {{"default_config", run_default_config},
                   {"cta_limits", run_cta_limits},
                   {"clusters", run_clusters},
                   {"invalid_configs", check_invalid_configs},
                   {"nonblocking", check_nonblocking},
                   {"scalable_initialization", check_scalable_initialization},
                   {"finalize", check_finalize},
                   {"destroy_in_group", check_destroy_in_group},
                   {"shrink_and_revoke", check_shrink_and_revoke},
                   {"arguments", check_arguments},
                   {"unsupported_calls", check_unsupported_calls}});
}

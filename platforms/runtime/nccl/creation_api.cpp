// The entry points that create communicators.
#include <fmt/ranges.h>
#include <unistd.h>

#include <thread>

#include "modules/common/text.h"
#include "platforms/config/config.h"
#include "platforms/runtime/nccl/operation_api.h"
#include "platforms/runtime/nccl/rendezvous.h"

namespace gputlm::nccl {
namespace {

std::string get_id_prefix() { return fmt::format("{}:", getpid()); }

ncclUniqueId create_unique_id() {
  static std::uint64_t id_count = 0;
  ncclUniqueId id{};
  (get_id_prefix() + std::to_string(++id_count)).copy(id.internal, sizeof(id.internal));
  return id;
}

/// Returns ncclInProgress only if not `is_blocking`.
ncclResult_t wait_for_rendezvous(const char* function_name, Rendezvous& rendezvous,
                                 bool is_blocking) {
  for (;; std::this_thread::sleep_for(std::chrono::milliseconds(1))) {
    bool is_complete = false;
    const ncclResult_t result = run_api_call(function_name, [&](cuda::Runtime& runtime) {
      if (is_blocking)
        rendezvous.check_timeout(runtime.background_thread.has_other_program_threads());
      rendezvous.throw_if_failed();
      is_complete = rendezvous.get_result() == ncclSuccess;
    });
    if (result != ncclSuccess || is_complete) return result;
    if (!is_blocking) return ncclInProgress;
  }
}

void defer_wait(const char* function_name, const std::shared_ptr<Rendezvous>& rendezvous,
                bool is_blocking) {
  defer_to_group_end([=] { return wait_for_rendezvous(function_name, *rendezvous, is_blocking); });
}

void clear_output(ncclComm_t* output) {
  require_argument(output != nullptr, "the pointer for the new communicator is null");
  *output = nullptr;
}

ncclResult_t initialize_rank(const char* function_name, ncclComm_t* output, int rank_count,
                             int rank, int id_count, const ncclUniqueId* ids,
                             const ncclConfig_t* config) {
  return run_grouped_call(function_name, [&](cuda::Runtime& runtime) {
    clear_output(output);
    require_argument(rank >= 0 && rank < rank_count,
                     "rank is {} and nranks is {}; expected 0 <= rank < nranks", rank, rank_count);
    require_argument(id_count > 0 && id_count <= rank_count, "nId is {}; expected 1 to {}",
                     id_count, rank_count);
    require_argument(ids != nullptr, "commIds is null");
    std::string name;
    for (int index = 0; index < id_count; ++index) {
      const std::string_view id(ids[index].internal, sizeof(ncclUniqueId));
      require_usage(starts_with(id, get_id_prefix()),
                    "commId does not come from ncclGetUniqueId in this process; all ranks must be "
                    "in one process");
      name += id;
    }
    Rendezvous::Member member{0, rank, cuda::get_current_gpu(), parse_communicator_config(config),
                              output};
    const std::shared_ptr<Rendezvous> rendezvous = Rendezvous::find_or_create(name, rank_count);
    if (!member.config.is_blocking) {
      member.preallocated = get_communicators().add({member.config});
      member.preallocated->rendezvous = rendezvous;
    }
    try {
      rendezvous->add_member(runtime, rank, member);
    } catch (const Failure&) {
      get_communicators().remove(member.preallocated);
      throw;
    }
    if (!member.config.is_blocking) *output = member.preallocated;
    defer_wait(function_name, rendezvous, member.config.is_blocking);
  });
}

/// The rank of `parent` in a split or shrink. With a null `config` it inherits the parent's.
Rendezvous::Member make_child_member(const ncclComm& parent, int color, int key, ncclComm_t* output,
                                     const ncclConfig_t* config, bool shares_resources) {
  clear_output(output);
  const bool inherits_config = config == nullptr || color == NCCL_SPLIT_NOCOLOR;
  return {color,
          key,
          parent.clique->gpu_of(parent.rank),
          inherits_config ? parent.config : parse_communicator_config(config),
          output,
          nullptr,
          shares_resources && parent.state == ncclComm::State::kActive ? parent.clique : nullptr};
}

/// The parent's config.blocking determines whether the call waits for the other ranks.
void join_child_rendezvous(const char* function_name, cuda::Runtime& runtime, ncclComm& parent,
                           const std::string& name, unsigned rank_count,
                           const Rendezvous::Member& member) {
  const auto rendezvous =
      Rendezvous::find_or_create(fmt::format("{} of {}", name, parent.serial), rank_count);
  const bool is_blocking = parent.config.is_blocking;
  if (!is_blocking) parent.rendezvous = rendezvous;
  rendezvous->add_member(runtime, parent.rank, member);
  defer_wait(function_name, rendezvous, is_blocking);
}

std::set<int> parse_excluded_ranks(const ncclComm& comm, const int* ranks, int count) {
  require_argument(ranks != nullptr, "excludeRanksList is null");
  require_argument(count > 0, "excludeRanksCount is {}; expected at least 1", count);
  const std::set<int> excluded(ranks, ranks + count);
  for (const int rank : excluded) {
    require_argument(
        static_cast<Rank>(rank) < comm.clique->size() && static_cast<Rank>(rank) != comm.rank,
        "excludeRanksList has {}; expected 0 to {} except the calling rank {}", rank,
        comm.clique->size() - 1, comm.rank);
  }
  return excluded;
}

GpuIndex get_gpu_index(cuda::Runtime& runtime, int device) {
  try {
    return runtime.get_devices().get_gpu(device);
  } catch (const cuda::CudaApiError&) {
    throw Failure{ncclInvalidArgument,
                  fmt::format("there is no device {}; system.gpus is {}", device,
                              runtime.get_config().system.gpus.value())};
  }
}

}  // namespace

extern "C" {
#pragma GCC visibility push(default)

ncclResult_t ncclGetUniqueId(ncclUniqueId* id) {
  return run_api_call(__func__, [&](cuda::Runtime& /*runtime*/) {
    require_argument(id != nullptr, "uniqueId is null");
    *id = create_unique_id();
  });
}

ncclResult_t ncclCommInitRank(ncclComm_t* comm, int rank_count, ncclUniqueId id, int rank) {
  return initialize_rank(__func__, comm, rank_count, rank, 1, &id, nullptr);
}

ncclResult_t ncclCommInitRankConfig(ncclComm_t* comm, int rank_count, ncclUniqueId id, int rank,
                                    ncclConfig_t* config) {
  return initialize_rank(__func__, comm, rank_count, rank, 1, &id, config);
}

ncclResult_t ncclCommInitRankScalable(ncclComm_t* comm, int rank_count, int rank, int id_count,
                                      ncclUniqueId* ids, ncclConfig_t* config) {
  return initialize_rank(__func__, comm, rank_count, rank, id_count, ids, config);
}

ncclResult_t ncclCommInitAll(ncclComm_t* comms, int count, const int* devices) {
  return run_grouped_call(__func__, [&](cuda::Runtime& runtime) {
    require_argument(comms != nullptr, "comm is null");
    require_argument(count >= 0, "ndev is {}; expected at least 0", count);
    const CommunicatorConfig config = parse_communicator_config(nullptr);
    Rendezvous rendezvous(count);
    for (int rank = 0; rank < count; ++rank) {
      const GpuIndex gpu = get_gpu_index(runtime, devices != nullptr ? devices[rank] : rank);
      clear_output(comms + rank);
      rendezvous.add_member(runtime, rank, {0, rank, gpu, config, comms + rank});
    }
    rendezvous.throw_if_failed();
  });
}

ncclResult_t ncclCommSplit(ncclComm_t comm, int color, int key, ncclComm_t* child,
                           ncclConfig_t* config) {
  const char* const function_name = __func__;
  return run_grouped_call(function_name, [&](cuda::Runtime& runtime) {
    ncclComm& parent = get_ready_communicator(comm);
    const Rendezvous::Member member =
        make_child_member(parent, color, key, child, config, parent.config.shares_with_split);
    join_child_rendezvous(function_name, runtime, parent,
                          fmt::format("split {}", parent.split_count++), parent.clique->size(),
                          member);
  });
}

ncclResult_t ncclCommShrink(ncclComm_t comm, int* excluded_ranks, int excluded_count,
                            ncclComm_t* child, ncclConfig_t* config, int flags) {
  const char* const function_name = __func__;
  return run_grouped_call(function_name, [&](cuda::Runtime& runtime) {
    ncclComm& parent = get_ready_communicator(comm);
    const bool aborts_parent = flags == NCCL_SHRINK_ABORT;
    require_argument(aborts_parent || flags == NCCL_SHRINK_DEFAULT,
                     "shrinkFlags is {}; expected NCCL_SHRINK_DEFAULT or NCCL_SHRINK_ABORT", flags);
    const std::set<int> excluded = parse_excluded_ranks(parent, excluded_ranks, excluded_count);
    const Rendezvous::Member member =
        make_child_member(parent, 0, static_cast<int>(parent.rank), child, config,
                          parent.config.shares_with_shrink && !aborts_parent);
    if (aborts_parent) {
      // An aborted kernel leaves the counts of its connections inconsistent.
      parent.state = ncclComm::State::kRevoked;
      parent.clique->abort(parent.rank);
      if (const auto event = parent.clique->record_flush_event(parent.rank))
        runtime.get_driver().streams.wait_for(*event);
    }
    // Excluded ranks make no call, so the ranks have no common count of shrinks to use as the name.
    join_child_rendezvous(function_name, runtime, parent, fmt::format("shrink by {}", excluded),
                          parent.clique->size() - excluded.size(), member);
  });
}

GPUTLM_PROFILING_ALIAS(ncclGetUniqueId);
GPUTLM_PROFILING_ALIAS(ncclCommInitRank);
GPUTLM_PROFILING_ALIAS(ncclCommInitRankConfig);
GPUTLM_PROFILING_ALIAS(ncclCommInitRankScalable);
GPUTLM_PROFILING_ALIAS(ncclCommInitAll);
GPUTLM_PROFILING_ALIAS(ncclCommSplit);
GPUTLM_PROFILING_ALIAS(ncclCommShrink);

#pragma GCC visibility pop
}  // extern "C"

}  // namespace gputlm::nccl

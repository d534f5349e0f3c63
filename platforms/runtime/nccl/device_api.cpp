// Windows and the host side of NCCL's device API. They are not supported, except for the functions
// that have no ncclResult_t in which to say so.
#include "platforms/runtime/nccl/api.h"

namespace gputlm::nccl {
namespace {

/// ncclTeam_t. All ranks are in one node, so the load/store accessible (LSA) team is the world.
struct Team {
  int rank_count;
  int rank;
  int stride;
};

/// All zero if `comm` is invalid.
Team get_world_team(const char* function_name, ncclComm_t comm) {
  Team team{};
  run_api_call(function_name, [&](cuda::Runtime& /*runtime*/) {
    const int rank_count = static_cast<int>(get_ready_communicator(comm).clique->size());
    team = {rank_count, static_cast<int>(comm->rank), 1};
  });
  return team;
}

/// -1 if `comm` is invalid.
int get_world_rank(const char* function_name, ncclComm_t comm, Team team, int team_rank) {
  const Team world = get_world_team(function_name, comm);
  return world.rank_count != 0 ? world.rank + (team_rank - team.rank) * team.stride : -1;
}

}  // namespace

#define GPUTLM_UNSUPPORTED_CALL(name)                            \
  ncclResult_t name() { return report_unsupported_call(#name); } \
  GPUTLM_PROFILING_ALIAS(name)

extern "C" {
#pragma GCC visibility push(default)

Team ncclTeamWorld(ncclComm_t comm) { return get_world_team(__func__, comm); }
Team ncclTeamLsa(ncclComm_t comm) { return get_world_team(__func__, comm); }
Team ncclTeamRail(ncclComm_t comm) {
  const Team world = get_world_team(__func__, comm);
  return {world.rank_count != 0 ? 1 : 0, 0, world.rank_count};
}
int ncclTeamRankToWorld(ncclComm_t comm, Team team, int rank) {
  return get_world_rank(__func__, comm, team, rank);
}
int ncclTeamRankToLsa(ncclComm_t comm, Team team, int rank) {
  return get_world_rank(__func__, comm, team, rank);
}

int ncclLLA2ACalcSlots(int element_count, int element_bytes) {
  constexpr int kSlotBytes = 8;
  return element_count * static_cast<int>(ceil_div(element_bytes, kSlotBytes));
}

ncclResult_t ncclCommWindowRegister(ncclComm_t /*comm*/, void* /*buffer*/, size_t /*size*/,
                                    ncclWindow_t* window, int /*flags*/) {
  if (window != nullptr) *window = nullptr;
  return report_unsupported_call(__func__);
}
ncclResult_t ncclCommWindowDeregister(ncclComm_t /*comm*/, ncclWindow_t /*window*/) {
  return report_unsupported_call(__func__);
}

GPUTLM_PROFILING_ALIAS(ncclTeamWorld);
GPUTLM_PROFILING_ALIAS(ncclTeamLsa);
GPUTLM_PROFILING_ALIAS(ncclTeamRail);
GPUTLM_PROFILING_ALIAS(ncclTeamRankToWorld);
GPUTLM_PROFILING_ALIAS(ncclTeamRankToLsa);
GPUTLM_PROFILING_ALIAS(ncclLLA2ACalcSlots);
GPUTLM_PROFILING_ALIAS(ncclCommWindowRegister);
GPUTLM_PROFILING_ALIAS(ncclCommWindowDeregister);

GPUTLM_UNSUPPORTED_CALL(ncclDevCommCreate);
GPUTLM_UNSUPPORTED_CALL(ncclDevCommDestroy);
GPUTLM_UNSUPPORTED_CALL(ncclGinBarrierCreateRequirement);
GPUTLM_UNSUPPORTED_CALL(ncclLLA2ACreateRequirement);
GPUTLM_UNSUPPORTED_CALL(ncclLsaBarrierCreateRequirement);
// Added after NCCL 2.28.
GPUTLM_UNSUPPORTED_CALL(ncclCommGrow);
GPUTLM_UNSUPPORTED_CALL(ncclCommQueryProperties);

#pragma GCC visibility pop
}  // extern "C"

}  // namespace gputlm::nccl

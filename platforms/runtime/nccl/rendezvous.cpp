#include "platforms/runtime/nccl/rendezvous.h"

#include <algorithm>

namespace gputlm::nccl {

std::shared_ptr<Rendezvous> Rendezvous::find_or_create(const std::string& name,
                                                       unsigned rank_count) {
  static auto& by_name = *new std::map<std::string, std::shared_ptr<Rendezvous>>;
  for (auto entry = by_name.begin(); entry != by_name.end();)
    entry = entry->second->is_open() ? std::next(entry) : by_name.erase(entry);
  std::shared_ptr<Rendezvous>& rendezvous = by_name[name];
  if (rendezvous == nullptr) rendezvous = std::make_shared<Rendezvous>(rank_count);
  require_usage(rendezvous->rank_count_ == rank_count, "nranks is {}, but another rank passed {}",
                rank_count, rendezvous->rank_count_);
  return rendezvous;
}

void Rendezvous::add_member(cuda::Runtime& runtime, Rank rank, Member member) {
  require_usage(members_.emplace(rank, std::move(member)).second,
                "rank {} has already joined this communicator", rank);
  deadline_ = std::chrono::steady_clock::now() + kTimeout;
  if (is_open()) return;
  if (auto failure = catch_failure([&] { create_communicators(runtime); }))
    set_failure(std::move(*failure));
}

void Rendezvous::create_communicators(cuda::Runtime& runtime) {
  static std::uint64_t clique_count = 0;
  std::map<int, std::vector<Member>> members_by_color;
  for (const auto& [rank, member] : members_) {
    if (member.color != NCCL_SPLIT_NOCOLOR) members_by_color[member.color].push_back(member);
  }
  std::map<int, std::shared_ptr<Clique>> cliques_by_color;
  for (auto& [color, members] : members_by_color) {
    std::stable_sort(members.begin(), members.end(),
                     [](const Member& a, const Member& b) { return a.key < b.key; });
    const Member& first = members.front();
    std::vector<GpuIndex> gpus;
    for (const Member& member : members) {
      require_usage(
          member.config.kernel == first.config.kernel &&
              member.shared_parent == first.shared_parent,
          "ranks 0 and {} differ in minCTAs, maxCTAs, cgaClusterSize, splitShare or shrinkShare",
          gpus.size());
      gpus.push_back(member.gpu);
    }
    cliques_by_color[color] =
        std::make_shared<Clique>(runtime, gpus, first.config.kernel, first.shared_parent.get());
  }
  // Creating a clique runs the simulation, during which another thread may call ncclCommAbort.
  if (get_result() != ncclInProgress) return;
  for (const auto& [color, members] : members_by_color) {
    ++clique_count;
    for (Rank rank = 0; rank < members.size(); ++rank) {
      const Member& member = members[rank];
      ncclComm_t comm = member.preallocated != nullptr ? member.preallocated
                                                       : get_communicators().add({member.config});
      comm->clique = cliques_by_color[color];
      comm->rank = rank;
      comm->serial = clique_count;
      // After a nonblocking split, another thread may poll the handle.
      if (member.preallocated == nullptr) __atomic_store_n(member.output, comm, __ATOMIC_RELEASE);
    }
  }
  status_.result = ncclSuccess;
}

void Rendezvous::check_timeout(bool can_others_join) {
  if (!is_open() || (can_others_join && std::chrono::steady_clock::now() < deadline_)) return;
  set_failure(
      {ncclInvalidUsage,
       fmt::format("only {} of {} ranks have joined a communicator. All must be in this process, "
                   "and join from separate threads, in one group or with config.blocking = 0",
                   members_.size(), rank_count_)});
}

void Rendezvous::set_failure(Failure failure) {
  if (get_result() == ncclInProgress) status_ = std::move(failure);
}

void Rendezvous::throw_if_failed() const {
  if (has_failed()) throw Failure(status_);
}

}  // namespace gputlm::nccl

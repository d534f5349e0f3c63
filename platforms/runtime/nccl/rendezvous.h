#pragma once

#include <chrono>

#include "platforms/runtime/nccl/api.h"

namespace gputlm::nccl {

/// Collects the ranks of one initialization, split or shrink. When the last has joined, it creates
/// a clique for each color. All functions need the runtime's lock.
class Rendezvous {
 public:
  struct Member {
    int color;
    int key;  // Orders the ranks of one color.
    GpuIndex gpu;
    CommunicatorConfig config;
    /// Receives the new handle on success, unless `preallocated` is set.
    ncclComm_t* output;
    /// The handle that a nonblocking initialization has already returned.
    ncclComm_t preallocated = nullptr;
    std::shared_ptr<const Clique> shared_parent = nullptr;
  };

  /// Returns the incomplete rendezvous with this `name`, or else a new one.
  static std::shared_ptr<Rendezvous> find_or_create(const std::string& name, unsigned rank_count);
  explicit Rendezvous(unsigned rank_count) : rank_count_(rank_count) {}

  /// Throws a Failure if `rank` has already joined. Other errors become the result.
  void add_member(cuda::Runtime& runtime, Rank rank, Member member);
  /// Fails the rendezvous if ranks are missing after the timeout, or at once unless
  /// `can_others_join`.
  void check_timeout(bool can_others_join);
  /// Makes `failure` the result of all members. No effect unless the rendezvous is in progress.
  void set_failure(Failure failure);

  /// ncclInProgress until all ranks have joined.
  ncclResult_t get_result() const { return status_.result; }
  const Failure& get_status() const { return status_; }
  bool has_failed() const { return get_result() != ncclSuccess && get_result() != ncclInProgress; }
  void throw_if_failed() const;

 private:
  static constexpr std::chrono::seconds kTimeout{60};

  bool is_open() const { return get_result() == ncclInProgress && members_.size() < rank_count_; }
  void create_communicators(cuda::Runtime& runtime);

  unsigned rank_count_;
  std::map<Rank, Member> members_;
  std::chrono::steady_clock::time_point deadline_;
  Failure status_{ncclInProgress, ""};
};

}  // namespace gputlm::nccl

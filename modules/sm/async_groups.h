#pragma once

#include <cstdint>
#include <optional>

#include "modules/common/queues.h"

namespace gputlm {

/// One warp's commit groups of asynchronous operations: cp.async and bulk stores, or wgmma.
/// Operations join the open group, and a wait lets only the newest committed groups be incomplete.
class AsyncGroups {
 public:
  using GroupId = std::uint64_t;

  void reset();
  /// Adds an operation to the open group.
  GroupId begin_operation();
  /// Adds an operation whose completion cycle is known already.
  void add_timed_operation(Cycles done_at);
  /// A wait for `group`, which must be incomplete, lasts at least until `done_at`.
  void delay_group(GroupId group, Cycles done_at);
  /// Returns the cycle at which the warp resumes, if this ends its wait.
  std::optional<Cycles> complete_operation(GroupId group, Cycles done_at);
  void commit();
  /// Waits until at most `allowed_count` committed groups are incomplete. Returns the cycle at
  /// which the warp resumes, which may be in the past, or kNever if complete_operation will report
  /// it.
  Cycles wait(unsigned allowed_count);

 private:
  struct Group {
    unsigned outstanding_count = 0;
    Cycles done_at = 0;
  };

  Group& get_open_group();
  bool try_end_wait();

  Fifo<Group> groups_;  // The last is the open one.
  GroupId oldest_id_ = 0;
  std::optional<unsigned> allowed_count_;  // Set while the warp waits.
  Cycles resume_at_ = 0;
};

}  // namespace gputlm

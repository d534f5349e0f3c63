#include "modules/sm/async_groups.h"

#include <algorithm>

namespace gputlm {

void AsyncGroups::reset() {
  while (!groups_.empty()) groups_.pop();
  allowed_count_.reset();
}

AsyncGroups::Group& AsyncGroups::get_open_group() {
  if (groups_.empty()) groups_.push({});
  return groups_[groups_.size() - 1];
}

AsyncGroups::GroupId AsyncGroups::begin_operation() {
  ++get_open_group().outstanding_count;
  return oldest_id_ + groups_.size() - 1;
}

void AsyncGroups::add_timed_operation(Cycles done_at) {
  get_open_group();
  delay_group(oldest_id_ + groups_.size() - 1, done_at);
}

void AsyncGroups::delay_group(GroupId group, Cycles done_at) {
  Cycles& group_done_at = groups_[group - oldest_id_].done_at;
  group_done_at = std::max(group_done_at, done_at);
}

std::optional<Cycles> AsyncGroups::complete_operation(GroupId group, Cycles done_at) {
  --groups_[group - oldest_id_].outstanding_count;
  if (!allowed_count_ || !try_end_wait()) return std::nullopt;
  return std::max(resume_at_, done_at);
}

void AsyncGroups::commit() {
  // Bounds the memory of a warp that commits and never waits.
  constexpr std::size_t kMaxGroups = 64;
  get_open_group();
  if (groups_.size() > kMaxGroups && groups_.front().outstanding_count == 0) {
    const Cycles done_at = groups_.pop().done_at;
    groups_.front().done_at = std::max(groups_.front().done_at, done_at);
    ++oldest_id_;
  }
  groups_.push({});
}

Cycles AsyncGroups::wait(unsigned allowed_count) {
  allowed_count_ = allowed_count;
  resume_at_ = 0;
  return try_end_wait() ? resume_at_ : kNever;
}

bool AsyncGroups::try_end_wait() {
  for (; groups_.size() > std::size_t{*allowed_count_} + 1; ++oldest_id_) {
    if (groups_.front().outstanding_count != 0) return false;
    resume_at_ = std::max(resume_at_, groups_.pop().done_at);
  }
  allowed_count_.reset();
  return true;
}

}  // namespace gputlm

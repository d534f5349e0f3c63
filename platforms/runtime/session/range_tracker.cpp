#include "platforms/runtime/session/range_tracker.h"

#include <pthread.h>

#include <iterator>

namespace gputlm {
namespace {

/// Calls `visit` for the first and the last kMaxDepth / 2 elements of [begin, end), in order.
template <typename Iterator, typename Visitor>
void visit_both_ends(Iterator begin, Iterator end, const Visitor& visit) {
  constexpr std::size_t kCountPerEnd = RangeTracker::kMaxDepth / 2;
  for (std::size_t count = 0; count < kCountPerEnd && begin != end; ++count) visit(*begin++);
  Iterator tail = end;
  for (std::size_t count = 0; count < kCountPerEnd && tail != begin; ++count) --tail;
  while (tail != end) visit(*tail++);
}

}  // namespace

RangeTracker& RangeTracker::get_instance() {
  static RangeTracker& instance = *[] {
    auto* const tracker = new RangeTracker;
    const auto unlock = [] { get_instance().mutex_.unlock(); };
    pthread_atfork([] { get_instance().mutex_.lock(); }, unlock, unlock);
    return tracker;
  }();
  return instance;
}

RangeTracker::StringHandle RangeTracker::add_string(const std::string& text) {
  const std::lock_guard guard(mutex_);
  const auto [entry, is_new] = string_handles_.try_emplace(text, strings_.size() + 1);
  if (is_new) strings_.push_back(text);
  return entry->second;
}

std::string RangeTracker::get_string(StringHandle handle) const {
  const std::lock_guard guard(mutex_);
  return handle != 0 && handle <= strings_.size() ? strings_[handle - 1] : "";
}

RangeTracker::RangeId RangeTracker::open_range(OpenRanges& ranges, const std::string& domain,
                                               const std::string& name) {
  const std::string label =
      (domain.empty() ? "" : domain + "@") + (name.empty() ? "(unnamed)" : name);
  ranges.emplace(++last_id_, std::make_shared<const std::string>(escape_range_name(label)));
  return last_id_;
}

int RangeTracker::push_range(pid_t thread, const std::string& domain, const std::string& name) {
  const std::lock_guard guard(mutex_);
  ThreadRanges& own = threads_[thread];
  std::vector<RangeId>& stack = own.stacks[domain];
  stack.push_back(open_range(own.ranges, domain, name));
  return static_cast<int>(stack.size() - 1);
}

int RangeTracker::pop_range(pid_t thread, const std::string& domain) {
  const std::lock_guard guard(mutex_);
  const auto own = threads_.find(thread);
  if (own == threads_.end() || own->second.stacks.count(domain) == 0) return -1;
  std::vector<RangeId>& stack = own->second.stacks[domain];
  own->second.ranges.erase(stack.back());
  stack.pop_back();
  const auto level = static_cast<int>(stack.size());
  if (stack.empty()) own->second.stacks.erase(domain);
  if (own->second.ranges.empty()) threads_.erase(own);
  return level;
}

RangeTracker::RangeId RangeTracker::start_range(const std::string& domain,
                                                const std::string& name) {
  const std::lock_guard guard(mutex_);
  return open_range(started_ranges_, domain, name);
}

void RangeTracker::end_range(RangeId id) {
  const std::lock_guard guard(mutex_);
  started_ranges_.erase(id);
}

RangePath RangeTracker::get_path(pid_t thread, pid_t main_thread) const {
  const std::lock_guard guard(mutex_);
  OpenRanges selected;
  const auto select = [&](const OpenRanges::value_type& range) { selected.insert(range); };
  visit_both_ends(started_ranges_.begin(), started_ranges_.end(), select);
  RangeId first_own_id = last_id_ + 1;
  if (const auto own = threads_.find(thread); own != threads_.end()) {
    const OpenRanges& ranges = own->second.ranges;
    visit_both_ends(ranges.begin(), ranges.end(), select);
    first_own_id = ranges.begin()->first;
  }
  if (const auto main = threads_.find(main_thread); main != threads_.end()) {
    const OpenRanges& ranges = main->second.ranges;
    visit_both_ends(ranges.begin(), ranges.lower_bound(first_own_id), select);
  }
  RangePath path;
  visit_both_ends(selected.begin(), selected.end(),
                  [&](const OpenRanges::value_type& range) { path.push_back(range.second); });
  return path;
}

}  // namespace gputlm

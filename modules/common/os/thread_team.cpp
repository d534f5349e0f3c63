#include "modules/common/os/thread_team.h"

#include <pthread.h>
#include <sched.h>

#include <algorithm>
#include <chrono>
#include <csignal>

namespace gputlm {
namespace {

constexpr std::uint64_t kRangeEndUnit = std::uint64_t{1} << 32;
constexpr std::chrono::milliseconds kSpinTimeout{3};
/// About 10 microseconds. After that a thread yields, since it may share its processor.
constexpr unsigned kMaxPauseCount = 512;

thread_local bool is_team_worker = false;

unsigned count_usable_processors() {
  cpu_set_t allowed;
  return sched_getaffinity(0, sizeof(allowed), &allowed) == 0 ? CPU_COUNT(&allowed)
                                                              : std::thread::hardware_concurrency();
}

/// Polls `condition` up to kMaxPauseCount times without a system call, and returns its last value.
template <typename Condition>
bool spin_until(Condition condition) {
  for (unsigned count = 0; count < kMaxPauseCount; ++count) {
    if (condition()) return true;
#if defined(__x86_64__)
    __builtin_ia32_pause();
#endif
  }
  return false;
}

}  // namespace

ThreadTeam::ThreadTeam(unsigned thread_count)
    : ranges_(std::max(std::min(thread_count, count_usable_processors()), 1U)) {}

ThreadTeam::~ThreadTeam() {
  is_stopping_ = true;
  notify_workers();
  for (std::thread& worker : workers_) worker.join();
}

bool ThreadTeam::is_worker_thread() { return is_team_worker; }

void ThreadTeam::run_round(unsigned job_count, JobReference job) {
  const std::uint64_t thread_count = ranges_.size();
  const bool is_first_round = workers_.empty();
  while (workers_.size() + 1 < thread_count)
    workers_.emplace_back([this, index = workers_.size() + 1] { run_worker(index); });

  is_in_round_ = true;
  job_ = job;
  unfinished_job_count_.store(job_count, std::memory_order_relaxed);
  // A worker that is still scanning the ranges may start a job as soon as its range is stored.
  for (std::uint64_t index = 0, begin = 0; index < thread_count; ++index) {
    const std::uint64_t end = job_count * (index + 1) / thread_count;
    ranges_[index].bounds.store(begin + end * kRangeEndUnit, std::memory_order_release);
    begin = end;
  }
  notify_workers();

  const unsigned own_job_count = run_jobs(0, is_first_round ? 1 : thread_count);
  const auto is_finished = [this] { return unfinished_job_count_ == 0; };
  if (!spin_until(is_finished)) {
    while (!is_finished()) std::this_thread::yield();
  }
  worker_job_count_ += job_count - own_job_count;
  is_in_round_ = false;
}

void ThreadTeam::notify_workers() {
  ++round_count_;
  if (sleeping_worker_count_ == 0) return;
  const std::lock_guard lock(mutex_);
  round_started_.notify_all();
}

void ThreadTeam::run_worker(unsigned thread_index) {
  is_team_worker = true;
  pthread_setname_np(pthread_self(), kThreadName);
  // Signals from outside are for the program's threads.
  sigset_t signals;
  sigfillset(&signals);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  for (std::uint64_t last_round = 0; !is_stopping_; run_jobs(thread_index, ranges_.size())) {
    wait_for_round(last_round);
    last_round = round_count_;
  }
}

void ThreadTeam::wait_for_round(std::uint64_t last_round) {
  const auto has_started = [&] { return round_count_ != last_round; };
  if (spin_until(has_started)) return;
  const auto deadline = std::chrono::steady_clock::now() + kSpinTimeout;
  while (std::chrono::steady_clock::now() < deadline) {
    std::this_thread::yield();
    if (has_started()) return;
  }
  std::unique_lock lock(mutex_);
  ++sleeping_worker_count_;
  round_started_.wait(lock, has_started);
  --sleeping_worker_count_;
}

/// Runs the jobs of `range_count` ranges: the thread's own from the front, and then it steals from
/// the back of the others. Returns the number of jobs that it ran.
unsigned ThreadTeam::run_jobs(unsigned thread_index, std::size_t range_count) {
  unsigned job_count = 0;
  for (unsigned offset = 0; offset < range_count; ++offset) {
    std::atomic<std::uint64_t>& range = ranges_[(thread_index + offset) % ranges_.size()].bounds;
    const bool is_own = offset == 0;
    for (std::uint64_t bounds = range; bounds % kRangeEndUnit < bounds / kRangeEndUnit;
         bounds = range) {
      if (!range.compare_exchange_weak(bounds, is_own ? bounds + 1 : bounds - kRangeEndUnit))
        continue;
      job_.invoke(job_.callable, is_own ? bounds % kRangeEndUnit : bounds / kRangeEndUnit - 1);
      ++job_count;
    }
  }
  if (job_count != 0) unfinished_job_count_ -= job_count;
  return job_count;
}

}  // namespace gputlm

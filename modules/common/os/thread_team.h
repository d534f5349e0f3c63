#pragma once

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <mutex>
#include <thread>
#include <vector>

namespace gputlm {

/// A pool of host threads that run rounds of small jobs, up to a million rounds a second. That is
/// too often to sleep between rounds, so the workers spin first. They start with the first round.
class ThreadTeam {
 public:
  static constexpr const char* kThreadName = "gputlm-team";

  /// `thread_count` includes the caller of run, and is limited to the usable processors.
  explicit ThreadTeam(unsigned thread_count);
  ThreadTeam(const ThreadTeam&) = delete;
  ThreadTeam& operator=(const ThreadTeam&) = delete;
  ~ThreadTeam();

  /// Calls `job(index)`, which must not throw, for each index below `job_count`. Each thread starts
  /// on a contiguous range of indices, so a job tends to stay on the thread whose cache holds its
  /// data. A call from within a job runs its jobs in order on the calling thread.
  template <typename Job>
  void run(unsigned job_count, const Job& job) {
    if (job_count > 1 && !is_in_round_) {
      return run_round(job_count, {&job, [](const void* callable, unsigned index) {
                                     (*static_cast<const Job*>(callable))(index);
                                   }});
    }
    for (unsigned index = 0; index < job_count; ++index) job(index);
  }

  unsigned get_thread_count() const { return ranges_.size(); }
  /// The number of jobs that threads other than the caller have run. Every worker runs its range
  /// of the first round; the rest depends on the host's scheduler.
  std::uint64_t get_worker_job_count() const { return worker_job_count_; }
  /// Whether the calling thread was started by a ThreadTeam.
  static bool is_worker_thread();

 private:
  /// Unlike a std::function, it never allocates.
  struct JobReference {
    const void* callable;
    void (*invoke)(const void* callable, unsigned index);
  };
  /// One thread's unstarted jobs: the first index in the low 32 bits, and the end in the high.
  struct alignas(64) JobRange {
    std::atomic<std::uint64_t> bounds = 0;
  };

  void run_round(unsigned job_count, JobReference job);
  void notify_workers();
  void run_worker(unsigned thread_index);
  void wait_for_round(std::uint64_t last_round);
  unsigned run_jobs(unsigned thread_index, std::size_t range_count);

  std::vector<JobRange> ranges_;  // By thread; the caller's is first.

  // What the caller writes and the workers read in each round shares one cache line.
  alignas(64) std::atomic<std::uint64_t> round_count_ = 0;
  JobReference job_{};
  std::atomic<unsigned> sleeping_worker_count_ = 0;
  std::atomic<bool> is_stopping_ = false;

  alignas(64) std::atomic<unsigned> unfinished_job_count_ = 0;

  alignas(64) bool is_in_round_ = false;
  std::uint64_t worker_job_count_ = 0;
  std::vector<std::thread> workers_;
  std::mutex mutex_;
  std::condition_variable round_started_;
};

}  // namespace gputlm

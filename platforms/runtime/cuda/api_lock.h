#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>

namespace gputlm::cuda {

/// The mutex that each entry point holds. The simulation runs only inside API calls, so a thread
/// that waits for the GPU must pass the lock to the other threads from time to time.
class ApiLock {
 public:
  void lock();
  void unlock() { mutex_.unlock(); }
  /// If a thread is blocked in lock(), unlocks until another thread has acquired the lock, and then
  /// locks again. The caller must hold the lock.
  void yield_to_waiting_thread();
  /// Needs no lock.
  std::uint64_t get_acquisition_count() const { return acquisition_count_; }

 private:
  std::mutex mutex_;
  std::atomic<unsigned> waiting_thread_count_ = 0;
  std::atomic<std::uint64_t> acquisition_count_ = 0;
};

}  // namespace gputlm::cuda

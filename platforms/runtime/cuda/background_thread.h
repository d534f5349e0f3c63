#pragma once

#include <atomic>
#include <cstdint>
#include <functional>

#include "platforms/runtime/cuda/function_ref.h"

namespace gputlm::cuda {

/// Runs the simulation while the program makes no API calls. Without it, a program that waits for
/// a callback or polls mapped memory would never see the GPU advance.
class BackgroundThread {
 public:
  /// Simulates for as long as `is_program_idle` holds.
  using Simulate = std::function<void(FunctionRef<bool()> is_program_idle)>;

  /// Each API call has one. The program is not idle while it exists, however long the call takes.
  class CallGuard {
   public:
    explicit CallGuard(BackgroundThread& thread);
    CallGuard(const CallGuard&) = delete;
    CallGuard& operator=(const CallGuard&) = delete;
    ~CallGuard();

   private:
    BackgroundThread& thread_;
  };

  explicit BackgroundThread(Simulate simulate);

  /// Later calls have no effect. The thread never ends, so a started object cannot be destroyed.
  void start();
  /// Whether the program has a thread besides the caller. The simulator's threads do not count.
  bool has_other_program_threads() const;

 private:
  [[noreturn]] void run() const;

  Simulate simulate_;
  // Calls that the background thread makes itself are not counted.
  std::atomic<std::uint64_t> started_call_count_ = 0;
  std::atomic<std::uint64_t> finished_call_count_ = 0;
  bool is_started_ = false;
};

}  // namespace gputlm::cuda

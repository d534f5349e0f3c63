#pragma once

#include <functional>

#include "platforms/runtime/cuda/abi.h"
#include "platforms/runtime/cuda/api_lock.h"

namespace gputlm::cuda {

/// Runs the program's stream callbacks and host functions. Each has a thread of its own, since it
/// may wait for the thread whose API call it interrupts.
class CallbackRunner {
 public:
  /// `get_fault_status` gives each callback its argument, when it starts.
  CallbackRunner(ApiLock& lock, std::function<Status()> get_fault_status);

  /// Returns a function for Streams::call_on_host, which returns whether `callback` has finished.
  /// Its first call starts `callback` and waits up to a second for it with the lock released, so a
  /// callback that does not block takes no simulated time. Its caller must hold the lock.
  std::function<bool()> make_poll_function(std::function<void(Status)> callback);
  bool is_any_running() const { return running_count_ != 0; }
  /// Starts `function` on a callback thread that nothing joins, and waits up to a second for it.
  static void run_detached(HostParameters function);
  /// Whether the calling thread is that of a callback.
  static bool is_in_callback();

 private:
  ApiLock& lock_;
  std::function<Status()> get_fault_status_;
  unsigned running_count_ = 0;
};

}  // namespace gputlm::cuda

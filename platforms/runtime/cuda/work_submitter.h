#pragma once

#include <functional>

#include "platforms/runtime/cuda/stream_table.h"
#include "platforms/runtime/cuda/work.h"

namespace gputlm::cuda {

/// Turns one item of work into calls of the driver.
class WorkSubmitter {
 public:
  struct Hooks {
    /// Called before each submission.
    std::function<void()> on_submission;
    std::function<void(StreamId, const HostCall&)> submit_host_call;
    /// Called once, when may_host_poll becomes true.
    std::function<void()> on_host_may_poll;
  };

  WorkSubmitter(Driver& driver, const StreamTable& streams, Hooks hooks);

  /// `executable` is the graph whose node `work` is, or null. Child graphs and memory nodes submit
  /// nothing here; GraphExecutor handles them. Throws CudaApiError.
  void submit(StreamId stream, const Work& work, const GraphExecutable* executable = nullptr);
  /// Whether a kernel has been passed memory that the host can read without an API call.
  bool may_host_poll() const { return may_host_poll_; }

 private:
  void submit_launch(StreamId stream, const KernelLaunch& kernel, bool uses_own_priority);
  void record_event(StreamId stream, Event* handle);

  Driver& driver_;
  const StreamTable& streams_;
  Hooks hooks_;
  bool may_host_poll_ = false;
};

}  // namespace gputlm::cuda

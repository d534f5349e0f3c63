#include "platforms/runtime/cuda/api_lock.h"

#include <thread>

namespace gputlm::cuda {

void ApiLock::lock() {
  ++waiting_thread_count_;
  mutex_.lock();
  --waiting_thread_count_;
  ++acquisition_count_;
}

void ApiLock::yield_to_waiting_thread() {
  if (waiting_thread_count_ == 0) return;
  const std::uint64_t acquisition_count = acquisition_count_;
  unlock();
  while (acquisition_count_ == acquisition_count) std::this_thread::yield();
  lock();
}

}  // namespace gputlm::cuda

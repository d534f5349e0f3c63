#include "platforms/runtime/cuda/callback_runner.h"

#include <chrono>
#include <future>
#include <thread>
#include <utility>

namespace gputlm::cuda {
namespace {

constexpr std::chrono::seconds kCallbackTimeout{1};

thread_local bool is_callback_thread = false;

}  // namespace

CallbackRunner::CallbackRunner(ApiLock& lock, std::function<Status()> get_fault_status)
    : lock_(lock), get_fault_status_(std::move(get_fault_status)) {}

std::function<bool()> CallbackRunner::make_poll_function(std::function<void(Status)> callback) {
  return [this, callback = std::move(callback), completion = std::shared_future<void>()]() mutable {
    if (!completion.valid()) {
      ++running_count_;
      completion = std::async(std::launch::async, [callback, status = get_fault_status_()] {
        is_callback_thread = true;
        callback(status);
      });
      lock_.unlock();
      completion.wait_for(kCallbackTimeout);
      lock_.lock();
    }
    if (completion.wait_for(std::chrono::seconds(0)) != std::future_status::ready) return false;
    --running_count_;
    return true;
  };
}

void CallbackRunner::run_detached(HostParameters function) {
  std::promise<void> promise;
  const std::future<void> completion = promise.get_future();
  std::thread([function, promise = std::move(promise)]() mutable {
    is_callback_thread = true;
    function.function(function.data);
    promise.set_value();
  }).detach();
  completion.wait_for(kCallbackTimeout);
}

bool CallbackRunner::is_in_callback() { return is_callback_thread; }

}  // namespace gputlm::cuda

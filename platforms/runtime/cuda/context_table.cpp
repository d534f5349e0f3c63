#include "platforms/runtime/cuda/context_table.h"

#include <thread>
#include <utility>

#include "platforms/runtime/cuda/api_error.h"

namespace gputlm::cuda {

ContextTable::ContextTable(ApiLock& lock, std::function<GpuIndex()> get_default_gpu)
    : lock_(lock), get_default_gpu_(std::move(get_default_gpu)) {}

Context& ContextTable::get_current() {
  const std::vector<Context*>& stack = get_stack();
  if (stack.empty()) {
    require(!is_driver_call, Status::kInvalidContext);
    set_current(&get_primary(get_default_gpu_()));
  }
  Context& context = *stack.back();
  if (context.is_primary && !is_driver_call && !context.is_used_by_runtime) {
    wait_for_destruction(context.gpu);
    context.is_active = context.is_used_by_runtime = true;
  }
  require(context.is_active, Status::kContextDestroyed);
  return context;
}

void ContextTable::select_gpu(GpuIndex gpu) {
  set_current(&get_primary(gpu));
  get_current();
}

Context& ContextTable::get_primary(GpuIndex gpu) {
  Context*& context = primary_contexts_[gpu];
  if (context == nullptr) context = contexts_.add({gpu, true});
  return *context;
}

Context& ContextTable::get_any(GpuIndex gpu) {
  const std::vector<Context*> active = list_active(gpu);
  return active.empty() ? get_primary(gpu) : *active.front();
}

Context& ContextTable::create(GpuIndex gpu, unsigned flags) {
  return *contexts_.add({gpu, false, flags, true});
}

Context& ContextTable::find(Context* handle) const {
  require(contexts_.contains(handle), Status::kInvalidContext);
  return *handle;
}

std::vector<Context*> ContextTable::list_active(GpuIndex gpu) {
  std::vector<Context*> active;
  contexts_.for_each([&](Context& context) {
    if (context.gpu == gpu && context.is_active) active.push_back(&context);
  });
  return active;
}

void ContextTable::begin_destruction(GpuIndex gpu) {
  wait_for_destruction(gpu);
  gpus_in_destruction_.insert(gpu);
}

void ContextTable::wait_for_destruction(GpuIndex gpu) {
  while (gpus_in_destruction_.count(gpu) != 0) {
    lock_.unlock();
    std::this_thread::yield();
    lock_.lock();
  }
}

std::vector<Context*>& ContextTable::get_stack() {
  // Never destroyed: static destructors, which run after a thread's own, may still make calls.
  thread_local auto& stack = *new std::vector<Context*>;
  return stack;
}

void ContextTable::set_current(Context* context) {
  std::vector<Context*>& stack = get_stack();
  if (!stack.empty()) stack.pop_back();
  if (context != nullptr) stack.push_back(context);
}

void validate_context_flags(unsigned flags) {
  constexpr unsigned kScheduleMask = 0x07;
  constexpr unsigned kCoreDumps = 0x60;
  constexpr unsigned kSynchronousMemoryOperations = 0x80;
  require_flags(flags, 0xff);
  require(__builtin_popcount(flags & kScheduleMask) <= 1);
  require_supported((flags & kCoreDumps) == 0, "CU_CTX_COREDUMP_ENABLE");
  require_supported((flags & kSynchronousMemoryOperations) == 0, "CU_CTX_SYNC_MEMOPS");
}

}  // namespace gputlm::cuda

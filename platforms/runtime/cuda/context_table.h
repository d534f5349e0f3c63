// CUDA contexts, and each thread's stack of them.
#pragma once

#include <functional>
#include <map>
#include <set>
#include <vector>

#include "modules/common/bus_map.h"
#include "platforms/runtime/cuda/api_lock.h"
#include "platforms/runtime/cuda/handles.h"

namespace gputlm::cuda {

/// cudaFuncCache.
enum class CachePreference : int { kNone, kShared, kL1, kEqual };

/// The owner of allocations, modules, streams and events. All contexts of a GPU share its address
/// space, its legacy stream, its peer access and its fault state.
struct Context {
  /// What a reset returns to the defaults.
  struct Settings {
    CachePreference cache_preference = CachePreference::kNone;
    std::map<int, Bytes> limits{};  // By cudaLimit, for those that Driver::Limits lacks.
    bool has_used_heap = false;
    std::uint64_t id = 0;  // Zero until cuCtxGetId assigns it.
  };

  GpuIndex gpu;
  bool is_primary;
  unsigned flags = 0;
  /// False after a destruction or a reset, and before a primary context is first retained.
  bool is_active = false;
  unsigned retain_count = 0;  // By cuDevicePrimaryCtxRetain.
  bool is_used_by_runtime = false;
  Settings settings{};
};

/// Contexts are never deallocated, since another thread's stack may hold a destroyed one.
class ContextTable {
 public:
  /// `get_default_gpu` returns the GPU of a thread that has not selected one.
  ContextTable(ApiLock& lock, std::function<GpuIndex()> get_default_gpu);

  /// The calling thread's context. In a call of the runtime API, a thread that has none gets a
  /// primary one, and an inactive primary one is activated. Otherwise those throw CudaApiError.
  Context& get_current();
  /// Makes the primary context of `gpu` the calling thread's, as cudaSetDevice does.
  void select_gpu(GpuIndex gpu);

  Context& get_primary(GpuIndex gpu);
  /// The first active context of `gpu`, or else its primary one, which stays inactive.
  Context& get_any(GpuIndex gpu);
  Context& create(GpuIndex gpu, unsigned flags);
  /// Throws CudaApiError unless `handle` is a context.
  Context& find(Context* handle) const;
  std::vector<Context*> list_active(GpuIndex gpu);

  /// These enclose the destruction of a context of `gpu`, which runs the simulation and so lets
  /// other threads make calls.
  void begin_destruction(GpuIndex gpu);
  void end_destruction(GpuIndex gpu) { gpus_in_destruction_.erase(gpu); }
  /// Must precede the activation of a context of `gpu`. It releases the lock while it waits.
  void wait_for_destruction(GpuIndex gpu);

  /// The calling thread's; the current context is at the back.
  static std::vector<Context*>& get_stack();
  /// Replaces the current context, or pops it if `context` is null.
  static void set_current(Context* context);

 private:
  ApiLock& lock_;
  std::function<GpuIndex()> get_default_gpu_;
  Handles<Context> contexts_;
  std::map<GpuIndex, Context*> primary_contexts_;
  std::set<GpuIndex> gpus_in_destruction_;
};

/// Restores the calling thread's context stack when it is destroyed.
class ContextStackGuard {
 public:
  ContextStackGuard() = default;
  ContextStackGuard(const ContextStackGuard&) = delete;
  ContextStackGuard& operator=(const ContextStackGuard&) = delete;
  ~ContextStackGuard() { ContextTable::get_stack().swap(saved_stack_); }

 private:
  std::vector<Context*> saved_stack_ = ContextTable::get_stack();
};

/// Throws CudaApiError unless these are valid for cuCtxCreate or cudaSetDeviceFlags.
void validate_context_flags(unsigned flags);

}  // namespace gputlm::cuda

#include "platforms/runtime/cublas/api_call.h"

#include <algorithm>
#include <limits>
#include <mutex>
#include <set>

namespace gputlm::cublas {
namespace {

struct HandleRegistry {
  std::mutex mutex;
  std::set<const Handle*> handles;
};

HandleRegistry& get_handle_registry() {
  // Never destroyed: a program's static destructors may still call the library.
  static auto& registry = *new HandleRegistry;
  return registry;
}

bool is_registered(const Handle* handle) {
  HandleRegistry& registry = get_handle_registry();
  const std::lock_guard lock(registry.mutex);
  return registry.handles.count(handle) != 0;
}

Status get_status(kernels::LibraryError::Cause cause) {
  using Cause = kernels::LibraryError::Cause;
  switch (cause) {
    case Cause::kInvalidValue: return Status::kInvalidValue;
    case Cause::kNotSupported: return Status::kNotSupported;
    case Cause::kAllocationFailed: return Status::kAllocationFailed;
    default: return Status::kExecutionFailed;
  }
}

Status report_failure(const char* name, const char* message, Status status) {
  kernels::print_warning(fmt::format("{}: {}", name, message));
  return status;
}

}  // namespace

Status run_call(const char* name, const std::function<void()>& body) {
  try {
    body();
    return Status::kSuccess;
  } catch (const kernels::LibraryError& error) {
    return report_failure(name, error.what(), get_status(error.cause));
  } catch (const std::exception& error) {
    return report_failure(name, error.what(), Status::kInternalError);
  }
}

Status run_call(const char* name, const Handle* handle, const std::function<void()>& body) {
  if (is_registered(handle)) return run_call(name, body);
  return report_failure(name, "handle was not created, or was destroyed", Status::kNotInitialized);
}

Handle* create_handle() {
  kernels::get_current_context();  // Initializes CUDA, as programs expect of cublasCreate.
  HandleRegistry& registry = get_handle_registry();
  const std::lock_guard lock(registry.mutex);
  auto* const handle = new Handle;
  registry.handles.insert(handle);
  return handle;
}

void destroy_handle(Handle* handle) {
  HandleRegistry& registry = get_handle_registry();
  const std::lock_guard lock(registry.mutex);
  registry.handles.erase(handle);
  delete handle;
}

void require_pointer(const void* pointer, const char* name) {
  require_valid(pointer != nullptr, "{} is null", name);
}

void require_at_least(std::int64_t value, std::int64_t minimum, const char* name) {
  require_valid(value >= minimum, "{} is {}; expected at least {}", name, value, minimum);
}

Workspace make_workspace(void* data, std::size_t size) {
  constexpr std::size_t kMaxSize = std::numeric_limits<std::int64_t>::max();
  if (data == nullptr || size == 0) return {};
  require_valid(reinterpret_cast<std::uintptr_t>(data) % 256 == 0,
                "workspace is {}; expected an alignment of 256 bytes", data);
  return {data, static_cast<std::int64_t>(std::min(size, kMaxSize))};
}

void validate_sm_count_target(int target, const char* name) {
  require_at_least(target, 0, name);
  if (target == 0) return;
  const std::int64_t sm_count = kernels::get_config_value("sm.count");
  require_supported(target >= sm_count, "{} = {} is not supported; expected 0 or {}", name, target,
                    sm_count);
}

Scalar read_scalar(const void* pointer, DataType type, PointerMode mode, const char* name) {
  require_pointer(pointer, name);
  if (mode == PointerMode::kDevice) return {0, pointer};
  return {kernels::read_host_element(pointer, type)};
}

}  // namespace gputlm::cublas

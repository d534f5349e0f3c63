#include "platforms/runtime/session/exit_hook/exit_hook.h"

#include <dlfcn.h>

extern "C" {

gputlm::ExitHook gputlm_exit_hook = nullptr;

// NOLINTNEXTLINE(bugprone-reserved-identifier,readability-identifier-naming): the C++ ABI's name.
int __cxa_atexit(void (*destructor)(void*), void* object, void* dso_handle) {
  if (gputlm_exit_hook != nullptr && gputlm_exit_hook(destructor, object, dso_handle)) return 0;
  static const auto next =
      reinterpret_cast<decltype(&__cxa_atexit)>(dlsym(RTLD_NEXT, "__cxa_atexit"));
  return next(destructor, object, dso_handle);
}
}

// The library that `gputlm run --plugin` preloads into a CUDA program. There, exit() would destroy
// a plugin's static objects before the simulation ends, which is after the program's destructors.
// The library interposes __cxa_atexit, so that the session can defer those of plugins.
#pragma once

namespace gputlm {

inline constexpr const char* kExitHookLibrary = "libgputlm_exit_hook.so";

/// Returns true if it takes over the call of `destructor(object)`.
using ExitHook = bool (*)(void (*destructor)(void*), void* object, void* dso_handle);
/// The name of the library's variable of that type.
inline constexpr const char* kExitHookSymbol = "gputlm_exit_hook";

}  // namespace gputlm

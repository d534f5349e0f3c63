#include "platforms/runtime/session/plugin_lifetime.h"

#include <dlfcn.h>

#include <algorithm>
#include <map>
#include <mutex>
#include <systemc>

#include "modules/common/os/plugin.h"
#include "platforms/runtime/session/exit_hook/exit_hook.h"

namespace gputlm {
namespace {

struct DeferredDestructors {
  std::mutex mutex;
  std::vector<std::string> plugin_paths;
  std::map<void*, bool> is_plugin_by_dso_handle;
  std::vector<std::pair<void (*)(void*), void*>> calls;
};

DeferredDestructors& get_deferred_destructors() {
  static auto& deferred = *new DeferredDestructors;  // It is used after exit() has begun.
  return deferred;
}

/// The libraries that a plugin depends on are loaded with it, and count as part of it.
thread_local bool is_loading_plugin = false;

bool is_plugin(void* dso_handle) {
  DeferredDestructors& deferred = get_deferred_destructors();
  std::unique_lock lock(deferred.mutex);
  if (const auto known = deferred.is_plugin_by_dso_handle.find(dso_handle);
      known != deferred.is_plugin_by_dso_handle.end())
    return known->second;
  lock.unlock();  // dladdr takes the loader's lock, under which constructors call this function.
  Dl_info library{};
  const bool is_listed =
      dladdr(dso_handle, &library) != 0 &&
      std::count(deferred.plugin_paths.begin(), deferred.plugin_paths.end(), library.dli_fname) > 0;
  lock.lock();
  return deferred.is_plugin_by_dso_handle[dso_handle] = is_listed || is_loading_plugin;
}

bool defer_destructor(void (*destructor)(void*), void* object, void* dso_handle) {
  if (!is_plugin(dso_handle)) return false;
  DeferredDestructors& deferred = get_deferred_destructors();
  const std::lock_guard lock(deferred.mutex);
  deferred.calls.emplace_back(destructor, object);
  return true;
}

}  // namespace

void load_plugins_into_program(const std::vector<std::string>& paths) {
  if (paths.empty()) return;
  get_deferred_destructors().plugin_paths = paths;
  if (void* hook = dlsym(RTLD_DEFAULT, kExitHookSymbol))
    *static_cast<ExitHook*>(hook) = defer_destructor;
  // The program may have loaded the model with RTLD_LOCAL, and a plugin need not link with it.
  if (Dl_info model{}; dladdr(reinterpret_cast<void*>(&defer_destructor), &model) != 0)
    dlopen(model.dli_fname, RTLD_LAZY | RTLD_NOLOAD | RTLD_GLOBAL);
  is_loading_plugin = true;
  for (const std::string& path : paths) load_plugin(path);
  is_loading_plugin = false;
}

void run_plugin_destructors() {
  DeferredDestructors& deferred = get_deferred_destructors();
  for (std::unique_lock lock(deferred.mutex); !deferred.calls.empty(); lock.lock()) {
    const auto [destructor, object] = deferred.calls.back();
    deferred.calls.pop_back();
    lock.unlock();
    destructor(object);
  }
}

void end_simulation() {
  using namespace sc_core;
  if (!sc_start_of_simulation_invoked() || sc_end_of_simulation_invoked()) return;
  // sc_stop would print a message on the program's standard output.
  sc_report_handler::set_actions("/OSCI/SystemC", SC_INFO, SC_DO_NOTHING);
  sc_stop();
  // After an exception has left sc_start, sc_stop only sets a flag for a scheduler that never runs.
  if (!sc_end_of_simulation_invoked()) sc_get_curr_simcontext()->end();
}

}  // namespace gputlm

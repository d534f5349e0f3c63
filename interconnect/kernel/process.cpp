#define SC_INCLUDE_DYNAMIC_PROCESSES
#include "interconnect/kernel/process.h"

namespace gputlm {

void spawn_method(const char* name, const sc_core::sc_event& event, std::function<void()> body) {
  sc_core::sc_spawn_options options;
  options.spawn_method();
  options.dont_initialize();
  options.set_sensitivity(&event);
  sc_core::sc_spawn(std::move(body), name, &options);
}

void spawn_thread(const char* name, std::function<void()> body) {
  sc_core::sc_spawn(std::move(body), name);
}

}  // namespace gputlm

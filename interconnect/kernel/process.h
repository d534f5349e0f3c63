// Processes without SC_HAS_PROCESS, which SystemC 2.3 needs and 3.0 deprecates.
#pragma once

#include <functional>
#include <systemc>

namespace gputlm {

// Both are called in a module's constructor. A method first runs when its event does.
void spawn_method(const char* name, const sc_core::sc_event& event, std::function<void()> body);
void spawn_thread(const char* name, std::function<void()> body);

}  // namespace gputlm

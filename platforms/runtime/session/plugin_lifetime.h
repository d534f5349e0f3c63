#pragma once

#include <string>
#include <vector>

namespace gputlm {

/// Loads plugins into a CUDA program. If the exit hook is preloaded, the destructors of their
/// static objects are left to run_plugin_destructors. Throws InputError.
void load_plugins_into_program(const std::vector<std::string>& paths);

/// Runs those destructors, in reverse order of construction.
void run_plugin_destructors();

/// Calls end_of_simulation on every SystemC object, if the simulation has started.
void end_simulation();

}  // namespace gputlm

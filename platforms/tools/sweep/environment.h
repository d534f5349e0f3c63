// What a run inherits from the sweep's process. No tracer sees which variables a program reads, so
// a cached outcome depends on all of them, except those that identify a terminal or a login.
#pragma once

#include <string>
#include <vector>

namespace gputlm::sweep {

/// One hash of the names and values of the environment, which reveals none of them, and of the
/// `sbatch_options` that change it.
std::string hash_environment(const std::vector<std::string>& sbatch_options);

/// A hash of the resource limits (ulimit), which can make a run fail.
std::string hash_resource_limits();

/// Call in the run's root process, before execve. Removes the session's variables and open
/// descriptors, so that the run cannot depend on them.
void remove_session_state();

}  // namespace gputlm::sweep

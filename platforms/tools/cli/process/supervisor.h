// The caller starts a supervisor process, which starts the workload. Each of the two is a
// subreaper, and terminates the workload's process tree if the other is killed. The workload stays
// in the caller's process group, so that it can use the terminal.
#pragma once

#include <functional>

namespace gputlm {

/// Runs `body` in a child process and returns its exit code, which is 128 + N after signal N.
/// Termination signals go to the child and all its descendants. None of those survives a run that a
/// signal ends, even if that is a SIGKILL of this process.
int run_supervised(const std::function<int()>& body);

/// Makes a write to a closed pipe fail with EPIPE instead of terminating this process. The `body`
/// of run_supervised gets the disposition that this process inherited.
void ignore_sigpipe();

}  // namespace gputlm

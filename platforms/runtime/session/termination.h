// Deferred handling of SIGINT and SIGTERM, which lets a simulation report before it terminates.
#pragma once

namespace gputlm::termination {

/// Handles each of the two signals, unless the program handles or ignores it. A signal terminates
/// the process at once if no thread is simulating. Otherwise it becomes pending, and a timer
/// terminates the process unless the simulation reaches a safe point in time.
void install_handlers();

/// Adds `delta` to the number of threads that are in the simulator.
void add_simulating_threads(int delta);
int get_simulating_thread_count();

/// Returns 0 if there is none.
int get_pending_signal();

/// Replaces the timeout for reaching a safe point with the longer one for writing the report.
void extend_timeout();

void terminate_by_signal(int signal);

}  // namespace gputlm::termination

// Finding and terminating the processes that descend from this one.
#pragma once

#include <sys/types.h>

#include <chrono>
#include <vector>

namespace gputlm {

/// The IDs of all processes in /proc.
std::vector<pid_t> list_process_ids();

/// The descendants of this process, each after its parent, without the subtrees of `excluded`.
std::vector<pid_t> list_descendants(const std::vector<pid_t>& excluded = {});

void send_signal(const std::vector<pid_t>& processes, int signal);

/// Sends `signal` to the descendants outside the subtrees of `excluded`, and reaps children until
/// those descendants are gone. It sends SIGKILL after `timeout`, or as soon as `parent` is no
/// longer the parent of this process. It returns after twice `timeout` at the latest, since a
/// process of another user cannot be killed. This process must be a subreaper, or orphans escape.
void terminate_descendants(int signal, std::chrono::milliseconds timeout, pid_t parent,
                           const std::vector<pid_t>& excluded = {});

}  // namespace gputlm

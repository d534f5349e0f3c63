// Turns what a finished run has left in its job directory into an outcome.
#pragma once

#include <filesystem>

#include "modules/common/os/child_process.h"
#include "platforms/tools/json/json.h"

namespace gputlm::sweep {

Json make_failure(const char* status, const std::string& error);

/// `status` is that of `gputlm run`.
Json make_outcome(const std::filesystem::path& job, ExitStatus status);

/// Whether the errno value `error` reports a condition of the host, such as a full disk.
bool is_host_error(int error);

/// Returns the evidence that the host, and not the workload, has decided the outcome, or "".
std::string detect_host_failure(const std::filesystem::path& job, ExitStatus status,
                                const Json& outcome);

}  // namespace gputlm::sweep

#pragma once

#include <string>
#include <vector>

namespace gputlm {
struct RunOptions;
}

namespace gputlm::cli {

/// A path by which other processes can open one of this process's files.
std::string path_of_descriptor(int descriptor);

/// Runs a CUDA program on our runtime library, and returns its exit status.
int run_program(const RunOptions& options, const std::vector<std::string>& command);

}  // namespace gputlm::cli

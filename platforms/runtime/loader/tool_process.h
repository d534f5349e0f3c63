// Runs a toolkit program from inside a simulated program, whose signal handlers, descriptors and
// child processes are not under our control.
#pragma once

#include <chrono>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace gputlm::code {

struct ToolResult {
  int exit_status;  // As a shell reports it: 128 + N after signal N.
  std::string output;
  std::string diagnostics;  // Its standard error.
};

/// The tool's standard streams are seekable files in memory, so it may open /dev/stdin and
/// /dev/stdout, and a full disk cannot truncate its output. The tool and its descendants are killed
/// when this call returns, or when this process dies.
/// Throws InputError if it cannot be started, or runs for longer than `timeout`.
ToolResult run_tool(const std::filesystem::path& tool, const std::vector<std::string>& arguments,
                    std::string_view input, std::chrono::seconds timeout);

}  // namespace gputlm::code

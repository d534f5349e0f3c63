// The names of the files that a sweep writes.
#pragma once

namespace gputlm::sweep {

/// A directory that has this file holds a sweep's results or jobs.
inline constexpr const char* kMarkerName = ".gputlm-sweep";

// In the output directory.
inline constexpr const char* kJsonName = "results.json";
inline constexpr const char* kCsvName = "results.csv";
inline constexpr const char* kRangesCsvName = "ranges.csv";
inline constexpr const char* kPageName = "index.html";
inline constexpr const char* kResultNames[] = {kJsonName, kCsvName, kRangesCsvName, kPageName};
/// Appended to those names while the files are out of date.
inline constexpr const char* kPreviousSuffix = ".previous";
inline constexpr const char* kSlurmScriptName = "slurm/task.sh";
inline constexpr const char* kSlurmArrayIdName = "slurm/array-id";

}  // namespace gputlm::sweep

// Statistics files, sweep results and folders of them, as named numbers.
#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

namespace gputlm::compare {

using Numbers = std::map<std::string, double>;

struct Run {
  /// What two runs must share to be comparable: mode, ISA and sampling.
  std::string kind;
  std::map<std::string, std::string> config{};
  /// For each kernel, over all its launches, and for kWholeRun.
  std::map<std::string, Numbers> parts{};
  std::string failure{};  // Why a sweep's run has no parts.
  /// Neither is known for a sweep's run, or for statistics that do not record it.
  std::optional<int> exit_status{};
  std::optional<bool> is_time_only{};
  /// For each kernel and stream, whether each launch was timed.
  std::map<std::string, std::vector<bool>> timed_launches{};
  /// For each kernel of a statistics file, the ISAs that it ran from.
  std::map<std::string, std::set<std::string>> kernel_isas{};
  /// For a sweep's run that used both ISAs, the kernels that ran from PTX, if they are recorded.
  std::optional<std::set<std::string>> ptx_kernels{};
};
inline constexpr const char* kWholeRun = "(total)";

/// By the path of their file within the folder, or by their point in the sweep.
using Runs = std::map<std::string, Run>;

struct Results {
  /// "a statistics file", "a sweep's results" or "a directory of results".
  std::string layout;
  Runs runs;
};

/// Throws InputError for what is not a result, or is partial.
Results read_results(const std::filesystem::path& path);

/// The files that read_results may read for `path`.
std::vector<std::filesystem::path> list_result_files(const std::filesystem::path& path);

}  // namespace gputlm::compare

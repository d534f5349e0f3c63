#pragma once

#include "platforms/tools/sweep/plan.h"
#include "platforms/tools/sweep/results.h"

namespace gputlm::sweep {

/// The directory that --out names. The methods throw InputError or filesystem_error.
class OutputDirectory {
 public:
  /// `path` is absolute.
  explicit OutputDirectory(std::filesystem::path path) : path_(std::move(path)) {}

  /// Throws if the sweep would overwrite one of its inputs, write one file for two purposes, or
  /// replace a file that no sweep has written. It changes nothing.
  void require_safe_outputs(const Plan& plan, const std::filesystem::path& cache_directory) const;
  void create() const;

  /// Whether it holds results that a sweep named `sweep_name` has written.
  bool has_results_of(const std::string& sweep_name) const;
  /// Renames the results, so that they do not look current if this sweep fails.
  void retire_results() const;
  void remove_retired_results() const;
  void write_results(const Results& results) const;

 private:
  std::vector<std::filesystem::path> list_outputs() const;

  std::filesystem::path path_;
};

}  // namespace gputlm::sweep

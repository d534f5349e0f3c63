#pragma once

#include <map>
#include <string>

namespace gputlm::sweep {

class Jobs;
struct Plan;

/// The contents of a sweep's output files, which doc/sweeps.md describes, and their summary.
struct Results {
  std::string json;
  std::string csv;
  std::string ranges_csv;  // Empty if no run has an NVTX range.
  std::string page;
  std::map<std::string, std::size_t> status_counts{};  // Runs, by their "status".
  std::size_t ptx_run_count = 0;  // Successful runs in which a kernel ran from PTX.
};

Results format_results(const Plan& plan, const Jobs& jobs);

}  // namespace gputlm::sweep

#pragma once

#include <string>
#include <vector>

namespace gputlm::cli {

// Each takes the arguments after its name and returns the exit status.
int run_command(const std::vector<std::string>& words);
int config_command(const std::vector<std::string>& words);
int sweep_command(const std::vector<std::string>& words);
int sweep_task_command(const std::vector<std::string>& words);
int compare_command(const std::vector<std::string>& words);
int occupancy_command(const std::vector<std::string>& words);
int validate_command(const std::vector<std::string>& words);

}  // namespace gputlm::cli

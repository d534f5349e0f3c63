#pragma once

#include "platforms/runtime/driver/driver.h"
#include "platforms/runtime/launch_file/launch_file.h"

namespace gputlm::launch_file {

/// Prints a line for each expectation, and returns whether all were met. Whatever can be checked
/// is checked before the first kernel runs. `code` is from one of the plan's files.
bool execute(const Plan& plan, Driver::Code code, Driver& driver);

}  // namespace gputlm::launch_file

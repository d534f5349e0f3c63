#pragma once

#include <filesystem>
#include <functional>

#include "platforms/runtime/driver/driver.h"

namespace gputlm::launch_file {

/// Writes a launch as a launch file, with the GPU's memory from before it as the buffers, and what
/// it changed as the expectations. The code and the data go into a folder beside it. It waits for
/// the GPU before and after `submit`. Throws InputError if a launch file cannot say all that it
/// needs, or if a write fails, which leaves an earlier capture intact.
void capture(Driver& driver, const Driver::Launch& launch, const std::function<void()>& submit,
             const std::filesystem::path& file);

}  // namespace gputlm::launch_file

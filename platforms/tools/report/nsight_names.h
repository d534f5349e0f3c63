#pragma once

#include <string_view>

namespace gputlm {

/// The nearest thing in Nsight Compute to a metric or a counter, or "".
std::string_view nsight_name(std::string_view name);

}  // namespace gputlm

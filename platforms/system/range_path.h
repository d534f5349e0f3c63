// The NVTX ranges that a launch belongs to.
#pragma once

#include <memory>
#include <string>
#include <vector>

namespace gputlm {

/// The name of one instance of a range, as escape_range_name returns it. Each push or start makes
/// a new instance, so equal pointers mean the same instance.
using RangeInstance = std::shared_ptr<const std::string>;
/// The outermost range is first.
using RangePath = std::vector<RangeInstance>;

/// Returns `bytes` as printable UTF-8: invalid sequences become U+FFFD, and each byte of a control
/// character becomes \xNN.
std::string escape_range_name(const std::string& bytes);

std::vector<std::string> list_range_names(const RangePath& path);

}  // namespace gputlm

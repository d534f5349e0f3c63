// What LaunchHistory and FlushLoop share: the result of a timed launch, and its reuse.
#pragma once

#include <algorithm>
#include <map>
#include <vector>

#include "modules/isa/state/block.h"

namespace gputlm {

struct Measurement {
  std::uint64_t launch_id = 0;
  double cycles = 0;
  Cycles setup_cycles = 0;  // Included in `cycles`.
  isa::Retired retired{};
  double error = 0;  // As a fraction of `cycles`.
  /// False if blocks were skipped, so that `retired` is extrapolated.
  bool has_exact_counts = true;
};

/// One default-constructed `Value` for each kernel and launch shape, up to a limit per kernel.
template <typename Value>
class ShapeTable {
 public:
  /// The reference is valid until the next call.
  Value& get_value(const isa::Launch& launch) {
    constexpr std::size_t kMaxShapesPerKernel = 64;
    auto& entries = entries_[&launch.kernel()];
    const auto found = std::find_if(entries.begin(), entries.end(), [&](const auto& entry) {
      return entry.first == launch.shape();
    });
    if (found != entries.end()) return found->second;
    if (entries.size() == kMaxShapesPerKernel) entries.erase(entries.begin());
    return entries.emplace_back(launch.shape(), Value{}).second;
  }

 private:
  std::map<const isa::Kernel*, std::vector<std::pair<isa::LaunchShape, Value>>> entries_;
};

}  // namespace gputlm

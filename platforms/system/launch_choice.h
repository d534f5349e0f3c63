#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "modules/isa/ir/kernel.h"
#include "platforms/system/range_path.h"

namespace gputlm {

/// Launches, as a user names them: by a kernel's name, in which * and ? are wildcards; by a number
/// that counts a process's launches from 0, or an interval of those, such as 3-5 or 10-; or by the
/// path of an NVTX range, such as nvtx:decode/layer*.
class LaunchChoice {
 public:
  /// Throws InputError for a word that is none of those.
  explicit LaunchChoice(const std::vector<std::string>& words);

  bool takes(const isa::Kernel& kernel, std::uint64_t number, const RangePath& ranges);
  /// The words that have not taken a launch so far.
  std::vector<std::string> unused() const;

 private:
  struct Pattern {
    enum class Kind : std::uint8_t { kKernelName, kNumbers, kNvtxRange };

    std::string word;
    Kind kind = Kind::kKernelName;
    // For kNumbers.
    std::uint64_t first = 0;
    std::uint64_t last = 0;
    // For kNvtxRange.
    std::vector<std::string> components{};
    bool is_anchored = false;  // components[0] must match the outermost range.
    bool is_used = false;

    void parse_numbers();
    void parse_range_path();
    bool matches_kernel(const isa::Kernel& kernel) const;
    bool matches_ranges(const RangePath& ranges) const;
  };
  std::vector<Pattern> patterns_;
};

}  // namespace gputlm

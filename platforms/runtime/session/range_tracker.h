#pragma once

#include <sys/types.h>

#include <cstdint>
#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "platforms/system/range_path.h"

namespace gputlm {

/// The NVTX ranges that are open in a process. It is thread-safe, and independent of the
/// simulation, which need not have started.
class RangeTracker {
 public:
  using RangeId = std::uint64_t;
  using StringHandle = std::uintptr_t;
  /// A path keeps only the outermost and the innermost ranges beyond this depth, which a program
  /// reaches if it pushes ranges in a loop and never pops them.
  static constexpr std::size_t kMaxDepth = 32;

  /// The tracker of this process. It is never destroyed, and stays usable after a fork.
  static RangeTracker& get_instance();

  /// For the names of domains and for registered strings. Equal strings have the same handle.
  StringHandle add_string(const std::string& text);
  /// Returns "" if `handle` is 0 or invalid.
  std::string get_string(StringHandle handle) const;

  // `domain` is a name, or empty for the default domain. `thread` is a kernel thread ID.
  /// Returns the zero-based level of the new range in the stack of `thread` and `domain`.
  int push_range(pid_t thread, const std::string& domain, const std::string& name);
  /// Returns the level of the range that ends, or -1 if that stack is empty.
  int pop_range(pid_t thread, const std::string& domain);
  /// Opens a range for all threads. Returns its ID, which is not 0.
  RangeId start_range(const std::string& domain, const std::string& name);
  /// Ignores an `id` that is not open.
  void end_range(RangeId id);

  /// Returns the ranges of a launch from `thread`, in the order in which they were opened: the
  /// started ranges, its own pushed ranges, and those that `main_thread` pushed before its own.
  RangePath get_path(pid_t thread, pid_t main_thread) const;

 private:
  using OpenRanges = std::map<RangeId, RangeInstance>;  // IDs increase with time.
  struct ThreadRanges {
    OpenRanges ranges;
    std::map<std::string, std::vector<RangeId>> stacks;  // By domain. None is empty.
  };

  RangeId open_range(OpenRanges& ranges, const std::string& domain, const std::string& name);

  mutable std::mutex mutex_;
  std::map<std::string, StringHandle> string_handles_;
  std::vector<std::string> strings_;  // By handle - 1.
  RangeId last_id_ = 0;
  OpenRanges started_ranges_;
  std::map<pid_t, ThreadRanges> threads_;  // Only those with an open range.
};

}  // namespace gputlm

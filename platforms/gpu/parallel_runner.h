#pragma once

#include <utility>
#include <vector>

#include "platforms/gpu/preload_pipeline.h"

namespace gputlm {

/// Runs the windows of a GPU's SMs, all at the first tick of any of them in that window, and on a
/// team of host threads if there is one. The results do not depend on the number of threads.
///
/// `Unit` is Core, or has the same members for running ahead.
template <typename Unit>
class ParallelRunner {
 public:
  /// With fewer busy units than this, each runs its own window at its own tick.
  static constexpr std::size_t kMinBusyUnits = 4;

  /// `threads` must outlive the runner, unless it is null.
  explicit ParallelRunner(ThreadTeam* threads)
      : has_threads_(threads != nullptr), pipeline_(threads) {}
  ParallelRunner(const ParallelRunner&) = delete;
  ParallelRunner& operator=(const ParallelRunner&) = delete;

  void add_unit(Unit& unit) {
    entries_.push_back({&unit, {}});
    unit.set_window_callback([this](Cycles window_end) { run_window(window_end); });
  }

 private:
  struct Entry {
    Unit* unit;
    PreloadQueue fixed_state;  // Listed before its first window.
  };

  void run_window(Cycles window_end) {
    if (std::exchange(window_end_, window_end) == window_end) return;
    busy_.clear();
    for (Entry& entry : entries_) {
      if (entry.unit->can_run_ahead_to(window_end)) busy_.push_back(&entry);
    }
    if (busy_.size() < kMinBusyUnits) return;
    pipeline_.run_units<Unit::kPreloadLevelCount>(
        busy_.size(),
        [this](std::size_t index, PreloadQueue& queue) {
          preload_fixed_state(*busy_[index], queue);
        },
        [this](std::size_t index, unsigned level, PreloadQueue& queue) {
          busy_[index]->unit->preload_window(level, window_end_, queue);
        },
        [this](std::size_t index, PreloadQueue& queue) {
          busy_[index]->unit->run_ahead_to(window_end_, queue);
          // On the SystemC thread, it can publish while its state is still in the host's cache.
          if (!has_threads_) busy_[index]->unit->publish_window(window_end_);
        });
    if (!has_threads_) return;
    for (const Entry* entry : busy_) entry->unit->publish_window(window_end);
  }

  static void preload_fixed_state(Entry& entry, PreloadQueue& queue) {
    if (entry.fixed_state.size() == 0) entry.unit->list_fixed_state(entry.fixed_state);
    queue.append(entry.fixed_state);
  }

  bool has_threads_;
  PreloadPipeline pipeline_;
  std::vector<Entry> entries_;
  std::vector<Entry*> busy_;
  Cycles window_end_ = 0;
};

}  // namespace gputlm

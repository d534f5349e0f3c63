#pragma once

#include <algorithm>
#include <array>
#include <utility>

#include "modules/common/preload_queue.h"
#include "modules/common/queues.h"
#include "modules/isa/memory/warp_access.h"

namespace gputlm {

/// The L1's miss status holding registers. An entry stands for one request that returns data, and
/// lists its targets: the lanes of each warp's access that wait for it. An access completes when
/// all of its targets have been served.
class MshrTable {
 public:
  using Index = std::uint32_t;
  static constexpr Index kNone = ~Index{0};

  /// A warp's load or atomic that waits for responses.
  struct alignas(kHostLineBytes) PendingAccess {
    /// Copies the bytes of `lanes` from their line to their destination.
    void load_lanes(LaneMask lanes, const Byte* line) const {
      alignas(kHostLineBytes) std::array<Word, kMaxLanes> low;
      std::copy_n(offsets.begin(), kMaxLanes / 2, low.begin());
      if (lanes >> kMaxLanes / 2 != 0) std::copy(offsets.begin(), offsets.end(), low.begin());
      isa::load_lanes(destination, low.data(), isa::kWithinLine, lanes, line);
    }

    isa::Destination destination;
    std::uint64_t token;
    Cycles earliest_done_at;   // If it had hit.
    unsigned conflict_cycles;  // What bank conflicts add after its last response.
    unsigned target_count;
    std::array<std::uint8_t, kMaxLanes> offsets;  // The low byte of each lane's address.
  };

  /// `cache_slot` is what the response fills; the table only stores it and `line`.
  Index allocate_entry(Address line, Index cache_slot) {
    const Index entry = entries_.take();
    entries_[entry] = {{0, kNone, kNone}, line, cache_slot};
    return entry;
  }
  Address get_line(Index entry) const { return entries_[entry].line; }
  Index get_cache_slot(Index entry) const { return entries_[entry].cache_slot; }

  /// The caller then sets its two times, and adds at least one target.
  Index allocate_access(const isa::WarpAccess& access, std::uint64_t token) {
    const Index index = accesses_.take();
    PendingAccess& pending = accesses_[index];
    pending.destination = access.destination;
    pending.token = token;
    pending.target_count = 0;
    std::copy_n(access.low.begin(), kMaxLanes / 2, pending.offsets.begin());
    if (access.width > kMaxLanes / 2)
      std::copy(access.low.begin(), access.low.end(), pending.offsets.begin());
    return index;
  }
  PendingAccess& get_access(Index access) { return accesses_[access]; }

  /// Makes `lanes` of `access` wait for `entry`.
  void add_target(Index entry, Index access, LaneMask lanes) {
    MshrTarget& newest = entries_[entry].newest_target;
    if (newest.access == access) {
      newest.lanes |= lanes;
      return;
    }
    const Index older = newest.access != kNone ? older_targets_.take() : kNone;
    if (older != kNone) older_targets_[older] = newest;
    newest = {lanes, access, older};
    ++accesses_[access].target_count;
  }

  /// Releases `entry`, whose response arrives at `cycle`. For each target, newest first, it calls
  /// `serve(access, lanes)`, and then `complete(token, done_at)` if that was the access's last.
  /// `complete` may start new accesses.
  template <typename Serve, typename Complete>
  void release_entry(Index entry, Cycles cycle, Serve serve, Complete complete) {
    MshrTarget next = entries_[entry].newest_target;
    entries_.give_back(entry);
    while (next.access != kNone) {
      const MshrTarget target = std::exchange(next, {0, kNone, kNone});
      if (target.older != kNone) {
        next = older_targets_[target.older];
        older_targets_.give_back(target.older);
        preload_target(next);
      }
      PendingAccess& access = accesses_[target.access];
      serve(access, target.lanes);
      if (--access.target_count != 0) continue;
      accesses_.give_back(target.access);
      complete(access.token, std::max(access.earliest_done_at, cycle + access.conflict_cycles));
    }
  }

  // For loading into the host's cache. Each reads what the one before has loaded.

  void preload_free_lists(PreloadQueue& queue) const {
    for (const void* top : {entries_.get_free_list_top(), accesses_.get_free_list_top(),
                            older_targets_.get_free_list_top()})
      queue.add(top);
  }
  /// Calls `visit(token)` for the newest target of `entry`, if it has one.
  template <typename Visitor>
  void visit_newest_token(Index entry, Visitor visit) const {
    const Index access = entries_[entry].newest_target.access;
    if (access != kNone) visit(accesses_[access].token);
  }
  void preload_entry(Index entry, PreloadQueue& queue) const { queue.add(&entries_[entry]); }
  void preload_targets(Index entry, PreloadQueue& queue) const {
    const MshrTarget& newest = entries_[entry].newest_target;
    if (newest.access != kNone) queue.add(&accesses_[newest.access], sizeof(PendingAccess));
    if (newest.older != kNone) queue.add(&older_targets_[newest.older]);
  }
  void preload_destinations(Index entry) const {
    const MshrTarget& newest = entries_[entry].newest_target;
    if (newest.access == kNone) return;
    if (newest.older != kNone) preload_target(older_targets_[newest.older]);
    for (const Word* row : accesses_[newest.access].destination.rows) {
      if (row != nullptr)
        preload_range(row + lowest_bit(newest.lanes), row + highest_bit(newest.lanes) + 1);
    }
  }

 private:
  struct MshrTarget {
    LaneMask lanes;
    Index access;  // kNone in an entry with no target.
    Index older;   // In older_targets_.
  };
  struct alignas(kHostLineBytes / 2) MshrEntry {
    MshrTarget newest_target;
    Address line;
    Index cache_slot;
  };

  void preload_target(const MshrTarget& target) const {
    if (target.access != kNone) preload(&accesses_[target.access], sizeof(PendingAccess));
    if (target.older != kNone) preload(&older_targets_[target.older]);
  }

  Slab<MshrEntry> entries_;
  Slab<MshrTarget> older_targets_;
  Slab<PendingAccess> accesses_;
};

}  // namespace gputlm

#include "modules/sampling/lru_stack.h"

#include <algorithm>
#include <cmath>

#include "modules/common/page_table.h"

namespace gputlm {
namespace {

/// Replicas and uneven sets make the depth at which data is evicted uncertain. It is taken to lie
/// between these multiples of the L2's size.
constexpr double kMinEvictionDepth = 0.25;
constexpr double kMaxEvictionDepth = 1.25;
constexpr std::size_t kMaxEntryCount = 512;

/// The part of `range` between two fractions of its extent, in whole granules.
AddressRange slice_range(AddressRange range, double from, double to) {
  const auto get_address = [begin = range.begin, extent = range.end - range.begin](double share) {
    const auto offset = static_cast<Bytes>(static_cast<double>(extent) * share);
    return begin + std::min(extent, round_up(offset, PageTable::kGranuleBytes));
  };
  range.begin = get_address(from);
  range.end = get_address(to);
  return range;
}

}  // namespace

/// For data of which `depth` other bytes have been accessed more recently.
double LruStack::get_miss_ratio(double depth) const {
  return std::clamp((depth / std::max(1.0, l2_size_) - kMinEvictionDepth) /
                        (kMaxEvictionDepth - kMinEvictionDepth),
                    0.0, 1.0);
}

LruStack::Residency LruStack::get_residency(const AddressRange& range) const {
  Residency residency;
  double depth = 0;
  for (const Entry& entry : entries_) {
    const double bytes = entry.range.get_accessed_bytes();
    const Address begin = std::max(range.begin, entry.range.begin);
    const Address end = std::min(range.end, entry.range.end);
    if (begin < end) {
      const double share = static_cast<double>(end - begin) /
                           static_cast<double>(range.end - range.begin) *
                           std::min(1.0, entry.range.density / range.density) *
                           (1 - get_miss_ratio(depth + bytes / 2));
      residency.resident_share += share;
      residency.dirty_share += share * entry.dirty_share;
      residency.deferred_write_share += entry.has_deferred_write ? share : 0;
    }
    depth += bytes;
  }
  return residency;
}

CacheState LruStack::get_cache_state(const Footprint& footprint) const {
  CacheState state;
  double missed_bytes = 0;
  for (const AddressRange& range : footprint) {
    const double miss_ratio = std::max(0.0, 1 - get_residency(range).resident_share);
    if (range.is_read) state.ranges.push_back({range.get_accessed_bytes(), miss_ratio});
    missed_bytes += miss_ratio * range.get_accessed_bytes();
  }
  double depth = 0;
  for (const Entry& entry : entries_) {
    const double bytes = entry.range.get_accessed_bytes();
    const double center = depth + bytes / 2;
    state.written_back_bytes += bytes * entry.dirty_share *
                                (get_miss_ratio(center + missed_bytes) - get_miss_ratio(center));
    depth += bytes;
  }
  return state;
}

/// A launch traverses its ranges concurrently, so a large footprint is pushed in interleaved
/// slices. A range that many clusters share is accessed in full during each slice.
void LruStack::record_accesses(const Footprint& footprint, bool is_deferred) {
  constexpr double kSlicesPerL2 = 8;
  constexpr double kMaxSliceCount = 2 * kSlicesPerL2;  // Those before them leave no trace.
  if (l2_size_ == 0) return;
  const double slice_count =
      std::max(1.0, std::ceil(count_accessed_bytes(footprint) / l2_size_ * kSlicesPerL2));
  for (int remaining = static_cast<int>(std::min(slice_count, kMaxSliceCount)); remaining > 0;
       --remaining) {
    for (const AddressRange& range : footprint) {
      const bool is_shared =
          range.sharer_count >= slice_count && range.get_accessed_bytes() < l2_size_;
      const AddressRange slice = is_shared ? range
                                           : slice_range(range, 1 - remaining / slice_count,
                                                         1 - (remaining - 1) / slice_count);
      if (slice.begin < slice.end) push_range(slice, is_deferred);
    }
  }
  has_deferred_accesses_ |= is_deferred;
}

void LruStack::push_range(const AddressRange& range, bool is_deferred) {
  const Residency residency = get_residency(range);
  std::vector<Entry> entries{
      {range, range.is_written ? 1 : std::min(1.0, residency.dirty_share), is_deferred,
       is_deferred &&
           (range.is_written || residency.deferred_write_share > residency.resident_share / 2)}};
  double depth = range.get_accessed_bytes();
  const auto keep_part = [&](Entry entry, Address begin, Address end) {
    if (begin >= end) return;
    entry.range.begin = begin;
    entry.range.end = end;
    depth += entry.range.get_accessed_bytes();
    entries.push_back(entry);
  };
  for (const Entry& entry : entries_) {
    if (depth >= kMaxEvictionDepth * l2_size_ || entries.size() >= kMaxEntryCount) break;
    const AddressRange& old = entry.range;
    // A sparse access refreshes too little of a dense range to replace it.
    if (range.density < old.density / 2) {
      keep_part(entry, old.begin, old.end);
    } else {
      keep_part(entry, std::max(old.begin, range.end), old.end);
      keep_part(entry, old.begin, std::min(old.end, range.begin));
    }
  }
  entries_ = std::move(entries);
}

Footprint LruStack::take_deferred_accesses() {
  Footprint accesses;
  has_deferred_accesses_ = false;
  for (auto entry = entries_.rbegin(); entry != entries_.rend(); ++entry) {
    if (entry->has_deferred_write && !entry->range.is_written)
      accesses.emplace_back(entry->range).is_written = true;
    if (entry->is_deferred) accesses.push_back(entry->range);
    entry->is_deferred = entry->has_deferred_write = false;
  }
  return accesses;
}

}  // namespace gputlm

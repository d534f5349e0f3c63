#include "modules/sampling/copy_history.h"

#include <algorithm>
#include <utility>

#include "interconnect/tlm/ports.h"

namespace gputlm {
namespace {

/// Each entry counts as at least this footprint, which bounds the number of entries.
constexpr Bytes kMinEntryFootprint = 16 * kKiB;

}  // namespace

Bytes get_cache_footprint(const CopyMessage& copy, Bytes size) {
  const bool is_from_pattern = copy.from.side == CopyMessage::Side::kPattern;
  const Bytes pitch = std::max(copy.to.pitch, is_from_pattern ? 0 : copy.from.pitch);
  const Bytes row_footprint = std::clamp(pitch, copy.size, round_up(copy.size, kLineBytes));
  return size / copy.size * row_footprint + size % copy.size;
}

CopyHistory::Entry CopyHistory::make_entry(const CopyJob& job, Bytes size) {
  const auto get_interval = [&](const CopyMessage::Place& place) {
    if (place.side == CopyMessage::Side::kHost || place.side == CopyMessage::Side::kPattern)
      return Interval{};
    return Interval{get_copy_address(job.copy, place, job.offset),
                    get_copy_address(job.copy, place, job.offset + size - 1) + 1};
  };
  return {get_interval(job.copy.from), get_interval(job.copy.to),
          std::max(get_cache_footprint(job.copy, size) * count_sides_in_one_l2(job.copy),
                   kMinEntryFootprint)};
}

void CopyHistory::add_segment(const CopyJob& job, Bytes size, bool is_timed) {
  Entry& entry = entries_.emplace_back(make_entry(job, size));
  // A timed segment that follows deferred ones is replayed after them, or they would evict it.
  has_deferred_ranges_ |= !is_timed;
  if (has_deferred_ranges_)
    entry.deferred_ranges = job.ports->list_device_ranges(job.copy, job.offset, job.offset + size);
  footprint_ += entry.footprint;
  while (footprint_ - entries_.front().footprint >= capacity_) {
    footprint_ -= entries_.front().footprint;
    entries_.pop_front();
  }
}

bool CopyHistory::overlaps(const CopyJob& job, Bytes size) const {
  const Entry segment = make_entry(job, size);
  const auto overlaps_segment = [&segment](Interval other) {
    return (other.begin < segment.source.end && segment.source.begin < other.end) ||
           (other.begin < segment.destination.end && segment.destination.begin < other.end);
  };
  return std::any_of(entries_.begin(), entries_.end(), [&](const Entry& entry) {
    return overlaps_segment(entry.source) || overlaps_segment(entry.destination);
  });
}

void CopyHistory::warm_caches() {
  if (!std::exchange(has_deferred_ranges_, false)) return;
  std::vector<Byte> read_marks;
  std::vector<Byte> write_marks;
  for (Entry& entry : entries_) {
    for (const CopyPorts::Range& range : std::exchange(entry.deferred_ranges, {})) {
      const Bytes size = range.size + range.address % kLineBytes;
      std::vector<Byte>& data = range.is_write ? write_marks : read_marks;
      for (Bytes line = data.size(); line < size; line += kLineBytes) {
        data.resize(line + kLineBytes);
        data[line + (range.is_write ? kWarmModifiedMark : kWarmUnreplicatedMark)] = 1;
      }
      range.port->debug(kWarmCommand, line_of(range.address), data.data(), size);
    }
  }
}

}  // namespace gputlm

#include "modules/l2/untimed_access.h"

#include <algorithm>
#include <utility>

namespace gputlm {

UntimedAccess::UntimedAccess(const L2Config& config, L2Lines& lines, WritebackBuffer& writebacks,
                             ReplicaDirectory& replicas, RecordInitiator& to_memory)
    : config_(config),
      lines_(lines),
      writebacks_(writebacks),
      replicas_(replicas),
      to_memory_(to_memory) {}

void UntimedAccess::merge_cached_data(Payload& payload) {
  const Address begin = payload.get_address();
  const Address end = begin + payload.get_data_length();
  for (Address sector = begin - begin % kSectorBytes; sector < end; sector += kSectorBytes) {
    const Address first = std::max(sector, begin);
    const Bytes size = std::min(sector + kSectorBytes, end) - first;
    const auto merge = [&](Byte* line) {
      Byte* data = payload.get_data_ptr() + (first - begin);
      if (payload.is_read()) std::memcpy(data, line + first % kLineBytes, size);
      if (payload.is_write()) std::memcpy(line + first % kLineBytes, data, size);
    };
    writebacks_.for_each_copy(sector, payload.is_write(), merge);
    const L2Lines::Slot slot = lines_.peek(line_of(sector));
    if (slot == L2Lines::kNoSlot) {
      // The line's other sectors need no tag lookup either.
      if (writebacks_.is_empty()) sector = line_of(sector) + kLineBytes - kSectorBytes;
      continue;
    }
    L2LineState& state = lines_.state(slot);
    const SectorMask mask = sectors_touched(sector, 1);
    if (payload.is_write() && (state.fetching & ~state.valid & mask) != 0) {
      // The fetch may bring older data, and is ignored if the sector is valid by then.
      transfer_sectors(tlm::TLM_READ_COMMAND, slot, mask);
      state.valid |= mask;
    }
    if ((state.valid & mask) != 0) merge(lines_.data(slot));
  }
}

void UntimedAccess::warm_lines(const Payload& payload) {
  const Byte* const modified = payload.get_data_ptr();
  if (modified == nullptr) return;
  const Address begin = payload.get_address();
  const Address end = begin + payload.get_data_length();
  for (Address line = round_up(begin, kLineBytes); line < end; line += kLineBytes)
    lines_.preload_set(line);
  for (Address line = round_up(begin, kLineBytes); line < end; line += kLineBytes)
    warm_line(line, modified + (line - begin), end - line);
}

/// `marks` is the part of a kWarmCommand's data from the start of `line` on.
void UntimedAccess::warm_line(Address line, const Byte* marks, Bytes mark_count) {
  const bool is_modified = marks[kWarmModifiedMark] != 0;
  SectorMask sectors = low_bits(kSectorsPerLine);
  for (Bytes index = kWarmUnusedMark; index < std::min(mark_count, kLineBytes);
       index += kSectorBytes) {
    if (marks[index] != 0) sectors &= ~bit(index / kSectorBytes);
  }
  if (!is_modified) sectors = widen_sectors(sectors, config_.fetch_size);
  if (sectors == 0 || writebacks_.contains(line)) return;
  L2Lines::Slot slot = lines_.find(line);
  if (slot == L2Lines::kNoSlot) slot = allocate_way(line);
  if (slot == L2Lines::kNoSlot || !lines_.state(slot).can_be_evicted()) return;
  if (lines_.has_short_lines())
    lines_.evict_until_fits(slot, sectors, [this](L2Lines::Slot victim) { write_back(victim); });
  L2LineState& state = lines_.state(slot);
  transfer_sectors(tlm::TLM_READ_COMMAND, slot,
                   sectors & ~std::exchange(state.valid, state.valid | sectors));
  if (!is_modified && mark_count > kWarmUnreplicatedMark && marks[kWarmUnreplicatedMark] != 0)
    return;
  if (!is_modified) return replicas_.warm_replica(line, state);
  state.replica_partitions = 0;
  if (config_.write_policy == L2Config::kWriteBack) state.dirty |= sectors;
}

L2Lines::Slot UntimedAccess::allocate_way(Address line) {
  return lines_.allocate_way(line, {}, [this](L2Lines::Slot victim) { write_back(victim); });
}

void UntimedAccess::write_back(L2Lines::Slot slot) {
  transfer_sectors(tlm::TLM_WRITE_COMMAND, slot, lines_.state(slot).dirty);
}

void UntimedAccess::transfer_sectors(tlm::tlm_command command, L2Lines::Slot slot,
                                     SectorMask sectors) {
  if (to_memory_.get_target_storage() != nullptr) return;
  for (SectorMask run = 0; sectors != 0; sectors &= ~run) {
    run = get_aligned_run(sectors);
    const Bytes offset = lowest_bit(run) * kSectorBytes;
    to_memory_.debug(command, lines_.address(slot) + offset, lines_.data(slot) + offset,
                     count_sectors(run) * kSectorBytes);
  }
}

}  // namespace gputlm

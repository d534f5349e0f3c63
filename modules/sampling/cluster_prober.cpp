#include "modules/sampling/cluster_prober.h"

#include <algorithm>
#include <utility>

namespace gputlm {

Bytes ClusterProber::Granule::count_line_bytes() const {
  Bytes bytes = 0;
  for (unsigned sectors = use.sectors; sectors != 0; sectors >>= kSectorsPerLine)
    bytes += (sectors & low_bits(kSectorsPerLine)) != 0 ? kLineBytes : 0;
  return bytes;
}

ClusterProber::ClusterProber(const PageTable& pages, isa::UntimedMemory::Backing& physical_memory)
    : physical_memory_(physical_memory), memory_(pages, *this) {}

std::optional<ClusterProber::Probe> ClusterProber::probe_cluster(
    const Grid& grid, std::uint64_t cluster, std::uint64_t max_warp_instructions) {
  const std::pair key(grid.launch.kernel().name, max_warp_instructions);
  const auto retry = retry_counts_.find(key);
  if (retry != retry_counts_.end() && !is_power_of_two(++retry->second)) return std::nullopt;
  const bool has_finished = run_cluster(grid, cluster, max_warp_instructions);
  overlay_ = {};
  const auto uses = std::exchange(uses_, {});
  Probe probe = std::exchange(probe_, {});
  if (!has_finished) {
    if (probe.retired.warp_instructions >= max_warp_instructions) retry_counts_.emplace(key, 0);
    return std::nullopt;
  }
  retry_counts_.erase(key);
  for (const auto& [address, use] : uses) probe.granules.push_back({address, use});
  std::sort(
      probe.granules.begin(), probe.granules.end(),
      [](const Granule& first, const Granule& second) { return first.address < second.address; });
  return probe;
}

/// Returns whether the cluster finished.
bool ClusterProber::run_cluster(const Grid& grid, std::uint64_t cluster,
                                std::uint64_t max_warp_instructions) {
  using State = isa::FunctionalGrid::State;
  const unsigned cluster_size = grid.launch.blocks_per_cluster();
  isa::SystemCalls system_calls(memory_);
  // The overlay keeps the local memory of these slots apart from that of the SMs' warps.
  RangeAllocator warp_slots;
  warp_slots.add_range(0, std::uint64_t{cluster_size} * grid.launch.warps_per_block());
  isa::FunctionalGrid blocks(
      grid.launch, cluster_size, {memory_, system_calls, warp_slots},
      isa::FunctionalGrid::Blocks{cluster * cluster_size, (cluster + 1) * cluster_size});
  State state = State::kRunning;
  try {
    while (blocks.retired().warp_instructions < max_warp_instructions) {
      const std::uint64_t steady_before = blocks.retired().steady;
      state = blocks.run_a_while();
      if (!is_advancing(blocks, state, steady_before)) break;
    }
  } catch (const isa::Fault&) {
    // Unless probing out of order caused the fault, the block raises it again when it runs.
    return false;
  }
  probe_.retired = blocks.retired();
  return state == State::kFinished;
}

void ClusterProber::transfer(bool writes, Address address, Byte* bytes, Bytes size) {
  if (!writes) physical_memory_.transfer(false, address, bytes, size);
  for (Address line = line_of(address); line < address + size; line += kLineBytes) {
    if (!writes && overlay_.count(line) == 0) continue;
    OverlayLine& overlay = overlay_[line];
    const Address end = std::min(line + kLineBytes, address + size);
    for (Address byte = std::max(line, address); byte < end; ++byte) {
      if (writes) {
        overlay.bytes[byte - line] = bytes[byte - address];
        overlay.is_written[byte - line] = true;
      } else if (overlay.is_written[byte - line]) {
        bytes[byte - address] = overlay.bytes[byte - line];
      }
    }
  }
}

void ClusterProber::record_virtual_use(Address address, isa::UntimedMemory::GranuleUse use) {
  isa::UntimedMemory::GranuleUse& total = uses_.try_emplace(address, use).first->second;
  total.is_read |= use.is_read;
  total.sectors |= use.sectors;
  total.written_lines |= use.written_lines;
  probe_.written_bytes += count_bits(use.written_lines) * kLineBytes;
}

}  // namespace gputlm

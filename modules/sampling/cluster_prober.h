#pragma once

#include <array>
#include <map>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "modules/command_processor/grid.h"
#include "modules/isa/execution/functional.h"

namespace gputlm {

/// Whether `blocks`, which a turn has left in `state`, did more than poll. Warps that wait for each
/// other also poll, but then some of them retire other instructions.
inline bool is_advancing(const isa::FunctionalGrid& blocks, isa::FunctionalGrid::State state,
                         std::uint64_t steady_before) {
  return state == isa::FunctionalGrid::State::kRunning ||
         (state == isa::FunctionalGrid::State::kPolling &&
          blocks.retired().steady != steady_before);
}

/// Executes one cluster of a grid functionally, to observe it. Its writes go to a copy-on-write
/// overlay, so memory, caches and the kernel's printf output stay unchanged.
class ClusterProber : private isa::UntimedMemory::Backing {
 public:
  struct Granule {
    Address address;  // Virtual.
    isa::UntimedMemory::GranuleUse use;

    Bytes count_line_bytes() const;
  };
  struct Probe {
    isa::Retired retired;
    std::vector<Granule> granules;  // Each that it accessed in device memory, by address.
    Bytes written_bytes = 0;        // In whole lines.
  };

  /// `pages` and `physical_memory` must outlive the prober.
  ClusterProber(const PageTable& pages, isa::UntimedMemory::Backing& physical_memory);

  /// Returns nullopt if the cluster faults, waits for another cluster, or does not finish within
  /// `max_warp_instructions`. After the last, it retries that kernel only at doubling intervals.
  std::optional<Probe> probe_cluster(const Grid& grid, std::uint64_t cluster,
                                     std::uint64_t max_warp_instructions);

 private:
  bool run_cluster(const Grid& grid, std::uint64_t cluster, std::uint64_t max_warp_instructions);
  Byte* direct(Address /*address*/) override { return nullptr; }
  void transfer(bool writes, Address address, Byte* bytes, Bytes size) override;
  void record_virtual_use(Address address, isa::UntimedMemory::GranuleUse use) override;

  isa::UntimedMemory::Backing& physical_memory_;
  isa::UntimedMemory memory_;
  Probe probe_;
  struct OverlayLine {
    std::array<Byte, kLineBytes> bytes;
    std::array<bool, kLineBytes> is_written;
  };
  std::unordered_map<Address, OverlayLine> overlay_;                  // By physical address.
  std::unordered_map<Address, isa::UntimedMemory::GranuleUse> uses_;  // By virtual granule.
  /// By kernel name and instruction limit: the probes requested since one reached that limit.
  std::map<std::pair<std::string, std::uint64_t>, std::uint64_t> retry_counts_;
};

}  // namespace gputlm

#pragma once

#include <fmt/core.h>

#include <algorithm>

#include "modules/command_processor/side_band.h"
#include "modules/common/error.h"
#include "modules/common/sparse_bytes.h"

namespace gputlm::launch_file {

/// Reads `size` allocated bytes at the virtual `address` of an idle GPU, in no simulated time.
inline SparseBytes take_snapshot(SideBand& gpu, Address address, Bytes size) {
  constexpr Bytes kBlockBytes = 256 * kKiB;
  SparseBytes bytes(size);
  std::string block;
  for (Bytes offset = 0; offset < size; offset += kBlockBytes) {
    block.resize(std::min(kBlockBytes, size - offset));
    if (!gpu.read_untimed(address + offset, reinterpret_cast<Byte*>(block.data()), block.size()))
      throw SimulationError(
          fmt::format("the allocation of {} bytes at {:#x} is not mapped in the GPU's page table",
                      size, address));
    bytes.write(offset, block);
  }
  return bytes;
}

}  // namespace gputlm::launch_file

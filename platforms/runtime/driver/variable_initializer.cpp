#include "platforms/runtime/driver/variable_initializer.h"

#include <algorithm>

#include "modules/common/error.h"

namespace gputlm {
namespace {

constexpr Bytes kClearChunkBytes = kMiB;
/// An allocation and its guard take at least this, so a smaller gap contains no other allocation.
constexpr Bytes kMinAllocationPitch = 2 * DeviceAllocator::kAlignment;
/// PCIe transfers about this many zeros within the latency of a separate copy.
constexpr Bytes kMaxCopyGapBytes = 16 * kKiB;

/// False too if the memory cannot be read, as an external one without debug transport cannot.
bool is_zeroed(SideBand& gpu, Address address, Bytes size) {
  std::vector<Byte> bytes(size);
  try {
    return gpu.read_untimed(address, bytes.data(), size) && bytes[0] == 0 &&
           std::equal(bytes.begin() + 1, bytes.end(), bytes.begin());
  } catch (const SimulationError&) {
    return false;
  }
}

}  // namespace

VariableInitializer::VariableInitializer(Streams& streams, Memory& memory, StreamId stream)
    : streams_(streams), memory_(memory), stream_(stream) {}

void VariableInitializer::add_variable(Address address, Bytes size,
                                       const std::vector<Byte>& leading_bytes) {
  // A new managed allocation holds zeros.
  const bool is_managed = memory_.find(address).kind == Memory::Kind::kManaged;
  const Bytes written_size =
      std::max<Bytes>(leading_bytes.size(), is_managed ? 0 : std::min(size, kClearChunkBytes));
  if (written_size == 0) return;
  if (written_size < size && !is_managed)
    large_zero_ranges_.push_back({address + written_size, address + size});
  if (is_managed || extents_.empty() || address - extents_.back().range.end >= kMinAllocationPitch)
    extents_.push_back({{address, address}});
  Extent& extent = extents_.back();
  extent.range.end = address + written_size;
  extent.needs_fill |= leading_bytes.size() < written_size;
  if (leading_bytes.empty()) return;
  std::vector<Copy>& copies = extent.copies;
  if (copies.empty() ||
      address - copies.back().address - copies.back().bytes.size() > kMaxCopyGapBytes)
    copies.push_back({address, {}});
  std::vector<Byte>& bytes = copies.back().bytes;
  bytes.resize(address - copies.back().address);
  bytes.insert(bytes.end(), leading_bytes.begin(), leading_bytes.end());
}

void VariableInitializer::write_variables() {
  if (extents_.empty()) return;
  streams_.as_one_submission([&] {
    for (const auto& [range, needs_fill, copies] : extents_) {
      if (needs_fill) memory_.fill(stream_, {range.begin}, 0, range.end - range.begin);
      // A staging buffer could still be in use by a copy that waits for a kernel.
      for (const auto& [address, bytes] : copies) {
        memory_.copy(stream_, {address}, {address_of(bytes.data())}, bytes.size(), 1,
                     Memory::Pageable::kInPlace);
      }
    }
  });
  streams_.synchronize(stream_);
  for (const Range range : large_zero_ranges_) clear_nonzero_chunks(range);
}

/// A fill is slow to simulate and makes memory resident on the host, so this fills only the chunks
/// in which a freed allocation has left data.
void VariableInitializer::clear_nonzero_chunks(Range range) {
  SideBand& gpu = streams_.side_band(streams_.gpu_of(stream_));
  for (Address address = range.begin; address < range.end; address += kClearChunkBytes) {
    const Bytes size = std::min(kClearChunkBytes, range.end - address);
    if (!is_zeroed(gpu, address, size)) memory_.fill(stream_, {address}, 0, size);
  }
  streams_.synchronize(stream_);
}

}  // namespace gputlm

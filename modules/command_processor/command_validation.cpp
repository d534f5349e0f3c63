#include "modules/command_processor/command_validation.h"

#include <fmt/core.h>

#include <algorithm>
#include <string>

#include "modules/common/error.h"
#include "modules/common/page_table.h"
#include "modules/isa/ptx/syntax.h"

namespace gputlm {
namespace {

constexpr unsigned kMaxWarpsPerBlock = 64;

/// Requires `size` bytes at `address`, and at `extra_rows` further multiples of `pitch`, to end at
/// or below `limit`. Addresses above those of the bus are internal to the GPU.
void validate_range(const char* field, Address limit, Address address, Bytes size,
                    std::uint64_t extra_rows = 0, Bytes pitch = 0) {
  if (address <= limit && size <= limit - address &&
      (pitch == 0 || extra_rows <= (limit - address - size) / pitch))
    return;
  throw SimulationError(fmt::format(
      "{}: {} bytes at {:#x}{} exceed the address limit {:#x}", field, size, address,
      extra_rows == 0 ? "" : fmt::format(" and {} more rows at pitch {}", extra_rows, pitch),
      limit));
}

void validate_alignment(const char* field, Address address, Bytes alignment) {
  if (address % alignment != 0)
    throw SimulationError(
        fmt::format("{} is {:#x}; expected a multiple of {:#x}", field, address, alignment));
}

std::string format_dimensions(const Dim3& size) {
  return fmt::format("({},{},{})", size.x, size.y, size.z);
}

}  // namespace

void validate_body_size(const CommandRing::Command& command, Bytes min_size) {
  if (command.body.size() < min_size)
    throw SimulationError(
        fmt::format("a command of kind {} has a body of {} bytes; expected at least {}",
                    static_cast<unsigned>(command.kind), command.body.size(), min_size));
}

void validate_command(const CopyCommand& command) {
  using Side = CopyMessage::Side;
  const CopyMessage& copy = command.copy;
  if (std::max(copy.to.side, copy.from.side) > Side::kPeer || copy.to.side == Side::kPattern) {
    throw SimulationError(
        fmt::format("Copy has target side {} and source side {}; expected 0 (device), 1 (host), 3 "
                    "(peer) or, only for the source, 2 (pattern)",
                    static_cast<unsigned>(copy.to.side), static_cast<unsigned>(copy.from.side)));
  }
  const auto validate_side = [&](const char* field, const CopyMessage::Place& place) {
    if (place.side == Side::kPattern || copy.rows == 0) return;
    const bool is_bus_address = place.side == Side::kHost && !place.physical;
    validate_range(field, bus::kManaged + (is_bus_address ? 0 : PageTable::kBusAperture),
                   place.address, copy.size, copy.rows - 1, place.pitch);
  };
  validate_side("Copy target", copy.to);
  validate_side("Copy source", copy.from);
}

void validate_command(const LoadCommand& command) {
  if (command.text_size == 0 || command.text_size > isa::ptx::kMaxPtxBytes)
    throw SimulationError(fmt::format("Load has {} bytes of PTX; expected 1 to {}",
                                      command.text_size, isa::ptx::kMaxPtxBytes));
  if (command.kernel / LoadCommand::kFirstKernel != 1)
    throw SimulationError(fmt::format("Load has kernel number {:#x}; expected {:#x} to 0xffffffff",
                                      command.kernel, LoadCommand::kFirstKernel));
  validate_range("Load text", bus::kManaged, command.text, command.text_size);
}

void validate_command(const MapCommand& command) {
  constexpr Address kEndAddress = PageTable::kFirstAddress + PageTable::kSpan;
  const Address address = command.virtual_address;
  validate_alignment("Map virtual address", address, PageTable::kPageBytes);
  if (command.pages != 0 && (!PageTable::covers(address) ||
                             command.pages > (kEndAddress - address) / PageTable::kPageBytes)) {
    throw SimulationError(
        fmt::format("Map has {} pages at virtual address {:#x}; expected pages from {:#x} to {:#x}",
                    command.pages, address, PageTable::kFirstAddress, kEndAddress));
  }
  if (command.physical_address == PageTable::kUnmapped) return;
  validate_alignment("Map physical address", command.physical_address, PageTable::kPageBytes);
  validate_range("Map physical pages", PageTable::kBusAperture + bus::kManaged,
                 command.physical_address, command.pages * PageTable::kPageBytes);
}

void validate_command(const MapHostCommand& command) {
  if (command.bus_address != PageTable::kUnmapped)
    validate_range("Map host", bus::kManaged + bit(bus::kWindowBits), command.bus_address,
                   command.size);
}

void validate_command(const SignalCommand& command) {
  validate_range("Signal", bus::kManaged, command.address, sizeof(Signal));
  validate_alignment("Signal address", command.address, sizeof(Signal));
}

void validate_command(const TextureCommand& command) {
  const isa::Texture& texture = command.texture;
  if (command.handle > isa::Texture::kMaxHandle)
    throw SimulationError(fmt::format("Texture has handle {}; expected at most {}", command.handle,
                                      isa::Texture::kMaxHandle));
  if (texture.channels == 0 || texture.is_valid()) return;
  throw SimulationError(fmt::format(
      "texture {} cannot be sampled: its size {}, {} channels of {} bytes, address {:#x}, pitch {} "
      "or filter mode is unsupported",
      command.handle, format_dimensions(texture.size), texture.channels, texture.channel_bytes,
      texture.address, texture.pitch));
}

void validate_launch(const LaunchCommand& command, const isa::Kernel& kernel, Bytes parameter_bytes,
                     const LaunchLimits& limits) {
  const auto reject = [&](const std::string& cause) {
    throw SimulationError(fmt::format("kernel {}: {}", kernel.name, cause));
  };
  if (command.timing > Timing::kSampleOnly)
    reject(fmt::format("the timing field is {}; expected 0 to {}",
                       static_cast<unsigned>(command.timing),
                       static_cast<unsigned>(Timing::kSampleOnly)));
  const Dim3 block = command.shape.block;
  const std::uint64_t max_threads =
      std::uint64_t{std::min(limits.warp_slots, kMaxWarpsPerBlock)} * kernel.warp_size;
  if (std::max({block.x, block.y, block.z}) > max_threads || block.volume() == 0 ||
      block.volume() > max_threads)
    reject(fmt::format("block dimensions {} give {} threads; expected 1 to {}",
                       format_dimensions(block), block.volume(), max_threads));
  if (!command.shape.has_whole_clusters(limits.max_cluster_blocks))
    reject(fmt::format(
        "cluster dimensions {} must give 1 to {} blocks and divide the grid dimensions {}",
        format_dimensions(command.shape.cluster), limits.max_cluster_blocks,
        format_dimensions(command.shape.grid)));
  if (parameter_bytes < kernel.parameter_bytes)
    reject(fmt::format("the launch has {} bytes of parameters; expected at least {}",
                       parameter_bytes, kernel.parameter_bytes));
  if (command.local_bytes < kernel.local_bytes)
    reject(fmt::format("the launch has {} bytes of local memory per thread; expected at least {}",
                       command.local_bytes, kernel.local_bytes));
}

}  // namespace gputlm

// The commands of the ring through which a driver talks to a GPU; doc/device.md has their layout.
// Each command names a queue. Those of one queue run in order, and queues run side by side.
#pragma once

#include <algorithm>
#include <cstdint>
#include <type_traits>

#include "interconnect/control_protocols.h"
#include "modules/command_processor/registers.h"
#include "modules/command_processor/timing.h"
#include "modules/isa/state/launch.h"

namespace gputlm {

enum class CommandKind : std::uint32_t {
  kMap,
  kClaim,
  kMapHost,
  kClearFault,
  kCopy,
  kLaunch,
  kSignal,
  kWait,
  kReside,
  kLoad,
  kFlush,
  kTexture
};

using QueueId = std::uint32_t;
/// Its commands run as they arrive, before any later command. It cannot copy, load, launch, flush
/// or wait.
inline constexpr QueueId kImmediateQueue = 0;

struct CommandHeader {
  CommandKind kind;
  QueueId queue;
  std::uint32_t size;  // Of what follows.
};

struct MapCommand {
  static constexpr CommandKind kKind = CommandKind::kMap;
  Address virtual_address;
  Address physical_address;  // PageTable::kUnmapped to unmap.
  std::uint64_t pages;
};

/// Says which bytes of the mapped pages are allocated.
struct ClaimCommand {
  static constexpr CommandKind kKind = CommandKind::kClaim;
  Address address;
  Bytes size;
  std::uint64_t allocated;
};

/// Lets kernels reach host memory.
struct MapHostCommand {
  static constexpr CommandKind kKind = CommandKind::kMapHost;
  Address virtual_address;
  Bytes size;
  Address bus_address;  // Within bus::kManaged for managed memory; PageTable::kUnmapped to unmap.
};

/// Tells the MMU where managed pages are.
struct ResideCommand {
  static constexpr CommandKind kKind = CommandKind::kReside;
  Address bus_address;
  Bytes size;
  Address frame;  // PageTable::kUnmapped if they are elsewhere.
};

/// After a fault, copies, loads and launches are skipped until this.
struct ClearFaultCommand {
  static constexpr CommandKind kKind = CommandKind::kClearFault;
};

/// Holds its queue until another has completed `commands` commands.
struct WaitCommand {
  static constexpr CommandKind kKind = CommandKind::kWait;
  std::uint64_t queue;
  std::uint64_t commands;
};

struct CopyCommand {
  static constexpr CommandKind kKind = CommandKind::kCopy;
  CopyMessage copy;
};

/// Reads PTX from the host, and decodes one of its kernels, whose name follows.
struct LoadCommand {
  static constexpr CommandKind kKind = CommandKind::kLoad;
  /// Numbers below this are of kernels that a driver has put in SideBand::kernels.
  static constexpr std::uint32_t kFirstKernel = 0x8000'0000;
  std::uint64_t kernel;  // The number by which launches will know it.
  Address text;
  Bytes text_size;
  Address variables;  // Allocated device memory for the module's variables, if it has any.
  Bytes variables_size;
};

/// Writes all of the L2's dirty data to memory.
struct FlushCommand {
  static constexpr CommandKind kKind = CommandKind::kFlush;
  std::uint64_t invalidates;  // Unless zero, the L2 is then emptied.
};

/// Says what a handle stands for, in the instructions that start from now on.
struct TextureCommand {
  static constexpr CommandKind kKind = CommandKind::kTexture;
  std::uint64_t handle;
  isa::Texture texture;
};

/// The kernel's parameters follow.
struct LaunchCommand {
  static constexpr CommandKind kKind = CommandKind::kLaunch;
  std::uint32_t kernel;  // Of a LoadCommand, or an index in SideBand::kernels.
  isa::LaunchShape shape;
  std::uint32_t is_prepared;  // Unless zero, it starts as a node of a graph does.
  Timing timing;
  Address local_memory;
  Bytes local_bytes;  // Of each thread; the same for kernels that may run together.
  Address grid_workspace;
  std::int64_t priority;  // Blocks with lower numbers are placed first.
};

/// Writes a Signal to host memory, or to another GPU's Register::kRelease.
struct SignalCommand {
  static constexpr CommandKind kKind = CommandKind::kSignal;
  Address address;
  std::uint64_t value;
};

/// A command as the ring holds it.
template <typename Body>
std::vector<Byte> encode(QueueId queue, const Body& body, const std::vector<Byte>& tail = {}) {
  static_assert(std::is_trivially_copyable_v<Body>);
  const CommandHeader header{Body::kKind, queue,
                             static_cast<std::uint32_t>(sizeof(body) + tail.size())};
  std::vector<Byte> bytes(sizeof(header) + header.size);
  std::memcpy(bytes.data(), &header, sizeof(header));
  std::memcpy(&bytes[sizeof(header)], &body, sizeof(body));
  std::copy(tail.begin(), tail.end(), bytes.begin() + sizeof(header) + sizeof(body));
  return bytes;
}

struct Signal {
  std::uint64_t value;
  Picoseconds time;  // When every earlier command had finished.
};

}  // namespace gputlm

// The state spaces, and their windows in the generic address space.
#pragma once

#include <cstdint>

#include "modules/common/types.h"

namespace gputlm::isa {

/// kCluster is the shared memory of any block of a cluster, and kRays the RT core's window.
enum class Space : std::uint8_t { kGeneric, kGlobal, kShared, kLocal, kParameter, kCluster, kRays };

/// Generic addresses whose upper word is one of these lie in shared or local memory, among
/// the kernel's parameters, or in the RT core's window.
inline constexpr Word kSharedWindow = 0x1f00;
inline constexpr Word kLocalWindow = 0x1f01;
inline constexpr Word kParameterWindow = 0x1f02;
inline constexpr Word kRayWindow = 0x1f03;

/// Above these bits, an address in shared memory has the rank of a block in its cluster.
inline constexpr unsigned kSharedOffsetBits = 24;
inline constexpr Word kSharedOffsetMask = (1 << kSharedOffsetBits) - 1;
inline constexpr unsigned kMaxClusterBlocks = 16;

}  // namespace gputlm::isa

// The GPUs that a program sees, and their ordinals.
#pragma once

#include <array>
#include <vector>

#include "modules/common/bus_map.h"

namespace gputlm::cuda {

using Uuid = std::array<Byte, 16>;
Uuid get_uuid(GpuIndex gpu);

/// The GPU of each ordinal. `list` is the value of CUDA_VISIBLE_DEVICES, or null if it is unset.
/// Its entries are indices or unique prefixes of "GPU-<uuid>". As in CUDA, an invalid entry ends
/// the list, and a repeated one empties it.
std::vector<GpuIndex> parse_visible_devices(const char* list, GpuIndex gpu_count);

}  // namespace gputlm::cuda

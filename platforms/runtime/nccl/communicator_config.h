// A communicator's settings, from ncclConfig_t and the NCCL_* environment variables.
#pragma once

#include <tuple>

#include "platforms/config/config.h"
#include "platforms/runtime/nccl/include/nccl.h"

namespace gputlm::nccl {

/// The settings that determine kernel launches. All ranks of a communicator must have the same.
struct KernelConfig {
  static constexpr unsigned kMaxChannels = 64;

  unsigned min_channels = 1;
  unsigned max_channels = kMaxChannels;
  unsigned cluster_size = 0;                            // In blocks; 0 and 1 mean no clusters.
  NcclConfig::Algorithm algorithm = NcclConfig::kAuto;  // kAuto defers to nccl.algorithm.

  bool operator==(const KernelConfig& other) const {
    return std::tie(min_channels, max_channels, cluster_size, algorithm) ==
           std::tie(other.min_channels, other.max_channels, other.cluster_size, other.algorithm);
  }
};

struct CommunicatorConfig {
  bool is_blocking = true;
  bool shares_with_split = false;
  bool shares_with_shrink = false;
  KernelConfig kernel;
};

/// `config` may be null, or from the header of another NCCL version. Environment variables override
/// its fields. Throws a Failure that names a field or variable that is invalid or unsupported.
CommunicatorConfig parse_communicator_config(const ncclConfig_t* config);

}  // namespace gputlm::nccl

#pragma once

#include "modules/common/param.h"
#include "modules/isa/ir/address_space.h"

namespace gputlm {

struct ClusterNetworkConfig : ParamGroup {
  Param max_blocks{
      this,
      "max_blocks",
      Unit::kCount,
      1,
      {1, isa::kMaxClusterBlocks},
      "Maximum blocks in a thread block cluster; with 1 the GPU has no cluster network"};
  Param latency{this,
                "latency",
                Unit::kCycles,
                73,
                {1, 10000},
                "Latency of the cluster network from one SM to another; an upper bound of the SMs' "
                "run-ahead window"};
  Param width{this, "width",        Unit::kBytes,
              16,   {1, 64 * kKiB}, "Bytes per cycle that one SM sends into the cluster network"};

  bool exists() const { return max_blocks > 1; }
};

}  // namespace gputlm

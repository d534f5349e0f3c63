#pragma once

#include "modules/common/param.h"

namespace gputlm {

struct TextureUnitConfig : ParamGroup {
  Param rate{this,
             "rate",
             Unit::kCount,
             4,
             {1, kMaxLanes},
             "Samples per cycle of an SM's texture unit, with point or bilinear filtering"};
  Param texel_width{this,
                    "texel_width",
                    Unit::kBytes,
                    8,
                    {1, 16},
                    "Bytes of a texel that the texture unit processes per pass; filtering takes at "
                    "least one pass per 32-bit channel, doubled for a 3D texture"};
  Param latency{
      this, "latency",  Unit::kCycles,
      80,   {1, 10000}, "Texture unit latency from the last filter pass to a dependent issue"};
  Param filter_latency{this,          "filter_latency",
                       Unit::kCycles, 7,
                       {0, 10000},    "Latency that linear filtering adds to texture.latency"};
  Param queue{this,
              "queue",
              Unit::kCount,
              64,
              {1, 4096},
              "Capacity of the texture unit's queue of instructions that wait for their texels"};
};

}  // namespace gputlm

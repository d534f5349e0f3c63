#pragma once

#include "modules/common/param.h"

namespace gputlm {

struct RtCoreConfig : ParamGroup {
  static constexpr Range kRate{1, 1024};
  static constexpr Range kLatency{1, 10000};

  Param ray_slots{
      this,         "ray_slots",
      Unit::kCount, 0,
      {0, 65536},   "Rays that one RT core traverses concurrently; with 0 the GPU has no RT cores"};
  Param box_tests{
      this, "box_tests", Unit::kCount,
      4,    kRate,       "Ray-box tests that an RT core starts per cycle; a BVH node takes four"};
  Param box_latency{
      this,
      "box_latency",
      Unit::kCycles,
      12,
      kLatency,
      "RT core latency from the start of a BVH node's last box test to the ray's next read"};
  Param triangle_tests{this,         "triangle_tests",
                       Unit::kCount, 1,
                       kRate,        "Ray-triangle tests that an RT core starts per cycle"};
  Param triangle_latency{
      this,          "triangle_latency",
      Unit::kCycles, 24,
      kLatency,      "RT core latency from the start of a triangle test to the ray's next read"};
  Param latency{this,
                "latency",
                Unit::kCycles,
                20,
                kLatency,
                "RT core latency to set up a ray in its slot, and again to return a warp's hits"};

  bool exists() const { return ray_slots != 0; }
};

}  // namespace gputlm

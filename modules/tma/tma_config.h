#pragma once

#include "modules/common/param.h"

namespace gputlm {

struct TmaConfig : ParamGroup {
  Param width{this,
              "width",
              Unit::kBytes,
              0,
              {0, kLineBytes},
              "Bytes per cycle that an SM's tensor memory accelerator (TMA) requests or sends; "
              "with 0 the GPU has no TMA"};
  Param latency{this, "latency",  Unit::kCycles,
                30,   {1, 10000}, "TMA latency from the issue of a bulk copy to its first request"};
  Param setup{
      this,
      "setup",
      Unit::kCycles,
      8,
      {0, 10000},
      "Idle cycles of the TMA between the last request of one bulk copy and the first of the next"};
  Param requests{
      this,         "requests",
      Unit::kCount, 512,
      {1, 65536},   "Maximum outstanding requests of one TMA, each for at most one 128-byte line"};
  Param maps{this, "maps",    Unit::kCount,
             16,   {1, 1024}, "Entries in the TMA's cache of tensor maps"};
};

}  // namespace gputlm

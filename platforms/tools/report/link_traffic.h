#pragma once

#include <string>
#include <vector>

#include "interconnect/link/link.h"
#include "platforms/system/fabric.h"

namespace gputlm {

/// One direction of a link, over a whole run.
struct LinkTraffic {
  std::string from;
  std::string to;
  const Fabric::Connection* connection;
  const Link::Stats* stats;
  Picoseconds busy_time;
};
std::vector<LinkTraffic> link_traffic(const Fabric* fabric);

}  // namespace gputlm

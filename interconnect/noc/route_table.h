#pragma once

#include <vector>

#include "modules/common/bus_map.h"

namespace gputlm {

/// A router's ports towards each window of the bus. Where there are several, addresses are striped
/// over them, so that accesses to one address stay in order.
struct RouteTable {
  /// By window. A port stands here once for each link that it has.
  std::vector<std::vector<unsigned>> ports;
  /// Differs between routers, or each tier would repeat the choice of the one before.
  unsigned salt = 0;

  /// Returns Router::kNowhere if no port leads to the window of `address`.
  unsigned port_for(Address address, Bytes size) const;
};

/// The NVLink ports of a GPU. A port is all the links to one other chip.
struct NvLinkPorts {
  unsigned port_count = 0;
  RouteTable routes{};
};

}  // namespace gputlm

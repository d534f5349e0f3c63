#include "interconnect/noc/route_table.h"

#include <algorithm>

#include "interconnect/noc/router.h"

namespace gputlm {

unsigned RouteTable::port_for(Address address, Bytes size) const {
  constexpr unsigned kMinStripeBits = 8;
  const unsigned window = bus::window_of(address);
  if (window >= ports.size() || ports[window].empty()) return Router::kNowhere;
  // Were a stripe shorter than the transfers, a stream of them would skip some ports.
  const unsigned bits = std::max(kMinStripeBits, highest_bit(size | 1));
  const Address salted = address + (Address{salt} << 34);
  return ports[window][interleave(salted, ports[window].size(), bits).target];
}

}  // namespace gputlm

#include "platforms/tools/report/link_traffic.h"

namespace gputlm {

std::vector<LinkTraffic> link_traffic(const Fabric* fabric) {
  std::vector<LinkTraffic> all;
  if (fabric == nullptr) return all;
  for (const Fabric::Connection& connection : fabric->connections()) {
    const auto add = [&](Node from, Node to, const Link::Direction& way) {
      all.push_back(
          {from.name(), to.name(), &connection, &way.stats(), way.load().busy_ps.value()});
    };
    add(connection.edge.first, connection.edge.second, connection.link->down);
    add(connection.edge.second, connection.edge.first, connection.link->up);
  }
  return all;
}

}  // namespace gputlm

#pragma once

#include <string>
#include <utility>
#include <vector>

namespace gputlm {

/// The utilisation of one GPU's units over time.
struct ActivitySeries {
  /// For each name, the utilisation from 0 to 1 in each interval. Names that were always idle are
  /// left out.
  using Utilizations = std::vector<std::pair<std::string, std::vector<double>>>;

  unsigned device = 0;
  std::vector<double> times_ns;  // The start of the first interval, and then the end of each.
  Utilizations units;
  Utilizations ports;  // Each direction of each link.
};

}  // namespace gputlm

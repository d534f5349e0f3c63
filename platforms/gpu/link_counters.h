// The counters of a GPU's PCIe and NVLink ports, whether the link is ours or external.
#pragma once

#include <string>

#include "interconnect/link/link.h"
#include "platforms/gpu/counter_totals.h"

namespace gputlm {

/// Of one direction of a link.
struct LinkCounters {
  const Link::Stats& stats;
  const Link::Load& load;
};

/// The section of the Link::Load of one direction of a port. All NVLinks to one chip are one port.
std::string get_port_section(bool is_nvlink, unsigned port, bool is_outward);

void add_link_counters(CounterTotals& totals, bool is_nvlink, unsigned port, LinkCounters outward,
                       LinkCounters inward);

/// Counts the transactions that `outward` and `inward` see, as the packets that a link of `format`
/// would carry. The monitors own the counters.
void count_external_link(CounterTotals& totals, bool is_nvlink, unsigned port,
                         const LinkFormat& format, Monitors& outward, Monitors& inward);

}  // namespace gputlm

// Counts at our side of the sockets of an external memory or L2 slice, so that bandwidth, limiter
// and energy are reported as for our own. The sockets' monitors own the counters.
#pragma once

#include "interconnect/tlm/ports.h"
#include "platforms/gpu/build_context.h"

namespace gputlm {

/// Counts the transactions of `port` as those of a DRAM channel.
void count_external_memory(const BuildContext& context, InitiatorPort& port);
/// Counts the sectors that `crossbar_output` carries. Which of them hit is unknown.
void count_external_l2(const BuildContext& context, InitiatorPort& crossbar_output);

}  // namespace gputlm

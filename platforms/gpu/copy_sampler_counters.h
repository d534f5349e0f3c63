#pragma once

#include "platforms/gpu/counter_totals.h"

namespace gputlm {

class CopySampler;

/// Lets `sampler` read and extrapolate a GPU's `counters`, which must have the sections l2 and dram
/// and must outlive the simulation. `dram_bytes_per_cycle` is the GPU's peak DRAM bandwidth.
void register_counters(CopySampler& sampler, CounterTotals& counters, double dram_bytes_per_cycle);

}  // namespace gputlm

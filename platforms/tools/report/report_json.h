#pragma once

#include "modules/common/types.h"
#include "platforms/gpu/counter_totals.h"
#include "platforms/tools/json/json.h"
#include "platforms/tools/report/cost.h"

namespace gputlm {

class Fabric;
class Gpu;
struct KernelRecord;

inline double nanoseconds(Picoseconds time) { return static_cast<double>(time) / kNanosecond; }

// Parts of the statistics, which the report has too.
Json config_json(const Config& config);
Json counters_json(const Gpu& gpu, const CounterTotals::Values& values);
/// `counters` is an object such as counters_json returns, and must outlive the result.
Sample make_sample(const Config& config, const Json& counters, Cycles cycles,
                   std::uint64_t warp_instructions);
/// The sample's counters, with the metrics added.
Json with_metrics(Json counters, const Sample& sample);
/// What a launch is like, as opposed to what it did.
Json launch_json(const Gpu& gpu, const KernelRecord& record);
/// Adds the object of counters `more` to `total`. They need not have the same keys.
void add_counters(Json& total, const Json& more);
Json links_json(const Fabric* fabric);
Json breakdown_json(const Breakdown& parts);

}  // namespace gputlm

#include "platforms/gpu/copy_sampler_counters.h"

#include "modules/sampling/copy_sampler.h"

namespace gputlm {

void register_counters(CopySampler& sampler, CounterTotals& counters, double dram_bytes_per_cycle) {
  const std::size_t written_back = counters.index_of("l2.sectors_written_back").value();
  const std::size_t dram_written = counters.index_of("dram.bytes_written").value();
  // The write-backs that are queued in front of DRAM count as written.
  const auto read = [=, &counters] {
    CounterTotals::Values values = counters.read();
    values[dram_written] = values[written_back] * kSectorBytes;
    return values;
  };
  // The copy engines count every byte, and the Fabric registers the counters of links.
  const auto add_estimate = [&counters](std::size_t index, std::uint64_t count) {
    if (counters.is_of_kernels(index)) counters.add_estimate(index, count);
  };
  sampler.get_gpu_counters().add_source({read, add_estimate});
  sampler.add_backlog_probe([=, &counters] {
    const CounterTotals::Values values = counters.read();
    const auto queued_bytes =
        static_cast<std::int64_t>(values[written_back] * kSectorBytes - values[dram_written]);
    return static_cast<double>(queued_bytes) / dram_bytes_per_cycle;
  });
}

}  // namespace gputlm

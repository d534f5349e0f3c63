#include "platforms/tools/report/sample.h"

#include "platforms/gpu/gpu.h"

namespace gputlm {

Sample sample_of(const Gpu& gpu, const CounterTotals::Values& values, Cycles cycles,
                 std::uint64_t warp_instructions) {
  const auto counter = [&gpu, &values](std::string_view key) {
    const std::size_t index = gpu.counters().index_of(key).value_or(values.size());
    return index < values.size() ? values[index] : 0;
  };
  return {gpu.config(), counter, cycles, warp_instructions};
}

}  // namespace gputlm

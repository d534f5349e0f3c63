#pragma once

#include <fmt/core.h>

#include <numeric>
#include <optional>

#include "platforms/config/config_file.h"
#include "platforms/system/system.h"
#include "platforms/tools/report/metrics.h"
#include "platforms/tools/report/sample.h"
#include "testbenches/support/bench.h"
#include "testbenches/support/ptx.h"

namespace gputlm::test {

/// A few SMs and a small L2, so that a bench is quick and its data reaches DRAM.
inline Config small_config() {
  Config config = load_config("a100");
  for (const char* setting : {"sm.count=4", "dram.channels=3", "dram.size=8MiB", "l2.size=192KiB"})
    config.assign(setting);
  return config;
}

/// A whole System, built at first use from `config` and `options`.
class SystemBench : public testing::Test {
 protected:
  void build() {
    system.emplace("system", config, options);
    for (unsigned channel = 0; options.leaves_out(Part::kMemory) && channel < config.dram.channels;
         ++channel) {
      const PlainMemory::Timing timing{sc_core::sc_time(3, sc_core::SC_NS),
                                       sc_core::sc_time(57.3, sc_core::SC_NS)};
      system->gpu.memory_socket(channel).bind(
          memories
              .emplace_back(("memory" + std::to_string(channel)).c_str(),
                            system->gpu.channel_capacity(), PlainMemory::Style::kFourPhases, timing)
              .socket);
    }
  }

  /// Copies `data` in, runs `body` with a thread for each of its first `threads` words, and copies
  /// it out.
  std::vector<Word> run(const std::string& body, std::vector<Word> data, Word threads,
                        Word block = 256) {
    if (!system) build();
    Driver& driver = system->driver;
    const Bytes size = data.size() * sizeof(Word);
    const Address address = *driver.memory.allocate(size);
    driver.memory.copy_to_device(address, data.data(), size);
    driver.launch({driver.function(driver.load_ptx({{module_with(body), "test.ptx"}}), "k"),
                   {{threads / block}, {block}},
                   bytes_of(address)});
    driver.memory.copy_to_host(data.data(), address, size);
    return data;
  }

  /// Adds the first third of the data to the second, into the third. Returns the wrong sums.
  unsigned vector_add(Word count) {
    std::vector<Word> data(std::size_t{3} * count);
    std::iota(data.begin(), data.end(), 0);
    data = run(fmt::format("ld.global.u32 %r0, [%own]; ld.global.u32 %r1, [%own+{}]; add.u32 %r0, "
                           "%r0, %r1; st.global.u32 [%own+{}], %r0;",
                           4 * count, 8 * count),
               std::move(data), count);
    unsigned wrong = 0;
    for (Word i = 0; i < count; ++i) wrong += data[2 * count + i] != 2 * i + count ? 1 : 0;
    return wrong;
  }

  void use_small_foreign_memory() {
    config = small_config();
    options.leave_out(Part::kMemory);
    build();
  }
  std::uint64_t counter(const std::string& key) const {
    const CounterTotals& counters = system->gpu.counters();
    return counters.read()[counters.index_of(key).value()];
  }
  Sample last_kernel() const {
    const KernelRecord& record = system->gpu.records().back();
    return sample_of(system->gpu, record.counters, record.end - record.start,
                     record.retired.warp_instructions);
  }

  Config config = load_config("a100");
  GpuOptions options;
  std::optional<System> system;
  std::deque<PlainMemory> memories;
};

}  // namespace gputlm::test

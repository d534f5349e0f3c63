// The parts of the driver that load modules, route copies and validate launches.
#include "modules/isa/ptx/source.h"
#include "platforms/runtime/driver/copy_scheduler.h"
#include "platforms/runtime/driver/launch_validation.h"
#include "platforms/runtime/driver/module_loader.h"
#include "testbenches/support/system_bench.h"

namespace gputlm::test {
namespace {

using Endpoint = CopyScheduler::Endpoint;

class TwoGpus : public SystemBench {
 protected:
  Driver& build_driver() {
    config = small_config();
    config.assign("system.gpus=2");
    config.assign("host.staging=4KiB");
    build();
    return system->driver;
  }
  Endpoint allocate(Bytes size, GpuIndex gpu) {
    return {Endpoint::Kind::kDevice, *driver.memory.allocate(size, gpu), 0, gpu};
  }

  Driver& driver = build_driver();
  ModuleLoader loader{driver.streams, driver.memory, config};
  CopyScheduler scheduler{system->host, driver.streams, config.host,
                          [](Address /*address*/, Bytes /*size*/) { ADD_FAILURE(); }};
};
using ModuleLoaderTest = TwoGpus;
using CopySchedulerTest = TwoGpus;

TEST_F(ModuleLoaderTest, CopiesShareOnlyManagedVariables) {
  const std::string ptx =
      module_with("", ".global .u32 v = 7; .global .attribute(.managed) .u32 m = 9;");
  Driver::Module& first = loader.load({isa::ptx::link_sources({{ptx, "test.ptx"}})}, 0, {});
  Driver::Module& second = loader.load_copy(first, 1);
  const Address managed = Driver::variable(first, "m")->address;
  const Address global = Driver::variable(second, "v")->address;
  EXPECT_EQ(Driver::variable(second, "m")->address, managed);
  EXPECT_EQ(driver.memory.find(global).gpu, 1);
  Word value = 0;
  driver.memory.copy_to_host(&value, global, sizeof(value));
  EXPECT_EQ(value, 7);

  const Driver::Function function = loader.get_function(first, "k");
  EXPECT_EQ(loader.get_function(first, "k").kernel, function.kernel);
  EXPECT_EQ(loader.find_module(function), &first);
  loader.unload_all(0);
  EXPECT_EQ(loader.find_module(function), nullptr);
  EXPECT_EQ(driver.memory.find(managed).kind, Memory::Kind::kManaged);
  loader.unload(second);
  EXPECT_EQ(driver.memory.find(managed).kind, Memory::Kind::kPageable);
}

TEST_F(ModuleLoaderTest, AModuleWithoutVariablesLoadsInNoSimulatedTime) {
  const double start_seconds = sc_core::sc_time_stamp().to_seconds();
  loader.load({isa::ptx::link_sources({{module_with(""), "test.ptx"}})}, 0, {});
  EXPECT_EQ(sc_core::sc_time_stamp().to_seconds(), start_seconds);
}

TEST_F(ModuleLoaderTest, ManyVariablesShareCommandsAndLeaveOtherAllocationsIntact) {
  // Freeing every other allocation leaves stale data between live ones, where variables then go.
  constexpr unsigned kAllocationCount = 64;
  constexpr unsigned kVariableCount = 1000;
  constexpr Word kPattern = 0x55555555;
  std::vector<Address> allocations;
  for (unsigned index = 0; index < kAllocationCount; ++index) {
    allocations.push_back(*driver.memory.allocate(2 * sizeof(Word)));
    driver.memory.fill(Streams::kDefault, {allocations.back()}, kPattern, 2 * sizeof(Word));
  }
  driver.streams.synchronize();
  for (unsigned index = 0; index < kAllocationCount; index += 2)
    driver.memory.free(allocations[index]);

  const auto get_initial_value = [](unsigned index) {
    return index < 100 && index % 3 ? index : 0;
  };
  std::string variables;
  for (unsigned index = 0; index < kVariableCount; ++index) {
    const Word value = get_initial_value(index);
    variables += ".global .u32 v" + std::to_string(index) + "[2]" +
                 (value != 0 ? " = {" + std::to_string(value) + "};" : ";");
  }
  const double start_seconds = sc_core::sc_time_stamp().to_seconds();
  const Driver::Module& module =
      loader.load({isa::ptx::link_sources({{module_with("", variables), "test.ptx"}})}, 0, {});
  // Separate commands would take about 1 us per variable.
  EXPECT_LT(sc_core::sc_time_stamp().to_seconds() - start_seconds, kVariableCount * 0.1e-6);

  const auto read_words = [&](Address address) {
    std::vector<Word> words(2);
    driver.memory.copy_to_host(words.data(), address, 2 * sizeof(Word));
    return words;
  };
  EXPECT_EQ(Driver::variable(module, "v0")->address, allocations[0]);
  for (unsigned index = 0; index < 120; ++index) {
    EXPECT_THAT(read_words(Driver::variable(module, "v" + std::to_string(index))->address),
                testing::ElementsAre(get_initial_value(index), 0));
  }
  for (unsigned index = 1; index < kAllocationCount; index += 2)
    EXPECT_THAT(read_words(allocations[index]), testing::Each(kPattern));
}

TEST_F(CopySchedulerTest, StagesChunksToAGpuBetweenGpusAndBack) {
  constexpr Bytes kSize = 10 * kKiB;  // Two and a half staging buffers.
  std::vector<Word> source(kSize / sizeof(Word));
  std::iota(source.begin(), source.end(), 1);
  std::vector<Word> result(source.size());
  const Endpoint path[] = {{Endpoint::Kind::kPageable, address_of(source.data())},
                           allocate(kSize, 0),
                           allocate(kSize, 1),
                           {Endpoint::Kind::kPageable, address_of(result.data())}};
  for (unsigned hop = 0; hop < 3; ++hop)
    scheduler.copy(Streams::kDefault, {path[hop + 1], path[hop], kSize, 1}, {true, false, false});
  EXPECT_EQ(result, source);
}

TEST_F(CopySchedulerTest, WithoutStagingACopyOnlyEnqueues) {
  const Endpoint device = allocate(sizeof(Word), 1);
  Word result = 0;
  const Endpoint host{Endpoint::Kind::kPageable, address_of(&result)};
  scheduler.fill(Streams::kDefault, device, 5, sizeof(Word), 1);
  scheduler.copy(Streams::kDefault, {host, device, sizeof(Word), 1}, {false, false, false});
  EXPECT_EQ(result, 0);
  driver.streams.synchronize();
  EXPECT_EQ(result, 5);
  EXPECT_THAT([&] { scheduler.fill(Streams::kDefault, host, 0, sizeof(Word), 1); },
              fails_with<InputError>("cannot fill pageable memory"));
}

TEST(LaunchValidation, NamesTheValueAndItsLimit) {
  const Config config = load_config("h100");
  isa::Kernel kernel = kernel_with("");
  const auto get_error = [&](const isa::LaunchShape& shape, bool is_cooperative = false) {
    try {
      validate_launch({{0, &kernel, 0}, shape, {}, is_cooperative}, config);
      return std::string();
    } catch (const LaunchError& error) {
      return std::string(error.what());
    }
  };
  using testing::HasSubstr;
  EXPECT_EQ(get_error({{264}, {1024}}, true), "");
  EXPECT_THAT(get_error({{265}, {1024}}, true), HasSubstr("has 265 blocks; at most 264"));
  EXPECT_THAT(get_error({{1}, {64, 32}}),
              HasSubstr("(64,32,1) give 2048 threads; expected 1 to 1024"));
  EXPECT_THAT(get_error({{3}, {32}, 0, -1, {2}}), HasSubstr("(2,1,1) do not divide grid"));
  kernel.cluster.max_blocks = 2;
  EXPECT_THAT(get_error({{4}, {32}, 0, -1, {4}}), HasSubstr("at most 2 (.maxclusterrank)"));
  kernel.required_block = {64};
  EXPECT_THAT(get_error({{1}, {32}}), HasSubstr("are (32,1,1); expected (64,1,1) (.reqntid)"));
}

}  // namespace
}  // namespace gputlm::test

#include <fmt/core.h>

#include <map>

#include "testbenches/support/command.h"

namespace gputlm::test {
namespace {

using testing::HasSubstr;

/// Four leaves of four GPUs, under two spines.
constexpr const char* kTwoTiers = R"(extends = "a100"
[nvlink]
switch_ports = 72
[topology]
nvlink = [
  { from = "gpu0-3", to = "nvswitch0", links = 12 },
  { from = "gpu4-7", to = "nvswitch1", links = 12 },
  { from = "gpu8-11", to = "nvswitch2", links = 12 },
  { from = "gpu12-15", to = "nvswitch3", links = 12 },
  { from = "nvswitch0-3", to = "nvswitch4-5", links = 3 },
]
pcie = [
  { from = "host", to = "pcie_switch4-5" },
  { from = "pcie_switch4", to = "pcie_switch0-1" },
  { from = "pcie_switch5", to = "pcie_switch2-3" },
  { from = "pcie_switch0", to = "gpu0-3" },
  { from = "pcie_switch1", to = "gpu4-7" },
  { from = "pcie_switch2", to = "gpu8-11" },
  { from = "pcie_switch3", to = "gpu12-15", lanes = 8, generation = 3 },
])";
/// Two groups of four, in which some pairs have no NVLink.
constexpr const char* kCubeMesh = R"(extends = "v100"
[topology]
nvlink = [
  { from = "gpu0-3", to = "gpu0-3" },
  { from = "gpu4-7", to = "gpu4-7" },
  { from = "gpu0", to = "gpu4", links = 2 },
  { from = "gpu1", to = "gpu5", links = 2 },
  { from = "gpu2", to = "gpu6", links = 2 },
  { from = "gpu3", to = "gpu7", links = 2 },
])";

class MultiGpu : public CudaTest {
 protected:
  MultiGpu() {
    write("two_tiers.toml", kTwoTiers);
    write("cube_mesh.toml", kCubeMesh);
  }
  Result run(const std::string& options, const std::string& name,
             const std::string& arguments = "") const {
    Result result =
        gputlm(fmt::format("run --stats s.json {} -- {} {}", options, program(name), arguments));
    EXPECT_EQ(result.status, 0) << options << result.out << result.err;
    return result;
  }
  double microseconds(const std::string& options, const std::string& kind, int repeats,
                      std::size_t size) const {
    const std::string out = run(options, "links", fmt::format("{} {} {}", kind, repeats, size)).out;
    return std::stod(out.substr(out.find(' ')));
  }
  double gb_per_s(const std::string& options, const std::string& kind,
                  std::size_t size = 32 << 20) const {
    return static_cast<double>(size) / microseconds(options, kind, 1, size) / 1e3;
  }
  /// A counter, summed over the links whose names start so.
  double traffic(const std::string& from, const std::string& to,
                 const char* counter = "data_bytes") const {
    double total = 0;
    const nlohmann::json json = statistics("s.json");
    for (const nlohmann::json& link : json["links"]) {
      if (link["from"].get<std::string>().rfind(from, 0) == 0 &&
          link["to"].get<std::string>().rfind(to, 0) == 0)
        total += link["counters"][counter].get<double>();
    }
    return total;
  }
};

// The measured figures are in doc/multi-gpu.md, with their sources.

TEST_F(MultiGpu, CopiesFromTheHostRunAsMeasured) {
  EXPECT_NEAR(gb_per_s("", "h2d"), 26, 0.05 * 26);
  EXPECT_NEAR(gb_per_s("--gpu h100", "h2d"), 55, 0.05 * 55);
  EXPECT_NEAR(gb_per_s("--set pcie.generation=5", "h2d"), 55, 0.05 * 55);
  EXPECT_NEAR(gb_per_s("--gpu v100", "h2d"), 12.4, 0.05 * 12.4);
  EXPECT_NEAR(gb_per_s("--gpu v100", "d2h"), 13.2, 0.05 * 13.2);
}

TEST_F(MultiGpu, SmallCopiesToTheHostGainFromBeingPosted) {
  EXPECT_NEAR(microseconds("--gpu v100", "h2d", 100, 20'000), 20 / 4.6, 0.15 * 20 / 4.6);
  EXPECT_NEAR(microseconds("--gpu v100", "d2h", 100, 20'000), 20 / 6.3, 0.15 * 20 / 6.3);
}

TEST_F(MultiGpu, TheSlowestPartSetsTheRateOfACopy) {
  constexpr std::size_t kSize = 16 << 20;
  EXPECT_NEAR(gb_per_s("--set pcie.generation=6", "h2d"), 118.0 * 256 / 268, 4);
  EXPECT_NEAR(gb_per_s("--set pcie.lanes=4", "h2d", kSize), 26.7 / 4, 0.1);
  EXPECT_NEAR(gb_per_s("--set host.memory_bandwidth=10GB/s", "d2h", kSize), 10, 0.3);
  EXPECT_NEAR(gb_per_s("--set host.copy_bandwidth=8GB/s", "pageable", kSize), 8, 0.3);
}

TEST_F(MultiGpu, PeerCopiesRunAsMeasured) {
  EXPECT_NEAR(gb_per_s("--gpu dgx-h100", "peer"), 376, 0.05 * 376);
  EXPECT_NEAR(gb_per_s("--gpu dgx-a100", "peer"), 274, 0.05 * 274);
  EXPECT_NEAR(traffic("nvswitch4", "gpu1"), (33 << 20) / 6.0, 1 << 16);
}

TEST_F(MultiGpu, WithoutPeerAccessACopyGoesThroughTheHost) {
  constexpr std::size_t kSize = 8 << 20;
  EXPECT_LT(gb_per_s("--gpu dgx-a100", "staged", kSize), 26);
  EXPECT_EQ(traffic("nvswitch", "gpu"), 0);
  EXPECT_GT(traffic("pcie_switch0", "host"), kSize);
  // With it, two cards on one switch leave the uplink alone.
  EXPECT_GT(gb_per_s("--gpu pcie-server", "peer", kSize), 25);
  EXPECT_LT(traffic("pcie_switch0", "host"), 1000);
}

TEST_F(MultiGpu, AnAllReduceRunsAsMeasured) {
  EXPECT_NEAR(microseconds("--gpu dgx-a100", "all_reduce", 1, 4 << 20), 112, 0.15 * 112);
}

TEST_F(MultiGpu, AnAllReduceIsBoundByTheLinksThatItShares) {
  constexpr std::size_t kSize = 1 << 20;
  const std::string machine = "--gpu pcie-server --set nccl.algorithm=ring";
  const double on_each_link = 2.0 * 7 / 8 * kSize;
  EXPECT_GT(microseconds(machine + " --set pcie.lanes=1", "all_reduce", 1, kSize),
            on_each_link / 1.97e3);
  EXPECT_NEAR(traffic("pcie_switch0", "host"), 2 * on_each_link, 0.02 * on_each_link);
  EXPECT_GT(traffic("gpu", "pcie_switch", "busy_ns"), 8 * 2 * on_each_link / 1.97);
}

TEST_F(MultiGpu, RingsStayOnDirectLinksAndBothSpinesAreUsed) {
  microseconds("--gpu cube_mesh.toml", "all_reduce", 1, 1 << 20);
  EXPECT_LT(traffic("gpu", "host"), 1 << 16);
  microseconds("--gpu two_tiers.toml --set nccl.algorithm=ring", "all_reduce", 1, 1 << 19);
  for (const char* spine : {"nvswitch4", "nvswitch5"})
    EXPECT_NEAR(traffic(spine, "nvswitch"), 2 * 2 * (2.0 * 15 / 16 * (1 << 19)), 1 << 19) << spine;
}

TEST_F(MultiGpu, EveryTypeAndReductionIsExact) {
  for (const std::string mode : {"timed", "functional"})
    EXPECT_EQ(run("--set system.gpus=4 --mode " + mode, "collectives", "types").out, "PASS\n");
}

TEST_F(MultiGpu, ManagedMemoryMigratesOnFaults) {
  std::map<std::string, double> times;
  std::istringstream lines(run("--set system.gpus=2", "migration").out);
  for (std::string name; lines >> name;) lines >> times[name];
  constexpr double kOverPcie = (4 << 20) / 26.7e3;
  for (const char* name : {"resident", "prefetched"}) EXPECT_LT(times.at(name), 10) << name;
  for (const char* name : {"read_by_host", "sent_to_host", "no_room"})
    EXPECT_GT(times.at(name), kOverPcie + 20) << name;
  EXPECT_THAT(times.at("untouched"), testing::AllOf(testing::Gt(20), testing::Lt(kOverPcie)));
  EXPECT_EQ(traffic("nvswitch", "gpu1"), 4 << 20);
  EXPECT_EQ(statistics("s.json")["kernels"][0]["metrics"]["mmu.page_faults"], 64);
}

TEST_F(MultiGpu, ManagedMemoryMayExceedTheDevices) {
  EXPECT_THAT(run("--set dram.size=4MiB", "migration", "6").out, HasSubstr("PASS"));
  // Each pass evicts what the next begins with.
  EXPECT_EQ(statistics("s.json")["kernels"][1]["metrics"]["mmu.page_faults"], 96);
}

TEST_F(MultiGpu, TrainingOverlapsItsAllReduceWithCompute) {
  const double serial = std::stod(run("--set system.gpus=2", "data_parallel", "128 serial").out);
  const Result result = run("--set system.gpus=2", "data_parallel");
  EXPECT_LT(std::stod(result.out), 0.9 * serial);
  EXPECT_THAT(result.err, HasSubstr("busiest links"));
  EXPECT_THAT(result.err, HasSubstr("NVLink x"));
  std::map<int, int> overlapped;
  const nlohmann::json json = statistics("s.json");
  for (const nlohmann::json& kernel : json["kernels"]) {
    if (kernel["name"] == "nccl_all_reduce_ring_avg_f32")
      overlapped[kernel["device"]] += kernel["overlapped"] ? 1 : 0;
  }
  EXPECT_THAT(overlapped, testing::ElementsAre(testing::Pair(0, testing::Ge(2)),
                                               testing::Pair(1, testing::Ge(2))));
}

TEST_F(MultiGpu, IdleGpusChangeNothingButTheEnergy) {
  run("", "bfs");
  nlohmann::json alone = statistics("s.json")["totals"];
  run("--set system.gpus=8 --set system.fabric=pcie", "bfs");
  const nlohmann::json among_eight = statistics("s.json")["totals"];
  EXPECT_GT(among_eight["energy_nj"]["total"], alone["energy_nj"]["total"]);
  alone["energy_nj"] = among_eight["energy_nj"];
  EXPECT_EQ(among_eight, alone);
}

TEST_F(MultiGpu, RacesBetweenGpusHaveTheSameOutcomeForAnyThreadCount) {
  for (const char* options :
       {"--set system.fabric=nvlink", "--set system.fabric=nvswitch",
        "--set system.fabric=nvlink --sample", "--set system.fabric=pcie --set l1.ideal=on"}) {
    const std::string machine = fmt::format("--set system.gpus=3 --set sm.count=2 {}", options);
    const std::string expected_output = run(machine, "device_races").out;
    EXPECT_THAT(expected_output, testing::EndsWith("PASS\n"));
    const nlohmann::json expected_statistics = statistics("s.json");
    EXPECT_EQ(run(machine + " --threads 3", "device_races").out, expected_output) << options;
    EXPECT_TRUE(statistics("s.json") == expected_statistics) << options;
  }
}

struct Machine {
  const char* name;
  const char* options;
};

class OnEachMachine : public MultiGpu, public testing::WithParamInterface<Machine> {};

TEST_P(OnEachMachine, ProgramsPassInBothModesAndForAnyWindowOrThreads) {
  const std::string options = GetParam().options;
  for (const char* name : {"peers", "collectives"}) {
    EXPECT_EQ(run(options + " --mode functional", name).out, "PASS\n");
    EXPECT_EQ(run(options, name).out, "PASS\n");
    const nlohmann::json first = statistics("s.json");
    for (const char* way : {" --window 1", " --threads 2"}) {
      run(options + way, name);
      EXPECT_TRUE(statistics("s.json") == first) << name << way;
    }
  }
}

INSTANTIATE_TEST_SUITE_P(
    Fabrics, OnEachMachine,
    testing::Values(Machine{"DgxA100", "--gpu dgx-a100"},
                    Machine{"DgxH100", "--gpu dgx-h100 --set nccl.algorithm=ring"},
                    Machine{"PcieServer", "--gpu pcie-server"},
                    Machine{"TwoTiers", "--gpu two_tiers.toml"},
                    Machine{"CubeMesh", "--gpu cube_mesh.toml"},
                    Machine{"ThreeWithManySlices",
                            "--set system.gpus=3 --set system.fabric=nvlink --set nccl.slice=4KiB "
                            "--set nccl.channels=2 --set nccl.algorithm=tree"},
                    Machine{"Starved",
                            "--set system.gpus=2 --set system.fabric=pcie --set sm.count=1 --set "
                            "sm.warp_size=64 --set pcie.tags=1 "
                            "--set pcie.buffer=256 --set pcie.latency=0ns --set hub.queue=1 --set "
                            "crossbar.queue=1 --set host.staging=4KiB"}),
    [](const testing::TestParamInfo<Machine>& info) { return info.param.name; });

}  // namespace
}  // namespace gputlm::test

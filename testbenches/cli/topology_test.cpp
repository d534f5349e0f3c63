#include "platforms/config/topology.h"

#include <fmt/core.h>

#include "platforms/config/config_file.h"
#include "testbenches/support/command.h"
#include "testbenches/support/exit_status.h"

namespace gputlm::test {
namespace {

using testing::HasSubstr;

Topology topology_of(const std::string& preset, std::initializer_list<const char*> settings = {}) {
  Config config = load_config(preset);
  for (const char* setting : settings) config.assign(setting);
  return Topology(config);
}

TEST(Topology, GeneratedOnesUseEveryPortThatTheyCan) {
  EXPECT_EQ(topology_of("a100", {"system.gpus=2", "system.fabric=nvlink"}).nvlinks_between(0, 1),
            12);
  EXPECT_EQ(topology_of("a100", {"system.gpus=4", "system.fabric=nvlink"}).nvlinks_between(1, 3),
            4);
  const Topology mesh = topology_of("a100", {"system.gpus=8", "system.fabric=nvlink"});
  EXPECT_EQ(mesh.nvlinks_between(0, 7), 2);
  EXPECT_EQ(mesh.nvlinks_between(0, 4), 1);
  EXPECT_EQ(topology_of("h100", {"system.gpus=16"}).nvlinks_between(3, 15), 18);
  EXPECT_EQ(topology_of("a100-pcie", {"system.gpus=2"}).nvlinks_between(0, 1), 0);
}

TEST(Topology, TheSystemKeysApplyToAWrittenOne) {
  EXPECT_EQ(topology_of("dgx-a100").nvlink().edges().size(), 48);
  EXPECT_EQ(topology_of("dgx-a100", {"system.gpus=3"}).nvlink().edges().size(), 18);
  EXPECT_EQ(topology_of("dgx-a100", {"system.fabric=nvlink"}).nvlink().edges().size(), 28);
  const Topology without = topology_of("dgx-a100", {"system.fabric=pcie"});
  EXPECT_EQ(without.nvlink().edges().size(), 0);
  EXPECT_EQ(without.pcie().distance({Node::kGpu, 0}, {Node::kGpu, 1}), 2);
  EXPECT_EQ(without.pcie().distance({Node::kGpu, 0}, {Node::kGpu, 2}), 4);
}

class TopologyFile : public CommandTest {
 protected:
  void expect_refusal(const std::string& links, const std::string& message) const {
    write("t.toml", "extends = 'a100'\n[topology]\n" + links);
    expect_error("config show t.toml", 2, message);
  }
};

TEST_F(TopologyFile, WhatShowPrintsLoadsAgain) {
  for (const std::string options :
       {"dgx-h100", "dgx-a100 --set system.gpus=2", "dgx-a100 --set system.fabric=pcie"}) {
    const std::string shown = expect_success(gputlm("config show " + options)).out;
    EXPECT_THAT(shown, HasSubstr("[[topology.pcie]]"));
    write("shown.toml", shown);
    EXPECT_EQ(expect_success(gputlm("config show shown.toml")).out, shown);
  }
}

TEST_F(TopologyFile, AnUnreachableGpuIsNamed) {
  expect_refusal(
      "pcie = [{from = 'host', to = ['gpu0', 'gpu2']}, {from = 'pcie_switch0', to = 'gpu3'}]",
      "gpu1, gpu3, pcie_switch0: unreachable from the host over PCIe");
  expect_refusal(
      "nvlink = [{from = 'gpu0-1', to = 'nvswitch0'}, {from = 'gpu2-3', to = 'nvswitch1'}]",
      "gpu2, gpu3: unreachable from gpu0 over NVLink");
  expect_refusal("nvlink = [{from = 'gpu0', to = 'gpu2'}]", "gpu1: unreachable over NVLink");
  expect_error("config show dgx-a100 --set system.gpus=9", 2, "gpu8: unreachable");
}

TEST_F(TopologyFile, MoreLinksThanPortsAreNamed) {
  expect_refusal("nvlink = [{from = 'gpu1', to = ['gpu0', 'gpu2'], links = 7}]",
                 "gpu1 (14 links): exceeds nvlink.ports=12");
  expect_refusal("nvlink = [{from = 'gpu0-3', to = 'nvswitch2', links = 10}]",
                 "nvswitch2 (40 links): exceeds nvlink.switch_ports=36");
  expect_refusal("pcie = [{from = 'pcie_switch0', to = ['host', 'gpu0-8']}]",
                 "pcie_switch0 (160 lanes): exceeds pcie.switch_lanes=144");
  expect_refusal("pcie = [{from = 'host', to = 'gpu0-1'}, {from = 'gpu0', to = 'gpu1'}]",
                 "gpu0 (2 links), gpu1 (2 links): a GPU has only one PCIe port");
  expect_error("config show --set system.gpus=14 --set system.fabric=nvlink", 2,
               "gpu13 (13 links): exceeds nvlink.ports=12");
}

TEST_F(TopologyFile, LoopsAreRefused) {
  expect_refusal(
      "pcie = [{from = 'host', to = ['gpu0', 'pcie_switch0-1']}, {from = 'pcie_switch0', to = "
      "'pcie_switch1'}]",
      "closes a loop");
  std::string ring;
  for (int i = 0; i < 5; ++i)
    ring +=
        fmt::format("{{from = 'nvswitch{0}', to = ['gpu{0}', 'nvswitch{1}']}},", i, (i + 1) % 5);
  expect_refusal("nvlink = [" + ring + "]", "could deadlock");
}

TEST_F(TopologyFile, MistakesAreLocated) {
  expect_refusal("pcie = [{from = 'host', to = 'gpu_0'}]",
                 "t.toml:3: 'gpu_0' is not one of host, gpuN, pcie_switchN");
  expect_refusal("nvlink = [{from = 'host', to = 'gpu0'}]", "'host' is not one of gpuN, nvswitchN");
  expect_refusal("nvlink = [{from = 'gpu0', to = 'gpu1-64'}]", "at most 63");
  expect_refusal("nvlink = [{from = 'gpu0', to = 'gpu1', link = 2}]", "did you mean 'links'?");
  expect_refusal("pcie = [{from = 'host', to = 'gpu0', generation = 7}]",
                 "'generation' must be from 3 to 6, but is 7");
  expect_refusal("nvlink = [{from = 'gpu0', to = 'gpu1'}]\n[system]\nfabric = 'nvswitch'",
                 "these links make system.fabric 'nvlink'");
}

}  // namespace
}  // namespace gputlm::test

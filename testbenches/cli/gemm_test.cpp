// The kernel templates behind cuBLAS and cuDNN, and the choice among them.
#include <fmt/core.h>

#include "testbenches/support/command.h"

namespace gputlm::test {
namespace {

using nlohmann::json;
using testing::HasSubstr;

class Gemm : public CommandTest {
 protected:
  void expect_correct_plans(const std::string& options, int seed, int case_count) const {
    const Result result =
        gputlm(fmt::format("run {} -- {} {} {}", options, program("gemm_plans"), seed, case_count));
    EXPECT_EQ(result.status, 0) << result.err;
    EXPECT_EQ(result.out, fmt::format("{0} of {0} cases are right\n", case_count));
  }

  /// The launches of one bf16 product of `shape`, which is "M N K".
  json list_launches(const std::string& options, const std::string& shape) const {
    const Result result =
        gputlm(fmt::format("run {} --isa ptx --mode functional --stats s.json -- {} {} 0 1",
                           options, program("linear_layer"), shape));
    EXPECT_EQ(result.status, 0) << result.err;
    return statistics("s.json")["kernels"];
  }
  std::string get_kernel_name(const std::string& options, const std::string& shape) const {
    return list_launches(options, shape).at(0)["name"];
  }
};

TEST_F(Gemm, RandomPlansAreCorrectOnAmpere) {
  expect_correct_plans("--gpu a100 --isa ptx --mode functional", 0, 40);
}

TEST_F(Gemm, RandomPlansAreCorrectOnHopper) {
  // With few SMs, each block of the wgmma template takes several tiles.
  expect_correct_plans("--gpu h100 --set sm.count=4 --set gpu.gpcs=2 --isa ptx --mode functional",
                       0, 60);
}

TEST_F(Gemm, RandomPlansAreCorrectWithLittleSharedMemoryOrWideWarps) {
  expect_correct_plans("--gpu gtx480 --mode functional", 0, 8);
  expect_correct_plans("--gpu mi100 --mode functional", 8, 8);
}

TEST_F(Gemm, TheTemplateFollowsTheConfiguredUnits) {
  const std::string shape = "128 256 128";
  EXPECT_THAT(get_kernel_name("--gpu h100", shape), HasSubstr("_wgmma_bf16_"));
  EXPECT_THAT(get_kernel_name("--gpu h100 --set tma.width=0B", shape), HasSubstr("_mma_bf16_"));
  EXPECT_THAT(get_kernel_name("--gpu h100 --set tensor.bf16_rate=0", shape),
              HasSubstr("_simt_bf16_"));
  EXPECT_THAT(get_kernel_name("--gpu a100", "1 2048 512"), HasSubstr("_skinny_bf16_"));
}

TEST_F(Gemm, MoreSmsGetMoreBlocks) {
  const auto count_blocks = [this](int sm_count) {
    const json grid =
        list_launches(fmt::format("--set sm.count={}", sm_count), "512 512 512").at(0)["grid"];
    return grid[0].get<int>() * grid[1].get<int>();
  };
  EXPECT_LE(count_blocks(8), 16);
  EXPECT_GE(count_blocks(108), 32);
}

TEST_F(Gemm, ALongKIsSplitOnlyIfSmsWouldBeIdle) {
  const json launches = list_launches("", "64 64 8192");
  ASSERT_EQ(launches.size(), 2);
  EXPECT_GT(launches[0]["grid"][1], 4);
  EXPECT_THAT(launches[1]["name"].get<std::string>(), HasSubstr("_reduce_"));
  EXPECT_EQ(list_launches("--set sm.count=1 --set gpu.gpcs=1", "256 256 2048").size(), 1);
}

}  // namespace
}  // namespace gputlm::test

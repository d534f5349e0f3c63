// Our cuDNN, through a program that is compiled against NVIDIA's headers.
#include <fmt/core.h>

#include "testbenches/support/command.h"

namespace gputlm::test {
namespace {

using testing::HasSubstr;
using testing::StartsWith;

class Cudnn : public CudaTest {
 protected:
  void SetUp() override {
    CudaTest::SetUp();
    if (!IsSkipped() && !has_program("cudnn_calls")) GTEST_SKIP() << "there is no cudnn.h";
  }

  /// Runs a suite of cudnn_calls, which must pass. Returns its standard error.
  std::string run_suite(const std::string& options, const std::string& arguments,
                        const std::string& environment = "") const {
    const Result result =
        shell(fmt::format(R"({} "$GPUTLM" run --stats s.json {} -- {} {})", environment, options,
                          program("cudnn_calls"), arguments));
    EXPECT_EQ(result.out, "PASS\n") << result.err;
    EXPECT_EQ(result.status, 0);
    return result.err;
  }

  /// The kernels of the last run whose names contain `text`.
  std::vector<nlohmann::json> find_kernels(const std::string& text) const {
    std::vector<nlohmann::json> kernels;
    const nlohmann::json json = statistics("s.json");
    for (const nlohmann::json& kernel : json["kernels"]) {
      if (kernel["name"].get<std::string>().find(text) != std::string::npos)
        kernels.push_back(kernel);
    }
    return kernels;
  }

  /// With these options, a new kernel needs neither ptxas nor nvdisasm.
  const std::string functional_options = " --isa ptx --mode functional";
};

TEST_F(Cudnn, ConvolutionsMatchTheHostReference) {
  int seed = 0;
  for (const std::string gpu : {"a100", "h100"}) {
    for (const char* direction : {"forward", "backward_data", "backward_filter"}) {
      run_suite("--gpu " + gpu + functional_options,
                fmt::format("{} --seed {} --cases 80", direction, seed += 1000));
    }
  }
}

TEST_F(Cudnn, BatchNormMatchesTheHostReference) {
  run_suite("--gpu a100" + functional_options, "batch_norm --seed 1000 --cases 50");
  run_suite("--gpu h100" + functional_options, "batch_norm --seed 2000 --cases 50");
  for (const char* variant : {"training_partial", "backward_map", "statistics", "add_relu", "blend",
                              "_nhwc_x8", "_nhwc_x1", "_nchw_x4", "_nchw_x1", "_f64_"})
    EXPECT_FALSE(find_kernels(variant).empty()) << variant;
}

TEST_F(Cudnn, BiasCallsMatchTheHostReference) {
  run_suite(functional_options, "bias --cases 60");
  for (const char* variant : {"add_bias", "add_tensor", "bias_gradient_merge"})
    EXPECT_FALSE(find_kernels(variant).empty()) << variant;
}

TEST_F(Cudnn, RejectedCallsAreNamed) {
  const std::string messages = run_suite(functional_options, "contracts");
  EXPECT_THAT(messages, HasSubstr("warning: cudnnCreateRNNDescriptor is not supported\n"));
  EXPECT_THAT(messages,
              HasSubstr("warning: cudnnBackendFinalize: CUDNN_POINTWISE_TANH_FWD is not"));
}

TEST_F(Cudnn, TheEnvironmentCanDisableTf32) {
  run_suite(functional_options, "forward --cases 40");
  EXPECT_FALSE(find_kernels("tf32").empty());
  run_suite(functional_options, "forward --cases 40", "NVIDIA_TF32_OVERRIDE=0");
  EXPECT_TRUE(find_kernels("tf32").empty());
}

TEST_F(Cudnn, BatchNormGridsFollowTheSmCount) {
  const auto count_blocks = [&](int sm_count) {
    run_suite(fmt::format("--set sm.count={}{}", sm_count, functional_options), "layer");
    return find_kernels("training_partial").at(0)["grid"][1].get<int>();
  };
  EXPECT_EQ(count_blocks(2), 2 * count_blocks(1));
}

TEST_F(Cudnn, ALayerRunsTimedFromSass) {
  for (const std::string gpu : {"a100", "h100"}) {
    run_suite("--isa sass --check-protocol --gpu " + gpu, "layer");
    for (const char* step : {"fprop", "dgrad", "wgrad", "training_merge", "backward_map"})
      EXPECT_EQ(find_kernels(step).size(), 1) << step;
    for (const nlohmann::json& kernel : find_kernels("")) {
      EXPECT_THAT(kernel["name"].get<std::string>(), StartsWith("gputlm_cudnn_"));
      EXPECT_EQ(kernel["isa"], "sass");
      EXPECT_GT(kernel["cycles"], 0);
    }
  }
}

}  // namespace
}  // namespace gputlm::test

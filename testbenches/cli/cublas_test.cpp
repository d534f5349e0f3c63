// Our cuBLAS and cuBLASLt, through programs that are compiled against NVIDIA's headers.
#include <fmt/core.h>

#include "testbenches/support/command.h"

namespace gputlm::test {
namespace {

using testing::HasSubstr;
using testing::StartsWith;

/// These options need neither ptxas nor nvdisasm, so each distinct kernel costs little.
constexpr const char* kFunctional = "--isa ptx --mode functional";

class Cublas : public CudaTest {
 protected:
  void SetUp() override {
    CudaTest::SetUp();
    if (!IsSkipped() && !has_program("cublas_random")) GTEST_SKIP() << "there is no cublasLt.h";
  }

  /// Returns the program's standard error.
  std::string expect_pass(const std::string& options, const std::string& name,
                          const std::string& arguments) const {
    const Result result = shell(fmt::format(R"("$GPUTLM" run --stats s.json {} -- {} {})", options,
                                            program(name), arguments));
    EXPECT_EQ(result.out, "PASS\n") << result.err;
    EXPECT_EQ(result.status, 0);
    return result.err;
  }
  std::string expect_contract(const std::string& name,
                              const std::string& options = kFunctional) const {
    return expect_pass(options, "cublas_contracts", name);
  }
};

struct RandomRun {
  const char* name;
  const char* gpu;
  bool is_timed;  // From SASS.
  const char* arguments;
};

class CublasRandom : public Cublas, public testing::WithParamInterface<RandomRun> {};

TEST_P(CublasRandom, MatchesTheHostReference) {
  const RandomRun& run = GetParam();
  expect_pass(fmt::format("--gpu {} {}", run.gpu, run.is_timed ? "--isa sass" : kFunctional),
              "cublas_random", run.arguments);
  const nlohmann::json kernels = statistics("s.json")["kernels"];
  EXPECT_FALSE(kernels.empty());
  for (const nlohmann::json& kernel : kernels)
    EXPECT_THAT(kernel["name"].get<std::string>(), StartsWith("gputlm_cublas_"));
}

INSTANTIATE_TEST_SUITE_P(
    Runs, CublasRandom,
    testing::Values(
        RandomRun{"a100_products", "a100", false, "--seed 1 --cases 36 gemm matmul"},
        RandomRun{"h100_products", "h100", false, "--seed 2 --cases 48 gemm matmul"},
        RandomRun{"v100_products", "v100", false, "--seed 3 --cases 12 gemm matmul"},
        RandomRun{"rtx4090_products", "rtx4090", false, "--seed 4 --cases 16 matmul"},
        RandomRun{"level2", "a100", false, "--seed 5 --cases 24 gemv ger geam"},
        RandomRun{"level1", "h100", false,
                  "--seed 6 --cases 24 axpy scal move rot dot norm search"},
        // With one SM, each block loops over several tiles.
        RandomRun{"several_tiles_per_block", "a100 --set sm.count=1", false,
                  "--seed 7 --cases 8 geam axpy dot search"},
        RandomRun{"a100_timed", "a100", true, "--seed 8 --cases 1 --type f32 gemm geam norm"},
        RandomRun{"h100_timed", "h100", true, "--seed 9 --cases 2 --type bf16 matmul search"}),
    [](const testing::TestParamInfo<RandomRun>& info) { return info.param.name; });

class CublasContract : public Cublas, public testing::WithParamInterface<const char*> {};

TEST_P(CublasContract, Holds) { expect_contract(GetParam()); }

INSTANTIATE_TEST_SUITE_P(Cases, CublasContract,
                         testing::Values("handles", "tf32_modes", "special_values",
                                         "strided_transpositions", "transfers", "descriptors"),
                         [](const testing::TestParamInfo<const char*>& info) {
                           return info.param;
                         });

TEST_F(Cublas, InvalidArgumentsAndQuickReturnsLaunchNoKernel) {
  EXPECT_THAT(expect_contract("arguments"),
              HasSubstr("cublasSgemm_v2: lda is 4; expected at least 5"));
  EXPECT_TRUE(statistics("s.json")["kernels"].empty());
}

TEST_F(Cublas, ConcurrentStreamsAndGraphsDoNotShareTheDefaultWorkspace) {
  expect_contract("default_workspace", "--isa ptx");
}

TEST_F(Cublas, OneHandleServesSeveralDevices) {
  expect_contract("several_devices", fmt::format("{} --set system.gpus=2", kFunctional));
}

TEST_F(Cublas, UnsupportedFeaturesNameThemselves) {
  const std::string errors = expect_contract("unsupported_features");
  for (const char* name :
       {"CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_POINTER", "CUBLASLT_MATMUL_PREF_MAX_WAVES_COUNT",
        "CUBLASLT_MATMUL_DESC_EPILOGUE = 256", "smCountTarget = 1", "cublasStrsv_v2"})
    EXPECT_THAT(errors, HasSubstr(name + std::string(" is not supported")));
}

}  // namespace
}  // namespace gputlm::test

// libnccl's communicators, and its interface against NVIDIA's header and library.
#include <fmt/core.h>

#include <regex>
#include <set>

#include "modules/common/os/files.h"
#include "platforms/runtime/loader/toolkit.h"
#include "testbenches/support/command.h"

namespace gputlm::test {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;
using testing::HasSubstr;

class Nccl : public CudaTest {
 protected:
  /// `environment` holds assignments of variables for the shell.
  Result run_program(const std::string& check, const std::string& options,
                     const std::string& environment) const {
    return shell(
        fmt::format(R"({} "$GPUTLM" run --check-protocol --stats s.json --set system.gpus=3 )"
                    "--set nccl.channels=4 --set nccl.slice=32KiB {} -- {} {}",
                    environment, options, program("communicators"), check));
  }
  void run_check(const std::string& check, const std::string& options = "",
                 const std::string& environment = "") const {
    const Result result = run_program(check, options, environment);
    EXPECT_EQ(result.status, 0) << result.err;
    EXPECT_EQ(result.out, "PASS\n");
  }
  /// The value at a JSON pointer, for each kernel of device 0 in the last run.
  std::vector<nlohmann::json> get_kernel_values(const std::string& pointer) const {
    std::vector<nlohmann::json> values;
    const nlohmann::json json = statistics("s.json");
    for (const nlohmann::json& kernel : json["kernels"]) {
      if (kernel["device"] == 0) values.push_back(kernel.at(nlohmann::json::json_pointer(pointer)));
    }
    return values;
  }
};

TEST_F(Nccl, CtaLimitsSetTheGridAndAreInherited) {
  run_check("cta_limits", "--mode functional");
  EXPECT_THAT(get_kernel_values("/grid/0"), ElementsAre(2, 2, 8, 3, 4));
}

TEST_F(Nccl, ClustersAreUsedWhereTheyExistAndDivideTheGrid) {
  run_check("clusters", "--gpu h100");
  EXPECT_THAT(get_kernel_values("/cluster/0"), ElementsAre(2, 1));
  run_check("clusters", "--mode functional");
  EXPECT_THAT(get_kernel_values("/cluster/0"), ElementsAre(1, 1));
}

TEST_F(Nccl, EnvironmentVariablesAreAppliedOrRejected) {
  for (const auto& [environment, block_count, algorithm] :
       {std::tuple("NCCL_PROTO=^LL128", 4, "ring"),
        {"NCCL_MAX_CTAS=2 NCCL_ALGO=Tree", 2, "tree"},
        {"NCCL_MIN_NCHANNELS=8 NCCL_ALGO=^Tree", 8, "ring"},
        {"NCCL_MAX_NCHANNELS=1", 1, "ring"}}) {
    SCOPED_TRACE(environment);
    run_check("default_config", "--mode functional", environment);
    EXPECT_THAT(get_kernel_values("/grid/0"), ElementsAre(block_count));
    EXPECT_THAT(get_kernel_values("/name"),
                ElementsAre(fmt::format("nccl_all_reduce_{}_sum_s32", algorithm)));
  }
  for (const std::string environment :
       {"NCCL_PROTO=LL", "NCCL_ALGO=NVLSTree", "NCCL_P2P_DISABLE=1"}) {
    const Result result = run_program("default_config", "", environment);
    EXPECT_EQ(result.status, 1);
    EXPECT_THAT(result.err, HasSubstr(environment + " is not supported"));
  }
}

class NcclContract : public Nccl, public testing::WithParamInterface<const char*> {};

TEST_P(NcclContract, Holds) { run_check(GetParam()); }

INSTANTIATE_TEST_SUITE_P(Communicators, NcclContract,
                         testing::Values("invalid_configs", "nonblocking",
                                         "scalable_initialization", "finalize", "destroy_in_group",
                                         "shrink_and_revoke", "arguments", "unsupported_calls"),
                         [](const testing::TestParamInfo<const char*>& info) {
                           return std::string(info.param);
                         });

/// Capture group 1 of each match.
std::set<std::string> find_matches(const std::string& text, const std::string& pattern) {
  const std::regex regex(pattern);
  return {std::sregex_token_iterator(text.begin(), text.end(), regex, 1),
          std::sregex_token_iterator()};
}

/// Uses the NCCL that is installed in nvcc's toolkit or else in /usr.
class InstalledNccl : public CudaTest {
 protected:
  void SetUp() override {
    CudaTest::SetUp();
    const std::optional<fs::path> nvcc = code::find_tool("nvcc");
    if (!nvcc) GTEST_SKIP() << "nvcc is not on PATH";
    toolkit_directory = fs::canonical(*nvcc).parent_path().parent_path();
    for (const fs::path& prefix : {fs::path("/usr"), toolkit_directory}) {
      if (fs::exists(prefix / "include/nccl.h")) header_path = prefix / "include/nccl.h";
    }
    if (header_path.empty()) GTEST_SKIP() << "NVIDIA's nccl.h is not installed";
    header = read_file(header_path, kMiB);
    if (header.find("NCCL_VERSION_CODE 22809\n") == std::string::npos)
      GTEST_SKIP() << header_path << " is not of NCCL 2.28.9";
  }
  /// Compiles a C program with the header at `quoted_header`, and returns what it prints.
  std::string run_c_program(const std::string& text, const std::string& quoted_header) const {
    write("program.c", text);
    const Result result = shell(fmt::format("cc -include {} -I'{}/include' program.c && ./a.out",
                                            quoted_header, toolkit_directory.string()));
    EXPECT_EQ(result.status, 0) << result.err;
    return result.out;
  }

  fs::path toolkit_directory;
  fs::path header_path;
  std::string header;
};

TEST_F(InstalledNccl, EveryDeclaredOrExportedSymbolResolves) {
  std::set<std::string> symbols = find_matches(header, R"(\n[a-z][\w *]* (p?nccl\w+)\()");
  EXPECT_EQ(symbols.size(), 82);
  // The library has the device API too. Its directory is beside the header's.
  const std::string exported =
      shell(fmt::format("cd '{}/..' && nm -D --defined-only lib*/libnccl.so.2 lib/*/libnccl.so.2",
                        header_path.parent_path().string()))
          .out;
  symbols.merge(find_matches(exported, R"( [TW] (p?nccl\w+))"));

  std::string program = "#include <stdio.h>\n", body;
  for (const std::string& symbol : symbols) {
    program += fmt::format("extern void {}(void) __attribute__((weak));\n", symbol);
    body += fmt::format("if (!{0}) puts(\"missing {0}\");\n", symbol);
  }
  write("symbols.c", program + "int main(void) {\n" + body + "puts(\"PASS\");\n}\n");
  const Result result = shell(
      R"(cc -fPIE -pie symbols.c -o symbols && "$GPUTLM" run -- env LD_PRELOAD=libnccl.so.2 ./symbols)");
  EXPECT_EQ(result.out, "PASS\n") << result.err;
}

TEST_F(InstalledNccl, OurHeaderHasTheSameValuesLayoutsAndPrototypes) {
  std::string program = "#include <stddef.h>\n#include <stdio.h>\n", body;
  // In C, a redeclaration with other types is an error.
  for (const std::string& prototype :
       find_matches(header, R"(\n(ncclResult_t +p?nccl\w+\([^;]*;))"))
    program += prototype + "\n";
  const auto print = [&body](const std::string& expression) {
    body += fmt::format("printf(\"{0} = %f\\n\", (double)({0}));\n", expression);
  };
  for (const std::string& name : find_matches(header, R"(#define (NCCL_\w+) (?:-?\d|INT_))"))
    print(name);
  for (const std::string& name : find_matches(header, R"((nccl[A-Za-z0-9]+) +=)")) print(name);
  for (const std::string& type : find_matches(header, R"(\} (nccl[A-Za-z]+(?:_t)?);)"))
    print("sizeof(" + type + ")");
  print("NCCL_VERSION(2, 8, 4) + NCCL_VERSION(2, 9, 6)");
  body +=
      "ncclConfig_t config = NCCL_CONFIG_INITIALIZER;\nncclSimInfo_t info = "
      "NCCL_SIM_INFO_INITIALIZER;\n";
  for (const auto& [type, variable] :
       {std::pair("ncclConfig", "config"), {"ncclSimInfo", "info"}}) {
    const std::set<std::string> definitions =
        find_matches(header, fmt::format(R"(struct {}_v\d+ \{{([^}}]*))", type));
    ASSERT_EQ(definitions.size(), 1);
    for (const std::string& field : find_matches(*definitions.begin(), R"((\w+);)")) {
      print(fmt::format("offsetof({}_t, {})", type, field));
      print(fmt::format("sizeof({}.{})", variable, field));
      print(fmt::format("(long){}.{}", variable, field));
    }
  }
  program += "int main(void) {\n" + body + "}\n";
  const std::string expected = run_c_program(program, "'" + header_path.string() + "'");
  EXPECT_THAT(expected,
              testing::AllOf(HasSubstr("NCCL_SHRINK_ABORT = 1"), HasSubstr("ncclBfloat16 = 9"),
                             HasSubstr("offsetof(ncclConfig_t, maxCTAs) = 28")));
  EXPECT_EQ(run_c_program(program, source("platforms/runtime/nccl/include/nccl.h")), expected);
}

}  // namespace
}  // namespace gputlm::test

// The CUDA libraries against the documented behaviour, symbols and versions of the toolkit.
#include <fmt/core.h>

#include "platforms/runtime/loader/toolkit.h"
#include "testbenches/support/command.h"

namespace gputlm::test {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;

class CudaApi : public CudaTest {
 protected:
  /// `name` is a topic and one case of that topic's program.
  static std::string get_command(const std::string& name, const std::string& options = "") {
    const std::size_t space = name.find(' ');
    return fmt::format(R"("$GPUTLM" run --stats s.json --set sm.count=2 {} -- {}{})", options,
                       program(name.substr(0, space) + "_contracts"), name.substr(space));
  }
  Result expect_pass(const std::string& name) const {
    Result result = shell(get_command(name));
    EXPECT_EQ(result.out, "PASS\n") << result.err;
    EXPECT_EQ(result.status, 0);
    return result;
  }
  /// Where the toolkit that holds ptxas has `name`.
  std::string find_in_toolkit(const std::string& name) const {
    const fs::path root = fs::canonical(*code::find_tool("ptxas")).parent_path().parent_path();
    const std::string paths =
        shell(fmt::format("find -L '{}' -path '*/{}'", root.string(), name)).out;
    return paths.substr(0, paths.find('\n'));
  }
};

class CudaContract : public CudaApi, public testing::WithParamInterface<const char*> {};

TEST_P(CudaContract, Holds) { expect_pass(GetParam()); }

INSTANTIATE_TEST_SUITE_P(
    Cases, CudaContract,
    testing::Values("context initialization", "context last_error", "context destruction",
                    "context concurrent_destruction", "context reset_survivors",
                    "context primary_context", "context reset", "context entry_points",
                    "stream graph_order", "stream graph_arguments", "stream programmatic_events",
                    "stream capture_dependencies", "stream capture_rules", "stream graph_memory",
                    "stream first_query", "stream pool_reuse", "stream queued_callbacks",
                    "stream polling_then_release", "argument device_properties",
                    "argument function_attributes", "argument flags", "argument jit_register_limit",
                    "argument jit_log", "argument priority"),
    [](const testing::TestParamInfo<const char*>& info) {
      return std::strchr(info.param, ' ') + 1;
    });

class TwoDeviceContract : public CudaContract {};

TEST_P(TwoDeviceContract, Holds) {
  const Result result = shell(get_command(GetParam(), "--set system.gpus=2"));
  EXPECT_EQ(result.out, "PASS\n") << result.err;
}

INSTANTIATE_TEST_SUITE_P(Cases, TwoDeviceContract,
                         testing::Values("library library_contexts", "library library_enumeration",
                                         "library kernel_attributes", "library host_stub_handles",
                                         "memory pointer_attributes", "memory aliased_mappings",
                                         "memory mapping_arguments", "memory pool_statistics",
                                         "memory pool_stream_order"),
                         [](const testing::TestParamInfo<const char*>& info) {
                           return std::strchr(info.param, ' ') + 1;
                         });

INSTANTIATE_TEST_SUITE_P(Graphs, CudaContract,
                         testing::Values("graph topology", "graph edge_data", "graph kernel_nodes",
                                         "graph memcpy_nodes", "graph memset_nodes",
                                         "graph host_and_event_nodes", "graph child_graphs",
                                         "graph generic_nodes", "graph updates",
                                         "graph capture_to_graph", "graph user_objects",
                                         "graph driver_graphs", "graph large_graphs",
                                         "graph_memory node_rules", "graph_memory lifetime",
                                         "graph_memory physical_reuse", "graph_memory exhaustion",
                                         "graph_memory many_allocations"),
                         [](const testing::TestParamInfo<const char*>& info) {
                           return std::strchr(info.param, ' ') + 1;
                         });

TEST_F(CudaApi, AnAllocationNodeGivesAccessToOtherGpus) {
  EXPECT_EQ(shell(get_command("graph_memory peer_access", "--set system.gpus=2")).out, "PASS\n");
}

TEST_F(CudaApi, UnsupportedGraphFeaturesNameThemselves) {
  const std::string errors = expect_pass("graph unsupported_features").err;
  for (const char* name : {"'conditional'", "'external semaphore wait'", "DeviceLaunch"})
    EXPECT_THAT(errors, HasSubstr(name + std::string(" is not supported")));
}

TEST_F(CudaApi, ADotFileHasTheNodesAndEdgesOfChildGraphs) {
  EXPECT_THAT(expect_pass("graph dot").err, HasSubstr("cannot write 'missing/graph.dot'"));
  EXPECT_EQ(read("brief.dot"), R"(digraph dot {
subgraph cluster_2 {
label="graph_2";
"graph_2_node_0" [shape="box" label="0\nchild graph\ngraph_3"];
}
subgraph cluster_3 {
label="graph_3";
"graph_3_node_0" [shape="box" label="0\nmemset"];
"graph_3_node_1" [shape="box" label="1\nkernel\nappend_digit"];
"graph_3_node_0" -> "graph_3_node_1";
}
}
)");
  EXPECT_THAT(read("verbose.dot"), HasSubstr("pattern 0x00000007"));
  EXPECT_THAT(read("verbose.dot"), HasSubstr("grid (1,1,1), block (1,1,1)"));
}

TEST_F(CudaApi, AFaultInAMappingOrAPoolNamesTheMissingAccess) {
  std::string errors;
  for (const char* options : {"--mode timed", "--mode functional"}) {
    for (const char* name : {"memory mapping_access", "memory pool_access"}) {
      const Result result = shell(get_command(name, options + std::string(" --set system.gpus=2")));
      EXPECT_EQ(result.out, "PASS\n") << result.err;
      errors += result.err;
    }
  }
  for (const char* text : {"device 0 has no access (cuMemSetAccess)", "has read-only access",
                           "and is not mapped", "device 1 has no access (cudaMemPoolSetAccess)",
                           "0 bytes past the end of the nearest allocation, 4 bytes"})
    EXPECT_THAT(errors, HasSubstr(text));
}

TEST_F(CudaApi, TheJitLinkerResolvesCallsBetweenInputs) {
  for (const char* isa : {"ptx", "sass"}) {
    const Result result = shell(get_command("library linked_ptx", std::string("--isa ") + isa));
    EXPECT_EQ(result.out, "PASS\n") << result.err;
    EXPECT_EQ(statistics("s.json")["kernels"].at(0)["isa"], isa);
  }
  const fs::path directory = fs::canonical(*code::find_tool("ptxas")).parent_path();
  ASSERT_EQ(shell(fmt::format("'{}' -arch=sm_80 -c callee.ptx -o callee.cubin && ar rc other.a {}",
                              (directory / "ptxas").string(), program("other_file.o")))
                .status,
            0);
  expect_pass("library linked_files");
}

TEST_F(CudaApi, AForkedChildCannotUseTheDeviceOrRepeatKernels) {
  expect_pass("context fork");
  EXPECT_EQ(statistics("s.json")["kernels"].size(), 1);
}

TEST_F(CudaApi, UnmodelledFeaturesNameThemselves) {
  const std::string errors = expect_pass("argument unmodelled_features").err;
  for (const char* name : {"AccessPolicyWindow", "PersistingL2CacheSize", "cuModuleLoadDataEx"})
    EXPECT_THAT(errors, HasSubstr(name + std::string(" is not supported")));
}

TEST_F(CudaApi, ALaunchAboveTheFunctionsLimitCountsAsRefused) {
  expect_pass("argument refused_launch");
  EXPECT_EQ(statistics("s.json")["totals"]["refused_launches"], 1);
}

TEST_F(CudaApi, AdviceDecidesWhichManagedPagesFault) {
  EXPECT_EQ(shell(get_command("argument advice", "--set system.gpus=2")).out, "PASS\n");
  std::vector<int> fault_counts;
  const nlohmann::json json = statistics("s.json");
  for (const nlohmann::json& kernel : json["kernels"])
    fault_counts.push_back(kernel["metrics"]["mmu.page_faults"]);
  // Devices 0, 1 and 0 read pages with no advice, read-mostly pages, pages that prefer the host,
  // and pages that device 0 accesses. The host reads them after each kernel.
  EXPECT_THAT(fault_counts, testing::ElementsAre(4, 4, 4, 4, 4, 0, 4, 4, 0, 0, 4, 4));
}

TEST_F(CudaApi, ADeadlockIsFoundWhileTheHostPolls) {
  const Result result = shell("timeout 120 env " + get_command("stream polling_deadlock"));
  EXPECT_EQ(result.status, 3);
  EXPECT_THAT(result.err, HasSubstr("deadlock: every resident warp"));
}

TEST_F(CudaApi, NvrtcCompilesAKernel) {
  const fs::path library = find_in_toolkit("libnvrtc.so.13");
  if (library.empty()) GTEST_SKIP() << "the CUDA toolkit has no NVRTC";
  setenv("LD_LIBRARY_PATH", library.parent_path().c_str(), 1);
  expect_pass("context nvrtc");
}

TEST_F(CudaApi, VisibleDevicesSelectAndOrderTheGpus) {
  const auto list_devices = [&](const std::string& value) {
    return shell(fmt::format("CUDA_VISIBLE_DEVICES='{}' {}", value,
                             get_command("context visible_devices", "--set system.gpus=4")))
        .out;
  };
  EXPECT_EQ(list_devices("3,1"), "0000:04:00.0 0000:02:00.0 PASS\n");
  EXPECT_EQ(statistics("s.json")["kernels"].at(0)["device"], 1);
  EXPECT_EQ(list_devices("2,-1,0"), "0000:03:00.0 PASS\n");
  EXPECT_EQ(list_devices("GPU-02"), "0000:02:00.0 PASS\n");
  EXPECT_EQ(list_devices(""), "PASS\n");
}

TEST_F(CudaApi, EachVersionInTheToolkitsHeaderHasItsOwnEntryPoint) {
  const std::string header = find_in_toolkit("cudaTypedefs.h");
  ASSERT_FALSE(header.empty());
  const Result result = shell(fmt::format(
      R"(sed -nE 's/.*\*PFN_(cu[A-Za-z0-9]+)_v([0-9]+)\).*/\1 \2 0/p; s/.*\*PFN_(cu[A-Za-z0-9]+)_v([0-9]+)_pt..\).*/\1 \2 1/p' '{}' | {})",
      header, get_command("context listed_versions")));
  EXPECT_EQ(result.out, "PASS\n");
}

TEST_F(CudaApi, EveryFunctionOfTheToolkitIsExported) {
  const fs::path directory = fs::path(GPUTLM_FRONT_LIBRARY).parent_path();
  const auto list_functions = [&](const std::string& files, const std::string& output) {
    return shell(fmt::format("nm -D --defined-only {} | sed -nE 's/.* [TW] "
                             "(_*cu(da|[A-Z])[A-Za-z0-9_]+).*/\\1/p' | sort -u > {}; wc -l < {}",
                             files, output, output))
        .out;
  };
  const std::string theirs = fmt::format("'{}' '{}'", find_in_toolkit("libcudart.so.13"),
                                         find_in_toolkit("stubs/libcuda.so"));
  ASSERT_GT(std::stoi(list_functions(theirs, "theirs")), 1000);
  for (const char* version : {"12", "13"}) {
    list_functions(
        fmt::format("'{0}/libcuda.so.1' '{0}/libcudart.so.{1}'", directory.string(), version),
        "ours");
    EXPECT_EQ(shell("comm -23 theirs ours").out, "");
    // From CUDA 12.9 and 13.2, whichever toolkit is installed.
    for (const char* name :
         {"cudaStreamGetCaptureInfo_v3_ptsz", "cudaGraphAddNode_v2", "cudaGreenCtxCreate"})
      EXPECT_THAT(read("ours"), HasSubstr(name + std::string("\n")));
  }
}

}  // namespace
}  // namespace gputlm::test

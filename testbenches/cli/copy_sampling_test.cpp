// Large copies and fills with --sample, against the same ones timed in full.
#include "testbenches/support/command.h"

namespace gputlm::test {
namespace {

using nlohmann::json;

class CopySampling : public CudaTest, public testing::WithParamInterface<const char*> {
 protected:
  static constexpr std::uint64_t kMiB = 1 << 20;

  /// Returns the statistics, with the operation's duration as "microseconds".
  json run_operation(const std::string& options, unsigned mebibytes, const std::string& operation) {
    const Result result = gputlm(
        "run --set sm.count=4 --set dram.channels=4 --set l2.size=1MiB --set "
        "copy_engine.device_buffers=32 --set copy_engine.peer_buffers=32 --set "
        "copy_engine.host_buffers=16 --stats s.json " +
        options + " -- " + program("large_copies") + " " + std::to_string(mebibytes) + " " +
        operation);
    EXPECT_EQ(result.status, 0) << result.out << result.err;
    json values = statistics("s.json");
    values["microseconds"] = std::stod(result.out.substr(operation.size()));
    return values;
  }
  static void expect_near(const json& sampled, const json& full, const std::string& path,
                          double relative_tolerance, double absolute_tolerance = 0) {
    const double expected = full.at(json::json_pointer(path));
    EXPECT_NEAR(sampled.at(json::json_pointer(path)), expected,
                relative_tolerance * expected + absolute_tolerance)
        << path;
  }
};

TEST_P(CopySampling, EstimatesTimeCountersAndL2Contents) {
  const std::string operation = GetParam();
  const std::string machine =
      operation == "peer_to_device" ? " --set system.gpus=2 --set system.fabric=nvlink" : "";
  const json full = run_operation(machine, 8, operation);
  const json sampled = run_operation("--sample --time-only" + machine, 8, operation);
  EXPECT_FALSE(full["totals"].contains("sampled"));
  EXPECT_EQ(sampled["totals"]["sampled"], true);
  EXPECT_GT(sampled["totals"]["untimed_copy_bytes"], 4 * kMiB);
  expect_near(sampled, full, "/microseconds", 0.03);
  expect_near(sampled, full, "/totals/counters/copy_engine.bytes", 0);
  expect_near(sampled, full, "/totals/counters/crossbar.requests", 0.01);
  for (const char* key : {"dram.bytes_read", "dram.bytes_written"})
    expect_near(sampled, full, std::string("/totals/counters/") + key, 0.03, kMiB / 4.0);
  for (std::size_t i = 0; i < full["links"].size(); ++i)
    expect_near(sampled, full, "/links/" + std::to_string(i) + "/counters/data_bytes", 0.03, 4096);
  // The kernel that reads the end of the destination finds it in the L2 in both runs.
  for (std::size_t i = 0; i < full["kernels"].size(); ++i)
    expect_near(sampled, full, "/kernels/" + std::to_string(i) + "/metrics/dram.bytes_read", 0.1,
                kMiB / 16.0);
}

INSTANTIATE_TEST_SUITE_P(Operations, CopySampling,
                         testing::Values("fill_2d", "device_to_device", "pageable_to_device",
                                         "device_to_pinned_2d", "peer_to_device"),
                         [](const auto& info) { return info.param; });

TEST_F(CopySampling, ConcurrentCopiesAreTimed) {
  const json sampled = run_operation("--sample", 2, "duplex");
  // Only the end of the later copy runs alone.
  EXPECT_LT(sampled["totals"].value("untimed_copy_bytes", 0U), kMiB / 2);
  expect_near(sampled, run_operation("", 2, "duplex"), "/microseconds", 0.01);
}

TEST_F(CopySampling, AnUntimedCopyDoesNotOvertakePostedWrites) {
  const json sampled = run_operation("--sample --set pcie.latency=5us", 8, "overwrite");
  EXPECT_GT(sampled["totals"]["untimed_copy_bytes"], kMiB);
}

TEST_F(CopySampling, UntouchedMemoryStaysNonResident) {
  constexpr unsigned kMebibytes = 128;
  for (const char* options : {"--sample", "--mode functional"}) {
    run_operation(options, kMebibytes, "untouched");
#ifndef __SANITIZE_ADDRESS__
    EXPECT_LT(json::parse(read("s.json"))["host"]["peak_rss_bytes"], kMebibytes * kMiB / 2)
        << options;
#endif
  }
}

}  // namespace
}  // namespace gputlm::test

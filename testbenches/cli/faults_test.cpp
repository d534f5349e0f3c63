#include <csignal>

#include "testbenches/support/command.h"
#include "testbenches/support/exit_status.h"

namespace gputlm::test {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;

class Faults : public CudaTest, public testing::WithParamInterface<const char*> {
 protected:
  Result go_wrong(const std::string& how, const std::string& options = "") const {
    return gputlm(std::string("run --stats s.json --set sm.count=2 --mode ") + GetParam() + " " +
                  options + " -- " + program("faults") + " " + how);
  }
  void expect_fault(const std::string& how, const std::string& error, const std::string& pattern,
                    const std::string& options = "") const {
    const Result result = go_wrong(how, options);
    EXPECT_EQ(result.out, error + " 1\n");
    EXPECT_THAT(result.err, ContainsRegex(pattern));
  }
  /// The first kernel is whole, and `kernels` are recorded in all.
  void expect_partial_statistics(std::size_t kernels) const {
    const nlohmann::json json = nlohmann::json::parse(read("s.json"));
    EXPECT_EQ(json["partial"], true);
    ASSERT_EQ(json["kernels"].size(), kernels);
    for (std::size_t i = 0; i < kernels; ++i) {
      EXPECT_EQ(json["kernels"][i]["partial"], i != 0);
      EXPECT_GT(json["kernels"][i]["warp_instructions"], 0);
    }
  }
};

TEST_P(Faults, AWritePastTheEndIsExplainedInFull) {
  expect_fault(
      "overrun", "cudaErrorIllegalAddress",
      "in kernel write_at: a 4-byte write at address 0x[0-9a-f]+ is outside every allocation\n"
      "  by thread \\(33,0,0\\) of block \\(2,0,0\\)\n"
      "  in 'st.global.[^\n]*PTX]:[0-9]+, from [^\n]*faults.cu:12\n"
      "  the address is 0 bytes past the end of the nearest allocation, 512 bytes at",
      "--isa ptx");
  expect_fault("overrun", "cudaErrorIllegalAddress",
               "STG.E [^\n]*' at 0x[0-9a-f]+ in .text._Z8write_atPii, from [^\n]*faults.cu:12\n",
               "--isa sass");
}

TEST_P(Faults, AReadJustPastTheEndPassesAsOnHardwareUnlessAllAreChecked) {
  expect_fault("overread", "cudaSuccess", "read_at");
  expect_fault("overread", "cudaErrorIllegalAddress", "a 4-byte read", "--set gpu.bounds=all");
  expect_fault("overrun", "cudaSuccess", "write_at", "--set gpu.bounds=pages");
}

TEST_P(Faults, OneOnADeviceEndsTheKernelsOfAll) {
  expect_fault(
      "no_peer_access", "cudaErrorIllegalAddress",
      "on device 1 in kernel spin.*memory of device 0, and device 1 has no peer access to it",
      "--set system.gpus=3");
}

TEST_P(Faults, ADeadlockOfTwoDevicesNamesBoth) {
  const Result result = go_wrong("both_spin", "--set system.gpus=3");
  EXPECT_EQ(result.status, 3);
  EXPECT_THAT(result.err,
              ContainsRegex("deadlock.*on device 0:.kernel spin.*on device 1:.kernel spin"));
}

TEST_P(Faults, EachKindGivesTheHardwaresError) {
  expect_fault("freed", "cudaErrorIllegalAddress", "which has been freed");
  expect_fault("host", "cudaErrorIllegalAddress", "not a device pointer");
  expect_fault("misaligned", "cudaErrorMisalignedAddress", "is misaligned");
  expect_fault("assert", "cudaErrorAssert",
               "faults.cu:[0-9]+: void insist\\(int\\): block: \\[0,0,0], thread: \\[0,0,0] "
               "Assertion `value == 0` failed");
  expect_fault("stack", "cudaErrorIllegalAddress", "stack overflow");
}

TEST_P(Faults, ASpinThatNothingCanEndIsADeadlock) {
  for (const auto& [isa, load] :
       {std::pair("ptx", "ld.volatile.global"), std::pair("sass", "LDG.E.STRONG")}) {
    const Result result = go_wrong("spin", std::string("--isa ") + isa);
    EXPECT_EQ(result.status, 3);
    EXPECT_THAT(result.err,
                HasSubstr(std::string("block (1,0,0), warps 0-1: polling with '") + load));
    expect_partial_statistics(2);
  }
}

TEST_P(Faults, ABarrierAcrossMoreBlocksThanFitIsADeadlock) {
  const Result result = go_wrong("meet");
  EXPECT_EQ(result.status, 3);
  EXPECT_THAT(result.err, HasSubstr("kernel meet: 4 blocks are resident, and 99996 cannot start"));
  EXPECT_THAT(result.err, HasSubstr("warps 1-31: waiting at barrier 0, which has 31 of 32 warps"));
}

TEST_P(Faults, MaxCyclesBoundsAnEndlessKernelAndTheLargestGrid) {
  for (const char* how : {"forever", "huge"}) {
    const Result result = go_wrong(how, "--max-cycles 40000");
    EXPECT_EQ(result.status, 3);
    EXPECT_THAT(result.err, HasSubstr("passed --max-cycles 40000"));
    expect_partial_statistics(2);
  }
}

TEST_P(Faults, ASignalOrACrashLeavesTheStatisticsSoFar) {
  EXPECT_EQ(go_wrong("interrupt").status, 128 + SIGTERM);
  expect_partial_statistics(2);
  EXPECT_EQ(go_wrong("crash").status, 128 + SIGABRT);
  expect_partial_statistics(1);
}

TEST_P(Faults, ThreadsThatWaitForEachOtherAreNoDeadlock) {
  EXPECT_EQ(
      expect_success(gputlm(std::string("run --mode ") + GetParam() + " -- " + program("threads")))
          .out,
      "PASS\n");
}

INSTANTIATE_TEST_SUITE_P(Modes, Faults, testing::Values("timed", "functional"),
                         [](const testing::TestParamInfo<const char*>& info) {
                           return std::string(info.param);
                         });

using Unsupported = CudaTest;

TEST_F(Unsupported, AMissingCallNamesItself) {
  EXPECT_THAT(expect_success(gputlm("run -- " + program("runtime_calls"))).err,
              HasSubstr("gputlm: warning: cudaMallocMipmappedArray is not supported\n"));
}

}  // namespace
}  // namespace gputlm::test

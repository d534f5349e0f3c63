#include "testbenches/support/command.h"
#include "testbenches/support/exit_status.h"

namespace gputlm::test {
namespace {

using testing::HasSubstr;

/// y[i] = a * x[i] + y[i] + bias, for i < n.
constexpr const char* kSaxpy = R"(.version 8.0
.target sm_80
.address_size 64
.global .f32 bias;
.entry _Z5saxpyifPfS_(.param .u32 n, .param .f32 a, .param .u64 x, .param .u64 y) {
  .reg .b32 %r<2>; .reg .f32 %f<4>; .reg .b64 %x, %y; .reg .pred %p;
  ld.param.u32 %r0, [n]; ld.param.f32 %f0, [a]; ld.param.u64 %x, [x]; ld.param.u64 %y, [y];
  mad.lo.u32 %r1, %ctaid.x, %ntid.x, %tid.x; setp.ge.u32 %p, %r1, %r0; @%p ret;
  mad.wide.u32 %x, %r1, 4, %x; mad.wide.u32 %y, %r1, 4, %y;
  ld.f32 %f1, [%x]; ld.f32 %f2, [%y]; ld.global.f32 %f3, [bias];
  fma.rn.f32 %f2, %f0, %f1, %f2; add.f32 %f2, %f2, %f3; st.f32 [%y], %f2;
})";

class LaunchFile : public CommandTest {
 protected:
  LaunchFile() { write("job/saxpy.ptx", kSaxpy); }

  /// Writes job/j.toml. Its lines are: ptx, buffers, launch, and then `rest`.
  void describe(
      const std::string& rest, const std::string& x = "type='f32', count=4, sequence={start=1}",
      const std::string& launch = "kernel='saxpy', grid=2, block=2, args=[4, 2, 'x', 'y']") const {
    write("job/j.toml", "ptx = 'saxpy.ptx'\nbuffer = [{name='x', " + x +
                            "}, {name='y', type='f32', shape=[2, 2], fill=0.5}]\nlaunch = [{" +
                            launch + "}]\n" + rest);
  }
  void expect_refusal(const std::string& text, int status = 2) const {
    expect_error("run job/j.toml", status, text);
  }
};

TEST_F(LaunchFile, TheBundledGemmPassesInBothModes) {
  for (const std::string mode : {"timed", "functional"}) {
    const Result result = gputlm("run --stats s.json --mode " + mode + " " +
                                 source("platforms/examples/gemm/gemm.toml"));
    EXPECT_EQ(result.status, 0) << result.out << result.err;
    EXPECT_THAT(result.out, HasSubstr("PASS c"));
    EXPECT_EQ(statistics("s.json")["totals"]["kernel_cycles"] > 0, mode == "timed");
  }
}

TEST_F(LaunchFile, AWrongValueFailsAndIsShown) {
  describe(
      "[[expect]]\nbuffer='y'\nvalues=[2.5, 4.5, "
      "6.4]\n[[expect]]\nbuffer='y'\noffset=2\nvalues=[6.4]\ntolerance=0.2");
  const Result result = gputlm("run job/j.toml");
  EXPECT_EQ(result.status, 1);
  EXPECT_THAT(
      result.out,
      HasSubstr(
          "FAIL y: 1 of 3 elements differ; y[2] is 6.5, expected 6.4 (job/j.toml:4)\nPASS y"));
}

TEST_F(LaunchFile, DumpsComeBackAsInputs) {
  describe("dump = [{buffer='y', file='y.npy'}, {buffer='y', file='y.bin'}]");
  ASSERT_EQ(gputlm("run job/j.toml").status, 0);
  EXPECT_EQ(read("job/y.npy").substr(10, 59),
            "{'descr': '<f4', 'fortran_order': False, 'shape': (2, 2), }");
  EXPECT_EQ(read("job/y.npy").substr(128), read("job/y.bin"));
  for (const char* x : {"file='y.npy'", "type='f32', file='y.bin'"}) {
    describe("expect = [{buffer='y', values=[5.5, 9.5, 13.5, 17.5]}, {buffer='x', file='y.npy'}]",
             x);
    EXPECT_EQ(gputlm("run job/j.toml").status, 0);
  }
}

TEST_F(LaunchFile, SetsVariablesAndRepeatsLaunches) {
  describe("expect = [{buffer='y', sequence={start=36.5, step=6}}]",
           "type='f32', values=[1, 2, 3, 4]}, {name='bias', variable=true, type='f32', values=[10]",
           "kernel='_Z5saxpyifPfS_', grid=[1, 1, 1], block=32, repeat=3, args=[4, 2.0, 'x', 'y']");
  const Result result = gputlm("run --stats s.json job/j.toml");
  EXPECT_EQ(result.status, 0) << result.out << result.err;
  EXPECT_EQ(statistics("s.json")["kernels"].size(), 3);
}

TEST_F(LaunchFile, RandomDataFollowsItsSeedAndRange) {
  const std::string x = "type='s32', count=999, random={min=-3, max=3, seed=5}";
  describe(
      "expect = [{buffer='x', random={min=-3, max=3, seed=5}}, {buffer='x', fill=0, tolerance=3},"
      "{buffer='x', fill=0, tolerance=2}, {buffer='x', random={min=-3, max=3, seed=6}}]",
      x);
  EXPECT_THAT(expect_exit_status(1, gputlm("run job/j.toml")).out,
              testing::MatchesRegex("PASS.*\nPASS.*\nFAIL.*\nFAIL.*"));
}

TEST_F(LaunchFile, BadBuffersNameTheirLine) {
  const auto expect = [&](const std::string& x, const std::string& text) {
    describe("", x);
    expect_refusal("job/j.toml:2: " + text);
  };
  write("job/short.bin", "12345");
  write("job/short.npy", std::string("\x93NUMPY\x01\x00\x3c\x00", 10) +
                             "{'descr': '<f4', 'fortran_order': False, 'shape': (2, 2), }\n1234");
  expect("type='f32', cuont=4", "unknown key 'cuont'; did you mean 'count'?");
  expect("type='float', count=4", "type 'float' is not one of");
  expect("type='f32'", "'count' is missing");
  expect("type='f32', count=4, values=[1]", "1 elements are given, but 4 are needed");
  expect("type='f32', count=4, fill=1, values=[1]", "'fill' and 'values' cannot both");
  expect("type='u8', values=[256]", "256 does not fit in u8");
  expect("type='u8', count=300, sequence={}", "256 does not fit in u8");
  expect("type='f32', file='short.bin'", "the 5 bytes of");
  expect("file='short.npy'",
         "cannot read 'job/short.npy': it has 4 bytes of data where its header promises 16");
  expect("file='absent.npy'", "cannot read 'job/absent.npy'");
  expect("type='f64', count=1_000_000_000_000, fill=1", "no room in device memory");
}

TEST_F(LaunchFile, BadLaunchesNameTheirLine) {
  const auto expect = [&](const std::string& launch, const std::string& text) {
    describe("", "type='f32', count=4", launch);
    expect_refusal("job/j.toml:3: " + text);
  };
  expect("kernel='sapxy', grid=1, block=1",
         "job/saxpy.ptx has no kernel 'sapxy'; did you mean 'saxpy'?");
  expect("kernel='saxpy', grid=1, block=1, args=[4]", "saxpy takes 4 arguments, but 'args' has 1");
  expect("kernel='saxpy', grid=1, block=1, args=[4, 2, 'x', 'z']", "there is no buffer 'z'");
  expect("kernel='saxpy', grid=1, block=1, args=[4.5, 2, 'x', 'y']",
         "argument 1: 4.5 does not fit");
  expect("kernel='saxpy', grid=1, block=1, args=['x', 2, 'x', 'y']",
         "argument 1: a buffer is given");
  expect("kernel='saxpy', grid=0, block=1", "cannot launch saxpy: grid dimensions are (0,1,1)");
  expect("kernel='saxpy', grid=1, block=[64, 64]",
         "cannot launch saxpy: block dimensions (64,64,1) give 4096 threads");
  expect("kernel='saxpy', grid=1, block=1, shared='1MiB'",
         "cannot launch saxpy: a block of 1 threads and 1048576 bytes");
}

TEST_F(LaunchFile, BadPtxAndFaultsNameThePtxLine) {
  describe("", "type='f32', count=4", "kernel='saxpy', grid=1, block=1, args=[4, 2, 0, 'y']");
  const Result fault = gputlm("run job/j.toml");
  EXPECT_EQ(fault.status, 3);
  EXPECT_THAT(fault.err,
              HasSubstr("in 'ld.f32 %f1, [%x]' at job/saxpy.ptx:10\n  the address is null"));
  std::string ptx = kSaxpy;
  write("job/saxpy.ptx", ptx.replace(ptx.find("fma"), 3, "fam"));
  expect_refusal("job/saxpy.ptx:11: unsupported instruction 'fam.rn.f32'", 3);
  write("job/saxpy.ptx", ptx.substr(0, 200));
  expect_refusal("job/saxpy.ptx:6: expected");
}

}  // namespace
}  // namespace gputlm::test

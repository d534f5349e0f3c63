#include <fmt/core.h>

#include "testbenches/support/command.h"
#include "testbenches/support/exit_status.h"

namespace gputlm::test {
namespace {

using nlohmann::json;
using testing::HasSubstr;

class Capture : public CudaTest {
 protected:
  /// The statistics of the launch, as the program ran it.
  json capture(const std::string& options, const std::string& name, unsigned number) const {
    const Result run =
        gputlm(fmt::format("run {} --stats s.json --capture c.toml -- {}", options, program(name)));
    EXPECT_EQ(run.status, 0) << run.err;
    EXPECT_THAT(run.out, HasSubstr("PASS"));
    return statistics("s.json")["kernels"][number];
  }
};

TEST_F(Capture, ALaunchRunsAgainWithTheSameResults) {
  for (const char* options : {"--isa ptx", "--isa sass", "--mode functional"}) {
    const json original = capture(fmt::format("{} --capture-at 2", options), "stencil2d", 2);
    const Result run = gputlm(fmt::format("run {} --stats r.json c.toml", options));
    EXPECT_EQ(run.status, 0) << run.err;
    EXPECT_THAT(run.out, HasSubstr("PASS"));
    const json replayed = statistics("r.json")["kernels"];
    ASSERT_EQ(replayed.size(), 1);
    for (const char* key : {"name", "isa", "grid", "thread_instructions"})
      EXPECT_EQ(replayed[0][key], original[key]) << key;
  }
}

TEST_F(Capture, ItCatchesAChangedKernelWithNoToolkit) {
  capture("--isa ptx", "vector_add", 0);
  const std::string command = "PATH=/nonexistent $GPUTLM run c.toml";
  EXPECT_EQ(shell(command).status, 0);
  std::string code = read("c-data/code.ptx");
  write("c-data/code.ptx", code.replace(code.find("add.f32"), 3, "sub"));
  const Result run = shell(command);
  EXPECT_EQ(run.status, 1);
  EXPECT_THAT(run.out, HasSubstr("FAIL"));
}

TEST_F(Capture, VariablesKeepTheirValuesAndAddresses) {
  write("k.ptx", R"(.version 8.0
.target sm_80
.address_size 64
.global .u32 count = 5;
.global .u64 place = generic(count);
.entry twice(.param .u64 out) {
  .reg .b32 %r; .reg .b64 %d<2>;
  ld.global.u64 %d0, [place]; ld.u32 %r, [%d0]; add.u32 %r, %r, %r; st.global.u32 [count], %r;
  ld.param.u64 %d1, [out]; st.global.u32 [%d1], %r;
  ret;
})");
  write("k.toml", R"(ptx = "k.ptx"
buffer = [{name = "out", type = "u32", count = 1}]
launch = [{kernel = "twice", grid = 1, block = 1, args = ["out"], repeat = 3}])");
  for (const char* isa : {"ptx", "sass"}) {
    ASSERT_EQ(
        gputlm(fmt::format("run --isa {} --capture c.toml --capture-at 2 k.toml", isa)).status, 0);
    EXPECT_EQ(read("c-data/buffer2-after.bin"), std::string("\x28\0\0\0", 4));
    const Result run = gputlm("run c.toml");
    EXPECT_EQ(run.status, 0) << run.out << run.err;
  }
}

TEST_F(Capture, WhatALaunchFileCannotSayIsRefused) {
  const Result run = gputlm("run --capture c.toml -- " + program("texture_objects"));
  EXPECT_EQ(run.status, 2);
  EXPECT_THAT(run.err, HasSubstr("it uses textures"));
  EXPECT_THAT(
      expect_success(gputlm("run --capture c.toml --capture-at 9 -- " + program("vector_add"))).err,
      HasSubstr("--capture-at '9' matches no launch"));
  EXPECT_FALSE(std::filesystem::exists(directory / "c.toml"));
}

TEST_F(Capture, MistakesInItsKeysAreLocated) {
  capture("--isa ptx", "vector_add", 0);
  const std::string good = read("c.toml");
  const auto expect_refused = [&](const std::string& from, const char* to, const char* cause) {
    write("bad.toml", std::string(good).replace(good.find(from), from.size(), to));
    expect_error("run bad.toml", 2, cause);
  };
  expect_refused("parameters = '", "parameters = 'f", "two hexadecimal digits");
  expect_refused("parameters = '", "parameters = 'ff", "but 'parameters' has");
  expect_refused("address = 0x2", "address = 0x1", "there is no room");
  expect_refused("ptx = ", "addresses.x = 512\nptx = ", "has no variable 'x'");
  expect_error("run --capture c.toml c.toml", 2, "the launch file that is being run");
}

}  // namespace
}  // namespace gputlm::test

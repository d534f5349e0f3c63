// Large, deeply nested and misnamed inputs, and outputs that cannot be written.
#include <fmt/core.h>

#include <filesystem>

#include "testbenches/support/command.h"

namespace gputlm::test {
namespace {

namespace fs = std::filesystem;
using nlohmann::json;
using testing::HasSubstr;

/// `increment` stores the first word plus one at `offset`.
constexpr const char* kKernels = R"(.version 8.0
.target sm_80
.address_size 64
.entry increment(.param .u64 data, .param .u64 offset) {
  .reg .b64 %d<2>; .reg .b32 %r;
  ld.param.u64 %d0, [data]; ld.param.u64 %d1, [offset]; add.u64 %d1, %d0, %d1;
  ld.global.u32 %r, [%d0]; add.u32 %r, %r, 1; st.global.u32 [%d1], %r;
}
.entry idle() { ret; }
)";

std::string repeat_text(const std::string& text, unsigned count) {
  std::string result;
  for (unsigned i = 0; i < count; ++i) result += text;
  return result;
}

std::string format_npy(const std::string& header, const std::string& data, char version = 1) {
  std::string length(version == 1 ? 2 : 4, '\0');
  length[0] = static_cast<char>(header.size());
  return std::string("\x93NUMPY") + version + '\0' + length + header + data;
}

class InputSize : public CommandTest {
 protected:
  InputSize() {
    write("k.ptx", kKernels);
    write("small.toml", "extends = 'a100'\nsm.count = 2\ndram.channels = 4\nl2.size = '256KiB'");
  }

  /// Writes j.toml, which has one buffer `x` with the keys `buffer`.
  void write_launch_file(const std::string& buffer, const std::string& rest = "",
                         const std::string& launch = "kernel='idle', grid=1, block=1") const {
    write("j.toml", fmt::format("ptx = 'k.ptx'\nbuffer = [{{name='x', {}}}]\nlaunch = [{{{}}}]\n{}",
                                buffer, launch, rest));
  }
  void expect_pass(const std::string& arguments) const {
    const Result result = shell("$GPUTLM run --gpu small.toml --stats s.json " + arguments);
    EXPECT_EQ(result.status, 0) << result.out << result.err;
    EXPECT_THAT(result.out, HasSubstr("PASS"));
  }
  std::uint64_t get_peak_rss() const {
    return json::parse(read("s.json"))["host"]["peak_rss_bytes"];
  }
};

TEST_F(InputSize, ZeroPagesAreNotResidentWhenFilledDumpedCapturedOrReplayed) {
  constexpr std::uint64_t kSize = 256 << 20;
  write_launch_file(
      fmt::format("type='u32', count={}, fill=0", kSize / 4),
      fmt::format("dump = [{{buffer='x', file='x.npy'}}]\nexpect = [{{buffer='x', "
                  "offset={}, values=[0, 1]}}]",
                  kSize / 4 - 2),
      fmt::format("kernel='increment', grid=1, block=1, args=['x', {}], repeat=2", kSize - 4));
  expect_pass("--mode functional --capture c.toml j.toml");
  EXPECT_LT(get_peak_rss(), kSize / 2);
  EXPECT_EQ(fs::file_size(directory / "x.npy"), 128 + kSize);
  EXPECT_EQ(fs::file_size(directory / "c-data/buffer0-after.bin"), kSize);
  EXPECT_LT(std::stoul(shell("du -skc x.npy c-data | tail -1").out), 1024);
  expect_pass("c.toml");
  EXPECT_LT(get_peak_rss(), kSize / 2);

  std::string code = kKernels;
  write("c-data/code.ptx", code.replace(code.find("%r, 1"), 5, "%r, 7"));
  EXPECT_THAT(shell("$GPUTLM run --mode functional c.toml").out,
              HasSubstr(fmt::format("1 of {} elements differ; buffer0[{}] is 7, expected 1", kSize,
                                    kSize - 4)));
}

TEST_F(InputSize, ASparseBufferCopiesItsNonzeroPages) {
  std::string data(5 * 4096 + 3, '\0');
  data[4095] = data[4096] = data.back() = 9;
  write("x.bin", data);
  write_launch_file("type='u8', file='x.bin', sparse=true",
                    "expect = [{buffer='x', file='x.bin'}]");
  expect_pass("j.toml");
  EXPECT_EQ(statistics("s.json")["totals"]["counters"]["copy_engine.bytes"], 2 * 4096 + 3);
}

TEST_F(InputSize, ACaptureWithNoFormatOrSparseKeysReplays) {
  write("c-data/buffer0.bin", std::string("\x05\0\0\0\0\0\0\0", 8));
  write("c-data/buffer0-after.bin", std::string("\x05\0\0\0\x06\0\0\0", 8));
  write("c.toml", R"(ptx = 'k.ptx'
buffer = [{address=0x200000000000, count=8, file='c-data/buffer0.bin', name='buffer0', type='u8'}]
expect = [{buffer='buffer0', file='c-data/buffer0-after.bin'}]
[[launch]]
block = [ 1, 1, 1 ]
grid = [ 1, 1, 1 ]
kernel = 'increment'
parameters = '00000000002000000400000000000000'
shared = 0)");
  expect_pass("c.toml");
}

TEST_F(InputSize, ACaptureWhosePathIsNotUtf8Replays) {
  write_launch_file("type='u32', values=[5, 0]", "",
                    "kernel='increment', grid=1, block=1, args=['x', 4]");
  for (const std::string name : {"caf\xe9", "caf\xc3\xa9"}) {
    const Result result = gputlm("run --mode functional --capture " + name + ".toml j.toml");
    ASSERT_EQ(result.status, 0) << result.err;
    EXPECT_TRUE(fs::exists(directory / (name + "-data/buffer0-after.bin")));
    expect_pass(name + ".toml");
  }
}

TEST_F(InputSize, AFailedWriteKeepsTheOlderCaptureAndDump) {
  const std::string launch = "kernel='increment', grid=1, block=1, args=['x', 4]";
  const std::string command = "$GPUTLM run --mode functional --capture c.toml j.toml";
  write_launch_file("type='u32', values=[5, 0]", "dump = [{buffer='x', file='link.bin'}]", launch);
  ASSERT_EQ(shell("touch x.bin && ln -s x.bin link.bin && " + command).status, 0);
  const std::string list_files = "ls -A . c-data; cksum c.toml c-data/* x.bin";
  const std::string files = shell(list_files).out;

  // With zero contents, the capture's first large file is written after the launch.
  for (const char* contents : {"fill=1", "fill=0"}) {
    write_launch_file(fmt::format("type='u32', count=1000000, {}", contents),
                      "dump = [{buffer='x', file='link.bin'}]", launch);
    for (const std::string& run : {command, std::string("$GPUTLM run --mode functional j.toml")}) {
      const Result result = shell("(ulimit -f 1024; " + run + ")");
      EXPECT_EQ(result.status, 2) << result.err;
      EXPECT_THAT(result.err, HasSubstr("File too large"));
      EXPECT_EQ(shell(list_files).out, files);
    }
  }
}

TEST_F(InputSize, EveryValidNpyHeaderIsRead) {
  const std::string data("\x01\0\x02\0", 4);
  for (const std::string& file : {
           format_npy("{'shape': (2,), 'descr': '<u2', 'fortran_order': False}\n", data),
           format_npy(R"({"descr":"<u2","fortran_order":False,"shape":(2,)})", data, 2),
           format_npy("{'descr': '=u2', 'fortran_order': True, 'shape': (2,), }", data, 3),
           format_npy("{ u'descr' : 'uint16',\n'fortran_order':True,'shape':( 1L, 2L )}", data),
           format_npy("{'descr': '>u2', 'fortran_order': False, 'shape': (2,)}",
                      std::string("\0\x01\0\x02", 4)),
       }) {
    write("x.npy", file);
    write_launch_file("file='x.npy'", "expect = [{buffer='x', values=[1, 2]}]");
    expect_pass("--mode functional j.toml");
  }
  for (const auto& [file, cause] : std::initializer_list<std::pair<std::string, const char*>>{
           {format_npy("{'descr':'|u1','fortran_order':True,'shape':(2,2)}", data), "Fortran"},
           {format_npy("{'descr':'<c8','fortran_order':False,'shape':()}", data), "dtype '<c8'"},
           {format_npy("{'descr':[('a','<f4')]}", data), "a structure"},
           {format_npy("{'descr':'<f4','fortran_order':False}", data), "no 'shape'"},
           {format_npy("{'shape':(-1,)}", data), "expected a non-negative"},
           {format_npy("{}", data, 4), "version is 4"},
           {format_npy("{'descr':'<f4'}", "").substr(0, 15), "truncated"}}) {
    write("x.npy", file);
    expect_error("run j.toml", 2, cause);
  }
}

TEST_F(InputSize, TextAndArchivesAreNotReadAsRawElements) {
  for (const auto& [name, type, contents, cause] :
       std::initializer_list<std::array<const char*, 4>>{
           {"x.csv", "f32", "1.0,2.0\n", "CSV"},
           {"x.CSV", "u8", "1,2\n", "CSV"},
           {"x.txt", "u8", "1 2\n", "numbers in text"},
           {"x.dat", "f32", "1.0 2.0\n", "numbers in text"},
           {"x.json", "f32", "[1, 2]\n\n", "it is text"},
           {"x.npz", "f32", "PK\x03\x04", ".npz archive"},
           {"x", "f32", "PK\x03\x04", "ZIP archive"}}) {
    write(name, contents);
    write_launch_file(fmt::format("type='{}', file='{}'", type, name));
    expect_error("run j.toml", 2, cause);
  }
  write_launch_file("type='f32', count=1", "dump = [{buffer='x', file='y.csv'}]");
  expect_error("run j.toml", 2, "cannot write 'y.csv': it is a table in CSV text");

  write("x.bin", "1,2\n");
  write("x.dat", "1,z\n");
  write("x.txt", "1,z\n");
  for (const auto& [buffer, values] : std::initializer_list<std::array<const char*, 2>>{
           {"type='u32', file='x.bin'", "0x0a322c31"},
           {"type='u32', file='x.dat'", "0x0a7a2c31"},
           {"type='u8', file='x.txt'", "0x31, 0x2c, 0x7a"},
           {"type='u32', file='x.CSV', format='raw'", "0x0a322c31"}}) {
    write_launch_file(buffer, fmt::format("expect = [{{buffer='x', values=[{}]}}]", values));
    expect_pass("--mode functional j.toml");
  }
}

TEST_F(InputSize, DeeplyNestedTomlIsRefused) {
  const std::string key = repeat_text("a.", 100'000) + "a";
  for (const std::string& text :
       {key + " = 1", "[" + key + "]", "[[" + key + "]]", "b = {" + key + " = 1}",
        "b = {c = '''#''''', d = \"\\\"#\", " + repeat_text("'a' . ", 100'000) + "a = 1}",
        "b = " + repeat_text("[", 100'000), "b = " + repeat_text("{a.a.a = ", 100)}) {
    write("deep.toml", "# '\n" + text);
    expect_error("config show --gpu deep.toml", 2,
                 "deep.toml:2: keys, tables and arrays are nested");
  }
  expect_error("run deep.toml", 2, "the limit is 64 levels");
  expect_error("sweep deep.toml --out results", 2, "the limit is 64 levels");

  const std::string name = repeat_text("[.", 100);
  write_launch_file("type='f32', values=[" + repeat_text("0.5, ", 100) + "]",
                    "dump = [{buffer='x', file='" + name + "'}] # " + name +
                        "\nexpect = [{buffer='x', fill=0.5}]");
  expect_pass("--mode functional j.toml");
}

TEST_F(InputSize, SampledEstimatesAreRightUpToTheLimitOfSimulatedTime) {
  const std::string command =
      "$GPUTLM run --gpu small.toml --sample --time-only --stats s.json j.toml";
  write_launch_file("type='u8', count=1", "", "kernel='idle', grid=[2147483647, 100], block=1024");
  ASSERT_EQ(shell("timeout 120 " + command).status, 0);
  const json kernel = statistics("s.json")["kernels"][0];
  EXPECT_NEAR(kernel["warp_instructions"].get<double>() / (2147483647.0 * 100 * 32), 1, 1e-6);
  EXPECT_GT(kernel["cycles"], kernel["warp_instructions"].get<double>() / 8);

  write_launch_file("type='u8', count=1", "",
                    "kernel='idle', grid=[2147483647, 65535, 1000], block=1024");
  const Result result = shell(command);
  EXPECT_EQ(result.status, 3);
  EXPECT_THAT(result.err, HasSubstr("for its 140735340806145000 blocks is at least"));
  EXPECT_THAT(result.err, HasSubstr("simulated time is limited to"));
}

}  // namespace
}  // namespace gputlm::test

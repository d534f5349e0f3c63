#include "testbenches/support/command.h"

#include <sys/wait.h>
#include <unistd.h>

#include <cstdlib>

#include "modules/common/os/files.h"
#include "testbenches/support/oracle.h"

namespace gputlm::test {
namespace fs = std::filesystem;
namespace {

std::string quoted(const fs::path& path) { return "'" + path.string() + "'"; }

}  // namespace

CommandTest::CommandTest() {
  std::string name = (fs::temp_directory_path() / "gputlm test XXXXXX").string();
  directory = mkdtemp(name.data());
}

CommandTest::~CommandTest() { fs::remove_all(directory); }

CommandTest::Result CommandTest::gputlm(const std::string& arguments) const {
  const auto has_option = [&](const char* option) {
    return arguments.find(option) != std::string::npos;
  };
  const bool is_checked =
      arguments.rfind("run ", 0) == 0 && !has_option("--window") && !has_option("--threads");
  const std::string checked =
      is_checked ? "run --check-protocol " + arguments.substr(4) : arguments;
  return shell(R"("$GPUTLM" )" + checked);
}

CommandTest::Result CommandTest::shell(const std::string& line) const {
  setenv("GPUTLM", GPUTLM_COMMAND, 1);
  const int status =  // NOLINTNEXTLINE(bugprone-command-processor): tests type lines as users do.
      std::system(("cd " + quoted(directory) + " && { " + line + "\n} >.out 2>.err").c_str());
  return {WEXITSTATUS(status), read(".out"), read(".err")};
}

std::string CommandTest::rendered(const std::string& page) const {
  if (shell("command -v chromium").status != 0) return "";
  const Result result = shell(std::string("chromium --headless --disable-gpu --disable-quic "
                                          "--no-first-run --disable-background-networking "
                                          "--disable-component-update --disable-sync "
                                          "--user-data-dir=.browser --enable-logging=stderr ") +
                              (geteuid() == 0 ? "--no-sandbox " : "") + "--dump-dom " + "file://" +
                              quoted(directory / page));
  EXPECT_EQ(result.status, 0) << result.err;
  EXPECT_THAT(result.err, testing::Not(testing::HasSubstr(":CONSOLE")));
  return result.out.substr(std::min(result.out.rfind("</script>"), result.out.size() - 1));
}

void CommandTest::expect_error(const std::string& arguments, int status,
                               const std::string& text) const {
  const Result result = gputlm(arguments);
  EXPECT_EQ(result.status, status) << arguments;
  EXPECT_THAT(result.err, testing::HasSubstr(text));
  EXPECT_EQ(std::count(result.err.begin(), result.err.end(), '\n'), 1) << result.err;
}

void CommandTest::write(const std::string& name, const std::string& contents) const {
  fs::create_directories((directory / name).parent_path());
  replace_file(directory / name, contents);
}

std::string CommandTest::read(const std::string& name) const {
  return read_file(directory / name, kGiB);
}

nlohmann::json CommandTest::statistics(const std::string& name) const {
  nlohmann::json json = nlohmann::json::parse(read(name));
  EXPECT_GT(json["host"]["wall_seconds"], 0);
  EXPECT_GT(json["host"]["peak_rss_bytes"], 0);
  json.erase("host");
  return json;
}

std::string CommandTest::source(const std::string& relative) {
  return quoted(fs::path(GPUTLM_SOURCE_DIRECTORY) / relative);
}

std::string CommandTest::program(const std::string& name) {
  return quoted(fs::path(GPUTLM_PROGRAM_DIRECTORY) / name);
}

void CudaTest::SetUp() {
  if (!fs::exists(fs::path(GPUTLM_PROGRAM_DIRECTORY) / "empty"))
    GTEST_SKIP() << "no CUDA compiler (nvcc) was found";
  if (!has_toolkit()) GTEST_SKIP() << "there is no ptxas or no nvdisasm";
}

}  // namespace gputlm::test

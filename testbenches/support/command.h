// Runs the gputlm command as a user would.
#pragma once

#include <gmock/gmock.h>

#include <filesystem>
#include <nlohmann/json.hpp>
#include <string>

namespace gputlm::test {

/// Each test works in an empty directory of its own.
class CommandTest : public testing::Test {
 protected:
  struct Result {
    int status;
    std::string out;
    std::string err;
  };

  CommandTest();
  ~CommandTest() override;

  /// `arguments` go through the shell. A run has the protocol checked on all its sockets, unless it
  /// sets --window or --threads: the monitors would keep the memory system on generic payloads and
  /// in lock step.
  Result gputlm(const std::string& arguments) const;
  /// A line of shell, in which $GPUTLM is the command.
  Result shell(const std::string& line) const;
  /// The body of a page once a browser has run it, which must give no error. Empty if there is no
  /// Chromium.
  std::string rendered(const std::string& page) const;
  /// Expects the exit status, and one line on standard error that holds `text`.
  void expect_error(const std::string& arguments, int status, const std::string& text) const;

  void write(const std::string& name, const std::string& contents) const;
  std::string read(const std::string& name) const;
  /// A statistics file without the part that depends on the host.
  nlohmann::json statistics(const std::string& name) const;

  /// Paths quoted for the shell.
  static std::string source(const std::string& relative);
  static std::string program(const std::string& name);
  /// A few need libraries that may have been missing.
  static bool has_program(const std::string& name) {
    return std::filesystem::exists(GPUTLM_PROGRAM_DIRECTORY "/" + name);
  }

  std::filesystem::path directory;
};

/// For tests that need programs built by nvcc, and nvdisasm.
class CudaTest : public CommandTest {
 protected:
  void SetUp() override;
};

}  // namespace gputlm::test

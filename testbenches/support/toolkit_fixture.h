// A fixture for the tests of the choice between SASS and PTX, and of the tools behind it.
#pragma once

#include "platforms/runtime/loader/toolkit.h"
#include "testbenches/support/command.h"

namespace gputlm::test {

class ToolkitTest : public CudaTest {
 protected:
  static std::string get_run_command(const std::string& options,
                                     const std::string& name = "empty") {
    return R"("$GPUTLM" run --stats s.json )" + options + " -- " + program(name);
  }

  /// Writes a script that replaces the tool `name`, and counts its runs in the size of the file
  /// "runs". In `body`, $TOOL is the real tool. Returns the environment that selects the script and
  /// this test's own cache.
  std::string replace_tool(std::string name, const std::string& body) const {
    const std::filesystem::path script = directory / name;
    write(name, "#!/bin/sh\nTOOL='" + code::find_tool(name)->string() + "'\necho >>'" +
                    (directory / "runs").string() + "'\n" + body + "\n");
    std::filesystem::permissions(script, std::filesystem::perms::owner_all);
    std::transform(name.begin(), name.end(), name.begin(), ::toupper);
    return "GPUTLM_CACHE=\"$PWD/cache\" GPUTLM_" + name + "='" + script.string() + "' ";
  }

  /// Runs `line`, and returns each kernel's ISA. The summary must give each reason for PTX.
  std::vector<std::string> get_kernel_isas(const std::string& line) const {
    const Result result = shell(line);
    EXPECT_EQ(result.status, 0) << result.out << result.err;
    const nlohmann::json kernels = statistics("s.json")["kernels"];
    std::vector<std::string> isas;
    for (const nlohmann::json& kernel : kernels) {
      const std::string reason = kernel.value("why_ptx", "");
      EXPECT_THAT(result.err, testing::HasSubstr(reason.empty() ? " sass " : reason));
      isas.push_back(kernel["isa"].get<std::string>() + (reason.empty() ? "" : ": " + reason));
    }
    return isas;
  }
  /// The ISA of the first kernel, with the reason for PTX.
  std::string get_isa(const std::string& line) const { return get_kernel_isas(line).at(0); }
};

}  // namespace gputlm::test

// ptxas turns any PTX into machine code, which must then give the same results.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "modules/isa/ir/device_code.h"

namespace gputlm::test {

/// The body of a kernel, as for module_with, and what to run it on.
struct Trial {
  std::string body;
  std::vector<Word> data;
  unsigned threads = 1;
  unsigned blocks = 1;
  std::string declarations{};
  bool suits_every_target = false;
  bool needs_optimisation = false;  // Its result differs at -O0.
};

struct Target {
  unsigned architecture;
  unsigned optimisation = 3;
};

/// Whether ptxas and nvdisasm are found. If not, and CI is set, the current test fails.
bool has_toolkit();
/// Throws InputError with all that ptxas says.
std::shared_ptr<const isa::DeviceCode> machine_code_of(const std::string& ptx, Target target);

/// When the test ends, the trial is run from machine code for several targets, and `verify` gets
/// the data each time. The trials of a test are assembled together, which is far quicker. ptxas
/// must accept each for sm_90, and may reject one for an older target only because it needs a newer
/// one. Without a toolkit the test is reported as skipped, once its PTX has been checked.
void try_as_machine_code(Trial trial, std::function<void(const std::vector<Word>&)> verify);
/// Runs the trials so far, without waiting for the end of the test.
void run_pending_trials();

/// While one exists, trials are not tried: for where ptxas departs from the PTX manual.
class WithoutMachineCode {
 public:
  WithoutMachineCode();
  WithoutMachineCode(const WithoutMachineCode&) = delete;
  WithoutMachineCode& operator=(const WithoutMachineCode&) = delete;
  ~WithoutMachineCode();
};

}  // namespace gputlm::test

#include "testbenches/support/oracle.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <set>
#include <utility>

#include "modules/common/text.h"
#include "modules/isa/sass/program.h"
#include "platforms/runtime/loader/cubin_file.h"
#include "platforms/runtime/loader/toolkit.h"
#include "testbenches/support/ptx.h"

namespace gputlm::test {
namespace {

constexpr Target kTargets[] = {{80, 3}, {90, 3}, {86, 1}, {89, 2}, {90, 0}};
constexpr unsigned kNewestArchitecture = 90;

unsigned exemptions = 0;

struct Pending {
  Trial trial;
  std::function<void(const std::vector<Word>&)> verify;
};

/// Kernel number n is on line n + 2.
std::string module_of(const std::vector<const Pending*>& batch, Target target) {
  std::string text =
      fmt::format(".version 8.8 .target sm_{} .address_size 64\n", target.architecture);
  for (std::size_t i = 0; i < batch.size(); ++i) {
    std::string kernel =
        batch[i]->trial.declarations + entry_with(fmt::format("k{}", i), batch[i]->trial.body);
    std::replace(kernel.begin(), kernel.end(), '\n', ' ');
    text += kernel + "\n";
  }
  return text;
}

std::string list_rejected_trials(const std::vector<const Pending*>& batch,
                                 std::string_view messages) {
  std::string text;
  for (std::size_t i = 0; i < batch.size(); ++i) {
    if (messages.find(fmt::format(", line {};", i + 2)) != std::string_view::npos)
      text += fmt::format("\nline {}: {}", i + 2, batch[i]->trial.body);
  }
  return text;
}

/// Removes the trials that ptxas rejects because they need a newer architecture. Returns false, and
/// removes none, if `messages` has no error or has one of another kind.
bool drop_trials_for_newer_targets(std::vector<const Pending*>& batch, std::string_view messages) {
  std::set<std::size_t, std::greater<>> lines;
  for (take_until(messages, ", line "); !messages.empty(); take_until(messages, ", line ")) {
    const std::size_t line = std::stoul(std::string(take_until(messages, ";")));
    const std::string_view message = take_until(messages, "\n");
    if (starts_with(message, " warning")) continue;
    if (message.find("requires .target sm_") == std::string_view::npos) return false;
    lines.insert(line);
  }
  for (const std::size_t line : lines) batch.erase(batch.begin() + line - 2);
  return !lines.empty();
}

void run_batch(std::vector<const Pending*> batch, Target target) {
  const auto is_excluded = [target](const Pending* pending) {
    return pending->trial.needs_optimisation && target.optimisation == 0;
  };
  batch.erase(std::remove_if(batch.begin(), batch.end(), is_excluded), batch.end());
  std::shared_ptr<const isa::DeviceCode> code;
  while (code == nullptr && !batch.empty()) {
    try {
      code = machine_code_of(module_of(batch, target), target);
    } catch (const InputError& error) {
      if (target.architecture == kNewestArchitecture || batch[0]->trial.suits_every_target ||
          !drop_trials_for_newer_targets(batch, error.what())) {
        FAIL() << "ptxas rejects a trial for sm_" << target.architecture << ": " << error.what()
               << list_rejected_trials(batch, error.what());
      }
    }
  }
  for (std::size_t i = 0; i < batch.size(); ++i) {
    const Trial& trial = batch[i]->trial;
    SCOPED_TRACE(
        fmt::format("sm_{} at -O{}: {}", target.architecture, target.optimisation, trial.body));
    try {
      batch[i]->verify(run_kernel(code->decode(fmt::format("k{}", i), {}, {}), trial).data);
    } catch (const SimulationError& error) {
      ADD_FAILURE() << error.what();
    }
  }
}

class Oracle : public testing::EmptyTestEventListener {
  void OnTestEnd(const testing::TestInfo& /*test*/) override { run_pending_trials(); }
};

std::vector<Pending>& get_pending_trials() {
  static std::vector<Pending> trials = [] {
    testing::UnitTest::GetInstance()->listeners().Append(new Oracle);
    return std::vector<Pending>();
  }();
  return trials;
}

}  // namespace

WithoutMachineCode::WithoutMachineCode() { ++exemptions; }
WithoutMachineCode::~WithoutMachineCode() { --exemptions; }

bool has_toolkit() {
  const bool is_found = code::find_tool("ptxas") && code::find_tool("nvdisasm");
  const char* const ci = std::getenv("CI");
  if (!is_found && ci != nullptr && *ci != '\0')
    ADD_FAILURE() << "CI is set, and ptxas or nvdisasm was not found";
  return is_found;
}

std::shared_ptr<const isa::DeviceCode> machine_code_of(const std::string& ptx, Target target) {
  const std::string bytes = code::assemble(ptx, target.architecture, target.optimisation);
  isa::sass::Cubin cubin = code::read_cubin(bytes, "test.cubin");
  cubin.listing = code::disassemble(bytes);
  return isa::sass::load_cubin(std::move(cubin));
}

void try_as_machine_code(Trial trial, std::function<void(const std::vector<Word>&)> verify) {
  if (exemptions == 0) get_pending_trials().push_back({std::move(trial), std::move(verify)});
}

void run_pending_trials() {
  const std::vector<Pending> trials = std::exchange(get_pending_trials(), {});
  if (trials.empty()) return;
  if (!has_toolkit()) GTEST_SKIP() << "there is no ptxas or no nvdisasm, so only PTX was tested";
  std::vector<std::vector<const Pending*>> batches(1);
  for (const Pending& pending : trials) {
    (pending.trial.declarations.empty() ? batches[0] : batches.emplace_back()).push_back(&pending);
  }
  for (const Target target : kTargets) {
    for (const auto& batch : batches) run_batch(batch, target);
  }
}

}  // namespace gputlm::test

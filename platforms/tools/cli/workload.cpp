#include "platforms/tools/cli/workload.h"

#include <fmt/core.h>

#include "modules/common/os/files.h"
#include "modules/isa/ptx/syntax.h"
#include "platforms/runtime/launch_file/execute.h"
#include "platforms/runtime/loader/choice.h"
#include "platforms/runtime/session/run_options.h"
#include "platforms/runtime/session/session.h"
#include "platforms/runtime/trace_replay/replay.h"
#include "platforms/tools/cli/process/executable.h"
#include "platforms/tools/cli/process/supervisor.h"
#include "platforms/tools/cli/run_program.h"
#include "platforms/tools/cli/standard_output.h"

namespace gputlm::cli {
namespace fs = std::filesystem;
namespace {

code::Offer offer_of(const launch_file::Plan& plan) {
  const auto read = [](const std::filesystem::path& file) {
    return read_file(file, isa::ptx::kMaxPtxBytes);
  };
  if (plan.cubin.empty()) return code::offer_ptx({read(plan.ptx), plan.ptx.string()});
  code::Offer offer = code::offer_cubin({read(plan.cubin), plan.cubin.string()});
  if (!plan.ptx.empty()) offer.ptx = code::offer_ptx({read(plan.ptx), plan.ptx.string()}).ptx;
  return offer;
}

/// `body` returns whether the run has passed.
int run_session(const RunOptions& options, const std::function<bool(Driver&)>& body) {
  return run_supervised([&] {
    int status = 0;
    try {
      Session& session = Session::begin(options);
      const Session::Simulating simulating;
      status = body(session.driver()) ? 0 : 1;
      session.finish(false);
      flush_standard_output();
    } catch (const std::exception& error) {
      status = report_error(error);
    }
    if (!options.plugins.empty()) std::exit(status);  // This destroys their static objects.
    return status;
  });
}

Workload load_trace(const fs::path& path) {
  std::vector<trace::Command> commands = trace::read_list(path);
  Workload workload;
  for (const trace::Command& command : commands) workload.input_files.push_back(command.kernel);
  workload.run = [commands = std::move(commands)](const RunOptions& options) {
    return run_session(options, [&](Driver& driver) {
      trace::replay(commands, driver);
      return true;
    });
  };
  return workload;
}

Workload load_launch_file(const fs::path& path, Timing timing) {
  launch_file::Plan plan = launch_file::read_plan(path);
  Workload workload{{}, plan.files};
  for (const launch_file::Dump& dump : plan.dumps) workload.dump_files.push_back(dump.file);
  // Its results are wrong, so they are neither checked nor written over good ones.
  if (timing == Timing::kSampleOnly) {
    plan.expectations.clear();
    plan.dumps.clear();
  }
  workload.run = [plan = std::move(plan)](const RunOptions& options) {
    return run_session(options, [&](Driver& driver) {
      return launch_file::execute(plan, code::choose(offer_of(plan), options.isa, options.config),
                                  driver);
    });
  };
  return workload;
}

void check_trace_options(const RunOptions& options) {
  if (options.isa == IsaChoice::kPtx)
    throw InputError("a trace is of machine code, so --isa cannot be ptx");
  if (options.config.sm.warp_size != 32)
    throw InputError(fmt::format("a trace needs an sm.warp_size of 32, not {}",
                                 options.config.sm.warp_size.value()));
}

void check_launch_file_name(const fs::path& path) {
  if (path.extension() == ".ptx" || path.extension() == ".cubin")
    throw InputError(
        "device code needs a launch file that gives its buffers and launches; see "
        "doc/launch-files.md");
  if (path.extension() != ".toml" && path.extension() != ".TOML") {
    throw InputError(
        fmt::format("'{0}' is not a launch file (.toml) or a trace's kernelslist.g; to run a "
                    "program, write: gputlm run -- {0}",
                    path.string()));
  }
}

}  // namespace

Workload load_file_workload(const fs::path& path, const RunOptions& options, FileUsage& files) {
  const bool is_trace = trace::is_list(path);
  is_trace ? check_trace_options(options) : check_launch_file_name(path);
  files.add_input(is_trace ? "the trace that is being run" : "the launch file that is being run",
                  path);
  return is_trace ? load_trace(path) : load_launch_file(path, options.timing);
}

Workload load_program_workload(const std::vector<std::string>& command, FileUsage& files) {
  files.add_input("the program", find_program(command[0]));
  for (auto argument = command.begin() + 1; argument != command.end(); ++argument) {
    // The second form is that of --input=FILE.
    for (const std::string& path : {*argument, argument->substr(argument->find('=') + 1)})
      files.add_possible_input("the program's argument", path);
  }
  return {[command](const RunOptions& options) { return run_program(options, command); }};
}

}  // namespace gputlm::cli

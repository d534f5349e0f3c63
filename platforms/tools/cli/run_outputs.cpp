#include "platforms/tools/cli/run_outputs.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/mman.h>

#include <chrono>
#include <cstring>

#include "modules/common/os/files.h"
#include "modules/common/os/output_file.h"
#include "platforms/runtime/session/run_options.h"
#include "platforms/runtime/session/session.h"
#include "platforms/tools/cli/run_program.h"
#include "platforms/tools/report/journal.h"
#include "platforms/tools/report/pages/page.h"
#include "platforms/tools/report/statistics.h"

namespace gputlm::cli {
namespace fs = std::filesystem;
namespace {

/// The simulation appends to the file. The descriptor stays open until this process exits, so that
/// the reader of a named pipe sees no end of file between the writes.
void create_appended_file(const fs::path& path) {
  const int flags = O_WRONLY | O_CREAT | O_CLOEXEC | (is_stream_path(path) ? 0 : O_TRUNC);
  if (!path.empty() && open(path.c_str(), flags, 0666) < 0)
    throw InputError(fmt::format("cannot write '{}': {}", path.string(), std::strerror(errno)));
}

std::string format_timeline(const std::string& journal) {
  std::string events;
  for (const std::string_view line : journal_lines(journal, "events")) events += line;
  return R"({"displayTimeUnit":"ns","traceEvents":[)" + events.erase(0, 1) + "]}\n";
}

/// Tries every file, even if one fails, and returns the exit status, which the statistics record.
int write_results(const std::string& journal, const Config& config, RunOutcome outcome,
                  const ResultPaths& paths, const std::string& workload_name) {
  const bool has_passed = outcome.exit_status == 0;
  const auto write_file = [&](const fs::path& path, const auto& format_contents) {
    try {
      if (!path.empty()) replace_file(path, format_contents());
    } catch (const std::exception& error) {
      const int status = report_error(error);
      if (outcome.exit_status == 0) outcome.exit_status = status;
    }
  };
  const auto write_traced_file = [&](const fs::path& path, const char* line_kind,
                                     const auto& format_contents) {
    if (has_passed || !journal_lines(journal, line_kind).empty()) {
      write_file(path, format_contents);
    } else if (!path.empty()) {
      std::fprintf(stderr, "gputlm: the run has left nothing to write to '%s'\n", path.c_str());
    }
  };
  write_traced_file(paths.report, "report",
                    [&] { return pages::report_page(journal, config, workload_name); });
  write_traced_file(paths.timeline, "events", [&] { return format_timeline(journal); });
  write_file(paths.statistics, [&] {
    Statistics statistics = statistics_from(journal, config, outcome);
    if (statistics.partial && !journal_lines(journal, "kernel").empty())
      std::fprintf(stderr, "gputlm: the statistics in '%s' are partial\n",
                   paths.statistics.c_str());
    return std::move(statistics.json);
  });
  return outcome.exit_status;
}

}  // namespace

std::vector<OutputFile> ResultPaths::list_outputs() const {
  return {{OutputKind::kStatistics, "--stats", statistics},
          {OutputKind::kReport, "--report", report},
          {OutputKind::kTimeline, "--timeline", timeline},
          {OutputKind::kRecord, "--record", record},
          {OutputKind::kWaveform, "--vcd", waveform}};
}

void add_outputs(FileUsage& files, const RunOptions& options, const ResultPaths& paths) {
  for (const OutputFile& output : paths.list_outputs())
    files.add_output(output.option, output.path);
  if (options.capture.empty()) return;
  files.add_output("--capture", options.capture);
  files.add_output_directory("--capture", fs::path(options.capture).replace_extension() += "-data");
}

void require_safe_outputs(FileUsage& files, const RunOptions& options, const ResultPaths& paths,
                          const Workload& workload) {
  for (const fs::path& path : workload.input_files) files.add_input("the workload's input", path);
  for (const fs::path& path : workload.dump_files) files.add_output("[[dump]]", path);
  for (const OutputFile& output : paths.list_outputs()) require_replaceable(output);
  require_replaceable({OutputKind::kCapture, "--capture", options.capture});
}

int run_and_write_outputs(RunOptions options, const ResultPaths& paths, const Workload& workload,
                          const std::string& workload_name) {
  const auto start_time = std::chrono::steady_clock::now();
  create_appended_file(options.observation.transactions);
  create_appended_file(options.observation.waveform);
  const int journal_descriptor = memfd_create("gputlm-journal", MFD_CLOEXEC);
  if (journal_descriptor < 0)
    throw SimulationError(fmt::format("cannot create the journal: {}", std::strerror(errno)));
  options.journal = path_of_descriptor(journal_descriptor);
  options.journals_kernels = !paths.statistics.empty();

  RunOutcome outcome{options.gpu.mode, options.timing, options.timed, workload.run(options)};
  outcome.uses_profiler_api = options.uses_profiler_api;
  const std::string journal = read_file(options.journal, ~Bytes{0});
  if (journal.empty() && outcome.exit_status == 0) {
    std::fputs("gputlm: warning: the program never used the simulated GPU\n", stderr);
  }
  if (outcome.exit_status == 0 &&
      journal_lines(journal, "opening").size() > journal_lines(journal, "closing").size()) {
    std::fputs(
        "gputlm: warning: a process that used the simulated GPU ended without running its exit "
        "handlers, as after _exit, so it has no summary\n",
        stderr);
  }
  // A script may have ignored the status of the process whose write failed.
  if (outcome.exit_status == 0 && !journal_lines(journal, "write_error").empty())
    outcome.exit_status = 3;
  outcome.wall_seconds =
      std::chrono::duration<double>(std::chrono::steady_clock::now() - start_time).count();
  return write_results(journal, options.config, outcome, paths, workload_name);
}

}  // namespace gputlm::cli

#include <fmt/core.h>

#include <algorithm>
#include <optional>

#include "modules/common/error.h"
#include "modules/common/error_location.h"
#include "modules/common/os/files.h"
#include "platforms/config/config_file.h"
#include "platforms/runtime/session/run_options.h"
#include "platforms/system/launch_choice.h"
#include "platforms/tools/cli/commands.h"
#include "platforms/tools/cli/options.h"
#include "platforms/tools/cli/process/supervisor.h"
#include "platforms/tools/cli/run_outputs.h"

namespace gputlm::cli {
namespace {

void require(bool holds, const char* rule) {
  if (!holds) throw InputError(rule);
}

/// It is absolute, since the program may change its directory.
std::filesystem::path checked_output(const std::filesystem::path& path, const char* extension) {
  if (!path.empty()) require_output(path, extension);
  return path.empty() ? path : std::filesystem::absolute(path);
}

/// The options for what a run leaves behind.
class OutputOptions {
 public:
  explicit OutputOptions(Options& options) {
    options.add_value("stats", "FILE.json", statistics_, "Write the statistics as JSON");
    options.add_flag("profile", profile_,
                     "Add the cycles of each instruction and source line to --stats");
    options.add_value("report", "FILE.html", report_,
                      "Write an HTML report on each kernel's bottleneck");
    options.add_value("timeline", "FILE.json", timeline_,
                      "Write a timeline in Chrome's trace format, which Perfetto opens");
    options.add_value(
        "timeline-warps", "SM", warps_of_sm_,
        "Add the instructions and stalls of the warps on this SM of the first GPU to --timeline");
    options.add_value("vcd", "FILE.vcd", waveform_, "Write a waveform of the TLM sockets");
    options.add_value("record", "FILE.csv", transactions_,
                      "Write the transactions on the TLM sockets");
    options.add_list(
        "watch", "TEXT", observation_.watched,
        "Limit --vcd and --record to sockets whose name contains TEXT; may be repeated");
    options.add_flag("check-protocol", observation_.checks_protocol,
                     "Check every socket against the TLM-2.0 base protocol");
  }

  /// Throws InputError.
  void apply(RunOptions& run) const {
    if (!statistics_.empty()) require_writable(statistics_);
    run.observation = observation_;
    run.observation.transactions = checked_output(transactions_, ".csv");
    run.observation.waveform = checked_output(waveform_, ".vcd");
    const std::filesystem::path timeline = checked_output(timeline_, ".json");
    run.tracing = {profile_, !checked_output(report_, ".html").empty(), !timeline.empty()};
    require(observation_.watched.empty() || !transactions_.empty() || !waveform_.empty(),
            "--watch needs --vcd or --record");
    require(!profile_ || !statistics_.empty(), "--profile needs --stats");
    require(
        run.gpu.mode == Mode::kTimed || !(profile_ || run.tracing.report || run.tracing.timeline),
        "--profile, --report and --timeline need --mode timed");
    if (warps_of_sm_.empty()) return;
    require(run.tracing.timeline, "--timeline-warps needs --timeline");
    const std::uint64_t sm =
        located("--timeline-warps", [&] { return parse_quantity(warps_of_sm_, Unit::kCount); });
    if (sm >= run.config.sm.count)
      throw InputError(fmt::format("--timeline-warps is {}; it must be below sm.count, which is {}",
                                   sm, run.config.sm.count.value()));
    run.tracing.warps_of_sm = sm;
  }

  ResultPaths get_result_paths() const {
    return {statistics_, report_, timeline_, transactions_, waveform_};
  }

 private:
  std::string statistics_;
  std::string report_;
  std::string timeline_;
  bool profile_ = false;
  std::string warps_of_sm_;
  Observation observation_;
  std::string transactions_;
  std::string waveform_;
};

/// The options for what is timed.
class TimingOptions {
 public:
  explicit TimingOptions(Options& options) {
    options.add_list("timed", "LAUNCHES", timed_,
                     "Time only these launches, and run the others functionally: a kernel name, a "
                     "launch index, an interval such as 3-5, or an NVTX range such as "
                     "nvtx:decode/layer*; may be repeated");
    options.add_flag("profiler-api", uses_profiler_api_,
                     "Time only the launches between cudaProfilerStart and cudaProfilerStop, and "
                     "run the others functionally");
    options.add_flag("sample", samples_,
                     "Time a sample of the blocks of large grids and of repeated launches, and "
                     "estimate the rest");
    options.add_flag(
        "time-only", skips_,
        "With --sample, skip the blocks that are not timed; the program's results are then wrong");
    options.add_value("capture", "FILE.toml", capture_,
                      "Save one launch and its device memory as a launch file");
    options.add_value(
        "capture-at", "LAUNCH", captured_,
        "The launch that --capture saves, by kernel name, launch index or NVTX range (default 0)");
  }

  /// Throws InputError.
  void apply(RunOptions& run) const {
    require(run.gpu.mode == Mode::kTimed || (timed_.empty() && !samples_),
            "--timed and --sample need --mode timed");
    require(run.gpu.mode == Mode::kTimed || !uses_profiler_api_,
            "--profiler-api needs --mode timed");
    require(samples_ || !skips_, "--time-only needs --sample");
    require(!captured_ || !capture_.empty(), "--capture-at needs --capture");
    require(capture_.empty() || !skips_, "--capture needs the results that --time-only skips");
    run.timing = skips_ ? Timing::kSampleOnly : samples_ ? Timing::kSample : Timing::kAll;
    run.timed = timed_;
    run.uses_profiler_api = uses_profiler_api_;
    run.capture = checked_output(capture_, ".toml");
    run.captured = captured_.value_or("0");
    located("--timed", [&] { return LaunchChoice(run.timed); });
    located("--capture-at", [&] { return LaunchChoice({run.captured}); });
  }

 private:
  std::vector<std::string> timed_;
  bool uses_profiler_api_ = false;
  bool samples_ = false;
  bool skips_ = false;
  std::string capture_;
  std::optional<std::string> captured_;
};

}  // namespace

int run_command(const std::vector<std::string>& words) {
  ignore_sigpipe();
  std::string mode = "timed";
  std::string isa = "auto";
  int window = 0;
  int threads = 1;
  std::string max_cycles;
  Options options(
      "Usage: gputlm run [options] -- PROGRAM [ARGS...]\n       gputlm run [options] LAUNCH.toml\n"
      "       gputlm run [options] kernelslist.g");
  options.add_config_options();
  options.add_value(
      "mode", "timed|functional", mode,
      "Simulate cycle by cycle (timed, the default), or only compute results (functional)");
  options.add_value("max-cycles", "N", max_cycles,
                    "Stop with exit status 3 after N simulated cycles");
  options.add_value(
      "isa", "auto|ptx|sass", isa,
      "Instruction set to execute; auto (the default) uses SASS where possible, and otherwise PTX");
  options.add_value("threads", "N", threads,
                    "Host threads that simulate SMs, memory and GPUs (default 1); does not change "
                    "the statistics");
  options.add_value("window", "CYCLES", window,
                    "Maximum cycles that SMs run ahead of the other units; 1 is lock step. Does "
                    "not change the statistics");
  TimingOptions timing_options(options);
  OutputOptions output_options(options);
  const auto separator = std::find(words.begin(), words.end(), "--");
  RunOptions run;
  FileUsage files;
  Workload workload;
  std::filesystem::path workload_path;
  try {
    if (!options.parse({words.begin(), separator})) return 0;
    if (mode != "timed" && mode != "functional")
      throw InputError(fmt::format("--mode is timed or functional, not '{}'", mode));
    const auto* const choice = std::find(kIsaChoices.begin(), kIsaChoices.end(), isa);
    if (choice == kIsaChoices.end())
      throw InputError(fmt::format("--isa is auto, ptx or sass, not '{}'", isa));
    if (threads < 1) throw InputError(fmt::format("--threads must be at least 1, not {}", threads));
    if (window < 0) throw InputError(fmt::format("--window is {}; it cannot be negative", window));
    run.config = options.load_config();
    if (!max_cycles.empty()) run.max_cycles = parse_quantity(max_cycles, Unit::kCycles);
    run.gpu.mode = mode == "timed" ? Mode::kTimed : Mode::kFunctional;
    run.gpu.window = window;
    run.isa = static_cast<IsaChoice>(choice - kIsaChoices.begin());
    run.plugins = options.get_plugins();
    run.threads = threads;
    timing_options.apply(run);
    output_options.apply(run);

    add_outputs(files, run, output_options.get_result_paths());
    for (const auto& path : list_config_files(options.gpu)) files.add_input("the --gpu file", path);
    for (const std::string& path : run.plugins) files.add_input("--plugin", path);
    const std::vector<std::string>& operands = options.get_operands();
    const bool names_file =
        separator == words.end() && !operands.empty() &&
        (operands.size() == 1 || operands[0].find(".toml") == std::string::npos);
    require(names_file ||
                (separator != words.end() && separator + 1 != words.end() && operands.empty()),
            "give either one launch file or trace, or -- and a program");
    workload_path = names_file ? operands[0] : separator[1];
    workload = names_file ? load_file_workload(workload_path, run, files)
                          : load_program_workload({separator + 1, words.end()}, files);
    require_safe_outputs(files, run, output_options.get_result_paths(), workload);
  } catch (const std::exception&) {
    // The paths are empty if the options did not parse.
    const RetiredResults retired(output_options.get_result_paths().list_outputs(), files);
    throw;
  }
  const ResultPaths paths = output_options.get_result_paths();
  RetiredResults retired(paths.list_outputs(), files);
  const int status = run_and_write_outputs(run, paths, workload, workload_path.filename());
  if (status == 0) retired.remove_files();
  return status;
}

}  // namespace gputlm::cli

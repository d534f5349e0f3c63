#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "modules/command_processor/timing.h"
#include "platforms/config/config.h"
#include "platforms/gpu/gpu_options.h"
#include "platforms/system/isa_choice.h"
#include "platforms/system/observation.h"
#include "platforms/tools/report/tracing.h"

namespace gputlm {

/// The options of `gputlm run`.
struct RunOptions {
  Config config;
  GpuOptions gpu;
  Cycles max_cycles = kNever;
  /// The file to which the session appends its results, or empty; see report/journal.h.
  std::filesystem::path journal;
  bool journals_kernels = false;
  std::vector<std::string> plugins{};  // Absolute paths. They are loaded before the config is made.
  Observation observation{};
  Tracing tracing{};
  IsaChoice isa = IsaChoice::kAuto;
  unsigned threads = 1;
  Timing timing = Timing::kAll;
  /// The LaunchChoice patterns of the launches to time. If it is empty, all are timed.
  std::vector<std::string> timed{};
  /// Times only the launches between cudaProfilerStart and cudaProfilerStop.
  bool uses_profiler_api = false;
  std::filesystem::path capture{};
  std::string captured{};  // The pattern of the launch to capture.
};

/// The environment variable through which `gputlm run` reaches the runtime in a CUDA program.
inline constexpr const char* kOptionsVariable = "GPUTLM_RUN";

/// Returns the value for kOptionsVariable, which is printable ASCII and newlines.
std::string encode_run_options(const RunOptions& options);
/// Also loads the plugins, since they may add keys to the config. Throws InputError.
RunOptions decode_run_options(const std::string& text);

}  // namespace gputlm

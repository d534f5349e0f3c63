// Sweep files: what to run on which machines. doc/sweeps.md describes the format.
#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "platforms/config/config.h"

namespace gputlm::sweep {

/// The key that chooses the preset or file to which the others are applied.
inline constexpr const char* kExtends = "extends";
inline constexpr std::size_t kMostRuns = 100'000;

using Settings = std::map<std::string, std::string>;

struct Workload {
  std::string name;
  std::vector<std::string> arguments;  // The last ones of `gputlm run`.
  /// Its declared inputs: the program and `inputs`, or a launch file's or a trace's files.
  std::vector<std::filesystem::path> files;
  std::vector<std::filesystem::path> input_directories;
  std::vector<std::filesystem::path> dumps;  // The files that a launch file writes.
  bool is_trace = false;
  std::vector<std::string> timed{};  // The values of --timed.
  bool uses_profiler_api = false;
};

struct Limits {
  std::optional<std::uint64_t> milliseconds;
  std::optional<Bytes> memory;
  std::optional<Cycles> cycles;
};

/// Its paths are relative to the working directory, which is the sweep file's folder.
struct Plan {
  std::string name;
  std::vector<std::filesystem::path> files;  // The sweep file and the config files.
  std::vector<std::string> plugins;
  std::vector<Workload> workloads;
  Limits limits;
  std::string isa;  // For --isa.
  bool measures_kernels = true;
  bool samples = false;
  Settings fixed;
  std::vector<std::string> keys;  // Those that vary, in the order of the file.
  std::vector<Settings> points;
  std::map<std::string, Config> bases;  // By the values of kExtends.

  /// It is not validated.
  Config config_of(const Settings& point) const;
  const std::string& base_of(const Settings& point) const {
    return (point.count(kExtends) != 0 ? point : fixed).at(kExtends);
  }
};

/// Enters the file's folder, and loads its plugins. Throws InputError, naming the file and line.
Plan read_plan(const std::filesystem::path& path);

}  // namespace gputlm::sweep

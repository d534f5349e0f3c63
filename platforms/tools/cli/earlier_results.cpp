#include "platforms/tools/cli/earlier_results.h"

#include <fmt/core.h>
#include <unistd.h>

#include <fstream>
#include <limits>

#include "modules/common/error.h"
#include "modules/common/os/output_file.h"
#include "modules/common/text.h"
#include "platforms/tools/report/pages/page.h"

namespace gputlm::cli {
namespace fs = std::filesystem;
namespace {

bool has_contents(const fs::path& path) {
  std::error_code ignored;
  return !path.empty() && !is_stream_path(path) && fs::is_regular_file(path, ignored) &&
         !fs::is_empty(path, ignored);
}

/// Whether the file starts with `signature`, or is truncated within it. White space is ignored,
/// and '~' matches everything up to and including the next '$'.
bool matches_signature(const fs::path& path, std::string_view signature) {
  std::ifstream file(path);
  for (const char expected : signature) {
    if (expected == ' ' || expected == '\n') continue;
    if (expected == '~') {
      file.ignore(std::numeric_limits<std::streamsize>::max(), '$');
    } else if (char actual = 0; !(file >> actual) || actual != expected) {
      return file.eof();
    }
  }
  return true;
}

/// The first line names the code in the data directory, as a list of bytes if it is not UTF-8.
bool is_capture(const fs::path& path) {
  std::ifstream file(path);
  std::string line;
  std::getline(file, line);
  return line.find("-data/code.") != std::string::npos || starts_with(line, "ptx = [") ||
         starts_with(line, "cubin = [");
}

bool has_signature(OutputKind kind, const fs::path& path) {
  switch (kind) {
    case OutputKind::kStatistics: return matches_signature(path, R"({"schema": 1, "partial":)");
    case OutputKind::kReport: return matches_signature(path, pages::kPageStart);
    case OutputKind::kTimeline:
      return matches_signature(path, R"({"displayTimeUnit":"ns","traceEvents":[)");
    case OutputKind::kRecord:
      return matches_signature(path, "socket,command,address,bytes,requested_ps,");
    case OutputKind::kWaveform:
      // The second is the header of SystemC's own trace files, as gputlm 0.1 wrote them.
      return matches_signature(path, "$version gputlm $end") ||
             matches_signature(path,
                               "$date ~end $version SystemC ~end $timescale 1 ps $end "
                               "$scope module SystemC $end $scope module system $end");
    case OutputKind::kCapture: return is_capture(path);
    case OutputKind::kJunit:
      return matches_signature(path, R"(<?xml version="1.0" encoding="UTF-8"?>)"
                                     R"(<testsuites><testsuite name="gputlm compare")");
  }
  return false;
}

bool is_own_result(OutputKind kind, const fs::path& path, const FileUsage& files) {
  return has_contents(path) && access(path.c_str(), W_OK) == 0 && has_signature(kind, path) &&
         !files.is_input(path);
}

}  // namespace

void require_replaceable(const OutputFile& output) {
  if (has_contents(output.path) && !has_signature(output.kind, output.path))
    throw InputError(fmt::format(
        "{0} '{1}' would overwrite a file that {0} did not write; remove it, or use another name",
        output.option, output.path.string()));
}

RetiredResults::RetiredResults(const std::vector<OutputFile>& outputs, const FileUsage& files) {
  for (const OutputFile& output : outputs) {
    if (!is_own_result(output.kind, output.path, files)) continue;
    const fs::path target = resolve_symlinks(output.path);
    const fs::path previous_path = fs::path(target) += ".previous";
    fs::path unused_path = previous_path;
    std::error_code ignored;
    for (unsigned index = 1; fs::exists(fs::symlink_status(unused_path, ignored)); ++index)
      unused_path = fs::path(previous_path) += fmt::format(".{}", index);
    const bool is_replaceable = is_own_result(output.kind, previous_path, files);
    fs::rename(target, unused_path);
    entries_.push_back({unused_path, is_replaceable ? previous_path : unused_path});
  }
}

RetiredResults::~RetiredResults() {
  std::error_code ignored;
  for (const Entry& entry : entries_) fs::rename(entry.current_path, entry.final_path, ignored);
}

void RetiredResults::remove_files() {
  std::error_code ignored;
  for (const Entry& entry : entries_) fs::remove(entry.current_path, ignored);
  entries_.clear();
}

}  // namespace gputlm::cli

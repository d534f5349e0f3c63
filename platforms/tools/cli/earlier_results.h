// Files that exist at the paths of a command's outputs.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "platforms/tools/cli/file_usage.h"

namespace gputlm::cli {

enum class OutputKind { kStatistics, kReport, kTimeline, kRecord, kWaveform, kCapture, kJunit };

struct OutputFile {
  OutputKind kind;
  std::string option;
  std::filesystem::path path;  // Empty if the option was not given.
};

/// Throws InputError if `output.path` is a non-empty regular file without the signature of its
/// kind. A program may read files that the command line does not name, so it could be an input.
void require_replaceable(const OutputFile& output);

/// Renames the results of an earlier run to NAME.previous, so that no failure, not even SIGKILL,
/// leaves them looking current. Files without our signature, and inputs, are not touched.
class RetiredResults {
 public:
  RetiredResults(const std::vector<OutputFile>& outputs, const FileUsage& files);
  RetiredResults(const RetiredResults&) = delete;
  RetiredResults& operator=(const RetiredResults&) = delete;
  /// An existing NAME.previous is replaced only now, so a successful run leaves it unchanged.
  ~RetiredResults();

  /// Call after a successful run.
  void remove_files();

 private:
  struct Entry {
    std::filesystem::path current_path;
    std::filesystem::path final_path;
  };
  std::vector<Entry> entries_;
};

}  // namespace gputlm::cli

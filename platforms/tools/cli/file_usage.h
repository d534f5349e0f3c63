#pragma once

#include <filesystem>
#include <map>
#include <set>
#include <string>

namespace gputlm::cli {

/// The files that a command reads and writes. Each method throws InputError if an output would be
/// the same file as an input or as another output, however the paths are spelt or linked, and
/// whether or not the file exists yet. Devices and pipes can be shared, and empty paths are
/// ignored. `role` names the file in the message, as in "--stats" or "the launch file".
class FileUsage {
 public:
  /// Protects the files to which standard input, output and error are redirected.
  FileUsage();

  void add_input(const std::string& role, const std::filesystem::path& path);
  /// For a word that may name an input. Call it after adding the outputs. It looks `path` up only
  /// if an output exists, since a sweep records each lookup as a dependency.
  void add_possible_input(const std::string& role, const std::filesystem::path& path);
  void add_output(const std::string& role, const std::filesystem::path& path);
  /// For a directory in which the command may write any file.
  void add_output_directory(const std::string& role, const std::filesystem::path& path);

  /// Whether `path` is an input or a standard stream, even one whose addition has thrown.
  bool is_input(const std::filesystem::path& path) const;

 private:
  enum class Kind { kInput, kOutput, kStandardOutput, kOutputDirectory };
  struct Use {
    Kind kind;
    std::string role;
    std::filesystem::path path;
    std::string directory_id;
  };

  void add_use(Kind kind, const std::string& role, const std::filesystem::path& path);

  std::multimap<std::string, Use> uses_by_file_id_;
  std::set<std::string> input_ids_;
  bool has_existing_output_ = false;
};

}  // namespace gputlm::cli

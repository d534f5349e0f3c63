#include "platforms/tools/cli/file_usage.h"

#include <fmt/core.h>
#include <sys/stat.h>

#include "modules/common/error.h"
#include "modules/common/os/output_file.h"

namespace gputlm::cli {
namespace fs = std::filesystem;
namespace {

/// The device and inode of a file. For one that does not exist, those of its nearest ancestor that
/// does, and the path from there.
std::string get_file_id(const fs::path& path) {
  std::error_code ignored;
  fs::path ancestor = resolve_symlinks(fs::absolute(path));
  if (!fs::exists(ancestor, ignored)) {
    const fs::path canonical = fs::weakly_canonical(ancestor, ignored);
    if (!canonical.empty()) ancestor = canonical;
  }
  std::string missing_part;
  struct stat status {};
  for (; stat(ancestor.c_str(), &status) != 0 && ancestor.has_relative_path();
       ancestor = ancestor.parent_path()) {
    if (ancestor.has_filename()) missing_part.insert(0, "/" + ancestor.filename().string());
  }
  return fmt::format("{}:{}{}", status.st_dev, status.st_ino, missing_part);
}

}  // namespace

FileUsage::FileUsage() {
  add_input("standard input", "/dev/stdin");
  add_use(Kind::kStandardOutput, "standard output", "/dev/stdout");
  add_use(Kind::kStandardOutput, "standard error", "/dev/stderr");
}

void FileUsage::add_input(const std::string& role, const fs::path& path) {
  add_use(Kind::kInput, role, path);
}

void FileUsage::add_possible_input(const std::string& role, const fs::path& path) {
  std::error_code ignored;
  if (has_existing_output_ && fs::is_regular_file(path, ignored)) add_input(role, path);
}

bool FileUsage::is_input(const fs::path& path) const {
  return input_ids_.count(get_file_id(path)) != 0;
}

void FileUsage::add_output(const std::string& role, const fs::path& path) {
  add_use(Kind::kOutput, role, path);
}

void FileUsage::add_output_directory(const std::string& role, const fs::path& path) {
  add_use(Kind::kOutputDirectory, role, path);
  // An entry may be a link to a file elsewhere.
  std::error_code ignored;
  for (const fs::directory_entry& entry : fs::directory_iterator(path, ignored))
    add_output(role, entry.path());
}

void FileUsage::add_use(Kind kind, const std::string& role, const fs::path& path) {
  std::error_code ignored;
  if (path.empty() || fs::is_other(path, ignored)) return;
  const std::string file_id = get_file_id(path);
  if (kind == Kind::kInput || kind == Kind::kStandardOutput) {
    input_ids_.insert(file_id);
  } else {
    has_existing_output_ |= fs::exists(path, ignored);
  }
  const Use use{kind, role, path, get_file_id(resolve_symlinks(fs::absolute(path)).parent_path())};

  const auto check_same_file = [](const Use& output, const Use& other) {
    if (output.kind != Kind::kOutput && output.kind != Kind::kOutputDirectory) return;
    // --stats /dev/stdout appends to whatever standard output is.
    if (other.kind == Kind::kStandardOutput && is_descriptor_path(output.path)) return;
    throw InputError(fmt::format("{} '{}' is the same file as {} '{}', and would overwrite it",
                                 output.role, output.path.string(), other.role,
                                 other.path.string()));
  };
  const auto check_not_inside = [](const Use& directory, const Use& file) {
    if (directory.kind != Kind::kOutputDirectory || directory.role == file.role) return;
    throw InputError(fmt::format("{} '{}' is in '{}', whose files {} overwrites", file.role,
                                 file.path.string(), directory.path.string(), directory.role));
  };
  if (const auto directory = uses_by_file_id_.find(use.directory_id);
      directory != uses_by_file_id_.end())
    check_not_inside(directory->second, use);
  if (kind == Kind::kOutputDirectory) {
    for (const auto& [other_id, other] : uses_by_file_id_) {
      if (other.directory_id == file_id) check_not_inside(use, other);
    }
  }
  bool is_recorded = false;
  for (auto [other, end] = uses_by_file_id_.equal_range(file_id); other != end; ++other) {
    check_same_file(use, other->second);
    check_same_file(other->second, use);
    is_recorded |= other->second.kind == kind;
  }
  if (!is_recorded) uses_by_file_id_.emplace(file_id, use);
}

}  // namespace gputlm::cli

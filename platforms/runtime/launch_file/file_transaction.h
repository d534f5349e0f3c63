#pragma once

#include <filesystem>
#include <map>
#include <string_view>
#include <vector>

#include "modules/common/sparse_bytes.h"

namespace gputlm::launch_file {

/// Replaces several files, all or none. Failures throw InputError with the path and the cause.
class FileTransaction {
 public:
  FileTransaction() = default;
  FileTransaction(const FileTransaction&) = delete;
  FileTransaction& operator=(const FileTransaction&) = delete;
  /// Deletes the uncommitted files, and the previous versions of the committed ones.
  ~FileTransaction();

  /// Writes `header` and then `data` to a temporary file beside `path`; zero pages of `data` become
  /// holes. A device or a pipe is written at once. A failure rolls the transaction back.
  void stage(const std::filesystem::path& path, std::string_view header,
             const SparseBytes& data = SparseBytes());
  /// Renames the staged files into place, in the order of staging. It can be called repeatedly. A
  /// failure rolls back all commits.
  void commit();

 private:
  struct StagedFile {
    std::filesystem::path temporary;
    std::filesystem::path target;
  };

  [[noreturn]] void roll_back_and_throw(const std::filesystem::path& path, int error);

  std::vector<StagedFile> staged_;
  /// By target: where its previous version is, or an empty path if it had none.
  std::map<std::filesystem::path, std::filesystem::path> backups_;
};

}  // namespace gputlm::launch_file

// The dependency record of a run: the state of each path that it executed, read, looked up or
// listed, as it was at the first access. A cached outcome is valid while all of them are unchanged.
#pragma once

#include <optional>
#include <vector>

#include "platforms/tools/json/json.h"
#include "platforms/tools/sweep/file_state.h"

namespace gputlm::sweep {

/// Builds the record from a run's file accesses. All paths are absolute.
class DependencyRecorder {
 public:
  enum class Access {
    kLookup,  // stat, access, readlink, chdir.
    kRead,    // open for reading, execve.
    kUpdate,  // open for writing that keeps the contents: an input only if it is read later.
  };

  /// Accesses to `ignored_paths`, and below them, are not recorded.
  DependencyRecorder(DigestCache& digests, const std::vector<std::filesystem::path>& ignored_paths);

  /// Call before the system call executes.
  void record_access(const std::filesystem::path& path, Access access);
  void record_listing(const std::filesystem::path& directory);
  /// The run has changed the resolved `path`. If it has replaced the file (created, truncated or
  /// removed it), the file is an output, and later accesses are not dependencies.
  void record_write(const std::filesystem::path& path, bool is_replaced);
  /// Rejects the run if the file system of `directory` is full, so that a write may have failed.
  void check_free_space(const std::filesystem::path& directory);

  /// Makes the run uncacheable. The first reason is kept.
  void reject(const std::string& reason);
  /// Empty if the run is cacheable.
  const std::string& get_rejection() const { return rejection_; }

  /// Returns the record, after the run has ended. Rejects the run if an input has changed.
  Json finalize_record();

 private:
  struct File {
    std::filesystem::path resolved_path;
    FileState state;
    std::string digest{};
    bool is_input = false;
    bool is_read = false;
  };
  struct Listing {
    std::filesystem::file_time_type modification_time;
    std::set<std::string> names;
    std::set<std::string> changed_names{};  // Added or removed between two listings.
  };

  bool is_ignored(const std::filesystem::path& resolved_path) const;
  bool has_output_component(const std::filesystem::path& path) const;
  void verify_unchanged(const std::filesystem::path& path, const File& file, bool compares_digest);
  Json finalize_listing(const std::filesystem::path& directory, Listing& listing);

  DigestCache& digests_;
  DerivedFiles derived_files_;
  std::vector<std::filesystem::path> ignored_paths_;
  std::map<std::string, File> files_;  // By the path as the run spelled it.
  std::map<std::filesystem::path, Listing> listings_;
  std::set<std::filesystem::path> written_paths_;
  std::set<std::filesystem::path> output_paths_;  // A subset of written_paths_.
  std::string rejection_;
};

/// Returns a path in `record` whose state has changed, or nothing if the record is current.
std::optional<std::filesystem::path> find_changed_dependency(const Json& record,
                                                             DigestCache& digests);

/// Adds the record's digests to `digests`, so that those files are not hashed again.
void load_digests(const Json& record, DigestCache& digests);

}  // namespace gputlm::sweep

#include "platforms/tools/sweep/dependencies.h"

#include <fmt/core.h>
#include <sys/statvfs.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "modules/common/join.h"
#include "modules/common/os/percent_encoding.h"
#include "platforms/runtime/loader/digest.h"
#include "platforms/tools/sweep/cache_file.h"

namespace gputlm::sweep {
namespace fs = std::filesystem;
namespace {

/// A lookup reveals the mtime, on which make and Python's import act without opening the file, so
/// it counts as a read. A file above this size that is never read is compared by its stamp.
constexpr Bytes kMaxHashedLookupSize = 64 * kMiB;
constexpr Bytes kMinFreeSpace = 64 * kKiB;
/// Properties of the host or of a process, and devices that hold no data.
constexpr const char* kHostPaths[] = {"/proc",     "/sys",         "/dev/null",
                                      "/dev/zero", "/dev/urandom", "/dev/tty",
                                      "/dev/ptmx", "/dev/random",  "/dev/pts"};

std::string hash_names(const std::set<std::string>& names) {
  return digest_of(join_items(names, "/"));
}

bool is_file_current(const fs::path& path, const Json& file, DigestCache& digests) {
  const FileState state = get_file_state(path);
  if (file["metadata"] != encode_bytes(state.metadata)) return false;
  if (file.contains("digest")) return file["digest"] == digests.get_digest(path, state);
  return !file.contains("stamp") || file["stamp"] == state.stamp;
}

}  // namespace

DependencyRecorder::DependencyRecorder(DigestCache& digests,
                                       const std::vector<fs::path>& ignored_paths)
    : digests_(digests), ignored_paths_(std::begin(kHostPaths), std::end(kHostPaths)) {
  for (const fs::path& path : ignored_paths) ignored_paths_.push_back(resolve_path(path));
}

bool DependencyRecorder::is_ignored(const fs::path& resolved_path) const {
  return derived_files_.is_cached_data(resolved_path) ||
         std::any_of(ignored_paths_.begin(), ignored_paths_.end(),
                     [&](const fs::path& ignored) { return is_within(resolved_path, ignored); });
}

bool DependencyRecorder::has_output_component(const fs::path& path) const {
  for (fs::path prefix = path; prefix.has_relative_path(); prefix = prefix.parent_path()) {
    if (output_paths_.count(prefix.lexically_normal()) != 0) return true;
  }
  return false;
}

void DependencyRecorder::record_access(const fs::path& path, Access access) {
  if (!rejection_.empty()) return;
  // Most accesses repeat the dynamic loader's search, for absent files and in directories.
  if (const auto known = files_.find(path);
      known != files_.end() && known->second.is_input && !known->second.state.is_regular &&
      !known->second.state.is_special &&
      get_file_state(path).metadata == known->second.state.metadata)
    return;
  const fs::path resolved_path = resolve_path(path);
  if (is_ignored(resolved_path)) return;
  if (output_paths_.count(resolved_path) != 0) return check_free_space(resolved_path);
  // A symbolic link or a directory that the run has created may be gone when the run ends.
  const fs::path& key = path == resolved_path || has_output_component(path) ? resolved_path : path;
  const auto [entry, is_new] = files_.try_emplace(key);
  File& file = entry->second;
  if (is_new) file = {resolved_path, get_file_state(key)};
  if (file.state.is_special && access != Access::kLookup)
    return reject(fmt::format("it opened '{}', which is not a regular file", path.string()));
  if (access != Access::kUpdate && !is_new) verify_unchanged(key, file, false);
  file.is_input |= access != Access::kUpdate;
  file.is_read |= access == Access::kRead;
  if (!file.state.is_regular || !file.digest.empty() || written_paths_.count(resolved_path) != 0)
    return;
  if (file.is_read || file.state.size <= kMaxHashedLookupSize || file.state.stamp.empty())
    file.digest = digests_.get_digest(key, file.state);
}

void DependencyRecorder::record_listing(const fs::path& directory) {
  if (!rejection_.empty() || (is_ignored(directory) && !derived_files_.is_cached_data(directory)))
    return;
  std::error_code ignored;
  const fs::file_time_type modification_time = fs::last_write_time(directory, ignored);
  const auto known = listings_.find(directory);
  if (known != listings_.end() && known->second.modification_time == modification_time) return;
  std::set<std::string> names = derived_files_.list_directory(directory);
  if (known == listings_.end()) {
    listings_[directory] = {modification_time, std::move(names)};
    return;
  }
  Listing& listing = known->second;
  listing.modification_time = modification_time;
  std::set_symmetric_difference(names.begin(), names.end(), listing.names.begin(),
                                listing.names.end(),
                                std::inserter(listing.changed_names, listing.changed_names.end()));
}

void DependencyRecorder::record_write(const fs::path& path, bool is_replaced) {
  if (is_ignored(path)) return;
  written_paths_.insert(path);
  if (is_replaced) output_paths_.insert(path);
}

void DependencyRecorder::check_free_space(const fs::path& directory) {
  struct statvfs space {};
  if (statvfs(directory.c_str(), &space) != 0) return;
  if ((space.f_blocks != 0 && space.f_bavail * space.f_frsize < kMinFreeSpace) ||
      (space.f_files != 0 && space.f_favail == 0))
    reject(fmt::format("the file system of '{}' is full", directory.string()));
}

void DependencyRecorder::reject(const std::string& reason) {
  if (rejection_.empty()) rejection_ = reason;
}

void DependencyRecorder::verify_unchanged(const fs::path& path, const File& file,
                                          bool compares_digest) {
  if (written_paths_.count(file.resolved_path) != 0) return;
  const FileState state = get_file_state(path);
  if (state.metadata != file.state.metadata || state.version != file.state.version ||
      (compares_digest && !file.digest.empty() && digests_.get_digest(path, state) != file.digest))
    reject(fmt::format("'{}' changed during the run", path.string()));
}

/// The run's own outputs do not count as entries, now or when the record is checked.
Json DependencyRecorder::finalize_listing(const fs::path& directory, Listing& listing) {
  std::vector<fs::path> output_names;
  for (auto path = written_paths_.upper_bound(directory);
       path != written_paths_.end() && is_within(*path, directory); ++path) {
    if (path->parent_path() != directory) continue;
    listing.names.erase(output_names.emplace_back(path->filename()));
    listing.changed_names.erase(output_names.back());
  }
  if (!listing.changed_names.empty())
    reject(fmt::format("the entries of '{}' changed during the run", directory.string()));
  return {{"path", encode_bytes(directory.native())},
          {"digest", hash_names(listing.names)},
          {"outputs", encode_paths(output_names)}};
}

Json DependencyRecorder::finalize_record() {
  Json files = Json::array();
  for (const auto& [path, file] : files_) {
    if (!file.is_input) continue;
    verify_unchanged(path, file, true);
    Json& entry = files.emplace_back(
        Json{{"path", encode_bytes(path)}, {"metadata", encode_bytes(file.state.metadata)}});
    // As in `rm -f` or `cp`: the old contents of an output that is only looked up do not matter.
    if (!file.is_read && output_paths_.count(file.resolved_path) != 0) continue;
    if (!file.digest.empty()) entry["digest"] = file.digest;
    if (!file.state.stamp.empty()) entry["stamp"] = file.state.stamp;
    if (file.state.is_regular && file.digest.empty() && file.state.stamp.empty())
      reject(fmt::format("'{}' was written before its contents were recorded", path));
  }
  Json directories = Json::array();
  for (auto& [directory, listing] : listings_)
    directories.push_back(finalize_listing(directory, listing));
  for (const fs::path& path : written_paths_) check_free_space(path.parent_path());
  return {{"files", std::move(files)}, {"directories", std::move(directories)}};
}

std::optional<fs::path> find_changed_dependency(const Json& record, DigestCache& digests) {
  load_digests(record, digests);
  for (const Json& file : record["files"]) {
    fs::path path = decode_bytes(file["path"]);
    if (!is_file_current(path, file, digests)) return path;
  }
  const DerivedFiles derived_files;
  for (const Json& listing : record["directories"]) {
    fs::path directory = decode_bytes(listing["path"]);
    std::set<std::string> names = derived_files.list_directory(directory);
    for (const Json& name : listing["outputs"]) names.erase(decode_bytes(name));
    if (listing["digest"] != hash_names(names)) return directory;
  }
  return std::nullopt;
}

void load_digests(const Json& record, DigestCache& digests) {
  for (const Json& file : record["files"])
    digests.insert(decode_bytes(file["path"]), file.value("stamp", ""), file.value("digest", ""));
}

}  // namespace gputlm::sweep

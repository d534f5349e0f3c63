// The system calls through which a process gets its inputs: a seccomp filter that stops a tracee at
// them, and their translation into file accesses. All other calls, read and write among them, run
// at full speed.
#pragma once

#include <sys/types.h>

#include <array>
#include <cstdint>

#include "platforms/tools/sweep/dependencies.h"

namespace gputlm::sweep {

/// Applies to this process and its descendants, which must be traced: without a tracer the calls
/// fail with ENOSYS. Does nothing if the kernel refuses the filter.
void install_system_call_filter();

/// A call that the filter has stopped, from its entry to its exit.
class SystemCall {
 public:
  /// Records what the call reads. `tracee` is in a seccomp stop.
  SystemCall(pid_t tracee, DependencyRecorder& recorder);

  /// Whether the call cannot work under a tracer: it starts a debugger, LeakSanitizer or a
  /// set-user-ID program.
  bool conflicts_with_tracer() const { return conflicts_with_tracer_; }
  /// The process group to which the call sends SIGKILL, or zero.
  pid_t get_killed_group() const { return killed_group_; }
  /// Whether record_result must be called, in the syscall-exit stop.
  bool needs_result() const { return !written_paths_.empty(); }
  void record_result();

 private:
  /// Empty if the argument is not a valid path string.
  std::string read_string(int argument_index);
  /// Absolute. Empty if the argument names no file.
  std::filesystem::path read_path(int directory_index, int path_index);
  void record_open(const std::filesystem::path& path, std::uint64_t flags);
  void record_execution(std::filesystem::path path);
  void record_connection();
  void record_access(const std::filesystem::path& path, DependencyRecorder::Access access);
  /// For a call that acts on a directory entry, and does not follow a symbolic link there.
  void add_written_entry(const std::filesystem::path& path);
  /// Stops at the end of the page. Empty if `address` is not mapped.
  std::string read_memory(std::uint64_t address, std::size_t size);

  pid_t tracee_;
  DependencyRecorder& recorder_;
  std::array<std::uint64_t, 6> arguments_{};
  std::vector<std::filesystem::path> written_paths_;
  pid_t killed_group_ = 0;
  bool follows_link_ = false;
  bool is_replacing_ = true;
  bool is_removing_ = false;
  bool conflicts_with_tracer_ = false;
};

/// Records the executable and the ELF interpreter that the kernel has mapped for an execve.
void record_mapped_files(pid_t tracee, DependencyRecorder& recorder);

}  // namespace gputlm::sweep

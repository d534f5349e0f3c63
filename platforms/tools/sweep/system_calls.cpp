#include "platforms/tools/sweep/system_calls.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/un.h>
#include <unistd.h>

#include <algorithm>
#include <climits>
#include <csignal>
#include <cstring>
#include <fstream>

#include "modules/common/text.h"
#include "platforms/tools/sweep/outcome.h"

namespace gputlm::sweep {
namespace fs = std::filesystem;
namespace {

using Access = DependencyRecorder::Access;

#if defined(__x86_64__)
constexpr std::uint32_t kArchitecture = AUDIT_ARCH_X86_64;
#elif defined(__aarch64__)
constexpr std::uint32_t kArchitecture = AUDIT_ARCH_AARCH64;
#else
constexpr std::uint32_t kArchitecture = 0;  // No filter is installed, so no run is cached.
#endif
constexpr std::uint32_t kFirstX32Number = 0x40000000;
/// The kernel's limits for `#!` lines.
constexpr int kMaxInterpreterDepth = 5;
constexpr std::size_t kMaxShebangSize = 256;

enum Kind {
  kOpen,     // The flags follow the path.
  kOpenHow,  // A pointer to the flags follows the path.
  kCreat,
  kTruncate,
  kLookup,
  kExecute,
  kList,
  kCreateEntry,
  kSymlink,  // The target is the first argument.
  kRemoveEntry,
  kLink,
  kRename,
  kConnect,
  kKill,
  kClone,
  kPtrace,
  kUnrecordable,  // It gives access to data by other means than a path that we can resolve.
};

constexpr int kNone = -1;
struct Signature {
  std::uint32_t number;
  Kind kind;
  // Indices of arguments.
  int directory = kNone;
  int path = kNone;
  int new_directory = kNone;
  int new_path = kNone;
};

constexpr Signature kSignatures[] = {
#ifdef SYS_open
    {SYS_open, kOpen, kNone, 0},
    {SYS_creat, kCreat, kNone, 0},
    {SYS_stat, kLookup, kNone, 0},
    {SYS_lstat, kLookup, kNone, 0},
    {SYS_access, kLookup, kNone, 0},
    {SYS_readlink, kLookup, kNone, 0},
    {SYS_getdents, kList},
    {SYS_mkdir, kCreateEntry, kNone, 0},
    {SYS_mknod, kCreateEntry, kNone, 0},
    {SYS_symlink, kSymlink, kNone, 1},
    {SYS_unlink, kRemoveEntry, kNone, 0},
    {SYS_rmdir, kRemoveEntry, kNone, 0},
    {SYS_link, kLink, kNone, 0, kNone, 1},
    {SYS_rename, kRename, kNone, 0, kNone, 1},
#endif
    {SYS_openat, kOpen, 0, 1},
    {SYS_openat2, kOpenHow, 0, 1},
    {SYS_truncate, kTruncate, kNone, 0},
    {SYS_newfstatat, kLookup, 0, 1},
    {SYS_statx, kLookup, 0, 1},
    {SYS_faccessat, kLookup, 0, 1},
    {SYS_faccessat2, kLookup, 0, 1},
    {SYS_readlinkat, kLookup, 0, 1},
    {SYS_chdir, kLookup, kNone, 0},
    {SYS_execve, kExecute, kNone, 0},
    {SYS_execveat, kExecute, 0, 1},
    {SYS_getdents64, kList},
    {SYS_mkdirat, kCreateEntry, 0, 1},
    {SYS_mknodat, kCreateEntry, 0, 1},
    {SYS_symlinkat, kSymlink, 1, 2},
    {SYS_unlinkat, kRemoveEntry, 0, 1},
    {SYS_linkat, kLink, 0, 1, 2, 3},
    {SYS_renameat, kRename, 0, 1, 2, 3},
    {SYS_renameat2, kRename, 0, 1, 2, 3},
    {SYS_connect, kConnect},
    {SYS_kill, kKill},
    {SYS_clone, kClone},
    {SYS_ptrace, kPtrace},
    {SYS_accept, kUnrecordable},
    {SYS_accept4, kUnrecordable},
    {SYS_shmget, kUnrecordable},
    {SYS_msgget, kUnrecordable},
    {SYS_mq_open, kUnrecordable},
    {SYS_io_uring_setup, kUnrecordable},
    {SYS_open_by_handle_at, kUnrecordable},
    {SYS_chroot, kUnrecordable},
    {SYS_pivot_root, kUnrecordable},
    {SYS_mount, kUnrecordable},
    {SYS_move_mount, kUnrecordable},
    {SYS_setns, kUnrecordable},
};

/// The sockets that the C library uses for user names and for logging.
constexpr const char* kSystemSockets[] = {"/var/run/nscd/", "/run/nscd/", "/var/lib/sss/",
                                          "/run/systemd/", "/dev/log"};

/// Paths that mean something else in each process, and their equivalents below /proc/PID.
constexpr std::pair<std::string_view, const char*> kProcessAliases[] = {
    {"/proc/self/", ""},    {"/proc/thread-self/", ""}, {"/dev/fd/", "fd/"},
    {"/dev/stdin", "fd/0"}, {"/dev/stdout", "fd/1"},    {"/dev/stderr", "fd/2"}};

fs::path get_descriptor_path(pid_t tracee, int descriptor) {
  return descriptor == AT_FDCWD ? fmt::format("/proc/{}/cwd", tracee)
                                : fmt::format("/proc/{}/fd/{}", tracee, descriptor);
}

/// Follows the links of /proc. Empty for a pipe or a deleted file.
fs::path resolve_process_path(pid_t tracee, fs::path path) {
  for (const auto& [alias, target] : kProcessAliases) {
    if (starts_with(path.native(), alias))
      path = fmt::format("/proc/{}/{}{}", tracee, target, path.native().substr(alias.size()));
  }
  std::error_code ignored;
  return starts_with(path.native(), "/proc/") ? fs::canonical(path, ignored) : path;
}

/// Empty unless `script` starts with `#!`.
fs::path read_interpreter(const fs::path& script) {
  std::string line(kMaxShebangSize, '\0');
  std::ifstream(script, std::ios::binary).read(line.data(), kMaxShebangSize);
  if (!starts_with(line, "#!")) return {};
  // A carriage return is part of the name, as it is for the kernel.
  const std::size_t start = std::min(line.find_first_not_of(" \t", 2), line.size());
  return line.substr(start, line.find_first_of(std::string(" \t\n\0", 4), start) - start);
}

}  // namespace

void install_system_call_filter() {
  const sock_filter trace = BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_TRACE);
  std::vector<sock_filter> program{BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, arch)),
                                   BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, kArchitecture, 1, 0),
                                   trace,
                                   BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
                                   BPF_JUMP(BPF_JMP | BPF_JGE | BPF_K, kFirstX32Number, 0, 1),
                                   trace};
  for (const Signature& signature : kSignatures)
    program.insert(program.end(),
                   {BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, signature.number, 0, 1), trace});
  program.push_back(BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW));
  const sock_fprog filter{static_cast<unsigned short>(program.size()), program.data()};
  // Without SPEC_ALLOW, kernels before 5.16 disable speculative store bypass, which is slow.
  if (kArchitecture != 0 && prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0)
    syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_SPEC_ALLOW, &filter);
}

SystemCall::SystemCall(pid_t tracee, DependencyRecorder& recorder)
    : tracee_(tracee), recorder_(recorder) {
  __ptrace_syscall_info info{};
  if (ptrace(PTRACE_GET_SYSCALL_INFO, tracee, sizeof(info), &info) < 0) {
    if (errno != ESRCH) recorder.reject("PTRACE_GET_SYSCALL_INFO failed; it needs Linux 5.3");
    return;
  }
  std::copy_n(info.seccomp.args, arguments_.size(), arguments_.begin());
  const auto* const signature =
      std::find_if(std::begin(kSignatures), std::end(kSignatures),
                   [&](const Signature& candidate) { return candidate.number == info.seccomp.nr; });
  if (info.arch != kArchitecture || signature == std::end(kSignatures) ||
      signature->kind == kUnrecordable) {
    recorder.reject(
        fmt::format("the inputs of system call {} cannot be recorded", info.seccomp.nr));
    return;
  }
  const fs::path path = read_path(signature->directory, signature->path);
  switch (signature->kind) {
    case kOpen: record_open(path, arguments_[signature->path + 1]); break;
    case kOpenHow: {
      std::uint64_t flags = 0;
      const std::string how = read_memory(arguments_[signature->path + 1], sizeof(flags));
      std::memcpy(&flags, how.data(), how.size());
      record_open(path, flags);
      break;
    }
    case kCreat: record_open(path, O_WRONLY | O_CREAT | O_TRUNC); break;
    case kTruncate: record_open(path, O_WRONLY); break;
    case kLookup: record_access(path, Access::kLookup); break;
    case kExecute: record_execution(path); break;
    case kList: {
      const fs::path directory =
          resolve_process_path(tracee, get_descriptor_path(tracee, arguments_[0]));
      if (!directory.empty()) recorder.record_listing(directory);
      break;
    }
    case kRemoveEntry:
      is_removing_ = true;
      // Removing a partly written file frees the space that it ran out of.
      recorder.check_free_space(path.parent_path());
      [[fallthrough]];
    case kCreateEntry: add_written_entry(path); break;
    case kSymlink:
      // Accesses through the link are recorded by their resolved paths, which omit the target.
      if (!path.empty())
        record_access(resolve_process_path(tracee, path.parent_path() / read_string(0)),
                      Access::kLookup);
      add_written_entry(path);
      break;
    case kRename: add_written_entry(path); [[fallthrough]];
    case kLink:
      record_access(path, Access::kRead);
      add_written_entry(read_path(signature->new_directory, signature->new_path));
      break;
    case kConnect: record_connection(); break;
    case kKill:
      if (const auto target = static_cast<pid_t>(arguments_[0]);
          target <= 0 && static_cast<int>(arguments_[1]) == SIGKILL)
        killed_group_ = target == 0 ? getpgid(tracee) : -target;
      break;
    case kClone: conflicts_with_tracer_ = (arguments_[0] & CLONE_UNTRACED) != 0; break;
    case kPtrace: conflicts_with_tracer_ = true; break;
    case kUnrecordable: break;
  }
}

void SystemCall::record_result() {
  __ptrace_syscall_info info{};
  if (ptrace(PTRACE_GET_SYSCALL_INFO, tracee_, sizeof(info), &info) < 0) return;
  const int error = info.exit.is_error != 0 ? static_cast<int>(-info.exit.rval) : 0;
  for (const fs::path& path : written_paths_) {
    if (error == 0) {
      recorder_.record_write(follows_link_ ? resolve_path(path) : path, is_replacing_);
    } else if (is_host_error(error)) {
      recorder_.reject(fmt::format("writing '{}' failed: {}", path.string(), std::strerror(error)));
    } else if (error != ENOENT || !is_removing_) {
      // The failure depends on the state of the path or of its directory.
      recorder_.record_access(path, Access::kLookup);
      recorder_.record_access(path.parent_path(), Access::kLookup);
    }
  }
}

std::string SystemCall::read_memory(std::uint64_t address, std::size_t size) {
  const std::size_t page_size = getpagesize();
  std::string bytes(std::min(size, page_size - address % page_size), '\0');
  const iovec local{bytes.data(), bytes.size()};
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the address is in the tracee.
  const iovec remote{reinterpret_cast<void*>(address), bytes.size()};
  if (process_vm_readv(tracee_, &local, 1, &remote, 1, 0) >= 0) return bytes;
  if (errno != ESRCH && (errno != EFAULT || address != 0))
    recorder_.reject(fmt::format("cannot read a process's memory: {}", std::strerror(errno)));
  return "";
}

std::string SystemCall::read_string(int argument_index) {
  std::string text;
  while (text.find('\0') == std::string::npos) {
    const std::string part = read_memory(arguments_[argument_index] + text.size(), PATH_MAX);
    if (part.empty() || text.size() > PATH_MAX) return {};
    text += part;
  }
  return text.substr(0, text.find('\0'));
}

fs::path SystemCall::read_path(int directory_index, int path_index) {
  if (path_index == kNone) return {};
  // With AT_EMPTY_PATH the call acts on a descriptor, whose file was recorded when it was opened.
  const fs::path path = read_string(path_index);
  if (path.empty() || path.is_absolute()) return resolve_process_path(tracee_, path);
  const int descriptor =
      directory_index == kNone ? AT_FDCWD : static_cast<int>(arguments_[directory_index]);
  std::error_code error;
  const fs::path directory = fs::read_symlink(get_descriptor_path(tracee_, descriptor), error);
  if (error && (descriptor == AT_FDCWD || error != std::errc::no_such_file_or_directory))
    recorder_.reject(fmt::format("cannot resolve '{}': {}", path.string(), error.message()));
  if (error || !directory.is_absolute()) return {};
  fs::path absolute_path = resolve_process_path(tracee_, directory / path);
  if (absolute_path.native().size() >= PATH_MAX)
    recorder_.reject(fmt::format("the absolute path of '{}' exceeds PATH_MAX", path.string()));
  return absolute_path;
}

void SystemCall::record_access(const fs::path& path, Access access) {
  if (!path.empty()) recorder_.record_access(path, access);
}

void SystemCall::add_written_entry(const fs::path& path) {
  if (path.empty()) return;
  const fs::path entry = path.has_filename() ? path : path.parent_path();
  written_paths_.push_back(resolve_path(entry.parent_path()) / entry.filename());
}

void SystemCall::record_open(const fs::path& path, std::uint64_t flags) {
  if (path.empty()) return;
  if ((flags & (O_PATH | O_DIRECTORY)) != 0) return record_access(path, Access::kLookup);
  const bool is_exclusive = (flags & O_CREAT) != 0 && (flags & O_EXCL) != 0;
  std::error_code ignored;
  // O_TRUNC has no effect on a device or a FIFO.
  is_replacing_ = is_exclusive || ((flags & O_TRUNC) != 0 && !fs::is_other(path, ignored));
  follows_link_ = true;
  if (!is_replacing_)
    record_access(path, (flags & O_ACCMODE) == O_WRONLY ? Access::kUpdate : Access::kRead);
  if ((flags & (O_ACCMODE | O_CREAT | O_TRUNC)) != 0) written_paths_.push_back(path);
}

void SystemCall::record_execution(fs::path path) {
  for (int depth = 0; depth <= kMaxInterpreterDepth && !path.empty(); ++depth) {
    record_access(path, Access::kRead);
    struct stat status {};
    if (stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return;
    conflicts_with_tracer_ |= ((status.st_mode & S_ISUID) != 0 && status.st_uid != geteuid()) ||
                              ((status.st_mode & S_ISGID) != 0 && status.st_gid != getegid());
    path = read_interpreter(path);
    if (!path.empty() && path.is_relative())
      path = resolve_process_path(tracee_, get_descriptor_path(tracee_, AT_FDCWD)) / path;
  }
}

void SystemCall::record_connection() {
  sockaddr_un address{};
  const std::string bytes =
      read_memory(arguments_[1], std::min<std::size_t>(arguments_[2], sizeof(address) - 1));
  std::memcpy(&address, bytes.data(), bytes.size());
  if (address.sun_family != AF_UNIX ||
      std::none_of(std::begin(kSystemSockets), std::end(kSystemSockets),
                   [&](const char* prefix) { return starts_with(address.sun_path, prefix); }))
    recorder_.reject("it connected to a socket, whose data cannot be recorded");
}

void record_mapped_files(pid_t tracee, DependencyRecorder& recorder) {
  std::ifstream maps(fmt::format("/proc/{}/maps", tracee));
  if (!maps) recorder.reject(fmt::format("cannot read /proc/{}/maps", tracee));
  std::set<std::string> paths;
  for (std::string line; std::getline(maps, line);) {
    if (const std::size_t start = line.find('/'); start != std::string::npos)
      paths.insert(line.substr(start));
  }
  for (const std::string& path : paths) recorder.record_access(path, Access::kRead);
}

}  // namespace gputlm::sweep

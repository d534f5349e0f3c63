// Starts a CUDA program so that it loads our libraries instead of NVIDIA's.
#include "platforms/tools/cli/run_program.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <link.h>
#include <unistd.h>

#include <cstdlib>

#include "modules/common/error.h"
#include "modules/common/os/child_process.h"
#include "platforms/runtime/audit/audit.h"
#include "platforms/runtime/session/exit_hook/exit_hook.h"
#include "platforms/runtime/session/run_options.h"
#include "platforms/tools/cli/process/executable.h"
#include "platforms/tools/cli/process/supervisor.h"

namespace gputlm::cli {
namespace fs = std::filesystem;
namespace {

void prepend_to_variable(const char* variable, const std::string& entry) {
  const char* old = std::getenv(variable);
  setenv(variable, (old != nullptr && *old != '\0' ? entry + ":" + old : entry).c_str(), 1);
}

fs::path find_runtime_library(const char* name) {
  fs::path path = runtime_directory() / name;
  if (access(path.c_str(), R_OK) != 0)
    throw InputError(fmt::format("'{}' is missing", path.string()));
  return path;
}

void preload_library(const char* name) {
  // LD_PRELOAD cannot hold a path with blanks. The descriptor belongs to this process, so the
  // program cannot close it.
  const int descriptor = open(find_runtime_library(name).c_str(), O_RDONLY | O_CLOEXEC);
  prepend_to_variable("LD_PRELOAD", path_of_descriptor(descriptor));
}

/// The copies that this process has loaded are new enough for our libraries.
void export_compiler_library_paths() {
  for (const auto& [soname, path_variable] : audit::kCompilerLibraries) {
    void* handle = dlopen(soname, RTLD_LAZY | RTLD_NOLOAD);
    const link_map* library = nullptr;
    if (handle != nullptr && dlinfo(handle, RTLD_DI_LINKMAP, &library) == 0)
      setenv(path_variable, fs::absolute(library->l_name).c_str(), 1);
  }
}

void replace_cuda_libraries() {
  for (const char* name : audit::kProvidedLibraries) find_runtime_library(name);
  prepend_to_variable("LD_AUDIT", find_runtime_library(audit::kAuditLibrary).string());
  export_compiler_library_paths();
  // Triton searches this variable for the libcuda.so.1 with which it links its launchers.
  prepend_to_variable("LD_LIBRARY_PATH", runtime_directory().string());
#ifdef GPUTLM_SANITIZER_RUNTIME
  prepend_to_variable("LD_PRELOAD", GPUTLM_SANITIZER_RUNTIME);
#endif
#ifdef __SANITIZE_THREAD__
  // With LD_AUDIT, static TLS is sized before libtsan is loaded, and that needs about 800 KiB.
  prepend_to_variable("GLIBC_TUNABLES", "glibc.rtld.optional_static_tls=2097152");
#endif
}

}  // namespace

std::string path_of_descriptor(int descriptor) {
  return fmt::format("/proc/{}/fd/{}", getpid(), descriptor);
}

int run_program(const RunOptions& options, const std::vector<std::string>& command) {
  const fs::path program = find_program(command[0]);
  require_our_libraries(program);
  replace_cuda_libraries();
  if (!options.plugins.empty()) preload_library(kExitHookLibrary);
  setenv("NVTX_INJECTION64_PATH", find_runtime_library("libcuda.so.1").c_str(), 1);
  setenv(kOptionsVariable, encode_run_options(options).c_str(), 1);
  return run_supervised([&]() -> int { execute_program({program, command}); });
}

}  // namespace gputlm::cli

// libgputlm_audit.so is an rtld-audit(7) library, which `gputlm run` names in LD_AUDIT. It makes
// the dynamic linker load our CUDA libraries in place of NVIDIA's, and redirects statically linked
// CUDA runtimes to them. A process that uses no CUDA library loads nothing else of gputlm.
//
// It runs in a link-map namespace of its own in every process, so it depends only on the C library.
#pragma once

namespace gputlm::audit {

inline constexpr const char* kAuditLibrary = "libgputlm_audit.so";

/// The libraries that replace NVIDIA's. They are in the directory of the audit library.
inline constexpr const char* kProvidedLibraries[] = {
    "libcudart.so.13", "libcudart.so.12",   "libcuda.so.1",      "libnccl.so.2", "libcublas.so.13",
    "libcublas.so.12", "libcublasLt.so.13", "libcublasLt.so.12", "libcudnn.so.9"};

/// A library of which a process loads one copy, which must be new enough for both the program and
/// gputlm. `path_variable` is the environment variable that holds the path of gputlm's copy.
struct CompilerLibrary {
  const char* soname;
  const char* path_variable;
};
inline constexpr CompilerLibrary kCompilerLibraries[] = {{"libstdc++.so.6", "GPUTLM_LIBSTDCXX"},
                                                         {"libgcc_s.so.1", "GPUTLM_LIBGCC"}};

}  // namespace gputlm::audit

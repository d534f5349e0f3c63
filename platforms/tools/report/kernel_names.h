// How the outputs label kernels.
#pragma once

#include <map>
#include <string>
#include <vector>

namespace gputlm {

class Platform;
struct KernelTotal;
namespace isa {
struct Kernel;
}

/// The short name of each kernel that has run, by its mangled name; see abbreviate_names.
using ShortNames = std::map<std::string, std::string>;
ShortNames make_short_names(const Platform& platform);
/// For a kernel whose run has not ended. Another kernel may have the same result.
std::string make_short_name(const isa::Kernel& kernel);

/// "gputlm cuBLAS", "gputlm cuDNN" or "gputlm NCCL" for a kernel that the library has generated,
/// and otherwise "".
std::string get_library_name(const isa::Kernel& kernel);
/// A sentence on which of `kernels` are from those libraries, or "" if none is.
std::string describe_library_kernels(const std::vector<KernelTotal>& kernels);

}  // namespace gputlm

#include "modules/common/os/plugin.h"

#include <dlfcn.h>
#include <fmt/core.h>

#include "modules/common/error.h"

namespace gputlm {

void load_plugin(const std::filesystem::path& library) {
  if (dlopen(std::filesystem::absolute(library).c_str(), RTLD_NOW | RTLD_NODELETE) == nullptr)
    throw InputError(fmt::format("cannot load the plugin: {}", dlerror()));
}

}  // namespace gputlm

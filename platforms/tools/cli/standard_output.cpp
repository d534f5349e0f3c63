#include "platforms/tools/cli/standard_output.h"

#include <fmt/core.h>

#include <cerrno>
#include <cstdio>
#include <cstring>

#include "modules/common/error.h"

namespace gputlm::cli {

void flush_standard_output() {
  errno = 0;
  if (std::fflush(stdout) == 0 && std::ferror(stdout) == 0) return;
  throw InputError(fmt::format("cannot write to standard output: {}",
                               errno != 0 ? std::strerror(errno) : "an earlier write failed"));
}

}  // namespace gputlm::cli

// The input is a launch file and, after a zero byte, the contents of its "data.npy". It is read,
// and its smaller buffers are generated, but nothing runs and no dump is written.
#include <unistd.h>

#include "modules/common/error.h"
#include "modules/common/os/files.h"
#include "platforms/runtime/launch_file/launch_file.h"

using namespace gputlm;

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const char* bytes, std::size_t size) {
  static const std::filesystem::path directory =
      std::filesystem::temp_directory_path() / ("gputlm-fuzz-" + std::to_string(getpid()));
  std::filesystem::create_directories(directory);
  const std::string_view input(bytes, size);
  const std::size_t end = std::min(input.find('\0'), size);
  replace_file(directory / "launch.toml", input.substr(0, end));
  replace_file(directory / "data.npy", input.substr(std::min(end + 1, size)));
  try {
    for (const launch_file::Buffer& buffer :
         launch_file::read_plan(directory / "launch.toml").buffers) {
      if (buffer.contents && buffer.count <= kKiB)
        generate(*buffer.contents, buffer.type, buffer.count);
    }
  } catch (const InputError&) {
  }
  return 0;
}

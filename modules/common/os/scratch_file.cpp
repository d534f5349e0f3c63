#include "modules/common/os/scratch_file.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <cstdlib>
#include <cstring>

#include "modules/common/error.h"

namespace gputlm {
namespace {

std::string folder() {
  const char* given = std::getenv("TMPDIR");
  return given != nullptr && *given != '\0' ? given : "/tmp";
}

[[noreturn]] void fail() {
  const char* cause = std::strerror(errno);
  throw SimulationError(
      fmt::format("cannot keep a temporary file in '{}' (TMPDIR): {}", folder(), cause));
}

}  // namespace

ScratchFile::ScratchFile() {
  std::string name = folder() + "/gputlm-XXXXXX";
  descriptor_ = mkostemp(name.data(), O_CLOEXEC);
  if (descriptor_ < 0) fail();
  unlink(name.c_str());
}

ScratchFile::~ScratchFile() { close(descriptor_); }

void ScratchFile::write(Bytes offset, const void* bytes, Bytes size) {
  for (Bytes done = 0; done < size;) {
    const ssize_t count =
        pwrite(descriptor_, static_cast<const Byte*>(bytes) + done, size - done, offset + done);
    if (count < 0) fail();
    done += count;
  }
}

void ScratchFile::read(Bytes offset, void* bytes, Bytes size) const {
  for (Bytes done = 0; done < size;) {
    const ssize_t count =
        pread(descriptor_, static_cast<Byte*>(bytes) + done, size - done, offset + done);
    if (count < 0) fail();
    if (count == 0) return;
    done += count;
  }
}

std::string ScratchFile::contents() const {
  std::string all(lseek(descriptor_, 0, SEEK_END), '\0');
  read(0, all.data(), all.size());
  return all;
}

}  // namespace gputlm

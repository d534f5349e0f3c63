#pragma once

#include <string>

#include "modules/common/types.h"

namespace gputlm {

/// A file with no name in the temporary folder, which exists only while this does. All of it throws
/// SimulationError.
class ScratchFile {
 public:
  ScratchFile();
  ScratchFile(const ScratchFile&) = delete;
  ScratchFile& operator=(const ScratchFile&) = delete;
  ~ScratchFile();

  void write(Bytes offset, const void* bytes, Bytes size);
  /// Leaves alone those of `bytes` that are beyond the end.
  void read(Bytes offset, void* bytes, Bytes size) const;
  std::string contents() const;
  int descriptor() const { return descriptor_; }

 private:
  int descriptor_;
};

}  // namespace gputlm

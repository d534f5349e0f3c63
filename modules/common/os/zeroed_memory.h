#pragma once

#include <memory>

#include "modules/common/types.h"

namespace gputlm {

/// Page-aligned bytes that read as zero and cost the host nothing until they are written.
class ZeroedMemory {
 public:
  ZeroedMemory() = default;
  explicit ZeroedMemory(Bytes size);

  Byte* data() const { return bytes_.get(); }
  Bytes size() const { return bytes_.get_deleter().size; }

 private:
  struct Unmap {
    Bytes size;
    void operator()(Byte* bytes) const;
  };
  std::unique_ptr<Byte, Unmap> bytes_{nullptr, Unmap{0}};
};

}  // namespace gputlm

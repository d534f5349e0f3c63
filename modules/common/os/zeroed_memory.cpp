#include "modules/common/os/zeroed_memory.h"

#include <sys/mman.h>

#include <new>

namespace gputlm {

ZeroedMemory::ZeroedMemory(Bytes size) {
  if (size == 0) return;
  void* bytes = mmap(nullptr, size, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (bytes == MAP_FAILED) throw std::bad_alloc();
  // A huge page would turn one touched byte into two resident megabytes.
  madvise(bytes, size, MADV_NOHUGEPAGE);
  bytes_ = {static_cast<Byte*>(bytes), Unmap{size}};
}

void ZeroedMemory::Unmap::operator()(Byte* bytes) const { munmap(bytes, size); }

}  // namespace gputlm

// Prefetching managed memory, and advice on its placement.
#include "platforms/runtime/cuda/runtime.h"
#include "platforms/runtime/cuda/stream_table.h"

namespace gputlm::cuda {
namespace {

using Advice = ManagedMemory::Advice;
using Size = std::size_t;

/// The calls before CUDA 12.2 name the host as device -1.
MemoryLocation convert_to_location(int device) {
  return device == -1 ? MemoryLocation{MemoryLocation::kHost, 0}
                      : MemoryLocation{MemoryLocation::kDevice, device};
}

/// Nothing for the host, which has one NUMA node.
std::optional<GpuIndex> find_gpu(Runtime& runtime, MemoryLocation location) {
  if (location.type == MemoryLocation::kDevice) return runtime.get_devices().get_gpu(location.id);
  require(location.type == MemoryLocation::kHost ||
          location.type == MemoryLocation::kHostNumaCurrent ||
          (location.type == MemoryLocation::kHostNuma && location.id == 0));
  return std::nullopt;
}

void require_managed(Runtime& runtime, const void* pointer, Size size) {
  const Memory& memory = runtime.get_driver().memory;
  require(size != 0 && memory.find(address_of(pointer)).kind == Memory::Kind::kManaged &&
          memory.is_usable({address_of(pointer)}, size, 1));
}

}  // namespace

GPUTLM_CUDA_API Status cudaMemPrefetchAsync_v2(const void* pointer, Size size,
                                               MemoryLocation location, unsigned flags,
                                               Stream* handle) {
  return device_call([&](Runtime& runtime) {
    require(flags == 0);
    require_managed(runtime, pointer, size);
    runtime.enqueue(handle, Prefetch{address_of(pointer), size, find_gpu(runtime, location)});
  });
}
GPUTLM_CUDA_API Status cudaMemPrefetchAsync_v1(const void* pointer, Size size, int device,
                                               Stream* stream) {
  return cudaMemPrefetchAsync_v2(pointer, size, convert_to_location(device), 0, stream);
}

GPUTLM_CUDA_API Status cudaMemAdvise_v2(const void* pointer, Size size, Advice advice,
                                        MemoryLocation location) {
  return device_call([&](Runtime& runtime) {
    require_managed(runtime, pointer, size);
    require(advice >= Advice::kSetReadMostly && advice <= Advice::kUnsetAccessedBy);
    const bool has_location =
        advice == Advice::kSetPreferredLocation || advice >= Advice::kSetAccessedBy;
    runtime.get_driver().memory.advise(address_of(pointer), size, advice,
                                       has_location ? find_gpu(runtime, location) : std::nullopt);
  });
}
GPUTLM_CUDA_API Status cudaMemAdvise_v1(const void* pointer, Size size, Advice advice, int device) {
  return cudaMemAdvise_v2(pointer, size, advice, convert_to_location(device));
}

/// Attachment restricts only devices without concurrent managed access, so it is just validated.
GPUTLM_CUDA_API Status cudaStreamAttachMemAsync(Stream* handle, const void* pointer, Size size,
                                                unsigned flags) {
  enum : unsigned { kGlobal = 1, kHost, kSingle = 4 };
  return device_call([&](Runtime& runtime) {
    Stream& stream = runtime.get_streams().find_stream(handle);
    const Memory::Region region = runtime.get_driver().memory.find(address_of(pointer));
    require(region.kind == Memory::Kind::kManaged && (size == 0 || size == region.size));
    require(flags == kGlobal || flags == kHost || (flags == kSingle && !stream.is_legacy()));
  });
}

}  // namespace gputlm::cuda

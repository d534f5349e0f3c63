// Allocating and freeing stream-ordered memory.
#include "platforms/runtime/cuda/capture_tracker.h"
#include "platforms/runtime/cuda/graph_memory_api.h"
#include "platforms/runtime/cuda/runtime.h"
#include "platforms/runtime/cuda/stream_table.h"
#include "platforms/runtime/driver/device_pools.h"

namespace gputlm::cuda {
namespace {

using Size = std::size_t;

/// The memory exists at once. Captured into a graph, it serves every launch of that graph.
void allocate_in_stream(Runtime& runtime, void** pointer, Bytes size, MemoryPool& pool,
                        Stream* handle) {
  Stream& stream = runtime.get_streams().find_stream(handle);
  write_result(pointer, nullptr);
  if (size == 0) return;
  AllocationTable& allocations = runtime.get_allocations();
  const Capture* capture = stream.captured.capture.get();
  if (capture == nullptr) {
    runtime.get_captures().require_no_capture(stream);
    *pointer = pointer_to(allocations.allocate_from_pool(pool, size, stream.id));
    return;
  }
  std::set<GpuIndex> peers = pool.memory->users;
  peers.erase(pool.gpu);
  *pointer = pointer_to(capture_allocation(runtime, stream, size, pool.gpu, peers));
}

}  // namespace

GPUTLM_CUDA_API Status cudaMallocAsync(void** pointer, Size size, Stream* stream) {
  return device_call([&](Runtime& runtime) {
    MemoryPool& pool = runtime.get_allocations().pools.get_current_pool(
        runtime.get_streams().find_stream(stream).gpu);
    allocate_in_stream(runtime, pointer, size, pool, stream);
  });
}

GPUTLM_CUDA_API Status cudaMallocFromPoolAsync(void** pointer, Size size, MemoryPool* pool,
                                               Stream* stream) {
  return device_call([&](Runtime& runtime) {
    allocate_in_stream(runtime, pointer, size, runtime.get_allocations().pools.find_pool(pool),
                       stream);
  });
}

GPUTLM_CUDA_API Status cudaFreeAsync(void* pointer, Stream* handle) {
  return device_call([&](Runtime& runtime) {
    Stream& stream = runtime.get_streams().find_stream(handle);
    if (pointer == nullptr) return;
    if (stream.captured.capture) return capture_free(runtime, stream, address_of(pointer));
    runtime.get_captures().require_no_capture(stream);
    if (runtime.get_graph_memory().contains(address_of(pointer)))
      return runtime.get_graph_memory().free(address_of(pointer), stream.id);
    AllocationTable& allocations = runtime.get_allocations();
    allocations.find(address_of(pointer), {Memory::Kind::kDevice});
    allocations.free_in_stream(address_of(pointer), stream.id);
  });
}

}  // namespace gputlm::cuda

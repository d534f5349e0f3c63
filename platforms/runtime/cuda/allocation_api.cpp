// Allocating and freeing device, pinned and managed memory.
#include "platforms/runtime/cuda/allocation_api.h"

#include "platforms/config/config.h"
#include "platforms/runtime/cuda/capture_tracker.h"
#include "platforms/runtime/cuda/graph_memory_pool.h"
#include "platforms/runtime/cuda/runtime.h"

namespace gputlm::cuda {
namespace {

using Kind = Memory::Kind;
using Size = std::size_t;

constexpr unsigned kPortable = 1;
constexpr unsigned kMapped = 2;

void allocate(Runtime& runtime, void** pointer, Bytes size, Kind kind, unsigned flags = 0) {
  const Context& context = runtime.contexts.get_current();
  runtime.get_captures().require_capture_safety();
  write_result(pointer, nullptr);
  if (size == 0)
    return require(kind == Kind::kPinned || (kind == Kind::kDevice && !is_driver_call));
  *pointer = pointer_to(runtime.get_allocations().allocate(size, kind, context.gpu,
                                                           Allocation::make_owned(context, flags)));
}

void allocate_pitched(Runtime& runtime, void** pointer, Size* pitch, Size width, Size height) {
  Bytes size = 0;
  write_result(pitch, round_up(width, DeviceAllocator::kAlignment));
  const bool overflows = __builtin_mul_overflow(*pitch, height, &size) || *pitch < width;
  allocate(runtime, pointer, overflows ? ~Bytes{0} : size, Kind::kDevice);
}

Status release(void* pointer, std::initializer_list<Kind> kinds,
               Status otherwise = Status::kInvalidValue) {
  return device_call([&](Runtime& runtime) {
    if (pointer == nullptr) return require(otherwise == Status::kInvalidValue);
    runtime.get_captures().require_capture_safety();
    AllocationTable& allocations = runtime.get_allocations();
    const Address address = address_of(pointer);
    if (*kinds.begin() == Kind::kDevice && runtime.get_graph_memory().contains(address))
      return runtime.get_graph_memory().free(address, std::nullopt);
    allocations.find(address, kinds, otherwise);
    allocations.wait_for_users(address);
    allocations.free(address);
  });
}

}  // namespace

GPUTLM_CUDA_API Status cudaMalloc(void** pointer, Size size) {
  return device_call([&](Runtime& runtime) { allocate(runtime, pointer, size, Kind::kDevice); });
}

/// With unified addressing all pinned memory is portable and mapped, and the model's host memory
/// has no cache for write combining to bypass.
GPUTLM_CUDA_API Status cudaHostAlloc(void** pointer, Size size, unsigned flags) {
  constexpr unsigned kWriteCombined = 4;
  return device_call([&](Runtime& runtime) {
    require_flags(flags, kPortable | kMapped | kWriteCombined);
    allocate(runtime, pointer, size, Kind::kPinned, flags);
  });
}
GPUTLM_CUDA_API Status cudaMallocHost(void** pointer, Size size) {
  return cudaHostAlloc(pointer, size, 0);
}

/// With concurrent managed access, the two kinds of attachment behave alike.
GPUTLM_CUDA_API Status cudaMallocManaged(void** pointer, Size size, unsigned flags) {
  constexpr unsigned kAttachGlobal = 1;
  constexpr unsigned kAttachHost = 2;
  return device_call([&](Runtime& runtime) {
    require(flags == kAttachGlobal || flags == kAttachHost);
    allocate(runtime, pointer, size, Kind::kManaged);
  });
}

GPUTLM_CUDA_API Status cudaMallocPitch(void** pointer, Size* pitch, Size width, Size height) {
  return device_call(
      [&](Runtime& runtime) { allocate_pitched(runtime, pointer, pitch, width, height); });
}
GPUTLM_CUDA_API Status cuMemAllocPitch_v2(void** pointer, Size* pitch, Size width, Size height,
                                          unsigned element_size) {
  return driver_device_call([&](Runtime& runtime) {
    require(element_size == 4 || element_size == 8 || element_size == 16);
    allocate_pitched(runtime, pointer, pitch, width, height);
  });
}

GPUTLM_CUDA_API Status cudaMalloc3D(PitchedPointer* memory, Triple extent) {
  return device_call([&](Runtime& runtime) {
    Bytes row_count = 0;
    write_result(memory, PitchedPointer{nullptr, 0, extent.x, extent.y});
    allocate_pitched(
        runtime, &memory->pointer, &memory->pitch, extent.x,
        __builtin_mul_overflow(extent.y, extent.z, &row_count) ? ~Bytes{0} : row_count);
  });
}

GPUTLM_CUDA_API Status cudaFree(void* pointer) {
  return release(pointer, {Kind::kDevice, Kind::kManaged});
}
GPUTLM_CUDA_API Status cudaFreeHost(void* pointer) { return release(pointer, {Kind::kPinned}); }
GPUTLM_CUDA_API Status cudaHostUnregister(void* pointer) {
  return release(pointer, {Kind::kRegistered}, Status::kHostMemoryNotRegistered);
}

GPUTLM_CUDA_API Status cudaHostRegister(void* pointer, Size size, unsigned flags) {
  constexpr unsigned kIoMemory = 4;
  constexpr unsigned kReadOnly = 8;
  return device_call([&](Runtime& runtime) {
    require(pointer != nullptr && size != 0 && address_of(pointer) + size > size);
    require_flags(flags, kPortable | kMapped | kIoMemory | kReadOnly);
    require_supported((flags & kIoMemory) == 0, "cudaHostRegisterIoMemory");
    require_supported((flags & kReadOnly) == 0, "cudaHostRegisterReadOnly");
    runtime.get_captures().require_capture_safety();
    runtime.get_allocations().register_host(address_of(pointer), size,
                                            runtime.contexts.get_current(), flags);
  });
}

GPUTLM_CUDA_API Status cudaHostGetDevicePointer(void** device_pointer, void* pointer,
                                                unsigned flags) {
  return device_call([&](Runtime& runtime) {
    require(flags == 0 && runtime.get_driver().memory.find(address_of(pointer)).is_mapped_host());
    write_result(device_pointer, pointer);
  });
}

GPUTLM_CUDA_API Status cudaHostGetFlags(unsigned* flags, void* pointer) {
  return device_call([&](Runtime& runtime) {
    const Address start = runtime.get_driver().memory.find(address_of(pointer)).start;
    write_result(
        flags,
        runtime.get_allocations().find(start, {Kind::kPinned, Kind::kRegistered}).flags | kMapped);
  });
}

GPUTLM_CUDA_API Status cudaMemGetInfo(Size* free, Size* total) {
  return device_call([&](Runtime& runtime) {
    write_optional_result(free, runtime.get_driver().memory.device(get_current_gpu()).free_bytes());
    write_optional_result(total, runtime.get_config().dram.size.value());
  });
}

}  // namespace gputlm::cuda

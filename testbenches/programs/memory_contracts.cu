// Pointer attributes, virtual memory management and memory pools. The cases need two devices.
#include "testbenches/programs/contract.h"

__global__ void store_value(int* output, int value) { *output = value; }
__global__ void copy_value(int* output, const int* input) { *output = *input; }
__global__ void store_after_delay(int* output, int value) {
  for (const long long start = clock64(); clock64() - start < 100'000;) __nanosleep(1000);
  *output = value;
}

namespace {

constexpr size_t kPage = 2 << 20;
constexpr CUresult kInvalid = CUDA_ERROR_INVALID_VALUE;
constexpr CUmemAccess_flags kNone = CU_MEM_ACCESS_FLAGS_PROT_NONE;
constexpr CUmemAccess_flags kRead = CU_MEM_ACCESS_FLAGS_PROT_READ;
constexpr CUmemAccess_flags kReadWrite = CU_MEM_ACCESS_FLAGS_PROT_READWRITE;

int* to_pointer(CUdeviceptr address) { return reinterpret_cast<int*>(address); }

size_t get_free_bytes() {
  size_t free_bytes = 0;
  size_t total_bytes = 0;
  EXPECT_OK(cudaMemGetInfo(&free_bytes, &total_bytes));
  return free_bytes;
}

CUresult query_pointer(const void* pointer, CUpointer_attribute attribute,
                       unsigned long long* value) {
  return cuPointerGetAttribute(value, attribute, reinterpret_cast<CUdeviceptr>(pointer));
}

#define EXPECT_ATTRIBUTE(pointer, name, expected)                          \
  do {                                                                     \
    unsigned long long name = 0;                                           \
    EXPECT_OK(query_pointer(pointer, CU_POINTER_ATTRIBUTE_##name, &name)); \
    EXPECT_EQ(name, expected);                                             \
  } while (false)

CUmemAllocationProp make_properties(int device) {
  CUmemAllocationProp properties{};
  properties.type = CU_MEM_ALLOCATION_TYPE_PINNED;
  properties.location = {CU_MEM_LOCATION_TYPE_DEVICE, device};
  return properties;
}

CUdeviceptr reserve_pages(size_t page_count, CUdeviceptr hint = 0) {
  CUdeviceptr address = 0;
  EXPECT_OK(cudaFree(nullptr));
  EXPECT_OK(cuMemAddressReserve(&address, page_count * kPage, 0, hint, 0));
  return address;
}

CUmemGenericAllocationHandle map_new_page(CUdeviceptr address, int device = 0) {
  const CUmemAllocationProp properties = make_properties(device);
  CUmemGenericAllocationHandle handle = 0;
  EXPECT_OK(cuMemCreate(&handle, kPage, &properties, 0));
  EXPECT_OK(cuMemMap(address, kPage, 0, handle, 0));
  return handle;
}

CUresult set_access(CUdeviceptr address, size_t page_count, int device, CUmemAccess_flags flags) {
  const CUmemAccessDesc descriptor{{CU_MEM_LOCATION_TYPE_DEVICE, device}, flags};
  return cuMemSetAccess(address, page_count * kPage, &descriptor, 1);
}

/// Resets the current device to clear the fault.
void expect_write_fault(int* pointer) {
  store_value<<<1, 1>>>(pointer, -1);
  EXPECT_EQ(cudaDeviceSynchronize(), cudaErrorIllegalAddress);
  EXPECT_OK(cudaDeviceReset());
}

void check_pointer_attributes() {
  int* const device = allocate_zeroed(100);
  int* pinned = nullptr;
  int* managed = nullptr;
  CUcontext context = nullptr;
  EXPECT_OK(cudaMallocHost(&pinned, 64));
  EXPECT_OK(cudaMallocManaged(&managed, 64));
  EXPECT_OK(cuCtxGetCurrent(&context));
  EXPECT_ATTRIBUTE(device + 7, CONTEXT, context);
  EXPECT_ATTRIBUTE(device + 7, MEMORY_TYPE, CU_MEMORYTYPE_DEVICE);
  EXPECT_ATTRIBUTE(device + 7, RANGE_START_ADDR, device);
  EXPECT_ATTRIBUTE(device + 7, RANGE_SIZE, 400);
  EXPECT_ATTRIBUTE(device + 7, MAPPED, 1);
  EXPECT_ATTRIBUTE(device, ACCESS_FLAGS, kReadWrite);
  EXPECT_ATTRIBUTE(pinned + 1, MEMORY_TYPE, CU_MEMORYTYPE_HOST);
  EXPECT_ATTRIBUTE(pinned + 1, HOST_POINTER, pinned + 1);
  EXPECT_ATTRIBUTE(pinned, IS_MANAGED, 0);
  EXPECT_ATTRIBUTE(managed, IS_MANAGED, 1);

  unsigned long long values[2] = {};
  EXPECT_OK(query_pointer(device, CU_POINTER_ATTRIBUTE_BUFFER_ID, &values[0]));
  EXPECT_OK(query_pointer(pinned, CU_POINTER_ATTRIBUTE_BUFFER_ID, &values[1]));
  EXPECT_EQ(values[0] != values[1], true);
  EXPECT_EQ(query_pointer(device, CU_POINTER_ATTRIBUTE_HOST_POINTER, values), kInvalid);
  EXPECT_EQ(query_pointer(values, CU_POINTER_ATTRIBUTE_MEMORY_TYPE, values), kInvalid);
  EXPECT_EQ(query_pointer(device, CUpointer_attribute(99), values), kInvalid);
  EXPECT_EQ(query_pointer(device, CU_POINTER_ATTRIBUTE_MAPPED, nullptr), kInvalid);
  CUpointer_attribute attributes[] = {CU_POINTER_ATTRIBUTE_CONTEXT,
                                      CU_POINTER_ATTRIBUTE_DEVICE_POINTER};
  void* outputs[] = {&values[0], &values[1]};
  EXPECT_OK(cuPointerGetAttributes(2, attributes, outputs, (CUdeviceptr)values));
  EXPECT_EQ(values[0] | values[1], 0);

  const unsigned enabled = 1;
  EXPECT_OK(cuPointerSetAttribute(&enabled, CU_POINTER_ATTRIBUTE_SYNC_MEMOPS, (CUdeviceptr)device));
  EXPECT_ATTRIBUTE(device, SYNC_MEMOPS, 1);
  store_after_delay<<<1, 1>>>(device, 1);
  EXPECT_OK(cudaMemset(device, 0, 4));
  EXPECT_OK(cudaStreamQuery(nullptr));

  EXPECT_OK(cudaSetDevice(1));
  EXPECT_ATTRIBUTE(device, DEVICE_ORDINAL, 0);
  EXPECT_EQ(query_pointer(device, CU_POINTER_ATTRIBUTE_DEVICE_POINTER, values), kInvalid);
  EXPECT_OK(cudaDeviceEnablePeerAccess(0, 0));
  EXPECT_ATTRIBUTE(device, DEVICE_POINTER, device);
}

void check_aliased_mappings() {
  const size_t free_bytes = get_free_bytes();
  const CUdeviceptr base = reserve_pages(3);
  const CUdeviceptr alias = reserve_pages(1, base + 3 * kPage);
  EXPECT_EQ(alias, base + 3 * kPage);
  const CUmemGenericAllocationHandle handles[] = {map_new_page(base),
                                                  map_new_page(base + kPage, 1)};
  EXPECT_EQ(get_free_bytes(), free_bytes - kPage);
  EXPECT_OK(cuMemMap(alias, kPage, 0, handles[0], 0));
  EXPECT_OK(set_access(base, 2, 0, kReadWrite));
  EXPECT_OK(set_access(alias, 1, 0, kReadWrite));
  store_value<<<1, 1>>>(to_pointer(base) + 5, 42);
  copy_value<<<1, 1>>>(to_pointer(base + kPage), to_pointer(alias) + 5);
  EXPECT_EQ(read_integer(to_pointer(base + kPage)), 42);

  // A copy may span mappings, here of two devices, but not unmapped addresses.
  const int input[2] = {7, 8};
  EXPECT_OK(cuMemcpyHtoD(base + kPage - 4, input, sizeof(input)));
  EXPECT_EQ(read_integer(to_pointer(alias + kPage - 4)), 7);
  EXPECT_EQ(read_integer(to_pointer(base + kPage)), 8);
  EXPECT_EQ(cuMemcpyHtoD(base + 2 * kPage - 4, input, sizeof(input)), kInvalid);

  EXPECT_ATTRIBUTE(to_pointer(base + kPage), RANGE_SIZE, 3 * kPage);
  EXPECT_ATTRIBUTE(to_pointer(base + kPage + 4), MAPPING_BASE_ADDR, base + kPage);
  EXPECT_ATTRIBUTE(to_pointer(base + kPage), DEVICE_ORDINAL, 1);
  EXPECT_ATTRIBUTE(to_pointer(base + 2 * kPage), MAPPED, 0);
  CUmemGenericAllocationHandle retained = 0;
  CUmemAllocationProp properties{};
  EXPECT_OK(cuMemRetainAllocationHandle(&retained, to_pointer(alias + 100)));
  EXPECT_EQ(retained, handles[0]);
  EXPECT_OK(cuMemGetAllocationPropertiesFromHandle(&properties, handles[1]));
  EXPECT_EQ(properties.location.id, 1);

  // The memory outlives its handles and a reset, until its last mapping is removed.
  for (const auto handle : {handles[0], handles[1], retained}) EXPECT_OK(cuMemRelease(handle));
  EXPECT_OK(cuMemUnmap(base, 2 * kPage));
  EXPECT_OK(cudaDeviceReset());
  EXPECT_EQ(read_integer(to_pointer(alias) + 5), 42);
  EXPECT_OK(cuMemUnmap(alias, kPage));
  EXPECT_EQ(get_free_bytes(), free_bytes);
  EXPECT_OK(cuMemAddressFree(base, 3 * kPage));
  EXPECT_OK(cuMemAddressFree(alias, kPage));
}

void check_mapping_arguments() {
  const CUdeviceptr base = reserve_pages(4);
  CUdeviceptr address = 0;
  EXPECT_EQ(cuMemAddressReserve(&address, 0, 0, 0, 0), kInvalid);
  EXPECT_EQ(cuMemAddressReserve(&address, kPage, 3 * kPage, 0, 0), kInvalid);
  EXPECT_EQ(cuMemAddressReserve(&address, 1ULL << 62, 0, 0, 0), CUDA_ERROR_OUT_OF_MEMORY);
  EXPECT_OK(cuMemAddressReserve(&address, kPage, 1 << 30, base, 0));
  EXPECT_EQ(address % (1 << 30) == 0 && address != base, true);

  CUmemGenericAllocationHandle handle = 0;
  CUmemAllocationProp properties = make_properties(9);
  EXPECT_EQ(cuMemCreate(&handle, kPage, &properties, 0), CUDA_ERROR_INVALID_DEVICE);
  properties = make_properties(0);
  properties.requestedHandleTypes = CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR;
  EXPECT_EQ(cuMemCreate(&handle, kPage + 1, &properties, 0), kInvalid);
  EXPECT_EQ(cuMemCreate(&handle, 1ULL << 42, &properties, 0), CUDA_ERROR_OUT_OF_MEMORY);
  EXPECT_OK(cuMemCreate(&handle, 2 * kPage, &properties, 0));
  int descriptor = -1;
  EXPECT_EQ(cuMemExportToShareableHandle(&descriptor, handle, properties.requestedHandleTypes, 0),
            CUDA_ERROR_NOT_SUPPORTED);

  EXPECT_EQ(cuMemMap(base + 512, kPage, 0, handle, 0), kInvalid);
  EXPECT_EQ(cuMemMap(base, 3 * kPage, 0, handle, 0), kInvalid);
  EXPECT_EQ(cuMemMap(base + 3 * kPage, 2 * kPage, 0, handle, 0), kInvalid);
  EXPECT_EQ(cuMemMap(base, kPage, 0, handle + 100, 0), kInvalid);
  EXPECT_OK(cuMemMap(base + kPage, 2 * kPage, 0, handle, 0));
  EXPECT_EQ(cuMemMap(base, 2 * kPage, 0, handle, 0), kInvalid);
  EXPECT_EQ(cuMemUnmap(base + kPage, kPage), kInvalid);
  EXPECT_EQ(set_access(base, 3, 0, kReadWrite), kInvalid);
  EXPECT_EQ(set_access(base + kPage, 2, 0, CUmemAccess_flags(2)), kInvalid);
  EXPECT_EQ(cuMemFree(base + kPage), kInvalid);
  EXPECT_EQ(cuMemAddressFree(base, 4 * kPage), kInvalid);
  EXPECT_OK(cuMemRelease(handle));
  EXPECT_EQ(cuMemRelease(handle), kInvalid);
  EXPECT_OK(cuMemUnmap(base + kPage, 2 * kPage));
  EXPECT_EQ(cuMemAddressFree(base, kPage), kInvalid);
}

void check_mapping_access() {
  const CUdeviceptr base = reserve_pages(2);
  int* const pointer = to_pointer(base);
  map_new_page(base);
  EXPECT_EQ(cuMemsetD8(base, 0, 4), kInvalid);
  expect_write_fault(pointer);
  expect_write_fault(to_pointer(base + kPage));
  EXPECT_OK(set_access(base, 1, 0, kReadWrite));
  store_value<<<1, 1>>>(pointer, 42);
  EXPECT_OK(set_access(base, 1, 0, kRead));
  EXPECT_EQ(cuMemsetD8(base, 0, 4), kInvalid);
  expect_write_fault(pointer);
  int* const output = allocate_zeroed(2);
  copy_value<<<1, 1>>>(output, pointer);
  EXPECT_EQ(read_integer(output), 42);

  // Peer access does not extend to a mapping, but a copy still succeeds.
  EXPECT_OK(cudaSetDevice(1));
  EXPECT_OK(cudaDeviceEnablePeerAccess(0, 0));
  int* const peer_output = allocate_zeroed(1);
  EXPECT_OK(cudaMemcpy(peer_output, pointer, 4, cudaMemcpyDefault));
  EXPECT_EQ(read_integer(peer_output), 42);
  expect_write_fault(pointer);
  EXPECT_OK(set_access(base, 1, 1, kReadWrite));
  store_value<<<1, 1>>>(pointer, 43);
  EXPECT_EQ(read_integer(pointer), 43);
  unsigned long long flags = 0;
  const CUmemLocation location{CU_MEM_LOCATION_TYPE_DEVICE, 0};
  EXPECT_OK(cuMemGetAccess(&flags, &location, base));
  EXPECT_EQ(flags, kRead);
  EXPECT_OK(set_access(base, 1, 1, kNone));
  expect_write_fault(pointer);
}

cudaMemPool_t create_pool(size_t max_size = 0) {
  cudaMemPoolProps properties{};
  properties.allocType = cudaMemAllocationTypePinned;
  properties.location = {cudaMemLocationTypeDevice, 0};
  properties.maxSize = max_size;
  cudaMemPool_t pool = nullptr;
  EXPECT_OK(cudaMemPoolCreate(&pool, &properties));
  return pool;
}

size_t get_pool_size(cudaMemPool_t pool, cudaMemPoolAttr attribute) {
  size_t size = 1;
  EXPECT_OK(cudaMemPoolGetAttribute(pool, attribute, &size));
  return size;
}

cudaError_t set_pool_size(cudaMemPool_t pool, cudaMemPoolAttr attribute, size_t size) {
  return cudaMemPoolSetAttribute(pool, attribute, &size);
}

int* allocate_async(size_t size, cudaMemPool_t pool, cudaStream_t stream = nullptr) {
  int* pointer = nullptr;
  EXPECT_OK(cudaMallocFromPoolAsync(&pointer, size, pool, stream));
  return pointer;
}

void check_pool_statistics() {
  const size_t free_bytes = get_free_bytes();
  const cudaMemPool_t pool = create_pool();
  EXPECT_OK(set_pool_size(pool, cudaMemPoolAttrReleaseThreshold, 6 * kPage));
  int* const large = allocate_async(8 * kPage, pool);
  int* const small = allocate_async(100, pool);
  EXPECT_ATTRIBUTE(small, MEMPOOL_HANDLE, pool);
  EXPECT_OK(cudaFreeAsync(large, nullptr));
  EXPECT_EQ(cudaFreeAsync(large, nullptr), cudaErrorInvalidValue);
  EXPECT_EQ(get_pool_size(pool, cudaMemPoolAttrUsedMemCurrent), 100);
  EXPECT_EQ(get_pool_size(pool, cudaMemPoolAttrUsedMemHigh), 8 * kPage + 100);
  EXPECT_EQ(get_pool_size(pool, cudaMemPoolAttrReservedMemCurrent), 9 * kPage);
  EXPECT_OK(cudaStreamSynchronize(nullptr));
  EXPECT_EQ(get_pool_size(pool, cudaMemPoolAttrReservedMemCurrent), 6 * kPage);
  EXPECT_EQ(get_free_bytes(), free_bytes - 6 * kPage);
  EXPECT_OK(cudaFree(allocate_async(5 * kPage, pool)));
  EXPECT_EQ(get_pool_size(pool, cudaMemPoolAttrReservedMemCurrent), 6 * kPage);
  EXPECT_OK(cuMemPoolTrimTo(pool, 2 * kPage + 1));
  EXPECT_EQ(get_pool_size(pool, cudaMemPoolAttrReservedMemCurrent), 3 * kPage);
  EXPECT_EQ(get_pool_size(pool, cudaMemPoolAttrReservedMemHigh), 9 * kPage);
  EXPECT_OK(set_pool_size(pool, cudaMemPoolAttrReservedMemHigh, 0));
  EXPECT_EQ(get_pool_size(pool, cudaMemPoolAttrReservedMemHigh), 3 * kPage);
  EXPECT_EQ(set_pool_size(pool, cudaMemPoolAttrUsedMemHigh, 1), cudaErrorInvalidValue);
  EXPECT_EQ(set_pool_size(pool, cudaMemPoolAttrUsedMemCurrent, 0), cudaErrorInvalidValue);

  // Other allocations take the memory that a pool retains.
  void* pointer = nullptr;
  EXPECT_OK(set_pool_size(pool, cudaMemPoolAttrReleaseThreshold, ~size_t{0}));
  EXPECT_OK(cudaFreeAsync(allocate_async(get_large_size(), pool), nullptr));
  EXPECT_OK(cudaMalloc(&pointer, get_large_size()));
  EXPECT_OK(cudaFree(pointer));

  // A destroyed pool's allocations stay valid until they are freed.
  cudaMemPool_t pools[2] = {};
  EXPECT_EQ(cudaDeviceSetMemPool(1, pool), cudaErrorInvalidValue);
  EXPECT_OK(cuDeviceSetMemPool(0, pool));
  EXPECT_OK(cudaMallocAsync(&pointer, 4, nullptr));
  EXPECT_ATTRIBUTE(pointer, MEMPOOL_HANDLE, pool);
  EXPECT_OK(cudaMemPoolDestroy(pool));
  EXPECT_EQ(cudaMemPoolTrimTo(pool, 0), cudaErrorInvalidValue);
  EXPECT_OK(cudaDeviceGetMemPool(&pools[0], 0));
  EXPECT_OK(cuDeviceGetDefaultMemPool(&pools[1], 0));
  EXPECT_EQ(pools[0], pools[1]);
  EXPECT_EQ(cudaMemPoolDestroy(pools[0]), cudaErrorInvalidValue);
  EXPECT_OK(cudaMemset(small, 1, 4));
  EXPECT_EQ(read_integer(small), 0x01010101);
  EXPECT_OK(cudaFree(small));
  EXPECT_OK(cudaFree(pointer));
  EXPECT_EQ(get_free_bytes(), free_bytes);
}

void check_pool_stream_order() {
  const cudaMemPool_t pool = create_pool(2 * kPage);
  const cudaStream_t streams[] = {create_stream(), create_stream()};
  int* const first = allocate_async(kPage, pool, streams[0]);
  store_after_delay<<<1, 1, 0, streams[0]>>>(first, 1);
  EXPECT_OK(cudaFreeAsync(first, streams[0]));
  EXPECT_EQ(allocate_async(kPage, pool, streams[0]), first);
  EXPECT_OK(cudaFreeAsync(first, streams[0]));
  EXPECT_EQ(allocate_async(kPage, pool, streams[1]) != first, true);

  // The pool is full, so the second stream gets the block and waits for its previous user.
  EXPECT_EQ(allocate_async(kPage, pool, streams[1]), first);
  EXPECT_EQ(cudaStreamQuery(streams[0]), cudaErrorNotReady);
  store_value<<<1, 1, 0, streams[1]>>>(first, 2);
  EXPECT_EQ(read_integer(first), 2);
  void* pointer = nullptr;
  EXPECT_EQ(cudaMallocFromPoolAsync(&pointer, 1, pool, nullptr), cudaErrorMemoryAllocation);
}

void check_pool_access() {
  const cudaMemPool_t pools[] = {create_pool(), create_pool()};
  int* const shared = allocate_async(4, pools[0]);
  int* const unshared = allocate_async(4, pools[1]);
  const cudaMemAccessDesc descriptor{{cudaMemLocationTypeDevice, 1},
                                     cudaMemAccessFlagsProtReadWrite};
  EXPECT_OK(cudaMemPoolSetAccess(pools[0], &descriptor, 1));
  for (int i = 0; i < 2; ++i) {
    cudaMemAccessFlags flags{};
    cudaMemLocation location = descriptor.location;
    EXPECT_OK(cudaMemPoolGetAccess(&flags, pools[i], &location));
    EXPECT_EQ(flags, i == 0 ? kReadWrite : kNone);
  }
  EXPECT_OK(cudaSetDevice(1));
  EXPECT_OK(cudaDeviceEnablePeerAccess(0, 0));
  store_value<<<1, 1>>>(shared, 42);
  EXPECT_EQ(read_integer(shared), 42);
  expect_write_fault(unshared);
  expect_write_fault(shared + 1);
}

}  // namespace

int main(int argument_count, char** arguments) {
  return run_case(argument_count, arguments,
                  {{"pointer_attributes", check_pointer_attributes},
                   {"aliased_mappings", check_aliased_mappings},
                   {"mapping_arguments", check_mapping_arguments},
                   {"mapping_access", check_mapping_access},
                   {"pool_statistics", check_pool_statistics},
                   {"pool_stream_order", check_pool_stream_order},
                   {"pool_access", check_pool_access}});
}

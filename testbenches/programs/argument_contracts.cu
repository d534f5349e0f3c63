// Flags, attributes, output parameters and structure layouts of the CUDA APIs.
#include <cstddef>
#include <cstdlib>
#include <string>

#include "platforms/runtime/cuda/launch_attributes.h"
#include "testbenches/programs/contract.h"
#include "testbenches/programs/device_properties.h"

namespace model = gputlm::cuda;

#define ASSERT_FIELD(ours, our_field, theirs, their_field)                           \
  static_assert(offsetof(model::ours, our_field) == offsetof(theirs, their_field) && \
                sizeof(model::ours::our_field) == sizeof(theirs::their_field))
ASSERT_FIELD(Copy3DParameters, to.memory, cudaMemcpy3DParms, dstPtr);
ASSERT_FIELD(Copy3DParameters, kind, cudaMemcpy3DParms, kind);
ASSERT_FIELD(Copy3DPeerParameters, from_device, cudaMemcpy3DPeerParms, srcDevice);
ASSERT_FIELD(Copy3DPeerParameters, to_device, cudaMemcpy3DPeerParms, dstDevice);
ASSERT_FIELD(Copy3DPeerParameters, extent, cudaMemcpy3DPeerParms, extent);
ASSERT_FIELD(FillParameters, element_size, cudaMemsetParams, elementSize);
ASSERT_FIELD(FillParameters, height, cudaMemsetParams, height);
ASSERT_FIELD(KernelParameters, shared, cudaKernelNodeParams, sharedMemBytes);
ASSERT_FIELD(KernelParameters, extra, cudaKernelNodeParams, extra);
ASSERT_FIELD(HostParameters, data, cudaHostNodeParams, userData);
ASSERT_FIELD(MemoryLocation, id, cudaMemLocation, id);
ASSERT_FIELD(LaunchConfiguration, shared_field, cudaLaunchConfig_t, dynamicSmemBytes);
ASSERT_FIELD(LaunchConfiguration, attribute_count, cudaLaunchConfig_t, numAttrs);
ASSERT_FIELD(LaunchConfiguration, stream, CUlaunchConfig, hStream);
ASSERT_FIELD(LaunchConfiguration, attribute_count, CUlaunchConfig, numAttrs);
ASSERT_FIELD(LaunchConfiguration::Attribute, value, cudaLaunchAttribute, val);
ASSERT_FIELD(AttributeValue, event.flags, cudaLaunchAttributeValue, programmaticEvent.flags);
ASSERT_FIELD(AttributeValue, window.size, cudaLaunchAttributeValue, accessPolicyWindow.num_bytes);

__constant__ int constant_table[64];
__global__ void read_constant(int* output, int index) { *output = constant_table[index]; }
__global__ void use_many_registers(volatile float* data) {
  float values[96];
#pragma unroll
  for (int i = 0; i < 96; ++i) values[i] = data[i];
#pragma unroll
  for (int i = 0; i < 96; ++i) data[i] = values[95 - i];
}
__global__ void use_heap() { free(malloc(8)); }
/// Block 0 records how many blocks of any launch have started before it.
__global__ void record_start(int* started_count, int* rank) {
  if (threadIdx.x != 0) return;
  const int old_count = atomicAdd(started_count, 1);
  if (blockIdx.x == 0) *rank = old_count;
  for (const long long start = clock64(); clock64() - start < 20000;) __nanosleep(1000);
}

#define EXPECT_INVALID(call) EXPECT_EQ(call, cudaErrorInvalidValue)

void check_function_attributes() {
  int* const data = allocate_zeroed(96);
  cudaFuncAttributes attributes{};
  EXPECT_OK(cudaFuncGetAttributes(&attributes, use_many_registers));
  const int warps_per_scheduler = 16384 / ((attributes.numRegs + 7) / 8 * 8 * 32);
  EXPECT_EQ(attributes.maxThreadsPerBlock, 4 * 32 * warps_per_scheduler);
  use_many_registers<<<1, attributes.maxThreadsPerBlock>>>(reinterpret_cast<float*>(data));
  EXPECT_OK(cudaGetLastError());
  EXPECT_OK(cudaFuncGetAttributes(&attributes, read_constant));
  EXPECT_EQ(attributes.constSizeBytes, sizeof(constant_table));

  const auto count_blocks = [] {
    int count = 0;
    EXPECT_OK(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&count, read_constant, 32, 20000));
    return count;
  };
  EXPECT_EQ(count_blocks() > 4, true);
  EXPECT_OK(cudaDeviceSetCacheConfig(cudaFuncCachePreferL1));
  EXPECT_EQ(count_blocks(), 1);
  EXPECT_OK(cudaFuncSetCacheConfig(read_constant, cudaFuncCachePreferShared));
  EXPECT_EQ(count_blocks() > 4, true);
  EXPECT_INVALID(cudaFuncSetCacheConfig(read_constant, static_cast<cudaFuncCache>(9)));
}

void check_flags() {
  void* pointer = nullptr;
  CUdeviceptr address = 0;
  size_t pitch = 0;
  unsigned flags = 0;
  cudaEvent_t event = nullptr;
  EXPECT_INVALID(cudaSetDeviceFlags(0xffff));
  EXPECT_OK(cudaInitDevice(0, cudaDeviceScheduleYield, cudaInitDeviceFlagsAreValid));
  EXPECT_OK(cudaGetDeviceFlags(&flags));
  EXPECT_EQ(flags, cudaDeviceScheduleYield | cudaDeviceMapHost);
  EXPECT_INVALID(cudaMallocManaged(&pointer, 256, 0));
  EXPECT_INVALID(cudaHostAlloc(&pointer, 256, 0xff));
  EXPECT_OK(cudaMallocHost(&pointer, 256));
  EXPECT_INVALID(cudaHostGetDevicePointer(&pointer, pointer, 1));
  EXPECT_INVALID(cuMemAlloc(&address, 0));
  EXPECT_INVALID(cuMemAllocPitch(&address, &pitch, 100, 3, 3));
  EXPECT_INVALID(cudaEventCreateWithFlags(&event, 0x80));
  EXPECT_INVALID(cudaEventCreateWithFlags(&event, cudaEventInterprocess));
  EXPECT_INVALID(cudaStreamWaitEvent(nullptr, create_event(), 8));

  int* const device = allocate_zeroed(1024);
  EXPECT_INVALID(
      cudaMemAdvise(device, 256, cudaMemAdviseSetReadMostly, {cudaMemLocationTypeDevice, 0}));
  EXPECT_INVALID(cudaStreamAttachMemAsync(create_stream(), device));
  EXPECT_EQ(cudaMemcpyToSymbol(constant_table, device, 4, 0, cudaMemcpyDeviceToHost),
            cudaErrorInvalidMemcpyDirection);
  EXPECT_INVALID(cudaMemset3D({device, 64, 64, 2}, 0, {64, 4, 2}));

  use_heap<<<1, 1>>>();
  EXPECT_OK(cudaDeviceSynchronize());
  EXPECT_INVALID(cudaDeviceSetLimit(cudaLimitMallocHeapSize, 1 << 24));
}

void check_jit_log() {
  char log[256] = "";
  CUjit_option keys[] = {CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
  void* values[] = {log, reinterpret_cast<void*>(sizeof(log))};
  CUmodule module = nullptr;
  EXPECT_OK(cudaFree(nullptr));
  EXPECT_EQ(cuModuleLoadDataEx(&module,
                               ".version 8.0\n.target sm_80\n.address_size 64\n.entry k() { ret }",
                               2, keys, values),
            CUDA_ERROR_INVALID_PTX);
  EXPECT_EQ(log[0] != '\0', true);
  EXPECT_EQ(cuModuleLoadData(&module, ".version 99.9\n.target sm_80\n.address_size 64\n"),
            CUDA_ERROR_UNSUPPORTED_PTX_VERSION);
}

void check_jit_register_limit() {
  std::string ptx =
      ".version 8.0\n.target sm_80\n.address_size 64\n.entry reverse(.param .u64 data) {\n"
      ".reg .b64 %p; .reg .b32 %r<64>; ld.param.u64 %p, [data];\n";
  for (int i = 0; i < 64; ++i) ptx += "ld.volatile.global.u32 %r" + std::to_string(i) + ", [%p];\n";
  for (int i = 0; i < 64; ++i)
    ptx += "st.volatile.global.u32 [%p], %r" + std::to_string(63 - i) + ";\n";
  ptx += "}";
  CUjit_option key = CU_JIT_MAX_REGISTERS;
  void* value = reinterpret_cast<void*>(32);
  CUmodule module = nullptr;
  CUfunction function = nullptr;
  int register_count = 0;
  EXPECT_OK(cudaFree(nullptr));
  EXPECT_OK(cuModuleLoadDataEx(&module, ptx.c_str(), 1, &key, &value));
  EXPECT_OK(cuModuleGetFunction(&function, module, "reverse"));
  EXPECT_OK(cuFuncGetAttribute(&register_count, CU_FUNC_ATTRIBUTE_NUM_REGS, function));
  EXPECT_EQ(register_count, 32);
}

/// A kernel that is given a priority overtakes the waiting blocks of an earlier one.
void check_priority() {
  constexpr int kWaveCount = 8;
  int sm_count = 0;
  EXPECT_OK(cudaDeviceGetAttribute(&sm_count, cudaDevAttrMultiProcessorCount, 0));
  const int block_count = kWaveCount * 2 * sm_count;
  for (const bool is_stream_attribute : {false, true}) {
    int* const values = allocate_zeroed(3);
    cudaLaunchAttribute attribute{cudaLaunchAttributePriority};
    attribute.val.priority = -1;
    const cudaLaunchConfig_t configuration{
        1, 1024, 0, create_stream(), &attribute, is_stream_attribute ? 0U : 1U};
    if (is_stream_attribute)
      EXPECT_OK(cudaStreamSetAttribute(configuration.stream, attribute.id, &attribute.val));
    record_start<<<block_count, 1024, 0, create_stream()>>>(values, values + 1);
    EXPECT_OK(cudaLaunchKernelEx(&configuration, record_start, values, values + 2));
    EXPECT_EQ(read_integer(values + 2) < block_count / 2, true);
  }
}

/// A real card has these features; the model must refuse them.
void check_unmodelled_features() {
  cudaLaunchAttribute attribute{cudaLaunchAttributeAccessPolicyWindow};
  int* const data = allocate_zeroed(64);
  attribute.val.accessPolicyWindow = {data, 256, 1.0F, cudaAccessPropertyPersisting,
                                      cudaAccessPropertyStreaming};
  const cudaLaunchConfig_t configuration{1, 1, 0, create_stream(), &attribute, 1};
  EXPECT_EQ(cudaStreamSetAttribute(configuration.stream, attribute.id, &attribute.val),
            cudaErrorNotSupported);
  EXPECT_EQ(cudaLaunchKernelEx(&configuration, read_constant, data, 0), cudaErrorNotSupported);
  EXPECT_EQ(cudaDeviceSetLimit(cudaLimitPersistingL2CacheSize, 1 << 20), cudaErrorUnsupportedLimit);
  CUjit_option key = CU_JIT_GENERATE_DEBUG_INFO;
  void* value = reinterpret_cast<void*>(1);
  CUmodule module = nullptr;
  EXPECT_EQ(cuModuleLoadDataEx(&module, ".version 8.0\n.target sm_80\n.address_size 64\n", 1, &key,
                               &value),
            CUDA_ERROR_NOT_SUPPORTED);
}

__global__ void sum_pages(const int* data, int* sum) { atomicAdd(sum, data[threadIdx.x << 14]); }

/// Each kernel reads four pages of 64 KiB. The test checks how many of them fault.
void read_advised_memory() {
  constexpr size_t kSize = 4 << 16;
  constexpr cudaMemLocation kHost{cudaMemLocationTypeHost, 0};
  const auto read_on = [](int device, const int* data) {
    EXPECT_OK(cudaSetDevice(device));
    int* const sum = allocate_zeroed(1);
    sum_pages<<<1, 4>>>(data, sum);
    EXPECT_EQ(read_integer(sum), 4 * 0x01010101);
    for (size_t page = 0; page < 4; ++page) EXPECT_EQ(data[page << 14], 0x01010101);
  };
  for (const auto& [advice, location] :
       {std::pair(cudaMemAdviseUnsetReadMostly, kHost),
        {cudaMemAdviseSetReadMostly, kHost},
        {cudaMemAdviseSetPreferredLocation, kHost},
        {cudaMemAdviseSetAccessedBy, {cudaMemLocationTypeDevice, 0}}}) {
    int* data = nullptr;
    EXPECT_OK(cudaMallocManaged(&data, kSize));
    std::memset(data, 1, kSize);
    EXPECT_OK(cudaMemAdvise(data, kSize, advice, location));
    for (const int device : {0, 1, 0}) read_on(device, data);
    EXPECT_OK(cudaFree(data));
  }
}

void launch_with_too_much_shared_memory() {
  read_constant<<<1, 1, 64 << 10>>>(allocate_zeroed(1), 0);
  EXPECT_INVALID(cudaGetLastError());
}

int main(int argument_count, char** arguments) {
  return run_case(argument_count, arguments,
                  {{"device_properties", check_device_properties},
                   {"function_attributes", check_function_attributes},
                   {"flags", check_flags},
                   {"jit_register_limit", check_jit_register_limit},
                   {"jit_log", check_jit_log},
                   {"priority", check_priority},
                   {"unmodelled_features", check_unmodelled_features},
                   {"advice", read_advised_memory},
                   {"refused_launch", launch_with_too_much_shared_memory}});
}

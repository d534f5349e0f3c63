// Initialization, contexts, resets, processes and the lookup of entry points.
#include <cudaTypedefs.h>
#include <dlfcn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdlib>
#include <string>
#include <thread>

#include "testbenches/programs/contract.h"

__device__ int launch_count = 0;
__global__ void count_launch() { ++launch_count; }
__global__ void store_value(int* address, int value) { *address = value; }

const char* const kEmptyPtx =
    ".version 8.0\n.target sm_80\n.address_size 64\n.visible .entry empty() { ret; }\n";

CUcontext create_context(int device = 0) {
  CUcontext context = nullptr;
  EXPECT_OK(cuCtxCreate(&context, nullptr, 0, device));
  return context;
}

int read_launch_count() {
  int count = -1;
  EXPECT_OK(cudaMemcpyFromSymbol(&count, launch_count, sizeof(count)));
  return count;
}

void check_initialization() {
  int value = 0;
  CUdeviceptr pointer = 0;
  EXPECT_OK(cuDriverGetVersion(&value));
  EXPECT_EQ(cuDeviceGetCount(&value), CUDA_ERROR_NOT_INITIALIZED);
  EXPECT_OK(cuInit(0));
  EXPECT_EQ(cuMemAlloc(&pointer, 256), CUDA_ERROR_INVALID_CONTEXT);
  EXPECT_EQ(cuCtxGetDevice(&value), CUDA_ERROR_INVALID_CONTEXT);
  EXPECT_OK(cudaFree(nullptr));
  EXPECT_OK(cuMemAlloc(&pointer, 256));
  std::thread([&] { EXPECT_EQ(cuMemAlloc(&pointer, 256), CUDA_ERROR_INVALID_CONTEXT); }).join();
}

void check_last_error() {
  CUmodule module = nullptr;
  CUfunction function = nullptr;
  EXPECT_OK(cudaFree(nullptr));
  EXPECT_OK(cuModuleLoadData(&module, kEmptyPtx));
  EXPECT_EQ(cuModuleGetFunction(&function, module, "absent"), CUDA_ERROR_NOT_FOUND);
  EXPECT_EQ(cuMemFree(256), CUDA_ERROR_INVALID_VALUE);
  EXPECT_OK(cudaGetLastError());
  EXPECT_EQ(cudaSetDevice(-1), cudaErrorInvalidDevice);
  EXPECT_EQ(cuEventQuery(nullptr), CUDA_ERROR_INVALID_HANDLE);
  EXPECT_EQ(cudaGetLastError(), cudaErrorInvalidDevice);
  EXPECT_OK(std::strcmp(cudaGetErrorName(cudaErrorECCUncorrectable), "cudaErrorECCUncorrectable"));
  const char* name = "";
  EXPECT_EQ(cuGetErrorName(static_cast<CUresult>(cudaErrorInvalidSymbol), &name),
            CUDA_ERROR_INVALID_VALUE);
  EXPECT_EQ(name == nullptr, true);
}

void check_destruction() {
  EXPECT_OK(cuInit(0));
  const CUcontext outer = create_context();
  int* const survivor = allocate_zeroed(1);
  store_value<<<1, 1>>>(survivor, 7);
  count_launch<<<1, 1>>>();
  for (int iteration = 0; iteration < 3; ++iteration) {
    const CUcontext inner = create_context();
    CUdeviceptr pointer = 0;
    EXPECT_OK(cuMemAlloc(&pointer, get_large_size()));
    EXPECT_EQ(read_launch_count(), 0);
    count_launch<<<1, 1>>>();
    EXPECT_OK(cuCtxDestroy(inner));
  }
  EXPECT_OK(cuDevicePrimaryCtxReset(0));
  EXPECT_EQ(read_integer(survivor), 7);
  EXPECT_EQ(read_launch_count(), 1);
  std::thread([&] { EXPECT_OK(cuCtxDestroy(outer)); }).join();
  CUdeviceptr pointer = 0;
  EXPECT_EQ(cuMemAlloc(&pointer, 256), CUDA_ERROR_CONTEXT_IS_DESTROYED);
}

void check_concurrent_destruction() {
  EXPECT_OK(cuInit(0));
  const auto use_own_contexts = [] {
    for (int iteration = 0; iteration < 30; ++iteration) {
      const CUcontext context = create_context();
      int* const value = allocate_zeroed(1);
      store_value<<<1, 1>>>(value, iteration);
      EXPECT_EQ(read_integer(value), iteration);
      EXPECT_OK(cuCtxDestroy(context));
    }
  };
  std::thread other(use_own_contexts);
  use_own_contexts();
  other.join();
}

void check_what_survives_reset() {
  int* pool_memory = nullptr;
  EXPECT_OK(cudaMallocAsync(&pool_memory, sizeof(int), nullptr));
  store_value<<<1, 1>>>(pool_memory, 5);
  int* const primary_memory = allocate_zeroed(1);
  const CUcontext context = create_context();
  EXPECT_OK(cudaDeviceReset());
  EXPECT_OK(cuCtxDestroy(context));
  EXPECT_EQ(read_integer(primary_memory), 0);
  EXPECT_OK(cudaDeviceReset());
  EXPECT_EQ(read_integer(pool_memory), 5);
  EXPECT_OK(cudaFree(pool_memory));
}

void check_primary_context() {
  EXPECT_OK(cuInit(0));
  EXPECT_EQ(cuDevicePrimaryCtxRelease(0), CUDA_ERROR_INVALID_CONTEXT);
  EXPECT_OK(cuDevicePrimaryCtxSetFlags(0, CU_CTX_SCHED_YIELD));
  for (int iteration = 0; iteration < 2; ++iteration) {
    CUcontext context = nullptr;
    CUdeviceptr pointer = 0;
    unsigned flags = 0;
    int is_active = 0;
    EXPECT_OK(cuDevicePrimaryCtxRetain(&context, 0));
    EXPECT_OK(cuCtxSetCurrent(context));
    EXPECT_OK(cuMemAlloc(&pointer, get_large_size()));
    EXPECT_OK(cuDevicePrimaryCtxGetState(0, &flags, &is_active));
    EXPECT_EQ(is_active, 1);
    if (iteration == 0) EXPECT_EQ(flags, CU_CTX_SCHED_YIELD);
    EXPECT_OK(cuDevicePrimaryCtxRelease(0));
    EXPECT_OK(cuDevicePrimaryCtxGetState(0, &flags, &is_active));
    EXPECT_EQ(is_active, 0);
  }
}

void check_reset() {
  void* pointer = nullptr;
  count_launch<<<1, 1>>>();
  EXPECT_OK(cudaGetSymbolAddress(&pointer, launch_count));
  EXPECT_EQ(cudaFree(pointer), cudaErrorInvalidValue);
  EXPECT_OK(cudaFuncSetAttribute(count_launch, cudaFuncAttributePreferredSharedMemoryCarveout, 50));
  cudaGraph_t graph = nullptr;
  EXPECT_OK(cudaStreamBeginCapture(cudaStreamPerThread, cudaStreamCaptureModeGlobal));
  EXPECT_OK(cudaMallocAsync(&pointer, 256, cudaStreamPerThread));
  EXPECT_OK(cudaStreamEndCapture(cudaStreamPerThread, &graph));
  EXPECT_OK(cudaDeviceReset());
  EXPECT_EQ(read_launch_count(), 0);
  cudaFuncAttributes attributes{};
  EXPECT_OK(cudaFuncGetAttributes(&attributes, count_launch));
  EXPECT_EQ(attributes.preferredShmemCarveout, -1);

  static bool has_run = false;
  const cudaStream_t stream = create_stream();
  int* flag = nullptr;
  EXPECT_OK(cudaMallocHost(&flag, sizeof(int)));
  *flag = 0;
  // This holds the stream until all has been enqueued.
  EXPECT_OK(cudaLaunchHostFunc(
      stream,
      [](void* data) {
        while (*static_cast<volatile int*>(data) == 0) usleep(100);
      },
      flag));
  store_value<<<1, 1, 0, stream>>>(nullptr, 1);
  EXPECT_OK(cudaLaunchHostFunc(
      stream, [](void*) { has_run = true; }, nullptr));
  *flag = 1;
  EXPECT_EQ(cudaStreamSynchronize(stream), cudaErrorIllegalAddress);
  EXPECT_EQ(has_run, false);
  EXPECT_OK(cudaDeviceReset());
}

void check_fork() {
  count_launch<<<1, 1>>>();
  if (fork() == 0) {
    void* pointer = nullptr;
    EXPECT_EQ(cudaMalloc(&pointer, 256), cudaErrorInitializationError);
    count_launch<<<1, 1>>>();
    EXPECT_EQ(cudaDeviceSynchronize(), cudaErrorInitializationError);
    EXPECT_EQ(cuCtxSynchronize(), CUDA_ERROR_NOT_INITIALIZED);
    std::exit(failure_count);
  }
  int status = -1;
  wait(&status);
  EXPECT_OK(status);
  EXPECT_EQ(read_launch_count(), 1);
}

void* look_up(const char* name, int version, cuuint64_t flags = 0) {
  void* function = nullptr;
  EXPECT_OK(cuGetProcAddress(name, &function, version, flags, nullptr));
  return function;
}

void check_entry_points() {
  void* function = nullptr;
  CUdriverProcAddressQueryResult result{};
  EXPECT_OK(cuGetProcAddress("cuMemAllocAsync", &function, 11000, 0, &result));
  EXPECT_EQ(result, CU_GET_PROC_ADDRESS_VERSION_NOT_SUFFICIENT);
  EXPECT_OK(cuGetProcAddress("cudaMalloc", &function, 13000, 0, &result));
  EXPECT_EQ(result, CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND);
  EXPECT_EQ(cuGetProcAddress("cuInit", &function, 99000, 0, &result), CUDA_ERROR_INVALID_VALUE);

  int device_count = 0;
  EXPECT_OK(cudaGetDriverEntryPointByVersion("cuDeviceGetCount", &function, 12000, 0));
  EXPECT_OK(reinterpret_cast<PFN_cuDeviceGetCount_v2000>(function)(&device_count));

  void* managed = nullptr;
  CUdevice device = -1;
  CUcontext context = nullptr;
  EXPECT_OK(cudaMallocManaged(&managed, 4096));
  EXPECT_OK(reinterpret_cast<PFN_cuCtxGetDevice_v2000>(look_up("cuCtxGetDevice", 12000))(&device));
  EXPECT_OK(reinterpret_cast<PFN_cuMemPrefetchAsync_v8000>(look_up("cuMemPrefetchAsync", 12000))(
      reinterpret_cast<CUdeviceptr>(managed), 4096, 0, nullptr));
  EXPECT_OK(reinterpret_cast<PFN_cuCtxCreate_v12050>(look_up("cuCtxCreate", 13000))(
      &context, nullptr, CU_CTX_SCHED_YIELD, 0));
  EXPECT_OK(cuCtxDestroy(context));

  // Only the per-thread version can capture the null stream.
  const auto begin_capture = [](void* entry_point) {
    return reinterpret_cast<PFN_cuStreamBeginCapture_v10010>(entry_point)(
        nullptr, CU_STREAM_CAPTURE_MODE_GLOBAL);
  };
  EXPECT_EQ(begin_capture(look_up("cuStreamBeginCapture", 13000)),
            CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
  EXPECT_OK(cudaGetDriverEntryPointByVersion("cuStreamBeginCapture", &function, 12000,
                                             cudaEnablePerThreadDefaultStream));
  EXPECT_OK(begin_capture(function));
}

/// Reads "NAME VERSION IS_PER_THREAD" lines, each of which must start a version of its function.
void check_listed_versions() {
  char name[128];
  int version = 0;
  int is_per_thread = 0;
  int line_count = 0;
  for (; std::scanf("%127s %d %d", name, &version, &is_per_thread) == 3; ++line_count) {
    const cuuint64_t flags = is_per_thread != 0 ? CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM : 0;
    void* const function = look_up(name, version, flags);
    const bool is_new = function != nullptr && function != look_up(name, version - 1, flags);
    check_equal(version, name, is_new && (is_per_thread == 0 || function != look_up(name, version)),
                true);
  }
  EXPECT_EQ(line_count > 500, true);
}

/// Prints the PCI address of each device, and launches a kernel on the last.
void print_visible_devices() {
  int count = -1;
  const cudaError_t status = cudaGetDeviceCount(&count);
  EXPECT_EQ(status, count == 0 ? cudaErrorNoDevice : cudaSuccess);
  EXPECT_EQ(cuInit(0), status);
  for (int device = 0; device < count; ++device) {
    char bus_id[16] = "";
    int found = -1;
    cudaPointerAttributes attributes{};
    EXPECT_OK(cudaSetDevice(device));
    EXPECT_OK(cudaDeviceGetPCIBusId(bus_id, sizeof(bus_id), device));
    EXPECT_OK(cudaDeviceGetByPCIBusId(&found, bus_id));
    EXPECT_EQ(found, device);
    EXPECT_OK(cuCtxGetDevice(&found));
    EXPECT_EQ(found, device);
    EXPECT_OK(cudaStreamGetDevice(create_stream(), &found));
    EXPECT_EQ(found, device);
    EXPECT_OK(cudaPointerGetAttributes(&attributes, allocate_zeroed(1)));
    EXPECT_EQ(attributes.device, device);
    EXPECT_EQ(cudaStreamBeginCapture(nullptr, cudaStreamCaptureModeGlobal),
              cudaErrorStreamCaptureUnsupported);
    std::printf("%s ", bus_id);
  }
  if (count == 0) return;
  count_launch<<<1, 1>>>();
  EXPECT_EQ(read_launch_count(), 1);
  EXPECT_EQ(cudaSetDevice(count), cudaErrorInvalidDevice);
}

/// NVRTC and its header are optional parts of the toolkit.
template <typename... Arguments>
int call_nvrtc(void* library, const char* name, Arguments... arguments) {
  return reinterpret_cast<int (*)(Arguments...)>(dlsym(library, name))(arguments...);
}

void check_nvrtc() {
  void* const library = dlopen("libnvrtc.so.13", RTLD_NOW);
  if (library == nullptr) std::exit(77);
  int* const output = allocate_zeroed(1);
  void* program = nullptr;
  const char* option = "-arch=compute_80";
  std::string ptx(1 << 16, '\0');
  EXPECT_OK(call_nvrtc(library, "nvrtcCreateProgram", &program,
                       "extern \"C\" __global__ void store(int* output) { *output = 6; }",
                       "store.cu", 0, nullptr, nullptr));
  EXPECT_OK(call_nvrtc(library, "nvrtcCompileProgram", program, 1, &option));
  EXPECT_OK(call_nvrtc(library, "nvrtcGetPTX", program, ptx.data()));
  CUmodule module = nullptr;
  CUfunction function = nullptr;
  void* arguments[] = {const_cast<int**>(&output)};
  EXPECT_OK(cuModuleLoadData(&module, ptx.c_str()));
  EXPECT_OK(cuModuleGetFunction(&function, module, "store"));
  EXPECT_OK(cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, nullptr, arguments, nullptr));
  EXPECT_EQ(read_integer(output), 6);
}

int main(int argument_count, char** arguments) {
  return run_case(argument_count, arguments,
                  {{"initialization", check_initialization},
                   {"last_error", check_last_error},
                   {"destruction", check_destruction},
                   {"concurrent_destruction", check_concurrent_destruction},
                   {"reset_survivors", check_what_survives_reset},
                   {"primary_context", check_primary_context},
                   {"reset", check_reset},
                   {"fork", check_fork},
                   {"entry_points", check_entry_points},
                   {"listed_versions", check_listed_versions},
                   {"visible_devices", print_visible_devices},
                   {"nvrtc", check_nvrtc}});
}

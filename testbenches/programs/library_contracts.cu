// Libraries, kernel handles and the JIT linker. The cases need two devices.
#include <fstream>
#include <string>

#include "testbenches/programs/contract.h"

__global__ void store_wide_value(char tag, long long value, int* output) { *output = tag + value; }

namespace {

const std::string kHeader = ".version 7.0\n.target sm_80\n.address_size 64\n";
const std::string kLibraryText = kHeader + R"(
.visible .global .u32 counter = 40;
.visible .global .attribute(.managed) .u32 shared_total = 7;
.visible .entry increment(.param .u64 output) {
  .reg .u64 pointer;
  .reg .u32 value;
  ld.param.u64 pointer, [output];
  atom.global.add.u32 value, [counter], 1;
  st.u32 [pointer], value;
  red.global.add.u32 [shared_total], 1;
}
.visible .entry do_nothing() { ret; }
)";
constexpr CUfunction_attribute kMaxShared = CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;

CUlibrary load_library(const void* code = kLibraryText.c_str()) {
  CUlibrary library = nullptr;
  EXPECT_OK(cuInit(0));
  EXPECT_OK(cuLibraryLoadData(&library, code, nullptr, nullptr, 0, nullptr, nullptr, 0));
  return library;
}

CUkernel get_kernel(CUlibrary library, const char* name) {
  CUkernel kernel = nullptr;
  EXPECT_OK(cuLibraryGetKernel(&kernel, library, name));
  return kernel;
}

CUresult launch(const void* handle, int* output, unsigned shared_size = 0,
                CUstream stream = nullptr) {
  void* arguments[] = {&output};
  return cuLaunchKernel((CUfunction)handle, 1, 1, 1, 1, 1, 1, shared_size, stream, arguments,
                        nullptr);
}

int run_kernel(const void* handle) {
  int* const output = allocate_zeroed(1);
  EXPECT_OK(launch(handle, output));
  return read_integer(output);
}

void check_library_contexts() {
  const CUlibrary library = load_library();
  const CUkernel kernel = get_kernel(library, "increment");
  CUfunction function = nullptr;
  CUdeviceptr total = 0;
  EXPECT_EQ(cuKernelGetFunction(&function, kernel), CUDA_ERROR_INVALID_CONTEXT);
  EXPECT_OK(cuLibraryGetManaged(&total, nullptr, library, "shared_total"));
  EXPECT_EQ(cuLibraryGetManaged(&total, nullptr, library, "counter"), CUDA_ERROR_NOT_FOUND);

  // Each context has its own copy of a variable, and all share a managed one.
  EXPECT_EQ(run_kernel(kernel), 40);
  EXPECT_OK(cuKernelGetFunction(&function, kernel));
  EXPECT_EQ(run_kernel(function), 41);
  EXPECT_OK(cudaSetDevice(1));
  EXPECT_EQ(run_kernel(kernel), 40);
  EXPECT_EQ(*reinterpret_cast<int*>(total), 10);
  EXPECT_EQ(launch(function, nullptr), CUDA_ERROR_INVALID_HANDLE);

  // A kernel runs in the context of its stream.
  int* const output = allocate_zeroed(1);
  const cudaStream_t stream = create_stream();
  EXPECT_OK(cudaSetDevice(0));
  EXPECT_OK(launch(kernel, output, 0, stream));
  EXPECT_OK(cudaStreamSynchronize(stream));
  EXPECT_EQ(read_integer(output), 41);

  unsigned long long ids[2] = {};
  EXPECT_OK(cuCtxGetId(nullptr, &ids[0]));
  EXPECT_OK(cudaDeviceReset());
  EXPECT_EQ(run_kernel(kernel), 40);
  EXPECT_EQ(launch(function, nullptr), CUDA_ERROR_INVALID_HANDLE);
  EXPECT_OK(cuCtxGetId(nullptr, &ids[1]));
  EXPECT_EQ(ids[0] != ids[1], true);

  void* counter = nullptr;
  size_t size = 0;
  EXPECT_OK(cudaLibraryGetGlobal(&counter, &size, library, "counter"));
  EXPECT_EQ(size, 4);
  EXPECT_EQ(read_integer(static_cast<int*>(counter)), 41);
  EXPECT_OK(cuLibraryUnload(library));
  EXPECT_EQ(launch(kernel, nullptr), CUDA_ERROR_INVALID_HANDLE);
  EXPECT_EQ(cuLibraryUnload(library), CUDA_ERROR_INVALID_HANDLE);
}

void check_library_enumeration() {
  std::ofstream("library.ptx") << kLibraryText;
  cudaLibrary_t library = nullptr;
  EXPECT_OK(
      cudaLibraryLoadFromFile(&library, "library.ptx", nullptr, nullptr, 0, nullptr, nullptr, 0));
  CUmodule module = nullptr;
  unsigned counts[2] = {};
  EXPECT_OK(cuLibraryGetModule(&module, library));
  EXPECT_OK(cuLibraryGetKernelCount(&counts[0], library));
  EXPECT_OK(cuModuleGetFunctionCount(&counts[1], module));
  EXPECT_EQ(counts[0] == 2 && counts[1] == 2, true);
  CUkernel kernels[3] = {};
  CUfunction functions[2] = {};
  EXPECT_OK(cuLibraryEnumerateKernels(kernels, 3, library));
  EXPECT_OK(cuModuleEnumerateFunctions(functions, 2, module));
  EXPECT_EQ(kernels[2], nullptr);
  for (int i = 0; i < 2; ++i) {
    const char* name = nullptr;
    CUfunction function = nullptr;
    CUmodule parent_module = nullptr;
    CUlibrary parent_library = nullptr;
    CUfunctionLoadingState state{};
    EXPECT_OK(cuFuncGetName(&name, functions[i]));
    EXPECT_EQ(get_kernel(library, name), kernels[i]);
    EXPECT_OK(cuKernelGetFunction(&function, kernels[i]));
    EXPECT_EQ(function, functions[i]);
    EXPECT_OK(cuFuncGetModule(&parent_module, function));
    EXPECT_OK(cuKernelGetLibrary(&parent_library, kernels[i]));
    EXPECT_EQ(parent_module == module && parent_library == library, true);
    EXPECT_OK(cuFuncLoad(function));
    EXPECT_OK(cuFuncIsLoaded(&state, function));
    EXPECT_EQ(state, CU_FUNCTION_LOADING_STATE_LOADED);
  }
  EXPECT_EQ(cuModuleUnload(module), CUDA_ERROR_NOT_PERMITTED);
  EXPECT_EQ(cuLibraryGetKernel(kernels, library, "missing"), CUDA_ERROR_NOT_FOUND);
  EXPECT_EQ(cuLibraryGetKernel(kernels, (CUlibrary)module, "increment"), CUDA_ERROR_INVALID_HANDLE);
  EXPECT_EQ(cuLibraryGetGlobal(nullptr, nullptr, library, "counter"), CUDA_ERROR_INVALID_VALUE);
  EXPECT_EQ(cuLibraryLoadData(&library, "no PTX", nullptr, nullptr, 0, nullptr, nullptr, 0),
            CUDA_ERROR_INVALID_PTX);
  EXPECT_EQ(cuLibraryLoadFromFile(&library, "missing", nullptr, nullptr, 0, nullptr, nullptr, 0),
            CUDA_ERROR_FILE_NOT_FOUND);
}

void check_kernel_attributes() {
  const CUkernel kernel = get_kernel(load_library(), "do_nothing");
  int value = 0;
  EXPECT_OK(cuKernelSetAttribute(kMaxShared, 60000, kernel, 0));
  EXPECT_EQ(cuKernelSetAttribute(kMaxShared, 1 << 20, kernel, 0), CUDA_ERROR_INVALID_VALUE);
  EXPECT_EQ(cuKernelSetAttribute(kMaxShared, 0, kernel, 9), CUDA_ERROR_INVALID_DEVICE);
  EXPECT_OK(cuKernelGetAttribute(&value, kMaxShared, kernel, 1));
  EXPECT_EQ(value, 48 << 10);
  EXPECT_OK(cudaSetDevice(0));
  EXPECT_OK(launch(kernel, nullptr, 60000));
  EXPECT_OK(cudaKernelSetAttributeForDevice(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                            70000, 0));
  EXPECT_OK(launch(kernel, nullptr, 70000));

  // The function's value has precedence, whichever is set last.
  CUfunction function = nullptr;
  EXPECT_OK(cuKernelGetFunction(&function, kernel));
  EXPECT_OK(cuFuncSetAttribute(function, kMaxShared, 1000));
  EXPECT_OK(cuKernelSetAttribute(kMaxShared, 80000, kernel, 0));
  EXPECT_EQ(launch(kernel, nullptr, 1001), CUDA_ERROR_INVALID_VALUE);
  EXPECT_OK(cuKernelGetAttribute(&value, kMaxShared, kernel, 0));
  EXPECT_EQ(value, 80000);
}

void check_host_stub_handles() {
  cudaKernel_t kernel = nullptr;
  cudaFunction_t function = nullptr;
  CUlibrary library = nullptr;
  const char* name = nullptr;
  EXPECT_OK(cudaGetKernel(&kernel, store_wide_value));
  EXPECT_OK(cudaGetFuncBySymbol(&function, (const void*)store_wide_value));
  EXPECT_OK(cuKernelGetName(&name, kernel));
  EXPECT_EQ(std::strcmp(name, "_Z16store_wide_valuecxPi"), 0);
  EXPECT_OK(cuKernelGetLibrary(&library, kernel));
  EXPECT_EQ(get_kernel(library, name), kernel);
  EXPECT_EQ(cuLibraryUnload(library), CUDA_ERROR_INVALID_VALUE);

  size_t offset = 0;
  size_t size = 0;
  EXPECT_OK(cuKernelGetParamInfo(kernel, 0, &offset, &size));
  EXPECT_EQ(offset == 0 && size == 1, true);
  EXPECT_OK(cuFuncGetParamInfo(function, 2, &offset, nullptr));
  EXPECT_EQ(offset, 16);
  EXPECT_EQ(cuFuncGetParamInfo(function, 3, &offset, &size), CUDA_ERROR_INVALID_VALUE);

  cudaFuncAttributes attributes{};
  EXPECT_OK(cuFuncSetAttribute(function, kMaxShared, 50000));
  EXPECT_OK(cudaFuncGetAttributes(&attributes, store_wide_value));
  EXPECT_EQ(attributes.maxDynamicSharedSizeBytes, 50000);

  CUcontext contexts[2] = {};
  EXPECT_OK(cuCtxGetCurrent(&contexts[0]));
  EXPECT_OK(cuStreamGetCtx(create_stream(), &contexts[1]));
  EXPECT_EQ(contexts[0], contexts[1]);
  CUdevice device = -1;
  EXPECT_OK(cuCtxGetDevice_v2(&device, reinterpret_cast<CUcontext>(&device)));  // As from Numba.
  EXPECT_EQ(device, 0);
}

const std::string kCallerText = kHeader + R"(
.extern .func (.param .u32 result) get_answer();
.visible .entry call_get_answer(.param .u64 output) {
  .reg .u64 pointer;
  .reg .u32 value;
  .param .u32 result;
  call (result), get_answer;
  ld.param.u32 value, [result];
  ld.param.u64 pointer, [output];
  st.u32 [pointer], value;
}
)";
const std::string kCalleeText =
    kHeader +
    ".visible .func (.param .u32 result) get_answer() { st.param.u32 [result], 42; ret; }";

CUresult add_text(CUlinkState linker, std::string text, CUjitInputType type = CU_JIT_INPUT_PTX) {
  return cuLinkAddData(linker, type, text.data(), text.size(), nullptr, 0, nullptr, nullptr);
}

void expect_linked_answer(CUlinkState linker) {
  void* cubin = nullptr;
  EXPECT_OK(cuLinkComplete(linker, &cubin, nullptr));
  const CUlibrary library = load_library(cubin);
  EXPECT_OK(cuLinkDestroy(linker));
  EXPECT_EQ(run_kernel(get_kernel(library, "call_get_answer")), 42);
}

/// Also writes callee.ptx, from which the test makes the input of check_linked_files.
void check_linked_ptx() {
  std::ofstream("callee.ptx") << kCalleeText;
  char log[256] = {};
  CUjit_option keys[] = {CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
  void* values[] = {log, reinterpret_cast<void*>(sizeof(log))};
  CUlinkState linker = nullptr;
  void* cubin = nullptr;
  EXPECT_OK(cudaFree(nullptr));
  EXPECT_OK(cuLinkCreate(2, keys, values, &linker));
  EXPECT_EQ(add_text(linker, "no cubin", CU_JIT_INPUT_CUBIN), CUDA_ERROR_INVALID_IMAGE);
  EXPECT_EQ(add_text(linker, kCallerText, CUjitInputType(9)), CUDA_ERROR_INVALID_VALUE);
  EXPECT_OK(add_text(linker, kCallerText));
  EXPECT_EQ(cuLinkComplete(linker, &cubin, nullptr) != CUDA_SUCCESS, true);
  EXPECT_EQ(std::strstr(log, "get_answer") != nullptr, true);
  EXPECT_OK(add_text(linker, kCalleeText));
  expect_linked_answer(linker);
  EXPECT_EQ(cuLinkDestroy(linker), CUDA_ERROR_INVALID_HANDLE);
}

void check_linked_files() {
  CUlinkState linker = nullptr;
  EXPECT_OK(cudaFree(nullptr));
  EXPECT_OK(cuLinkCreate(0, nullptr, nullptr, &linker));
  EXPECT_OK(add_text(linker, kCallerText));
  EXPECT_OK(cuLinkAddFile(linker, CU_JIT_INPUT_CUBIN, "callee.cubin", 0, nullptr, nullptr));
  EXPECT_OK(cuLinkAddFile(linker, CU_JIT_INPUT_LIBRARY, "other.a", 0, nullptr, nullptr));
  EXPECT_EQ(cuLinkAddFile(linker, CU_JIT_INPUT_OBJECT, "missing.o", 0, nullptr, nullptr),
            CUDA_ERROR_FILE_NOT_FOUND);
  expect_linked_answer(linker);
}

}  // namespace

int main(int argument_count, char** arguments) {
  return run_case(argument_count, arguments,
                  {{"library_contexts", check_library_contexts},
                   {"library_enumeration", check_library_enumeration},
                   {"kernel_attributes", check_kernel_attributes},
                   {"host_stub_handles", check_host_stub_handles},
                   {"linked_ptx", check_linked_ptx},
                   {"linked_files", check_linked_files}});
}

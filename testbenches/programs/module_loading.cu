// The errors of cuModuleLoad, and the memory of modules that are unloaded and loaded again.
// It checks the errors if its arguments are a cubin for this GPU and one for another.
// With one cubin, it queries the attributes of its kernel `first`.
#include <cuda.h>
#include <elf.h>

#include <cstring>
#include <fstream>
#include <iterator>
#include <string>

#include "testbenches/programs/check.h"

#define CHECK_SUCCESS(call) CHECK((call) == CUDA_SUCCESS)

const std::string kHeader = ".version 8.0 .target sm_80 .address_size 64\n";

std::string read_file(const char* path) {
  std::ifstream file(path, std::ios::binary);
  return {std::istreambuf_iterator<char>(file), {}};
}

CUresult load_from_memory(const std::string& image) {
  CUmodule module;
  return cuModuleLoadData(&module, image.c_str());
}

CUresult load_from_file(const std::string& image) {
  std::ofstream("image.bin", std::ios::binary) << image;
  CUmodule module;
  return cuModuleLoad(&module, "image.bin");
}

size_t get_free_bytes() {
  size_t free_bytes, total_bytes;
  CHECK_SUCCESS(cuMemGetInfo(&free_bytes, &total_bytes));
  return free_bytes;
}

void check_errors(const std::string& cubin, const std::string& foreign_cubin) {
  CHECK_SUCCESS(load_from_file(cubin));
  CHECK(load_from_memory(foreign_cubin) == CUDA_ERROR_NO_BINARY_FOR_GPU);
  CHECK(load_from_file(cubin.substr(0, 1000)) == CUDA_ERROR_INVALID_IMAGE);
  CHECK(load_from_file(cubin.substr(0, 8)) == CUDA_ERROR_INVALID_IMAGE);
  std::string damaged = cubin;
  reinterpret_cast<Elf64_Ehdr*>(&damaged[0])->e_shoff = 1ull << 46;
  CHECK(load_from_memory(damaged) == CUDA_ERROR_INVALID_IMAGE);
  const std::string fat_binary_header("\x50\xed\x55\xba\x01\x00\x10\x00\x40\0\0\0\0\0\0\0", 16);
  CHECK(load_from_memory(fat_binary_header + std::string(64, '\xff')) == CUDA_ERROR_INVALID_IMAGE);
  CHECK(load_from_memory(kHeader + ".visible .entry k() { frobnicate; }") ==
        CUDA_ERROR_INVALID_PTX);

  const size_t free_bytes = get_free_bytes();
  CHECK(load_from_memory(kHeader + ".visible .global .b8 small[33554432];" +
                         ".visible .global .b8 huge[1099511627776];") == CUDA_ERROR_OUT_OF_MEMORY);
  CHECK(get_free_bytes() == free_bytes);
}

// Returns the variable's first and last words, and overwrites them.
std::vector<int> exchange_ends(CUmodule module, const char* name) {
  CUdeviceptr start;
  size_t size;
  CHECK_SUCCESS(cuModuleGetGlobal(&start, &size, module, name));
  std::vector<int> ends;
  for (const CUdeviceptr address : {start, start + size - sizeof(int)}) {
    CHECK_SUCCESS(cuMemcpyDtoH(&ends.emplace_back(), address, sizeof(int)));
    CHECK_SUCCESS(cuMemsetD32(address, 99, 1));
  }
  return ends;
}

void check_reloading() {
  const std::string ptx = kHeader + R"(
      .visible .global .u32 initialised[1000000] = {3};
      .visible .global .u32 zeroed[134217728];
      .visible .global .attribute(.managed) .u32 managed[134217728];
      .visible .const .u32 constants[2] = {4};
      .visible .entry k() { ret; })";
  const size_t free_bytes = get_free_bytes();
  for (int round = 0; round < 2; ++round) {
    CUmodule module;
    CUfunction kernel;
    CHECK_SUCCESS(cuModuleLoadData(&module, ptx.c_str()));
    CHECK(exchange_ends(module, "initialised") == std::vector<int>({3, 0}));
    CHECK(exchange_ends(module, "zeroed") == std::vector<int>({0, 0}));
    CHECK(exchange_ends(module, "managed") == std::vector<int>({0, 0}));
    CHECK(exchange_ends(module, "constants") == std::vector<int>({4, 0}));
    CHECK_SUCCESS(cuModuleGetFunction(&kernel, module, "k"));
    CHECK_SUCCESS(cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, nullptr, nullptr, nullptr));
    CHECK_SUCCESS(cuModuleUnload(module));
    CHECK(get_free_bytes() == free_bytes);
  }
}

void check_attributes(const char* cubin_path) {
  CUmodule module;
  CUfunction kernel;
  int register_count = 0, block_count = 0;
  CHECK_SUCCESS(cuModuleLoad(&module, cubin_path));
  CHECK_SUCCESS(cuModuleGetFunction(&kernel, module, "first"));
  CHECK_SUCCESS(cuFuncGetAttribute(&register_count, CU_FUNC_ATTRIBUTE_NUM_REGS, kernel));
  CHECK(register_count > 4 && register_count <= 32);
  CHECK_SUCCESS(cuOccupancyMaxActiveBlocksPerMultiprocessor(&block_count, kernel, 256, 0));
  CHECK(block_count == 8);
}

int main(int argc, char** argv) {
  CUcontext context;
  CHECK_SUCCESS(cuInit(0));
  CHECK_SUCCESS(cuDevicePrimaryCtxRetain(&context, 0));
  CHECK_SUCCESS(cuCtxSetCurrent(context));
  if (argc == 1) check_reloading();
  if (argc == 2) check_attributes(argv[1]);
  if (argc == 3) check_errors(read_file(argv[1]), read_file(argv[2]));
  std::puts("PASS");
}

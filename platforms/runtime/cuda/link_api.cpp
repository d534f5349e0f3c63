// libcuda: the JIT linker.
#include <utility>

#include "platforms/config/config.h"
#include "platforms/runtime/cuda/jit_linker.h"
#include "platforms/runtime/cuda/module_api.h"

namespace gputlm::cuda {
namespace {

/// Never destroyed: static destructors may still make calls. Callers hold the API lock.
Handles<JitLinker>& get_linkers() {
  static auto& linkers = *new Handles<JitLinker>;
  return linkers;
}

JitLinker& find_linker(JitLinker* handle) {
  require(get_linkers().contains(handle), Status::kInvalidResourceHandle);
  return *handle;
}

void add_link_input(Runtime& runtime, JitLinker& linker, LinkInputType type, std::string bytes,
                    const std::string& name, const JitOptions& options) {
  require_supported(type != LinkInputType::kNvvm, "CU_JIT_INPUT_NVVM");
  require(type >= LinkInputType::kCubin && type <= LinkInputType::kArchive);
  require(!linker.is_complete(), Status::kIllegalState);
  const std::string assembler_options = options.get_assembler_options(runtime.get_config().gpu.isa);
  run_with_jit_logs("link " + name, linker.get_options(),
                    [&] { linker.add_input(type, std::move(bytes), name, assembler_options); });
}

}  // namespace

GPUTLM_CUDA_API Status cuLinkCreate_v2(unsigned option_count, const int* keys, void** values,
                                       JitLinker** linker) {
  return driver_host_call([&](Runtime& runtime) {
    require(linker != nullptr);
    const unsigned architecture = runtime.get_config().gpu.isa;
    const JitOptions options("cuLinkCreate", option_count, keys, values);
    *linker =
        get_linkers().add({architecture, options, options.get_assembler_options(architecture)});
  });
}

GPUTLM_CUDA_API Status cuLinkAddData_v2(JitLinker* linker, LinkInputType type, const char* bytes,
                                        std::size_t size, const char* name, unsigned option_count,
                                        const int* keys, void** values) {
  return driver_host_call([&](Runtime& runtime) {
    require(bytes != nullptr && size != 0);
    add_link_input(runtime, find_linker(linker), type, {bytes, size},
                   name != nullptr ? name : "[link input]",
                   {"cuLinkAddData", option_count, keys, values});
  });
}

GPUTLM_CUDA_API Status cuLinkAddFile_v2(JitLinker* linker, LinkInputType type, const char* path,
                                        unsigned option_count, const int* keys, void** values) {
  return driver_host_call([&](Runtime& runtime) {
    std::string bytes = read_image_file(path);
    add_link_input(runtime, find_linker(linker), type, std::move(bytes), path,
                   {"cuLinkAddFile", option_count, keys, values});
  });
}

GPUTLM_CUDA_API Status cuLinkComplete(JitLinker* handle, const void** cubin, std::size_t* size) {
  return driver_host_call([&](Runtime& /*runtime*/) {
    JitLinker& linker = find_linker(handle);
    require(cubin != nullptr);
    run_with_jit_logs("complete a link", linker.get_options(), [&] {
      const std::string& bytes = linker.complete();
      *cubin = bytes.data();
      write_optional_result(size, bytes.size());
    });
  });
}

GPUTLM_CUDA_API Status cuLinkDestroy(JitLinker* linker) {
  return driver_host_call(
      [&](Runtime& /*runtime*/) { get_linkers().remove(&find_linker(linker)); });
}

}  // namespace gputlm::cuda

// The steps that modules, libraries and the JIT linker share. Each throws CudaApiError.
#pragma once

#include <optional>
#include <string>

#include "platforms/runtime/cuda/jit_options.h"
#include "platforms/runtime/cuda/module_registry.h"
#include "platforms/runtime/cuda/runtime.h"

namespace gputlm::cuda {

std::string read_image_file(const char* path);

/// Runs `action` and writes the logs of `options`. If it throws InputError, this prints
/// "cannot `operation`" with the cause, and throws the matching status.
void run_with_jit_logs(const std::string& operation, const JitOptions& options,
                       FunctionRef<void()> action);

/// The code of a fat binary, a cubin or PTX text. `size` is known only for a file. Also throws
/// InputError.
Driver::Code select_image_code(Runtime& runtime, const void* bytes, std::optional<std::size_t> size,
                               const std::string& name, const JitOptions& options);

/// Writes the handles of at most `capacity` kernels of `image`.
void write_kernel_handles(ModuleRegistry& modules, Image& image, const void** handles,
                          unsigned capacity);

/// Writes the address and size of the variable `name`, which are both optional.
void write_variable_range(const Driver::Module& module, const char* name, Address* address,
                          std::size_t* size);

}  // namespace gputlm::cuda

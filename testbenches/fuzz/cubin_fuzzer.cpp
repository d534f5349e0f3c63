// The input is a cubin with its listing appended. It is decoded or refused with one of our two
// errors.
#include "modules/common/error.h"
#include "modules/isa/sass/program.h"
#include "platforms/runtime/loader/cubin_file.h"

using namespace gputlm;

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const char* bytes, std::size_t size) {
  try {
    isa::sass::Cubin cubin = code::read_cubin({bytes, size}, "fuzz.cubin");
    cubin.listing.assign(bytes, size);
    const auto program = isa::sass::load_cubin(std::move(cubin));
    program->try_everything();
    for (const std::string& kernel : program->kernel_names)
      program->decode(kernel, isa::DeviceCode::Addresses(program->variables.size()),
                      {32, {}, true, 2, true});
  } catch (const InputError&) {
  } catch (const SimulationError&) {
  }
  return 0;
}

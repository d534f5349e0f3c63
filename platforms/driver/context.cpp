#include "platforms/driver/context.h"

#include <fmt/core.h>

#include <cstring>

#include "modules/common/os/files.h"
#include "modules/isa/ptx/syntax.h"

namespace gputlm {

Context::Context(Driver& driver, GpuIndex gpu) : driver_(driver), gpu_(gpu), stream_(0) {
  if (!driver.streams.is_default(Streams::default_of(gpu)))
    throw InputError(fmt::format("there is no GPU {}; expected 0 to {}", gpu,
                                 driver.streams.get_gpu_count() - 1));
  stream_ = driver.streams.create(false, 0, gpu);
}

Address Context::allocate(Bytes size) {
  if (const std::optional<Address> address = driver_.memory.allocate(size, gpu_)) return *address;
  throw InputError(fmt::format("cannot allocate {} bytes on GPU {}", size, gpu_));
}

void Context::free(Address address) {
  require_allocated(address, 1);
  const Memory::Region region = driver_.memory.find(address);
  if (region.start != address)
    throw InputError(fmt::format("{:#x} is not the start of an allocation", address));
  driver_.streams.synchronize_gpu(region.gpu);
  driver_.memory.free(address);
}

void Context::require_allocated(Address address, Bytes size) const {
  if (driver_.memory.find(address).kind != Memory::Kind::kDevice ||
      !driver_.memory.is_usable({address}, size, 1))
    throw InputError(
        fmt::format("the {} bytes at {:#x} are not within an allocation", size, address));
}

void Context::copy_in(Address to, const void* from, Bytes size) {
  require_allocated(to, size);
  driver_.memory.copy(stream_, {to}, {address_of(from)}, size);
}

void Context::copy_out(void* to, Address from, Bytes size) {
  require_allocated(from, size);
  driver_.memory.copy(stream_, {address_of(to)}, {from}, size);
  wait();
}

Context::Kernel Context::load(std::string ptx, std::string_view kernel) {
  return load_source({std::move(ptx), "[PTX]"}, kernel);
}

Context::Kernel Context::load_file(const std::filesystem::path& ptx, std::string_view kernel) {
  return load_source({read_file(ptx, isa::ptx::kMaxPtxBytes), ptx.string()}, kernel);
}

Context::Kernel Context::load_source(isa::ptx::Source source, std::string_view kernel) {
  if (const auto found = modules_.find(source.text);
      found != modules_.end() && driver_.module_of(found->second.first_kernel) != nullptr)
    return driver_.function(*found->second.module, kernel);
  Driver::Module& module = driver_.load_ptx({source}, gpu_);
  const Kernel function = driver_.function(module, kernel);
  modules_.insert_or_assign(std::move(source.text), LoadedModule{&module, function});
  return function;
}

void Context::launch_with(const Kernel& kernel, const isa::LaunchShape& shape,
                          const std::vector<Argument>& arguments) {
  const isa::Kernel& code = *kernel.kernel;
  if (arguments.size() != code.parameters.size())
    throw InputError(fmt::format("{} takes {} arguments, not {}", code.name, code.parameters.size(),
                                 arguments.size()));
  std::vector<Byte> parameters(code.parameter_bytes);
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    if (arguments[i].size != code.parameters[i].size)
      throw InputError(fmt::format("argument {} of {} needs {} bytes, not {}", i + 1, code.name,
                                   code.parameters[i].size, arguments[i].size));
    std::memcpy(&parameters[code.parameters[i].offset], arguments[i].bytes, arguments[i].size);
  }
  driver_.launch({kernel, shape, std::move(parameters)}, stream_);
}

void Context::wait() {
  driver_.streams.synchronize(stream_);
  if (const std::optional<isa::Fault> fault = driver_.fault()) throw isa::Fault(*fault);
}

}  // namespace gputlm

#pragma once

#include <filesystem>
#include <map>
#include <type_traits>

#include "platforms/runtime/driver/driver.h"

namespace gputlm {

/// The short way to use a GPU from C++: one stream of work on it. Calls come from an SC_THREAD,
/// which they make wait, or from sc_main, and then they run the simulation. Each thread can have
/// its own. They throw InputError for a mistake in their arguments, and isa::Fault once a kernel
/// has faulted.
class Context {
 public:
  using Kernel = Driver::Function;

  explicit Context(Driver& driver, GpuIndex gpu = 0);

  Address allocate(Bytes size);
  /// It waits for the GPU first.
  void free(Address address);

  /// Both return when the host's bytes are no longer needed, or have come.
  void copy_in(Address to, const void* from, Bytes size);
  void copy_out(void* to, Address from, Bytes size);
  /// Allocates, and copies in.
  template <typename T>
  Address upload(const std::vector<T>& values) {
    const Address address = allocate(values.size() * sizeof(T));
    copy_in(address, values.data(), values.size() * sizeof(T));
    return address;
  }
  template <typename T>
  std::vector<T> download(Address address, std::size_t count) {
    std::vector<T> values(count);
    copy_out(values.data(), address, count * sizeof(T));
    return values;
  }

  /// Kernels that one Context loads from the same PTX text belong to one module, and share its
  /// variables.
  Kernel load(std::string ptx, std::string_view kernel);
  Kernel load_file(const std::filesystem::path& ptx, std::string_view kernel);
  /// It only enqueues. Each argument must have the size of its parameter.
  template <typename... Arguments>
  void launch(const Kernel& kernel, const isa::LaunchShape& shape, const Arguments&... arguments) {
    static_assert((std::is_trivially_copyable_v<Arguments> && ...));
    launch_with(kernel, shape, {Argument{&arguments, sizeof(Arguments)}...});
  }
  void wait();

 private:
  struct Argument {
    const void* bytes;
    Bytes size;
  };
  struct LoadedModule {
    Driver::Module* module;
    Kernel first_kernel;  // Belongs to no module once Driver::reset has unloaded `module`.
  };

  void launch_with(const Kernel& kernel, const isa::LaunchShape& shape,
                   const std::vector<Argument>& arguments);
  Kernel load_source(isa::ptx::Source source, std::string_view kernel);
  void require_allocated(Address address, Bytes size) const;

  Driver& driver_;
  GpuIndex gpu_;
  StreamId stream_;
  std::map<std::string, LoadedModule> modules_;  // By PTX text.
};

}  // namespace gputlm

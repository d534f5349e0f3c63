#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "modules/common/error.h"
#include "modules/isa/ptx/source.h"
#include "modules/isa/state/fault.h"
#include "platforms/runtime/driver/memory.h"

namespace gputlm {

class ModuleLoader;

/// A launch that the GPU cannot run as it was asked to.
class LaunchError : public InputError {
 public:
  enum class Cause { kShape, kResources, kMemory, kTooLargeToCooperate, kCluster };
  LaunchError(Cause why, const std::string& message) : InputError(message), cause(why) {}
  Cause cause;
};

/// A module whose variables do not fit in memory.
class MemoryExhaustedError : public InputError {
 public:
  using InputError::InputError;
};

/// The one driver, on which the CUDA libraries and launch files are thin layers. It owns memory,
/// modules and streams, and reaches each GPU through its command ring.
/// Calls come from an SC_THREAD, or from outside the simulation, which they then run.
class Driver {
 public:
  // CUDA's limits, which are the same on every chip that CUDA 13 supports.
  static constexpr Dim3 kMaxGrid{0x7fffffff, 0xffff, 0xffff};
  static constexpr std::uint32_t kMaxBlockZ = 64;
  static constexpr Bytes kMaxLocalBytes = 512 * kKiB;  // For each thread.

  struct Fallback;
  /// Throws InputError if the fallback is malformed or does not match the program.
  using FallbackLoader = std::function<Fallback()>;
  struct Code {
    std::shared_ptr<const isa::DeviceCode> program;
    std::string why_ptx{};  // If that is what it is.
    /// The one file that it came from, for a checkpoint. Null if there were several.
    std::shared_ptr<const std::string> file = nullptr;
    /// Optional. Called for the first kernel that is unsupported in `program`.
    FallbackLoader load_fallback = nullptr;
  };
  /// The PTX of a module that is loaded from SASS.
  struct Fallback {
    Code code;
    /// For each of its variables, the module's storage for it; nullopt if it needs its own.
    std::vector<std::optional<isa::DeviceCode::Symbol>> shared_variables;
  };
  struct Function {
    std::uint32_t index;
    const isa::Kernel* kernel;
    GpuIndex gpu;
  };
  /// A program as loaded on one GPU.
  struct Module {
    GpuIndex gpu;
    Code code;
    isa::DeviceCode::Addresses addresses{};  // Zero for a variable that has no memory yet.
    std::vector<Address> allocations{};
    std::vector<Address> managed_allocations{};  // Shared with the program's other modules.
    std::map<std::string, Function, std::less<>> kernels{};  // Those decoded so far.
    /// Null until a kernel needs it. Its kernels are also in `kernels`.
    std::shared_ptr<Module> fallback = nullptr;
  };
  struct Variable {
    Address address;
    Bytes size;
  };
  struct Launch {
    Function function;
    isa::LaunchShape shape;
    std::vector<Byte> parameters;
    bool cooperative = false;
    /// Optional. Launches that share this run in the order of their submission, in any streams.
    std::shared_ptr<std::optional<Streams::Point>> sequence = nullptr;
  };
  struct Limits {
    Bytes stack = kKiB;  // Of each thread, where it is not known when the kernel is decoded.
    Bytes heap = 8 * kMiB;
  };

  /// The arguments must outlive the driver.
  Driver(Host& host, std::vector<SideBand*> gpus, const Config& config);
  ~Driver();

  /// Optional; set before the first launch. How much to time of each, given how many came before.
  std::function<Timing(const Launch&, std::uint64_t)> timing_of;
  /// Optional. Called in the place of each launch, with the same number and with what submits it.
  std::function<void(const Launch&, std::uint64_t, const std::function<void()>&)> around_launch;
  /// Optional. Called with a launch's number once it is in a queue, and before it can start.
  std::function<void(std::uint64_t, QueueId)> on_launch_queued;
  /// Optional. Called when a reset has cleared a fault. Every queued launch has run or been
  /// skipped.
  std::function<void()> on_fault_cleared;

  /// Sets up the code's variables, but for those that have `addresses` already. Throws InputError.
  Module& load(Code code, GpuIndex gpu = 0, isa::DeviceCode::Addresses addresses = {});
  /// The module, or its fallback, whose code the kernel was decoded from. Null if there is none.
  const Module* module_of(const Function& function) const;
  /// Whether an allocation is for local memory or the like, and holds nothing between launches.
  bool is_scratch(Address allocation, GpuIndex gpu) const;
  Module& load_ptx(std::vector<isa::ptx::Source> files, GpuIndex gpu = 0);
  /// The same program on another GPU. Managed variables are shared, and the others are not.
  Module& load_again(const Module& module, GpuIndex gpu);
  void unload(Module& module);
  /// Decodes the kernel on first use, from the module's fallback if it is unsupported. Throws
  /// InputError, or SimulationError if it is unsupported there too.
  Function function(Module& module, std::string_view name);
  /// For a kernel that belongs to no module.
  Function add_kernel(isa::Kernel kernel, GpuIndex gpu = 0);
  /// What the launches of a replayed kernel do from now on. None may be under way.
  void set_recording(const Function& function, std::shared_ptr<const isa::Recording> recording);
  static std::optional<Variable> variable(const Module& module, std::string_view name);

  /// Both throw LaunchError.
  void check_launch(const Launch& launch);
  /// It runs on its function's GPU, whichever the stream belongs to.
  void launch(const Launch& launch, StreamId stream = Streams::kDefault);

  /// A program that ignores errors goes on without those kernels, and so seems quick.
  std::uint64_t refused_launches() const { return refused_launches_; }
  /// For a launch that a layer above refuses.
  void count_refused_launch() { ++refused_launches_; }

  /// A kernel's fault, explained. Until reset, the GPUs then skip all copies and launches.
  std::optional<isa::Fault> fault() const;
  /// Waits for the GPU, and then forgets its memory and modules, and any fault.
  /// The device allocations that start at `kept` stay.
  void reset(GpuIndex gpu = 0, const std::set<Address>& kept = {});
  Limits& limits(GpuIndex gpu) { return devices_[gpu].limits; }

  Streams streams;
  Memory memory;

 private:
  struct Device {
    Limits limits{};
    Variable local_memory{0, 0};  // Its size is that of one thread's part.
    std::vector<Address> old_local_memory{};
    bool has_heap = false;
    std::map<StreamId, Address> grid_workspaces{};
  };

  void submit(const Launch& launch, StreamId stream, Timing timing, std::uint64_t number);
  Address allocate_for(const Function& function, Bytes size, const char* purpose);
  void provide_local_memory(const Function& function);
  Address grid_workspace(const Function& function, StreamId stream);

  const Config& config_;
  std::vector<Device> devices_;
  std::unique_ptr<ModuleLoader> module_loader_;
  std::uint64_t launches_ = 0;
  std::uint64_t refused_launches_ = 0;
};

}  // namespace gputlm

// The owner of the state behind libcudart and libcuda, and the wrappers of their entry points.
#pragma once

#include <memory>

#include "platforms/runtime/cuda/allocation_table.h"
#include "platforms/runtime/cuda/api_error.h"
#include "platforms/runtime/cuda/api_lock.h"
#include "platforms/runtime/cuda/background_thread.h"
#include "platforms/runtime/cuda/callback_runner.h"
#include "platforms/runtime/cuda/context_table.h"
#include "platforms/runtime/cuda/device_table.h"
#include "platforms/runtime/cuda/function_ref.h"
#include "platforms/runtime/cuda/work.h"
#include "platforms/runtime/driver/driver.h"

namespace gputlm {
class Session;
class Topology;
namespace code {
struct Offer;
}
}  // namespace gputlm

namespace gputlm::cuda {

class CaptureTracker;
class DeadlockTimeout;
class GraphExecutor;
class GraphMemoryPool;
class GraphTable;
class ModuleRegistry;
class StreamTable;
class TextureTable;

/// Owns the simulation and one table for each kind of CUDA object, and implements the operations
/// that span several tables. Unless stated otherwise, callers must hold `lock`.
class Runtime {
 public:
  /// Needs no lock. The instance is never destroyed.
  static Runtime& get_instance();

  /// Builds the simulated system, unless that has been done.
  void start_simulation();
  /// Whether the simulation has started, with at least one visible device.
  bool is_initialized() const;
  /// Whether this process was forked from one whose simulation had started. Needs no lock.
  bool is_forked_child() const { return is_forked_child_; }
  /// Waits for the GPUs and reports on the run, if the simulation has started. Takes the lock.
  void finish();

  // These do not start the simulation.
  ModuleRegistry& get_modules();
  GraphTable& get_graphs();
  TextureTable& get_textures();

  // These start it.
  Driver& get_driver();
  const Config& get_config();
  const Topology& get_topology();
  DeviceTable& get_devices();
  AllocationTable& get_allocations();
  StreamTable& get_streams();
  CaptureTracker& get_captures();
  GraphExecutor& get_graph_executor();
  GraphMemoryPool& get_graph_memory();
  DeadlockTimeout& get_deadlock_timeout();
  /// Chooses between the SASS and the PTX of `offer`, as --isa says.
  Driver::Code select_code(const code::Offer& offer);
  /// Applies to the launches of all threads and contexts, but the caller must have a context.
  void set_profiler_started(bool is_started);

  /// Submits `work`, or adds it to the graph into which the stream is being captured.
  void enqueue(Stream* handle, Work work);
  void destroy_stream(Stream& stream);
  /// Waits for the context's GPU, frees all that the context owns, and makes it inactive.
  void destroy_context(Context& context);

  /// Returns the error of a kernel's fault, which lasts until a reset, and prints it once.
  Status report_fault();
  void require_no_fault();

  ApiLock lock;
  ContextTable contexts;
  BackgroundThread background_thread;

 private:
  struct HostTables;
  struct DeviceState;

  Runtime();
  ~Runtime();

  Session& get_session();
  DeviceState& get_device_state();
  /// As report_fault, but it neither waits nor prints.
  Status get_fault_status();
  void simulate_in_background(FunctionRef<bool()> is_program_idle);
  void release_resources(Context& context);
  void reset_gpu(GpuIndex gpu);

  CallbackRunner callbacks_;
  std::unique_ptr<HostTables> host_tables_;
  // Both are null until the simulation starts.
  Session* session_ = nullptr;
  std::unique_ptr<DeviceState> device_state_;
  bool is_forked_child_ = false;
  bool is_fault_reported_ = false;
};

/// The GPU of the calling thread's context. The caller must hold the lock.
GpuIndex get_current_gpu();

using ApiBody = FunctionRef<void(Runtime&)>;

/// Runs `body` under the lock, for a call that works even after a fault. Returns the status of a
/// CudaApiError; any other exception ends the program with its message and exit status.
Status host_call(ApiBody body);
/// The same for a call that involves the device. It fails after a fault, and in a callback.
Status device_call(ApiBody body);
/// The same two for entry points of the driver API.
Status driver_host_call(ApiBody body);
Status driver_device_call(ApiBody body);

}  // namespace gputlm::cuda

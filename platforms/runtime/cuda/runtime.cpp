#include "platforms/runtime/cuda/runtime.h"

#include <fmt/core.h>
#include <pthread.h>

#include <cstdio>
#include <cstdlib>
#include <mutex>
#include <utility>

#include "platforms/config/config_file.h"
#include "platforms/runtime/cuda/capture_tracker.h"
#include "platforms/runtime/cuda/deadlock_timeout.h"
#include "platforms/runtime/cuda/graph_executor.h"
#include "platforms/runtime/cuda/module_registry.h"
#include "platforms/runtime/cuda/texture_table.h"
#include "platforms/runtime/cuda/visible_devices.h"
#include "platforms/runtime/loader/choice.h"
#include "platforms/runtime/session/run_options.h"
#include "platforms/runtime/session/session.h"
#include "platforms/system/platform.h"

// The SystemC library wants this of whatever links it, though its own main never runs here.
extern "C" __attribute__((visibility("default"), weak)) int sc_main(int /*argc*/,
                                                                    char* /*argv*/[]) {
  return EXIT_FAILURE;
}

namespace gputlm::cuda {
namespace {

std::vector<GpuIndex> read_visible_devices(GpuIndex gpu_count) {
  const char* list = std::getenv("CUDA_VISIBLE_DEVICES");
  std::vector<GpuIndex> gpus = parse_visible_devices(list, gpu_count);
  if (gpus.size() < gpu_count) {
    warn(fmt::format("CUDA_VISIBLE_DEVICES='{}' shows the program {} of the {} simulated GPUs",
                     list, gpus.size(), gpu_count));
  }
  return gpus;
}

/// Set in the thread that runs the exit handlers, once they may have destroyed SystemC's and the
/// model's static objects.
thread_local bool is_unloading = false;

/// The handler runs before those static objects are destroyed, and after the destructors of all
/// that the program has constructed since it loaded this library, which may still call the runtime.
__attribute__((constructor)) void register_exit_handler() {
  std::atexit([] {
    Runtime::get_instance().finish();
    is_unloading = true;
  });
}

}  // namespace

/// The tables that exist before the simulation starts.
struct Runtime::HostTables {
  explicit HostTables(Runtime& runtime)
      : modules(runtime.contexts, [&runtime]() -> Driver& { return runtime.get_driver(); }) {}

  ModuleRegistry modules;
  GraphTable graphs;
  TextureTable textures;
};

/// The parts that need the driver.
struct Runtime::DeviceState {
  DeviceState(Runtime& runtime, Driver& driver)
      : devices(read_visible_devices(driver.streams.get_gpu_count())),
        graph_memory(driver),
        allocations(driver,
                    [this](GpuIndex gpu, Bytes size) {
                      return graph_memory.release_cached_memory(gpu, size);
                    }),
        streams(driver.streams, runtime.contexts),
        captures(streams, runtime.get_graphs()),
        deadlock_timeout(
            driver.streams.get_gpu_count(),
            {std::chrono::steady_clock::now, [&] { return runtime.callbacks_.is_any_running(); },
             [&] { return runtime.background_thread.has_other_program_threads(); },
             [&] { return driver.streams.find_deadlock(); }}),
        submitter(driver, streams,
                  {[this] { deadlock_timeout.record_submission(); },
                   [&](StreamId stream, const HostCall& call) {
                     driver.streams.call_on_host(
                         stream, runtime.callbacks_.make_poll_function(call.function));
                     runtime.background_thread.start();
                   },
                   [&] { runtime.background_thread.start(); }}),
        graph_executor(driver.streams, submitter, graph_memory) {}

  DeviceTable devices;
  GraphMemoryPool graph_memory;
  AllocationTable allocations;
  StreamTable streams;
  CaptureTracker captures;
  DeadlockTimeout deadlock_timeout;
  WorkSubmitter submitter;
  GraphExecutor graph_executor;
};

Runtime::Runtime()
    : contexts(lock, [this] { return get_devices().get_gpu(0); }),
      background_thread(
          [this](FunctionRef<bool()> is_program_idle) { simulate_in_background(is_program_idle); }),
      callbacks_(lock, [this] { return get_fault_status(); }),
      host_tables_(std::make_unique<HostTables>(*this)) {}

Runtime::~Runtime() = default;

Runtime& Runtime::get_instance() {
  static auto* const runtime = new Runtime;
  return *runtime;
}

void Runtime::start_simulation() {
  if (session_ != nullptr) return;
  const char* options = std::getenv(kOptionsVariable);
  session_ = &Session::begin(options != nullptr ? decode_run_options(options)
                                                : RunOptions{load_config("a100")});
  pthread_atfork(nullptr, nullptr, [] { get_instance().is_forked_child_ = true; });
  device_state_ = std::make_unique<DeviceState>(*this, get_driver());
  session_->on_turn = [this] { lock.yield_to_waiting_thread(); };
  get_driver().streams.hooks.may_be_released = [this] {
    require_with_message(!CallbackRunner::is_in_callback(), Status::kNotPermitted,
                         "a callback waits for the GPU, which waits for that callback");
    return get_deadlock_timeout().extend_blocking_wait();
  };
}

bool Runtime::is_initialized() const {
  return device_state_ != nullptr && !device_state_->devices.is_empty();
}

void Runtime::finish() {
  if (session_ == nullptr) return;
  host_call([this](Runtime& /*runtime*/) {
    get_driver().streams.synchronize();
    report_fault();
    session_->finish(false);
  });
}

Session& Runtime::get_session() {
  start_simulation();
  return *session_;
}

Runtime::DeviceState& Runtime::get_device_state() {
  start_simulation();
  return *device_state_;
}

ModuleRegistry& Runtime::get_modules() { return host_tables_->modules; }
GraphTable& Runtime::get_graphs() { return host_tables_->graphs; }
TextureTable& Runtime::get_textures() { return host_tables_->textures; }
Driver& Runtime::get_driver() { return get_session().driver(); }
const Config& Runtime::get_config() { return get_session().platform().config; }
const Topology& Runtime::get_topology() { return get_session().platform().topology; }
DeviceTable& Runtime::get_devices() { return get_device_state().devices; }
AllocationTable& Runtime::get_allocations() { return get_device_state().allocations; }
StreamTable& Runtime::get_streams() { return get_device_state().streams; }
CaptureTracker& Runtime::get_captures() { return get_device_state().captures; }
GraphExecutor& Runtime::get_graph_executor() { return get_device_state().graph_executor; }
GraphMemoryPool& Runtime::get_graph_memory() { return get_device_state().graph_memory; }
DeadlockTimeout& Runtime::get_deadlock_timeout() { return get_device_state().deadlock_timeout; }

Driver::Code Runtime::select_code(const code::Offer& offer) {
  return code::choose(offer, get_session().options().isa, get_config());
}

void Runtime::set_profiler_started(bool is_started) {
  contexts.get_current();
  get_session().set_profiler_started(is_started);
}

void Runtime::simulate_in_background(FunctionRef<bool()> is_program_idle) {
  host_call([&](Runtime& /*runtime*/) {
    Streams& streams = get_driver().streams;
    while (is_program_idle() &&
           (device_state_->submitter.may_host_poll() || streams.has_host_calls())) {
      if (!streams.run_a_turn()) break;
    }
  });
}

void Runtime::enqueue(Stream* handle, Work work) {
  Stream& stream = get_streams().find_stream(handle);
  if (!stream.captured.capture) {
    get_captures().require_no_capture(stream);
    return device_state_->submitter.submit(stream.id, work);
  }
  require(!stream.captured.capture->invalidated, Status::kCaptureInvalidated);
  if (auto* kernel = std::get_if<KernelLaunch>(&work);
      kernel != nullptr && !kernel->options.priority)
    kernel->options.priority = get_driver().streams.priority(stream.id);
  stream.captured.add_node(std::move(work));
}

void Runtime::destroy_stream(Stream& stream) {
  const StreamId id = stream.id;
  get_captures().discard_capture(stream);
  get_streams().destroy_stream(stream);
  get_graph_executor().destroy_branch_streams(id);
}

/// The GPU is reset too if it has no other context, or if a fault has ended all its contexts. Only
/// the primary context of another GPU can clear a fault.
void Runtime::destroy_context(Context& context) {
  const GpuIndex gpu = context.gpu;
  contexts.begin_destruction(gpu);
  get_driver().streams.synchronize_gpu(gpu);
  get_allocations().pools.apply_release_thresholds();
  const bool has_fault = report_fault() != Status::kSuccess;
  release_resources(context);
  if (has_fault ? context.is_primary || get_driver().streams.faulted_gpu() == gpu
                : contexts.list_active(gpu).empty())
    reset_gpu(gpu);
  get_modules().reload_managed_variables(gpu);
  contexts.end_destruction(gpu);
}

void Runtime::release_resources(Context& context) {
  Driver& driver = get_driver();
  get_streams().for_each_stream([&](Stream& stream) {
    if (stream.context == &context) destroy_stream(stream);
  });
  get_streams().destroy_events(context);
  for (const TextureTable::Handle handle : get_textures().remove_textures(context))
    driver.streams.submit_at_once(context.gpu, TextureCommand{handle, {}});
  for (const Address address : get_textures().remove_arrays(context)) driver.memory.free(address);
  get_allocations().free_owned_by(context);
  get_modules().release_context(context);
  context.settings = {};
  context.is_active = context.is_used_by_runtime = false;
}

void Runtime::reset_gpu(GpuIndex gpu) {
  for (Context* context : contexts.list_active(gpu)) release_resources(*context);
  release_resources(contexts.get_primary(gpu));  // An inactive one may hold managed variables.
  Driver& driver = get_driver();
  for (GpuIndex other = 0; other < driver.streams.get_gpu_count(); ++other) {
    driver.memory.set_peer_access(gpu, other, false);
    driver.memory.set_peer_access(other, gpu, false);
  }
  driver.reset(gpu, get_allocations().list_stream_ordered());
  get_devices().record_reset(gpu);
  is_fault_reported_ = false;
}

Status Runtime::get_fault_status() {
  constexpr Status kByKind[] = {
      Status::kIllegalAddress, Status::kMisalignedAddress,  Status::kInvalidAddressSpace,
      Status::kInvalidPc,      Status::kIllegalInstruction, Status::kLaunchFailure,
      Status::kAssert,         Status::kIllegalAddress,     Status::kLaunchFailure};
  const std::optional<isa::Fault> fault = session_ != nullptr ? get_driver().fault() : std::nullopt;
  if (fault && fault->ends_simulation()) throw isa::Fault(*fault);
  return fault ? kByKind[fault->kind] : Status::kSuccess;
}

Status Runtime::report_fault() {
  const Status status = get_fault_status();
  if (status != Status::kSuccess && !std::exchange(is_fault_reported_, true)) {
    const std::string message = get_driver().fault()->what();
    get_driver().streams.synchronize();  // The aborted kernels end, and their output is flushed.
    fmt::print(stderr, "gputlm: fault ({}) {}\n", get_error_name(status), message);
  }
  return status;
}

void Runtime::require_no_fault() {
  const Status status = report_fault();
  require(status == Status::kSuccess, status);
}

GpuIndex get_current_gpu() { return Runtime::get_instance().contexts.get_current().gpu; }

Status host_call(ApiBody body) {
  try {
    Runtime& runtime = Runtime::get_instance();
    require(!is_unloading, Status::kUnloading);
    // The parent's simulation, and its mutex, may have been copied in any state.
    require(!runtime.is_forked_child(), Status::kNotInitialized);
    const Session::Simulating simulating;
    const BackgroundThread::CallGuard call_guard(runtime.background_thread);
    const std::lock_guard guard(runtime.lock);
    require(!is_driver_call || runtime.is_initialized(), Status::kNotInitialized);
    body(runtime);
    return Status::kSuccess;
  } catch (const CudaApiError& error) {
    return report_status(error.status);
  } catch (const std::exception& error) {
    const int exit_status = report_error(error);
    std::fflush(nullptr);
    // The program's exit handlers would call back into a simulation that cannot continue.
    std::_Exit(exit_status);
  }
}

Status device_call(ApiBody body) {
  return host_call([body](Runtime& runtime) {
    require(!CallbackRunner::is_in_callback(), Status::kNotPermitted);
    runtime.require_no_fault();
    if (!is_driver_call) runtime.contexts.get_current();
    body(runtime);
    runtime.require_no_fault();
  });
}

Status driver_host_call(ApiBody body) {
  return call_as_driver([body] { return host_call(body); });
}

Status driver_device_call(ApiBody body) {
  return call_as_driver([body] { return device_call(body); });
}

}  // namespace gputlm::cuda

// Streams, events and callbacks.
#include "platforms/runtime/cuda/stream_api.h"

#include <algorithm>

#include "platforms/config/config.h"
#include "platforms/runtime/cuda/capture_tracker.h"
#include "platforms/runtime/cuda/deadlock_timeout.h"
#include "platforms/runtime/cuda/runtime.h"
#include "platforms/runtime/cuda/stream_table.h"

namespace gputlm::cuda {
namespace {

constexpr unsigned kNonBlocking = 1;
constexpr unsigned kExternal = 1;  // In a capture, the graph itself records or awaits the event.

int clamp_priority(int priority) { return std::clamp(priority, kGreatestPriority, kLeastPriority); }

/// The event's last recording, if it has one. One that was captured cannot be observed.
std::optional<Streams::Event> get_recording(Runtime& runtime, Event* handle) {
  const Event& event = runtime.get_streams().find_event(handle);
  if (event.captured.capture) {
    event.captured.capture->invalidated = true;
    throw CudaApiError{Status::kCapturedEvent};
  }
  return event.recorded;
}

void require_finished(Runtime& runtime, bool is_finished) {
  if (!is_finished) runtime.get_deadlock_timeout().record_unfinished_query();
  runtime.require_no_fault();
  require(is_finished, Status::kNotReady);
}

}  // namespace

void record_event(Runtime& runtime, Event* event, Stream* handle, unsigned flags) {
  const Stream& stream = runtime.get_streams().find_stream(handle);
  require(runtime.get_streams().find_event(event).context->gpu == stream.gpu,
          Status::kInvalidResourceHandle);
  require_flags(flags, kExternal);
  const CapturePoint& point = stream.captured;
  require(flags == 0 || point.capture, Status::kIllegalState);
  require(!point.capture || !point.capture->invalidated, Status::kCaptureInvalidated);
  if (flags == kExternal || !point.capture) runtime.enqueue(handle, RecordEvent{event});
  event->captured = flags == kExternal ? CapturePoint() : point;
}

GPUTLM_CUDA_API Status cudaDeviceGetStreamPriorityRange(int* least, int* greatest) {
  return device_call([&](Runtime& /*runtime*/) {
    write_optional_result(least, kLeastPriority);
    write_optional_result(greatest, kGreatestPriority);
  });
}

GPUTLM_CUDA_API Status cudaStreamCreateWithPriority(Stream** stream, unsigned flags, int priority) {
  return device_call([&](Runtime& runtime) {
    require(stream != nullptr && flags <= kNonBlocking);
    *stream = &runtime.get_streams().create_stream(runtime.contexts.get_current(), flags,
                                                   clamp_priority(priority));
  });
}
GPUTLM_CUDA_API Status cudaStreamCreateWithFlags(Stream** stream, unsigned flags) {
  return cudaStreamCreateWithPriority(stream, flags, 0);
}
GPUTLM_CUDA_API Status cudaStreamCreate(Stream** stream) {
  return cudaStreamCreateWithFlags(stream, 0);
}

GPUTLM_CUDA_API Status cudaStreamDestroy(Stream* stream) {
  return device_call([&](Runtime& runtime) {
    require(runtime.get_streams().contains_stream(stream), Status::kInvalidResourceHandle);
    runtime.destroy_stream(*stream);
  });
}

GPUTLM_CUDA_API Status cudaStreamGetFlags(Stream* stream, unsigned* flags) {
  return device_call([&](Runtime& runtime) {
    write_result(flags, runtime.get_streams().find_stream(stream).flags);
  });
}
GPUTLM_CUDA_API Status cudaStreamGetPriority(Stream* stream, int* priority) {
  return device_call([&](Runtime& runtime) {
    write_result(priority, runtime.get_driver().streams.priority(
                               runtime.get_streams().find_stream(stream).id));
  });
}
GPUTLM_CUDA_API Status cudaStreamGetId(Stream* stream, unsigned long long* id) {
  return device_call(
      [&](Runtime& runtime) { write_result(id, runtime.get_streams().find_stream(stream).id); });
}
GPUTLM_CUDA_API Status cudaStreamGetDevice(Stream* stream, int* device) {
  return device_call([&](Runtime& runtime) {
    write_result(device,
                 runtime.get_devices().get_ordinal(runtime.get_streams().find_stream(stream).gpu));
  });
}

GPUTLM_CUDA_API Status cudaStreamSetAttribute(Stream* handle, AttributeId id,
                                              const AttributeValue* value) {
  return device_call([&](Runtime& runtime) {
    const Stream& stream = runtime.get_streams().find_stream(handle);
    require(value != nullptr);
    // The host thread's way of waiting takes no simulated time.
    if (id == AttributeId::kSynchronizationPolicy)
      return require(value->integers[0] >= 1 && value->integers[0] <= 4);
    require(id == AttributeId::kAccessPolicyWindow || id == AttributeId::kPriority ||
            id == AttributeId::kMemorySyncDomainMap || id == AttributeId::kMemorySyncDomain ||
            id == AttributeId::kNvlinkScheduling);
    LaunchOptions options;
    options.set_attribute(id, *value);
    if (options.priority) runtime.get_driver().streams.set_priority(stream.id, *options.priority);
  });
}

GPUTLM_CUDA_API Status cudaStreamSynchronize(Stream* handle) {
  return device_call([&](Runtime& runtime) {
    runtime.get_captures().require_no_capture(runtime.get_streams().find_stream(handle));
    runtime.get_captures().require_capture_safety();
    runtime.get_driver().streams.synchronize(runtime.get_streams().find_stream(handle).id);
    runtime.get_allocations().pools.apply_release_thresholds();
  });
}

GPUTLM_CUDA_API Status cudaStreamQuery(Stream* handle) {
  return device_call([&](Runtime& runtime) {
    runtime.get_captures().require_no_capture(runtime.get_streams().find_stream(handle));
    runtime.get_captures().require_capture_safety();
    require_finished(
        runtime, runtime.get_driver().streams.query(runtime.get_streams().find_stream(handle).id));
  });
}

GPUTLM_CUDA_API Status cudaStreamWaitEvent(Stream* handle, Event* event, unsigned flags) {
  return device_call([&](Runtime& runtime) {
    Stream& stream = runtime.get_streams().find_stream(handle);
    const CapturePoint& point = runtime.get_streams().find_event(event).captured;
    require_flags(flags, kExternal);
    if (flags == kExternal) {
      require(stream.captured.capture != nullptr, Status::kIllegalState);
    } else if (point.capture) {
      return runtime.get_captures().join_capture(stream, point);
    } else if (stream.captured.capture) {
      runtime.get_captures().invalidate_captures(
          Status::kCaptureIsolation,
          [&](const Stream& other) { return &other == &stream && event->recorded; });
      return;
    }
    runtime.enqueue(handle, AwaitEvent{event});
  });
}

GPUTLM_CUDA_API Status cudaLaunchHostFunc(Stream* stream, void (*function)(void*), void* data) {
  return device_call([&](Runtime& runtime) {
    runtime.enqueue(stream, make_host_call({function, data}));
  });
}

GPUTLM_CUDA_API Status cudaStreamAddCallback(Stream* stream,
                                             void (*callback)(Stream*, Status, void*), void* data,
                                             unsigned flags) {
  return device_call([&](Runtime& runtime) {
    require(callback != nullptr && flags == 0);
    runtime.get_captures().require_no_capture(runtime.get_streams().find_stream(stream));
    runtime.enqueue(stream, HostCall{[=](Status status) { callback(stream, status, data); }});
  });
}

GPUTLM_CUDA_API Status cudaEventCreateWithFlags(Event** event, unsigned flags) {
  constexpr unsigned kBlockingSync = 1;
  constexpr unsigned kDisableTiming = 2;
  constexpr unsigned kInterprocess = 4;
  return device_call([&](Runtime& runtime) {
    const bool is_timed = (flags & kDisableTiming) == 0;
    require_flags(flags, kBlockingSync | kDisableTiming | (is_timed ? 0 : kInterprocess));
    require(event != nullptr);
    *event = &runtime.get_streams().create_event(runtime.contexts.get_current(), is_timed);
  });
}
GPUTLM_CUDA_API Status cudaEventCreate(Event** event) { return cudaEventCreateWithFlags(event, 0); }

GPUTLM_CUDA_API Status cudaEventDestroy(Event* event) {
  return device_call([&](Runtime& runtime) {
    runtime.get_streams().destroy_event(runtime.get_streams().find_event(event));
  });
}

GPUTLM_CUDA_API Status cudaEventRecordWithFlags(Event* event, Stream* stream, unsigned flags) {
  return device_call([&](Runtime& runtime) { record_event(runtime, event, stream, flags); });
}
GPUTLM_CUDA_API Status cudaEventRecord(Event* event, Stream* stream) {
  return cudaEventRecordWithFlags(event, stream, 0);
}

GPUTLM_CUDA_API Status cudaEventQuery(Event* event) {
  return device_call([&](Runtime& runtime) {
    const std::optional<Streams::Event> recorded = get_recording(runtime, event);
    runtime.get_captures().require_capture_safety();
    require_finished(runtime, !recorded || runtime.get_driver().streams.query(*recorded));
  });
}

GPUTLM_CUDA_API Status cudaEventSynchronize(Event* event) {
  return device_call([&](Runtime& runtime) {
    const std::optional<Streams::Event> recorded = get_recording(runtime, event);
    runtime.get_captures().require_capture_safety();
    if (recorded) runtime.get_driver().streams.wait_for(*recorded);
    runtime.get_allocations().pools.apply_release_thresholds();
  });
}

GPUTLM_CUDA_API Status cudaEventElapsedTime(float* milliseconds, Event* start, Event* end) {
  return device_call([&](Runtime& runtime) {
    require(milliseconds != nullptr);
    for (Event* event : {start, end})
      require(get_recording(runtime, event) && event->timed, Status::kInvalidResourceHandle);
    require(start->context->gpu == end->context->gpu, Status::kInvalidResourceHandle);
    Streams& streams = runtime.get_driver().streams;
    const Streams::Event first = *start->recorded;
    const Streams::Event last = *end->recorded;
    require_finished(runtime, streams.query(first) && streams.query(last));
    double picoseconds =
        static_cast<double>(streams.wait_for(last)) - static_cast<double>(streams.wait_for(first));
    // An untimed kernel can take no time, and autotuners divide by this result.
    if (picoseconds == 0 && start != end)
      picoseconds = static_cast<double>(kSecond) / runtime.get_config().gpu.clock;
    write_result(milliseconds, picoseconds / (1000 * kMicrosecond));
  });
}

}  // namespace gputlm::cuda

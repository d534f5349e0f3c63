#include "platforms/runtime/cuda/stream_table.h"

#include <algorithm>

#include "platforms/runtime/cuda/api_error.h"

namespace gputlm::cuda {

StreamTable::StreamTable(Streams& driver_streams, ContextTable& contexts)
    : driver_streams_(driver_streams), contexts_(contexts) {
  for (GpuIndex gpu = 0; gpu < driver_streams.get_gpu_count(); ++gpu)
    legacy_streams_.push_back({Streams::default_of(gpu), gpu});
}

Stream& StreamTable::create_stream(Context& context, unsigned flags, int priority) {
  const StreamId id = driver_streams_.create(flags == 0, priority, context.gpu);
  return *streams_.add({id, context.gpu, &context, flags});
}

Stream& StreamTable::find_stream(Stream* handle) {
  constexpr Address kLegacy = 1;     // cudaStreamLegacy.
  constexpr Address kPerThread = 2;  // cudaStreamPerThread.
  const Address value = handle != nullptr           ? address_of(handle)
                        : null_stream_is_per_thread ? kPerThread
                                                    : kLegacy;
  if (value > kPerThread) {
    require(streams_.contains(handle), Status::kInvalidResourceHandle);
    return *handle;
  }
  Context& context = contexts_.get_current();
  if (value == kLegacy) return legacy_streams_[context.gpu];
  Stream*& stream = per_thread_streams_[{std::this_thread::get_id(), &context}];
  if (stream == nullptr) stream = &create_stream(context, 0, 0);
  return *stream;
}

void StreamTable::destroy_stream(Stream& stream) {
  const auto entry =
      std::find_if(per_thread_streams_.begin(), per_thread_streams_.end(),
                   [&](const auto& candidate) { return candidate.second == &stream; });
  if (entry != per_thread_streams_.end()) per_thread_streams_.erase(entry);
  const StreamId id = stream.id;
  streams_.remove(&stream);
  driver_streams_.destroy(id);
}

void StreamTable::for_each_stream(FunctionRef<void(Stream&)> visit) { streams_.for_each(visit); }

Event& StreamTable::create_event(const Context& context, bool is_timed) {
  return *events_.add({is_timed, &context});
}

Event& StreamTable::find_event(Event* handle) const {
  require(events_.contains(handle), Status::kInvalidResourceHandle);
  return *handle;
}

void StreamTable::destroy_event(Event& event) {
  if (event.recorded) driver_streams_.forget(*event.recorded);
  events_.remove(&event);
}

void StreamTable::destroy_events(const Context& context) {
  events_.for_each([&](Event& event) {
    if (event.context == &context) destroy_event(event);
  });
}

}  // namespace gputlm::cuda

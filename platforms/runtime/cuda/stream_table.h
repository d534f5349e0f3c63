#pragma once

#include <map>
#include <thread>
#include <utility>
#include <vector>

#include "platforms/runtime/cuda/context_table.h"
#include "platforms/runtime/cuda/function_ref.h"
#include "platforms/runtime/cuda/handles.h"
#include "platforms/runtime/cuda/work.h"

namespace gputlm::cuda {

/// The program's streams and events. An invalid handle throws CudaApiError.
class StreamTable {
 public:
  StreamTable(Streams& driver_streams, ContextTable& contexts);

  /// `flags` is cudaStreamDefault or cudaStreamNonBlocking.
  Stream& create_stream(Context& context, unsigned flags, int priority);
  /// Also resolves the null, legacy and per-thread handles, in the current context.
  Stream& find_stream(Stream* handle);
  /// False for the legacy streams, which cannot be destroyed.
  bool contains_stream(const Stream* handle) const { return streams_.contains(handle); }
  /// Its submitted work continues.
  void destroy_stream(Stream& stream);
  /// In order of creation, without the legacy streams. `visit` may destroy its argument.
  void for_each_stream(FunctionRef<void(Stream&)> visit);

  Event& create_event(const Context& context, bool is_timed);
  Event& find_event(Event* handle) const;
  void destroy_event(Event& event);
  void destroy_events(const Context& context);

 private:
  Streams& driver_streams_;
  ContextTable& contexts_;
  Handles<Stream> streams_;
  Handles<Event> events_;
  std::vector<Stream> legacy_streams_;  // By GPU.
  std::map<std::pair<std::thread::id, const Context*>, Stream*> per_thread_streams_;
};

}  // namespace gputlm::cuda

#include "platforms/runtime/cuda/work_submitter.h"

#include <utility>

#include "platforms/runtime/cuda/api_error.h"
#include "platforms/runtime/cuda/graph.h"

namespace gputlm::cuda {
namespace {

template <typename... Handlers>
struct Overloaded : Handlers... {
  using Handlers::operator()...;
};
template <typename... Handlers>
Overloaded(Handlers...) -> Overloaded<Handlers...>;

Memory::Rows get_slice(const Corner& corner, std::uint64_t index) {
  return {corner.rows.address + index * corner.slice_pitch, corner.rows.pitch};
}

}  // namespace

WorkSubmitter::WorkSubmitter(Driver& driver, const StreamTable& streams, Hooks hooks)
    : driver_(driver), streams_(streams), hooks_(std::move(hooks)) {}

void WorkSubmitter::submit(StreamId stream, const Work& work, const GraphExecutable* executable) {
  hooks_.on_submission();
  Memory& memory = driver_.memory;
  const Memory::Pageable pageable =
      executable != nullptr ? Memory::Pageable::kInPlace : Memory::Pageable::kStaged;
  const Overloaded handlers{
      [&](const KernelLaunch& kernel) {
        submit_launch(stream, kernel, executable == nullptr || executable->uses_node_priorities());
      },
      [&](const Copy& copy) {
        for (std::uint64_t i = 0; i < copy.box.slices; ++i)
          memory.copy(stream, get_slice(copy.to, i), get_slice(copy.from, i), copy.box.size,
                      copy.box.rows, pageable);
      },
      [&](const Fill& fill) {
        for (std::uint64_t i = 0; i < fill.box.slices; ++i)
          memory.fill(stream, get_slice(fill.to, i), fill.pattern, fill.box.size, fill.box.rows);
      },
      [&](const HostCall& call) { hooks_.submit_host_call(stream, call); },
      [&](AwaitEvent await) {
        if (const auto& recorded = streams_.find_event(await.event).recorded)
          driver_.streams.wait_in(stream, recorded->point);
      },
      [&](RecordEvent record) { record_event(stream, record.event); },
      [&](const Prefetch& range) { memory.prefetch(stream, range.address, range.size, range.gpu); },
      [](Nothing) {},
      [](const ChildGraph&) {},
      [](const GraphAllocation&) {},
      [](const GraphFree&) {}};
  std::visit(handlers, work);
}

void WorkSubmitter::submit_launch(StreamId stream, const KernelLaunch& kernel,
                                  bool uses_own_priority) {
  const int stream_priority = driver_.streams.priority(stream);
  const bool changes_priority = uses_own_priority && kernel.options.priority;
  if (changes_priority) driver_.streams.set_priority(stream, *kernel.options.priority);
  bool is_launched = true;
  try {
    driver_.launch(kernel.launch, stream);
  } catch (const LaunchError& error) {
    warn(error.what());
    is_launched = false;
  }
  if (changes_priority) driver_.streams.set_priority(stream, stream_priority);
  require(is_launched, Status::kMemoryAllocation);
  if (!may_host_poll_ && driver_.memory.points_to_host(kernel.launch.parameters)) {
    may_host_poll_ = true;
    hooks_.on_host_may_poll();
  }
}

void WorkSubmitter::record_event(StreamId stream, Event* handle) {
  // Recording runs the simulation, during which another thread may destroy the event.
  const Streams::Event recorded = driver_.streams.record(stream);
  Event& event = streams_.find_event(handle);
  if (const auto previous = std::exchange(event.recorded, recorded))
    driver_.streams.forget(*previous);
  event.captured = {};
}

}  // namespace gputlm::cuda

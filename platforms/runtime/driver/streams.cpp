#include "platforms/runtime/driver/streams.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "modules/host/host.h"
#include "platforms/config/config.h"

namespace gputlm {
namespace {

constexpr Picoseconds kTurn = 2 * kMicrosecond;
constexpr std::uint64_t kTurnsBeforeWatching = 8;

}  // namespace

Streams::Streams(Host& host, std::vector<SideBand*> gpus, const Config& config)
    : host_(host),
      monitor_(std::move(gpus)),
      config_(config),
      next_id_(kDefault),
      host_calls_([&host] { return host.get_watched_write_count(); }) {
  for (GpuIndex gpu = 0; gpu < get_gpu_count(); ++gpu) {
    queues_.emplace_back(host, gpu);
    create(false, 0, gpu);
  }
}

Streams::~Streams() = default;

StreamId Streams::create(bool blocking, int priority, GpuIndex gpu) {
  streams_.emplace(next_id_, Stream{blocking, priority, gpu});
  return next_id_++;
}

void Streams::destroy(StreamId stream) {
  for (const auto& [gpu, helper] : std::exchange(streams_.at(stream).helpers, {})) destroy(helper);
  // It is kept until its work is done, since a synchronisation still has to wait for that.
  end_event(stream);
  streams_.at(stream).destroyed = true;
  for (auto entry = streams_.begin(); entry != streams_.end();) {
    const Stream& candidate = entry->second;
    const bool gone = candidate.destroyed && reached(*candidate.last_event);
    if (gone) forget(*candidate.last_event);
    entry = gone ? streams_.erase(entry) : std::next(entry);
  }
}

void Streams::set_priority(StreamId stream, int priority) {
  streams_.at(stream).priority = priority;
  for (const auto& [gpu, helper] : streams_.at(stream).helpers) set_priority(helper, priority);
}

StreamId Streams::helper(StreamId stream, GpuIndex gpu) {
  Stream& own = streams_.at(stream);
  if (own.gpu == gpu) return stream;
  if (own.helpers.count(gpu) == 0) own.helpers[gpu] = create(false, own.priority, gpu);
  return own.helpers[gpu];
}

void Streams::hand_over(StreamId stream, GpuIndex gpu,
                        const std::function<void(StreamId)>& submit_all) {
  const StreamId other = helper(stream, gpu);
  if (other == stream) return submit_all(stream);
  wait_in(other, begin_of_next(stream));
  submit_all(other);
  wait_in(stream, end_of(other));
}

void Streams::charge(Picoseconds time) {
  if (batches_ != 0) return;
  if (before_work) before_work();
  spend(time);
}

void Streams::begin_work(StreamId stream) {
  charge(config_.host.submit_time);
  order_with_default(stream);
}

void Streams::free_of_charge(const std::function<void()>& submit_all) {
  ++batches_;
  try {
    submit_all();
  } catch (...) {
    --batches_;
    throw;
  }
  --batches_;
}

void Streams::as_one_submission(const std::function<void()>& submit_all) {
  charge(config_.host.submit_time);
  free_of_charge(submit_all);
}

void Streams::order_with_default(StreamId stream) {
  Stream& own = streams_.at(stream);
  const Point main = end_of(default_of(own.gpu));
  if (own.blocking && std::exchange(own.default_seen, main.commands) != main.commands)
    append_wait(stream, main);
  if (stream != main.stream) return;
  std::vector<Point> points;
  for (auto& [id, other] : streams_) {
    if (other.blocking && other.gpu == own.gpu &&
        std::exchange(other.seen_by_default, other.submitted) != other.submitted)
      points.push_back(end_of(id));
  }
  for (const Point point : points) append_wait(stream, point);
}

void Streams::append_wait(StreamId stream, Point point) {
  queue_of(stream).submit(stream, WaitCommand{point.stream, point.commands});
  ++streams_.at(stream).submitted;
}

/// Holds the stream until the returned queue completes one more command.
QueueId Streams::wait_at_gate(StreamId stream, GpuIndex opener) {
  Gate& gate = streams_.at(stream).gates[opener];
  if (gate.queue == 0) gate.queue = next_id_++;
  append_wait(stream, {gate.queue, ++gate.openings, gpu_of(stream)});
  queue_of(stream).ring_doorbell();
  return gate.queue;
}

Streams::Point Streams::begin_of_next(StreamId stream) {
  order_with_default(stream);
  return end_of(stream);
}

void Streams::wait_in(StreamId stream, Point point) {
  if (point.stream == stream) return;
  if (point.gpu == gpu_of(stream)) return append_wait(stream, point);
  // On the other GPU, a queue of the gate's number waits for the point and then opens the gate.
  const QueueId gate = wait_at_gate(stream, point.gpu);
  CommandQueue& other = queues_[point.gpu];
  other.submit(gate, WaitCommand{point.stream, point.commands});
  other.submit(
      gate, SignalCommand{
                host_.window_of(gpu_of(stream)) + static_cast<Address>(Register::kRelease), gate});
  other.ring_doorbell();
}

void Streams::call_on_host(StreamId stream, std::function<bool()> function, bool holds_stream) {
  if (holds_stream) begin_work(stream);
  const Event event = mark(stream);
  const QueueId gate = holds_stream ? wait_at_gate(stream, gpu_of(stream)) : 0;
  host_calls_.add(
      stream, [this, event] { return reached(event); },
      [this, event, gate, function = std::move(function)] {
        const bool is_finished = function();
        if (is_finished) finish_host_call(event, gate);
        return is_finished;
      });
}

/// `gate` is zero if the call does not hold its stream.
void Streams::finish_host_call(const Event& event, QueueId gate) {
  forget(event);
  if (gate == 0) return;
  CommandQueue& queue = queues_[event.point.gpu];
  queue.submit(gate, WaitCommand{gate, 0});  // Completing any command opens the gate.
  queue.ring_doorbell();
}

Streams::Event Streams::mark(StreamId stream) {
  const CommandQueue::Marker marker = queue_of(stream).mark(stream);
  ++streams_.at(stream).submitted;
  return {end_of(stream), marker};
}

Streams::Event Streams::record(StreamId stream) {
  begin_work(stream);
  return mark(stream);
}

/// An event after all that the stream has been given.
Streams::Event Streams::end_event(StreamId stream) {
  if (is_default(stream)) order_with_default(stream);
  std::optional<Event>& last = streams_.at(stream).last_event;
  if (!last || last->point.commands != streams_.at(stream).submitted) {
    if (const std::optional<Event> old = std::exchange(last, mark(stream))) forget(*old);
  }
  return *last;
}

bool Streams::query(const Event& event) {
  spend(config_.host.query_time);
  if (reached(event)) monitor_.flush_output();
  return reached(event);
}

bool Streams::query(StreamId stream) {
  if (is_default(stream)) order_with_default(stream);
  const std::uint64_t submitted = streams_.at(stream).submitted;
  if (submitted == 0) return true;
  const Event end = end_event(stream);
  if (end.point.commands != submitted) {
    // The marker is new, so an idle stream reaches it only once the GPU has fetched it.
    CommandQueue& queue = queues_[end.point.gpu];
    const CommandQueue::Marker fetched = queue.mark(kImmediateQueue);
    queue.give_back(fetched);
    wait_until([&] { return queue.reached(fetched); });
  }
  return query(end);
}

Picoseconds Streams::wait_for(const Event& event) {
  wait_until([&] { return reached(event); });
  return queues_[event.point.gpu].time_of(event.marker);
}

void Streams::synchronize(StreamId stream) { wait_for(end_event(stream)); }

void Streams::synchronize_where(std::optional<GpuIndex> gpu) {
  charge(0);
  std::vector<StreamId> used;
  for (const auto& [id, stream] : streams_) {
    if (stream.submitted != 0 && stream.gpu == gpu.value_or(stream.gpu)) used.push_back(id);
  }
  std::vector<Event> ends;
  for (const StreamId stream : used) {
    if (streams_.count(stream) != 0) ends.push_back(end_event(stream));
  }
  for (const Event& end : ends) wait_for(end);
}

void Streams::clear_fault() {
  if (!faulted_gpu()) return;
  synchronize();
  for (GpuIndex gpu = 0; gpu < get_gpu_count(); ++gpu) {
    submit_at_once(gpu, ClearFaultCommand{});
    forget(mark(default_of(gpu)));
  }
  synchronize();
  monitor_.clear_fault();
}

bool Streams::run_a_turn() {
  for (CommandQueue& queue : queues_) queue.ring_doorbell();
  handle_due_events();
  if (Host::is_starved()) return false;
  spend(kTurn);
  return true;
}

void Streams::spend(Picoseconds time) {
  Host::spend(time);
  handle_due_events();
  if (hooks.on_turn) hooks.on_turn();
}

void Streams::wait_until(const std::function<bool()>& done) {
  // A look for deadlock needs every warp to have gone round its loop, so the intervals grow.
  for (std::uint64_t turns = 0, next_look = kTurnsBeforeWatching; handle_due_events(), !done();
       ++turns) {
    std::optional<std::string> deadlock;
    if (Host::is_starved() && turns > 0) {
      // The first looks only begin an interval of watching.
      for (int look = 0; look < 3 && !deadlock; ++look) deadlock = find_deadlock();
      if (!deadlock)
        deadlock = "deadlock: the host waits for the GPU, and no unit has anything to do";
    }
    if (turns == next_look) {
      next_look += std::max(next_look / 2, kTurnsBeforeWatching);
      deadlock = find_deadlock();
    }
    if (deadlock && !(hooks.may_be_released && hooks.may_be_released()))
      throw isa::Fault(isa::Fault::kDeadlock, *deadlock);
    if (deadlock) next_look = turns + kTurnsBeforeWatching;
    host_.wait(kTurn);
    if (hooks.on_turn) hooks.on_turn();
  }
  monitor_.flush_output();
}

/// Handles the faults and host calls that have become due while the simulation ran.
void Streams::handle_due_events() {
  // The GPUs' ports are not bound before the simulation starts.
  if (sc_core::sc_start_of_simulation_invoked()) monitor_.poll(on_page_faults);
  if (hooks.max_cycles != kNever && host_.clock().now() > hooks.max_cycles) {
    monitor_.flush_output();
    throw isa::Fault(isa::Fault::kCycleLimit,
                     fmt::format("the run has passed --max-cycles {}", hooks.max_cycles));
  }
  host_calls_.run_due_calls();
}

}  // namespace gputlm

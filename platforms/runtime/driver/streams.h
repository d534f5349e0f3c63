#pragma once

#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "platforms/runtime/driver/command_queue.h"
#include "platforms/runtime/driver/gpu_monitor.h"
#include "platforms/runtime/driver/host_call_queue.h"

namespace gputlm {

struct Config;

using StreamId = QueueId;

/// The driver's ordering of work, and all its waiting. Each stream is one queue of one GPU.
/// Work in a GPU's default stream also waits for, and holds up, its streams that are `blocking`.
/// Any call may run the simulation, and throws SimulationError if that cannot go on.
class Streams {
 public:
  /// That of the first GPU.
  static constexpr StreamId kDefault = 1;
  static constexpr StreamId default_of(GpuIndex gpu) { return kDefault + gpu; }

  /// All that a stream had been given at some moment.
  struct Point {
    StreamId stream;
    std::uint64_t commands;
    GpuIndex gpu;
  };
  /// A point that the host can watch.
  struct Event {
    Point point;
    CommandQueue::Marker marker;
  };

  /// Optional, for the owner of the process.
  struct Hooks {
    /// Called every few simulated microseconds while waiting. It may throw, and it may let other
    /// threads use the driver.
    std::function<void()> on_turn;
    /// Whether something outside the simulation may yet end what looks like a deadlock.
    std::function<bool()> may_be_released;
    Cycles max_cycles = kNever;
  };

  Streams(Host& host, std::vector<SideBand*> gpus, const Config& config);
  Streams(const Streams&) = delete;
  Streams& operator=(const Streams&) = delete;
  ~Streams();

  StreamId create(bool blocking, int priority, GpuIndex gpu = 0);
  /// Its work goes on.
  void destroy(StreamId stream);
  int priority(StreamId stream) const { return streams_.at(stream).priority; }
  /// For its later launches.
  void set_priority(StreamId stream, int priority);
  GpuIndex gpu_of(StreamId stream) const { return streams_.at(stream).gpu; }
  GpuIndex get_gpu_count() const { return monitor_.get_gpu_count(); }
  bool is_default(StreamId stream) const { return stream < default_of(get_gpu_count()); }
  SideBand& side_band(GpuIndex gpu) const { return monitor_.get_side_band(gpu); }
  /// The stream that works for this one on a GPU, which is itself on its own.
  StreamId helper(StreamId stream, GpuIndex gpu);
  /// Lets `submit_all` give that helper work, which takes its place in the order of `stream`.
  void hand_over(StreamId stream, GpuIndex gpu, const std::function<void(StreamId)>& submit_all);

  template <typename Body>
  void submit(StreamId stream, const Body& body, const std::vector<Byte>& tail = {}) {
    begin_work(stream);
    queue_of(stream).submit(stream, body, tail);
    ++streams_.at(stream).submitted;
    queue_of(stream).ring_doorbell();
  }
  /// It takes effect before anything submitted later.
  template <typename Body>
  void submit_at_once(GpuIndex gpu, const Body& body) {
    queues_[gpu].submit(kImmediateQueue, body);
  }
  /// Lets the host's time pass.
  void spend(Picoseconds time);
  /// The same for the cost of a submission, except inside free_of_charge.
  void charge(Picoseconds time);
  bool is_free_of_charge() const { return batches_ != 0; }
  void free_of_charge(const std::function<void()>& submit_all);
  /// Runs `submit_all`, charging the host for one submission only.
  void as_one_submission(const std::function<void()>& submit_all);

  Point end_of(StreamId stream) const {
    return {stream, streams_.at(stream).submitted, gpu_of(stream)};
  }
  /// Where the stream's next work would start, after whatever the default stream imposes.
  Point begin_of_next(StreamId stream);
  void wait_in(StreamId stream, Point point);
  /// `function` runs inside a later call of the driver. With `holds_stream`, later work waits.
  /// It is called again, between turns, until it returns true.
  void call_on_host(StreamId stream, std::function<bool()> function, bool holds_stream = true);
  bool has_host_calls() const { return !host_calls_.is_empty(); }
  /// Lets a little time pass. False if the GPU has nothing to do.
  bool run_a_turn();

  Event record(StreamId stream);
  /// The same at no cost, for the driver's own use.
  Event mark(StreamId stream);
  void forget(const Event& event) { queues_[event.point.gpu].give_back(event.marker); }
  bool reached(const Event& event) const { return queues_[event.point.gpu].reached(event.marker); }
  /// Takes some simulated time, so that a loop around it makes progress.
  bool query(const Event& event);
  bool query(StreamId stream);
  /// Returns when the GPU reached the event.
  Picoseconds wait_for(const Event& event);
  void wait_until(const std::function<bool()>& done);
  /// Describes the waiting warps, if no GPU has made progress since the previous call.
  std::optional<std::string> find_deadlock() { return monitor_.find_deadlock(); }
  void synchronize(StreamId stream);
  void synchronize_gpu(GpuIndex gpu) { synchronize_where(gpu); }
  void synchronize() { synchronize_where(std::nullopt); }

  /// The GPU whose kernel faulted first. As in CUDA, that ends the work of them all.
  std::optional<GpuIndex> faulted_gpu() const { return monitor_.get_faulted_gpu(); }
  void clear_fault();

  Hooks hooks;
  // For managed memory.
  GpuMonitor::PageFaultHandler on_page_faults;
  std::function<void()> before_work;

 private:
  /// A queue that holds no work, and advances when something outside its GPU says so.
  struct Gate {
    QueueId queue;
    std::uint64_t openings;
  };
  struct Stream {
    bool blocking;
    int priority;
    GpuIndex gpu;
    std::uint64_t submitted = 0;
    std::uint64_t seen_by_default = 0;  // Its commands that the default stream has waited for.
    std::uint64_t default_seen = 0;     // And the other way round.
    std::optional<Event> last_event = std::nullopt;
    /// For its host calls, and for each other GPU that it has waited for.
    std::map<GpuIndex, Gate> gates{};
    std::map<GpuIndex, StreamId> helpers{};
    bool destroyed = false;
  };

  void begin_work(StreamId stream);
  void order_with_default(StreamId stream);
  void append_wait(StreamId stream, Point point);
  QueueId wait_at_gate(StreamId stream, GpuIndex opener);
  CommandQueue& queue_of(StreamId stream) { return queues_[gpu_of(stream)]; }
  Event end_event(StreamId stream);
  void synchronize_where(std::optional<GpuIndex> gpu);
  void handle_due_events();
  void finish_host_call(const Event& event, QueueId gate);

  Host& host_;
  GpuMonitor monitor_;
  const Config& config_;
  std::deque<CommandQueue> queues_;
  std::map<StreamId, Stream> streams_;
  StreamId next_id_;
  HostCallQueue host_calls_;
  unsigned batches_ = 0;
};

}  // namespace gputlm

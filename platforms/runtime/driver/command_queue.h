#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <vector>

#include "modules/command_processor/commands.h"
#include "modules/common/bus_map.h"

namespace gputlm {

class Host;

/// The host's end of one GPU's command ring, and of the signals that tell how far the GPU has got.
class CommandQueue {
 public:
  /// A signal on its way. It holds its slot until it is given back.
  struct Marker {
    std::size_t slot;
    std::uint64_t value;
  };

  CommandQueue(Host& host, GpuIndex gpu);

  /// Waits only if the ring is full, for the GPU to fetch it; the driver does nothing else
  /// meanwhile.
  template <typename Body>
  void submit(QueueId queue, const Body& body, const std::vector<Byte>& tail = {}) {
    make_room(sizeof(body) + tail.size());
    append(encode(queue, body, tail));
  }
  /// Lets the GPU see what has been submitted.
  void ring_doorbell();

  Marker mark(QueueId queue);
  bool reached(Marker marker) const { return slots_[marker.slot].signal.value >= marker.value; }
  /// When the GPU reached it, which it must have.
  Picoseconds time_of(Marker marker) const { return slots_[marker.slot].signal.time; }
  void give_back(Marker marker) { returned_.push_back(marker); }

 private:
  struct Slot {
    Signal signal;
    Address address;
  };

  void make_room(Bytes size);
  void append(const std::vector<Byte>& command);
  Marker signal(QueueId queue);

  Host& host_;
  GpuIndex gpu_;
  std::vector<Byte> ring_;
  std::uint64_t written_ = 0;
  std::uint64_t announced_ = 0;
  std::uint64_t consumed_ = 0;
  std::optional<Marker> fetch_marker_;  // Tells when the GPU has taken all before it from the ring.
  std::deque<Slot> slots_;
  std::deque<Marker> returned_;  // A slot is free once its last signal has come.
};

}  // namespace gputlm

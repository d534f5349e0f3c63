#include "platforms/runtime/driver/command_queue.h"

#include <fmt/core.h>

#include "modules/common/error.h"
#include "modules/host/host.h"

namespace gputlm {
namespace {

constexpr Bytes kRingBytes = 256 * kKiB;
/// Always kept free, for a command's header and the signal that make_room needs.
constexpr Bytes kReserve = 256;

}  // namespace

CommandQueue::CommandQueue(Host& host, GpuIndex gpu) : host_(host), gpu_(gpu), ring_(kRingBytes) {}

void CommandQueue::make_room(Bytes size) {
  // Other SystemC threads may submit during the wait, so the room has to be checked again.
  while (written_ + size + kReserve > consumed_ + kRingBytes) {
    if (!fetch_marker_) fetch_marker_ = signal(kImmediateQueue);
    if (reached(*fetch_marker_)) {
      consumed_ = fetch_marker_->value;
      give_back(*fetch_marker_);
      fetch_marker_.reset();
    } else if (sc_core::sc_start_of_simulation_invoked() && Host::is_starved()) {
      throw SimulationError(fmt::format(
          "the command ring of GPU {} is full ({} bytes), and the GPU does not fetch from it", gpu_,
          kRingBytes));
    } else {
      host_.wait(kMicrosecond);
    }
  }
}

void CommandQueue::append(const std::vector<Byte>& command) {
  for (const Byte byte : command) ring_[written_++ % kRingBytes] = byte;
}

void CommandQueue::ring_doorbell() {
  if (announced_ == written_) return;
  const bool is_first = announced_ == 0;
  const auto write = [&](Register which, std::uint64_t value) {
    host_.write_register(host_.window_of(gpu_) + static_cast<Address>(which), value,
                         is_first && which == Register::kDoorbell);
  };
  if (is_first) {
    write(Register::kRingBase, host_.map(ring_.data(), ring_.size()));
    write(Register::kRingSize, ring_.size());
  }
  write(Register::kDoorbell, announced_ = written_);
}

CommandQueue::Marker CommandQueue::mark(QueueId queue) {
  make_room(sizeof(SignalCommand));
  return signal(queue);
}

CommandQueue::Marker CommandQueue::signal(QueueId queue) {
  // Its value is where it ends in the ring, so later markers have greater ones.
  Marker marker{slots_.size(), written_ + sizeof(CommandHeader) + sizeof(SignalCommand)};
  if (!returned_.empty() && reached(returned_.front())) {
    marker.slot = returned_.front().slot;
    returned_.pop_front();
  } else {
    Slot& slot = slots_.emplace_back();
    slot.address = host_.map(&slot.signal, sizeof(Signal), true);
  }
  append(encode(queue, SignalCommand{slots_[marker.slot].address, marker.value}));
  ring_doorbell();
  return marker;
}

}  // namespace gputlm

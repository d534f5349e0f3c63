#include "interconnect/link/link.h"

#include <fmt/core.h>

#include <algorithm>

#include "modules/common/error.h"

namespace gputlm {
namespace {

/// Writes waiting for the wire. Reads are not limited here, so that they never hold up a write.
constexpr unsigned kQueue = 4;
constexpr std::size_t kLineHashes = 1024;

}  // namespace

Link::Link(const sc_core::sc_module_name& name, Clock& first, Clock& second,
           const LinkFormat& format)
    : sc_module(name),
      format_(format),
      bytes_per_cycle_(first.per_cycle(format.bytes_per_second)),
      down("down", *this, up, first, second, 0),
      up("up", *this, down, second, first, format.tags) {}

Cycles Link::Direction::Allowance::available_at(std::uint64_t amount, Cycles cycle) {
  while (returning_.next_cycle() <= cycle) spent_ -= returning_.pop();
  // What is more than the capacity goes alone.
  const bool enough = capacity_ == 0 || spent_ == 0 || spent_ + amount <= capacity_;
  return enough ? cycle : returning_.next_cycle();
}

Link::Direction::Direction(const std::string& name, Link& link, Direction& opposite, Clock& sender,
                           Clock& receiver, unsigned tags)
    : in((name + "_in").c_str(), sender, in_wire_, kQueue),
      out((name + "_out").c_str(), receiver, out_wire_),
      link_(link),
      opposite_(opposite),
      sender_(sender),
      receiver_(receiver),
      wire_(Wire::exact(sender.cycles_in(link.format_.latency), link.bytes_per_cycle_)),
      last_read_(kLineHashes),
      write_credits_(link.format_.buffer),
      read_credits_(link.format_.buffer),
      tags_(tags),
      ticker_(sender, [this](Cycles cycle) { tick(cycle); }) {
  bind_untimed_access();
  in.on_request = [this](Payload& payload, Cycles cycle) { on_request(payload, cycle); };
  out.on_accepted = [this](std::uint32_t tag) { on_accepted(tag); };
  out.on_response = [this](Payload& payload, Cycles cycle) { on_response(payload, cycle); };
}

void Link::Direction::bind_untimed_access() {
  const auto require_serial_quantum = [this](Address address) {
    if (!sender_.is_concurrent()) return;
    throw SimulationError(fmt::format(
        "{}: untimed access to {:#x} in a concurrent quantum; expected its initiator to call "
        "Clock::suspend_quantum first",
        link_.name(), address));
  };
  in.on_direct = [this, require_serial_quantum](Address address, tlm::tlm_dmi& dmi) {
    require_serial_quantum(address);
    return out.direct(address, dmi);
  };
  in.on_debug = [this, require_serial_quantum](Payload& payload) {
    require_serial_quantum(payload.get_address());
    return out->transport_dbg(payload);
  };
  // No DMI pointer across a link is used in a concurrent quantum, so its invalidation can wait.
  out.on_invalidate = [this] {
    receiver_.run_before_resumption([this] { in.invalidate_direct(); });
  };
}

unsigned Link::Direction::tags_for(const Payload& read) const {
  return std::max<Bytes>(ceil_div(read.get_data_length(), link_.format_.max_read), 1);
}

void Link::Direction::on_request(Payload& payload, Cycles cycle) {
  const LinkFormat& format = link_.format_;
  const bool writes = payload.is_write();
  Message message{
      format.get_request_size(writes, payload.get_data_length(), request_bytes(payload)), &payload,
      0};
  std::uint64_t& last_read = last_read_[payload.get_address() / kLineBytes % kLineHashes];
  message.follows = writes ? last_read : writes_.taken;
  Queue& queue = writes ? writes_ : reads_;
  // `follows` counts in the order of the calls, which a foreign initiator's delays need not keep.
  last_request_ = std::max(last_request_, cycle);
  queue.messages.push(last_request_, message);
  ++queue.taken;
  ticker_.wake_at(std::max(cycle, wire_.free_at()));
  if (writes) return;
  // Only an SM can have a read and a write of one address under way, and it reads within a line.
  if (payload.get_data_length() <= kLineBytes) last_read = reads_.taken;
  in.make_room();
}

void Link::Direction::on_accepted(std::uint32_t tag) {
  opposite_.post_delivery(
      {Delivery::Kind::kCredits, tag, nullptr, receiver_.now() + wire_.latency()});
}

void Link::Direction::on_response(Payload& payload, Cycles cycle) {
  const LinkFormat& format = link_.format_;
  if (route_of(payload).pop(1) == 0) {  // It is our own copy of a posted write.
    require_success(payload, link_);
    return opposite_.post_delivery({Delivery::Kind::kRelease, 0, &payload, cycle});
  }
  if (payload.is_write() && format.posts_writes)
    return opposite_.post_delivery(
        {Delivery::Kind::kResponse, 0, &payload, cycle + wire_.latency()});
  Message message{format.get_response_size(payload.is_write(), payload.get_data_length(),
                                           response_bytes(payload)),
                  &payload, 0};
  message.follows = format.posts_writes ? opposite_.writes_.taken : 0;
  opposite_.responses_.messages.push(cycle, message);
  opposite_.ticker_.wake_at(std::max(cycle, opposite_.wire_.free_at()));
}

/// Sends the oldest message that can go, for as long as the wire is free.
void Link::Direction::tick(Cycles cycle) {
  while (true) {
    Queue* chosen = nullptr;
    Cycles next = kNever;
    for (Queue* queue : {&writes_, &reads_, &responses_}) {
      const Cycles ready = ready_at(*queue, cycle);
      next = std::min(next, ready);
      if (ready <= cycle &&
          (chosen == nullptr || queue->messages.next_cycle() < chosen->messages.next_cycle()))
        chosen = queue;
    }
    if (chosen == nullptr || wire_.free_at() > cycle)
      return ticker_.wake_at(std::max(next, wire_.free_at()));
    send(*chosen, cycle);
  }
}

/// kNever if the first message waits for another to leave, or for news from the far side.
Cycles Link::Direction::ready_at(Queue& queue, Cycles cycle) {
  if (queue.messages.next_cycle() > cycle) return queue.messages.next_cycle();
  const Message& message = queue.messages.front();
  const bool write_waits_for_read =
      !writes_.messages.empty() && writes_.messages.front().follows > reads_.sent;
  if (&queue == &writes_)
    return write_waits_for_read ? kNever : write_credits_.available_at(message.wire_bytes, cycle);
  const bool behind_write = message.follows > writes_.sent;
  // That read may need a tag, and two GPUs would then wait for each other's responses.
  if (&queue == &responses_) return behind_write && !write_waits_for_read ? kNever : cycle;
  return behind_write ? kNever
                      : std::max(read_credits_.available_at(message.wire_bytes, cycle),
                                 tags_.available_at(message.packets, cycle));
}

void Link::Direction::send(Queue& queue, Cycles cycle) {
  const LinkFormat& format = link_.format_;
  stats_.blocked_cycles += cycle - std::max(queue.messages.next_cycle(), wire_.free_at());
  const Message message = queue.messages.pop();
  ++queue.sent;
  stats_.data_bytes += message.data_bytes;
  stats_.wire_bytes += message.wire_bytes;
  stats_.packets += message.packets;
  load_.busy_ps += static_cast<Picoseconds>(static_cast<double>(stats_.wire_bytes.value()) *
                                            kSecond / format.bytes_per_second) -
                   load_.busy_ps.value();
  if (!sender_.is_concurrent()) update_receiver_counters();
  const Cycles end = wire_.send(cycle, message.wire_bytes);
  // The last packet has only one stripe to itself.
  const double on_one_stripe = static_cast<double>((format.stripes - 1) * message.wire_bytes) /
                               (message.packets * link_.bytes_per_cycle_);
  last_arrival_ = std::max(last_arrival_, end + static_cast<Cycles>(on_one_stripe));

  Payload& payload = *message.payload;
  if (&queue == &responses_)
    return post_delivery({Delivery::Kind::kResponse, 0, &payload, last_arrival_});
  const bool writes = &queue == &writes_;
  (writes ? write_credits_ : read_credits_).spend(message.wire_bytes);
  if (!writes) tags_.spend(message.packets);
  const GpuExtension* extension = extension_of(payload);
  const bool answered = format.posts_writes && extension != nullptr && extension->posted;
  if (!answered) route_of(payload).push(1, 1);
  post_delivery({Delivery::Kind::kRequest, 2 * message.wire_bytes + (writes ? 1 : 0),
                 answered ? &take_over(payload, end - wire_.latency()) : &payload, last_arrival_});
  if (writes) in.make_room();
}

/// Answers the write, and returns a copy to go on in its place.
Payload& Link::Direction::take_over(Payload& write, Cycles cycle) {
  Transaction& copy = pool_.take();
  copy.index = posted_data_.take();
  std::vector<Byte>& data = posted_data_[copy.index];
  data.assign(write.get_data_ptr(), write.get_data_ptr() + write.get_data_length());
  prepare(copy, tlm::TLM_WRITE_COMMAND, write.get_address(), data.data(), data.size());
  copy.extension.performed = extension_of(write)->performed;
  in.respond(write, cycle);
  return copy;
}

void Link::Direction::post_delivery(const Delivery& delivery) {
  if (!sender_.is_concurrent()) return deliver(delivery);
  if (pending_deliveries_.empty()) sender_.run_serially([this] { flush_deliveries(); });
  pending_deliveries_.push_back(delivery);
}

void Link::Direction::flush_deliveries() {
  for (const Delivery& delivery : pending_deliveries_) deliver(delivery);
  pending_deliveries_.clear();
  update_receiver_counters();
}

/// Changes the state of the receiving end, which is the sending end of `opposite_`.
void Link::Direction::deliver(const Delivery& delivery) {
  const auto [kind, tag, payload, arrival] = delivery;
  switch (kind) {
    case Delivery::Kind::kRequest: return out.send(*payload, arrival, tag);
    case Delivery::Kind::kResponse:
      if (!payload->is_write()) {
        opposite_.tags_.give_back(opposite_.tags_for(*payload), arrival);
        if (!opposite_.reads_.messages.empty()) opposite_.ticker_.wake_at(arrival);
      }
      return opposite_.in.respond(*payload, arrival, payload->get_response_status());
    case Delivery::Kind::kCredits: {
      const bool is_write = tag % 2 != 0;
      (is_write ? opposite_.write_credits_ : opposite_.read_credits_).give_back(tag / 2, arrival);
      if (!(is_write ? opposite_.writes_ : opposite_.reads_).messages.empty())
        opposite_.ticker_.wake_at(arrival);
      return;
    }
    case Delivery::Kind::kRelease:
      opposite_.posted_data_.give_back(static_cast<Transaction*>(payload)->index);
      return payload->release();
  }
}

void Link::Direction::update_receiver_counters() {
  receiver_stats_.data_bytes = stats_.data_bytes;
  receiver_stats_.wire_bytes = stats_.wire_bytes;
  receiver_stats_.packets = stats_.packets;
  receiver_stats_.blocked_cycles = stats_.blocked_cycles;
  receiver_load_.busy_ps = load_.busy_ps;
}

}  // namespace gputlm

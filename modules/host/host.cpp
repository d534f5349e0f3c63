#include "modules/host/host.h"

#include <fmt/core.h>

#include <algorithm>

#include "modules/common/error.h"

namespace gputlm {
namespace {

constexpr Bytes kBusPage = 4 * kKiB;
constexpr unsigned kMemoryQueue = 16;
constexpr std::uint64_t kBackoffDivisor = 1024;

bool inside_simulation() { return sc_core::sc_get_status() == sc_core::SC_RUNNING; }

/// SystemC turns a process's exception into a report; this turns it back.
void run_simulation(const sc_core::sc_time& duration) {
  try {
    sc_core::sc_start(duration);
  } catch (const sc_core::sc_report& report) {
    throw SimulationError(*report.get_msg() != '\0' ? report.get_msg() : report.get_msg_type());
  }
}

}  // namespace

Host::Host(const sc_core::sc_module_name& name, Clock& clock, const Config& config, Layout layout)
    : sc_module(name),
      to_device("to_device", clock, port_wire_),
      memory("memory", clock, port_wire_, kMemoryQueue),
      clock_(clock),
      layout_(std::move(layout)),
      memory_bus_(Wire::exact(clock.cycles_in(config.memory_latency),
                              clock.per_cycle(config.memory_bandwidth))),
      ticker_(clock, [this](Cycles cycle) { tick(cycle); }) {
  // Nothing is at zero, nor just after a mapping, so that a stray access fails.
  if (layout_.memory_size > kBusPage) free_.add_range(kBusPage, layout_.memory_size - kBusPage);
  to_device.on_response = [this](Payload& payload, Cycles /*cycle*/) {
    require_success(payload, *this);
    payload.release();
    --writes_under_way_;
    send_writes();
  };
  memory.on_request = [this](Payload& payload, Cycles cycle) {
    requests_.push(cycle, &payload);
    ticker_.wake_at(std::max(cycle, memory_bus_.free_at()));
  };
  memory.on_direct = [this](Address address, tlm::tlm_dmi& dmi) { return on_direct(address, dmi); };
  memory.on_debug = [this](Payload& payload) {
    return access(payload) ? payload.get_data_length() : 0;
  };
}

Address Host::map(void* bytes, Bytes size, bool watched, Bytes alignment) {
  const std::optional<Address> block = free_.allocate(size + alignment, kBusPage);
  if (!block)
    throw SimulationError(
        fmt::format("the host's address window on the bus has no free range of {} bytes for memory "
                    "that devices must access",
                    size + alignment));
  const Address address = round_up(*block, alignment);
  mappings_[address] = {static_cast<Byte*>(bytes), size, watched, *block};
  return layout_.memory + address;
}

void Host::unmap(Address address) {
  const auto mapping = mappings_.extract(address - layout_.memory);
  if (mapping) free_.free(mapping.mapped().block);
  if (mapping && mapping.mapped().granted) memory.invalidate_direct();
}

void Host::write_register(Address address, std::uint64_t value, bool after_earlier) {
  Transaction& write = pool_.take();
  std::memcpy(write.bytes.data(), &value, sizeof(value));
  prepare(write, tlm::TLM_WRITE_COMMAND, address, write.bytes.data(), sizeof(value));
  write.index = after_earlier ? 1 : 0;
  held_writes_.push(&write);
  send_writes();
}

void Host::send_writes() {
  for (; !held_writes_.empty() && (held_writes_.front()->index == 0 || writes_under_way_ == 0);
       ++writes_under_way_)
    to_device.send(*held_writes_.pop(), clock_.now());
}

void Host::spend(Picoseconds time) {
  if (time == 0) return;
  if (inside_simulation()) return sc_core::wait(to_sc_time(time));
  // Someone else may pause the simulation.
  const sc_core::sc_time end = sc_core::sc_time_stamp() + to_sc_time(time);
  while (sc_core::sc_time_stamp() < end) run_simulation(end - sc_core::sc_time_stamp());
}

void Host::wait(Picoseconds limit) {
  // Whole multiples of `limit` that end before the next event keep the polling times unchanged.
  const sc_core::sc_time interval = to_sc_time(limit);
  const std::uint64_t idle_intervals =
      is_starved() ? 0 : sc_core::sc_time_to_pending_activity().value() / interval.value();
  const std::uint64_t interval_count =
      std::max<std::uint64_t>(std::min(idle_intervals, idle_interval_count_ / kBackoffDivisor), 1);
  idle_interval_count_ = idle_intervals == 0 ? 0 : idle_interval_count_ + interval_count;
  const sc_core::sc_time timeout = sc_core::sc_time::from_value(interval.value() * interval_count);
  if (inside_simulation()) return sc_core::wait(timeout, woken_);
  pause_when_woken_ = true;
  run_simulation(timeout);
  pause_when_woken_ = false;
}

bool Host::is_starved() { return !sc_core::sc_pending_activity(); }

/// The mapping that holds all of these bytes, or the end.
Host::Mappings::iterator Host::find(Address address, Bytes size) {
  auto mapping = mappings_.upper_bound(address);
  if (mapping == mappings_.begin()) return mappings_.end();
  --mapping;
  const Bytes offset = address - mapping->first;
  return offset < mapping->second.size && size <= mapping->second.size - offset ? mapping
                                                                                : mappings_.end();
}

bool Host::access(Payload& payload) {
  const auto mapping = find(payload.get_address(), payload.get_data_length());
  if (mapping == mappings_.end()) return false;
  perform(payload, mapping->second.bytes + (payload.get_address() - mapping->first));
  if (mapping->second.watched && payload.is_write()) {
    ++watched_write_count_;
    woken_.notify(sc_core::SC_ZERO_TIME);
    if (std::exchange(pause_when_woken_, false)) sc_core::sc_pause();
  }
  return true;
}

bool Host::on_direct(Address address, tlm::tlm_dmi& dmi) {
  const auto mapping = find(address, 1);
  if (mapping == mappings_.end() || mapping->second.watched) return false;
  mapping->second.granted = true;
  grant_direct(dmi, mapping->first, mapping->second.bytes, mapping->second.size);
  return true;
}

/// Software can see memory, so no access happens ahead of its time.
void Host::tick(Cycles cycle) {
  const auto next_cycle = [this] {
    return std::max(requests_.next_cycle(), memory_bus_.free_at());
  };
  while (next_cycle() <= cycle) {
    Payload& payload = *requests_.pop();
    memory.respond(payload, memory_bus_.send(cycle, payload.get_data_length()),
                   access(payload) ? tlm::TLM_OK_RESPONSE : tlm::TLM_ADDRESS_ERROR_RESPONSE);
    memory.make_room();
  }
  ticker_.wake_at(next_cycle());
}

}  // namespace gputlm

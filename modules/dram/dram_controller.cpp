#include "modules/dram/dram_controller.h"

#include <fmt/core.h>

#include <algorithm>

#include "modules/common/error.h"

namespace gputlm {
namespace {

/// Channels do not refresh together, so whatever waits for many of them often meets one that does.
/// Multiples of the golden ratio spread any run of channels evenly.
Picoseconds refresh_lead(const DramConfig& config, unsigned channel) {
  return (channel * 0x9e37 & 0xffff) * config.t_refi >> 16;
}

}  // namespace

DramController::DramController(const sc_core::sc_module_name& name, Clock& clock,
                               const Config& config, Bytes capacity, DramPolicies policies,
                               unsigned channel)
    : sc_module(name),
      from_l2("from_l2", clock, config.queue),
      ticker_(
          clock, [this](Cycles cycle) { tick(cycle); }, Ticker::Phase::kLast),
      config_(config),
      clock_(clock),
      storage_(capacity),
      policies_(std::move(policies)),
      device_(config, refresh_lead(config, channel)) {
  from_l2.storage = &storage_;
  from_l2.on_wake = [this](Cycles cycle) { ticker_.wake_at(cycle); };
  from_l2.on_direct = [this, capacity](Address address, tlm::tlm_dmi& dmi) {
    if (address >= capacity) return false;
    const Address first = address - address % MemoryStorage::kChunkBytes;
    grant_direct(dmi, first, storage_.get_pointer(first),
                 std::min(MemoryStorage::kChunkBytes, capacity - first));
    return true;
  };
  from_l2.on_debug = [this](Payload& payload) -> unsigned {
    const Address address = payload.get_address();
    const Bytes size = payload.get_data_length();
    if (payload.is_read()) return storage_.read_bytes(address, payload.get_data_ptr(), size);
    return payload.is_write() ? storage_.write_bytes(address, payload.get_data_ptr(), size) : size;
  };
}

void DramController::list_fixed_state(PreloadQueue& queue) const {
  from_l2.list_fixed_state(queue);
  queue.add_members(ticker_, stats_);
  queue.add(policies_.scheduling.get());
  device_.list_fixed_state(queue);
}

void DramController::preload_queues(PreloadQueue& queue) const {
  const TimedQueue<Request>& arrivals = from_l2.get_requests();
  for (std::size_t i = 0; i < 3; ++i) queue.add(arrivals.get_address(i));
  for (std::size_t i = 0; i < 2; ++i) queue.add(arrivals.get_address(arrivals.size() + i));
  for (const Queue* requests : {&reads_, &writes_})
    queue.add(requests->data(), (requests->size() + 2) * sizeof(Queue::value_type));
  if (!reads_.empty()) queue.add(&read_responses_[0], read_responses_.size() * sizeof(Response));
  queue.add(read_responses_.get_free_list_top());
  queue.add(storage_.get_chunk_table());
  queue.add(device_.get_bus_gaps());
}

/// A request that is accepted when another is scheduled waits for a further tick in the same cycle,
/// so that a partner that sends generic payloads can send its next BEGIN_REQ first.
void DramController::tick(Cycles cycle) {
  while (from_l2.get_next_cycle() <= cycle) {
    const bool is_queued = admit_request(from_l2.get_requests().front(), cycle);
    from_l2.discard_request();
    if (!is_queued) from_l2.return_credit(cycle);
  }
  Cycles retry_at = schedule(cycle);
  while (retry_at == cycle && from_l2.get_next_cycle() > cycle) retry_at = schedule(cycle);
  ticker_.wake_at(std::min(retry_at, from_l2.get_next_cycle()));
}

/// Returns false if the request has been answered without entering a queue.
bool DramController::admit_request(const Request& request, Cycles cycle) {
  const Address address = request.address;
  const Bytes size = request.size;
  const bool is_outside =
      address >= storage_.get_capacity() || size > storage_.get_capacity() - address;
  if (is_outside || (address & (config_.row_size - 1)) + size > config_.row_size) {
    from_l2.send_response(cycle,
                          Response::make(request, is_outside ? tlm::TLM_ADDRESS_ERROR_RESPONSE
                                                             : tlm::TLM_BURST_ERROR_RESPONSE));
    return false;
  }
  // Moving the data now keeps accesses to one address in order, whatever the schedule.
  perform(request, storage_);
  const bool is_write = request.command == Request::kWrite;
  if (is_write) from_l2.send_response(cycle, Response::make(request));
  if (config_.ideal) {
    (is_write ? stats_.bytes_written : stats_.bytes_read) += size;
    if (!is_write)
      from_l2.send_response(cycle + clock_.cycles_in(config_.t_cl + config_.latency),
                            Response::make(request));
    return false;
  }
  DramDevice::Location location =
      policies_.mapping ? policies_.mapping->locate(address, config_) : device_.locate(address);
  location.bank &= config_.banks - 1;
  if (is_write) {
    writes_.push_back({location, size, request.origin, 0});
    return true;
  }
  const std::uint32_t token = read_responses_.take();
  read_responses_[token] = Response::make(request);
  reads_.push_back({location, size, request.origin, token});
  return true;
}

bool DramController::should_write() const {
  return batch_left_ != 0 || reads_.empty() || writes_.size() >= config_.write_batch;
}

/// Commits to one request if it is time to, and returns the cycle at which to try again.
Cycles DramController::schedule(Cycles cycle) {
  if (reads_.empty() && writes_.empty()) return kNever;
  const Picoseconds now = clock_.to_picoseconds(cycle);
  // Choosing any earlier than needed to prepare a row would ignore requests yet to come.
  const Picoseconds lead = device_.row_change_time() + clock_.get_duration(1);
  const bool writing = should_write();
  const Picoseconds bus_ready_at = device_.bus_ready_at(writing);
  if (bus_ready_at > now + lead) return clock_.cycles_in(bus_ready_at - lead);

  device_.refresh_until(now);
  Queue& queue = writing ? writes_ : reads_;
  const DramSchedulingPolicy::Queue view{queue, writing, device_, now};
  const std::size_t index = policies_.scheduling->choose(view);
  if (index >= queue.size())
    throw SimulationError(fmt::format(
        "the DRAM scheduling policy chose request {}; expected an index below the queue size, {}",
        index, queue.size()));
  const DramSchedulingPolicy::Request request = queue[index];
  if (const Picoseconds ready_at = view.ready_at(request); ready_at > now + lead)
    return clock_.cycles_in(ready_at - lead);

  if (batch_left_ == 0 && writes_.size() >= config_.write_batch) batch_left_ = writes_.size();
  if (batch_left_ != 0) --batch_left_;
  queue.erase(queue.begin() + static_cast<std::ptrdiff_t>(index));
  policies_.scheduling->on_served(request);
  ++(device_.is_open(request.location) ? stats_.row_hits : stats_.row_misses);
  (writing ? stats_.bytes_written : stats_.bytes_read) += request.size;
  const Picoseconds data_end = device_.access(request.location, writing, request.size, now);
  if (!writing) {
    from_l2.send_response(clock_.cycles_in(data_end + config_.latency),
                          read_responses_[request.token]);
    read_responses_.give_back(request.token);
  }
  from_l2.return_credit(cycle);
  return cycle;
}

}  // namespace gputlm

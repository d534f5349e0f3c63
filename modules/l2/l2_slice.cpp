#include "modules/l2/l2_slice.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "modules/common/memory_storage.h"

namespace gputlm {

L2Slice::L2Slice(const sc_core::sc_module_name& name, Clock& clock, const Config& config,
                 const Floorplan& floorplan, unsigned slice_index, std::uint64_t partner_partitions,
                 std::unique_ptr<ReplacementPolicy> replacement)
    : sc_module(name),
      from_crossbar("from_crossbar", clock, config.queue),
      to_memory("to_memory", clock),
      ticker_(
          clock, [this](Cycles cycle) { tick(cycle); }, Ticker::Phase::kLast),
      config_(config),
      lines_(config, floorplan.get_slice_count(), std::move(replacement)),
      replicas_(floorplan, slice_index, partner_partitions,
                [this](unsigned partition, ReplicaMessage& message) {
                  partner_sockets_[partition]->send(message);
                }),
      untimed_(config, lines_, writebacks_, replicas_, to_memory) {
  const ClockDomain domain(config.clock, clock.frequency());
  pipeline_ = Wire::exact(0, domain.rate(1));
  response_wire_ = Wire(0, domain.rate(config.width));
  hit_latency_ = domain.latency(config.hit_latency);
  far_latency_ = domain.latency(config.far_latency);
  atomic_latency_ = domain.latency(config.atomic_latency);
  for (const unsigned partition : SetBits(partner_partitions)) {
    partner_sockets_.at(partition) =
        &to_partners.try_emplace(partition, fmt::format("to_partner{}", partition).c_str())
             .first->second;
    from_partners.try_emplace(partition, fmt::format("from_partner{}", partition).c_str())
        .first->second.on_message = [this](ReplicaMessage& message) { on_replica(message); };
  }
  from_crossbar.on_wake = [this](Cycles /*cycle*/) {
    if (!ticker_.is_detached()) preload_request_sets(0);
    ticker_.wake_at(get_next_start());
  };
  from_command_processor.on_message = [this](const FlushMessage& flush) {
    if (on_flush) on_flush();
    flush_ = flush;
    ticker_.wake_at(0);
  };
  // DMI would bypass cached data, so it is granted only until the first line is allocated.
  from_crossbar.on_direct = [this](Address address, tlm::tlm_dmi& dmi) {
    return !may_hold_data_ && to_memory.direct(address, dmi);
  };
  to_memory.on_invalidate = [this] { from_crossbar.invalidate_direct(); };
  from_crossbar.on_debug = [this](Payload& payload) { return on_debug(payload); };
  to_memory.on_wake = [this](Cycles cycle) { ticker_.wake_at(cycle); };
}

inline MemoryStorage* L2Slice::find_storage(Address address) const {
  MemoryStorage* const storage = to_memory.get_target_storage();
  return storage != nullptr && line_of(address) + kLineBytes <= storage->get_capacity() ? storage
                                                                                        : nullptr;
}

unsigned L2Slice::on_debug(Payload& payload) {
  const unsigned size = payload.get_data_length();
  if (payload.get_command() == kWarmCommand) {
    if (may_hold_data_ && !flush_) untimed_.warm_lines(payload);
    return size;
  }
  if (!to_memory.debug(payload.get_command(), payload.get_address(), payload.get_data_ptr(), size))
    return 0;
  if (may_hold_data_ && to_memory.get_target_storage() == nullptr)
    untimed_.merge_cached_data(payload);
  return size;
}

void L2Slice::on_replica(ReplicaMessage& message) {
  Slot slot = lines_.find(message.line, message.origin);
  if (slot == L2Lines::kNoSlot && can_access_memory() && !flush_)
    slot = message.is_untimed ? untimed_.allocate_way(message.line)
                              : allocate_way(message.line, message.origin, message.cycle);
  if (slot != L2Lines::kNoSlot) ReplicaDirectory::update_replica(message, lines_.state(slot));
}

void L2Slice::tick(Cycles cycle) {
  while (delayed_responses_.next_cycle() <= cycle) send_response(delayed_responses_.pop(), cycle);
  while (to_memory.responses.next_cycle() <= cycle)
    handle_response(to_memory.responses.pop(), cycle);
  if (flush_) advance_flush(cycle);
  while (!flush_ && get_next_start() <= cycle) {
    is_stalled_ = !try_start(from_crossbar.get_requests().front(), cycle);
    if (is_stalled_) break;
    from_crossbar.discard_request();
    preload_next_requests();
    from_crossbar.return_credit(cycle);
  }
  ticker_.wake_at(std::min({delayed_responses_.next_cycle(), to_memory.responses.next_cycle(),
                            flush_ ? kNever : get_next_start()}));
}

inline void L2Slice::occupy_pipeline(const Request& request, Cycles cycle) {
  const unsigned sector_count = count_sectors(request.sectors);
  const unsigned size = sector_count * kSectorBytes;
  const auto width = static_cast<unsigned>(config_.width);
  const Cycles busy_cycles =
      request.command == Request::kAtomic
          ? (sector_count + request.atomic->repeats) * config_.atomic_interval
          : (size + width - 1) / width;
  pipeline_.send(cycle, busy_cycles);
  stats_.busy_cycles += busy_cycles;
}

void L2Slice::serve_ideally(const Request& request, Cycles cycle) {
  occupy_pipeline(request, cycle);
  stats_.sector_hits += count_sectors(request.sectors);
  if (!perform_untimed(request, to_memory))
    throw SimulationError("l2.ideal needs a memory that serves debug transport");
  respond_after(request, cycle, 0);
}

/// Returns false if `request` stalls until memory responds: l2.misses accesses are outstanding, no
/// way can be evicted, or its line is being written back.
bool L2Slice::try_start(const Request& request, Cycles cycle) {
  if (request.size == 0 || request.address % kLineBytes + request.size > kLineBytes)
    return send_response(Response::make(request, tlm::TLM_BURST_ERROR_RESPONSE), cycle), true;
  if (config_.ideal) return serve_ideally(request, cycle), true;
  const Address line = line_of(request.address);
  const bool can_miss = can_access_memory();
  Slot slot = lines_.find(line, request.origin);
  if (slot == L2Lines::kNoSlot && can_miss && !writebacks_.contains(line)) {
    if (!std::exchange(may_hold_data_, true)) from_crossbar.invalidate_direct();
    slot = allocate_way(line, request.origin, cycle);
  }
  if (slot == L2Lines::kNoSlot) return false;

  L2LineState& state = lines_.state(slot);
  const SectorMask touched = request.sectors;
  const SectorMask needed = touched & ~request.overwritten_sectors;
  const SectorMask absent = ~state.valid & ~state.fetching;
  const SectorMask missing = widen_sectors(needed & absent, config_.fetch_size) & absent;
  const bool writes_through =
      request.modifies_memory() && config_.write_policy == Config::kWriteThrough;
  if ((missing != 0 || writes_through) && !can_miss) return false;
  if (lines_.has_short_lines() && (touched & absent) != 0) {
    if (!can_miss || writebacks_.contains(line)) return false;
    lines_.evict_until_fits(slot, touched | missing,
                            [&](Slot victim) { write_back(victim, cycle); });
  }

  occupy_pipeline(request, cycle);
  if (request.evicts_first) lines_.demote(slot);
  stats_.sector_hits += count_sectors(touched & ~missing);

  if ((needed & ~state.valid) == 0 && !state.has_targets) {
    serve_request(request, slot, cycle);
    return true;
  }
  const std::uint32_t target = add_target(state, request, needed);
  state.fetching |= missing;
  stats_.sector_misses += count_sectors(missing);
  access_memory(Request::kRead, slot, missing, request.origin, make_fetch_token(slot, target),
                cycle);
  return true;
}

inline std::uint32_t L2Slice::add_target(L2LineState& state, const Request& request,
                                         SectorMask needed) {
  const std::uint32_t target = targets_.take();
  const std::uint32_t first =
      state.has_targets ? std::exchange(targets_[state.last_target].next, target) : target;
  targets_[target] = {request, first, needed};
  state.last_target = target;
  state.has_targets = 1;
  return target;
}

L2Slice::Slot L2Slice::allocate_way(Address line, const Origin& origin, Cycles cycle) {
  return lines_.allocate_way(line, origin, [&](Slot victim) { write_back(victim, cycle); });
}

void L2Slice::write_back(Slot slot, Cycles cycle) {
  const SectorMask dirty = std::exchange(lines_.state(slot).dirty, 0);
  stats_.sectors_written_back += count_sectors(dirty);
  access_memory(Request::kWrite, slot, dirty, {}, lines_.address(slot), cycle);
}

/// A line has one outstanding write at a time, since memory may reorder them.
void L2Slice::write_through(Slot slot, Cycles cycle) {
  lines_.state(slot).is_writing_through = lines_.state(slot).dirty != 0 ? 1 : 0;
  write_back(slot, cycle);
}

/// It first waits for the outstanding fetches, since those may serve writes.
void L2Slice::advance_flush(Cycles cycle) {
  if (!slots_to_flush_ && outstanding_access_count_ == 0) slots_to_flush_ = lines_.slots_in_use();
  for (; slots_to_flush_ && !slots_to_flush_->empty() && can_access_memory();
       slots_to_flush_->pop_back())
    write_back(slots_to_flush_->back(), cycle);
  if (outstanding_access_count_ != 0) return;
  slots_to_flush_.reset();
  FlushMessage done = flush_.value_or(FlushMessage{});
  flush_.reset();
  if (done.invalidates) {
    lines_.clear();
    may_hold_data_ = false;
  }
  from_command_processor.send(done);
}

void L2Slice::access_memory(Request::Command command, Slot slot, SectorMask sectors,
                            const Origin& origin, std::uint64_t token, Cycles cycle) {
  for (SectorMask run = 0; sectors != 0; sectors &= ~run) {
    run = get_aligned_run(sectors);
    const Address line = lines_.address(slot);
    const Bytes offset = lowest_bit(run) * kSectorBytes;
    Byte* const bytes = find_storage(line) == nullptr ? buffers_.allocate_buffer() : nullptr;
    Request access =
        Request::make(command, line + offset, bytes != nullptr ? bytes + offset : nullptr,
                      count_sectors(run) * kSectorBytes);
    access.token = token;
    access.origin = origin;
    access.returns_sectors = true;
    access.is_performed = bytes == nullptr;
    if (command == Request::kWrite) {
      if (bytes != nullptr) std::memcpy(bytes, lines_.data(slot), kLineBytes);
      writebacks_.insert({line, bytes, run});
    }
    ++outstanding_access_count_;
    to_memory.send_request(cycle + 1, access);
  }
}

inline void L2Slice::handle_response(const Response& response, Cycles cycle) {
  if (!response.is_ok())
    throw make_response_error(*this, response.command == Request::kWrite,
                              count_sectors(response.sectors) * kSectorBytes,
                              response.get_status());
  --outstanding_access_count_;
  is_stalled_ = false;
  if (response.command == Request::kRead) preload_next_fills();
  response.command == Request::kWrite ? complete_write(response, cycle)
                                      : fill_line(response, cycle);
  if (response.data != nullptr) buffers_.release_buffer(response.data);
}

/// The token of a write is the address of its line.
void L2Slice::complete_write(const Response& write, Cycles cycle) {
  const Address line = write.token;
  if (auto patch =
          writebacks_.remove({line, LineBufferPool::get_base(write.data), write.sectors})) {
    const Bytes offset = lowest_bit(write.sectors) * kSectorBytes;
    to_memory.debug(tlm::TLM_WRITE_COMMAND, line + offset, &(*patch)[offset],
                    count_sectors(write.sectors) * kSectorBytes);
  }
  if (config_.write_policy != Config::kWriteThrough || writebacks_.contains(line)) return;
  if (const Slot slot = lines_.peek(line); slot != L2Lines::kNoSlot) write_through(slot, cycle);
}

void L2Slice::fill_line(const Response& fetch, Cycles cycle) {
  const Slot slot = get_fetch_slot(fetch);
  L2LineState& state = lines_.state(slot);
  for (const unsigned sector : SetBits(fetch.data != nullptr ? fetch.sectors & ~state.valid : 0)) {
    std::memcpy(lines_.data(slot) + sector * kSectorBytes,
                LineBufferPool::get_base(fetch.data) + sector * kSectorBytes, kSectorBytes);
  }
  state.valid |= fetch.sectors;
  state.fetching &= ~fetch.sectors;
  while (state.has_targets) {
    std::uint32_t& first = targets_[state.last_target].next;
    const std::uint32_t index = first;
    const MshrTarget& target = targets_[index];
    if ((target.needed & ~state.valid) != 0) return;
    state.has_targets = index != state.last_target ? 1 : 0;
    first = target.next;
    serve_request(target.request, slot, cycle);
    targets_.give_back(index);
  }
}

void L2Slice::serve_request(const Request& request, Slot slot, Cycles cycle) {
  using Distance = ReplicaDirectory::Distance;
  L2LineState& state = lines_.state(slot);
  MemoryStorage* const storage = find_storage(request.address);
  storage != nullptr ? perform(request, *storage)
                     : perform(request, lines_.data(slot) + request.address % kLineBytes);
  if (request.modifies_memory()) {
    state.replica_partitions = 0;
    state.dirty |= request.sectors;
    state.valid |= state.dirty;
    if (config_.write_policy == Config::kWriteThrough && !state.is_writing_through)
      write_through(slot, cycle);
  }
  const Distance distance =
      replicas_.is_partitioned()
          ? replicas_.access_line(line_of(request.address), request.sectors,
                                  !request.modifies_memory(), request.origin, state, cycle)
          : Distance::kLocal;
  if (distance != Distance::kLocal)
    ++(distance == Distance::kFar ? stats_.far_requests : stats_.replica_hits);
  respond_after(request, cycle, distance == Distance::kFar ? far_latency_ : 0);
}

/// `extra_latency` is beyond that of a near hit or atomic.
inline void L2Slice::respond_after(const Request& request, Cycles cycle, Cycles extra_latency) {
  if (request.command == Request::kAtomic) {
    ++stats_.atomics;
    extra_latency += atomic_latency_;
  }
  extra_latency == 0 ? send_response(Response::make(request), cycle)
                     : delayed_responses_.push(cycle + extra_latency, Response::make(request));
}

inline void L2Slice::send_response(const Response& response, Cycles cycle) {
  from_crossbar.send_response(response_wire_.send(cycle + hit_latency_, response.wire_bytes),
                              response);
}

}  // namespace gputlm

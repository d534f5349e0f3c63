#include "modules/l1/l1.h"

#include <algorithm>

#include "modules/isa/ir/micro_op.h"
#include "modules/l1/request_builder.h"

namespace gputlm {

L1::L1(const sc_core::sc_module_name& name, Clock& clock, const Config& config,
       const PageTable& pages, L1Policies policies)
    : sc_module(name),
      to_l2("to_l2", clock, RecordInitiator::Credits::kIgnored, config.fill_latency),
      config_(config),
      pages_(pages),
      has_event_listener_(policies.bypass || policies.prefetch),
      cache_(config.size, config.ways, std::move(policies.replacement)),
      bypass_(std::move(policies.bypass)),
      prefetch_(std::move(policies.prefetch)),
      shared_memory_(config.shared_banks),
      l2_port_(to_l2, config.width) {
  to_l2.on_wake = [this](Cycles cycle) {
    L1Message wake{L1Message::kWake, cycle};
    from_sm.send(wake);
  };
  from_sm.on_message = {this};
}

void L1::on_message(L1Message& message) {
  if (message.kind <= L1Message::kFence)
    message.started_at = pipeline_free_at_ = std::max(pipeline_free_at_, message.cycle);
  switch (message.kind) {
    case L1Message::kAccess:
      message.access->space == isa::Space::kShared ? access_shared(message)
                                                   : access_global(message);
      break;
    case L1Message::kShuffle: message.done_at = pipeline_free_at_++ + config_.shared_latency; break;
    case L1Message::kBulk: access_shared_bulk(message); break;
    case L1Message::kFence:
    case L1Message::kDrain: start_fence(message); break;
    case L1Message::kPartition:
      cache_.reset(config_.size - std::min<Bytes>(config_.size, message.shared_bytes));
      break;
    case L1Message::kPublish: l2_port_.publish_requests(); break;
    default:
      while (l2_port_.get_next_response_cycle() <= message.cycle) {
        preload_destinations();
        handle_response(l2_port_.pop_response(), message.cycle);
      }
  }
  message.next_event = l2_port_.get_next_response_cycle();
  message.blocked = !replay_queue_.empty();
}

void L1::access_shared_bulk(L1Message& message) {
  const Cycles wavefront_count = shared_memory_.allocate_bulk_wavefronts(message.bulk_bytes);
  pipeline_free_at_ += wavefront_count;
  message.shared = shared_memory_.get_storage(message.block_slot, message.shared_bytes);
  message.done_at = pipeline_free_at_ + config_.shared_latency - 1;
  stats_.shared_wavefronts += wavefront_count;
}

void L1::access_shared(L1Message& message) {
  const isa::WarpAccess& access = *message.access;
  isa::perform(access, isa::kWholeOffset, access.lanes,
               shared_memory_.get_storage(message.block_slot, message.shared_bytes));
  const Wavefronts wavefronts = shared_memory_.count_wavefronts(access);
  if (wavefronts.count == 0) {
    message.started_at = message.done_at = message.cycle;
    return;
  }
  pipeline_free_at_ += wavefronts.count;
  message.done_at = pipeline_free_at_ - 1 + config_.shared_latency +
                    wavefronts.conflicts * config_.conflict_latency;
  ++stats_.shared_accesses;
  stats_.shared_wavefronts += wavefronts.count;
}

/// Makes the address of `line` physical, or adds its lanes to `message.outside`. It also preloads
/// the cache line, so that the host's misses for all lines of an access overlap.
inline void L1::translate_line(L1Message& message, isa::LineAccess& line) const {
  const isa::WarpAccess& access = *message.access;
  const PageTable::Translation translation =
      pages_.translate(line.line, access.kind != isa::Opcode::kLoad);
  if (translation.allowed < PageTable::kGranuleBytes)
    message.outside |= isa::lanes_beyond(access, line.lanes, translation.allowed);
  line.line = translation.physical;
  const auto [slot, is_hit] = cache_.preload_way(line.line);
  if (!is_hit && access.kind != isa::Opcode::kStore) return;
  const Byte* const data = cache_.data(slot);
  preload_range(data + lowest_bit(line.sectors) * kSectorBytes,
                data + (highest_bit(line.sectors) + 1) * kSectorBytes);
}

void L1::access_global(L1Message& message) {
  const isa::WarpAccess& access = *message.access;
  current_ = {message.origin, access.op->retention, MshrTable::kNone};
  if (message.wants_events) has_event_listener_ = reports_events_ = true;
  std::array<isa::LineAccess, kMaxLanes> lines;
  const unsigned line_count = isa::coalesce(access, access.lanes, lines.data(), lines.size());
  std::array<unsigned, Config::kMaxTagBanks> lookups_by_bank{};
  unsigned lookup_cycles = 0;    // In the busiest tag bank.
  unsigned transfer_cycles = 0;  // Only if l1.data_width is less than a line.
  for (unsigned i = 0; i < line_count; ++i) translate_line(message, lines[i]);
  for (unsigned i = 0; i < line_count; ++i) {
    const isa::LineAccess& line = lines[i];
    if ((message.outside & line.lanes) != 0) continue;
    ++stats_.global_lines;
    const unsigned bank = line_count == 1 ? 0 : tag_bank(line.line, config_.tag_banks);
    lookup_cycles = std::max(lookup_cycles, ++lookups_by_bank[bank]);
    if (config_.data_width != kLineBytes)
      transfer_cycles += ceil_div(count_sectors(line.sectors) * kSectorBytes, config_.data_width);
    pipeline_free_at_ = message.started_at + std::max(lookup_cycles, transfer_cycles) - 1;
    if (config_.ideal && line.line < PageTable::kBusAperture) {
      access_line_ideally(access, line);
      continue;
    }
    switch (access.kind) {
      case isa::Opcode::kLoad:
        load_line(message, line);
        if (!prefetch_lines_.empty()) issue_prefetches(line.line);
        break;
      case isa::Opcode::kStore: store_line(access, line); break;
      default: send_atomic(message, line);
    }
  }
  ++stats_.global_accesses;
  const Wavefronts wavefronts =
      global_wavefronts(access, line_count, lookup_cycles, config_.shared_banks);
  const unsigned cycles = std::max(wavefronts.count, transfer_cycles);
  const unsigned conflict_cycles =
      std::min(wavefronts.conflicts, cycles - transfer_cycles) * config_.conflict_latency;
  pipeline_free_at_ = message.started_at + cycles;
  message.done_at = pipeline_free_at_ - 1 + config_.hit_latency + conflict_cycles;
  stats_.global_wavefronts += cycles;
  if (current_.pending_access == MshrTable::kNone) return;
  MshrTable::PendingAccess& pending = mshr_table_.get_access(current_.pending_access);
  pending.earliest_done_at = std::exchange(message.done_at, kNever);
  pending.conflict_cycles = conflict_cycles;
}

void L1::start_fence(L1Message& message) {
  const bool invalidates_cache = message.kind == L1Message::kFence;
  message.done_at = invalidates_cache ? pipeline_free_at_++ + config_.hit_latency : message.cycle;
  if (fences_.try_enqueue({message.token, invalidates_cache})) {
    message.done_at = kNever;
  } else if (invalidates_cache) {
    cache_.clear();
  }
}

void L1::load_line(const L1Message& message, const isa::LineAccess& line) {
  const isa::WarpAccess& access = *message.access;
  if (access.op->bypass_l1 || (bypass_ && bypass_->bypasses(line.line, current_.origin)) ||
      (current_.retention == isa::Retention::kNoAllocation &&
       cache_.peek(line.line) == Cache::kNoSlot)) {
    // A later load of this thread must not see older data than this one does.
    invalidate_sectors(line);
    stats_.sector_misses += count_sectors(line.sectors);
    return add_mshr_target(send_read(line.line, line.sectors, Cache::kNoSlot), message, line.lanes);
  }
  const Cache::Slot slot = find_or_allocate(line.line);
  LineState& state = cache_.state(slot);
  LaneMask hit_lanes = line.lanes;
  LaneMask miss_lanes = 0;
  SectorMask miss_sectors = 0;
  for (const unsigned sector : SetBits(line.sectors & ~state.valid)) {
    hit_lanes &= ~line.by_sector[sector];
    if (state.fill_entries[sector] != MshrTable::kNone) {
      add_mshr_target(state.fill_entries[sector], message, line.by_sector[sector]);
    } else {
      miss_sectors |= bit(sector);
      miss_lanes |= line.by_sector[sector];
    }
  }
  if (hit_lanes != 0)
    isa::load_lanes(access.destination, access.low.data(), isa::kWithinLine, hit_lanes,
                    cache_.data(slot));
  stats_.sector_hits += count_sectors(line.sectors & ~miss_sectors);
  if (has_event_listener_)
    report_event({miss_sectors == 0 ? CacheEvent::kHit : CacheEvent::kMiss, line.line,
                  current_.origin, pipeline_free_at_});
  if (miss_sectors == 0) return;
  stats_.sector_misses += count_sectors(miss_sectors);
  const MshrTable::Index entry = send_read(line.line, miss_sectors, slot);
  for (const unsigned sector : SetBits(miss_sectors)) state.fill_entries[sector] = entry;
  add_mshr_target(entry, message, miss_lanes);
}

void L1::store_line(const isa::WarpAccess& access, const isa::LineAccess& line) {
  Request request = make_store(access, line, buffers_);
  begin_write(request).byte_enables = const_cast<Byte*>(request.byte_enables);
  const bool keeps_line = config_.write_policy != Config::kEvict && !access.op->bypass_l1;
  const bool allocates = keeps_line && config_.write_policy == Config::kAllocate &&
                         current_.retention != isa::Retention::kNoAllocation;
  const SectorMask whole_sectors = allocates ? request.overwritten_sectors : 0;
  if (!keeps_line) {
    invalidate_sectors(line);
  } else if (const Cache::Slot slot =
                 whole_sectors != 0 ? find_or_allocate(line.line) : cache_.peek(line.line);
             slot != Cache::kNoSlot) {
    perform(request, cache_.data(slot) + request.address % kLineBytes);
    LineState& state = cache_.state(slot);
    state.valid |= whole_sectors;
    state.cancel_fills(line.sectors);
  }
  post_request(request);
}

void L1::send_atomic(const L1Message& message, const isa::LineAccess& line) {
  invalidate_sectors(line);
  const auto atomic_index = atomics_.take();
  Request request =
      make_atomic(*message.access, line, atomics_[atomic_index], buffers_.allocate_buffer());
  OutstandingWrite& write = begin_write(request);
  write.atomic_index = atomic_index;
  if (!message.access->op->results.empty()) {
    write.mshr_entry = mshr_table_.allocate_entry(line.line, Cache::kNoSlot);
    add_mshr_target(write.mshr_entry, message, line.lanes);
  }
  post_request(request);
}

void L1::access_line_ideally(const isa::WarpAccess& access, const isa::LineAccess& line) {
  std::array<Byte, kLineBytes> bytes{};
  const bool is_load = access.kind == isa::Opcode::kLoad;
  bool is_served = to_l2.debug(tlm::TLM_READ_COMMAND, line.line, bytes.data(), kLineBytes);
  isa::perform(access, isa::kWithinLine, line.lanes, bytes.data());
  is_served &= is_load || to_l2.debug(tlm::TLM_WRITE_COMMAND, line.line, bytes.data(), kLineBytes);
  if (!is_served) throw SimulationError("l1.ideal needs a memory that serves debug transport");
  if (is_load) stats_.sector_hits += count_sectors(line.sectors);
}

inline L1::Cache::Slot L1::find_or_allocate(Address line) {
  Cache::Slot slot = cache_.find(line, current_.origin);
  if (slot == Cache::kNoSlot) slot = allocate_line(line);
  if (current_.retention == isa::Retention::kEvictFirst) cache_.demote(slot);
  return slot;
}

L1::Cache::Slot L1::allocate_line(Address line) {
  const auto report_eviction = [this](Cache::Slot victim) {
    if (victim < line_origins_.size())
      report_event({CacheEvent::kEviction, cache_.address(victim), line_origins_[victim],
                    pipeline_free_at_});
  };
  const Cache::Slot slot = cache_.allocate(
      line, [](const LineState&) { return true; }, report_eviction, current_.origin);
  if (has_event_listener_) {
    if (slot >= line_origins_.size()) line_origins_.resize(slot + 1);
    line_origins_[slot] = current_.origin;
  }
  return slot;
}

void L1::invalidate_sectors(const isa::LineAccess& line) {
  const Cache::Slot slot = cache_.peek(line.line);
  if (slot == Cache::kNoSlot) return;
  LineState& state = cache_.state(slot);
  state.valid &= ~line.sectors;
  state.cancel_fills(line.sectors);
}

void L1::report_event(const CacheEvent& event) {
  if (bypass_) bypass_->on_event(event);
  if (prefetch_) prefetch_->on_event(event, prefetch_lines_);
  if (!reports_events_) return;
  L1Message message{L1Message::kEvent, event.cycle};
  message.event = &event;
  from_sm.send(message);
}

void L1::issue_prefetches(Address trigger_line) {
  // Lines that the policy adds for the evictions in this loop are dropped.
  for (std::size_t i = 0, count = prefetch_lines_.size();
       i < count && outstanding_request_count_ < config_.requests; ++i) {
    const Address line = line_of(prefetch_lines_[i]);
    if (trigger_line >= PageTable::kBusAperture || (line ^ trigger_line) >= PageTable::kPageBytes ||
        cache_.peek(line) != Cache::kNoSlot)
      continue;
    const Cache::Slot slot = allocate_line(line);
    cache_.state(slot).fill_entries.fill(send_read(line, low_bits(kSectorsPerLine), slot));
    stats_.sectors_prefetched += kSectorsPerLine;
  }
  prefetch_lines_.clear();
}

void L1::add_mshr_target(MshrTable::Index entry, const L1Message& message, LaneMask lanes) {
  if (current_.pending_access == MshrTable::kNone)
    current_.pending_access = mshr_table_.allocate_access(*message.access, message.token);
  mshr_table_.add_target(entry, current_.pending_access, lanes);
}

MshrTable::Index L1::send_read(Address line, SectorMask sectors, Cache::Slot slot) {
  Request request = make_read(line, sectors, buffers_.allocate_buffer());
  request.token = mshr_table_.allocate_entry(line, slot);
  post_request(request);
  return request.token;
}

L1::OutstandingWrite& L1::begin_write(Request& request) {
  request.token = writes_.take();
  stats_.sectors_written += count_sectors(request.sectors);
  return writes_[request.token] = {fences_.begin_write(), line_of(request.address), nullptr,
                                   MshrTable::kNone, 0};
}

inline void L1::post_request(Request& request) {
  request.evicts_first = current_.retention == isa::Retention::kEvictFirst;
  request.origin = current_.origin;
  if (outstanding_request_count_ == config_.requests) return replay_queue_.push(request);
  ++outstanding_request_count_;
  l2_port_.post_request(request, pipeline_free_at_ + 1);
}

/// The registers that a later response will write.
inline void L1::preload_destinations() const {
  constexpr std::size_t kDistance = 2;
  const TimedQueue<Response>& responses = to_l2.responses;
  if (responses.size() > kDistance && responses[kDistance].command == Request::kRead)
    mshr_table_.preload_destinations(responses[kDistance].token);
}

void L1::handle_response(const Response& response, Cycles cycle) {
  const bool is_read = response.command == Request::kRead;
  if (!response.is_ok() || (response.command == Request::kAtomic &&
                            !atomics_[writes_[response.token].atomic_index].performed)) {
    L1Message failure{L1Message::kFailed, cycle};
    failure.token =
        (is_read ? mshr_table_.get_line(response.token) : writes_[response.token].line) %
        PageTable::kBusAperture;
    from_sm.send(failure);
  }
  is_read ? complete_read(response, cycle) : complete_write(response, cycle);
  buffers_.release_buffer(response.data);

  if (replay_queue_.empty()) {
    --outstanding_request_count_;
    return;
  }
  // A replay goes through the pipeline again, which keeps all requests in order.
  pipeline_free_at_ = std::max(pipeline_free_at_, cycle) + 1;
  l2_port_.post_request(replay_queue_.pop(), pipeline_free_at_);
}

inline void L1::complete_read(const Response& response, Cycles cycle) {
  const Byte* const line = LineBufferPool::get_base(response.data);
  const auto entry = static_cast<MshrTable::Index>(response.token);
  if (const Cache::Slot slot = mshr_table_.get_cache_slot(entry); slot != Cache::kNoSlot) {
    LineState& state = cache_.state(slot);
    for (const unsigned sector : SetBits(response.sectors)) {
      // After an eviction or a write, the sector no longer expects this response.
      if (state.fill_entries[sector] != entry) continue;
      state.fill_entries[sector] = MshrTable::kNone;
      state.valid |= bit(sector);
      std::memcpy(cache_.data(slot) + sector * kSectorBytes, line + sector * kSectorBytes,
                  kSectorBytes);
    }
  }
  mshr_table_.release_entry(
      entry, cycle,
      [line](const MshrTable::PendingAccess& access, LaneMask lanes) {
        access.load_lanes(lanes, line);
      },
      [this, cycle](std::uint64_t token, Cycles done_at) {
        send_completion(token, cycle, done_at);
      });
}

void L1::complete_write(const Response& response, Cycles cycle) {
  const OutstandingWrite write = writes_[response.token];
  writes_.give_back(response.token);
  if (write.byte_enables != nullptr) buffers_.release_buffer(write.byte_enables);
  // First, since completing the atomic may start a new fence, which must not wait for this write.
  fences_.acknowledge_write(write.sequence_number, [this, cycle](const FenceQueue::Fence& fence) {
    if (fence.invalidates_cache) cache_.clear();
    send_completion(fence.token, cycle, cycle);
  });
  if (write.mshr_entry != MshrTable::kNone) {
    mshr_table_.release_entry(
        write.mshr_entry, cycle,
        [&atomic = atomics_[write.atomic_index]](const MshrTable::PendingAccess& access,
                                                 LaneMask lanes) {
          auto result = atomic.lanes.begin();
          for (const unsigned lane : SetBits(lanes))
            isa::return_old_value(access.destination, lane, result++->operand);
        },
        [this, cycle](std::uint64_t token, Cycles done_at) {
          send_completion(token, cycle, done_at);
        });
  }
  if (response.command == Request::kAtomic) atomics_.give_back(write.atomic_index);
}

void L1::send_completion(std::uint64_t token, Cycles cycle, Cycles done_at) {
  L1Message completion{L1Message::kCompleted, cycle};
  completion.token = token;
  completion.done_at = done_at;
  from_sm.send(completion);
}

}  // namespace gputlm

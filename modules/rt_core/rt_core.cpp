#include "modules/rt_core/rt_core.h"

#include <algorithm>

#include "modules/isa/state/warp.h"

namespace gputlm {

RtCore::RtCore(const sc_core::sc_module_name& name, const Config& config)
    : sc_module(name), config_(config) {
  recent_reads_.fill(kNone);
  from_sm.on_message = [this](CoprocessorMessage& message) { on_message(message); };
}

void RtCore::on_message(CoprocessorMessage& message) {
  switch (message.kind) {
    case CoprocessorMessage::kStart: start(message); break;
    case CoprocessorMessage::kLoaded: arrivals_.push(message.done_at, message.request); break;
    default: advance(message.cycle);
  }
  message.next_event =
      std::min(arrivals_.next_cycle(), std::max(ready_slots_.next_cycle(), reads_at_));
}

void RtCore::start(const CoprocessorMessage& message) {
  const isa::WarpAccess& access = *message.access;
  const Index index = jobs_.take();
  Job& job = jobs_[index];
  job.token = message.token;
  job.op = access.op;
  job.destination = access.destination;
  job.low = access.low;
  job.queries = message.warp->ray_queries;
  job.unplaced = access.lanes;
  job.rays_left = count_bits(access.lanes);
  job.fault.reset();
  unplaced_jobs_.push(index);
  stats_.rays += job.rays_left;
  fill_slots(message.cycle);
}

void RtCore::fill_slots(Cycles cycle) {
  while (!unplaced_jobs_.empty() && slots_.in_use() < config_.ray_slots) {
    Job& job = jobs_[unplaced_jobs_.front()];
    const Index index = slots_.take();
    Slot& slot = slots_[index];
    slot.job = unplaced_jobs_.front();
    slot.lane = lowest_bit(job.unplaced);
    slot.since = cycle;
    slot.traversal.start(job.queries[slot.lane]);
    ready_slots_.push(cycle + config_.latency, index);
    if ((job.unplaced &= job.unplaced - 1) == 0) unplaced_jobs_.pop();
  }
}

void RtCore::advance(Cycles cycle) {
  if (reads_at_ == kNever) reads_at_ = cycle;
  while (arrivals_.next_cycle() <= cycle) test(arrivals_.pop(), cycle);
  while (ready_slots_.next_cycle() <= cycle && step(ready_slots_.front(), cycle))
    ready_slots_.pop();
  fill_slots(cycle);
}

bool RtCore::step(Index index, Cycles cycle) {
  Slot& slot = slots_[index];
  const isa::Traversal& ray = slot.traversal;
  if (ray.finished() || jobs_[slot.job].fault) return end_ray(index, cycle), true;
  slot.next_reader = kNone;
  Index& recent = recent_reads_[hash_of(ray.address()) % recent_reads_.size()];
  if (Read* const read = recent != kNone ? &reads_[recent] : nullptr;
      read != nullptr && read->first_reader != kNone && read->address == ray.address() &&
      read->is_of_triangle == ray.wants_triangle()) {
    slots_[std::exchange(read->last_reader, index)].next_reader = index;
    return true;
  }
  return reads_at_ <= cycle && begin_read(index, recent, cycle);
}

bool RtCore::begin_read(Index slot, Index& recent, Cycles cycle) {
  const isa::Traversal& ray = slots_[slot].traversal;
  Job& job = jobs_[slots_[slot].job];
  const Index index = reads_.take();
  Read& read = reads_[index];
  isa::WarpAccess access;
  ray.prepare_load(*job.op, read.buffer, access);
  CoprocessorMessage load{CoprocessorMessage::kLoad, cycle, job.token, index, &access};
  from_sm.send(load);
  if (load.is_refused) {
    read.first_reader = kNone;
    reads_.give_back(index);
    reads_at_ = kNever;
    return false;
  }
  if (load.fault != nullptr) job.fault = *load.fault;
  read.address = ray.address();
  read.is_of_triangle = ray.wants_triangle();
  read.first_reader = read.last_reader = slot;
  recent = index;
  reads_at_ = cycle + 1;
  if (load.done_at != kNever) arrivals_.push(std::max(load.done_at, cycle + 1), index);
  ++stats_.reads;
  return true;
}

void RtCore::test(Index index, Cycles cycle) {
  Read& read = reads_[index];
  for (Index reader = std::exchange(read.first_reader, kNone); reader != kNone;
       reader = slots_[reader].next_reader) {
    std::optional<isa::Fault>& fault = jobs_[slots_[reader].job].fault;
    try {
      if (!fault) slots_[reader].traversal.visit(read.buffer);
    } catch (const isa::Fault& met) {
      fault = met;
    }
    if (read.is_of_triangle) {
      ++stats_.triangle_tests;
      ready_slots_.push(
          triangle_testers_.take(cycle, 1, config_.triangle_tests) + config_.triangle_latency,
          reader);
    } else {
      stats_.box_tests += rays::kChildren;
      ready_slots_.push(
          box_testers_.take(cycle, rays::kChildren, config_.box_tests) + config_.box_latency,
          reader);
    }
  }
  reads_.give_back(index);
}

void RtCore::end_ray(Index index, Cycles cycle) {
  const Slot& slot = slots_[index];
  Job& job = jobs_[slot.job];
  slot.traversal.return_hit(job.destination, job.low.data(), slot.lane);
  stats_.slot_cycles += cycle - slot.since;
  slots_.give_back(index);
  if (--job.rays_left != 0) return;
  CoprocessorMessage done{CoprocessorMessage::kDone, cycle, job.token};
  done.done_at = cycle + config_.latency;
  done.fault = job.fault ? &*job.fault : nullptr;
  from_sm.send(done);
  jobs_.give_back(slot.job);
}

}  // namespace gputlm

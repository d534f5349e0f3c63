#include "modules/copy_engine/copy_engine.h"

#include <algorithm>
#include <utility>

namespace gputlm {

CopyEngine::CopyEngine(const sc_core::sc_module_name& name, Clock& clock, const Config& config,
                       const PageTable& pages, Mode mode)
    : sc_module(name),
      bus_wire_(0, static_cast<double>(config.link_width)),
      to_memory("to_memory", clock, memory_wire_),
      to_bus("to_bus", clock, bus_wire_),
      clock_(clock),
      config_(config),
      ports_(to_memory, to_bus, pages),
      mode_(mode),
      ticker_(clock, [this](Cycles cycle) { tick(cycle); }) {
  from_command_processor.on_message = [this](const EngineMessage& message) {
    message.kind == EngineMessage::kStart ? start(message.copy) : fail(0);
  };
  to_memory.on_response =
      to_bus.on_response = [this](Payload& payload, Cycles cycle) { on_response(payload, cycle); };
}

void CopyEngine::start(const CopyMessage& copy) {
  const CopyMessage::Kind kind = copy.kind();
  buffer_count_ = kind == CopyMessage::Kind::kLocal  ? config_.device_buffers
                  : kind == CopyMessage::Kind::kPeer ? config_.peer_buffers
                                                     : config_.host_buffers;
  job_ = {copy, &ports_, buffer_count_ * std::min<Bytes>(config_.chunk, copy.size)};
  segment_end_ = 0;
  state_ = State::kIssuing;
  failed_at_.reset();
  stats_.bytes += copy.size * copy.rows;
  ticker_.wake_at(clock_.now() + 1 + clock_.cycles_in(config_.setup));
}

void CopyEngine::fail(Address address) {
  if (!failed_at_) failed_at_ = address;
  if (state_ == State::kDelaying) ticker_.wake_at(clock_.now());
}

void CopyEngine::tick(Cycles cycle) {
  advance_chunks(cycle);
  ticker_.wake_at(steps_.next_cycle());
  if (chunks_.in_use() != 0 || state_ == State::kIdle) return;
  if (planner_ != nullptr && std::exchange(state_, State::kDelaying) != State::kDelaying) {
    const Cycles delay = planner_->finish_copy(job_, cycle);
    if (delay != 0 && !failed_at_) return ticker_.wake_at(cycle + delay);
  }
  state_ = State::kIdle;
  EngineMessage done{EngineMessage::kDone, job_.copy, failed_at_};
  from_command_processor.send(done);
}

void CopyEngine::advance_chunks(Cycles cycle) {
  while (true) {
    if (steps_.next_cycle() <= cycle) {
      const Step step = steps_.pop();
      step.written || failed_at_ ? chunks_.give_back(step.chunk)
                                 : access(step.chunk, tlm::TLM_WRITE_COMMAND, cycle);
    } else if (state_ == State::kIssuing && chunks_.in_use() < buffer_count_ && !failed_at_) {
      job_.offset == segment_end_ ? begin_segment(cycle) : begin_chunk(cycle);
    } else {
      return;
    }
  }
}

void CopyEngine::begin_segment(Cycles cycle) {
  const CopyPlanner::Segment segment =
      planner_ != nullptr ? planner_->plan_segment(job_, cycle)
                          : CopyPlanner::Segment{job_.get_remaining_bytes(), mode_ == Mode::kTimed};
  segment_end_ += segment.size;
  if (segment.size == 0) {
    state_ = State::kDraining;
  } else if (!segment.is_timed) {
    failed_at_ = ports_.copy_untimed(job_.copy, job_.offset, segment_end_);
    job_.offset = segment_end_;
  }
}

void CopyEngine::begin_chunk(Cycles cycle) {
  const CopyMessage& copy = job_.copy;
  const Index index = chunks_.take();
  Chunk& chunk = chunks_[index];
  chunk.to = get_copy_address(copy, copy.to, job_.offset);
  chunk.from = get_copy_address(copy, copy.from, job_.offset);
  // Chunks follow the device's alignment, so where the host's data lies never affects timing.
  const Address aligned =
      copy.from.side == CopyMessage::Side::kDevice && copy.to.side == CopyMessage::Side::kHost
          ? chunk.from
          : chunk.to;
  chunk.size = std::min({copy.size - job_.offset % copy.size, segment_end_ - job_.offset,
                         config_.chunk - aligned % config_.chunk});
  chunk.bytes.resize(config_.chunk);
  job_.offset += chunk.size;
  if (copy.from.side != CopyMessage::Side::kPattern)
    return access(index, tlm::TLM_READ_COMMAND, cycle);
  generate_pattern(copy.from.address, chunk.to, chunk.bytes.data(), chunk.size);
  access(index, tlm::TLM_WRITE_COMMAND, cycle);
}

void CopyEngine::access(Index index, tlm::tlm_command command, Cycles cycle) {
  Chunk& chunk = chunks_[index];
  const bool writes = command == tlm::TLM_WRITE_COMMAND;
  const CopyMessage::Place& place = writes ? job_.copy.to : job_.copy.from;
  chunk.last_response = cycle;
  for (Bytes done = 0; done < chunk.size;) {
    const Address given = (writes ? chunk.to : chunk.from) + done;
    const auto range = ports_.translate(place, given, chunk.size - done, writes);
    if (!range) {
      fail(given);
      break;
    }
    Transaction& request = pool_.take();
    request.index = index;
    request.line = given;
    request.extension.posted = writes && place.side == CopyMessage::Side::kHost && !place.physical;
    prepare(request, command, range->address, &chunk.bytes[done], range->size);
    // A later untimed segment would overtake a posted write, so the data of that moves now.
    request.extension.performed =
        planner_ != nullptr && request.extension.posted &&
        range->port->debug(command, range->address, &chunk.bytes[done], range->size);
    ++chunk.responses_due;
    range->port->send(request, cycle);
    done += range->size;
  }
  if (chunk.responses_due == 0) steps_.push(cycle, {index, writes});
}

void CopyEngine::on_response(Payload& payload, Cycles cycle) {
  if (!payload.is_response_ok()) fail(static_cast<Transaction&>(payload).line);
  const Index index = static_cast<Transaction&>(payload).index;
  Chunk& chunk = chunks_[index];
  chunk.last_response = std::max(chunk.last_response, cycle);
  if (--chunk.responses_due == 0) {
    steps_.push(chunk.last_response, {index, payload.is_write()});
    ticker_.wake_at(chunk.last_response);
  }
  payload.release();
}

}  // namespace gputlm

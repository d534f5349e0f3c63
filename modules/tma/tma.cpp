#include "modules/tma/tma.h"

#include <fmt/core.h>

#include <algorithm>
#include <string>

#include "modules/isa/memory/untimed_memory.h"

namespace gputlm {

Tma::Tma(const sc_core::sc_module_name& name, Clock& clock, const Config& config,
         Cycles fill_latency, const PageTable& pages)
    : sc_module(name),
      to_l2("to_l2", clock, RecordInitiator::Credits::kIgnored, fill_latency),
      config_(config),
      pages_(pages),
      l2_port_(to_l2, config.width) {
  to_l2.on_wake = [this](Cycles cycle) {
    TmaMessage wake{TmaMessage::kWake, cycle};
    from_sm.send(wake);
  };
  from_sm.on_message = [this](TmaMessage& message) { on_message(message); };
}

void Tma::on_message(TmaMessage& message) {
  switch (message.kind) {
    case TmaMessage::kStart: {
      const Index index = jobs_.take();
      jobs_[index] = {*message.copy,
                      message.token,
                      message.origin,
                      message.cycle + config_.latency,
                      0,
                      true,
                      {},
                      {}};
      queue_.push(index);
      ++stats_.copies;
      break;
    }
    case TmaMessage::kForgetMaps: maps_.clear(); break;
    case TmaMessage::kPublish: l2_port_.publish_requests(); break;
    default: advance(message.cycle);
  }
  message.next_event = std::min(l2_port_.get_next_response_cycle(), next_step());
}

Cycles Tma::next_step() const {
  if (queue_.empty() || awaits_map_ || requests_.in_use() >= config_.requests) return kNever;
  return std::max(free_at_, jobs_[queue_.front()].ready_at);
}

void Tma::advance(Cycles cycle) {
  while (l2_port_.get_next_response_cycle() <= cycle)
    handle_response(l2_port_.pop_response(), cycle);
  if (next_step() > cycle) return;
  const Index index = queue_.front();
  Job& job = jobs_[index];
  free_at_ = cycle + 1;
  try {
    if (!job.fault && !job.copy.finished()) step(index, cycle);
  } catch (const isa::Fault& fault) {
    job.fault = fault;
  }
  if (awaits_map_ || (!job.fault && !job.copy.finished())) return;
  queue_.pop();
  job.is_queued = false;
  free_at_ += config_.setup;
  end_if_done(index, cycle);
}

void Tma::step(Index index, Cycles cycle) {
  Job& job = jobs_[index];
  if (const std::optional<Address> address = job.copy.missing_map())
    return find_map(index, *address, cycle);
  const isa::Piece piece = job.copy.next();
  const isa::BulkForm& form = job.copy.form();
  free_at_ = cycle + ceil_div(piece.size, config_.width);
  if (form.route == isa::BulkForm::kLoad) {
    if (piece.is_outside) return deposit(job, piece, nullptr, cycle);
    l2_port_.post_request(begin_request(index, piece, Request::kRead), cycle + 1);
    stats_.bytes_loaded += piece.size;
    return;
  }
  if (piece.is_outside) return;
  TmaMessage read{TmaMessage::kRead, cycle, job.token};
  read.bytes = piece.size;
  from_sm.send(read);
  std::array<Byte, kLineBytes> bytes;
  job.copy.gather(piece, read.shared, bytes.data());
  if (form.route == isa::BulkForm::kToPeer) return deposit(job, piece, bytes.data(), cycle);

  Request write = begin_request(index, piece, form.reduces ? Request::kAtomic : Request::kWrite);
  stats_.bytes_stored += piece.size;
  if (form.reduces) {
    isa::AtomicBatch& batch =
        reductions_[requests_[write.token].reduction_index = reductions_.take()];
    batch.operation = form.reduction;
    batch.type = form.type;
    batch.performed = false;
    batch.lanes.clear();
    isa::list_reduction(form.type, piece.address % kLineBytes, bytes.data(), piece.size,
                        batch.lanes);
    write.atomic = &batch;
    write.wire_bytes = count_sectors(write.sectors) * kSectorBytes;
  } else {
    std::memcpy(write.data, bytes.data(), piece.size);
  }
  l2_port_.post_request(write, cycle + 1);
}

void Tma::find_map(Index index, Address address, Cycles cycle) {
  const auto kept = std::find_if(maps_.begin(), maps_.end(),
                                 [address](const KeptMap& map) { return map.address == address; });
  if (kept != maps_.end()) return jobs_[index].copy.follow(kept->map);
  constexpr auto kHalf = static_cast<std::uint8_t>(isa::TensorMap::kAlignment);
  for (const Word offset : {0, +kHalf}) {
    const Request read =
        begin_request(index, {address + offset, offset, kHalf, false}, Request::kRead);
    requests_[read.token].is_for_map = awaits_map_ = true;
    l2_port_.post_request(read, cycle + 1);
  }
  ++stats_.map_fetches;
}

Request Tma::begin_request(Index job, const isa::Piece& piece, Request::Command command) {
  const Address address =
      isa::translate_piece(pages_, command != Request::kRead, piece.address, piece.size);
  Request request = Request::make(command, address,
                                  buffers_.allocate_buffer() + address % kLineBytes, piece.size);
  request.returns_sectors = true;
  request.origin = jobs_[job].origin;
  request.token = requests_.take();
  requests_[request.token] = {piece, line_of(address), job, 0, false};
  ++jobs_[job].responses_due;
  return request;
}

void Tma::preload_window(unsigned level, Cycles end, PreloadQueue& queue) const {
  if (level == 0) return l2_port_.preload_queues(queue);
  if (level != kPreloadLevels - 1) return;
  l2_port_.for_each_response(end, [&](const Response& response) {
    queue.add(&requests_[response.token], sizeof(OutstandingRequest));
    if (response.command == Request::kRead) queue.add(response.data, response.wire_bytes);
  });
}

void Tma::handle_response(const Response& response, Cycles cycle) {
  const OutstandingRequest request = requests_[response.token];
  const Index index = request.job;
  Job& job = jobs_[index];
  const Byte* const bytes = response.data;
  const bool is_reduction = response.command == Request::kAtomic;
  if (!response.is_ok() || (is_reduction && !reductions_[request.reduction_index].performed)) {
    const std::string cause = response.is_ok()
                                  ? "ignored the reduction"
                                  : "returned " + get_status_name(response.get_status());
    job.fault.emplace(isa::Fault::kBusError,
                      fmt::format("bulk copy request for {} bytes at address {:#x}: memory {}",
                                  request.piece.size, request.piece.address, cause),
                      std::nullopt, request.line % PageTable::kBusAperture);
  }
  --job.responses_due;
  if (request.is_for_map) {
    std::memcpy(job.map.bytes() + request.piece.offset, bytes, request.piece.size);
    awaits_map_ = job.responses_due != 0;
    if (!awaits_map_ && !job.fault) {
      if (maps_.size() == config_.maps) maps_.pop_front();
      maps_.push_back({request.piece.address - request.piece.offset, job.map});
    }
  } else if (job.copy.form().route == isa::BulkForm::kLoad) {
    deposit(job, request.piece, bytes, cycle);
  }
  requests_.give_back(response.token);
  buffers_.release_buffer(response.data);
  if (is_reduction) reductions_.give_back(request.reduction_index);
  end_if_done(index, cycle);
}

void Tma::deposit(const Job& job, const isa::Piece& piece, const Byte* bytes, Cycles cycle) {
  const isa::Deposit deposit = job.copy.deposit(piece, bytes);
  TmaMessage message{TmaMessage::kDeposit, cycle, job.token, &job.copy, {}, &deposit};
  from_sm.send(message);
}

void Tma::end_if_done(Index index, Cycles cycle) {
  const Job& job = jobs_[index];
  if (job.is_queued || job.responses_due != 0) return;
  TmaMessage done{TmaMessage::kDone, cycle, job.token};
  done.fault = job.fault ? &*job.fault : nullptr;
  from_sm.send(done);
  jobs_.give_back(index);
}

}  // namespace gputlm

#include "modules/sm/cluster_interface.h"

#include <algorithm>
#include <utility>

namespace gputlm {
namespace {

bool is_from_l2(const isa::Deposit& deposit) { return deposit.form.route == isa::BulkForm::kLoad; }

}  // namespace

ClusterInterface::ClusterInterface(LoadStoreUnit& load_store_unit, CtaManager& cta_manager,
                                   Ticker& window_ticker, unsigned sm_index)
    : load_store_unit_(load_store_unit),
      cta_manager_(cta_manager),
      window_ticker_(window_ticker),
      sm_index_(sm_index) {}

void ClusterInterface::connect(UnitInitiator<ClusterMessage>& to_network) {
  to_network_ = &to_network;
  to_network.on_message = [this](const ClusterMessage& message) {
    // Senders publish in an order that depends on the window, so their indices break ties.
    incoming_.push(message.cycle << kSenderBits | message.from, message);
    window_ticker_.wake_at(message.cycle);
  };
}

ClusterMessage ClusterInterface::make_message(ClusterMessage::Kind kind, const BlockSlot& sender,
                                              unsigned target_rank, Cycles cycle) const {
  ClusterMessage message{kind, cycle, sm_index_, sender.cluster[target_rank]};
  message.launch = sender.block.launch().id();
  message.block = sender.block.index() - sender.block.rank() + target_rank;
  return message;
}

void ClusterInterface::send(ClusterMessage& message) {
  if (to_network_ == nullptr)
    throw SimulationError(
        "a block sends to its cluster, but there is no cluster network: cluster.max_blocks is 1");
  to_network_->send(message);
  has_unpublished_messages_ = true;
}

void ClusterInterface::publish(Cycles end) {
  if (!std::exchange(has_unpublished_messages_, false)) return;
  ClusterMessage message{ClusterMessage::kPublish, end};
  to_network_->send(message);
}

Cycles ClusterInterface::access_remote_shared(WarpSlot& slot, const isa::WarpAccess& access,
                                              Cycles cycle) {
  ClusterMessage request = make_message(ClusterMessage::kAccess, *slot.block, access.rank, cycle);
  request.token = remote_accesses_.take();
  RemoteAccess& remote = remote_accesses_[request.token];
  remote.access = access;
  remote.access.space = isa::Space::kShared;
  remote.destination = access.destination;
  remote.slot = &slot;
  auto row = remote.buffer.begin();
  const unsigned data_word_count = access.op->sources.size() - 2;
  for (unsigned word = 0; word < data_word_count; ++word, ++row) {
    std::copy_n(access.data[word], access.width, row->begin());
    remote.access.data[word] = row->data();
  }
  for (unsigned word = 0; word < access.op->results.size(); ++word, ++row)
    remote.access.destination.rows[word] = row->data();
  request.access = &remote.access;
  request.bytes = data_word_count != 0 ? count_bits(access.lanes) * access.size() : 0;
  send(request);
  if (data_word_count != 0) writes_done_at_ = request.cycle;
  ++slot.block->outstanding_access_count;
  return request.started_at;
}

void ClusterInterface::deposit_to_ranks(BlockSlot& block, std::uint64_t ranks,
                                        const isa::Deposit& deposit, Cycles cycle) {
  const auto kind = is_from_l2(deposit) ? ClusterMessage::kMulticast : ClusterMessage::kDeposit;
  const std::uint64_t own_rank = bit(block.block.rank());
  for (const unsigned rank : SetBits(ranks & ~own_rank)) {
    ClusterMessage message = make_message(kind, block, rank, cycle);
    message.bytes = deposit.size;
    message.deposit = deposit;
    send(message);
  }
  if ((ranks & own_rank) != 0) apply_deposit(block, deposit, cycle);
}

/// Data from the L2 is written as a fill is, without using the L1's pipeline.
void ClusterInterface::apply_deposit(BlockSlot& block, const isa::Deposit& deposit, Cycles cycle) {
  const Bytes pipeline_bytes = is_from_l2(deposit) ? 0 : deposit.size;
  deposit.apply(load_store_unit_.access_shared_bulk(block, pipeline_bytes, cycle).shared);
}

void ClusterInterface::send_barrier_arrival(BlockSlot& block, Cycles cycle) {
  const std::optional<std::uint32_t> arrival_count = block.block.take_cluster_arrivals();
  if (!arrival_count) return;
  const unsigned block_count = block.block.launch().blocks_per_cluster();
  if (block_count == 1)
    return cta_manager_.release_barrier(block, block.block.hear(0, *arrival_count), cycle);
  for (unsigned rank = 0; rank < block_count; ++rank) {
    ClusterMessage message = make_message(ClusterMessage::kArrival, block, rank, cycle);
    message.rank = block.block.rank();
    message.count = *arrival_count;
    send(message);
  }
}

void ClusterInterface::handle_message(const ClusterMessage& message, Cycles cycle) {
  if (message.kind == ClusterMessage::kAnswer) return complete_access(message, cycle);
  BlockSlot* const block = cta_manager_.find_block(message.launch, message.block);
  if (message.kind == ClusterMessage::kAccess) return serve_access(message, block, cycle);
  if (block == nullptr) return;
  if (message.kind == ClusterMessage::kArrival)
    return cta_manager_.release_barrier(*block, block->block.hear(message.rank, message.count),
                                        cycle);
  block->block.note_progress();
  apply_deposit(*block, message.deposit, cycle);
}

/// `block` is null if the target has retired.
void ClusterInterface::serve_access(const ClusterMessage& request, const BlockSlot* block,
                                    Cycles cycle) {
  const isa::WarpAccess& access = *request.access;
  ClusterMessage response{ClusterMessage::kAnswer, cycle, sm_index_, request.from};
  response.token = request.token;
  response.has_ended = block == nullptr;
  if (block != nullptr)
    response.cycle = load_store_unit_.access_shared(*block, access, cycle).done_at;
  response.bytes = access.op->writes.empty() ? 0 : count_bits(access.lanes) * access.size();
  send(response);
}

/// A write to a block that has retired is dropped, and a read is a fault.
void ClusterInterface::complete_access(const ClusterMessage& response, Cycles cycle) {
  const RemoteAccess& remote = remote_accesses_[response.token];
  const isa::MicroOp& op = *remote.access.op;
  WarpSlot& slot = *remote.slot;
  if (!op.writes.empty()) {
    const bool is_mbarrier_arrival =
        op.opcode == isa::Opcode::kAtomic && op.as<isa::AtomicOp>() >= isa::AtomicOp::kArrive;
    if (response.has_ended && !is_mbarrier_arrival) {
      const isa::Fault fault = isa::access_fault(isa::Fault::kIllegalAddress, remote.access,
                                                 lowest_bit(remote.access.lanes),
                                                 "is in a block of the cluster that has ended");
      cta_manager_.report_fault(slot, op, fault, cycle);
    }
    for (unsigned word = 0; word < op.results.size(); ++word) {
      for (const unsigned lane : SetBits(remote.access.lanes))
        remote.destination.rows[word][lane] = remote.access.destination.rows[word][lane];
    }
    slot.subcore->complete_result_part(slot, op, {cycle, Stall::kGlobalMemory});
  }
  remote_accesses_.give_back(response.token);
  cta_manager_.end_access(*slot.block, cycle);
}

}  // namespace gputlm

#include "modules/sm/load_store_unit.h"

#include <fmt/core.h>

#include <algorithm>

namespace gputlm {

LoadStoreUnit::LoadStoreUnit(UnitInitiator<L1Message>& to_l1, SubCoreGroup& group,
                             ReportQueue& reports, Ticker& window_ticker, unsigned sm_index)
    : to_l1_(to_l1),
      group_(group),
      sm_index_(sm_index),
      reports_(reports),
      window_ticker_(window_ticker) {
  to_l1.on_message = [this](const L1Message& message) { on_message(message); };
}

LoadStoreUnit::ClientId LoadStoreUnit::add_client(Client& client) {
  clients_.push_back(&client);
  return clients_.size() - 1;
}

inline void LoadStoreUnit::on_message(const L1Message& message) {
  switch (message.kind) {
    case L1Message::kCompleted: {
      const auto token = bit_cast<Token>(message.token);
      return clients_[token.client]->on_access_completed(token.warp_slot, token.tag, message);
    }
    case L1Message::kEvent: return on_cache_event(*message.event);
    case L1Message::kFailed:
      return reports_.push_fault(
          {isa::Fault::kBusError,
           fmt::format("in SM {}: memory answered an access with an error", sm_index_),
           std::nullopt, message.token},
          message.cycle);
    default:
      next_event_ = std::min(next_event_, message.cycle);
      window_ticker_.wake_at(message.cycle);
  }
}

void LoadStoreUnit::set_blocked(bool is_blocked, Cycles cycle) {
  is_blocked_ = is_blocked;
  for (const auto& subcore : group_.subcores) subcore->set_l1_blocked(is_blocked, cycle);
  if (is_blocked) return;
  for (Client* client : clients_) client->on_l1_unblocked(cycle);
}

L1Message LoadStoreUnit::access_shared(const BlockSlot& block, const isa::WarpAccess& access,
                                       Cycles cycle) {
  L1Message message{L1Message::kAccess, cycle, &access, block.shared_bytes, block.index};
  send(message);
  return message;
}

L1Message LoadStoreUnit::access_shared_bulk(const BlockSlot& block, Bytes bytes, Cycles cycle) {
  L1Message message{L1Message::kBulk, cycle, nullptr, block.shared_bytes, block.index};
  message.bulk_bytes = bytes;
  send(message);
  if (message.shared == nullptr && block.shared_bytes != 0)
    throw SimulationError(fmt::format(
        "SM {}: wgmma and bulk copies need an L1 that answers L1Message::kBulk with `shared`",
        sm_index_));
  return message;
}

void LoadStoreUnit::advance(Cycles cycle) {
  L1Message message{L1Message::kAdvance, cycle};
  send(message);
}

void LoadStoreUnit::publish(Cycles end) {
  L1Message message{L1Message::kPublish, end};
  to_l1_.send(message);
}

}  // namespace gputlm

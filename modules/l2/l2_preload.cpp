// The software prefetching of an L2 slice. It changes no result.
#include "modules/l2/l2_slice.h"

namespace gputlm {
namespace {

/// The positions in a queue that lie between two steps.
constexpr std::size_t kStepDistance = 2;

}  // namespace

void L2Slice::list_fixed_state(PreloadQueue& queue) const {
  from_crossbar.list_fixed_state(queue);
  to_memory.list_fixed_state(queue);
  queue.add_members(ticker_, stats_);
  if (const RecordInitiator* crossbar = from_crossbar.get_record_initiator())
    crossbar->list_fixed_state(queue);
  for (const UnitInitiator<ReplicaMessage>* socket : partner_sockets_) {
    if (socket != nullptr) socket->list_fixed_state(queue);
  }
  for (const auto& [partition, socket] : from_partners) socket.list_fixed_state(queue);
}

void L2Slice::preload_window(unsigned level, PreloadQueue& queue) const {
  const TimedQueue<Request>& requests = from_crossbar.get_requests();
  const TimedQueue<Response>& fills = to_memory.responses;
  if (level == 0) {
    for (std::size_t i = 0; i < std::min(requests.size(), 3 * kStepDistance + 1); ++i)
      queue.add(requests.get_address(i));
    for (std::size_t i = 0; i < 2 && config_.queue + i < requests.size(); ++i)
      queue.add(requests.get_address(config_.queue + i));
    for (std::size_t i = 0; i < std::min(fills.size(), 4 * kStepDistance + 1); ++i)
      queue.add(fills.get_address(i));
    const auto add_ends = [&queue](const auto& records) {
      for (const std::size_t index : {std::size_t{0}, records.size(), records.size() + 2})
        queue.add(records.get_address(index));
    };
    add_ends(fills);
    add_ends(delayed_responses_);
    if (const RecordInitiator* crossbar = from_crossbar.get_record_initiator()) {
      add_ends(crossbar->responses);
      add_ends(crossbar->credits);
    }
    queue.add(targets_.get_free_list_top());
    return writebacks_.preload_writes(queue);
  }
  for (std::size_t i = 0; i < (level == 1 ? 2 : 1) * kStepDistance; ++i)
    level == 1 ? preload_request_sets(i) : preload_request_ways(i);
  for (std::size_t i = 0; i < (level == 1 ? 3 : 2) * kStepDistance; ++i)
    level == 1 ? preload_fill_target(i) : preload_fill_replica(i, false);
}

/// Both ends of the copy that serves `request`.
inline void L2Slice::preload_data(const Request& request) const {
  const Bytes size = std::min<Bytes>(request.size, kLineBytes);
  if (const MemoryStorage* storage = to_memory.get_target_storage())
    storage->preload_bytes(request.address, size);
  preload_range(request.data, request.data + size);
}

void L2Slice::preload_next_requests() const {
  preload(from_crossbar.get_requests().get_address(3 * kStepDistance));
  preload_request_sets(2 * kStepDistance - 1);
  preload_request_ways(kStepDistance - 1);
}

void L2Slice::preload_next_fills() const {
  preload(to_memory.responses.get_address(4 * kStepDistance));
  preload_fill_target(3 * kStepDistance - 1);
  preload_fill_replica(2 * kStepDistance - 1, false);
  preload_fill_replica(kStepDistance - 1, true);
}

void L2Slice::preload_request_sets(std::size_t index) const {
  if (index >= from_crossbar.get_requests().size()) return;
  const Request& request = from_crossbar.get_requests()[index];
  lines_.preload_set(line_of(request.address));
  if (request.atomic != nullptr) preload(request.atomic);  // It aliases byte_enables.
  if (request.modifies_memory()) preload_data(request);
  preload_replica(request, false);
}

void L2Slice::preload_request_ways(std::size_t index) const {
  if (index >= from_crossbar.get_requests().size()) return;
  const Request& request = from_crossbar.get_requests()[index];
  const bool is_hit = lines_.preload_way(line_of(request.address)).second;
  if (is_hit && !request.modifies_memory()) {
    preload_data(request);
    preload_replica(request, true);
  }
  if (request.command == Request::kAtomic) request.atomic->preload_operands();
}

inline void L2Slice::preload_fill_target(std::size_t index) const {
  const TimedQueue<Response>& fills = to_memory.responses;
  if (index >= fills.size() || fills[index].command != Request::kRead) return;
  preload(lines_.get_tag_address(get_fetch_slot(fills[index])));
  preload(&targets_[get_fetch_target(fills[index])]);
}

inline void L2Slice::preload_fill_replica(std::size_t index, bool has_set) const {
  const TimedQueue<Response>& fills = to_memory.responses;
  if (index >= fills.size() || fills[index].command != Request::kRead) return;
  const Request& request = targets_[get_fetch_target(fills[index])].request;
  if (!has_set) preload_data(request);
  preload_replica(request, has_set);
}

/// The set of the replica that `request` would look for, or with `has_set` its way.
inline void L2Slice::preload_replica(const Request& request, bool has_set) const {
  if (request.modifies_memory()) return;
  const std::optional<unsigned> partition = replicas_.find_replica_partition(request.origin);
  if (!partition || partner_lines_[*partition] == nullptr) return;
  const Address replica = replicas_.get_replica_address(line_of(request.address));
  has_set ? (void)partner_lines_[*partition]->preload_way(replica)
          : partner_lines_[*partition]->preload_set(replica);
}

}  // namespace gputlm

#include "platforms/runtime/nccl/schedule.h"

#include <algorithm>
#include <numeric>

namespace gputlm::nccl {
namespace {

constexpr Bytes kChunkAlignment = 512;
/// Ranks tried in the search for one ring.
constexpr unsigned kSearchEffort = 20'000;

unsigned position_of(Rank rank, const Ring& ring) {
  return std::find(ring.begin(), ring.end(), rank) - ring.begin();
}

/// Each step but the first receives from the rank before, and each but the last sends on.
Steps linked(Steps steps, const Ring& ring, unsigned position) {
  for (std::size_t i = 1; i < steps.size(); ++i) {
    steps[i - 1].to = ring[(position + 1) % ring.size()];
    steps[i].from = ring[(position + ring.size() - 1) % ring.size()];
  }
  return steps;
}

/// Broadcast and reduce pass along the ring once, from the root or towards it.
Step chain_step(const Message& message, const Ring& ring, unsigned position) {
  const unsigned ranks = ring.size();
  const bool reduces = message.operation == Operation::kReduce;
  const unsigned head = position_of(message.other, ring) + (reduces ? 1 : 0);
  const unsigned hops = (position + 2 * ranks - head) % ranks;
  Step step{message.size};
  step.completes = hops + 1 == ranks;
  if (reduces || hops == 0) step.source = message.source;
  if (!reduces || step.completes) step.destination = message.destination;
  if (hops != 0) step.from = ring[(position + ranks - 1) % ranks];
  if (!step.completes) step.to = ring[(position + 1) % ranks];
  return step;
}

/// Takes the neighbour with the most links left first, which keeps later rings possible.
bool extend(Ring& ring, const std::vector<std::vector<unsigned>>& links, unsigned& effort) {
  const std::vector<unsigned>& onward = links[ring.back()];
  if (ring.size() == links.size()) return onward[ring.front()] != 0;
  Ring candidates(links.size());
  std::iota(candidates.begin(), candidates.end(), 0);
  std::stable_sort(candidates.begin(), candidates.end(),
                   [&](Rank a, Rank b) { return onward[a] > onward[b]; });
  for (const Rank next : candidates) {
    if (onward[next] == 0 || effort == 0) break;
    if (position_of(next, ring) != ring.size()) continue;
    --effort;
    ring.push_back(next);
    if (extend(ring, links, effort)) return true;
    ring.pop_back();
  }
  return false;
}

}  // namespace

Bytes chunk_size(const Message& message, unsigned ranks) {
  return message.operation == Operation::kAllReduce
             ? round_up(ceil_div(message.size, ranks), kChunkAlignment)
             : message.size;
}

Steps ring_steps(const Message& message, const Ring& ring, Rank rank) {
  const unsigned ranks = ring.size();
  const unsigned position = position_of(rank, ring);
  const Operation operation = message.operation;
  if (operation == Operation::kBroadcast || operation == Operation::kReduce)
    return {chain_step(message, ring, position)};

  // A chunk is reduced as it goes round to its owner, and gathered as it goes round from there.
  // Step n - 1 is the owner's, so reduce-scatter is the first half and all-gather the second.
  const Bytes chunk = chunk_size(message, ranks);
  const Bytes whole = operation == Operation::kAllReduce ? message.size : chunk * ranks;
  Steps steps;
  const unsigned first = operation == Operation::kAllGather ? ranks - 1 : 0;
  const unsigned end = operation == Operation::kReduceScatter ? ranks : 2 * ranks - 1;
  for (unsigned index = first; index < end; ++index) {
    const Bytes offset = chunk * ring[(position + 2 * ranks - 1 - index) % ranks];
    Step& step = steps.emplace_back(Step{std::min(chunk, whole - std::min(whole, offset))});
    step.completes = index == ranks - 1;
    if (index < ranks)
      step.source = message.source + (operation == Operation::kAllGather ? 0 : offset);
    if (index >= ranks - 1)
      step.destination =
          message.destination + (operation == Operation::kReduceScatter ? 0 : offset);
  }
  return linked(std::move(steps), ring, position);
}

Steps tree_steps(const Message& message, const Ring& order, Rank rank) {
  const unsigned position = position_of(rank, order);
  Ring children;
  for (const unsigned child : {2 * position + 1, 2 * position + 2}) {
    if (child < order.size()) children.push_back(order[child]);
  }
  // Up: the destination holds the sum so far.
  Steps steps{{message.size, message.source, message.destination}};
  if (!children.empty()) steps[0].from = children[0];
  if (children.size() == 2)
    steps.push_back(
        {message.size, message.destination, message.destination, children[1], std::nullopt, false});
  if (position == 0) {
    steps.back().completes = true;
  } else {
    steps.back().destination = 0;
    steps.back().to = order[(position - 1) / 2];
    steps.push_back({message.size, 0, message.destination, steps.back().to});
  }
  // Down: the step that has the result serves one child, and one more serves the other.
  if (!children.empty()) steps.back().to = children[0];
  if (children.size() == 2)
    steps.push_back({message.size, message.destination, 0, std::nullopt, children[1], false});
  return steps;
}

std::vector<Ring> find_rings(std::vector<std::vector<unsigned>> links, unsigned most) {
  std::vector<Ring> rings;
  while (rings.size() < most) {
    Ring ring{0};
    unsigned effort = kSearchEffort;
    if (!extend(ring, links, effort)) break;
    for (std::size_t i = 0; i < ring.size(); ++i) --links[ring[i]][ring[(i + 1) % ring.size()]];
    rings.push_back(std::move(ring));
  }
  return rings;
}

}  // namespace gputlm::nccl

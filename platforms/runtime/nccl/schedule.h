// The algorithms: what each rank does with each slice of a message, step by step.
#pragma once

#include <optional>
#include <vector>

#include "modules/common/types.h"

namespace gputlm::nccl {

using Rank = unsigned;
/// Ranks in the order in which each sends to the next.
using Ring = std::vector<Rank>;

enum class Operation {
  kAllReduce,
  kAllGather,
  kReduceScatter,
  kBroadcast,
  kReduce,
  kSend,
  kReceive
};

/// One rank's part in an operation.
struct Message {
  Operation operation;
  Address source;
  Address destination;
  Bytes size;      // For all-gather and reduce-scatter, of one rank's share.
  Rank other = 0;  // The root, or the peer.
};

/// Combines what it reads with what it receives, then writes and sends the result. Any may be
/// absent.
struct Step {
  Bytes size;
  Address source = 0;
  Address destination = 0;
  std::optional<Rank> from = std::nullopt;
  std::optional<Rank> to = std::nullopt;
  bool reads_input = true;  // The source is the program's, and not a partial result.
  bool completes = false;   // The result now holds the part of every rank.
};
using Steps = std::vector<Step>;

Steps ring_steps(const Message& message, const Ring& ring, Rank rank);
/// All-reduce up and down a binary tree, whose nodes in breadth-first order are `order`.
Steps tree_steps(const Message& message, const Ring& order, Rank rank);

/// The most that a step of the ring's moves.
Bytes chunk_size(const Message& message, unsigned ranks);

/// Rings through all ranks that together use as many of the links as could be found.
/// `links[a][b]` counts those from a to b. The result is empty if they hold no ring.
std::vector<Ring> find_rings(std::vector<std::vector<unsigned>> links, unsigned most);

}  // namespace gputlm::nccl

#pragma once

#include <map>
#include <memory>
#include <tuple>

#include "platforms/runtime/driver/driver.h"
#include "platforms/runtime/nccl/communicator_config.h"
#include "platforms/runtime/nccl/kernel.h"
#include "platforms/runtime/nccl/schedule.h"

namespace gputlm {
class Topology;
namespace cuda {
class Runtime;
}
}  // namespace gputlm

namespace gputlm::nccl {

/// How elements are combined, with what multiplies each for Arithmetic::kScaledSum.
struct Reduction {
  Arithmetic arithmetic{};
  std::uint64_t scalar = 0;
  bool scalar_is_address = false;
};

/// What the ranks of a communicator share: their rings, and the connections between them. It turns
/// each rank's part in an operation into launches.
class Clique {
 public:
  /// `gpus` is indexed by rank. Unless `shared_parent` is null, the clique has at most its channel
  /// count, and on each GPU the kernels of both run in submission order.
  Clique(cuda::Runtime& runtime, std::vector<GpuIndex> gpus, const KernelConfig& kernel_config,
         const Clique* shared_parent);

  unsigned size() const { return gpus_.size(); }
  GpuIndex gpu_of(Rank rank) const { return gpus_[rank]; }
  /// False once one of its devices has been reset, which takes its memory.
  bool is_intact() const;
  /// Makes the rank's kernels end as soon as they wait for another rank.
  void abort(Rank rank);
  /// Returns an event that follows all kernels launched so far for `rank`, or null if there are
  /// none. The last reference must be dropped under the runtime's lock.
  std::shared_ptr<const Streams::Event> record_flush_event(Rank rank);
  /// Called once for each rank. The last call waits for all GPUs and frees the connections.
  void release_rank();

  Driver::Launch collective(Rank rank, const Message& message, const Reduction& reduction);
  /// Sends and receives that all make progress together.
  std::vector<Driver::Launch> exchange(Rank rank, const std::vector<Message>& messages);

 private:
  /// Sends and receives have connections of their own, since they are not ordered with collectives.
  enum Use { kCollectives, kExchanges };
  struct Connection {
    plan::Step::End end;
    std::vector<Streams::Event> cleared;
  };
  /// The steps that some blocks run, each on its own channel.
  struct Task {
    Steps steps;
    Bytes part;
    Bytes slice;
  };
  /// Tasks in the order in which their blocks run them.
  using Chain = std::vector<Task>;
  struct Block {
    std::size_t chain;
    unsigned channel;
    std::size_t distance = 0;  // To the peer of a send or receive.
  };
  struct Plan {
    std::string name;
    Use use;
    Reduction reduction{};
    std::vector<Chain> chains{};
    std::vector<Block> blocks{};
  };

  bool was_reset(Rank rank) const;
  void choose_rings(const Topology& topology);
  bool uses_tree(const Message& message) const;
  Bytes slot_bytes(Use use) const;
  Bytes part_of(Bytes chunk, unsigned chunks) const;
  Plan exchange_plan(Rank rank, const std::vector<std::vector<Message>>& queues, std::size_t first,
                     std::size_t end) const;
  const Connection& connect(Rank from, Rank to, Use use);
  plan::Step::End ready_end(Rank from, Rank to, Use use);
  Address allocate(Rank rank, Bytes channel_bytes, Connection& connection);
  std::vector<Byte> encode(Rank rank, const Plan& plan);
  Driver::Launch launch_of(Rank rank, const Plan& plan);

  cuda::Runtime& runtime_;
  Driver& driver_;
  const Config& config_;
  std::vector<GpuIndex> gpus_;
  KernelConfig kernel_config_;
  unsigned released_rank_count_ = 0;
  std::vector<unsigned> resets_;
  std::vector<Ring> rings_;  // Channels take them in turn.
  bool has_even_links_ = true;
  unsigned channels_ = 0;
  std::map<std::tuple<Rank, Rank, Use>, Connection> connections_;
  std::vector<std::shared_ptr<std::optional<Streams::Point>>> sequences_;  // By rank.
};

}  // namespace gputlm::nccl

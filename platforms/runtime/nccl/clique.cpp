#include "platforms/runtime/nccl/clique.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <numeric>

#include "platforms/config/config.h"
#include "platforms/config/topology.h"
#include "platforms/runtime/cuda/module_registry.h"
#include "platforms/runtime/cuda/runtime.h"
#include "platforms/runtime/loader/choice.h"
#include "platforms/runtime/nccl/failure.h"

namespace gputlm::nccl {
namespace {

constexpr unsigned kThreads = 512;
constexpr unsigned kFewestChannels = 4;
constexpr unsigned kMostChannels = 32;
constexpr unsigned kChannelsPerLink = 2;
/// A message too small to give each block this much uses fewer.
constexpr Bytes kLeastShare = 32 * kKiB;
constexpr Bytes kPartAlignment = 512;
/// A chain needs many slices to keep all of its ranks busy.
constexpr Bytes kLeastChainSlice = 32 * kKiB;
constexpr Bytes kMostPlanBytes = 32'760;
constexpr Bytes kPlanSizes[] = {512, 2 * kKiB, 8 * kKiB, kMostPlanBytes};
/// Leaves room in a plan for its blocks.
constexpr std::size_t kMostTasks = 160;

template <typename T>
void put(std::vector<Byte>& bytes, Bytes offset, const T& value) {
  bytes.resize(std::max(bytes.size(), offset + sizeof(value)));
  std::memcpy(&bytes[offset], &value, sizeof(value));
}

/// Kernels are made as they are needed, and load on each device like a program's own.
Driver::Function kernel_for(cuda::Runtime& runtime, const std::string& name, Arithmetic arithmetic,
                            Bytes plan_bytes) {
  static auto& images = *new std::map<std::pair<std::string, Bytes>, cuda::Image*>;
  cuda::Image*& image = images[{name, plan_bytes}];
  if (image == nullptr) {
    image = &runtime.get_modules().register_image([&runtime, name, arithmetic, plan_bytes] {
      return runtime.select_code(code::offer_ptx(
          {kernel_source(name, arithmetic, plan_bytes, runtime.get_config().gpu.isa),
           "[" + name + "]"}));
    });
  }
  return runtime.get_driver().function(runtime.get_modules().get_module(*image), name);
}

}  // namespace

Clique::Clique(cuda::Runtime& runtime, std::vector<GpuIndex> gpus,
               const KernelConfig& kernel_config, const Clique* shared_parent)
    : runtime_(runtime),
      driver_(runtime.get_driver()),
      config_(runtime.get_config()),
      gpus_(std::move(gpus)),
      kernel_config_(kernel_config) {
  for (const GpuIndex gpu : gpus_) {
    if (std::count(gpus_.begin(), gpus_.end(), gpu) > 1)
      throw Failure{ncclInvalidUsage, fmt::format("two ranks of a communicator are on device {}",
                                                  runtime.get_devices().get_ordinal(gpu))};
    resets_.push_back(runtime.get_devices().get_reset_count(gpu));
    sequences_.push_back(std::make_shared<std::optional<Streams::Point>>());
  }
  choose_rings(runtime.get_topology());
  channels_ = std::clamp(channels_, kernel_config.min_channels, kernel_config.max_channels);
  if (shared_parent != nullptr) {
    channels_ = std::min(channels_, shared_parent->channels_);
    const std::vector<GpuIndex>& parent_gpus = shared_parent->gpus_;
    for (Rank rank = 0; rank < size(); ++rank) {
      const auto parent_gpu = std::find(parent_gpus.begin(), parent_gpus.end(), gpus_[rank]);
      sequences_[rank] = shared_parent->sequences_[parent_gpu - parent_gpus.begin()];
    }
  }
  // So that the first collective takes no longer than the rest. Sends and receives connect when
  // they occur.
  const Message least{Operation::kAllReduce, 0, 0, 1};
  for (const Ring& ring : rings_) {
    for (Rank rank = 0; rank < size(); ++rank) {
      Steps steps = uses_tree(least) ? tree_steps(least, ring, rank) : Steps();
      steps.push_back(ring_steps(least, ring, rank).front());
      for (const Step& step : steps) {
        if (step.to) connect(rank, *step.to, kCollectives);
      }
    }
  }
}

void Clique::choose_rings(const Topology& topology) {
  std::vector<std::vector<unsigned>> links(size(), std::vector<unsigned>(size()));
  unsigned fewest = ~0U;
  unsigned most = 0;
  for (Rank from = 0; from < size(); ++from) {
    for (Rank to = 0; to < size(); ++to) {
      if (from == to) continue;
      links[from][to] = topology.nvlinks_between(gpus_[from], gpus_[to]);
      fewest = std::min(fewest, links[from][to]);
      most = std::max(most, links[from][to]);
    }
  }
  has_even_links_ = fewest != 0 || most == 0;
  if (config_.system.kind() == SystemConfig::kNvLink)
    rings_ = find_rings(
        links, std::min<Bytes>(kMostChannels, kMostPlanBytes / (3 * size() * sizeof(plan::Step))));
  const unsigned links_used = !rings_.empty() ? rings_.size()
                              : size() > 1    ? fewest
                                              : config_.nvlink.ports;
  channels_ = config_.nccl.channels != 0
                  ? config_.nccl.channels
                  : std::clamp(kChannelsPerLink * links_used, kFewestChannels, kMostChannels);
  if (!rings_.empty()) return;

  // Behind switches one ring uses every link. Going to the nearest GPU next crosses each tier
  // least.
  Ring ring(size());
  std::iota(ring.begin(), ring.end(), 0);
  std::sort(ring.begin(), ring.end(), [this](Rank a, Rank b) { return gpus_[a] < gpus_[b]; });
  for (auto last = ring.begin(); last + 1 != ring.end(); ++last) {
    const auto distance = [&](Rank rank) {
      const Node from{Node::kGpu, gpus_[*last]};
      const Node to{Node::kGpu, gpus_[rank]};
      const unsigned over_nvlink = topology.nvlink().distance(from, to);
      return std::pair(over_nvlink == 0,
                       over_nvlink != 0 ? over_nvlink : topology.pcie().distance(from, to));
    };
    const auto nearest = std::min_element(
        last + 1, ring.end(), [&](Rank a, Rank b) { return distance(a) < distance(b); });
    std::rotate(last + 1, nearest, nearest + 1);
  }
  rings_ = {ring};
}

/// Whether the rank's GPU has been reset since the clique was created.
bool Clique::was_reset(Rank rank) const {
  return runtime_.get_devices().get_reset_count(gpus_[rank]) != resets_[rank];
}

bool Clique::is_intact() const {
  for (Rank rank = 0; rank < size(); ++rank) {
    if (was_reset(rank)) return false;
  }
  return true;
}

void Clique::abort(Rank rank) {
  if (!is_intact()) return;
  const StreamId stream = driver_.streams.create(false, 0, gpus_[rank]);
  const auto mark = [&](Address counts, Bytes stride) {
    driver_.memory.fill(stream, {counts + connection::kAborted, stride}, 1, sizeof(Word),
                        channels_);
  };
  driver_.streams.free_of_charge([&] {
    for (const auto& [key, connection] : connections_) {
      const auto [from, to, use] = key;
      if (from == rank) mark(connection.end.sender_counts, connection::kCountsBytes);
      if (to == rank) mark(connection.end.inbox, connection::inbox_bytes(slot_bytes(use)));
    }
  });
  driver_.streams.destroy(stream);
}

std::shared_ptr<const Streams::Event> Clique::record_flush_event(Rank rank) {
  if (!*sequences_[rank] || was_reset(rank)) return nullptr;
  Streams& streams = driver_.streams;
  const StreamId stream = streams.create(false, 0, gpus_[rank]);
  streams.wait_in(stream, **sequences_[rank]);
  const Streams::Event event = streams.mark(stream);
  streams.destroy(stream);
  return {new Streams::Event(event), [&streams](const Streams::Event* unreferenced) {
            streams.forget(*unreferenced);
            delete unreferenced;
          }};
}

void Clique::release_rank() {
  if (++released_rank_count_ < size() || connections_.empty()) return;
  for (const GpuIndex gpu : gpus_) driver_.streams.synchronize_gpu(gpu);
  const auto free = [this](Rank rank, Address address, Rank peer) {
    if (!was_reset(rank)) driver_.memory.free(address);
    driver_.memory.close_peer(gpus_[rank], gpus_[peer]);
  };
  for (const auto& [key, connection] : std::exchange(connections_, {})) {
    const auto [from, to, use] = key;
    free(to, connection.end.inbox, from);
    free(from, connection.end.sender_counts, to);
    for (const Streams::Event& event : connection.cleared) driver_.streams.forget(event);
  }
}

Bytes Clique::slot_bytes(Use use) const {
  return use == kCollectives ? config_.nccl.slice : config_.nccl.slice / 4;
}

/// What one block takes of each of a message's `chunks` chunks.
Bytes Clique::part_of(Bytes chunk, unsigned chunks) const {
  return round_up(std::max(ceil_div(chunk, channels_), kLeastShare / chunks), kPartAlignment);
}

bool Clique::uses_tree(const Message& message) const {
  const auto algorithm = kernel_config_.algorithm != NcclConfig::kAuto
                             ? kernel_config_.algorithm
                             : static_cast<NcclConfig::Algorithm>(config_.nccl.algorithm.value());
  if (message.operation != Operation::kAllReduce || algorithm == NcclConfig::kRing) return false;
  // With few ranks the ring has no more hops; with uneven links the tree would use slow ones.
  return algorithm == NcclConfig::kTree ||
         (size() > 4 && has_even_links_ && message.size <= config_.nccl.tree_limit);
}

Driver::Launch Clique::collective(Rank rank, const Message& message, const Reduction& reduction) {
  constexpr const char* kNames[] = {"all_reduce", "all_gather", "reduce_scatter", "broadcast",
                                    "reduce"};
  const bool tree = uses_tree(message);
  const bool is_chain = message.operation >= Operation::kBroadcast;
  const Bytes chunk = tree ? message.size : chunk_size(message, size());
  const Bytes part = part_of(chunk, tree || is_chain ? 1 : size());
  const Bytes slot = slot_bytes(kCollectives);
  const Bytes slice =
      is_chain ? std::min(slot,
                          std::max(round_up(part / (8 * size()), kPartAlignment), kLeastChainSlice))
               : slot;
  Plan plan{fmt::format("nccl_{}_{}", kNames[static_cast<int>(message.operation)],
                        tree ? "tree" : "ring"),
            kCollectives, reduction};
  for (unsigned channel = 0; channel * part < chunk; ++channel) {
    if (channel < rings_.size())
      plan.chains.push_back(
          {{(tree ? tree_steps : ring_steps)(message, rings_[channel], rank), part, slice}});
    plan.blocks.push_back({channel % rings_.size(), channel});
  }
  return launch_of(rank, plan);
}

std::vector<Driver::Launch> Clique::exchange(Rank rank, const std::vector<Message>& messages) {
  // Queue 2d sends to the rank d further on, and queue 2d + 1 receives from the one d before.
  // Blocks start in that order, so the ones that are resident always include both ends of some
  // message.
  std::vector<std::vector<Message>> queues(2 * size());
  for (const Message& message : messages) {
    const bool sends = message.operation == Operation::kSend;
    const unsigned distance =
        (size() + (sends ? message.other - rank : rank - message.other)) % size();
    queues[2 * distance + (sends ? 0 : 1)].push_back(message);
  }
  const auto same_size = [](const Message& a, const Message& b) { return a.size == b.size; };
  if (!std::equal(queues[0].begin(), queues[0].end(), queues[1].begin(), queues[1].end(),
                  same_size))
    throw Failure{ncclInvalidUsage,
                  fmt::format("rank {} has {} sends to itself and {} receives from itself in one "
                              "group; expected equal counts and sizes",
                              rank, queues[0].size(), queues[1].size())};
  for (std::size_t i = 0; i < queues[0].size(); ++i)
    queues[0][i].destination = queues[1][i].destination;
  queues[1].clear();

  std::size_t longest = 0;
  std::size_t used = 0;
  for (const std::vector<Message>& queue : queues) {
    longest = std::max(longest, queue.size());
    used += queue.empty() ? 0 : 1;
  }
  std::vector<Driver::Launch> launches;
  const std::size_t rounds_at_once = std::max<std::size_t>(kMostTasks / used, 1);
  for (std::size_t round = 0; round < longest; round += rounds_at_once)
    launches.push_back(launch_of(rank, exchange_plan(rank, queues, round, round + rounds_at_once)));
  return launches;
}

/// For the messages from `first` to `end` of each queue.
Clique::Plan Clique::exchange_plan(Rank rank, const std::vector<std::vector<Message>>& queues,
                                   std::size_t first, std::size_t end) const {
  Plan plan{"nccl_send_receive", kExchanges};
  for (std::size_t index = 0; index < queues.size(); ++index) {
    const std::size_t chain = plan.chains.size();
    Bytes channels = 0;
    for (std::size_t i = first; i < std::min(end, queues[index].size()); ++i) {
      const Message& message = queues[index][i];
      Step step{message.size, message.source, message.destination};
      if (message.other != rank)
        (message.operation == Operation::kSend ? step.to : step.from) = message.other;
      plan.chains.resize(chain + 1);
      plan.chains[chain].push_back({{step}, part_of(message.size, 1), slot_bytes(kExchanges)});
      channels = std::max(channels, ceil_div(message.size, part_of(message.size, 1)));
    }
    for (unsigned channel = 0; channel < channels; ++channel)
      plan.blocks.push_back({chain, channel, index / 2});
  }
  std::stable_sort(plan.blocks.begin(), plan.blocks.end(), [](const Block& a, const Block& b) {
    return std::pair(a.distance, a.channel) < std::pair(b.distance, b.channel);
  });
  return plan;
}

/// Memory for every channel, with its counts at zero.
Address Clique::allocate(Rank rank, Bytes channel_bytes, Connection& connection) {
  const std::optional<Address> address =
      driver_.memory.allocate(channels_ * channel_bytes, gpus_[rank]);
  if (!address) {
    throw Failure{
        ncclUnhandledCudaError,
        fmt::format(
            "device {} has no room for {} bytes of buffers; see nccl.slice and nccl.channels",
            runtime_.get_devices().get_ordinal(gpus_[rank]), channels_ * channel_bytes)};
  }
  const StreamId stream = driver_.streams.create(false, 0, gpus_[rank]);
  driver_.memory.fill(stream, {*address, channel_bytes}, 0, connection::kCountsBytes, channels_);
  connection.cleared.push_back(driver_.streams.mark(stream));
  driver_.streams.destroy(stream);
  return *address;
}

const Clique::Connection& Clique::connect(Rank from, Rank to, Use use) {
  if (connections_.count({from, to, use}) == 0) {
    Connection made{};
    driver_.streams.free_of_charge([&] {
      made.end = {allocate(to, connection::inbox_bytes(slot_bytes(use)), made),
                  allocate(from, connection::kCountsBytes, made)};
    });
    driver_.memory.open_peer(gpus_[from], gpus_[to]);
    driver_.memory.open_peer(gpus_[to], gpus_[from]);
    connections_.emplace(std::tuple(from, to, use), made);
  }
  return connections_.at({from, to, use});
}

plan::Step::End Clique::ready_end(Rank from, Rank to, Use use) {
  const Connection& connection = connect(from, to, use);
  for (const Streams::Event& event : connection.cleared) {
    if (!driver_.streams.reached(event)) driver_.streams.wait_for(event);
  }
  return connection.end;
}

std::vector<Byte> Clique::encode(Rank rank, const Plan& given) {
  std::vector<Byte> bytes(
      round_up(sizeof(plan::Header) + given.blocks.size() * sizeof(plan::Block), sizeof(Address)));
  put(bytes, 0, plan::Header{given.reduction.scalar, given.reduction.scalar_is_address, size()});
  std::vector<std::uint16_t> first_tasks;
  for (const Chain& chain : given.chains) {
    first_tasks.push_back(bytes.size());
    for (const Task& task : chain) {
      const Word end = bytes.size() + sizeof(plan::Task) + task.steps.size() * sizeof(plan::Step);
      const Bytes longest =
          std::max_element(task.steps.begin(), task.steps.end(), [](const Step& a, const Step& b) {
            return a.size < b.size;
          })->size;
      put(bytes, bytes.size(),
          plan::Task{task.part, longest, static_cast<Word>(task.slice),
                     static_cast<Word>(slot_bytes(given.use)), end,
                     &task != &chain.back() ? end : 0});
      for (const Step& step : task.steps) {
        put(bytes, bytes.size(),
            plan::Step{step.source, step.destination, step.size,
                       step.from ? ready_end(*step.from, rank, given.use) : plan::Step::End{},
                       step.to ? ready_end(rank, *step.to, given.use) : plan::Step::End{},
                       (step.reads_input ? plan::Step::kReadsInput : 0U) |
                           (step.completes ? plan::Step::kCompletes : 0U)});
      }
    }
  }
  for (std::size_t i = 0; i < given.blocks.size(); ++i) {
    put(bytes, sizeof(plan::Header) + i * sizeof(plan::Block),
        plan::Block{first_tasks[given.blocks[i].chain],
                    static_cast<std::uint16_t>(given.blocks[i].channel)});
  }
  return bytes;
}

Driver::Launch Clique::launch_of(Rank rank, const Plan& plan) {
  std::vector<Byte> parameters = encode(rank, plan);
  const Bytes* room =
      std::lower_bound(std::begin(kPlanSizes), std::end(kPlanSizes), parameters.size());
  if (room == std::end(kPlanSizes))
    throw Failure{ncclInvalidUsage,
                  fmt::format("the operation needs {} bytes of kernel parameters; expected at most "
                              "{}, so lower nccl.channels",
                              parameters.size(), kMostPlanBytes)};
  parameters.resize(*room);
  const Arithmetic arithmetic = plan.reduction.arithmetic;
  const auto threads = static_cast<Word>(std::min<std::uint64_t>(
      {kThreads, config_.sm.max_block_threads, config_.sm.max_warps * config_.sm.warp_size / 2}));
  Driver::Launch launch{kernel_for(runtime_, plan.name + arithmetic.suffix(), arithmetic, *room),
                        {{static_cast<Word>(plan.blocks.size())}, {std::max<Word>(threads, 2)}},
                        std::move(parameters),
                        false,
                        sequences_[rank]};
  // As in NCCL, clusters are used only where the GPU has them and they divide the grid.
  const unsigned cluster_size = kernel_config_.cluster_size;
  if (cluster_size > 1 && config_.cluster.exists() && plan.blocks.size() % cluster_size == 0)
    launch.shape.cluster = {cluster_size, 1, 1};
  try {
    driver_.check_launch(launch);
  } catch (const LaunchError& error) {
    throw Failure{ncclUnhandledCudaError, error.what()};
  }
  return launch;
}

}  // namespace gputlm::nccl

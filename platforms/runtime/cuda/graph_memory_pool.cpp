#include "platforms/runtime/cuda/graph_memory_pool.h"

#include <algorithm>
#include <unordered_map>
#include <utility>

#include "platforms/runtime/cuda/api_error.h"

namespace gputlm::cuda {
namespace {

GraphMemory& get_node_memory(const GraphNode& node) {
  const auto* allocation = std::get_if<GraphAllocation>(&node.work);
  return allocation != nullptr ? *allocation->memory : *std::get<GraphFree>(node.work).memory;
}

void require_top_level(const Graph& graph) {
  require_with_message(!graph.is_embedded(), Status::kNotSupported,
                       "cannot add an allocation or free node to graph {}, which is a child graph",
                       graph.id);
}

/// Whether each range of `executable` is allocated after a launch.
std::unordered_map<GraphMemory*, bool> get_states_after_launch(const GraphExecutable& executable) {
  std::unordered_map<GraphMemory*, bool> states;
  executable.graph->for_each_memory_node([&](const GraphNode& node) {
    GraphMemory& memory = get_node_memory(node);
    const bool allocates = node.get_type() == NodeType::kAllocation;
    bool& is_allocated = states.try_emplace(&memory, memory.is_allocated).first->second;
    require_with_message(allocates ? !is_allocated || executable.frees_on_launch() : is_allocated,
                         Status::kInvalidValue,
                         "cannot launch a graph: node {} {} {:#x}, which is {}", node.id,
                         allocates ? "allocates" : "frees", memory.address,
                         allocates ? "still allocated by an earlier launch" : "not allocated");
    is_allocated = allocates;
  });
  return states;
}

}  // namespace

GraphAllocation GraphMemoryPool::make_allocation(Graph& graph,
                                                 const std::vector<Edge>& dependencies, Bytes size,
                                                 GpuIndex gpu, const std::set<GpuIndex>& users) {
  require_top_level(graph);
  std::shared_ptr<GraphMemory> memory =
      graph.memory_layout.take_freed_range(graph, dependencies, size, gpu);
  if (!memory) memory = create_range(graph, size, gpu);
  for (const GpuIndex user : users) {
    if (user != gpu && memory->arena->users.insert(user).second)
      driver_.memory.open_peer(user, gpu);
  }
  return {std::move(memory), size, {}};
}

GraphFree GraphMemoryPool::make_free(Graph& graph, Address address) {
  require_top_level(graph);
  require_with_message(contains(address), Status::kInvalidValue,
                       "a graph cannot free {:#x}, which no allocation node returned", address);
  graph.memory_layout.add_free_node(graph, ranges_.at(address));
  return {ranges_.at(address)};
}

std::shared_ptr<GraphMemory> GraphMemoryPool::create_range(Graph& graph, Bytes size, GpuIndex gpu) {
  require(size <= PageTable::kSpan, Status::kMemoryAllocation);
  if (ranges_.size() >= next_collection_range_count_) collect_garbage();
  const Bytes capacity = round_up(size, DeviceAllocator::kAlignment);
  std::shared_ptr<GraphArena>& open_arena = graph.memory_layout.open_arenas[gpu];
  const Bytes open_bytes = open_arena ? open_arena->size - open_arena->used_bytes : 0;
  const std::shared_ptr<GraphArena> arena =
      capacity <= open_bytes ? open_arena
                             : create_arena(round_up(capacity, PageTable::kPageBytes), gpu);
  const Address address = arena->address + arena->used_bytes;
  arena->used_bytes += capacity;
  if (arena->size - arena->used_bytes > open_bytes) open_arena = arena;
  return ranges_[address] =
             std::make_shared<GraphMemory>(GraphMemory{arena, address, capacity, graph.id});
}

std::shared_ptr<GraphArena> GraphMemoryPool::create_arena(Bytes size, GpuIndex gpu) {
  std::optional<Address> address = driver_.memory.allocate_remappable(size, gpu);
  if (!address) {
    collect_garbage();
    address = driver_.memory.allocate_remappable(size, gpu);
  }
  require(address.has_value(), Status::kMemoryAllocation);
  return arenas_.emplace_back(std::make_shared<GraphArena>(GraphArena{*address, size, gpu}));
}

void GraphMemoryPool::collect_garbage() {
  for (auto entry = ranges_.begin(); entry != ranges_.end();) {
    const bool is_garbage = entry->second.use_count() == 1 && !entry->second->is_allocated;
    entry = is_garbage ? ranges_.erase(entry) : std::next(entry);
  }
  next_collection_range_count_ = 2 * ranges_.size();
  arenas_.remove_if([this](const std::shared_ptr<GraphArena>& arena) {
    if (arena.use_count() != 1 || !are_complete(arena->uses)) return false;
    unmap_arena(*arena);
    driver_.memory.free_remappable(arena->address);
    return true;
  });
}

void GraphMemoryPool::run_launch(StreamId stream, const GraphExecutable& executable,
                                 FunctionRef<void()> submit) {
  if (!executable.graph->has_memory_nodes) return submit();
  const auto states = get_states_after_launch(executable);
  run_with_arenas(stream, *executable.graph, [&] {
    submit();
    // NOLINTNEXTLINE(bugprone-nondeterministic-pointer-iteration-order): the updates commute.
    for (const auto& [memory, is_allocated] : states) {
      if (std::exchange(memory->is_allocated, is_allocated) == is_allocated) continue;
      is_allocated ? ++memory->arena->hold_count : --memory->arena->hold_count;
    }
  });
}

void GraphMemoryPool::map_memory(StreamId stream, const Graph& graph) {
  if (graph.has_memory_nodes) run_with_arenas(stream, graph, [] {});
}

void GraphMemoryPool::run_with_arenas(StreamId stream, const Graph& graph,
                                      FunctionRef<void()> submit) {
  std::vector<std::shared_ptr<GraphArena>> held_arenas;
  const auto release_arenas = [&] {
    const std::shared_ptr<const Streams::Event> end = mark_stream(stream);
    for (const std::shared_ptr<GraphArena>& arena : held_arenas) {
      record_use(*arena, end);
      release_arena(*arena);
    }
  };
  try {
    graph.for_each_memory_node([&](const GraphNode& node) {
      const std::shared_ptr<GraphArena>& arena = get_node_memory(node).arena;
      if (node.get_type() == NodeType::kFree && arena->hold_count == 0) return;  // In an upload.
      acquire_arena(*arena, stream);
      held_arenas.push_back(arena);
    });
    submit();
  } catch (const CudaApiError&) {
    release_arenas();
    throw;
  }
  release_arenas();
}

void GraphMemoryPool::free(Address address, std::optional<StreamId> stream) {
  GraphMemory& memory = *ranges_.at(address);
  require_with_message(std::exchange(memory.is_allocated, false), Status::kInvalidValue,
                       "cannot free the graph allocation at {:#x}, which is not allocated",
                       address);
  if (stream) record_use(*memory.arena, mark_stream(*stream));
  release_arena(*memory.arena);
}

/// Gives `arena` physical memory that the next work of `stream` may use.
void GraphMemoryPool::acquire_arena(GraphArena& arena, StreamId stream) {
  if (arena.hold_count != 0) {
    ++arena.hold_count;
    return;
  }
  const std::shared_ptr<GraphMemoryBlock> block = select_block(arena, stream);
  if (const auto entry = std::exchange(block->cache_entry, std::nullopt))
    cached_blocks_.erase(*entry);
  block->last_holder = &arena;
  arena.hold_count = 1;
  for (const auto& [use_stream, event] : block->uses) {
    if (!driver_.streams.reached(*event)) driver_.streams.wait_in(stream, event->point);
  }
  if (block == arena.block) return;
  wait_for_uses(arena.uses);  // A page table change is not stream-ordered.
  unmap_arena(arena);
  driver_.memory.remap(arena.address, block->pages);
  arena.block = block;
}

void GraphMemoryPool::release_arena(GraphArena& arena) {
  if (--arena.hold_count != 0) return;
  arena.block->uses = arena.uses;
  arena.block->cache_entry = cached_blocks_.insert({{arena.gpu, arena.block->size}, arena.block});
}

/// In order of preference: the arena's own block, an available one, a new one, or one that the
/// launch has to wait for.
std::shared_ptr<GraphMemoryBlock> GraphMemoryPool::select_block(const GraphArena& arena,
                                                                StreamId stream) {
  if (arena.block && arena.block->cache_entry &&
      (arena.block->last_holder == &arena || are_complete(arena.block->uses, stream)))
    return arena.block;
  const auto find_cached = [&](bool accepts_busy) -> std::shared_ptr<GraphMemoryBlock> {
    for (auto entry = cached_blocks_.lower_bound({arena.gpu, arena.size});
         entry != cached_blocks_.end() && entry->first.first == arena.gpu; ++entry) {
      if (accepts_busy || are_complete(entry->second->uses, stream)) return entry->second;
    }
    return nullptr;
  };
  std::shared_ptr<GraphMemoryBlock> block = find_cached(false);
  if (!block) block = create_block(arena.size, arena.gpu);
  if (!block && trim(arena.gpu) != 0) block = create_block(arena.size, arena.gpu);
  if (!block) block = find_cached(true);
  if (!block && release_cached_memory(arena.gpu, arena.size))
    block = create_block(arena.size, arena.gpu);
  require_with_message(block != nullptr, Status::kMemoryAllocation,
                       "no room in device memory for {} bytes of a graph's allocation nodes",
                       arena.size);
  return block;
}

/// Returns null if the GPU has no room.
std::shared_ptr<GraphMemoryBlock> GraphMemoryPool::create_block(Bytes size, GpuIndex gpu) {
  std::vector<Address> pages = driver_.memory.allocate_physical_pages(size, gpu);
  if (pages.empty()) return nullptr;
  Statistics& statistics = statistics_[gpu];
  statistics.bytes += size;
  statistics.peak_used_bytes = std::max(statistics.peak_used_bytes, statistics.bytes);
  statistics.peak_reserved_bytes = std::max(statistics.peak_reserved_bytes, statistics.bytes);
  return std::make_shared<GraphMemoryBlock>(GraphMemoryBlock{std::move(pages), size});
}

void GraphMemoryPool::unmap_arena(GraphArena& arena) {
  if (arena.block) driver_.memory.remap(arena.address, {});
  arena.block = nullptr;
}

Bytes GraphMemoryPool::trim(GpuIndex gpu) {
  const auto is_idle = [this](const GraphMemoryBlock& block) {
    return block.cache_entry && are_complete(block.uses);
  };
  std::vector<std::shared_ptr<GraphMemoryBlock>> blocks;
  for (const auto& [key, block] : cached_blocks_) {
    if (key.first == gpu && is_idle(*block)) blocks.push_back(block);
  }
  const std::set<std::shared_ptr<GraphMemoryBlock>> selected(blocks.begin(), blocks.end());
  for (const std::shared_ptr<GraphArena>& arena : arenas_) {
    if (selected.count(arena->block) != 0) unmap_arena(*arena);
  }
  Bytes size = 0;
  for (const std::shared_ptr<GraphMemoryBlock>& block : blocks) {
    cached_blocks_.erase(*block->cache_entry);
    driver_.memory.free_physical_pages(block->pages, gpu);
    size += block->size;
  }
  statistics_[gpu].bytes -= size;
  collect_garbage();
  return size;
}

bool GraphMemoryPool::release_cached_memory(GpuIndex gpu, Bytes size) {
  if (driver_.memory.device(gpu).free_bytes() + statistics_[gpu].bytes < size)
    return trim(gpu) != 0;
  std::vector<MemoryUses> pending_uses;
  for (const auto& [key, block] : cached_blocks_) {
    if (key.first == gpu) pending_uses.push_back(block->uses);
  }
  for (MemoryUses& uses : pending_uses) wait_for_uses(std::move(uses));
  return trim(gpu) != 0;
}

std::shared_ptr<const Streams::Event> GraphMemoryPool::mark_stream(StreamId stream) {
  driver_.streams.begin_of_next(stream);
  return {new Streams::Event(driver_.streams.mark(stream)), [this](const Streams::Event* event) {
            driver_.streams.forget(*event);
            delete event;
          }};
}

void GraphMemoryPool::record_use(GraphArena& arena,
                                 const std::shared_ptr<const Streams::Event>& event) const {
  for (auto entry = arena.uses.begin(); entry != arena.uses.end();)
    entry = driver_.streams.reached(*entry->second) ? arena.uses.erase(entry) : std::next(entry);
  arena.uses[event->point.stream] = event;
}

/// `uses` is a copy, since other threads may make calls during the wait.
void GraphMemoryPool::wait_for_uses(
    MemoryUses uses) {  // NOLINT(performance-unnecessary-value-param)
  if (!are_complete(uses)) driver_.streams.wait_until([&] { return are_complete(uses); });
}

bool GraphMemoryPool::are_complete(const MemoryUses& uses, std::optional<StreamId> stream) const {
  return std::all_of(uses.begin(), uses.end(), [&](const auto& use) {
    return use.first == stream || driver_.streams.reached(*use.second);
  });
}

}  // namespace gputlm::cuda

// What can be put in a stream or a graph.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <thread>
#include <variant>
#include <vector>

#include "platforms/runtime/cuda/abi.h"
#include "platforms/runtime/cuda/allocation_table.h"
#include "platforms/runtime/cuda/graph_abi.h"
#include "platforms/runtime/cuda/launch_attributes.h"

namespace gputlm::cuda {

/// Rows of `size` bytes, in slices.
struct Box {
  Bytes size;
  std::uint64_t rows = 1;
  std::uint64_t slices = 1;

  bool is_empty() const { return size == 0 || rows == 0 || slices == 0; }
};
struct Corner {
  Memory::Rows rows;
  Bytes slice_pitch = 0;
};

struct KernelLaunch {
  Driver::Launch launch;
  LaunchOptions options{};  // A node keeps them when its parameters are replaced.
  // How the program gave the kernel. Both pointers are null for a kernel of NCCL.
  const void* handle = nullptr;
  Context* context = nullptr;
  bool has_packed_arguments = false;  // In `extra`.
};
struct Copy {
  Corner to;
  Corner from;
  Box box;
  CopyKind kind = CopyKind::kDefault;
  // The GPUs that held the operands when the copy was made, or kNoGpu for host memory.
  GpuIndex to_gpu = Memory::kNoGpu;
  GpuIndex from_gpu = Memory::kNoGpu;
  std::shared_ptr<const Copy3DParameters> parameters = nullptr;  // If it was made from those.
};
struct Fill {
  Corner to;
  Word pattern;
  Box box;
  unsigned element_size = 1;
  GpuIndex gpu = Memory::kNoGpu;  // As in Copy.
};
/// `function` is given the error of a kernel's fault, if there has been one.
struct HostCall {
  std::function<void(Status)> function;
  HostParameters parameters{};  // Unless it is a stream callback.
};
struct RecordEvent {
  Event* event;
};
struct AwaitEvent {
  Event* event;
};
struct Nothing {};
struct Prefetch {
  Address address;
  Bytes size;
  std::optional<GpuIndex> gpu;  // Nothing for the host.
};
struct ChildGraph {
  std::shared_ptr<Graph> graph;
};
struct GraphMemory;
struct GraphAllocation {
  std::shared_ptr<GraphMemory> memory;
  Bytes size;
  std::vector<AllocationNodeAccess> accesses;
};
struct GraphFree {
  std::shared_ptr<GraphMemory> memory;
};

using Work = std::variant<KernelLaunch, Copy, Fill, HostCall, ChildGraph, Nothing, AwaitEvent,
                          RecordEvent, GraphAllocation, GraphFree, Prefetch>;

NodeType get_node_type(const Work& work);
const char* get_node_type_name(NodeType type);
inline bool is_memory_node(NodeType type) {
  return type == NodeType::kAllocation || type == NodeType::kFree;
}
/// The call of a cudaHostFn_t, which is skipped after a fault.
HostCall make_host_call(HostParameters parameters);

/// An edge of a graph, as one of its nodes holds it: `node` is the other one.
struct Edge {
  GraphNode* node;
  EdgeData data;
};
bool has_edge_data(const std::vector<Edge>& edges);

/// A capture sequence: the streams that record into one graph.
struct Capture {
  std::shared_ptr<Graph> graph;  // Null once the capture has ended.
  bool owns_graph;               // False for cudaStreamBeginCaptureToGraph.
  std::uint64_t id;
  const Stream* origin;
  CaptureMode mode;
  std::thread::id thread = std::this_thread::get_id();
  bool invalidated = false;
  std::set<const GraphNode*> nodes_to_join{};  // Captured nodes that no captured node follows.
  std::map<const void*, GraphNode*> last_in_sequence{};  // By Driver::Launch::sequence.
};
/// A position in a capture: the dependencies of the next captured work.
class CapturePoint {
 public:
  const std::vector<Edge>& get_dependencies() const { return dependencies_; }
  /// Skips the nodes that are dependencies already.
  void add_dependencies(const std::vector<Edge>& edges);
  /// The capture no longer has to join the removed nodes.
  void clear_dependencies();
  /// Throws CudaApiError if the edge data of a dependency is invalid for a node of `type`.
  void validate_dependencies(NodeType type) const;
  /// The new node becomes the only dependency.
  void add_node(Work work);

  std::shared_ptr<Capture> capture;

 private:
  std::vector<Edge> dependencies_;
  std::set<const GraphNode*> dependency_nodes_;
};

struct Stream {
  StreamId id;
  GpuIndex gpu;
  Context* context = nullptr;  // Null for a legacy stream.
  unsigned flags = 0;
  CapturePoint captured{};
  // What cudaStreamGetCaptureInfo points to.
  std::vector<GraphNode*> reported_dependencies{};
  std::vector<EdgeData> reported_edge_data{};

  bool is_legacy() const { return context == nullptr; }
};

struct Event {
  bool timed;
  const Context* context;
  std::optional<Streams::Event> recorded = std::nullopt;
  CapturePoint captured{};
};

}  // namespace gputlm::cuda

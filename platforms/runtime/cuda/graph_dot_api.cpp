// cudaGraphDebugDotPrint: a graph in the DOT language.
#include <fmt/format.h>

#include <cerrno>
#include <cstring>
#include <fstream>

#include "modules/common/text.h"
#include "platforms/runtime/cuda/graph_table.h"
#include "platforms/runtime/cuda/runtime.h"

namespace gputlm::cuda {
namespace {

/// cudaGraphDebugDotFlags and CUgraphDebugDot_flags. The others select node types that cannot
/// exist, or the type names of one API, which the labels do not use.
enum DotFlag : unsigned {
  kDotVerbose = 1 << 0,
  kDotKernelParameters = 1 << 2,
  kDotMemcpyParameters = 1 << 3,
  kDotMemsetParameters = 1 << 4,
  kDotHostParameters = 1 << 5,
  kDotEventParameters = 1 << 6,
  kDotKernelAttributes = 1 << 9,
  kDotHandles = 1 << 10,
  kDotAllocationParameters = 1 << 11,
  kDotFreeParameters = 1 << 12,
  kDotEdgeOrder = 1 << 14,
  kDotAllFlags = (1 << 16) - 1
};

class DotWriter {
 public:
  explicit DotWriter(unsigned flags) : flags_((flags & kDotVerbose) != 0 ? kDotAllFlags : flags) {}

  std::string format(const Graph& graph) {
    append("digraph dot {{\n");
    append_graph(graph);
    append("}}\n");
    return text_;
  }

 private:
  template <typename... Values>
  void append(fmt::format_string<Values...> format, Values&&... values) {
    text_ += fmt::format(format, std::forward<Values>(values)...);
  }
  /// Adds a line to the current label if `flag` is set.
  template <typename... Values>
  void append_line(DotFlag flag, fmt::format_string<Values...> format, Values&&... values) {
    if ((flags_ & flag) != 0) text_ += "\\n" + fmt::format(format, std::forward<Values>(values)...);
  }
  static std::string get_name(const GraphNode& node) {
    return fmt::format("\"graph_{}_node_{}\"", node.graph->id, node.id);
  }
  static std::string format_shape(Dim3 shape) {
    return fmt::format("({},{},{})", shape.x, shape.y, shape.z);
  }

  /// Each child graph follows its parent as a cluster of its own.
  void append_graph(const Graph& graph) {
    append("subgraph cluster_{0} {{\nlabel=\"graph_{0}\";\n", graph.id);
    for (const auto& [id, node] : graph.nodes) {
      append("{} [shape=\"box\" label=\"{}\\n{}", get_name(node), id,
             get_node_type_name(node.get_type()));
      std::visit([this](const auto& work) { append_details(work); }, node.work);
      append_line(kDotHandles, "node handle {}", fmt::ptr(&node));
      append("\"];\n");
    }
    for (const auto& [id, node] : graph.nodes) {
      for (std::size_t i = 0; i < node.dependencies.size(); ++i) append_edge(node, i);
    }
    append("}}\n");
    for (const auto& [id, node] : graph.nodes) {
      if (const Graph* child = node.get_child()) append_graph(*child);
    }
  }

  void append_edge(const GraphNode& node, std::size_t index) {
    const Edge& edge = node.dependencies[index];
    append("{} -> {}", get_name(*edge.node), get_name(node));
    if ((flags_ & kDotEdgeOrder) != 0) append(" [headlabel={}]", index);
    if (edge.data.from_port != 0)
      append(" [label=\"from_port {}, type {}\"]", edge.data.from_port, edge.data.type);
    append(";\n");
  }

  void append_details(const KernelLaunch& kernel) {
    append("\\n");
    for (const char character : demangle(kernel.launch.function.kernel->name))
      append("{}{}", character == '"' || character == '\\' ? "\\" : "", character);
    const isa::LaunchShape& shape = kernel.launch.shape;
    append_line(kDotKernelParameters, "grid {}, block {}, {} bytes of dynamic shared memory",
                format_shape(shape.grid), format_shape(shape.block), shape.dynamic_shared_bytes);
    append_line(kDotKernelAttributes, "cooperative {}, priority {}, cluster {}",
                kernel.launch.cooperative, kernel.options.priority.value_or(0),
                format_shape(shape.cluster));
    append_line(kDotHandles, "function handle {}", kernel.handle);
  }
  void append_details(const Copy& copy) {
    append_line(kDotMemcpyParameters, "{} x {} x {} bytes from {:#x} to {:#x}", copy.box.size,
                copy.box.rows, copy.box.slices, copy.from.rows.address, copy.to.rows.address);
  }
  void append_details(const Prefetch& prefetch) {
    append_line(kDotMemcpyParameters, "prefetch of {} bytes at {:#x}", prefetch.size,
                prefetch.address);
  }
  void append_details(const Fill& fill) {
    append_line(kDotMemsetParameters, "{} x {} x {} bytes at {:#x}, pattern {:#010x}",
                fill.box.size, fill.box.rows, fill.box.slices, fill.to.rows.address, fill.pattern);
  }
  void append_details(const HostCall& call) {
    append_line(kDotHostParameters, "function {}, user data {}",
                reinterpret_cast<const void*>(call.parameters.function), call.parameters.data);
  }
  void append_details(const ChildGraph& child) { append("\\ngraph_{}", child.graph->id); }
  void append_details(const AwaitEvent& wait) {
    append_line(kDotEventParameters, "event {}", fmt::ptr(wait.event));
  }
  void append_details(const RecordEvent& record) {
    append_line(kDotEventParameters, "event {}", fmt::ptr(record.event));
  }
  void append_details(const GraphAllocation& allocation) {
    append_line(kDotAllocationParameters, "{} bytes at {:#x}", allocation.size,
                allocation.memory->address);
  }
  void append_details(const GraphFree& free) {
    append_line(kDotFreeParameters, "address {:#x}", free.memory->address);
  }
  void append_details(Nothing /*work*/) {}

  unsigned flags_;
  std::string text_;
};

}  // namespace

GPUTLM_CUDA_API Status cudaGraphDebugDotPrint(Graph* handle, const char* path, unsigned flags) {
  return host_call([&](Runtime& runtime) {
    const Graph& graph = runtime.get_graphs().find_graph(handle);
    require(path != nullptr);
    require_flags(flags, kDotAllFlags);
    const std::string text = DotWriter(flags).format(graph);
    std::ofstream file(path);
    file << text << std::flush;
    require_with_message(file.good(), Status::kOperatingSystem,
                         "cudaGraphDebugDotPrint cannot write '{}': {}", path,
                         std::strerror(errno));
  });
}

}  // namespace gputlm::cuda

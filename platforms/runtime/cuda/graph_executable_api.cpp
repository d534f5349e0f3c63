// Instantiating, updating and launching executable graphs.
#include "platforms/runtime/cuda/capture_tracker.h"
#include "platforms/runtime/cuda/graph_executor.h"
#include "platforms/runtime/cuda/graph_table.h"
#include "platforms/runtime/cuda/graph_update.h"
#include "platforms/runtime/cuda/runtime.h"
#include "platforms/runtime/cuda/stream_table.h"

namespace gputlm::cuda {
namespace {

/// cudaGraphInstantiateParams.
struct InstantiationParameters {
  enum Result : int { kSuccess, kError, kInvalidStructure };

  std::uint64_t flags = 0;
  Stream* upload_stream = nullptr;
  GraphNode* error_node = nullptr;
  Result result = kError;
};

/// The stream in which a graph is to be launched or uploaded.
StreamId find_uncaptured_stream(Runtime& runtime, Stream* handle) {
  const Stream& stream = runtime.get_streams().find_stream(handle);
  runtime.get_captures().require_no_capture(stream);
  return stream.id;
}

Status instantiate_graph(GraphExecutable** output, Graph* handle,
                         InstantiationParameters* parameters, unsigned extra_valid_flags) {
  return device_call([&](Runtime& runtime) {
    require(parameters != nullptr);
    const std::uint64_t flags = parameters->flags;
    *parameters = {flags, parameters->upload_stream};
    require(output != nullptr);
    require_flags(flags, kAutoFreeOnLaunch | kDeviceLaunch | kUseNodePriority | extra_valid_flags);
    require_supported((flags & kDeviceLaunch) == 0, "cudaGraphInstantiateFlagDeviceLaunch");
    GraphTable& graphs = runtime.get_graphs();
    Graph& graph = graphs.find_graph(handle);
    if (GraphNode* node = graph.find_cycle()) {
      parameters->error_node = node;
      parameters->result = InstantiationParameters::kInvalidStructure;
      warn(fmt::format("node {} of graph {} is on a dependency cycle", node->id, node->graph->id));
      throw CudaApiError{Status::kInvalidValue};
    }
    GraphExecutable& executable = graphs.instantiate(graph, flags & ~kUploadOnInstantiation);
    try {
      if ((flags & kUploadOnInstantiation) != 0) {
        runtime.get_graph_executor().upload(
            find_uncaptured_stream(runtime, parameters->upload_stream), executable);
      }
    } catch (const CudaApiError&) {
      graphs.destroy_executable(&executable);
      throw;
    }
    *output = &executable;
    parameters->result = InstantiationParameters::kSuccess;
  });
}

GraphNode& find_switchable_node(Runtime& runtime, GraphExecutable* executable, GraphNode* handle) {
  GraphNode& node = runtime.get_graphs().find_executable_node(executable, handle);
  const NodeType type = node.get_type();
  require_with_message(
      type == NodeType::kKernel || type == NodeType::kMemcpy || type == NodeType::kMemset,
      Status::kInvalidValue,
      "node {} has type {}; only kernel, memcpy and memset nodes can be enabled and disabled",
      node.id, get_node_type_name(type));
  return node;
}

}  // namespace

GPUTLM_CUDA_API Status cudaGraphInstantiateWithParams(GraphExecutable** executable, Graph* graph,
                                                      InstantiationParameters* parameters) {
  return instantiate_graph(executable, graph, parameters, kUploadOnInstantiation);
}
GPUTLM_CUDA_API Status cudaGraphInstantiate(GraphExecutable** executable, Graph* graph,
                                            unsigned long long flags) {
  InstantiationParameters parameters{flags};
  return instantiate_graph(executable, graph, &parameters, 0);
}
/// The signature of CUDA 11. Diagnostics go to standard error, so the log is empty.
GPUTLM_CUDA_API Status cuGraphInstantiate_v2(GraphExecutable** executable, Graph* graph,
                                             GraphNode** error_node, char* log,
                                             std::size_t log_size) {
  InstantiationParameters parameters;
  const Status status =
      call_as_driver([&] { return instantiate_graph(executable, graph, &parameters, 0); });
  write_optional_result(error_node, parameters.error_node);
  if (log_size != 0) write_optional_result(log, '\0');
  return status;
}

GPUTLM_CUDA_API Status cudaGraphExecDestroy(GraphExecutable* executable) {
  return host_call([&](Runtime& runtime) { runtime.get_graphs().destroy_executable(executable); });
}

GPUTLM_CUDA_API Status cudaGraphExecGetFlags(GraphExecutable* executable,
                                             unsigned long long* flags) {
  return host_call([&](Runtime& runtime) {
    write_result(flags, runtime.get_graphs().find_executable(executable).flags);
  });
}
GPUTLM_CUDA_API Status cudaGraphExecGetId(GraphExecutable* executable, unsigned* id) {
  return host_call([&](Runtime& runtime) {
    write_result(id, runtime.get_graphs().find_executable(executable).graph->id);
  });
}

GPUTLM_CUDA_API Status cudaGraphExecUpdate(GraphExecutable* executable, Graph* graph,
                                           UpdateResult* result) {
  return device_call([&](Runtime& runtime) {
    write_result(result, UpdateResult{UpdateResult::kError});
    const GraphTable& graphs = runtime.get_graphs();
    *result = update_executable(graphs.find_executable(executable), graphs.find_graph(graph));
    require(result->code == UpdateResult::kSuccess, Status::kGraphExecUpdateFailure);
  });
}
/// The signature of CUDA 11.
GPUTLM_CUDA_API Status cuGraphExecUpdate(GraphExecutable* executable, Graph* graph,
                                         const GraphNode** error_node, UpdateResult::Code* code) {
  UpdateResult result{UpdateResult::kError};
  const Status status =
      call_as_driver([&] { return cudaGraphExecUpdate(executable, graph, &result); });
  write_optional_result(error_node, result.node);
  write_optional_result(code, result.code);
  return status;
}

GPUTLM_CUDA_API Status cudaGraphNodeSetEnabled(GraphExecutable* executable, GraphNode* node,
                                               unsigned is_enabled) {
  return device_call([&](Runtime& runtime) {
    find_switchable_node(runtime, executable, node).is_enabled = is_enabled != 0;
  });
}
GPUTLM_CUDA_API Status cudaGraphNodeGetEnabled(GraphExecutable* executable, GraphNode* node,
                                               unsigned* is_enabled) {
  return device_call([&](Runtime& runtime) {
    write_result(is_enabled, find_switchable_node(runtime, executable, node).is_enabled);
  });
}

GPUTLM_CUDA_API Status cudaGraphLaunch(GraphExecutable* handle, Stream* stream) {
  return device_call([&](Runtime& runtime) {
    GraphExecutable& executable = runtime.get_graphs().find_executable(handle);
    runtime.get_graph_executor().launch(find_uncaptured_stream(runtime, stream), executable);
    // The program may wait for the destructor of a user object without an API call.
    if (!runtime.get_graphs().user_objects.is_empty()) runtime.background_thread.start();
  });
}

GPUTLM_CUDA_API Status cudaGraphUpload(GraphExecutable* handle, Stream* stream) {
  return device_call([&](Runtime& runtime) {
    const GraphExecutable& executable = runtime.get_graphs().find_executable(handle);
    runtime.get_graph_executor().upload(find_uncaptured_stream(runtime, stream), executable);
  });
}

}  // namespace gputlm::cuda

// Graphs: topology, node parameters, updates, capture, user objects, and the driver API.
#include <cudaTypedefs.h>

#include <atomic>
#include <chrono>
#include <cstdlib>
#include <thread>

#include "testbenches/programs/graph_support.h"

constexpr cudaError_t kInvalid = cudaErrorInvalidValue;
constexpr cudaGraphEdgeData kProgrammaticEdge{cudaGraphKernelNodePortProgrammatic, 0,
                                              cudaGraphDependencyTypeProgrammatic};

__device__ int variable[4];

/// Appends `digit` times the thread count to `*number`, so that it shows the order of kernels.
__global__ void append_digit(int* number, int digit) {
  if (threadIdx.x == 0 && blockIdx.x == 0) *number = *number * 10 + digit * gridDim.x * blockDim.x;
}
__global__ void wait_for_flag(const volatile int* flag) {
  while (*flag == 0) {
  }
}

/// The parameters of an append_digit node, with the storage that they point to.
struct DigitParameters {
  int* number;
  int digit;
  void* arguments[2] = {&number, &digit};
  cudaKernelNodeParams node{reinterpret_cast<void*>(append_digit), 1, 1, 0, arguments, nullptr};
};

cudaGraphNode_t add_digit_node(cudaGraph_t graph, int* number, int digit,
                               const NodeList& dependencies = {}) {
  const DigitParameters parameters{number, digit};
  cudaGraphNode_t node = nullptr;
  EXPECT_OK(cudaGraphAddKernelNode(&node, graph, dependencies.data(), dependencies.size(),
                                   &parameters.node));
  return node;
}

cudaGraphNode_t add_child_node(cudaGraph_t graph, cudaGraph_t child) {
  cudaGraphNode_t node = nullptr;
  EXPECT_OK(cudaGraphAddChildGraphNode(&node, graph, nullptr, 0, child));
  return node;
}

NodeList list_dependencies(cudaGraphNode_t node) {
  NodeList nodes(8);
  size_t count = nodes.size();
  EXPECT_OK(cudaGraphNodeGetDependencies(node, nodes.data(), nullptr, &count));
  EXPECT_EQ(nodes.back(), nullptr);
  nodes.resize(count);
  return nodes;
}

size_t count_edges(cudaGraph_t graph) {
  size_t count = 0;
  EXPECT_OK(cudaGraphGetEdges(graph, nullptr, nullptr, nullptr, &count));
  return count;
}

void check_topology() {
  int* const number = allocate_zeroed(1);
  const cudaGraph_t graph = create_graph();
  const cudaGraphNode_t a = add_digit_node(graph, number, 1);
  const cudaGraphNode_t b = add_digit_node(graph, number, 2, {a});
  const cudaGraphNode_t c = add_digit_node(graph, number, 3, {b, a});
  EXPECT_EQ(list_dependencies(c) == NodeList({b, a}), true);
  cudaGraphNode_t found[2] = {};
  size_t count = 2;
  EXPECT_OK(cudaGraphNodeGetDependentNodes(a, found, nullptr, &count));
  EXPECT_EQ(count == 2 && found[0] == b && found[1] == c, true);
  cudaGraph_t clone = nullptr;
  EXPECT_OK(cudaGraphClone(&clone, graph));

  EXPECT_OK(cudaGraphDestroyNode(b));
  EXPECT_EQ(cudaGraphDestroyNode(b), kInvalid);
  EXPECT_EQ(cudaGraphAddDependencies(graph, &a, &b, nullptr, 1), kInvalid);
  EXPECT_EQ(list_nodes(graph) == NodeList({a, c}) && count_edges(graph) == 1, true);
  EXPECT_EQ(cudaGraphRemoveDependencies(graph, &c, &a, nullptr, 1), kInvalid);
  EXPECT_OK(cudaGraphAddDependencies(graph, &c, &a, nullptr, 1));
  add_empty_node(graph, {c});
  cudaGraphExec_t executable = nullptr;
  cudaGraphInstantiateParams parameters{};
  EXPECT_EQ(cudaGraphInstantiateWithParams(&executable, graph, &parameters), kInvalid);
  EXPECT_EQ(parameters.result_out, cudaGraphInstantiateInvalidStructure);
  EXPECT_EQ(parameters.errNode_out == a || parameters.errNode_out == c, true);
  EXPECT_OK(cudaGraphRemoveDependencies(graph, &a, &c, nullptr, 1));
  EXPECT_OK(cudaGraphGetRootNodes(graph, found, &count));
  EXPECT_EQ(count == 1 && found[0] == c && found[1] == nullptr, true);
  EXPECT_EQ(launch_and_read(instantiate_graph(graph), number), 31);
  EXPECT_EQ(launch_and_read(instantiate_graph(clone), number), 31123);

  EXPECT_OK(cudaGraphNodeFindInClone(found, c, clone));
  EXPECT_EQ(found[0], list_nodes(clone).at(2));
  EXPECT_EQ(cudaGraphAddDependencies(graph, &a, found, nullptr, 1), kInvalid);
  add_empty_node(clone);
  EXPECT_EQ(cudaGraphNodeFindInClone(found, list_nodes(graph).back(), clone), kInvalid);
  EXPECT_OK(cudaGraphDestroy(graph));
  EXPECT_EQ(cudaGraphDestroy(graph), kInvalid);
  EXPECT_EQ(cudaGraphNodeGetDependencies(a, nullptr, nullptr, &count), kInvalid);
}

void check_edge_data() {
  int* const number = allocate_zeroed(1);
  const cudaGraph_t graph = create_graph();
  const cudaGraphNode_t a = add_digit_node(graph, number, 1);
  const cudaGraphNode_t b = add_digit_node(graph, number, 2);
  const cudaGraphNode_t empty = add_empty_node(graph);
  for (const cudaGraphEdgeData invalid :
       {cudaGraphEdgeData{3}, {0, 1}, {1, 0, 0}, {0, 0, 1}, {1, 0, 2}, {0, 0, 0, {1}}})
    EXPECT_EQ(cudaGraphAddDependencies(graph, &b, &a, &invalid, 1), kInvalid);
  EXPECT_EQ(cudaGraphAddDependencies(graph, &a, &empty, &kProgrammaticEdge, 1), kInvalid);
  EXPECT_EQ(cudaGraphAddDependencies(graph, &empty, &a, &kProgrammaticEdge, 1), kInvalid);
  EXPECT_OK(cudaGraphAddDependencies(graph, &b, &a, &kProgrammaticEdge, 1));
  cudaGraphNode_t from = nullptr, to = nullptr;
  cudaGraphEdgeData data{};
  size_t count = 1;
  EXPECT_EQ(cudaGraphGetEdges(graph, &from, &to, nullptr, &count), cudaErrorLossyQuery);
  EXPECT_EQ(cudaGraphNodeGetDependencies(a, &from, nullptr, &count), cudaErrorLossyQuery);
  EXPECT_OK(cudaGraphGetEdges(graph, &from, &to, &data, &count));
  EXPECT_EQ(from == b && to == a && data.from_port == 1 && data.type == 1, true);
  EXPECT_EQ(cudaGraphRemoveDependencies(graph, &b, &a, nullptr, 1), kInvalid);
  EXPECT_OK(cudaGraphRemoveDependencies(graph, &b, &a, &data, 1));
  EXPECT_EQ(count_edges(graph), 0);

  cudaLaunchAttribute attribute{cudaLaunchAttributeProgrammaticStreamSerialization};
  attribute.val.programmaticStreamSerializationAllowed = 1;
  const cudaLaunchConfig_t configuration{1, 1, 0, begin_capture(), &attribute, 1};
  for (const int digit : {1, 2})
    EXPECT_OK(cudaLaunchKernelEx(&configuration, append_digit, number, digit));
  data = {};
  EXPECT_OK(cudaGraphGetEdges(end_capture(configuration.stream), &from, &to, &data, &count));
  EXPECT_EQ(data.type, cudaGraphDependencyTypeProgrammatic);
}

void check_kernel_nodes() {
  int* const number = allocate_zeroed(1);
  const cudaStream_t stream = begin_capture();
  append_digit<<<2, 1, 0, stream>>>(number, 1);
  const cudaGraph_t graph = end_capture(stream);
  const cudaGraphNode_t node = list_nodes(graph).at(0);
  const cudaGraphExec_t executable = instantiate_graph(graph);
  cudaKernelNodeParams parameters{};
  EXPECT_OK(cudaGraphKernelNodeGetParams(node, &parameters));
  EXPECT_EQ(parameters.func == reinterpret_cast<void*>(append_digit) && parameters.gridDim.x == 2,
            true);
  EXPECT_EQ(*static_cast<int**>(parameters.kernelParams[0]), number);
  parameters.blockDim.x = 3;
  EXPECT_OK(cudaGraphKernelNodeSetParams(node, &parameters));
  EXPECT_EQ(launch_and_read(executable, number), 2);
  EXPECT_EQ(launch_and_read(instantiate_graph(graph), number), 26);
  DigitParameters replacement{number, 7};
  EXPECT_OK(cudaGraphExecKernelNodeSetParams(executable, node, &replacement.node));
  EXPECT_EQ(launch_and_read(executable, number), 267);
  replacement.node.blockDim.x = 2048;
  EXPECT_EQ(cudaGraphExecKernelNodeSetParams(executable, node, &replacement.node) != 0, true);
  EXPECT_EQ(cudaGraphKernelNodeSetParams(node, nullptr), kInvalid);
  const cudaGraphNode_t empty = add_empty_node(graph);
  EXPECT_EQ(cudaGraphKernelNodeGetParams(empty, &parameters), kInvalid);

  unsigned is_enabled = 1;
  EXPECT_OK(cudaGraphNodeSetEnabled(executable, node, 0));
  EXPECT_OK(cudaGraphNodeGetEnabled(executable, node, &is_enabled));
  EXPECT_EQ(is_enabled, 0);
  EXPECT_EQ(launch_and_read(executable, number), 267);
  EXPECT_OK(cudaGraphNodeSetEnabled(executable, node, 1));
  EXPECT_EQ(launch_and_read(executable, number), 2677);
  EXPECT_EQ(cudaGraphNodeSetEnabled(instantiate_graph(graph), empty, 0), kInvalid);

  const cudaGraphNode_t other = add_digit_node(graph, number, 1);
  EXPECT_EQ(cudaGraphNodeSetEnabled(executable, other, 0), kInvalid);
  cudaKernelNodeAttrValue value{};
  value.priority = -2;
  EXPECT_OK(cudaGraphKernelNodeSetAttribute(node, cudaLaunchAttributePriority, &value));
  EXPECT_OK(cudaGraphKernelNodeCopyAttributes(other, node));
  value = {};
  EXPECT_OK(cudaGraphKernelNodeGetAttribute(other, cudaLaunchAttributePriority, &value));
  EXPECT_EQ(value.priority, -2);
  EXPECT_EQ(cudaGraphKernelNodeSetAttribute(node, cudaLaunchAttributeProgrammaticEvent, &value),
            kInvalid);
  replacement.node.blockDim = 1;
  replacement.node.gridDim = 1 << 20;
  EXPECT_OK(cudaGraphKernelNodeSetParams(other, &replacement.node));
  value.cooperative = 1;
  EXPECT_EQ(cudaGraphKernelNodeSetAttribute(other, cudaLaunchAttributeCooperative, &value),
            cudaErrorCooperativeLaunchTooLarge);
  EXPECT_OK(cudaGraphKernelNodeGetAttribute(other, cudaLaunchAttributeCooperative, &value));
  EXPECT_EQ(value.cooperative, 0);
}

void check_memcpy_nodes() {
  constexpr cudaMemcpyKind kDefault = cudaMemcpyDefault;
  int* const device = allocate_zeroed(4);
  int* host = nullptr;
  EXPECT_OK(cudaMallocHost(&host, 4 * sizeof(int)));
  for (int i = 0; i < 4; ++i) host[i] = i + 1;
  const cudaGraph_t graph = create_graph();
  cudaGraphNode_t in = nullptr, out = nullptr, linear = nullptr;
  EXPECT_OK(cudaGraphAddMemcpyNodeToSymbol(&in, graph, nullptr, 0, variable, host, 8, 4, kDefault));
  EXPECT_OK(
      cudaGraphAddMemcpyNodeFromSymbol(&out, graph, &in, 1, device, variable, 8, 4, kDefault));
  EXPECT_OK(cudaGraphAddMemcpyNode1D(&linear, graph, &out, 1, device + 2, device, 4, kDefault));
  const cudaGraphExec_t executable = instantiate_graph(graph);
  EXPECT_EQ(launch_and_read(executable, device + 2), 1);
  EXPECT_OK(
      cudaGraphExecMemcpyNodeSetParams1D(executable, linear, device + 2, device + 1, 4, kDefault));
  EXPECT_EQ(launch_and_read(executable, device + 2), 2);
  EXPECT_OK(
      cudaGraphExecMemcpyNodeSetParamsToSymbol(executable, in, variable, host + 2, 8, 4, kDefault));
  EXPECT_EQ(launch_and_read(executable, device + 2), 4);
  EXPECT_OK(cudaGraphExecMemcpyNodeSetParamsFromSymbol(executable, out, device, variable, 8, 0,
                                                       kDefault));
  EXPECT_EQ(launch_and_read(executable, device + 2), 3);
  EXPECT_EQ(cudaGraphExecMemcpyNodeSetParams1D(executable, linear, host, device, 4, kDefault),
            kInvalid);
  EXPECT_EQ(cudaGraphExecMemcpyNodeSetParams1D(executable, linear, device, device, 0, kDefault),
            kInvalid);
  EXPECT_EQ(cudaGraphMemcpyNodeSetParamsToSymbol(in, variable, host, 16, 4, kDefault), kInvalid);

  cudaMemcpy3DParms parameters{};
  EXPECT_OK(cudaGraphMemcpyNodeGetParams(linear, &parameters));
  EXPECT_EQ(parameters.dstPtr.ptr == device + 2 && parameters.extent.width == 4, true);
  parameters.srcPtr = {device, 4, 4, 2};
  parameters.dstPtr = {device + 2, 4, 4, 2};
  parameters.extent.height = 2;
  EXPECT_EQ(cudaGraphExecMemcpyNodeSetParams(executable, linear, &parameters), kInvalid);
  parameters.srcPtr = {host, 8, 8, 2};
  parameters.srcPos.x = 4;
  EXPECT_OK(cudaGraphMemcpyNodeSetParams(linear, &parameters));
  EXPECT_EQ(launch_and_read(instantiate_graph(graph), device + 3), 4);
  parameters = {};
  EXPECT_OK(cudaGraphMemcpyNodeGetParams(linear, &parameters));
  EXPECT_EQ(parameters.srcPtr.ptr == host && parameters.srcPos.x == 4, true);
}

void check_memset_nodes() {
  int* const device = allocate_zeroed(4);
  const cudaStream_t stream = begin_capture();
  EXPECT_OK(cudaMemset2DAsync(device, 8, 1, 2, 2, stream));
  const cudaGraph_t graph = end_capture(stream);
  const cudaGraphNode_t node = list_nodes(graph).at(0);
  const cudaGraphExec_t executable = instantiate_graph(graph);
  cudaMemsetParams parameters{};
  EXPECT_OK(cudaGraphMemsetNodeGetParams(node, &parameters));
  EXPECT_EQ(parameters.value == 1 && parameters.width == 2 && parameters.height == 2, true);
  parameters.value = 2;
  EXPECT_OK(cudaGraphExecMemsetNodeSetParams(executable, node, &parameters));
  EXPECT_EQ(launch_and_read(executable, device + 2), 0x0202);
  parameters.elementSize = 2;
  EXPECT_EQ(cudaGraphExecMemsetNodeSetParams(executable, node, &parameters), kInvalid);
  EXPECT_OK(cudaGraphMemsetNodeSetParams(node, &parameters));
  EXPECT_EQ(launch_and_read(instantiate_graph(graph), device + 2), 0x00020002);
  cudaGraphExecUpdateResultInfo result{};
  EXPECT_EQ(cudaGraphExecUpdate(executable, graph, &result), cudaErrorGraphExecUpdateFailure);
  EXPECT_EQ(result.result, cudaGraphExecUpdateErrorParametersChanged);
  parameters.elementSize = 3;
  EXPECT_EQ(cudaGraphMemsetNodeSetParams(node, &parameters), kInvalid);
}

void check_host_and_event_nodes() {
  int counts[2] = {};
  cudaHostNodeParams parameters{[](void* count) { ++*static_cast<int*>(count); }, counts};
  const cudaEvent_t events[] = {create_event(), create_event(), create_event()};
  const cudaGraph_t graph = create_graph();
  cudaGraphNode_t wait = nullptr, host = nullptr, record = nullptr;
  EXPECT_OK(cudaGraphAddEventWaitNode(&wait, graph, nullptr, 0, events[0]));
  EXPECT_OK(cudaGraphAddHostNode(&host, graph, &wait, 1, &parameters));
  EXPECT_OK(cudaGraphAddEventRecordNode(&record, graph, &host, 1, events[0]));
  const cudaGraphExec_t executable = instantiate_graph(graph);
  parameters.userData = counts + 1;
  EXPECT_OK(cudaGraphExecHostNodeSetParams(executable, host, &parameters));
  EXPECT_OK(cudaGraphExecEventWaitNodeSetEvent(executable, wait, events[1]));
  EXPECT_OK(cudaGraphExecEventRecordNodeSetEvent(executable, record, events[2]));
  EXPECT_EQ(cudaGraphExecEventRecordNodeSetEvent(executable, wait, events[2]), kInvalid);

  int* const flag = allocate_zeroed(1);
  const cudaStream_t blocked_stream = create_stream();
  wait_for_flag<<<1, 1, 0, blocked_stream>>>(flag);
  EXPECT_OK(cudaEventRecord(events[1], blocked_stream));
  EXPECT_OK(cudaGraphLaunch(executable, create_stream()));
  for (int i = 0; i < 50; ++i) EXPECT_EQ(cudaEventQuery(events[2]), cudaErrorNotReady);
  EXPECT_OK(cudaMemsetAsync(flag, 1, 1, create_stream()));
  EXPECT_OK(cudaEventSynchronize(events[2]));
  EXPECT_EQ(counts[0] == 0 && counts[1] == 1, true);

  EXPECT_OK(cudaGraphHostNodeGetParams(host, &parameters));
  EXPECT_EQ(parameters.userData, counts);
  parameters.fn = nullptr;
  EXPECT_EQ(cudaGraphHostNodeSetParams(host, &parameters), kInvalid);
  cudaEvent_t event = nullptr;
  EXPECT_OK(cudaGraphEventWaitNodeSetEvent(wait, events[1]));
  EXPECT_OK(cudaGraphEventWaitNodeGetEvent(wait, &event));
  EXPECT_EQ(event, events[1]);
  EXPECT_OK(cudaGraphEventRecordNodeSetEvent(record, events[2]));
  EXPECT_OK(cudaGraphEventRecordNodeGetEvent(record, &event));
  EXPECT_EQ(event, events[2]);
  EXPECT_EQ(cudaGraphEventRecordNodeSetEvent(record, nullptr) != 0, true);
}

void check_child_graphs() {
  int* const number = allocate_zeroed(1);
  const cudaGraph_t child = create_graph();
  add_digit_node(child, number, 1);
  const cudaGraph_t graph = create_graph();
  const cudaGraphNode_t node = add_child_node(graph, child);
  cudaGraph_t embedded = nullptr;
  EXPECT_OK(cudaGraphChildGraphNodeGetGraph(node, &embedded));
  EXPECT_EQ(cudaGraphDestroy(embedded), kInvalid);
  const cudaGraphNode_t nested = add_digit_node(embedded, number, 2, list_nodes(embedded));
  const cudaGraphExec_t executable = instantiate_graph(graph);
  EXPECT_EQ(launch_and_read(executable, number), 12);
  EXPECT_EQ(cudaGraphExecChildGraphNodeSetParams(executable, node, child), kInvalid);
  add_digit_node(child, number, 3, list_nodes(child));
  EXPECT_OK(cudaGraphExecChildGraphNodeSetParams(executable, node, child));
  EXPECT_EQ(launch_and_read(executable, number), 1213);
  EXPECT_OK(cudaGraphNodeSetEnabled(executable, nested, 0));
  EXPECT_EQ(launch_and_read(executable, number), 12131);

  cudaGraphNodeParams parameters{cudaGraphNodeTypeGraph};
  parameters.graph = {graph, cudaGraphChildGraphOwnershipMove};
  cudaGraphNode_t moved = nullptr;
  EXPECT_EQ(cudaGraphAddNode(&moved, embedded, nullptr, nullptr, 0, &parameters), kInvalid);
  EXPECT_OK(cudaGraphDestroyNode(node));
  EXPECT_EQ(cudaGraphDestroyNode(nested), kInvalid);
  parameters.graph.graph = child;
  EXPECT_OK(cudaGraphAddNode(&moved, graph, nullptr, nullptr, 0, &parameters));
  EXPECT_OK(cudaGraphChildGraphNodeGetGraph(moved, &embedded));
  EXPECT_EQ(embedded, child);
  EXPECT_EQ(cudaGraphDestroy(child), kInvalid);
  EXPECT_EQ(launch_and_read(instantiate_graph(graph), number), 1213113);
}

void check_generic_nodes() {
  int* const number = allocate_zeroed(2);
  const cudaGraph_t graph = create_graph();
  DigitParameters digit{number, 2};
  cudaGraphNodeParams fill{cudaGraphNodeTypeMemset};
  fill.memset = {number, 0, 1, sizeof(int), 1, 1};
  cudaGraphNodeParams kernel{cudaGraphNodeTypeKernel};
  kernel.kernel = {digit.node.func, 1, 1, 0, digit.arguments, nullptr};
  cudaGraphNodeParams copy{cudaGraphNodeTypeMemcpy};
  copy.memcpy.copyParams = {nullptr, {},           {number},  nullptr,
                            {},      {number + 1}, {4, 1, 1}, cudaMemcpyDefault};
  cudaGraphNode_t nodes[4] = {};
  EXPECT_OK(cudaGraphAddNode(nodes, graph, nullptr, nullptr, 0, &fill));
  EXPECT_OK(cudaGraphAddNode(nodes + 1, graph, nodes, nullptr, 1, &kernel));
  EXPECT_EQ(cudaGraphAddNode(nodes + 2, graph, nodes + 1, &kProgrammaticEdge, 1, &copy), kInvalid);
  EXPECT_OK(cudaGraphAddNode(nodes + 2, graph, nodes + 1, nullptr, 1, &copy));
  fill.memset.value = 3;
  EXPECT_OK(cudaGraphNodeSetParams(nodes[0], &fill));
  const cudaGraphExec_t executable = instantiate_graph(graph);
  EXPECT_EQ(launch_and_read(executable, number + 1), 32);
  digit.digit = 4;
  EXPECT_OK(cudaGraphExecNodeSetParams(executable, nodes[1], &kernel));
  EXPECT_EQ(launch_and_read(executable, number + 1), 34);
  EXPECT_EQ(cudaGraphNodeSetParams(nodes[1], &fill), kInvalid);
  EXPECT_EQ(cudaGraphNodeSetParams(nodes[0], nullptr), kInvalid);
  fill.reserved2 = 1;
  EXPECT_EQ(cudaGraphNodeSetParams(nodes[0], &fill), kInvalid);
  fill.type = static_cast<cudaGraphNodeType>(99);
  EXPECT_EQ(cudaGraphAddNode(nodes + 3, graph, nullptr, nullptr, 0, &fill), kInvalid);
  EXPECT_EQ(list_nodes(graph).size(), 3);
}

void check_unsupported_features() {
  const cudaGraph_t graph = create_graph();
  cudaGraphNode_t node = nullptr;
  for (const auto type : {cudaGraphNodeTypeConditional, cudaGraphNodeTypeExtSemaphoreWait}) {
    cudaGraphNodeParams parameters{type};
    EXPECT_EQ(cudaGraphAddNode(&node, graph, nullptr, nullptr, 0, &parameters),
              cudaErrorNotSupported);
  }
  cudaGraphExec_t executable = nullptr;
  EXPECT_EQ(cudaGraphInstantiate(&executable, graph, cudaGraphInstantiateFlagDeviceLaunch),
            cudaErrorNotSupported);
}

void check_updates() {
  int* const number = allocate_zeroed(1);
  const cudaGraph_t graph = create_graph();
  add_digit_node(graph, number, 2, {add_memset_node(graph, number, 1)});
  cudaGraphInstantiateParams parameters{
      cudaGraphInstantiateFlagUseNodePriority | cudaGraphInstantiateFlagUpload, create_stream()};
  cudaGraphExec_t executable = nullptr;
  EXPECT_OK(cudaGraphInstantiateWithParams(&executable, graph, &parameters));
  unsigned long long flags = 0;
  EXPECT_OK(cudaGraphExecGetFlags(executable, &flags));
  EXPECT_EQ(flags, cudaGraphInstantiateFlagUseNodePriority);
  cudaGraphExecUpdateResultInfo result{};
  const auto update = [&](cudaGraph_t source) {
    const cudaError_t status = cudaGraphExecUpdate(executable, source, &result);
    EXPECT_EQ(status, result.result == 0 ? cudaSuccess : cudaErrorGraphExecUpdateFailure);
    return result.result;
  };

  // Edges pair the nodes, whatever the order of their creation.
  const cudaGraph_t other = create_graph();
  const cudaGraphNode_t kernel = add_digit_node(other, number, 4);
  EXPECT_EQ(update(other), cudaGraphExecUpdateErrorTopologyChanged);
  EXPECT_EQ(result.errorNode, nullptr);
  cudaGraphNode_t root = add_empty_node(other);
  EXPECT_EQ(update(other), cudaGraphExecUpdateErrorTopologyChanged);
  EXPECT_EQ(result.errorNode, root);
  EXPECT_OK(cudaGraphAddDependencies(other, &root, &kernel, nullptr, 1));
  EXPECT_EQ(update(other), cudaGraphExecUpdateErrorNodeTypeChanged);
  EXPECT_EQ(result.errorNode, root);
  EXPECT_EQ(launch_and_read(executable, number), 12);
  EXPECT_OK(cudaGraphDestroyNode(root));
  root = add_memset_node(other, number, 3);
  EXPECT_OK(cudaGraphAddDependencies(other, &root, &kernel, nullptr, 1));
  EXPECT_EQ(update(other), cudaGraphExecUpdateSuccess);
  EXPECT_EQ(launch_and_read(executable, number), 34);
  cudaKernelNodeAttrValue value{};
  value.priority = -1;
  EXPECT_OK(cudaGraphKernelNodeSetAttribute(kernel, cudaLaunchAttributePriority, &value));
  EXPECT_EQ(update(other), cudaGraphExecUpdateErrorAttributesChanged);
  EXPECT_EQ(result.errorNode, kernel);
  EXPECT_EQ(cudaGraphExecUpdate(executable, nullptr, &result), kInvalid);
  EXPECT_EQ(result.result, cudaGraphExecUpdateError);

  // The last node depends on the same two nodes, in the other order.
  const auto create_triangle = [](bool is_swapped) {
    const cudaGraph_t triangle = create_graph();
    const cudaGraphNode_t a = add_empty_node(triangle);
    const cudaGraphNode_t b = add_empty_node(triangle);
    add_empty_node(triangle, {a});
    add_empty_node(triangle, is_swapped ? NodeList{b, a} : NodeList{a, b});
    return triangle;
  };
  executable = instantiate_graph(create_triangle(false));
  const cudaGraph_t swapped = create_triangle(true);
  EXPECT_EQ(update(swapped), cudaGraphExecUpdateErrorTopologyChanged);
  EXPECT_EQ(result.errorNode, list_nodes(swapped).at(3));
  EXPECT_EQ(result.errorFromNode, list_nodes(swapped).at(1));
}

void check_capture_to_graph() {
  constexpr cudaStreamCaptureMode kMode = cudaStreamCaptureModeGlobal;
  int* const number = allocate_zeroed(1);
  const cudaGraph_t graph = create_graph();
  const cudaGraphNode_t first = add_digit_node(graph, number, 1);
  const cudaGraphNode_t unrelated = add_empty_node(graph);
  const cudaStream_t stream = create_stream();
  EXPECT_EQ(cudaStreamBeginCaptureToGraph(stream, nullptr, nullptr, nullptr, 0, kMode), kInvalid);
  EXPECT_EQ(cudaStreamBeginCaptureToGraph(stream, create_graph(), &first, nullptr, 1, kMode),
            kInvalid);
  EXPECT_OK(cudaStreamBeginCaptureToGraph(stream, graph, &first, &kProgrammaticEdge, 1, kMode));
  cudaStreamCaptureStatus status{};
  const cudaGraphNode_t* dependencies = nullptr;
  const cudaGraphEdgeData* data = nullptr;
  EXPECT_EQ(cudaStreamGetCaptureInfo(stream, &status, nullptr, nullptr, &dependencies),
            cudaErrorLossyQuery);
  EXPECT_OK(cudaStreamGetCaptureInfo(stream, &status, nullptr, nullptr, &dependencies, &data));
  EXPECT_EQ(dependencies[0] == first && data[0].type == kProgrammaticEdge.type, true);
  EXPECT_EQ(cudaGraphDestroyNode(unrelated), cudaErrorIllegalState);
  EXPECT_EQ(cudaGraphDestroy(graph), cudaErrorIllegalState);
  append_digit<<<1, 1, 0, stream>>>(number, 2);
  EXPECT_EQ(end_capture(stream), graph);
  EXPECT_EQ(launch_and_read(instantiate_graph(graph), number), 12);

  // A failed capture does not destroy a graph that the program owns.
  EXPECT_OK(cudaStreamBeginCaptureToGraph(stream, graph, nullptr, nullptr, 0, kMode));
  EXPECT_EQ(cudaStreamSynchronize(stream), cudaErrorStreamCaptureUnsupported);
  cudaGraph_t captured = nullptr;
  EXPECT_EQ(cudaStreamEndCapture(stream, &captured), cudaErrorStreamCaptureInvalidated);
  EXPECT_OK(cudaGraphDestroy(graph));
}

void check_user_objects() {
  static std::atomic<int> destruction_count;
  const auto destroy = [](void* count) { ++*static_cast<std::atomic<int>*>(count); };
  const auto wait_for_destructions = [](int expected_count) {
    for (int i = 0; i < 10000 && destruction_count < expected_count; ++i)
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    EXPECT_EQ(destruction_count, expected_count);
  };
  constexpr unsigned kFlags = cudaUserObjectNoDestructorSync;
  cudaUserObject_t object = nullptr;
  EXPECT_EQ(cudaUserObjectCreate(&object, &destruction_count, destroy, 0, kFlags), kInvalid);
  EXPECT_EQ(cudaUserObjectCreate(&object, &destruction_count, destroy, 1, 0), kInvalid);
  EXPECT_EQ(cudaUserObjectCreate(&object, &destruction_count, nullptr, 1, kFlags), kInvalid);
  EXPECT_OK(cudaUserObjectCreate(&object, &destruction_count, destroy, 1, kFlags));
  const cudaGraph_t child = create_graph();
  EXPECT_OK(cudaUserObjectRetain(object, 2));
  EXPECT_OK(cudaGraphRetainUserObject(child, object, 2));
  EXPECT_EQ(cudaUserObjectRelease(object, 4), kInvalid);
  EXPECT_OK(cudaUserObjectRelease(object, 3));
  EXPECT_EQ(cudaGraphReleaseUserObject(child, object, 3), kInvalid);
  EXPECT_OK(cudaGraphReleaseUserObject(child, object, 1));
  EXPECT_EQ(destruction_count, 0);
  EXPECT_OK(cudaGraphReleaseUserObject(child, object, 1));
  wait_for_destructions(1);

  // A child graph, an executable graph and a running launch each keep the object alive.
  int* flag = allocate_zeroed(1);
  void* arguments[] = {&flag};
  const cudaKernelNodeParams parameters{reinterpret_cast<void*>(wait_for_flag), 1, 1, 0, arguments};
  cudaGraphNode_t node = nullptr;
  EXPECT_OK(cudaGraphAddKernelNode(&node, child, nullptr, 0, &parameters));
  EXPECT_OK(cudaUserObjectCreate(&object, &destruction_count, destroy, 1, kFlags));
  EXPECT_OK(cudaGraphRetainUserObject(child, object, 1, cudaGraphUserObjectMove));
  const cudaGraph_t graph = create_graph();
  add_child_node(graph, child);
  EXPECT_OK(cudaGraphDestroy(child));
  const cudaGraphExec_t executable = instantiate_graph(graph);
  EXPECT_OK(cudaGraphDestroy(graph));
  EXPECT_OK(cudaGraphLaunch(executable, create_stream()));
  EXPECT_OK(cudaGraphExecDestroy(executable));
  EXPECT_EQ(destruction_count, 1);
  EXPECT_OK(cudaMemsetAsync(flag, 1, 1, create_stream()));
  wait_for_destructions(2);
}

void print_dot() {
  const cudaGraph_t child = create_graph();
  int* const number = allocate_zeroed(1);
  add_digit_node(child, number, 1, {add_memset_node(child, number, 7)});
  const cudaGraph_t graph = create_graph();
  add_child_node(graph, child);
  EXPECT_OK(cudaGraphDebugDotPrint(graph, "brief.dot", 0));
  EXPECT_OK(cudaGraphDebugDotPrint(graph, "verbose.dot", cudaGraphDebugDotFlagsVerbose));
  EXPECT_EQ(cudaGraphDebugDotPrint(graph, "missing/graph.dot", 0), cudaErrorOperatingSystem);
  EXPECT_EQ(cudaGraphDebugDotPrint(graph, nullptr, 0), kInvalid);
}

template <typename Function>
Function get_entry_point(const char* name, int version) {
  void* function = nullptr;
  EXPECT_OK(cuGetProcAddress(name, &function, version, 0, nullptr));
  return reinterpret_cast<Function>(function);
}

void check_driver_graphs() {
  int* const number = allocate_zeroed(1);
  CUcontext context = nullptr;
  EXPECT_OK(cuCtxGetCurrent(&context));
  CUgraph graph = nullptr;
  EXPECT_OK(cuGraphCreate(&graph, 0));
  CUgraphNode nodes[3] = {};
  const CUDA_MEMSET_NODE_PARAMS fill{reinterpret_cast<CUdeviceptr>(number), 0, 1, 4, 1, 1};
  EXPECT_OK(cuGraphAddMemsetNode(nodes, graph, nullptr, 0, &fill, context));

  DigitParameters digit{number, 2};
  size_t size = sizeof(int*) + sizeof(int);
  void* extra[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, &digit, CU_LAUNCH_PARAM_BUFFER_SIZE, &size,
                   nullptr};
  CUDA_KERNEL_NODE_PARAMS kernel{nullptr, 1, 1, 1, 1, 1, 1, 0, nullptr, extra, nullptr, context};
  EXPECT_EQ(cuGraphAddKernelNode(nodes + 1, graph, nodes, 1, &kernel) != 0, true);
  EXPECT_OK(cudaGetKernel(&kernel.kern, append_digit));
  EXPECT_OK(cuGraphAddKernelNode(nodes + 1, graph, nodes, 1, &kernel));
  CUfunction function = nullptr;
  EXPECT_OK(cuKernelGetFunction(&function, kernel.kern));
  kernel = {};
  EXPECT_OK(cuGraphKernelNodeGetParams(nodes[1], &kernel));
  EXPECT_EQ(kernel.func == function && kernel.kernelParams == nullptr, true);

  int result = 0;
  CUgraphNodeParams copy{CU_GRAPH_NODE_TYPE_MEMCPY};
  copy.memcpy.copyCtx = context;
  CUDA_MEMCPY3D& operands = copy.memcpy.copyParams;
  operands.srcMemoryType = CU_MEMORYTYPE_DEVICE;
  operands.srcDevice = fill.dst;
  operands.dstHost = &result;
  operands.WidthInBytes = sizeof(int);
  operands.Height = operands.Depth = 1;
  EXPECT_EQ(cuGraphAddMemcpyNode(nodes + 2, graph, nullptr, 0, &operands, context), kInvalid);
  operands.dstMemoryType = CU_MEMORYTYPE_HOST;
  EXPECT_OK(get_entry_point<PFN_cuGraphAddNode_v12020>("cuGraphAddNode", 12020)(nodes + 2, graph,
                                                                                nullptr, 0, &copy));
  EXPECT_OK(get_entry_point<PFN_cuGraphAddDependencies_v10000>("cuGraphAddDependencies", 12000)(
      graph, nodes + 1, nodes + 2, 1));
  CUDA_MEMCPY3D reported{};
  EXPECT_OK(cuGraphMemcpyNodeGetParams(nodes[2], &reported));
  EXPECT_EQ(std::memcmp(&reported, &operands, sizeof(reported)), 0);

  CUgraphExec executable = nullptr;
  EXPECT_OK(cuGraphInstantiate(&executable, graph, 0));
  const auto launch_graph = [&] {
    EXPECT_OK(cuGraphLaunch(executable, nullptr));
    EXPECT_OK(cuCtxSynchronize());
    return result;
  };
  EXPECT_EQ(launch_graph(), 12);
  kernel.gridDimX = 2;
  EXPECT_OK(cuGraphExecKernelNodeSetParams(executable, nodes[1], &kernel));
  EXPECT_EQ(launch_graph(), 14);
  CUgraphExecUpdateResultInfo update_result{};
  EXPECT_OK(cuGraphExecUpdate(executable, graph, &update_result));
  EXPECT_EQ(launch_graph(), 12);
  EXPECT_EQ(cudaGetLastError(), cudaSuccess);
}

/// NODE_COUNT nodes in a chain, or between one root and one exit node.
void check_large_graphs() {
  const char* const count_text = std::getenv("NODE_COUNT");
  const int node_count = count_text != nullptr ? std::atoi(count_text) : 1000;
  for (const bool is_chain : {true, false}) {
    int* const values = allocate_zeroed(node_count);
    const cudaGraph_t graph = create_graph();
    const cudaGraphNode_t root = add_empty_node(graph);
    const cudaGraphNode_t exit = add_empty_node(graph);
    NodeList nodes;
    for (int i = 0; i < node_count; ++i) {
      nodes.push_back(
          add_digit_node(graph, values + i, 1, {is_chain && i != 0 ? nodes.back() : root}));
      if (!is_chain) EXPECT_OK(cudaGraphAddDependencies(graph, &nodes[i], &exit, nullptr, 1));
    }
    const cudaGraphExec_t executable = instantiate_graph(graph);
    cudaGraphExecUpdateResultInfo result{};
    EXPECT_OK(cudaGraphExecUpdate(executable, graph, &result));
    for (int i = 0; i < node_count; i += 2) {
      const DigitParameters parameters{values + i, 2};
      EXPECT_OK(cudaGraphExecKernelNodeSetParams(executable, nodes[i], &parameters.node));
    }
    EXPECT_OK(cudaGraphLaunch(executable, nullptr));
    std::vector<int> actual(node_count);
    EXPECT_OK(cudaMemcpy(actual.data(), values, node_count * sizeof(int), cudaMemcpyDefault));
    for (int i = 0; i < node_count; ++i) EXPECT_EQ(actual[i], 2 - i % 2);
  }
}

int main(int argument_count, char** arguments) {
  return run_case(argument_count, arguments,
                  {{"topology", check_topology},
                   {"edge_data", check_edge_data},
                   {"kernel_nodes", check_kernel_nodes},
                   {"memcpy_nodes", check_memcpy_nodes},
                   {"memset_nodes", check_memset_nodes},
                   {"host_and_event_nodes", check_host_and_event_nodes},
                   {"child_graphs", check_child_graphs},
                   {"generic_nodes", check_generic_nodes},
                   {"unsupported_features", check_unsupported_features},
                   {"updates", check_updates},
                   {"capture_to_graph", check_capture_to_graph},
                   {"user_objects", check_user_objects},
                   {"dot", print_dot},
                   {"driver_graphs", check_driver_graphs},
                   {"large_graphs", check_large_graphs}});
}

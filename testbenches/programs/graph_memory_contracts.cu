// The allocation and free nodes of graphs, and the memory behind them.
#include <cstdlib>

#include "testbenches/programs/graph_support.h"

constexpr cudaError_t kInvalid = cudaErrorInvalidValue;
constexpr size_t kSize = 64 << 20;

__global__ void add_after_flag(const volatile int* flag, const int* from, int* to) {
  while (*flag == 0) {
  }
  *to += *from;
}

struct AllocationNode {
  cudaGraphNode_t node;
  int* pointer;
};

cudaMemAllocNodeParams make_parameters(size_t size) {
  cudaMemAllocNodeParams parameters{};
  parameters.poolProps.allocType = cudaMemAllocationTypePinned;
  parameters.poolProps.location = {cudaMemLocationTypeDevice, 0};
  parameters.bytesize = size;
  return parameters;
}

AllocationNode add_allocation_node(cudaGraph_t graph, size_t size,
                                   const NodeList& dependencies = {}) {
  cudaMemAllocNodeParams parameters = make_parameters(size);
  cudaGraphNode_t node = nullptr;
  EXPECT_OK(cudaGraphAddMemAllocNode(&node, graph, dependencies.data(), dependencies.size(),
                                     &parameters));
  return {node, static_cast<int*>(parameters.dptr)};
}

cudaGraphNode_t add_free_node(cudaGraph_t graph, void* pointer, const NodeList& dependencies = {}) {
  cudaGraphNode_t node = nullptr;
  EXPECT_OK(
      cudaGraphAddMemFreeNode(&node, graph, dependencies.data(), dependencies.size(), pointer));
  return node;
}

size_t get_attribute(cudaGraphMemAttributeType attribute = cudaGraphMemAttrReservedMemCurrent) {
  size_t value = 1;
  EXPECT_OK(cudaDeviceGetGraphMemAttribute(0, attribute, &value));
  return value;
}

/// It stores `value` in temporary memory, waits for `*flag`, and adds the stored value to `*sum`.
cudaGraphExec_t create_temporary_user(size_t size, unsigned value, int* flag, int* sum) {
  const cudaGraph_t graph = create_graph();
  AllocationNode allocation = add_allocation_node(graph, size);
  const cudaGraphNode_t fill = add_memset_node(graph, allocation.pointer, value, {allocation.node});
  void* arguments[] = {&flag, &allocation.pointer, &sum};
  const cudaKernelNodeParams parameters{reinterpret_cast<void*>(add_after_flag), 1, 1, 0,
                                        arguments};
  cudaGraphNode_t kernel = nullptr;
  EXPECT_OK(cudaGraphAddKernelNode(&kernel, graph, &fill, 1, &parameters));
  add_free_node(graph, allocation.pointer, {kernel});
  const cudaGraphExec_t executable = instantiate_graph(graph);
  EXPECT_OK(cudaGraphDestroy(graph));
  return executable;
}

void check_node_rules() {
  void* const ordinary_memory = allocate_zeroed(1);
  const cudaGraph_t graph = create_graph();
  const cudaGraph_t other = create_graph();
  cudaGraphNode_t node = nullptr;
  cudaMemAllocNodeParams parameters = make_parameters(0);
  EXPECT_EQ(cudaGraphAddMemAllocNode(&node, graph, nullptr, 0, &parameters), kInvalid);
  parameters = make_parameters(~size_t{0});
  EXPECT_EQ(cudaGraphAddMemAllocNode(&node, graph, nullptr, 0, &parameters),
            cudaErrorMemoryAllocation);
  parameters = make_parameters(4);
  parameters.poolProps.location.id = 99;
  EXPECT_EQ(cudaGraphAddMemAllocNode(&node, graph, nullptr, 0, &parameters) != 0, true);
  EXPECT_EQ(cudaGraphAddMemFreeNode(&node, graph, nullptr, 0, ordinary_memory), kInvalid);

  const AllocationNode a = add_allocation_node(graph, 100);
  const AllocationNode b = add_allocation_node(graph, 100);
  EXPECT_OK(cudaGraphMemAllocNodeGetParams(a.node, &parameters));
  EXPECT_EQ(parameters.dptr == a.pointer && parameters.bytesize == 100, true);
  const cudaGraphNode_t free_node = add_free_node(graph, a.pointer, {a.node});
  void* pointer = nullptr;
  EXPECT_OK(cudaGraphMemFreeNodeGetParams(free_node, &pointer));
  EXPECT_EQ(pointer, a.pointer);
  add_free_node(other, b.pointer);
  for (const cudaGraph_t target : {graph, other}) {
    for (int* const freed : {a.pointer, b.pointer})
      EXPECT_EQ(cudaGraphAddMemFreeNode(&node, target, nullptr, 0, freed), kInvalid);
  }

  // Only a node that follows the free node can have the same address.
  EXPECT_EQ(add_allocation_node(graph, 100, {a.node}).pointer != a.pointer, true);
  const cudaGraphNode_t later = add_empty_node(graph, {free_node});
  EXPECT_EQ(add_allocation_node(graph, 100, {later}).pointer, a.pointer);
  EXPECT_EQ(add_allocation_node(graph, 100, {later}).pointer != a.pointer, true);

  cudaGraph_t clone = nullptr;
  cudaGraphExec_t second = nullptr;
  EXPECT_EQ(cudaGraphClone(&clone, graph), cudaErrorNotSupported);
  EXPECT_EQ(cudaGraphAddChildGraphNode(&node, create_graph(), nullptr, 0, graph),
            cudaErrorNotSupported);
  EXPECT_EQ(cudaGraphDestroyNode(later), cudaErrorNotSupported);
  EXPECT_EQ(cudaGraphRemoveDependencies(graph, &free_node, &later, nullptr, 1),
            cudaErrorNotSupported);
  const cudaGraphExec_t first = instantiate_graph(graph);
  EXPECT_EQ(cudaGraphInstantiate(&second, graph), cudaErrorNotSupported);
  EXPECT_OK(cudaGraphExecDestroy(first));
  EXPECT_OK(cudaGraphInstantiate(&second, graph));
}

void check_lifetime() {
  const cudaGraph_t child = create_graph();
  const AllocationNode allocation = add_allocation_node(child, kSize);
  add_memset_node(child, allocation.pointer, 7, {allocation.node});
  const cudaGraph_t graph = create_graph();
  cudaGraphNodeParams parameters{cudaGraphNodeTypeGraph};
  parameters.graph = {child, cudaGraphChildGraphOwnershipMove};
  cudaGraphNode_t node = nullptr;
  EXPECT_OK(cudaGraphAddNode(&node, graph, nullptr, nullptr, 0, &parameters));
  cudaMemAllocNodeParams late_allocation = make_parameters(4);
  EXPECT_EQ(cudaGraphAddMemAllocNode(&node, child, nullptr, 0, &late_allocation),
            cudaErrorNotSupported);
  const cudaGraph_t freeing_graph = create_graph();
  add_free_node(freeing_graph, allocation.pointer);
  const cudaGraphExec_t allocate = instantiate_graph(graph);
  const cudaGraphExec_t release = instantiate_graph(freeing_graph);

  EXPECT_EQ(cudaGraphLaunch(release, nullptr), kInvalid);
  EXPECT_EQ(cudaFree(allocation.pointer), kInvalid);
  EXPECT_EQ(launch_and_read(allocate, allocation.pointer), 7);
  EXPECT_EQ(cudaGraphLaunch(allocate, nullptr), kInvalid);
  EXPECT_OK(cudaGraphLaunch(release, nullptr));
  EXPECT_OK(cudaGraphLaunch(allocate, nullptr));

  // A live allocation outlasts its graph, and a trim.
  EXPECT_OK(cudaGraphExecDestroy(allocate));
  EXPECT_OK(cudaGraphDestroy(graph));
  EXPECT_OK(cudaDeviceSynchronize());
  EXPECT_OK(cudaDeviceGraphMemTrim(0));
  EXPECT_EQ(read_integer(allocation.pointer), 7);
  EXPECT_OK(cudaFree(allocation.pointer));
  EXPECT_EQ(get_attribute(), kSize);
  EXPECT_OK(cudaDeviceGraphMemTrim(0));
  EXPECT_EQ(get_attribute(), 0);
}

void check_physical_reuse() {
  int* const flag = allocate_zeroed(1);
  int* const sums = allocate_zeroed(2);
  const cudaGraphExec_t a = create_temporary_user(kSize, 1, flag, sums);
  const cudaGraphExec_t b = create_temporary_user(kSize, 10, flag, sums + 1);
  const cudaStream_t streams[] = {create_stream(), create_stream()};
  EXPECT_EQ(get_attribute(), 0);
  EXPECT_OK(cudaGraphUpload(a, streams[0]));
  EXPECT_EQ(get_attribute(), kSize);

  // Launches in one stream share memory, and concurrent launches do not.
  for (const bool is_concurrent : {false, true}) {
    EXPECT_OK(cudaMemset(flag, 0, sizeof(int)));
    EXPECT_OK(cudaDeviceSynchronize());
    EXPECT_OK(cudaGraphLaunch(a, streams[0]));
    EXPECT_OK(cudaGraphLaunch(b, streams[is_concurrent]));
    EXPECT_OK(cudaDeviceGraphMemTrim(0));
    EXPECT_EQ(get_attribute(), is_concurrent ? 2 * kSize : kSize);
    EXPECT_OK(cudaMemsetAsync(flag, 1, 1, create_stream()));
    EXPECT_EQ(read_integer(sums) + read_integer(sums + 1), is_concurrent ? 22 : 11);
  }
  EXPECT_OK(cudaDeviceGraphMemTrim(0));
  EXPECT_EQ(get_attribute(cudaGraphMemAttrUsedMemCurrent), 0);
  EXPECT_EQ(get_attribute(cudaGraphMemAttrUsedMemHigh), 2 * kSize);
  size_t value = 1;
  EXPECT_EQ(cudaDeviceSetGraphMemAttribute(0, cudaGraphMemAttrUsedMemHigh, &value), kInvalid);
  value = 0;
  EXPECT_EQ(cudaDeviceSetGraphMemAttribute(0, cudaGraphMemAttrUsedMemCurrent, &value), kInvalid);
  EXPECT_OK(cudaDeviceSetGraphMemAttribute(0, cudaGraphMemAttrUsedMemHigh, &value));
  EXPECT_EQ(get_attribute(cudaGraphMemAttrUsedMemHigh), 0);
  EXPECT_EQ(get_attribute(cudaGraphMemAttrReservedMemHigh), 2 * kSize);
  EXPECT_EQ(cudaDeviceGraphMemTrim(99), cudaErrorInvalidDevice);
  EXPECT_EQ(launch_and_read(a, sums), 3);
}

/// Each graph needs more than half of the device's memory.
void check_exhaustion() {
  int* const flag = allocate_zeroed(1);
  int* const sum = allocate_zeroed(1);
  EXPECT_OK(cudaMemset(flag, 1, 1));
  const cudaGraphExec_t a = create_temporary_user(get_large_size(), 1, flag, sum);
  const cudaGraphExec_t b = create_temporary_user(get_large_size(), 10, flag, sum);
  EXPECT_OK(cudaGraphLaunch(a, create_stream(cudaStreamDefault)));
  EXPECT_OK(cudaGraphLaunch(b, create_stream(cudaStreamDefault)));
  EXPECT_EQ(read_integer(sum), 11);
  void* pointer = nullptr;
  EXPECT_OK(cudaDeviceGraphMemTrim(0));
  EXPECT_OK(cudaMalloc(&pointer, get_large_size()));
  EXPECT_EQ(cudaGraphLaunch(a, nullptr), cudaErrorMemoryAllocation);
  EXPECT_OK(cudaFree(pointer));
  EXPECT_EQ(launch_and_read(a, sum), 12);
}

/// NODE_COUNT small allocations in a chain, after a free node that none of them follows.
void check_many_allocations() {
  const char* const count_text = std::getenv("NODE_COUNT");
  const int node_count = count_text != nullptr ? std::atoi(count_text) : 1000;
  const cudaGraph_t graph = create_graph();
  AllocationNode last = add_allocation_node(graph, 4);
  add_free_node(graph, last.pointer, {last.node});
  for (int i = 0; i < node_count; ++i) last = add_allocation_node(graph, 4, {last.node});
  add_memset_node(graph, last.pointer, 5, {last.node});
  const cudaGraphExec_t executable =
      instantiate_graph(graph, cudaGraphInstantiateFlagAutoFreeOnLaunch);
  for (int launch = 0; launch < 2; ++launch)
    EXPECT_EQ(launch_and_read(executable, last.pointer), 5);
  EXPECT_EQ(get_attribute() <= kSize, true);
}

/// Needs two GPUs.
void check_peer_access() {
  EXPECT_OK(cudaSetDevice(1));
  int* const sum = allocate_zeroed(1);
  const cudaGraph_t graph = create_graph();
  cudaMemAllocNodeParams parameters = make_parameters(4);
  const cudaMemAccessDesc access{{cudaMemLocationTypeDevice, 1}, cudaMemAccessFlagsProtReadWrite};
  parameters.accessDescs = &access;
  parameters.accessDescCount = 1;
  cudaGraphNode_t node = nullptr;
  EXPECT_OK(cudaGraphAddMemAllocNode(&node, graph, nullptr, 0, &parameters));
  int* const pointer = static_cast<int*>(parameters.dptr);
  add_memset_node(graph, pointer, 3, {node});
  EXPECT_OK(cudaGraphLaunch(instantiate_graph(graph), nullptr));
  add_after_flag<<<1, 1>>>(pointer, pointer, sum);
  EXPECT_EQ(read_integer(sum), 3);
}

int main(int argument_count, char** arguments) {
  return run_case(argument_count, arguments,
                  {{"node_rules", check_node_rules},
                   {"lifetime", check_lifetime},
                   {"physical_reuse", check_physical_reuse},
                   {"exhaustion", check_exhaustion},
                   {"many_allocations", check_many_allocations},
                   {"peer_access", check_peer_access}});
}

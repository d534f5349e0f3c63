// The order of graph launches, the rules of capture, launch attributes and stream-ordered memory.
#include <chrono>
#include <cstdlib>
#include <thread>

#include "testbenches/programs/graph_support.h"

__global__ void increment_slowly(volatile int* counter) {
  const int old_value = *counter;
  for (const long long start = clock64(); clock64() - start < 50000;) __nanosleep(500);
  *counter = old_value + 1;
}
__global__ void copy_integer(int* to, const int* from) { *to = *from; }
__global__ void wait_for_flag(const volatile int* flag) {
  while (*flag == 0) {
  }
}

void check_graph_order() {
  int* const counter = allocate_zeroed(1);
  const cudaStream_t stream = begin_capture();
  increment_slowly<<<1, 1, 0, stream>>>(counter);
  const cudaGraphExec_t executable = instantiate_graph(end_capture(stream));
  for (int launch = 0; launch < 3; ++launch) {
    const cudaStream_t other = create_stream();
    EXPECT_OK(cudaGraphLaunch(executable, other));
    EXPECT_OK(cudaStreamDestroy(other));
  }
  EXPECT_EQ(read_integer(counter), 3);
}

void check_graph_arguments() {
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t executable = nullptr;
  cudaGraphNode_t nodes[3] = {};
  EXPECT_EQ(cudaGraphCreate(&graph, 1), cudaErrorInvalidValue);
  EXPECT_OK(cudaGraphCreate(&graph, 0));
  EXPECT_OK(cudaGraphAddEmptyNode(&nodes[0], graph, nullptr, 0));
  EXPECT_OK(cudaGraphAddEmptyNode(&nodes[1], graph, nodes, 1));
  EXPECT_EQ(cudaGraphAddDependencies(graph, &nodes[0], &nodes[1], nullptr, 1),
            cudaErrorInvalidValue);
  EXPECT_EQ(cudaGraphAddDependencies(graph, &nodes[0], &nodes[0], nullptr, 1),
            cudaErrorInvalidValue);
  const cudaGraphNode_t repeated[] = {nodes[0], nodes[0]};
  EXPECT_EQ(cudaGraphAddEmptyNode(&nodes[2], graph, repeated, 2), cudaErrorInvalidValue);
  cudaGraphNode_t from = nullptr, to = nullptr;
  size_t edge_count = 1;
  EXPECT_OK(cudaGraphGetEdges(graph, &from, &to, nullptr, &edge_count));
  EXPECT_EQ(edge_count == 1 && from == nodes[0] && to == nodes[1], true);
  EXPECT_EQ(cudaGraphInstantiate(&executable, graph, 1ULL << 40), cudaErrorInvalidValue);
}

void check_programmatic_events() {
  for (const auto id :
       {cudaLaunchAttributeProgrammaticEvent, cudaLaunchAttributeLaunchCompletionEvent}) {
    int* const values = allocate_zeroed(2);
    cudaLaunchAttribute attribute{id};
    const cudaEvent_t event = attribute.val.programmaticEvent.event =
        create_event(cudaEventDisableTiming);
    const cudaLaunchConfig_t configuration{1, 1, 0, create_stream(), &attribute, 1};
    const cudaStream_t consumer = create_stream();
    increment_slowly<<<1, 1, 0, configuration.stream>>>(values);
    EXPECT_OK(cudaLaunchKernelEx(&configuration, copy_integer, values, values));
    EXPECT_OK(cudaStreamWaitEvent(consumer, event));
    copy_integer<<<1, 1, 0, consumer>>>(values + 1, values);
    EXPECT_EQ(read_integer(values + 1), 1);
  }
}

void check_capture_dependencies() {
  int* const counter = allocate_zeroed(1);
  const cudaStream_t stream = begin_capture();
  increment_slowly<<<1, 1, 0, stream>>>(counter);
  cudaStreamCaptureStatus status{};
  cudaGraph_t graph = nullptr;
  const cudaGraphNode_t* dependencies = nullptr;
  size_t count = 12345;
  EXPECT_OK(
      cudaStreamGetCaptureInfo(stream, &status, nullptr, &graph, &dependencies, nullptr, &count));
  EXPECT_EQ(count, 1);
  if (failure_count != 0) return;
  const cudaMemsetParams fill{counter, 0, 10, sizeof(int), 1, 1};
  cudaGraphNode_t node = nullptr;
  EXPECT_OK(cudaGraphAddMemsetNode(&node, graph, dependencies, count, &fill));
  EXPECT_OK(cudaStreamUpdateCaptureDependencies(stream, &node, nullptr, 1,
                                                cudaStreamSetCaptureDependencies));
  increment_slowly<<<1, 1, 0, stream>>>(counter);
  EXPECT_EQ(end_capture(stream) == graph, true);
  EXPECT_OK(cudaGraphLaunch(instantiate_graph(graph), stream));
  EXPECT_EQ(read_integer(counter), 11);
}

/// Makes `call` while `stream` is being captured, and checks its status and that of the capture.
#define EXPECT_IN_CAPTURE(call, expected, expected_at_end)            \
  do {                                                                \
    const cudaStream_t stream = begin_capture(cudaStreamDefault);     \
    cudaGraph_t graph = nullptr;                                      \
    EXPECT_EQ(call, expected);                                        \
    EXPECT_EQ(cudaStreamEndCapture(stream, &graph), expected_at_end); \
  } while (false)

void check_capture_rules() {
  constexpr cudaError_t kInvalidated = cudaErrorStreamCaptureInvalidated;
  constexpr cudaError_t kUnsupported = cudaErrorStreamCaptureUnsupported;
  const cudaStream_t other = create_stream();
  const cudaEvent_t uncaptured = create_event();
  const cudaEvent_t event = create_event();
  const cudaGraphExec_t executable = instantiate_graph(end_capture(begin_capture()));
  void* const pointer = allocate_zeroed(1);
  cudaStreamCaptureStatus status{};
  EXPECT_OK(cudaEventRecord(uncaptured, other));
  EXPECT_IN_CAPTURE(cudaStreamWaitEvent(stream, uncaptured), cudaErrorStreamCaptureIsolation,
                    kInvalidated);
  EXPECT_IN_CAPTURE(cudaStreamWaitEvent(stream, uncaptured, cudaEventWaitExternal), 0, 0);
  EXPECT_IN_CAPTURE(cudaStreamWaitEvent(stream, event), 0, 0);
  EXPECT_IN_CAPTURE(cudaStreamIsCapturing(cudaStreamLegacy, &status),
                    cudaErrorStreamCaptureImplicit, 0);
  EXPECT_IN_CAPTURE(cudaMemsetAsync(pointer, 0, 4, cudaStreamLegacy),
                    cudaErrorStreamCaptureImplicit, kInvalidated);
  EXPECT_IN_CAPTURE(cudaStreamSynchronize(other), kUnsupported, kInvalidated);
  EXPECT_IN_CAPTURE(cudaEventQuery(uncaptured), kUnsupported, kInvalidated);
  EXPECT_IN_CAPTURE((cudaEventRecord(event, stream), cudaEventQuery(event)), cudaErrorCapturedEvent,
                    kInvalidated);
  EXPECT_IN_CAPTURE(cudaGraphLaunch(executable, stream), kUnsupported, kInvalidated);
  EXPECT_IN_CAPTURE(cudaFreeAsync(pointer, stream), cudaErrorInvalidValue, 0);
  EXPECT_EQ(cudaStreamBeginCapture(other, static_cast<cudaStreamCaptureMode>(7)),
            cudaErrorInvalidValue);
}

void check_graph_memory() {
  EXPECT_OK(cudaFree(nullptr));
  for (int iteration = 0; iteration < 3; ++iteration) {
    const cudaStream_t stream = begin_capture();
    void* pointer = nullptr;
    EXPECT_OK(cudaMallocAsync(&pointer, get_large_size(), stream));
    EXPECT_OK(cudaFreeAsync(pointer, stream));
    EXPECT_OK(cudaMallocAsync(&pointer, get_large_size(), stream));
    const cudaGraph_t graph = end_capture(stream);
    cudaGraphNode_t node = nullptr;
    cudaGraphNodeType type{};
    size_t node_count = 1;
    EXPECT_OK(cudaGraphGetNodes(graph, &node, &node_count));
    EXPECT_OK(cudaGraphNodeGetType(node, &type));
    EXPECT_EQ(type, cudaGraphNodeTypeMemAlloc);
    const bool frees_on_launch = iteration == 1;
    const cudaGraphExec_t executable =
        instantiate_graph(graph, frees_on_launch ? cudaGraphInstantiateFlagAutoFreeOnLaunch : 0);
    EXPECT_OK(cudaGraphLaunch(executable, stream));
    EXPECT_EQ(cudaGraphLaunch(executable, stream),
              frees_on_launch ? cudaSuccess : cudaErrorInvalidValue);
    EXPECT_OK(cudaFreeAsync(pointer, stream));
    EXPECT_OK(cudaStreamSynchronize(stream));
    EXPECT_OK(cudaGraphExecDestroy(executable));
    EXPECT_OK(cudaGraphDestroy(graph));
  }
}

void check_pool_reuse() {
  int* const counter = allocate_zeroed(1);
  const cudaStream_t stream = create_stream();
  for (int iteration = 0; iteration < 3; ++iteration) {
    void* pointer = nullptr;
    EXPECT_OK(cudaMallocAsync(&pointer, get_large_size(), stream));
    increment_slowly<<<1, 1, 0, stream>>>(counter);
    EXPECT_OK(cudaFreeAsync(pointer, stream));
  }
  EXPECT_EQ(read_integer(counter), 3);
  cudaMemPool_t pool = nullptr;
  unsigned long long size = 1;
  EXPECT_OK(cudaDeviceGetDefaultMemPool(&pool, 0));
  EXPECT_OK(cudaMemPoolGetAttribute(pool, cudaMemPoolAttrUsedMemCurrent, &size));
  EXPECT_EQ(size, 0);
  EXPECT_OK(cudaMemPoolGetAttribute(pool, cudaMemPoolAttrUsedMemHigh, &size));
  EXPECT_EQ(size >= get_large_size(), true);
}

/// Queues CALLBACK_COUNT host functions behind a kernel, and checks that they run in order.
void check_queued_callbacks() {
  static size_t finished_count = 0;
  const size_t count =
      std::getenv("CALLBACK_COUNT") != nullptr ? std::atoi(std::getenv("CALLBACK_COUNT")) : 100;
  int* const flag = allocate_zeroed(1);
  const cudaStream_t stream = create_stream();
  const cudaStream_t other = create_stream();
  wait_for_flag<<<1, 1, 0, stream>>>(flag);
  for (size_t index = 0; index < count; ++index) {
    EXPECT_OK(cudaLaunchHostFunc(
        stream, [](void* data) { EXPECT_EQ(data, finished_count++); },
        reinterpret_cast<void*>(index)));
  }
  EXPECT_OK(cudaMemsetAsync(flag, 1, 1, other));
  EXPECT_OK(cudaLaunchHostFunc(
      stream, [](void*) { EXPECT_EQ(cudaDeviceSynchronize(), cudaErrorNotPermitted); }, nullptr));
  EXPECT_OK(cudaStreamSynchronize(stream));
  EXPECT_EQ(finished_count, count);
}

void check_first_query() {
  const cudaStream_t stream = create_stream(cudaStreamDefault);
  int* const counter = allocate_zeroed(1);
  int value = 0;
  increment_slowly<<<1, 1, 0, stream>>>(counter);
  EXPECT_OK(cudaMemcpy(&value, counter, sizeof(value), cudaMemcpyDeviceToHost));
  EXPECT_OK(cudaStreamQuery(stream));
}

/// The host polls for a while, and then ends the kernel's wait itself.
void check_polling_then_release() {
  int* const flag = allocate_zeroed(1);
  const cudaStream_t stream = create_stream();
  const cudaStream_t other = create_stream();
  wait_for_flag<<<1, 1, 0, stream>>>(flag);
  void* pointer = nullptr;
  EXPECT_OK(cudaMallocAsync(&pointer, 4, stream));
  EXPECT_OK(cudaFreeAsync(pointer, stream));
  EXPECT_EQ(cudaMalloc(&pointer, 2 * get_large_size()), cudaErrorMemoryAllocation);
  for (int query = 0; query < 2000; ++query) EXPECT_EQ(cudaStreamQuery(stream), cudaErrorNotReady);
  EXPECT_OK(cudaMemsetAsync(flag, 1, 1, other));
  while (cudaStreamQuery(stream) == cudaErrorNotReady) {
  }
}

void poll_deadlocked_kernel() {
  wait_for_flag<<<1, 1>>>(allocate_zeroed(1));
  while (cudaStreamQuery(nullptr) == cudaErrorNotReady)
    std::this_thread::sleep_for(std::chrono::microseconds(200));
}

int main(int argument_count, char** arguments) {
  return run_case(argument_count, arguments,
                  {{"graph_order", check_graph_order},
                   {"graph_arguments", check_graph_arguments},
                   {"programmatic_events", check_programmatic_events},
                   {"capture_dependencies", check_capture_dependencies},
                   {"capture_rules", check_capture_rules},
                   {"graph_memory", check_graph_memory},
                   {"first_query", check_first_query},
                   {"pool_reuse", check_pool_reuse},
                   {"queued_callbacks", check_queued_callbacks},
                   {"polling_then_release", check_polling_then_release},
                   {"polling_deadlock", poll_deadlocked_kernel}});
}

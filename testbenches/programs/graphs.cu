// Graphs that are captured and graphs that are built.
#include "testbenches/programs/check.h"

__global__ void add(int* to, const int* from, int amount) { *to += *from + amount; }

cudaGraph_t capture_diamond(cudaStream_t stream, int* v, int amount) {
  cudaStream_t side;
  cudaEvent_t fork, join;
  CUDA_CHECK(cudaStreamCreate(&side));
  CUDA_CHECK(cudaEventCreate(&fork));
  CUDA_CHECK(cudaEventCreate(&join));
  CUDA_CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  add<<<1, 1, 0, stream>>>(v, v + 3, amount);
  CUDA_CHECK(cudaEventRecord(fork, stream));
  CUDA_CHECK(cudaStreamWaitEvent(side, fork));
  add<<<1, 1, 0, stream>>>(v + 1, v, 0);
  add<<<1, 1, 0, side>>>(v + 2, v, 10);
  CUDA_CHECK(cudaEventRecord(join, side));
  CUDA_CHECK(cudaStreamWaitEvent(stream, join));
  add<<<1, 1, 0, stream>>>(v + 1, v + 2, 0);
  cudaGraph_t graph;
  CUDA_CHECK(cudaStreamEndCapture(stream, &graph));
  return graph;
}

int main() {
  DeviceArray<int> values(std::vector<int>(4, 0));
  int* const v = values.get();
  cudaStream_t stream;
  CUDA_CHECK(cudaStreamCreate(&stream));
  const cudaGraph_t diamond = capture_diamond(stream, v, 1);
  CHECK(values.to_host()[0] == 0);
  cudaGraphExec_t executable;
  CUDA_CHECK(cudaGraphInstantiate(&executable, diamond));
  CUDA_CHECK(cudaGraphLaunch(executable, stream));
  cudaGraphExecUpdateResultInfo outcome;
  CUDA_CHECK(cudaGraphExecUpdate(executable, capture_diamond(stream, v, 100), &outcome));
  CUDA_CHECK(cudaGraphLaunch(executable, stream));
  CHECK(values.to_host() == std::vector<int>({101, 12 + 101 + 122, 122, 0}));

  cudaGraph_t graph;
  cudaGraphNode_t child, clear, call;
  CUDA_CHECK(cudaGraphCreate(&graph, 0));
  CUDA_CHECK(cudaGraphAddChildGraphNode(&child, graph, nullptr, 0, diamond));
  const cudaMemsetParams fill = {v, 0, 5, sizeof(int), 4, 1};
  CUDA_CHECK(cudaGraphAddMemsetNode(&clear, graph, nullptr, 0, &fill));
  CUDA_CHECK(cudaGraphAddDependencies(graph, &clear, &child, nullptr, 1));
  int calls = 0;
  const cudaHostNodeParams count = {[](void* counter) { ++*static_cast<int*>(counter); }, &calls};
  CUDA_CHECK(cudaGraphAddHostNode(&call, graph, &child, 1, &count));
  CHECK(cudaGraphExecUpdate(executable, graph, &outcome) == cudaErrorGraphExecUpdateFailure);
  CUDA_CHECK(cudaGraphInstantiate(&executable, graph));
  CUDA_CHECK(cudaGraphDestroy(graph));
  CUDA_CHECK(cudaGraphLaunch(executable, nullptr));
  CHECK(values.to_host() == std::vector<int>({11, 42, 26, 5}) && calls == 1);

  CUDA_CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  CHECK(cudaStreamSynchronize(stream) == cudaErrorStreamCaptureUnsupported);
  CHECK(cudaStreamEndCapture(stream, &graph) == cudaErrorStreamCaptureInvalidated);
  int* memory = nullptr;
  CUDA_CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  CHECK(cudaMalloc(&memory, 4) == cudaErrorStreamCaptureUnsupported);
  CHECK(cudaStreamEndCapture(stream, &graph) == cudaErrorStreamCaptureInvalidated);

  // Each launch of a graph allocates its memory again.
  CUDA_CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  CUDA_CHECK(cudaMallocAsync(&memory, 4, stream));
  CUDA_CHECK(cudaMemsetAsync(memory, 0, 4, stream));
  CUDA_CHECK(cudaStreamEndCapture(stream, &graph));
  CUDA_CHECK(cudaGraphInstantiate(&executable, graph));
  for (int round = 0; round < 2; ++round) {
    CUDA_CHECK(cudaGraphLaunch(executable, stream));
    CUDA_CHECK(cudaFreeAsync(memory, stream));
    CUDA_CHECK(cudaStreamSynchronize(stream));
  }
  std::puts("PASS");
}

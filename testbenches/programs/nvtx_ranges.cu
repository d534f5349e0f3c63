// Launches kernels in NVTX ranges. Usage: nvtx_ranges SCENARIO. In each scenario, the grid size of
// a launch identifies it. Exits with status 77 if the toolkit lacks the headers.
#if __has_include(<nvtx3/nvToolsExt.h>) && __has_include(<cudaProfiler.h>)

#include <cuda.h>
#include <cudaProfiler.h>
#include <cuda_profiler_api.h>
#include <nvtx3/nvToolsExt.h>
#include <pthread.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <initializer_list>

#define CHECK(condition)                                          \
  do {                                                            \
    if (!(condition)) {                                           \
      std::printf("FAIL at line %d: %s\n", __LINE__, #condition); \
      std::exit(1);                                               \
    }                                                             \
  } while (false)

__device__ unsigned block_count;

__global__ void count_blocks(unsigned sleep_ns) {
  __nanosleep(sleep_ns);
  atomicAdd(&block_count, 1);
}

__global__ void execute_trap() { __trap(); }

namespace {

unsigned expected_block_count = 0;

void launch_grid(unsigned size, cudaStream_t stream = nullptr, unsigned sleep_ns = 0) {
  count_blocks<<<size, 1, 0, stream>>>(sleep_ns);
  expected_block_count += size;
}

void launch_in_range(const char* name, unsigned size, cudaStream_t stream = nullptr,
                     unsigned sleep_ns = 0) {
  nvtxRangePushA(name);
  launch_grid(size, stream, sleep_ns);
  nvtxRangePop();
}

void run_on_thread(void (*function)()) {
  pthread_t thread;
  const auto start = [](void* argument) -> void* {
    reinterpret_cast<void (*)()>(argument)();
    return nullptr;
  };
  CHECK(pthread_create(&thread, nullptr, start, reinterpret_cast<void*>(function)) == 0);
  CHECK(pthread_join(thread, nullptr) == 0);
}

nvtxEventAttributes_t make_attributes(nvtxMessageType_t type, nvtxMessageValue_t message) {
  nvtxEventAttributes_t attributes{};
  attributes.version = NVTX_VERSION;
  attributes.size = NVTX_EVENT_ATTRIB_STRUCT_SIZE;
  attributes.messageType = type;
  attributes.message = message;
  return attributes;
}

void run_model(bool has_ranges) {
  const auto push = [&](const char* name) { return has_ranges ? nvtxRangePushA(name) : 0; };
  launch_grid(1);
  for (const char* phase : {"prefill", "decode"}) {
    push(phase);
    for (const char* layer : {"layer0", "layer1"}) {
      push(layer);
      for (const char* part : {"attention", "mlp"}) {
        push(part);
        launch_grid(part[0] == 'a' ? 2 : 3);
        nvtxRangePop();
      }
      nvtxRangePop();
    }
    launch_grid(4);
    nvtxRangePop();
  }
}

void run_calls() {
  CHECK(nvtxRangePop() < 0);
  nvtxRangeEnd(12345);
  CHECK(nvtxRangePushA("ascii") == 0);
  CHECK(nvtxRangePushW(L"wide \u00e9\U0001f600") == 1);
  launch_grid(1);
  CHECK(nvtxRangePop() == 1);
  CHECK(nvtxRangePop() == 0);

  const nvtxRangeId_t first = nvtxRangeStartA("first");
  const nvtxRangeId_t second = nvtxRangeStartW(L"second");
  launch_grid(2);
  nvtxRangeEnd(first);
  launch_grid(3);
  nvtxRangeEnd(second);

  const nvtxDomainHandle_t domain = nvtxDomainCreateA("solver");
  nvtxMessageValue_t message;
  message.registered = nvtxDomainRegisterStringA(domain, "registered");
  nvtxEventAttributes_t attributes = make_attributes(NVTX_MESSAGE_TYPE_REGISTERED, message);
  CHECK(nvtxDomainRangePushEx(domain, &attributes) == 0);
  message.unicode = L"extended";
  attributes = make_attributes(NVTX_MESSAGE_TYPE_UNICODE, message);
  CHECK(nvtxRangePushEx(&attributes) == 0);
  launch_grid(4);
  CHECK(nvtxDomainRangePop(nvtxDomainCreateW(L"solver")) == 0);
  launch_grid(5);
  nvtxRangePop();

  message.registered = nvtxDomainRegisterStringW(domain, L"started");
  attributes = make_attributes(NVTX_MESSAGE_TYPE_REGISTERED, message);
  const nvtxRangeId_t started = nvtxDomainRangeStartEx(domain, &attributes);
  attributes = make_attributes(NVTX_MESSAGE_UNKNOWN, message);
  const nvtxRangeId_t unnamed = nvtxRangeStartEx(&attributes);
  nvtxMarkA("mark");
  launch_grid(6);
  nvtxDomainRangeEnd(domain, started);
  nvtxRangeEnd(unnamed);
  nvtxDomainDestroy(domain);
  launch_grid(7);

  nvtxRangePushA("backward");
  run_on_thread([] {
    launch_grid(8);
    nvtxRangePushA("never popped");
    launch_grid(9);
  });
  launch_grid(10);
}

void run_streams() {
  cudaStream_t streams[2];
  for (cudaStream_t& stream : streams) cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
  nvtxRangePushA("both");
  launch_in_range("slow", 1, streams[0], 40000);
  launch_in_range("fast", 2, streams[1]);
  nvtxRangePop();
  cudaDeviceSynchronize();

  cudaGraph_t graph;
  cudaGraphExec_t executable;
  cudaStreamBeginCapture(streams[0], cudaStreamCaptureModeGlobal);
  launch_in_range("capture", 3, streams[0]);
  cudaStreamEndCapture(streams[0], &graph);
  cudaGraphInstantiate(&executable, graph);
  nvtxRangePushA("replay");
  cudaGraphLaunch(executable, streams[0]);
  nvtxRangePop();
}

void run_fault() {
  launch_grid(1, nullptr, 40000);
  execute_trap<<<2, 1>>>();
  launch_in_range("skipped", 3);
  CHECK(cudaDeviceSynchronize() != cudaSuccess);
  cudaDeviceReset();
  expected_block_count = 0;
  launch_in_range("after reset", 4);
}

void run_profiler() {
  launch_in_range("step", 1);
  CHECK(cudaProfilerStart() == cudaSuccess);
  launch_in_range("step", 2);
  CHECK(cudaProfilerStop() == cudaSuccess);
  launch_grid(3);
  CHECK(cuProfilerStart() == CUDA_SUCCESS);
  launch_grid(4);
  CHECK(cuProfilerStop() == CUDA_SUCCESS);
  launch_grid(5);
}

void run_names() {
  launch_in_range("</script><img src=x onerror=alert(1)>", 1);
  launch_in_range("=1+1,\"a\"\n\x1b[2J\xc2\x9b\xff", 2);
}

void run_many() {
  nvtxRangePushA("step");
  for (unsigned index = 0; index < 200; ++index) {
    char name[16];
    std::snprintf(name, sizeof(name), "op%u", index);
    launch_in_range(name, 1, nullptr, index == 150 ? 5000 : 0);
  }
}

}  // namespace

int main(int argc, char** argv) {
  CHECK(argc == 2);
  const auto is_scenario = [&](const char* name) { return std::strcmp(argv[1], name) == 0; };
  if (is_scenario("no_gpu")) return nvtxRangePushA("idle");
  if (is_scenario("model") || is_scenario("model_without_ranges")) run_model(is_scenario("model"));
  if (is_scenario("calls")) run_calls();
  if (is_scenario("streams")) run_streams();
  if (is_scenario("fault")) run_fault();
  if (is_scenario("profiler")) run_profiler();
  if (is_scenario("names")) run_names();
  if (is_scenario("many")) run_many();
  CHECK(cudaDeviceSynchronize() == cudaSuccess);
  unsigned count = 0;
  cudaMemcpyFromSymbol(&count, block_count, sizeof(count));
  CHECK(count != 0 && count == expected_block_count);
}

#else
int main() { return 77; }
#endif

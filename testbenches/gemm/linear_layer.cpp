// Replays a CUDA graph of the cuBLAS calls that PyTorch makes for F.linear on bf16 operands, which
// cycle through six sets of buffers. Only the last calls are between cudaProfilerStart and
// cudaProfilerStop; the others bring the L2 to its steady state.
// Usage: gputlm run --profiler-api -- linear_layer M N K WARMUP_CALL_COUNT PROFILED_CALL_COUNT
#include <array>
#include <cstdio>
#include <cstdlib>

extern "C" {
int cudaMalloc(void** pointer, std::size_t size);
int cudaStreamCreate(void** stream);
int cudaStreamBeginCapture(void* stream, int mode);
int cudaStreamEndCapture(void* stream, void** graph);
int cudaGraphInstantiateWithFlags(void** executable, void* graph, unsigned long long flags);
int cudaGraphLaunch(void* executable, void* stream);
int cudaDeviceSynchronize();
int cudaProfilerStart();
int cudaProfilerStop();
int cublasCreate_v2(void** handle);
int cublasSetStream_v2(void* handle, void* stream);
int cublasSetWorkspace_v2(void* handle, void* workspace, std::size_t size);
int cublasGemmEx(void* handle, int transposes_a, int transposes_b, int m, int n, int k,
                 const void* alpha, const void* a, int a_type, int lda, const void* b, int b_type,
                 int ldb, const void* beta, void* c, int c_type, int ldc, int compute_type,
                 int algorithm);
}

namespace {

void check_status(int status) {
  if (status == 0) return;
  std::fprintf(stderr, "linear_layer: a call returned status %d\n", status);
  std::exit(EXIT_FAILURE);
}

void* allocate_matrix(std::size_t row_count, std::size_t column_count) {
  void* matrix = nullptr;
  check_status(cudaMalloc(&matrix, 2 * row_count * column_count));
  return matrix;
}

class LinearLayer {
 public:
  LinearLayer(int m, int n, int k) : m_(m), n_(n), k_(k) {
    check_status(cudaStreamCreate(&stream_));
    check_status(cublasCreate_v2(&handle_));
    check_status(cublasSetStream_v2(handle_, stream_));
    constexpr std::size_t kWorkspaceSize = 32 << 20;
    check_status(
        cublasSetWorkspace_v2(handle_, allocate_matrix(kWorkspaceSize / 2, 1), kWorkspaceSize));
  }

  void replay_calls(int call_count) {
    constexpr int kBf16Type = 14;
    constexpr int kF32Compute = 68;
    constexpr int kRelaxedCapture = 2;
    const float one = 1;
    const float zero = 0;
    check_status(cudaStreamBeginCapture(stream_, kRelaxedCapture));
    for (int call = 0; call < call_count; ++call) {
      Buffers& set = sets_[next_set_++ % sets_.size()];
      if (set.input == nullptr)
        set = {allocate_matrix(m_, k_), allocate_matrix(n_, k_), allocate_matrix(m_, n_)};
      check_status(cublasGemmEx(handle_, 1, 0, n_, m_, k_, &one, set.weight, kBf16Type, k_,
                                set.input, kBf16Type, k_, &zero, set.output, kBf16Type, n_,
                                kF32Compute, -1));
    }
    void* graph = nullptr;
    void* executable = nullptr;
    check_status(cudaStreamEndCapture(stream_, &graph));
    check_status(cudaGraphInstantiateWithFlags(&executable, graph, 0));
    check_status(cudaGraphLaunch(executable, stream_));
    check_status(cudaDeviceSynchronize());
  }

 private:
  struct Buffers {
    void* input;
    void* weight;
    void* output;
  };

  int m_;
  int n_;
  int k_;
  void* stream_ = nullptr;
  void* handle_ = nullptr;
  std::array<Buffers, 6> sets_{};
  std::size_t next_set_ = 0;
};

}  // namespace

int main(int argc, char** argv) {
  std::array<int, 5> arguments{};
  for (int index = 1; index < argc && index <= 5; ++index)
    arguments[index - 1] = static_cast<int>(std::strtol(argv[index], nullptr, 10));
  const auto [m, n, k, warmup_call_count, profiled_call_count] = arguments;
  if (argc != 6 || m <= 0 || n <= 0 || k <= 0) {
    std::fprintf(stderr, "usage: linear_layer M N K WARMUP_CALL_COUNT PROFILED_CALL_COUNT\n");
    return 2;
  }
  LinearLayer layer(m, n, k);
  layer.replay_calls(warmup_call_count);
  check_status(cudaProfilerStart());
  layer.replay_calls(profiled_call_count);
  check_status(cudaProfilerStop());
}

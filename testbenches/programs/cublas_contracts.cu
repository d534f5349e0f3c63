// The documented behaviour of cuBLAS and cuBLASLt that random products do not cover: modes,
// argument checks, quick returns, descriptors, streams and graphs.
#include <cublasLt.h>
#include <cublas_v2.h>

#include <algorithm>

#include "testbenches/programs/contract.h"
#include "testbenches/workloads/common.h"

namespace {

#define EXPECT_INVALID(call) EXPECT_EQ(call, CUBLAS_STATUS_INVALID_VALUE)
#define EXPECT_UNSUPPORTED(call) EXPECT_EQ(call, CUBLAS_STATUS_NOT_SUPPORTED)

using Floats = DeviceArray<float>;
constexpr cublasOperation_t kN = CUBLAS_OP_N;
constexpr cublasOperation_t kT = CUBLAS_OP_T;
constexpr float kOne = 1;
constexpr float kZero = 0;

cublasHandle_t create_handle() {
  cublasHandle_t handle = nullptr;
  EXPECT_OK(cublasCreate(&handle));
  return handle;
}

Floats make_floats(size_t count, float value) { return Floats(std::vector<float>(count, value)); }

long count_equal(const Floats& array, float value) {
  EXPECT_OK(cudaDeviceSynchronize());
  const std::vector<float> elements = array.to_host();
  return std::count(elements.begin(), elements.end(), value);
}

/// C = A^T * A, where A is k x n.
cublasStatus_t compute_gram_matrix(cublasHandle_t handle, int n, int k, const Floats& a,
                                   const Floats& c) {
  return cublasSgemm(handle, kT, kN, n, n, k, &kOne, a.get(), k, a.get(), k, &kZero, c.get(), n);
}

void check_handles() {
  const cublasHandle_t handle = create_handle();
  int version = 0, major = 0;
  EXPECT_OK(cublasGetVersion(handle, &version));
  EXPECT_OK(cublasGetProperty(MAJOR_VERSION, &major));
  EXPECT_EQ(major, CUBLAS_VER_MAJOR);
  EXPECT_EQ(version / 10000, major);
  EXPECT_EQ(cublasLtGetVersion(), version);
  EXPECT_EQ(
      std::strcmp(cublasLtGetStatusName(CUBLAS_STATUS_ALLOC_FAILED), "CUBLAS_STATUS_ALLOC_FAILED"),
      0);

  const cudaStream_t stream = create_stream();
  cudaStream_t current_stream = nullptr;
  EXPECT_OK(cublasSetStream(handle, stream));
  EXPECT_OK(cublasGetStream(handle, &current_stream));
  EXPECT_EQ(current_stream, stream);
  const auto mode =
      cublasMath_t(CUBLAS_TF32_TENSOR_OP_MATH | CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION);
  cublasMath_t current_mode{};
  EXPECT_OK(cublasSetMathMode(handle, mode));
  EXPECT_OK(cublasGetMathMode(handle, &current_mode));
  EXPECT_EQ(current_mode, mode);
  cublasAtomicsMode_t atomics_mode{};
  EXPECT_OK(cublasSetAtomicsMode(handle, CUBLAS_ATOMICS_ALLOWED));
  EXPECT_OK(cublasGetAtomicsMode(handle, &atomics_mode));
  EXPECT_EQ(atomics_mode, CUBLAS_ATOMICS_ALLOWED);
  EXPECT_INVALID(cublasSetPointerMode(handle, cublasPointerMode_t(2)));
  EXPECT_INVALID(cublasSetWorkspace(handle, allocate_zeroed(1024) + 1, 1024));
  EXPECT_OK(cublasDestroy(handle));
  EXPECT_EQ(cublasSetStream(nullptr, stream), CUBLAS_STATUS_NOT_INITIALIZED);
}

/// tf32 rounds 1 + 2^-12 to 1.
void check_tf32_modes() {
  constexpr int kSize = 64;
  const cublasHandle_t handle = create_handle();
  const Floats a = make_floats(kSize * kSize, 1 + 0x1p-12F), c(kSize * kSize);
  for (const cublasMath_t mode :
       {CUBLAS_DEFAULT_MATH, CUBLAS_TF32_TENSOR_OP_MATH, CUBLAS_PEDANTIC_MATH}) {
    EXPECT_OK(cublasSetMathMode(handle, mode));
    EXPECT_OK(compute_gram_matrix(handle, kSize, kSize, a, c));
    EXPECT_EQ(count_equal(c, kSize), mode == CUBLAS_TF32_TENSOR_OP_MATH ? kSize * kSize : 0);
  }
  EXPECT_OK(cublasSetMathMode(handle, CUBLAS_TF32_TENSOR_OP_MATH));
  setenv("NVIDIA_TF32_OVERRIDE", "0", 1);
  EXPECT_OK(compute_gram_matrix(handle, kSize, kSize, a, c));
  EXPECT_EQ(count_equal(c, kSize), 0);
}

/// No call here may launch a kernel.
void check_arguments() {
  const cublasHandle_t handle = create_handle();
  const Floats data = make_floats(64, 3);
  float* const x = data.get();
  EXPECT_INVALID(cublasSgemm(handle, kN, kN, -1, 2, 2, &kOne, x, 2, x, 2, &kOne, x, 2));
  EXPECT_INVALID(cublasSgemm(handle, kT, kN, 2, 2, 5, &kOne, x, 4, x, 5, &kOne, x, 2));
  EXPECT_INVALID(cublasSgemm(handle, kN, kT, 2, 3, 2, &kOne, x, 2, x, 2, &kOne, x, 2));
  EXPECT_INVALID(cublasSgemm(handle, kN, kN, 2, 2, 2, &kOne, x, 2, x, 2, &kOne, x, 1));
  EXPECT_INVALID(cublasSgemm(handle, CUBLAS_OP_CONJG, kN, 2, 2, 2, &kOne, x, 2, x, 2, &kOne, x, 2));
  EXPECT_INVALID(cublasSgemm(handle, kN, kN, 2, 2, 2, nullptr, x, 2, x, 2, &kOne, x, 2));
  EXPECT_INVALID(cublasSgemm(handle, kN, kN, 2, 2, 2, &kOne, x, 2, x, 2, &kOne, nullptr, 2));
  EXPECT_INVALID(cublasSgemmStridedBatched(handle, kN, kN, 2, 2, 2, &kOne, x, 2, 4, x, 2, 4, &kOne,
                                           x, 2, 4, -1));
  EXPECT_UNSUPPORTED(cublasGemmEx(handle, kN, kN, 2, 2, 2, &kOne, x, CUDA_R_16F, 2, x, CUDA_R_16BF,
                                  2, &kOne, x, CUDA_R_32F, 2, CUBLAS_COMPUTE_32F,
                                  CUBLAS_GEMM_DEFAULT));
  EXPECT_INVALID(cublasSgemv(handle, kN, 2, 2, &kOne, x, 2, x, 0, &kOne, x, 1));
  EXPECT_INVALID(cublasSger(handle, 2, 2, &kOne, x, 1, x, 1, x, 1));
  EXPECT_INVALID(cublasSgeam(handle, kT, kN, 2, 2, &kOne, x, 2, &kOne, x + 4, 2, x, 2));
  EXPECT_UNSUPPORTED(cublasScalEx(handle, 2, &kOne, CUDA_R_32F, x, CUDA_R_64F, 1, CUDA_R_32F));

  EXPECT_OK(
      cublasSgemm(handle, kN, kN, 0, 2, 2, &kOne, nullptr, 1, nullptr, 2, &kZero, nullptr, 1));
  EXPECT_OK(cublasSgemm(handle, kN, kN, 2, 2, 2, &kZero, nullptr, 2, nullptr, 2, &kOne, x, 2));
  EXPECT_OK(cublasSgemv(handle, kN, 2, 0, &kOne, x, 2, x, 1, &kZero, x, 1));
  EXPECT_OK(cublasSaxpy(handle, -1, &kOne, x, 1, x, 1));
  EXPECT_OK(cublasSscal(handle, 2, &kZero, x, -1));
  float norm = -1;
  int64_t index = -1;
  EXPECT_OK(cublasSnrm2(handle, 0, x, 1, &norm));
  EXPECT_OK(cublasIsamax_64(handle, 2, x, 0, &index));
  EXPECT_EQ(norm, 0);
  EXPECT_EQ(index, 0);
  EXPECT_OK(cublasSetPointerMode(handle, CUBLAS_POINTER_MODE_DEVICE));
  EXPECT_OK(cublasSdot(handle, 0, x, 1, x, 1, x));
  EXPECT_EQ(count_equal(data, 0), 1);
  EXPECT_EQ(count_equal(data, 3), 63);
}

void check_special_values() {
  const cublasHandle_t handle = create_handle();
  const Floats data(std::vector<float>{3e38F, 1e-40F, INFINITY, NAN, 1, NAN});
  float norm = 0;
  EXPECT_OK(cublasSnrm2(handle, 2, data.get(), 1, &norm));
  EXPECT_EQ(std::abs(norm / 3e38F - 1) < 1e-6, true);
  EXPECT_OK(cublasSnrm2(handle, 3, data.get(), 1, &norm));
  EXPECT_EQ(norm == INFINITY, true);
  EXPECT_OK(cublasSnrm2(handle, 4, data.get(), 1, &norm));
  EXPECT_EQ(std::isnan(norm), true);
  int64_t index = -1;
  EXPECT_OK(cublasIsamax_64(handle, 6, data.get(), 1, &index));
  EXPECT_EQ(index, 3);
  EXPECT_OK(cublasIsamax_64(handle, 2, data.get() + 3, 2, &index));
  EXPECT_EQ(index, 1);
  const Floats copies(5);
  EXPECT_OK(cublasScopy(handle, 5, data.get() + 4, 0, copies.get(), 1));
  EXPECT_EQ(count_equal(copies, 1), 5);
}

/// The parts of a complex matrix are contiguous along neither axis, and both products have one
/// tile.
void check_strided_transpositions() {
  const cublasHandle_t handle = create_handle();
  const cuComplex one{1, 0}, zero{0, 0};
  const auto get_complex = [](const Floats& array) {
    return reinterpret_cast<cuComplex*>(array.get());
  };
  const Floats matrix = make_floats(1600, 1), x(std::vector<float>{1, 0, 1, 0, 1, 0, 1, 0});
  for (const cublasOperation_t operation : {kT, kN}) {
    const int row_count = operation == kT ? 4 : 200;
    const Floats y = make_floats(400, 0);
    EXPECT_OK(cublasCgemv(handle, operation, row_count, 800 / row_count, &one, get_complex(matrix),
                          row_count, get_complex(x), 1, &zero, get_complex(y), 1));
    EXPECT_EQ(count_equal(y, 4), 400);
  }
}

void check_transfers() {
  const std::vector<float> source{1, 2, 3, 4, 5, 6};
  const Floats device = make_floats(8, 0);
  EXPECT_OK(cublasSetMatrix(2, 2, sizeof(float), source.data(), 3, device.get(), 4));
  EXPECT_OK(
      cublasSetVectorAsync(2, sizeof(float), source.data() + 2, 3, device.get() + 3, 4, nullptr));
  std::vector<float> result(8);
  EXPECT_OK(cublasGetMatrix_64(4, 2, sizeof(float), device.get(), 4, result.data(), 4));
  EXPECT_EQ(result == std::vector<float>({1, 2, 0, 3, 4, 5, 0, 6}), true);
  EXPECT_OK(cublasGetVector(4, sizeof(float), device.get() + 1, 2, result.data(), 1));
  EXPECT_EQ(result == std::vector<float>({2, 3, 5, 6, 4, 5, 0, 6}), true);
  EXPECT_INVALID(cublasSetVector(2, sizeof(float), source.data(), 0, device.get(), 1));
}

/// One handle has split-K products and reductions outstanding on two streams, and then in a graph.
void check_default_workspace() {
  constexpr int kColumnCount = 16, kRowCount = 4096;
  const cublasHandle_t handle = create_handle();
  const cudaStream_t streams[] = {create_stream(), create_stream()};
  const Floats a[] = {make_floats(kColumnCount * kRowCount, 1),
                      make_floats(kColumnCount * kRowCount, 2)};
  const Floats c[] = {Floats(kColumnCount * kColumnCount), Floats(kColumnCount * kColumnCount)};
  const Floats sums[] = {Floats(1), Floats(1)};
  const auto enqueue_work = [&](int input, int output) {
    EXPECT_OK(cublasSetStream(handle, streams[output]));
    EXPECT_OK(cublasSetPointerMode(handle, CUBLAS_POINTER_MODE_HOST));
    EXPECT_OK(compute_gram_matrix(handle, kColumnCount, kRowCount, a[input], c[output]));
    EXPECT_OK(cublasSetPointerMode(handle, CUBLAS_POINTER_MODE_DEVICE));
    EXPECT_OK(cublasSasum(handle, kColumnCount * kRowCount, a[input].get(), 1, sums[output].get()));
  };
  const auto verify_output = [&](int output, float element) {
    EXPECT_EQ(count_equal(c[output], kRowCount * element * element), kColumnCount * kColumnCount);
    EXPECT_EQ(count_equal(sums[output], kColumnCount * kRowCount * element), 1);
  };
  EXPECT_OK(cudaDeviceSynchronize());
  enqueue_work(0, 0);
  enqueue_work(1, 1);
  verify_output(0, 1);
  verify_output(1, 2);

  cudaGraph_t graph = nullptr;
  cudaGraphExec_t executable = nullptr;
  EXPECT_OK(cudaStreamBeginCapture(streams[0], cudaStreamCaptureModeGlobal));
  enqueue_work(1, 0);
  EXPECT_OK(cudaStreamEndCapture(streams[0], &graph));
  EXPECT_OK(cudaGraphInstantiate(&executable, graph));
  verify_output(0, 1);
  for (int launch = 0; launch < 2; ++launch) EXPECT_OK(cudaGraphLaunch(executable, streams[0]));
  enqueue_work(0, 1);
  verify_output(0, 2);
  verify_output(1, 1);
}

void check_several_devices() {
  const cublasHandle_t handle = create_handle();
  for (const int device : {0, 1}) {
    EXPECT_OK(cudaSetDevice(device));
    const Floats a = make_floats(8 * 2048, device + 1), c(8 * 8);
    EXPECT_OK(compute_gram_matrix(handle, 8, 2048, a, c));
    EXPECT_EQ(count_equal(c, 2048 << 2 * device), 8 * 8);
  }
}

/// The descriptors of C = A^T * A, where A is 4096 x 16.
struct GramMatmul {
  GramMatmul() {
    EXPECT_OK(cublasLtCreate(&handle));
    EXPECT_OK(cublasLtMatmulDescCreate(&descriptor, CUBLAS_COMPUTE_32F, CUDA_R_32F));
    EXPECT_OK(set_attribute(CUBLASLT_MATMUL_DESC_TRANSA, kT));
    EXPECT_OK(cublasLtMatrixLayoutCreate(&input, CUDA_R_32F, 4096, 16, 4096));
    EXPECT_OK(cublasLtMatrixLayoutCreate(&output, CUDA_R_32F, 16, 16, 16));
    EXPECT_OK(cublasLtMatmulPreferenceCreate(&preference));
  }
  ~GramMatmul() {
    EXPECT_OK(cublasLtMatmulPreferenceDestroy(preference));
    EXPECT_OK(cublasLtMatrixLayoutDestroy(input));
    EXPECT_OK(cublasLtMatrixLayoutDestroy(output));
    EXPECT_OK(cublasLtMatmulDescDestroy(descriptor));
    EXPECT_OK(cublasLtDestroy(handle));
  }

  template <typename T>
  cublasStatus_t set_attribute(cublasLtMatmulDescAttributes_t attribute, T value) {
    return cublasLtMatmulDescSetAttribute(descriptor, attribute, &value, sizeof(value));
  }
  template <typename T>
  cublasStatus_t set_preference(cublasLtMatmulPreferenceAttributes_t attribute, T value) {
    return cublasLtMatmulPreferenceSetAttribute(preference, attribute, &value, sizeof(value));
  }
  cublasStatus_t query_heuristic() {
    return cublasLtMatmulAlgoGetHeuristic(handle, descriptor, input, input, output, output,
                                          preference, 1, &heuristic, &result_count);
  }
  cublasStatus_t run_matmul(size_t workspace_size) {
    return cublasLtMatmul(handle, descriptor, &kOne, a.get(), input, a.get(), input, &kZero,
                          c.get(), output, c.get(), output, &heuristic.algo, workspace.get(),
                          workspace_size, nullptr);
  }

  cublasLtHandle_t handle = nullptr;
  cublasLtMatmulDesc_t descriptor = nullptr;
  cublasLtMatrixLayout_t input = nullptr, output = nullptr;
  cublasLtMatmulPreference_t preference = nullptr;
  cublasLtMatmulHeuristicResult_t heuristic{};
  int result_count = 0;
  Floats a = make_floats(4096 * 16, 1), c{16 * 16}, workspace{1 << 18};
};

void check_descriptors() {
  GramMatmul matmul;
  int value = -1;
  size_t size = 0;
  EXPECT_OK(cublasLtMatmulDescGetAttribute(matmul.descriptor, CUBLASLT_MATMUL_DESC_TRANSA, &value,
                                           sizeof(value), &size));
  EXPECT_EQ(value, kT);
  EXPECT_OK(cublasLtMatmulDescGetAttribute(matmul.descriptor, CUBLASLT_MATMUL_DESC_FILL_MODE,
                                           &value, sizeof(value), nullptr));
  EXPECT_EQ(value, CUBLAS_FILL_MODE_FULL);
  EXPECT_OK(
      cublasLtMatrixLayoutGetAttribute(matmul.input, CUBLASLT_MATRIX_LAYOUT_LD, nullptr, 0, &size));
  EXPECT_EQ(size, sizeof(int64_t));
  EXPECT_INVALID(matmul.set_attribute(CUBLASLT_MATMUL_DESC_TRANSB, int64_t{0}));
  EXPECT_INVALID(matmul.set_attribute(cublasLtMatmulDescAttributes_t(9), 0));
  EXPECT_OK(matmul.set_attribute(CUBLASLT_MATMUL_DESC_TRANSC, kN));

  EXPECT_INVALID(matmul.run_matmul(0));  // The algorithm is not initialized.
  EXPECT_OK(matmul.set_preference(CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, uint64_t{1 << 20}));
  EXPECT_OK(matmul.query_heuristic());
  const size_t workspace_size = matmul.heuristic.workspaceSize;
  EXPECT_EQ(workspace_size > 0, true);
  cublasLtMatmulHeuristicResult_t checked{};
  EXPECT_OK(cublasLtMatmulAlgoCheck(matmul.handle, matmul.descriptor, matmul.input, matmul.input,
                                    matmul.output, matmul.output, &matmul.heuristic.algo,
                                    &checked));
  EXPECT_EQ(checked.workspaceSize, workspace_size);
  EXPECT_INVALID(matmul.run_matmul(workspace_size - 1));
  EXPECT_OK(matmul.run_matmul(workspace_size));
  EXPECT_EQ(count_equal(matmul.c, 4096), 16 * 16);
  EXPECT_OK(matmul.set_preference(CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK,
                                  CUBLASLT_REDUCTION_SCHEME_NONE));
  EXPECT_OK(matmul.query_heuristic());
  EXPECT_EQ(matmul.heuristic.workspaceSize, 0);

  EXPECT_OK(matmul.set_attribute(CUBLASLT_MATMUL_DESC_EPILOGUE, CUBLASLT_EPILOGUE_BIAS));
  EXPECT_INVALID(matmul.run_matmul(0));  // There is no bias.
  EXPECT_OK(matmul.set_attribute(CUBLASLT_MATMUL_DESC_TRANSB, kT));
  EXPECT_INVALID(matmul.query_heuristic());
  EXPECT_EQ(matmul.result_count, 0);
}

/// NVIDIA's library supports these.
void check_unsupported_features() {
  GramMatmul matmul;
  EXPECT_UNSUPPORTED(
      matmul.set_attribute(CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_POINTER, matmul.c.get()));
  EXPECT_UNSUPPORTED(matmul.set_preference(CUBLASLT_MATMUL_PREF_MAX_WAVES_COUNT, 1.0F));
  EXPECT_OK(matmul.set_attribute(CUBLASLT_MATMUL_DESC_EPILOGUE, CUBLASLT_EPILOGUE_BGRADA));
  EXPECT_UNSUPPORTED(matmul.query_heuristic());
  const cublasHandle_t handle = create_handle();
  EXPECT_UNSUPPORTED(cublasSetSmCountTarget(handle, 1));
  EXPECT_UNSUPPORTED(cublasStrsv(handle, CUBLAS_FILL_MODE_LOWER, kN, CUBLAS_DIAG_UNIT, 16,
                                 matmul.a.get(), 16, matmul.c.get(), 1));
}

}  // namespace

int main(int argument_count, char** arguments) {
  return run_case(argument_count, arguments,
                  {{"handles", check_handles},
                   {"tf32_modes", check_tf32_modes},
                   {"arguments", check_arguments},
                   {"special_values", check_special_values},
                   {"strided_transpositions", check_strided_transpositions},
                   {"transfers", check_transfers},
                   {"default_workspace", check_default_workspace},
                   {"several_devices", check_several_devices},
                   {"descriptors", check_descriptors},
                   {"unsupported_features", check_unsupported_features}});
}

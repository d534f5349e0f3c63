// cublasLtMatmul and its heuristic. There is one algorithm, which chooses its kernel at each call.
#include <algorithm>
#include <limits>

#include "platforms/runtime/cublas/api_call.h"
#include "platforms/runtime/cublas/lt_problem.h"

namespace gputlm::cublas {
namespace {

constexpr std::uint64_t kAlgorithmTag = 0x6d6c74757067;  // "gputlm"

/// cublasLtMatmulAlgo_t
struct MatmulAlgorithm {
  std::uint64_t tag = kAlgorithmTag;
  std::int64_t workspace_size = 0;
  std::uint64_t padding[6] = {};
};

/// cublasLtMatmulHeuristicResult_t
struct HeuristicResult {
  MatmulAlgorithm algorithm;
  std::int64_t workspace_size = 0;
  Status state = Status::kSuccess;
  float wave_count = 0;  // Not estimated.
  int reserved[4] = {};
};
static_assert(sizeof(HeuristicResult) == 96);

void validate_algorithm(const MatmulAlgorithm* algorithm) {
  require_pointer(algorithm, "algo");
  require_valid(algorithm->tag == kAlgorithmTag,
                "algo is not a result of this library's cublasLtMatmulAlgoGetHeuristic");
}

bool is_empty(const gemm::Problem& problem) {
  return problem.m == 0 || problem.n == 0 || problem.batch_count == 0;
}

/// An address that has exactly `alignment`, for a query that has no matrices.
const void* make_aligned_address(std::uint32_t alignment) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  return reinterpret_cast<const void*>((std::uintptr_t{1} << 32) + alignment);
}

/// The workspace that a matmul with these descriptors uses, if it may use `limit` bytes.
std::int64_t query_workspace_size(MatmulArguments arguments, const MatmulPreference& preference,
                                  std::int64_t limit) {
  arguments.a.data = make_aligned_address(preference.a_alignment);
  arguments.b.data = make_aligned_address(preference.b_alignment);
  arguments.c.data = make_aligned_address(preference.c_alignment);
  arguments.d.data = make_aligned_address(preference.d_alignment);
  const gemm::Problem problem = make_problem(arguments);
  if (is_empty(problem)) return 0;
  gemm::validate_gemm(problem);
  return gemm::get_workspace_size(problem, limit);
}

std::int64_t get_workspace_limit(const MatmulPreference& preference) {
  // Split-K keeps partial sums in the workspace, in the compute type.
  constexpr std::uint32_t kComputeTypeReductionScheme = 2;
  if ((preference.reduction_scheme_mask & kComputeTypeReductionScheme) == 0) return 0;
  return std::min<std::uint64_t>(preference.workspace_limit,
                                 std::numeric_limits<std::int64_t>::max());
}

void validate_matmul_pointers(const gemm::Problem& problem, const MatmulDescriptor& descriptor) {
  require_pointer(problem.d.data, "D");
  if (problem.k != 0) {
    require_pointer(problem.a.data, "A");
    require_pointer(problem.b.data, "B");
  }
  if (problem.beta.device_pointer == nullptr && problem.beta.value != 0)
    require_pointer(problem.c.data, "C");
  if ((descriptor.epilogue & MatmulDescriptor::kBias) != 0)
    require_pointer(problem.bias.data, "CUBLASLT_MATMUL_DESC_BIAS_POINTER");
}

}  // namespace

GPUTLM_LIBRARY_API Status cublasLtMatmul(const Handle* handle, const MatmulDescriptor* descriptor,
                                         const void* alpha, const void* a,
                                         const MatrixLayout* a_layout, const void* b,
                                         const MatrixLayout* b_layout, const void* beta,
                                         const void* c, const MatrixLayout* c_layout, void* d,
                                         const MatrixLayout* d_layout,
                                         const MatmulAlgorithm* algorithm, void* workspace_data,
                                         std::size_t workspace_size, Stream stream) {
  return run_call(__func__, handle, [&] {
    gemm::Problem problem =
        make_problem({descriptor, {a_layout, a}, {b_layout, b}, {c_layout, c}, {d_layout, d}});
    problem.alpha = read_scalar(alpha, problem.scalar_type, descriptor->pointer_mode, "alpha");
    problem.beta = read_scalar(beta, problem.scalar_type, descriptor->pointer_mode, "beta");
    Workspace workspace = make_workspace(workspace_data, workspace_size);
    if (algorithm != nullptr) {
      validate_algorithm(algorithm);
      require_at_least(workspace.size, algorithm->workspace_size, "the size of workspace");
      workspace.size = algorithm->workspace_size;
    }
    if (is_empty(problem)) return;
    if (is_constant(problem.alpha, 0)) problem.k = 0;
    validate_matmul_pointers(problem, *descriptor);
    gemm::run_gemm(problem, workspace, stream);
  });
}

GPUTLM_LIBRARY_API Status
cublasLtMatmulAlgoGetHeuristic(const Handle* handle, const MatmulDescriptor* descriptor,
                               const MatrixLayout* a, const MatrixLayout* b, const MatrixLayout* c,
                               const MatrixLayout* d, const MatmulPreference* preference,
                               int requested_count, HeuristicResult* results, int* result_count) {
  return run_call(__func__, handle, [&] {
    write_result(result_count, 0);
    require_pointer(preference, "preference");
    require_pointer(results, "heuristicResultsArray");
    require_at_least(requested_count, 1, "requestedAlgoCount");
    const std::int64_t size = query_workspace_size({descriptor, {a}, {b}, {c}, {d}}, *preference,
                                                   get_workspace_limit(*preference));
    results[0] = {{kAlgorithmTag, size}, size};
    std::fill(results + 1, results + requested_count,
              HeuristicResult{{0}, 0, Status::kNotSupported});
    *result_count = 1;
  });
}

/// `algorithm` may be a member of `result`, and that member is not updated.
GPUTLM_LIBRARY_API Status cublasLtMatmulAlgoCheck(const Handle* handle,
                                                  const MatmulDescriptor* descriptor,
                                                  const MatrixLayout* a, const MatrixLayout* b,
                                                  const MatrixLayout* c, const MatrixLayout* d,
                                                  const MatmulAlgorithm* algorithm,
                                                  HeuristicResult* result) {
  return run_call(__func__, handle, [&] {
    validate_algorithm(algorithm);
    require_pointer(result, "result");
    query_workspace_size({descriptor, {a}, {b}, {c}, {d}}, {}, algorithm->workspace_size);
    *result = {result->algorithm, algorithm->workspace_size};
  });
}

}  // namespace gputlm::cublas

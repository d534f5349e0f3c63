// Matrix products on the simulated GPU.
#pragma once

#include <cstdint>

#include "platforms/runtime/kernels/cuda_client.h"
#include "platforms/runtime/kernels/data_type.h"
#include "platforms/runtime/kernels/scalar.h"

namespace gputlm::gemm {

using kernels::DataType;
using kernels::Scalar;

/// Element (row, column) of batch b is at
/// data + b * batch_stride + row * row_stride + column * column_stride. Strides are in elements,
/// and may be zero or negative.
struct Matrix {
  const void* data = nullptr;
  DataType type = DataType::kF32;
  std::int64_t row_stride = 0;
  std::int64_t column_stride = 0;
  std::int64_t batch_stride = 0;
  /// `data` is a device array with one pointer for each batch, and `batch_stride` is not used.
  bool is_pointer_array = false;
};

enum class Activation { kNone, kRelu, kGelu };  // GELU is the tanh approximation.

/// D = d_scale * activation(alpha * a_scale * b_scale * A * B + beta * c_scale * C + bias)
///
/// A is m x k, B is k x n, and the others are m x n. Products accumulate in the arithmetic type of
/// A. C is not read if beta is 0, and may be D. If k is 0, A and B are not read.
struct Problem {
  std::int64_t m = 0;
  std::int64_t n = 0;
  std::int64_t k = 0;
  std::int64_t batch_count = 1;
  Matrix a;
  Matrix b;  // Has the type of A, except that the two fp8 types can be mixed.
  Matrix c;
  Matrix d;
  Scalar alpha{1};
  Scalar beta{0};
  /// The type of alpha and beta on the device. If it is kI32, the epilogue is integer arithmetic.
  DataType scalar_type = DataType::kF32;
  /// Whether f32 operands may be rounded to tf32.
  bool allows_tf32 = false;

  // Each of these is omitted if its `data` is null. A stride of zero broadcasts a vector or a
  // scalar.
  Matrix bias;
  Matrix a_scale;  // The four scales are f32.
  Matrix b_scale;
  Matrix c_scale;
  Matrix d_scale;
  Activation activation = Activation::kNone;
  /// If not null, receives the largest magnitude of an element before d_scale is applied.
  float* d_absolute_max = nullptr;
};

/// Throws LibraryError if run_gemm would reject `problem` on the simulated GPU.
void validate_gemm(const Problem& problem);

/// The bytes of workspace that run_gemm uses if it is given `workspace_limit`.
std::int64_t get_workspace_size(const Problem& problem, std::int64_t workspace_limit);

/// Enqueues the kernels that compute `problem`. It needs no workspace, but without one it cannot
/// split k among blocks. It neither allocates nor synchronizes. Throws LibraryError.
void run_gemm(const Problem& problem, kernels::Workspace workspace, kernels::Stream stream);

}  // namespace gputlm::gemm

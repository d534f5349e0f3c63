// The descriptors of cuBLASLt. A program may provide their storage, so each fits the opaque struct
// of cublasLt.h and is trivially copyable. Each member is an attribute, with its documented type.
#pragma once

#include "platforms/runtime/cublas/abi.h"

namespace gputlm::cublas {

struct MatrixLayout {
  enum Order : int { kColumnMajor, kRowMajor };
  enum BatchMode : int { kStrided, kPointerArray };

  CudaType type = CudaType::kF32;
  std::int64_t row_count = 0;
  std::int64_t column_count = 0;
  std::int64_t leading_dimension = 0;
  Order order = kColumnMajor;
  BatchMode batch_mode = kStrided;
  int batch_count = 1;
  std::int64_t batch_stride = 0;
};
static_assert(sizeof(MatrixLayout) <= 64);

struct MatmulDescriptor {
  /// cublasLtEpilogue_t. kBias can be combined with either activation.
  enum Epilogue : int { kDefault = 1, kRelu = 2, kBias = 4, kGelu = 32 };
  enum ScaleMode : int { kScalar = 0, kOuterVector = 3 };

  ComputeType compute_type = ComputeType::kF32;
  CudaType scale_type = CudaType::kF32;
  PointerMode pointer_mode = PointerMode::kHost;
  Operation transa = Operation::kNone;
  Operation transb = Operation::kNone;
  int epilogue = kDefault;
  int sm_count_target = 0;
  int bias_type = -1;  // A CudaType, or -1 for the default.
  const void* bias = nullptr;
  std::int64_t bias_batch_stride = 0;
  const void* a_scale = nullptr;
  const void* b_scale = nullptr;
  const void* c_scale = nullptr;
  const void* d_scale = nullptr;
  float* d_absolute_max = nullptr;
  ScaleMode a_scale_mode = kScalar;
  ScaleMode b_scale_mode = kScalar;
  /// A permission to accumulate fp8 products with less precision, which no kernel uses.
  std::int8_t allows_fast_accumulation = 0;
};
static_assert(sizeof(MatmulDescriptor) <= 256);

struct MatmulPreference {
  std::uint64_t workspace_limit = 0;
  std::uint32_t reduction_scheme_mask = 7;
  std::uint32_t a_alignment = 256;
  std::uint32_t b_alignment = 256;
  std::uint32_t c_alignment = 256;
  std::uint32_t d_alignment = 256;
};
static_assert(sizeof(MatmulPreference) <= 64);

}  // namespace gputlm::cublas

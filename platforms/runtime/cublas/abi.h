// The enumerations of cublas_api.h and library_types.h. They are declared here so that gputlm
// builds with no toolkit.
#pragma once

#include <cstdint>

#include "platforms/runtime/kernels/cuda_client.h"

namespace gputlm::cublas {

enum class Status : int {
  kSuccess = 0,
  kNotInitialized = 1,
  kAllocationFailed = 3,
  kInvalidValue = 7,
  kExecutionFailed = 13,
  kInternalError = 14,
  kNotSupported = 15
};

enum class Operation : int { kNone, kTranspose, kConjugateTranspose };
enum class PointerMode : int { kHost, kDevice };

/// cublasMath_t, without its flag that disallows reductions in the output type.
enum class MathMode : int { kDefault, kTensorOperations, kPedantic, kTf32 };

/// cudaDataType
enum class CudaType : int {
  kF32 = 0,
  kF64 = 1,
  kF16 = 2,
  kI8 = 3,
  kComplexF32 = 4,
  kComplexF64 = 5,
  kI32 = 10,
  kBf16 = 14,
  kE4m3 = 28,
  kE5m2 = 29
};

enum class ComputeType : int {
  kF16 = 64,
  kF16Pedantic = 65,
  kF32 = 68,
  kF32Pedantic = 69,
  kF64 = 70,
  kF64Pedantic = 71,
  kI32 = 72,
  kI32Pedantic = 73,
  kF32FastF16 = 74,
  kF32FastBf16 = 75,
  kF32FastTf32 = 77
};

}  // namespace gputlm::cublas

/// Expands `DEFINE(name, Index, ...)` for an entry point and for its form with 64-bit integers.
#define DEFINE_FOR_INDEX_TYPES(DEFINE, name, ...) \
  DEFINE(name, int, __VA_ARGS__) DEFINE(name##_64, std::int64_t, __VA_ARGS__)

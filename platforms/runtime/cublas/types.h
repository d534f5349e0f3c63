// Data types and compute types, and the combinations of them that a matrix product accepts.
#pragma once

#include "platforms/runtime/cublas/api_call.h"

namespace gputlm::cublas {

// Each function throws LibraryError for a type that is not supported.

/// The enumerator's name, such as "CUDA_R_32F".
const char* get_name(CudaType type);
/// The type of a real element, or of each part of a complex one.
DataType get_component_type(CudaType type);
inline bool is_complex(CudaType type) {
  return type == CudaType::kComplexF32 || type == CudaType::kComplexF64;
}

struct ProductTypes {
  ComputeType compute;
  CudaType scale;  // Of alpha and beta.
  CudaType a;
  CudaType b;
  CudaType c;
  CudaType d;
};

enum class Interface { kCublas, kCublasLt };
void validate_types(const ProductTypes& types, Interface interface);

/// The type of alpha and beta in cuBLAS, which has no parameter for it.
CudaType get_scale_type(ComputeType compute_type, CudaType c_type);
/// Whether f32 operands may be rounded to tf32. NVIDIA_TF32_OVERRIDE=0 forbids it.
bool allows_tf32(ComputeType compute_type);

}  // namespace gputlm::cublas

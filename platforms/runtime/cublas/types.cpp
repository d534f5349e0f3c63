#include "platforms/runtime/cublas/types.h"

#include <algorithm>

#include "platforms/runtime/kernels/cuda_client.h"

namespace gputlm::cublas {
namespace {

struct CudaTypeTraits {
  CudaType type;
  DataType component_type;
  const char* name;
};

constexpr CudaTypeTraits kCudaTypes[] = {{CudaType::kF32, DataType::kF32, "CUDA_R_32F"},
                                         {CudaType::kF64, DataType::kF64, "CUDA_R_64F"},
                                         {CudaType::kF16, DataType::kF16, "CUDA_R_16F"},
                                         {CudaType::kBf16, DataType::kBf16, "CUDA_R_16BF"},
                                         {CudaType::kE4m3, DataType::kE4m3, "CUDA_R_8F_E4M3"},
                                         {CudaType::kE5m2, DataType::kE5m2, "CUDA_R_8F_E5M2"},
                                         {CudaType::kI8, DataType::kI8, "CUDA_R_8I"},
                                         {CudaType::kI32, DataType::kI32, "CUDA_R_32I"},
                                         {CudaType::kComplexF32, DataType::kF32, "CUDA_C_32F"},
                                         {CudaType::kComplexF64, DataType::kF64, "CUDA_C_64F"}};

struct ComputeTypeTraits {
  ComputeType type;
  CudaType precision;
  enum Variant { kDefault, kPedantic, kFast } variant;
  const char* name;
};

constexpr ComputeTypeTraits kComputeTypes[] = {
    {ComputeType::kF16, CudaType::kF16, ComputeTypeTraits::kDefault, "16F"},
    {ComputeType::kF16Pedantic, CudaType::kF16, ComputeTypeTraits::kPedantic, "16F_PEDANTIC"},
    {ComputeType::kF32, CudaType::kF32, ComputeTypeTraits::kDefault, "32F"},
    {ComputeType::kF32Pedantic, CudaType::kF32, ComputeTypeTraits::kPedantic, "32F_PEDANTIC"},
    {ComputeType::kF32FastF16, CudaType::kF32, ComputeTypeTraits::kFast, "32F_FAST_16F"},
    {ComputeType::kF32FastBf16, CudaType::kF32, ComputeTypeTraits::kFast, "32F_FAST_16BF"},
    {ComputeType::kF32FastTf32, CudaType::kF32, ComputeTypeTraits::kFast, "32F_FAST_TF32"},
    {ComputeType::kF64, CudaType::kF64, ComputeTypeTraits::kDefault, "64F"},
    {ComputeType::kF64Pedantic, CudaType::kF64, ComputeTypeTraits::kPedantic, "64F_PEDANTIC"},
    {ComputeType::kI32, CudaType::kI32, ComputeTypeTraits::kDefault, "32I"},
    {ComputeType::kI32Pedantic, CudaType::kI32, ComputeTypeTraits::kPedantic, "32I_PEDANTIC"}};

/// A and B have the type `input`, and C and D have the type `output`.
struct TypeCombination {
  CudaType precision;
  CudaType scale;
  CudaType input;
  CudaType output;
};

constexpr TypeCombination kTypeCombinations[] = {
    {CudaType::kF16, CudaType::kF16, CudaType::kF16, CudaType::kF16},
    {CudaType::kF32, CudaType::kF32, CudaType::kF16, CudaType::kF16},
    {CudaType::kF32, CudaType::kF32, CudaType::kF16, CudaType::kF32},
    {CudaType::kF32, CudaType::kF32, CudaType::kBf16, CudaType::kBf16},
    {CudaType::kF32, CudaType::kF32, CudaType::kBf16, CudaType::kF32},
    {CudaType::kF32, CudaType::kF32, CudaType::kI8, CudaType::kF32},
    {CudaType::kF32, CudaType::kF32, CudaType::kF32, CudaType::kF32},
    {CudaType::kF64, CudaType::kF64, CudaType::kF64, CudaType::kF64},
    {CudaType::kI32, CudaType::kI32, CudaType::kI8, CudaType::kI32},
    {CudaType::kI32, CudaType::kF32, CudaType::kI8, CudaType::kI8},
    {CudaType::kF32, CudaType::kComplexF32, CudaType::kComplexF32, CudaType::kComplexF32},
    {CudaType::kF64, CudaType::kComplexF64, CudaType::kComplexF64, CudaType::kComplexF64}};

template <typename Traits, std::size_t kCount, typename Enumeration>
const Traits& find_traits(const Traits (&table)[kCount], Enumeration type, const char* type_name) {
  const Traits* const traits = std::find_if(
      table, table + kCount, [&](const Traits& candidate) { return candidate.type == type; });
  require_supported(traits != table + kCount, "{} {} is not supported", type_name,
                    static_cast<int>(type));
  return *traits;
}

const ComputeTypeTraits& get_compute_traits(ComputeType type) {
  return find_traits(kComputeTypes, type, "cublasComputeType_t");
}

bool is_16_bit(CudaType type) { return type == CudaType::kF16 || type == CudaType::kBf16; }

bool is_fp8_combination(const ProductTypes& types, CudaType precision) {
  const int e5m2_count = (types.a == CudaType::kE5m2) + (types.b == CudaType::kE5m2);
  const int e4m3_count = (types.a == CudaType::kE4m3) + (types.b == CudaType::kE4m3);
  if (e4m3_count == 0 || e4m3_count + e5m2_count != 2) return false;
  if (precision != CudaType::kF32 || types.scale != CudaType::kF32) return false;
  if (types.d == CudaType::kE4m3 || (types.d == CudaType::kE5m2 && e5m2_count != 0))
    return is_16_bit(types.c);
  return types.c == types.d && (is_16_bit(types.d) || types.d == CudaType::kF32);
}

bool is_listed_combination(const ProductTypes& types, CudaType precision) {
  if (types.a != types.b || types.c != types.d) return false;
  return std::any_of(std::begin(kTypeCombinations), std::end(kTypeCombinations),
                     [&](const TypeCombination& row) {
                       return row.precision == precision && row.scale == types.scale &&
                              row.input == types.a && row.output == types.c;
                     });
}

}  // namespace

const char* get_name(CudaType type) { return find_traits(kCudaTypes, type, "cudaDataType").name; }

DataType get_component_type(CudaType type) {
  return find_traits(kCudaTypes, type, "cudaDataType").component_type;
}

void validate_types(const ProductTypes& types, Interface interface) {
  const ComputeTypeTraits& compute = get_compute_traits(types.compute);
  const bool is_lt = interface == Interface::kCublasLt;
  const bool has_fp8 = is_lt && is_fp8_combination(types, compute.precision);
  const bool is_listed =
      is_listed_combination(types, compute.precision) && !(is_lt && is_complex(types.a));
  // These operands run on tensor cores, whose sums are not those of IEEE 754.
  const bool violates_pedantic =
      compute.variant == ComputeTypeTraits::kPedantic && (has_fp8 || is_16_bit(types.a));
  require_supported((has_fp8 || is_listed) && !violates_pedantic,
                    "CUBLAS_COMPUTE_{} is not supported with types {} (scale), {} (A), {} (B), {} "
                    "(C) and {} (output)",
                    compute.name, get_name(types.scale), get_name(types.a), get_name(types.b),
                    get_name(types.c), get_name(types.d));
}

CudaType get_scale_type(ComputeType compute_type, CudaType c_type) {
  return is_complex(c_type) ? c_type : get_compute_traits(compute_type).precision;
}

bool allows_tf32(ComputeType compute_type) {
  if (kernels::is_tf32_disabled()) return false;
  return get_compute_traits(compute_type).variant == ComputeTypeTraits::kFast;
}

}  // namespace gputlm::cublas

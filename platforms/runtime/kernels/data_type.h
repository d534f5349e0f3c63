// The element types of matrices and tensors.
#pragma once

#include <iterator>

namespace gputlm::kernels {

enum class DataType { kF64, kF32, kF16, kBf16, kE4m3, kE5m2, kI32, kI8 };

struct DataTypeTraits {
  const char* name;  // As in PTX.
  int size;          // In bytes.
  /// The type in which kernels do arithmetic on such elements.
  DataType arithmetic_type;
};

inline const DataTypeTraits& get_traits(DataType type) {
  static constexpr DataTypeTraits kTraits[] = {
      {"f64", 8, DataType::kF64},  {"f32", 4, DataType::kF32},  {"f16", 2, DataType::kF32},
      {"bf16", 2, DataType::kF32}, {"e4m3", 1, DataType::kF32}, {"e5m2", 1, DataType::kF32},
      {"s32", 4, DataType::kI32},  {"s8", 1, DataType::kI32}};
  static_assert(std::size(kTraits) == static_cast<int>(DataType::kI8) + 1);
  return kTraits[static_cast<int>(type)];
}

inline const char* get_name(DataType type) { return get_traits(type).name; }
inline int get_size(DataType type) { return get_traits(type).size; }
inline bool is_fp8(DataType type) { return type == DataType::kE4m3 || type == DataType::kE5m2; }

}  // namespace gputlm::kernels

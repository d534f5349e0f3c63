// Creation of cuBLASLt's descriptors, and access to their attributes. The values of attributes are
// validated when a matmul uses them.
#include <algorithm>
#include <cstddef>
#include <cstring>
#include <new>
#include <vector>

#include "platforms/runtime/cublas/api_call.h"
#include "platforms/runtime/cublas/lt_descriptors.h"

namespace gputlm::cublas {
namespace {

struct Attribute {
  int id;
  const char* name;
  std::size_t size;
  /// Of its member in the descriptor. Without one, only `default_value` is supported.
  std::optional<std::size_t> offset;
  std::int64_t default_value = 0;
};

struct AttributeTable {
  const char* prefix;
  std::vector<Attribute> attributes;
};

// NOLINTBEGIN(bugprone-sizeof-expression)
#define MEMBER(name) sizeof(Descriptor::name), offsetof(Descriptor, name)

const AttributeTable& get_attribute_table(const MatrixLayout* /*descriptor*/) {
  using Descriptor = MatrixLayout;
  static const auto& table = *new AttributeTable{"CUBLASLT_MATRIX_LAYOUT_",
                                                 {{0, "TYPE", MEMBER(type)},
                                                  {1, "ORDER", MEMBER(order)},
                                                  {2, "ROWS", MEMBER(row_count)},
                                                  {3, "COLS", MEMBER(column_count)},
                                                  {4, "LD", MEMBER(leading_dimension)},
                                                  {5, "BATCH_COUNT", MEMBER(batch_count)},
                                                  {6, "STRIDED_BATCH_OFFSET", MEMBER(batch_stride)},
                                                  {7, "PLANE_OFFSET", 8, {}},
                                                  {8, "BATCH_MODE", MEMBER(batch_mode)}}};
  return table;
}

const AttributeTable& get_attribute_table(const MatmulDescriptor* /*descriptor*/) {
  using Descriptor = MatmulDescriptor;
  constexpr int kFillModeFull = 2;
  static const auto& table =
      *new AttributeTable{"CUBLASLT_MATMUL_DESC_",
                          {{0, "COMPUTE_TYPE", MEMBER(compute_type)},
                           {1, "SCALE_TYPE", MEMBER(scale_type)},
                           {2, "POINTER_MODE", MEMBER(pointer_mode)},
                           {3, "TRANSA", MEMBER(transa)},
                           {4, "TRANSB", MEMBER(transb)},
                           {5, "TRANSC", 4, {}},
                           {6, "FILL_MODE", 4, {}, kFillModeFull},
                           {7, "EPILOGUE", MEMBER(epilogue)},
                           {8, "BIAS_POINTER", MEMBER(bias)},
                           {10, "BIAS_BATCH_STRIDE", MEMBER(bias_batch_stride)},
                           {11, "EPILOGUE_AUX_POINTER", 8, {}},
                           {12, "EPILOGUE_AUX_LD", 8, {}},
                           {13, "EPILOGUE_AUX_BATCH_STRIDE", 8, {}},
                           {14, "ALPHA_VECTOR_BATCH_STRIDE", 8, {}},
                           {15, "SM_COUNT_TARGET", MEMBER(sm_count_target)},
                           {17, "A_SCALE_POINTER", MEMBER(a_scale)},
                           {18, "B_SCALE_POINTER", MEMBER(b_scale)},
                           {19, "C_SCALE_POINTER", MEMBER(c_scale)},
                           {20, "D_SCALE_POINTER", MEMBER(d_scale)},
                           {21, "AMAX_D_POINTER", MEMBER(d_absolute_max)},
                           {22, "EPILOGUE_AUX_DATA_TYPE", 4, {}, -1},
                           {23, "EPILOGUE_AUX_SCALE_POINTER", 8, {}},
                           {24, "EPILOGUE_AUX_AMAX_POINTER", 8, {}},
                           {25, "FAST_ACCUM", MEMBER(allows_fast_accumulation)},
                           {26, "BIAS_DATA_TYPE", MEMBER(bias_type)},
                           {31, "A_SCALE_MODE", MEMBER(a_scale_mode)},
                           {32, "B_SCALE_MODE", MEMBER(b_scale_mode)},
                           {33, "C_SCALE_MODE", 4, {}},
                           {34, "D_SCALE_MODE", 4, {}},
                           {35, "EPILOGUE_AUX_SCALE_MODE", 4, {}},
                           {36, "D_OUT_SCALE_POINTER", 8, {}},
                           {37, "D_OUT_SCALE_MODE", 4, {}},
                           {38, "EMULATION_DESCRIPTOR", 8, {}}}};
  return table;
}

const AttributeTable& get_attribute_table(const MatmulPreference* /*descriptor*/) {
  using Descriptor = MatmulPreference;
  static const auto& table =
      *new AttributeTable{"CUBLASLT_MATMUL_PREF_",
                          {{0, "SEARCH_MODE", 4, {}},
                           {1, "MAX_WORKSPACE_BYTES", MEMBER(workspace_limit)},
                           {3, "REDUCTION_SCHEME_MASK", MEMBER(reduction_scheme_mask)},
                           {5, "MIN_ALIGNMENT_A_BYTES", MEMBER(a_alignment)},
                           {6, "MIN_ALIGNMENT_B_BYTES", MEMBER(b_alignment)},
                           {7, "MIN_ALIGNMENT_C_BYTES", MEMBER(c_alignment)},
                           {8, "MIN_ALIGNMENT_D_BYTES", MEMBER(d_alignment)},
                           {9, "MAX_WAVES_COUNT", 4, {}},
                           {12, "IMPL_MASK", 8, {}, -1}}};
  return table;
}

#undef MEMBER
// NOLINTEND(bugprone-sizeof-expression)

const Attribute& find_attribute(const AttributeTable& table, int id) {
  const auto attribute = std::find_if(table.attributes.begin(), table.attributes.end(),
                                      [&](const Attribute& entry) { return entry.id == id; });
  require_valid(attribute != table.attributes.end(), "attr is {}, which is no {}* attribute", id,
                table.prefix);
  return *attribute;
}

void validate_attribute_buffer(const AttributeTable& table, const Attribute& attribute,
                               const void* buffer, std::size_t size) {
  require_pointer(buffer, "buf");
  require_valid(size == attribute.size, "sizeInBytes is {}; {}{} has {} bytes", size, table.prefix,
                attribute.name, attribute.size);
}

Status set_attribute(const char* name, const AttributeTable& table, void* descriptor, int id,
                     const void* buffer, std::size_t size) {
  return run_call(name, [&] {
    require_pointer(descriptor, "the descriptor");
    const Attribute& attribute = find_attribute(table, id);
    validate_attribute_buffer(table, attribute, buffer, size);
    if (attribute.offset) {
      std::memcpy(static_cast<char*>(descriptor) + *attribute.offset, buffer, size);
      return;
    }
    require_supported(std::memcmp(buffer, &attribute.default_value, size) == 0,
                      "{}{} is not supported, except with its default value {}", table.prefix,
                      attribute.name, attribute.default_value);
  });
}

/// With a `size` of 0, it only reports the attribute's size.
Status get_attribute(const char* name, const AttributeTable& table, const void* descriptor, int id,
                     void* buffer, std::size_t size, std::size_t* written_size) {
  return run_call(name, [&] {
    require_pointer(descriptor, "the descriptor");
    const Attribute& attribute = find_attribute(table, id);
    if (size == 0) return write_result(written_size, attribute.size);
    validate_attribute_buffer(table, attribute, buffer, size);
    std::memcpy(
        buffer,
        attribute.offset ? add_offset(descriptor, *attribute.offset) : &attribute.default_value,
        size);
    if (written_size != nullptr) *written_size = size;
  });
}

template <typename Descriptor>
Status create_descriptor(const char* name, Descriptor** result, const Descriptor& value) {
  return run_call(name, [&] {
    require_pointer(result, "the result pointer");
    *result = new Descriptor(value);
  });
}

template <typename Descriptor>
Status initialize_descriptor(const char* name, void* storage, std::size_t size,
                             const Descriptor& value) {
  return run_call(name, [&] {
    require_pointer(storage, "the descriptor");
    require_at_least(size, sizeof(value), "size");
    new (storage) Descriptor(value);
  });
}

}  // namespace

GPUTLM_LIBRARY_API Status cublasLtMatrixLayoutCreate(MatrixLayout** layout, CudaType type,
                                                     std::int64_t row_count,
                                                     std::int64_t column_count, std::int64_t ld) {
  return create_descriptor(__func__, layout, {type, row_count, column_count, ld});
}
GPUTLM_LIBRARY_API Status cublasLtMatrixLayoutInit_internal(void* storage, std::size_t size,
                                                            CudaType type, std::int64_t row_count,
                                                            std::int64_t column_count,
                                                            std::int64_t ld) {
  return initialize_descriptor(__func__, storage, size,
                               MatrixLayout{type, row_count, column_count, ld});
}

GPUTLM_LIBRARY_API Status cublasLtMatmulDescCreate(MatmulDescriptor** descriptor,
                                                   ComputeType compute_type, CudaType scale_type) {
  return create_descriptor(__func__, descriptor, {compute_type, scale_type});
}
GPUTLM_LIBRARY_API Status cublasLtMatmulDescInit_internal(void* storage, std::size_t size,
                                                          ComputeType compute_type,
                                                          CudaType scale_type) {
  return initialize_descriptor(__func__, storage, size, MatmulDescriptor{compute_type, scale_type});
}

GPUTLM_LIBRARY_API Status cublasLtMatmulPreferenceCreate(MatmulPreference** preference) {
  return create_descriptor(__func__, preference, {});
}
GPUTLM_LIBRARY_API Status cublasLtMatmulPreferenceInit_internal(void* storage, std::size_t size) {
  return initialize_descriptor(__func__, storage, size, MatmulPreference{});
}

// NOLINTBEGIN(bugprone-macro-parentheses)
#define DEFINE_DESCRIPTOR_CALLS(prefix, Descriptor)                                                \
  GPUTLM_LIBRARY_API Status prefix##Destroy(Descriptor* descriptor) {                              \
    delete descriptor;                                                                             \
    return Status::kSuccess;                                                                       \
  }                                                                                                \
  GPUTLM_LIBRARY_API Status prefix##SetAttribute(Descriptor* descriptor, int id,                   \
                                                 const void* buffer, std::size_t size) {           \
    return set_attribute(__func__, get_attribute_table(descriptor), descriptor, id, buffer, size); \
  }                                                                                                \
  GPUTLM_LIBRARY_API Status prefix##GetAttribute(const Descriptor* descriptor, int id,             \
                                                 void* buffer, std::size_t size,                   \
                                                 std::size_t* written_size) {                      \
    return get_attribute(__func__, get_attribute_table(descriptor), descriptor, id, buffer, size,  \
                         written_size);                                                            \
  }
// NOLINTEND(bugprone-macro-parentheses)
DEFINE_DESCRIPTOR_CALLS(cublasLtMatrixLayout, MatrixLayout)
DEFINE_DESCRIPTOR_CALLS(cublasLtMatmulDesc, MatmulDescriptor)
DEFINE_DESCRIPTOR_CALLS(cublasLtMatmulPreference, MatmulPreference)

}  // namespace gputlm::cublas

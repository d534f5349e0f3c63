// Generation of a PTX kernel from C++. A C++ loop unrolls; emit_for and emit_if make branches.
#pragma once

#include <array>
#include <functional>
#include <string>

#include "platforms/runtime/kernels/ptx_value.h"

namespace gputlm::kernels {

/// The PTX target that an instruction needs, in increasing order.
enum class Target { kSm80, kSm89, kSm90a };
/// Whether the simulated GPU accepts code for `target`.
bool is_target_supported(Target target);

/// A member of the parameter struct that a kernel reads.
struct ParameterField {
  std::size_t struct_offset;
  std::size_t packed_offset;
  std::size_t size;
};

/// Collects the instructions that the calling thread emits during this object's lifetime. The
/// generator names a parameter by its address in the struct `parameters`. The kernel receives only
/// those members, packed, so that it reads few lines of the constant cache.
class KernelBuilder {
 public:
  KernelBuilder(const void* parameters, std::size_t parameter_size);
  KernelBuilder(const KernelBuilder&) = delete;
  KernelBuilder& operator=(const KernelBuilder&) = delete;
  ~KernelBuilder();

  static KernelBuilder& get_current();

  Value allocate_register(Type type);
  std::string allocate_label();
  void append_line(const std::string& line);
  void require_target(Target target);
  /// The offset of `field` in the packed parameters.
  std::size_t add_parameter(const void* field, std::size_t size, std::size_t alignment);
  const std::vector<ParameterField>& get_parameter_fields() const { return fields_; }
  /// A module with the kernel. ptxas leaves enough registers for `blocks_per_sm` resident blocks.
  std::string format_module(const std::string& name, int thread_count, int blocks_per_sm) const;

 private:
  const char* parameters_;
  std::size_t parameter_size_;
  std::vector<ParameterField> fields_;
  std::size_t packed_size_ = 0;
  std::size_t packed_alignment_ = 8;
  Target target_ = Target::kSm80;
  std::array<int, 4> register_counts_{};  // Predicates, and registers of 16, 32 and 64 bits.
  int label_count_ = 0;
  std::string body_;
};

Value allocate_register(Type type);
void require_target(Target target);

void emit_formatted(const Value& guard, fmt::string_view instruction, fmt::format_args operands);
/// Appends one instruction, given without its semicolon.
template <typename... Operands>
void emit(fmt::format_string<const Operands&...> instruction, const Operands&... operands) {
  emit_formatted(true, instruction, fmt::make_format_args(operands...));
}
/// The same, for the threads in which the predicate `guard` is true.
template <typename... Operands>
void emit_guarded(const Value& guard, fmt::format_string<const Operands&...> instruction,
                  const Operands&... operands) {
  emit_formatted(guard, instruction, fmt::make_format_args(operands...));
}

void emit_if(const Value& condition, const std::function<void()>& then_body,
             const std::function<void()>& else_body = nullptr);
/// Repeats `body` while the predicate that it returns is true. It runs at least once.
void emit_do_while(const std::function<Value()>& body);
/// for (index = begin; index < end; index += step) body(index). ptxas does not unroll it.
void emit_for(const Value& begin, const Value& end, const Value& step,
              const std::function<void(const Value& index)>& body);
/// __syncthreads()
void emit_block_barrier();

/// A 32-bit special register, such as "tid.x" or "nctaid.y".
Value read_special_register(const char* name);
/// The address, in the shared window, of the launch's dynamic shared memory.
Value get_shared_memory_base();

Value load_parameter_as(Type type, const void* field);
/// Loads `field`, which is a member of the kernel's parameter struct, at run time.
template <typename T>
Value load_parameter(const T& field) {
  static_assert(sizeof(T) == 4 || sizeof(T) == 8);  // NOLINT(bugprone-sizeof-expression)
  constexpr bool kIsWide = sizeof(T) == 8;          // NOLINT(bugprone-sizeof-expression)
  if (std::is_floating_point_v<T>)
    return load_parameter_as(kIsWide ? Type::kFloat64 : Type::kFloat32, &field);
  return load_parameter_as(kIsWide ? Type::kInt64 : Type::kInt32, &field);
}
/// The generic address of a member of the kernel's parameter struct.
Value get_parameter_address(const void* field, std::size_t size, std::size_t alignment);
template <typename T>
Value get_parameter_address(const T& field) {
  return get_parameter_address(&field, sizeof(T), alignof(T));
}

}  // namespace gputlm::kernels

#include "platforms/runtime/kernels/kernel_builder.h"

#include <algorithm>
#include <climits>
#include <stdexcept>

#include "platforms/runtime/kernels/cuda_client.h"

namespace gputlm::kernels {
namespace {

thread_local KernelBuilder* current_builder = nullptr;

struct TargetTraits {
  const char* name;
  const char* ptx_version;  // fp8 mma needs 8.4. The rest assembles with the ptxas of CUDA 12.0.
  int min_architecture;
  int max_architecture;
};
constexpr TargetTraits kTargets[] = {
    {"sm_80", "8.0", 80, INT_MAX}, {"sm_89", "8.4", 89, INT_MAX}, {"sm_90a", "8.0", 90, 90}};

}  // namespace

bool is_target_supported(Target target) {
  const TargetTraits& traits = kTargets[static_cast<int>(target)];
  const std::int64_t architecture = get_config_value("gpu.isa");
  return architecture >= traits.min_architecture && architecture <= traits.max_architecture;
}

KernelBuilder::KernelBuilder(const void* parameters, std::size_t parameter_size)
    : parameters_(static_cast<const char*>(parameters)), parameter_size_(parameter_size) {
  current_builder = this;
}

KernelBuilder::~KernelBuilder() { current_builder = nullptr; }

KernelBuilder& KernelBuilder::get_current() {
  if (current_builder == nullptr) throw std::logic_error("PTX was emitted outside a generator");
  return *current_builder;
}

Value KernelBuilder::allocate_register(Type type) {
  constexpr int kClassOfType[] = {0, 1, 2, 3, 2, 3};
  const int register_class = kClassOfType[static_cast<int>(type)];
  return {type, fmt::format("%{}{}", "phrd"[register_class], register_counts_[register_class]++)};
}

std::string KernelBuilder::allocate_label() { return fmt::format("L{}", label_count_++); }

void KernelBuilder::append_line(const std::string& line) { body_.append(line).push_back('\n'); }

void KernelBuilder::require_target(Target target) { target_ = std::max(target_, target); }

std::size_t KernelBuilder::add_parameter(const void* field, std::size_t size,
                                         std::size_t alignment) {
  const std::size_t offset =
      reinterpret_cast<std::uintptr_t>(field) - reinterpret_cast<std::uintptr_t>(parameters_);
  if (offset >= parameter_size_)
    throw std::logic_error("a generator loads a field that is outside its parameter struct");
  for (const ParameterField& known : fields_) {
    if (known.struct_offset == offset) return known.packed_offset;
  }
  fields_.push_back({offset, (packed_size_ + alignment - 1) / alignment * alignment, size});
  packed_size_ = fields_.back().packed_offset + size;
  packed_alignment_ = std::max(packed_alignment_, alignment);
  return fields_.back().packed_offset;
}

std::string KernelBuilder::format_module(const std::string& name, int thread_count,
                                         int blocks_per_sm) const {
  const TargetTraits& target = kTargets[static_cast<int>(target_)];
  return fmt::format(
      ".version {}\n.target {}\n.address_size 64\n"
      ".extern .shared .align 1024 .b8 shared_memory[];\n"
      ".visible .entry {}(.param .align {} .b8 parameters[{}])\n"
      ".maxntid {}, 1, 1\n.minnctapersm {}\n{{\n"
      ".reg .pred %p<{}>;\n.reg .b16 %h<{}>;\n.reg .b32 %r<{}>;\n.reg .b64 %d<{}>;\n{}ret;\n}}\n",
      target.ptx_version, target.name, name, packed_alignment_,
      std::max<std::size_t>(packed_size_, 1), thread_count, blocks_per_sm, register_counts_[0] + 1,
      register_counts_[1] + 1, register_counts_[2] + 1, register_counts_[3] + 1, body_);
}

Value allocate_register(Type type) { return KernelBuilder::get_current().allocate_register(type); }

void require_target(Target target) { KernelBuilder::get_current().require_target(target); }

void emit_formatted(const Value& guard, fmt::string_view instruction, fmt::format_args operands) {
  if (guard.get_constant() == 0) return;
  const std::string prefix = guard.get_constant() ? "" : fmt::format("@{} ", guard);
  KernelBuilder::get_current().append_line(prefix + fmt::vformat(instruction, operands) + ';');
}

void emit_if(const Value& condition, const std::function<void()>& then_body,
             const std::function<void()>& else_body) {
  if (condition.get_constant()) {
    const std::function<void()>& body = condition.get_constant() != 0 ? then_body : else_body;
    if (body) body();
    return;
  }
  KernelBuilder& builder = KernelBuilder::get_current();
  const std::string else_label = builder.allocate_label();
  const std::string end_label = builder.allocate_label();
  emit("@!{} bra {}", condition, else_label);
  then_body();
  if (else_body) emit("bra {}", end_label);
  builder.append_line(else_label + ':');
  if (!else_body) return;
  else_body();
  builder.append_line(end_label + ':');
}

void emit_do_while(const std::function<Value()>& body) {
  KernelBuilder& builder = KernelBuilder::get_current();
  const std::string label = builder.allocate_label();
  builder.append_line(label + ':');
  emit(".pragma \"nounroll\"");
  emit_guarded(body(), "bra {}", label);
}

void emit_for(const Value& begin, const Value& end, const Value& step,
              const std::function<void(const Value& index)>& body) {
  const Variable index(convert(begin, std::max(begin.get_type(), end.get_type())));
  emit_if(begin < end, [&] {
    emit_do_while([&] {
      body(index);
      index += step;
      return index < end;
    });
  });
}

void emit_block_barrier() { emit("bar.sync 0"); }

Value read_special_register(const char* name) {
  Value result = allocate_register(Type::kInt32);
  emit("mov.u32 {}, %{}", result, name);
  return result;
}

Value get_shared_memory_base() {
  Value result = allocate_register(Type::kInt32);
  emit("mov.u32 {}, shared_memory", result);
  return result;
}

Value load_parameter_as(Type type, const void* field) {
  Value result = allocate_register(type);
  const std::size_t size = type == Type::kInt64 || type == Type::kFloat64 ? 8 : 4;
  emit("ld.param.{} {}, [parameters+{}]", get_suffix(type), result,
       KernelBuilder::get_current().add_parameter(field, size, size));
  return result;
}

Value get_parameter_address(const void* field, std::size_t size, std::size_t alignment) {
  const Value address = allocate_register(Type::kInt64);
  emit("mov.b64 {}, parameters", address);
  emit("cvta.param.u64 {0}, {0}", address);
  return address + KernelBuilder::get_current().add_parameter(field, size, alignment);
}

}  // namespace gputlm::kernels

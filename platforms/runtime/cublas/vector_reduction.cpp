#include "platforms/runtime/cublas/vector_reduction.h"

#include <cmath>
#include <cstring>
#include <limits>

#include "platforms/runtime/cublas/scratch_buffer.h"
#include "platforms/runtime/kernels/kernel_builder.h"
#include "platforms/runtime/kernels/reduction.h"

extern "C" int cuMemsetD8Async(void* destination, unsigned char value, std::size_t size,
                               gputlm::kernels::Stream stream);

namespace gputlm::cublas {
namespace {

using kernels::load_parameter;
using kernels::Type;
using kernels::Variable;

// A reduction's state is a tuple of values:
//   dot, asum      the sum
//   nrm2           the sums of squares of the small, the medium and the large elements, each scaled
//                  so that it neither underflows nor overflows (Blue's algorithm)
//   iamax, iamin   the largest key and its lowest index; the key is |x| or -|x|
constexpr int kMaxStateLength = 3;
constexpr int kStateValueSize = 8;
constexpr int kStateSize = kMaxStateLength * kStateValueSize;
constexpr std::int64_t kNoIndex = std::numeric_limits<std::int64_t>::max();

struct ReductionParameters {
  Vectors vectors;
  void* block_states;
  int block_count;
  void* result;
};

class ReductionGenerator {
 public:
  ReductionGenerator(Reduction reduction, const ReductionParameters& parameters, int result_size)
      : reduction_(reduction),
        parameters_(parameters),
        result_size_(result_size),
        type_(parameters.vectors.x.type),
        register_type_(get_register_type(type_)) {
    const Value zero = make_constant(register_type_, 0);
    const Values identity = is_search() ? Values{make_constant(register_type_, -HUGE_VAL), kNoIndex}
                                        : Values(reduction == Reduction::kNrm2 ? 3 : 1, zero);
    for (const Value& value : identity) state_.emplace_back(value);
  }

  /// Each block writes its state, or the result if it is the only block.
  void generate_first_pass() const {
    emit_traversal(parameters_.vectors, reduction_ == Reduction::kDot,
                   [&](const VectorChunk& chunk) { accumulate_chunk(chunk); });
    emit_block_reduction([&](const Values& state) {
      emit_if(
          load_parameter(parameters_.block_count) == 1, [&] { store_result(state); },
          [&] { store_block_state(state); });
    });
  }

  /// One block combines the states of the first pass.
  void generate_second_pass() const {
    emit_for(kernels::read_special_register("tid.x"), load_parameter(parameters_.block_count),
             kThreadsPerBlock, [&](const Value& block) {
               set_state(combine_states(get_state(), load_block_state(block)));
             });
    emit_block_reduction([&](const Values& state) { store_result(state); });
  }

 private:
  bool is_search() const {
    return reduction_ == Reduction::kIamax || reduction_ == Reduction::kIamin;
  }

  Values get_state() const { return {state_.begin(), state_.end()}; }
  void set_state(const Values& values) const {
    for (std::size_t index = 0; index < values.size(); ++index) state_[index].assign(values[index]);
  }

  /// For nrm2, an element is medium if its magnitude is between the thresholds of sign -1 and 1.
  Value make_threshold(int sign) const {
    return make_constant(register_type_,
                         std::ldexp(1, sign * (type_ == DataType::kF64 ? 400 : 40)));
  }
  /// Small elements are multiplied by the scale of sign 1, and large ones by that of sign -1.
  Value make_scale(int sign) const {
    return make_constant(register_type_,
                         std::ldexp(1, sign * (type_ == DataType::kF64 ? 600 : 86)));
  }

  /// A key that is NaN never replaces `left`.
  Values combine_states(const Values& left, const Values& right) const {
    if (!is_search()) return add_values(left, right);
    const Value replaces = (right[0] > left[0]) | ((right[0] == left[0]) & (right[1] < left[1]));
    return {select(replaces, right[0], left[0]), select(replaces, right[1], left[1])};
  }

  void accumulate_square(const Value& magnitude) const {
    const Value is_small = magnitude < make_threshold(-1);
    const Value is_large = magnitude > make_threshold(1);
    const Value scaled =
        magnitude * select(is_small, make_scale(1), select(is_large, make_scale(-1), 1));
    const Values guards{is_small, !(is_small | is_large), is_large};
    for (std::size_t index = 0; index < guards.size(); ++index) {
      emit_guarded(guards[index], "fma.rn.{0} {1}, {2}, {2}, {1}", get_suffix(register_type_),
                   state_[index], scaled);
    }
  }

  void accumulate_chunk(const VectorChunk& chunk) const {
    const Values x = unpack_elements(type_, chunk.x_words, chunk.element_count);
    const Values y =
        unpack_elements(type_, chunk.y_words, chunk.y_words.empty() ? 0 : chunk.element_count);
    for (int index = 0; index < chunk.element_count; ++index) {
      if (reduction_ == Reduction::kDot) {
        state_[0].assign(multiply_add(x[index], y[index], state_[0]));
        continue;
      }
      const Value magnitude = apply_unary("abs", x[index]);
      if (reduction_ == Reduction::kAsum) state_[0] += magnitude;
      if (reduction_ == Reduction::kNrm2) accumulate_square(magnitude);
      if (!is_search()) continue;
      const Value key = reduction_ == Reduction::kIamax ? magnitude : apply_unary("neg", magnitude);
      const Value nan = make_constant(register_type_, std::nan(""));
      set_state(
          combine_states(get_state(), {select(chunk.is_in_bounds, key, nan), chunk.index + index}));
    }
  }

  /// Calls `store` in one thread, with the combination of the block's states.
  void emit_block_reduction(const std::function<void(const Values&)>& store) const {
    const Values state = reduce_across_block(
        get_state(),
        [&](const Values& left, const Values& right) { return combine_states(left, right); },
        kThreadsPerBlock);
    emit_if(kernels::read_special_register("tid.x") == 0, [&] { store(state); });
  }

  void store_block_state(const Values& state) const {
    const Value address = load_parameter(parameters_.block_states) +
                          kernels::read_special_register("ctaid.x") * kStateSize;
    for (std::size_t index = 0; index < state.size(); ++index) {
      emit("st.global.{} [{}+{}], {}", get_suffix(state[index].get_type()), address,
           index * kStateValueSize, state[index]);
    }
  }

  Values load_block_state(const Value& block) const {
    const Value address = load_parameter(parameters_.block_states) + block * kStateSize;
    Values state;
    for (std::size_t index = 0; index < state_.size(); ++index) {
      state.push_back(allocate_register(state_[index].get_type()));
      emit("ld.global.{} {}, [{}+{}]", get_suffix(state[index].get_type()), state[index], address,
           index * kStateValueSize);
    }
    return state;
  }

  /// It uses the scale of the largest class of elements that is present.
  Value compute_norm(const Value& small, const Value& medium, const Value& large) const {
    const Value down = make_scale(-1);
    const Value has_large = large != 0;
    const Value has_medium = medium != 0;
    const Value sum = select(has_large, multiply_add(medium * down, down, large),
                             select(has_medium, multiply_add(small * down, down, medium), small));
    return apply_unary("sqrt.rn", sum) *
           select(has_large, make_scale(1), select(has_medium, 1, down));
  }

  void store_result(const Values& state) const {
    const kernels::Address address{load_parameter(parameters_.result)};
    if (is_search()) {
      // If every element is NaN, the result is 1.
      emit("st.global.u{} {}, {}", 8 * result_size_, format_address(address),
           select(state[1] == kNoIndex, 0, state[1]) + 1);
      return;
    }
    store_element(
        type_, address,
        reduction_ == Reduction::kNrm2 ? compute_norm(state[0], state[1], state[2]) : state[0]);
  }

  Reduction reduction_;
  const ReductionParameters& parameters_;
  int result_size_;
  DataType type_;
  Type register_type_;
  std::vector<Variable> state_;
};

void write_zero_result(const Handle& handle, void* result, int result_size) {
  if (handle.pointer_mode == PointerMode::kHost) {
    std::memset(result, 0, result_size);
    return;
  }
  kernels::get_current_context();
  kernels::check_cuda_status(cuMemsetD8Async(result, 0, result_size, handle.stream),
                             "cuMemsetD8Async");
}

}  // namespace

void run_reduction(const Handle& handle, Reduction reduction, const Vectors& vectors, void* result,
                   int result_size) {
  constexpr const char* kNames[] = {"dot", "nrm2", "asum", "iamax", "iamin"};
  if (vectors.length == 0) return write_zero_result(handle, result, result_size);
  kernels::LaunchShape shape = make_traversal_shape(vectors);
  shape.shared_size = kernels::get_reduction_shared_size(kMaxStateLength);
  const int block_count = static_cast<int>(shape.grid[0]);
  const bool is_on_host = handle.pointer_mode == PointerMode::kHost;
  // The second pass reads every state before it writes the result, so the two can overlap.
  const ScratchBuffer buffer(handle, block_count > 1 || is_on_host ? block_count * kStateSize : 0);
  const ReductionParameters parameters{vectors, buffer.get_data(), block_count,
                                       is_on_host ? buffer.get_data() : result};
  const std::string prefix =
      fmt::format("gputlm_cublas_{}{}", kNames[static_cast<int>(reduction)],
                  reduction >= Reduction::kIamax && result_size == 8 ? "64" : "");
  launch_kernel(fmt::format("{}_{}", prefix, format_traversal_name(vectors)), shape, parameters,
                handle.stream, [&] {
                  ReductionGenerator(reduction, parameters, result_size).generate_first_pass();
                });
  if (block_count > 1) {
    shape.grid[0] = 1;
    launch_kernel(fmt::format("{}_{}_final", prefix, get_name(vectors.x.type)), shape, parameters,
                  handle.stream, [&] {
                    ReductionGenerator(reduction, parameters, result_size).generate_second_pass();
                  });
  }
  if (is_on_host) buffer.copy_to_host(result, result_size);
}

}  // namespace gputlm::cublas

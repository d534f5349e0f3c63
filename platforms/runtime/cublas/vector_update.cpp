#include "platforms/runtime/cublas/vector_update.h"

#include "platforms/runtime/kernels/kernel_builder.h"

namespace gputlm::cublas {
namespace {

/// For copy and swap, which preserve every bit.
void generate_move(Update update, const Vectors& vectors) {
  const bool is_swap = update == Update::kSwap;
  emit_traversal(vectors, is_swap, [&](const VectorChunk& chunk) {
    const int size = chunk.element_count * get_size(vectors.x.type);
    store_words(chunk.y_address, size, chunk.x_words, chunk.is_in_bounds);
    if (is_swap) store_words(chunk.x_address, size, chunk.y_words, chunk.is_in_bounds);
  });
}

void generate_arithmetic_update(Update update, const UpdateParameters& parameters,
                                bool is_on_device) {
  const DataType type = parameters.vectors.x.type;
  const bool has_y = update != Update::kScal;
  const Value alpha = load_scalar(parameters.alpha, parameters.scalar_type, is_on_device);
  const Value sine = update == Update::kRot
                         ? load_scalar(parameters.sine, parameters.scalar_type, is_on_device)
                         : Value();
  const auto update_chunk = [&](const VectorChunk& chunk) {
    const Values x = unpack_elements(type, chunk.x_words, chunk.element_count);
    const Values y = unpack_elements(type, chunk.y_words, has_y ? chunk.element_count : 0);
    Values new_x;
    Values new_y;
    for (int index = 0; index < chunk.element_count; ++index) {
      if (update == Update::kScal) {
        new_x.push_back(alpha * x[index]);
      } else if (update == Update::kAxpy) {
        new_y.push_back(multiply_add(alpha, x[index], y[index]));
      } else {
        new_x.push_back(multiply_add(alpha, x[index], sine * y[index]));
        new_y.push_back(multiply_add(alpha, y[index], apply_unary("neg", sine) * x[index]));
      }
    }
    if (!new_x.empty()) store_elements(type, chunk.x_address, new_x, chunk.is_in_bounds);
    if (!new_y.empty()) store_elements(type, chunk.y_address, new_y, chunk.is_in_bounds);
  };
  // With alpha = 0, axpy does not read x.
  emit_if(update == Update::kAxpy ? alpha != 0 : Value(true),
          [&] { emit_traversal(parameters.vectors, has_y, update_chunk); });
}

}  // namespace

void run_update(Update update, const UpdateParameters& parameters, Stream stream) {
  constexpr const char* kNames[] = {"axpy", "scal", "rot", "copy", "swap"};
  const bool is_on_device = parameters.alpha.device_pointer != nullptr;
  const std::string name =
      fmt::format("gputlm_cublas_{}_{}{}{}", kNames[static_cast<int>(update)],
                  format_traversal_name(parameters.vectors), is_on_device ? "_device_" : "",
                  is_on_device ? get_name(parameters.scalar_type) : "");
  launch_kernel(name, make_traversal_shape(parameters.vectors), parameters, stream, [&] {
    if (update == Update::kCopy || update == Update::kSwap)
      return generate_move(update, parameters.vectors);
    generate_arithmetic_update(update, parameters, is_on_device);
  });
}

}  // namespace gputlm::cublas

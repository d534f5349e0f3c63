#include "platforms/runtime/cublas/vector_traversal.h"

#include <vector>

#include "platforms/runtime/kernels/kernel_builder.h"

namespace gputlm::cublas {
namespace {

/// A thread issues the loads of this many chunks before it uses any.
constexpr int kChunksPerIteration = 4;

bool is_vectorizable(const gemm::Matrix& vector) {
  return vector.data == nullptr || (vector.row_stride == 1 && is_vector_aligned(vector.data));
}

int get_chunk_length(const Vectors& vectors) {
  return is_vectorizable(vectors.x) && is_vectorizable(vectors.y)
             ? kVectorSize / get_size(vectors.x.type)
             : 1;
}

kernels::Address get_element_address(const gemm::Matrix& vector, const Value& index,
                                     bool is_contiguous) {
  const Value stride = is_contiguous ? Value(1) : kernels::load_parameter(vector.row_stride);
  return {kernels::load_parameter(vector.data) + index * (stride * get_size(vector.type))};
}

VectorChunk load_chunk(const Vectors& vectors, bool loads_y, const Value& index, const Value& end,
                       int element_count) {
  const bool is_contiguous = get_chunk_length(vectors) > 1;
  const int size = element_count * get_size(vectors.x.type);
  VectorChunk chunk{};
  chunk.index = index;
  chunk.is_in_bounds = index < end;
  chunk.element_count = element_count;
  chunk.x_address = get_element_address(vectors.x, index, is_contiguous);
  chunk.x_words = load_words(chunk.x_address, size, chunk.is_in_bounds);
  if (vectors.y.data == nullptr) return chunk;
  chunk.y_address = get_element_address(vectors.y, index, is_contiguous);
  if (loads_y) chunk.y_words = load_words(chunk.y_address, size, chunk.is_in_bounds);
  return chunk;
}

}  // namespace

std::string format_traversal_name(const Vectors& vectors) {
  return fmt::format("{}_x{}", get_name(vectors.x.type), get_chunk_length(vectors));
}

kernels::LaunchShape make_traversal_shape(const Vectors& vectors) {
  const int tile_length = kThreadsPerBlock * kChunksPerIteration * get_chunk_length(vectors);
  return make_streaming_shape(divide_rounding_up(vectors.length, tile_length));
}

void emit_traversal(const Vectors& vectors, bool loads_y,
                    const std::function<void(const VectorChunk&)>& visit) {
  const int chunk_length = get_chunk_length(vectors);
  const int chunk_stride = kThreadsPerBlock * chunk_length;
  const int tile_length = chunk_stride * kChunksPerIteration;
  const Value length = kernels::load_parameter(vectors.length);
  const Value end = length & -chunk_length;  // Of the whole chunks.
  const Value thread = kernels::read_special_register("tid.x");
  const Value block = widen(kernels::read_special_register("ctaid.x"));
  const Value step = widen(kernels::read_special_register("nctaid.x")) * tile_length;
  emit_for(block * tile_length + thread * chunk_length, end, step, [&](const Value& index) {
    std::vector<VectorChunk> chunks;
    for (int offset = 0; offset < tile_length; offset += chunk_stride)
      chunks.push_back(load_chunk(vectors, loads_y, index + offset, end, chunk_length));
    for (const VectorChunk& chunk : chunks) visit(chunk);
  });
  if (chunk_length == 1) return;
  const Value remainder_index = end + block * kThreadsPerBlock + thread;
  emit_if(remainder_index < length,
          [&] { visit(load_chunk(vectors, loads_y, remainder_index, length, 1)); });
}

}  // namespace gputlm::cublas

// A thread computes squares of `width` x `width` elements, where `width` is the length of one
// access. So it reads either layout with whole accesses, and transposes in registers.
#include "platforms/runtime/cublas/matrix_sum.h"

#include "platforms/runtime/cublas/grid.h"
#include "platforms/runtime/kernels/kernel_builder.h"
#include "platforms/runtime/kernels/memory_access.h"

namespace gputlm::cublas {
namespace {

using kernels::load_parameter;
using kernels::Value;
using kernels::Values;

// A warp is 8 x 4 threads, so that it reads adjacent addresses in either layout.
constexpr int kWarpRowCount = 8;
constexpr int kThreadRowCount = 32;
constexpr int kThreadColumnCount = kThreadsPerBlock / kThreadRowCount;
constexpr int kTileColumnCount = 32;

bool is_row_major(const gemm::Matrix& matrix) { return matrix.row_stride != 1; }

int get_square_width(const MatrixSum& sum) {
  const int width = kVectorSize / get_size(sum.c.type);
  for (const gemm::Matrix* matrix : {&sum.terms[0].matrix, &sum.terms[1].matrix, &sum.c}) {
    const std::int64_t stride = is_row_major(*matrix) ? matrix->row_stride : matrix->column_stride;
    if (!is_vector_aligned(matrix->data) || stride % width != 0) return 1;
  }
  return sum.m % width == 0 && sum.n % width == 0 ? width : 1;
}

struct Square {
  Value row;
  Value column;
  Value is_in_bounds;
  int width;
  Values elements[2];  // Of each term, in column-major order.
};

/// Of the square's row or column number `line`, whichever is contiguous in `matrix`.
kernels::Address get_line_address(const gemm::Matrix& matrix, const Square& square, int line) {
  const Value offset =
      is_row_major(matrix)
          ? (square.row + line) * load_parameter(matrix.row_stride) + square.column
          : (square.column + line) * load_parameter(matrix.column_stride) + square.row;
  return {load_parameter(matrix.data) + offset * get_size(matrix.type)};
}

Values load_square(const gemm::Matrix& matrix, const Square& square, const Value& guard) {
  const int width = square.width;
  Values elements(width * width);
  for (int line = 0; line < width; ++line) {
    const Values values =
        load_elements(matrix.type, get_line_address(matrix, square, line), width, guard);
    for (int index = 0; index < width; ++index)
      elements[is_row_major(matrix) ? index * width + line : line * width + index] = values[index];
  }
  return elements;
}

void store_square(const gemm::Matrix& c, const Square& square, const Value& alpha,
                  const Value& beta) {
  const Value ignores_b = beta == 0;
  for (int column = 0; column < square.width; ++column) {
    Values sums;
    for (int index = column * square.width; index < (column + 1) * square.width; ++index) {
      // Adding a zero term would change -0 to +0 in a copy or a transpose.
      const Value product = alpha * square.elements[0][index];
      sums.push_back(
          select(ignores_b, product, multiply_add(beta, square.elements[1][index], product)));
    }
    store_elements(c.type, get_line_address(c, square, column), sums, square.is_in_bounds);
  }
}

void generate_matrix_sum(const MatrixSum& sum, int width, bool is_on_device) {
  const int tile_row_count = kThreadRowCount * width;
  const Values coefficients{load_scalar(sum.terms[0].coefficient, sum.c.type, is_on_device),
                            load_scalar(sum.terms[1].coefficient, sum.c.type, is_on_device)};
  const Value m = load_parameter(sum.m);
  const Value n = load_parameter(sum.n);
  const Value thread = kernels::read_special_register("tid.x");
  const Value thread_row =
      thread % kWarpRowCount + thread / (kWarpRowCount * kThreadColumnCount) * kWarpRowCount;
  const Value thread_column = thread / kWarpRowCount % kThreadColumnCount;
  const Value tiles_per_column =
      convert((m + (tile_row_count - 1)) / tile_row_count, kernels::Type::kInt32);
  const Value tiles_per_row =
      convert((n + (kTileColumnCount - 1)) / kTileColumnCount, kernels::Type::kInt32);
  const auto add_tile = [&](const Value& tile) {
    const Value row = widen(tile % tiles_per_column) * tile_row_count + thread_row * width;
    const Value column = widen(tile / tiles_per_column) * kTileColumnCount + thread_column * width;
    std::vector<Square> squares;
    for (int offset = 0; offset < kTileColumnCount; offset += kThreadColumnCount * width) {
      Square square{row, column + offset, (row < m) & (column + offset < n), width, {}};
      for (const int term : {0, 1}) {
        square.elements[term] = load_square(sum.terms[term].matrix, square,
                                            square.is_in_bounds & (coefficients[term] != 0));
      }
      squares.push_back(square);
    }
    for (const Square& square : squares)
      store_square(sum.c, square, coefficients[0], coefficients[1]);
  };
  emit_for(kernels::read_special_register("ctaid.x"), tiles_per_column * tiles_per_row,
           kernels::read_special_register("nctaid.x"), add_tile);
}

}  // namespace

void run_matrix_sum(const MatrixSum& sum, Stream stream) {
  constexpr std::int64_t kMaxTileCount = 1 << 30;  // The kernel counts tiles in 32 bits.
  const int width = get_square_width(sum);
  const std::int64_t tiles_per_column = divide_rounding_up(sum.m, kThreadRowCount * width);
  const std::int64_t tiles_per_row = divide_rounding_up(sum.n, kTileColumnCount);
  require_supported(tiles_per_column <= kMaxTileCount / tiles_per_row,
                    "m = {} with n = {} is too large", sum.m, sum.n);
  const bool is_on_device = sum.terms[0].coefficient.device_pointer != nullptr;
  const std::string name = fmt::format("gputlm_cublas_geam_{}_{}{}_x{}{}", get_name(sum.c.type),
                                       is_row_major(sum.terms[0].matrix) ? 't' : 'n',
                                       is_row_major(sum.terms[1].matrix) ? 't' : 'n', width,
                                       is_on_device ? "_device_scalars" : "");
  launch_kernel(name, make_streaming_shape(tiles_per_column * tiles_per_row), sum, stream,
                [&] { generate_matrix_sum(sum, width, is_on_device); });
}

}  // namespace gputlm::cublas

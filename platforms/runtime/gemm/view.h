// How a matrix lies in memory. One description covers strided matrices and the implicit matrices of
// a convolution, so every kernel template serves both.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "platforms/runtime/kernels/data_type.h"

namespace gputlm::gemm {

using kernels::DataType;

/// Kernels index with 31 bits, and may compute indices a few tiles past the end.
inline constexpr std::int64_t kMaxExtent = (std::int64_t{1} << 31) - (1 << 20);
inline constexpr int kMaxBoundCount = 3;

inline std::int64_t ceil_div(std::int64_t dividend, std::int64_t divisor) {
  return (dividend + divisor - 1) / divisor;
}

/// Division of a 31-bit number by multiplication (Granlund and Montgomery, 1994).
struct Divisor {
  Divisor() = default;
  explicit Divisor(std::int64_t divisor);

  std::int32_t value = 1;
  std::int32_t shift = 0;
  std::uint32_t multiplier = 1;
};

/// One position of a mixed-radix index.
struct Digit {
  std::int64_t extent = 1;
  std::int64_t stride = 0;  // In elements.
  /// The digit adds `step` times its value to the coordinate of this bound. -1 means none.
  int bound_index = -1;
  std::int64_t step = 0;
};

/// Maps a row or column index to a byte offset. With no digits, every index maps to offset 0.
struct Axis {
  struct Position {
    Divisor extent;
    std::int32_t bound_index = -1;
    std::int32_t step = 0;
    std::int64_t byte_stride = 0;
  };

  int digit_count = 0;
  std::array<Position, 4> digits;  // The least significant comes first.
};

/// An element reads as zero unless 0 <= origin + the digits' steps < extent, for each bound.
struct Bound {
  std::int32_t origin = 0;
  std::int32_t extent = 0;
};

struct View {
  /// Replaces an axis. Digits of extent 1 are dropped, and adjacent ones merge where they can.
  void set_axis(int axis, const std::vector<Digit>& digits);
  void transpose();

  bool is_present() const { return data != nullptr; }
  /// Whether consecutive indices of `axis` are mostly adjacent in memory.
  bool is_contiguous(int axis) const;
  /// The longest run of elements along `axis`, a power of two up to `max_length`, that one aligned
  /// access can always transfer.
  int get_vector_length(int axis, int max_length) const;
  /// A strided matrix, as opposed to a gathered one.
  bool is_strided() const;
  /// Everything that a kernel for this view depends on at generation time.
  std::string get_signature() const;

  const void* data = nullptr;  // Element (0, 0), which may be out of bounds.
  DataType type = DataType::kF32;
  bool is_pointer_array = false;
  std::int64_t batch_byte_stride = 0;
  std::array<Axis, 2> axes;
  int bound_count = 0;
  std::array<Bound, kMaxBoundCount> bounds;
};

}  // namespace gputlm::gemm

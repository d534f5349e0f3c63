#pragma once

#include <array>
#include <string>

#include "modules/isa/ir/issue_cost.h"
#include "modules/isa/ir/product.h"

namespace gputlm::isa {

struct MicroOp;

/// The capabilities and timing of a tensor core; see TensorCore::Config. The defaults accept every
/// type and shape.
struct TensorRules {
  enum Shapes { kVolta, kAmpere, kHopper };
  enum Rate { kFp16, kBf16, kTf32, kFp64, kFp8, kInt8, kInt4, kB1 };

  Shapes shapes = kHopper;
  std::array<std::uint64_t, 8> rates{1, 1, 1, 1, 1, 1, 1, 1};
  unsigned fp32_sum_passes = 1;
  Bytes register_width = kLineBytes;
  Cycles depth = 1;
  Cycles step_latency = 0;
  Cycles least_group_interval = 1;
  Adder adder{};  // For 16-bit factors.
  unsigned fp8_fraction_bits = 13;

  /// Returns an error message if the core lacks the type or the shape of `product`, or else "".
  std::string validate_mma(const Product& product) const;
  /// The issue interval and the latency of `product`, which must pass validate_mma.
  PipeTiming get_timing(const Product& product) const;
  /// The cycles of the issue interval in which the multipliers are busy.
  Cycles get_compute_cycles(const Product& product) const;
  /// A kMatrixMultiply with this core's arithmetic.
  MicroOp make_mma_op(Product product) const;
};

}  // namespace gputlm::isa

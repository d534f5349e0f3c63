// The modifiers of a lane-wise op, in the form in which its meaning takes them.
#pragma once

#include <cstdint>

#include "modules/isa/ir/micro_op.h"

namespace gputlm::isa {

/// What MicroOp::variant holds for a lane-wise op: any number of these.
enum LaneFlag : std::uint8_t {
  kRelu = 1,          // A negative result becomes zero.
  kFinite = 2,        // A result beyond the format's range becomes its largest number.
  kPropagateNan = 4,  // A NaN wins a minimum or a maximum.
  kXorSign = 8,       // Magnitudes are compared, and the result has the product's sign.
  kUpperHalf = 16,    // Of each packed source, or of kDotProduct2's second.
  kApproximate = 32,  // An f32 division by way of the reciprocal.
  kInTurns = 64,      // An angle, instead of in radians.
};

/// A meaning that has a parameter of this type gets it from the op, and not from an operand.
struct Modifiers {
  explicit Modifiers(const MicroOp& op)
      : rounding(op.rounding),
        flush_subnormals(op.flush_subnormals),
        saturate(op.saturate),
        flags(op.variant) {}
  Modifiers() = default;

  bool has(LaneFlag flag) const { return (flags & flag) != 0; }

  Rounding rounding = Rounding::kNearestEven;
  bool flush_subnormals = false;
  bool saturate = false;
  Word flags = 0;
};

/// kPermuteByTable's tables for the modes f4e, b4e, rc8, ecl, ecr and rc16.
inline constexpr std::uint64_t kPermutationTables[] = {
    0x6543'5432'4321'3210, 0x0123'7012'6701'5670, 0x3333'2222'1111'0000,
    0x3333'3222'3211'3210, 0x3210'2210'1110'0000, 0x3232'1010'3232'1010};
/// kPermuteBytes' selectors that join the low halves of two words.
inline constexpr Word kJoinLowHalves = 0x5410;

/// kClassify's second source: the classes for which it is true. Zero counts as normal.
enum FloatClass : Word { kNormal = 1, kSubnormal = 2, kInfinite = 4, kNotANumber = 8 };

enum class VideoOp : std::uint8_t {
  kAdd,
  kSubtract,
  kAverage,
  kDifference,
  kMinimum,
  kMaximum,
  kCompare,
};

/// kVideo's fourth source. The op works on each byte or half-word of the first two.
struct VideoControl {
  Word operation : 3;  // A VideoOp.
  Word relation : 4;
  Word part_bits : 5;
  Word parts : 4;  // A mask of those that reach the result.
  Word a_signed : 1;
  Word b_signed : 1;
  Word result_signed : 1;
  Word saturates : 1;
  Word accumulates : 1;  // The parts are added to the third source, instead of merged into it.
  Word unused : 11;
};

}  // namespace gputlm::isa

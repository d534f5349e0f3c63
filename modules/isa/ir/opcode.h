#pragma once

#include <cstdint>

namespace gputlm::isa {

enum class Opcode : std::uint8_t {
  // Each lane on its own. The meanings are in semantics*.h.
  kMove,
  kAdd,
  kSubtract,
  kAddThree,
  kAddThreeWithCarries,
  kAddWithCarry,
  kSubtractWithCarry,
  kAddDifference,
  kMultiply,
  kMultiplyHigh,
  kMultiplyAdd,
  kMultiplyAddWide,
  kDotProduct4,
  kDotProduct2,
  kVideo,
  kDivide,
  kRemainder,
  kAbsolute,
  kNegate,
  kMinimum,
  kMaximum,
  kAnd,
  kOr,
  kXor,
  kLookUp3,
  kShiftLeft,
  kShiftRight,
  kFunnelLeft,
  kFunnelRight,
  kCountOnes,
  kCountLeadingZeros,
  kFindLeadingBit,
  kFindNthBit,
  kReverseBits,
  kBitMask,
  kExtendBits,
  kExtractBits,
  kInsertBits,
  kPermuteBytes,
  kPermuteByTable,
  kCompare,
  kCompareUpperWords,
  kCompareHalves,
  kClassify,
  kCheckDivision,
  kSelect,
  kSquareRoot,
  kReciprocalRoot,
  kCoarseReciprocal,
  kCoarseReciprocalRoot,
  kExp2,
  kLog2,
  kSine,
  kCosine,
  kTanh,
  kRoundToInteger,
  kPackSaturated,
  kRoundAwayToTf32,
  kConvert,
  // The warp as a whole; see warp_operations.cpp.
  kPredicateLogic,
  kPredicateLookUp,
  kHasConverged,
  kReadSpecial,
  kLoadConstant,
  kTransposeMatrix,
  kResizeRegisters,
  kNop,
  // Lanes that meet; see collective.h.
  kShuffle,
  kVote,
  kMatch,
  kReduce,
  kWarpBarrier,
  // Those that involve the machine or the flow of control; see step.h.
  kLoad,
  kStore,
  kAtomic,
  kCopyAsync,
  kCopyBulk,
  kSample,
  kAsyncGroup,
  kFence,
  kMatrixMultiply,
  kReadClock,
  kSleep,
  kSystemCall,
  kBranch,
  kIndirectBranch,
  kJump,
  kExpectLanes,
  kExcuseLanes,
  kCall,
  kReturn,
  kExit,
  kBarrier,
  kTrap,
};

enum class Type : std::uint8_t {
  kU32,
  kS32,
  kU64,
  kS64,
  kF32,
  kF64,
  kF16,
  kF16x2,
  kBF16,
  kBF16x2,
  kTF32,
  kE4M3x2,
  kE5M2x2,
  kU8,
  kS8,
  kU16,
  kS16,
  kU16x2,
  kS16x2,
  kB128
};

constexpr bool yields_predicate(Opcode opcode) {
  return opcode == Opcode::kCompare || opcode == Opcode::kPredicateLogic ||
         opcode == Opcode::kHasConverged;
}

constexpr Type integer_type(unsigned bits, bool is_signed) {
  switch (bits) {
    case 8: return is_signed ? Type::kS8 : Type::kU8;
    case 16: return is_signed ? Type::kS16 : Type::kU16;
    case 64: return is_signed ? Type::kS64 : Type::kU64;
    default: return is_signed ? Type::kS32 : Type::kU32;
  }
}

}  // namespace gputlm::isa

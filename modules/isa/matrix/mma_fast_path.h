// Matrix arithmetic in 32-bit lanes. Its results equal those of the general path in matrix.cpp,
// which uses doubles and takes over wherever 32 bits do not suffice.
#pragma once

#include <vector>

#include "modules/isa/ir/micro_op.h"

namespace gputlm::isa {

class MmaOperands;

/// Computes the strips of `op` in order, and returns how many it has written. It stops at:
/// - a sparse A, or C and D of different types;
/// - an infinity or a NaN;
/// - a step whose largest term is nonzero and outside 2^-96 to 2^112 (2^16 for f16 accumulators);
/// - an Adder, or a sum of aligned terms, that needs more than 32 bits.
using MmaFastPath = unsigned (*)(const MicroOp& op, Warp& warp, MmaOperands& operands);

/// The AVX-512 and AVX2 versions that this host can run, the fastest first. A host with neither
/// gets one version that always returns 0.
std::vector<MmaFastPath> list_mma_fast_paths();

/// multiply_matrices with a given `fast_path`, or with only the general path if that is null.
void multiply_matrices_with(MmaFastPath fast_path, const MicroOp& op, Warp& warp,
                            const Byte* shared);

}  // namespace gputlm::isa

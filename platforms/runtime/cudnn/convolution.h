// Translation of cuDNN's descriptors into a gemm::Convolution, for the legacy and backend APIs.
#pragma once

#include "platforms/runtime/cudnn/descriptors.h"
#include "platforms/runtime/gemm/convolution.h"

namespace gputlm::cudnn {

using Direction = gemm::Convolution::Direction;

/// Checks that the ranks and channel counts agree, and returns the extents of the output.
Dimensions compute_output_extents(const TensorDescriptor& input, const TensorDescriptor& filter,
                                  const ConvolutionDescriptor& descriptor);

/// Validates the descriptors. The result has no pointers and no epilogue.
gemm::Convolution make_convolution(Direction direction, const TensorDescriptor& input,
                                   const TensorDescriptor& filter, const TensorDescriptor& output,
                                   const ConvolutionDescriptor& descriptor);

/// Throws LibraryError unless the epilogue can add `addend`, or `bias`, to `result`.
void validate_addend(const TensorDescriptor& addend, const TensorDescriptor& result);
void validate_bias(const TensorDescriptor& bias, const TensorDescriptor& result);

/// The arguments that the calls of the legacy API have in common. In a backward direction, `input`,
/// `filter` and `output` stand for their gradients where appropriate.
struct LegacyConvolution {
  Direction direction;
  const TensorDescriptor* input;
  const FilterDescriptor* filter;
  const TensorDescriptor* output;
  const ConvolutionDescriptor* descriptor;
};
gemm::Convolution make_convolution(const LegacyConvolution& arguments);

/// CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_PRECOMP_GEMM, and ALGO_1 of both backward directions.
inline constexpr int kImplicitGemmAlgorithm = 1;
/// Throws LibraryError unless `algorithm` is one of the implicit GEMM algorithms of `direction`.
void validate_algorithm(Direction direction, int algorithm);

void set_data_pointers(gemm::Convolution& convolution, const void* input, const void* filter,
                       const void* output);

}  // namespace gputlm::cudnn

// Translation of cuBLASLt's descriptors to a gemm::Problem.
#pragma once

#include "platforms/runtime/cublas/lt_descriptors.h"
#include "platforms/runtime/gemm/gemm.h"

namespace gputlm::cublas {

struct MatmulOperand {
  const MatrixLayout* layout;
  const void* data = nullptr;
};

struct MatmulArguments {
  const MatmulDescriptor* descriptor;
  MatmulOperand a;
  MatmulOperand b;
  MatmulOperand c;
  MatmulOperand d;
};

/// Validates the descriptors, and sets everything but alpha and beta. It does not require the
/// pointers to the matrices or the bias. Throws LibraryError.
gemm::Problem make_problem(const MatmulArguments& arguments);

}  // namespace gputlm::cublas

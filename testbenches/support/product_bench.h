#pragma once

#include "modules/isa/state/warp.h"
#include "modules/isa/target/tensor_rules.h"

namespace gputlm::test {

/// One warp, with registers of zeros for each operand of one matrix instruction.
struct ProductBench {
  static constexpr Bytes kSharedBytes = kKiB;

  ProductBench(const isa::TensorRules& rules, isa::Product shape, Word shared_bytes = kSharedBytes)
      : launch(kernel, {{1}, {32}, shared_bytes}, {}) {
    const auto take = [this](std::vector<isa::Operand>& fragment, unsigned words) {
      while (fragment.size() < words)
        fragment.push_back({kernel.registers++, isa::File::kRegister});
    };
    take(shape.a, shape.a_words());
    take(shape.b, shape.b_words());
    take(shape.c, shape.sum_words(shape.addend));
    take(shape.d, shape.sum_words(shape.sum));
    shape.metadata = shape.a[0];
    op = rules.make_mma_op(shape);
    block.start(launch, 0, 0);
    warp.start(block, 0, 0);
  }

  const isa::Product& product() const { return op.products[0]; }
  Byte* bytes_of(isa::Operand word) { return reinterpret_cast<Byte*>(warp.result_row(word)); }

  isa::Kernel kernel;
  isa::Launch launch;
  isa::Block block;
  isa::Warp warp;
  isa::MicroOp op;
};

}  // namespace gputlm::test

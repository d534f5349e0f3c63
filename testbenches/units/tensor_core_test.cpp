#include "modules/tensor_core/tensor_core.h"

#include "testbenches/support/bench.h"
#include "testbenches/support/product_bench.h"

namespace gputlm::test {
namespace {

using isa::Element;
using isa::Product;

class TensorBench : public testing::Test {
 protected:
  /// Issues it twice in one cycle, and returns the second reply.
  TensorMessage multiply_twice(const Product& product, Cycles operands_at = 0) {
    sm.socket.bind(core.emplace("core", config).from_sm);
    sc_core::sc_start(sc_core::SC_ZERO_TIME);
    ProductBench bench(config.rules(), product);
    TensorMessage message{&bench.op, &bench.warp, 0, 0, 0, shared.data(), operands_at};
    sm.socket.send(message);
    first = message;
    sm.socket.send(message);
    return message;
  }
  static Product grouped(unsigned n) {
    return {Element::kF16, Element::kF16, 16, n, 16, Product::kWarpgroup};
  }

  TensorCore::Config config;
  Stub<UnitInitiator<TensorMessage>> sm{"sm"};
  std::optional<TensorCore> core;
  std::vector<Byte> shared = std::vector<Byte>(ProductBench::kSharedBytes);
  TensorMessage first{};
};

TEST_F(TensorBench, IsPipelinedAtItsRate) {
  const Cycles interval = Cycles{16} * 8 * 16 / config.fp16_rate;
  const TensorMessage second = multiply_twice({});
  EXPECT_EQ(first.done_at, config.depth + config.step_latency);
  EXPECT_EQ(second.free_at, 2 * interval);
  EXPECT_EQ(second.done_at, first.done_at + interval);
  EXPECT_EQ(core->stats().operand_cycles.value(), 0);
}

TEST_F(TensorBench, AtTwiceTheRateItWaitsForItsRegisters) {
  config.fp16_rate.set(512);
  constexpr Bytes kFactorBytes = Bytes{16 + 8} * 16 * 2;
  EXPECT_EQ(multiply_twice({}).free_at, 2 * kFactorBytes / config.register_width);
  EXPECT_EQ(core->stats().busy_cycles.value(), 2 * 4);
  EXPECT_EQ(core->stats().operand_cycles.value(), 2 * 2);
}

TEST_F(TensorBench, ASparseFormSkipsItsZeros) {
  Product sparse{Element::kS8,    Element::kS8,    16,  8, 64, Product::kWarp,
                 isa::Type::kS32, isa::Type::kS32, true};
  multiply_twice(sparse);
  EXPECT_EQ(first.free_at, Cycles{16} * 8 * 32 / config.int8_rate);
}

TEST_F(TensorBench, FloatSumsMayTakeSeveralPasses) {
  config.fp32_sum_passes.set(4);
  multiply_twice({});
  EXPECT_EQ(first.free_at, 32);
  EXPECT_EQ(first.done_at, 32);
}

TEST_F(TensorBench, WgmmaIssuesUntilTheQueueIsFull) {
  config.group_queue.set(2);
  const Cycles interval = Cycles{16} * 64 * 16 / config.fp16_rate;
  const TensorMessage second = multiply_twice(grouped(64));
  EXPECT_EQ(first.free_at, 1);
  EXPECT_EQ(second.free_at, interval);
  EXPECT_EQ(second.done_at, 2 * interval + config.depth);
}

TEST_F(TensorBench, WgmmaWaitsForSharedMemory) {
  const TensorMessage second = multiply_twice(grouped(8), 500);
  EXPECT_EQ(first.done_at, 500 + config.depth);
  EXPECT_EQ(second.done_at, first.done_at + config.group_interval);
}

}  // namespace
}  // namespace gputlm::test

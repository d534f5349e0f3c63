#include "modules/isa/ptx/special_registers.h"

#include <gtest/gtest.h>

#include "modules/isa/ptx/builder.h"

namespace gputlm::isa::ptx {
namespace {

class PtxSpecialRegisters : public testing::Test {
 protected:
  PtxSpecialRegisters() { builder.begin_instruction({}, kTrue); }
  Constant read_as_constant(std::string_view name, std::string_view component = {}) {
    return kernel.constants.at(read_special_register(builder, name, component).value()[0].index);
  }

  Kernel kernel;
  TensorRules tensor;
  Builder builder{kernel, tensor};
};

TEST_F(PtxSpecialRegisters, ValuesThatALaunchFixesAreConstants) {
  EXPECT_EQ(read_as_constant("%nctaid", "z").kind, Constant::Kind::kGridSize);
  EXPECT_EQ(read_as_constant("%nctaid", "z").value, 2);
  EXPECT_EQ(read_as_constant("WARP_SZ").value, 32);
  const Word table = read_as_constant("%lanemask_le").value;
  EXPECT_EQ(kernel.lane_tables.at(table)[3], 0b1111);
}

TEST_F(PtxSpecialRegisters, OtherValuesAreResultsOfOps) {
  const Words thread = read_special_register(builder, "%tid", "y").value();
  EXPECT_EQ(builder.last().opcode, Opcode::kReadSpecial);
  EXPECT_EQ(builder.last().as<Special>(), Special::kThreadY);
  EXPECT_EQ(builder.last().results[0], thread[0]);

  const Words high = read_special_register(builder, "%globaltimer_hi", "").value();
  EXPECT_EQ(builder.last().as<Timer>(), Timer::kNanoseconds);
  EXPECT_EQ(builder.last().results[1], high[0]);
}

TEST_F(PtxSpecialRegisters, NamesAreClassified) {
  EXPECT_FALSE(read_special_register(builder, "%tid", "w"));
  EXPECT_FALSE(read_special_register(builder, "%pm0", ""));
  EXPECT_TRUE(is_unsupported_special_register("%pm0"));
  EXPECT_FALSE(is_unsupported_special_register("%r1"));
  EXPECT_TRUE(assumes_32_lanes("%lanemask_ge"));
  EXPECT_TRUE(assumes_32_lanes("%warpid"));
  EXPECT_FALSE(assumes_32_lanes("%smid"));
}

}  // namespace
}  // namespace gputlm::isa::ptx

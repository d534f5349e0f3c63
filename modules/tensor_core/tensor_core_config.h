#pragma once

#include "modules/common/param.h"
#include "modules/isa/target/tensor_rules.h"

namespace gputlm {

struct TensorCoreConfig : ParamGroup {
  Param shapes{this,
               "shapes",
               {"ampere", "volta", "hopper"},
               "Matrix shapes of the tensor cores: volta has wmma and mma.m8n8k4, ampere adds the "
               "other mma shapes and sparsity, and hopper adds wgmma and the large f64 shapes"};
  Param fp16_rate{
      this, "fp16_rate", Unit::kCount,
      256,  {0, 65536},  "f16 multiply-adds per cycle of one tensor core; 0 means unsupported"};
  Param bf16_rate{
      this, "bf16_rate", Unit::kCount,
      256,  {0, 65536},  "bf16 multiply-adds per cycle of one tensor core; 0 means unsupported"};
  Param tf32_rate{
      this, "tf32_rate", Unit::kCount,
      128,  {0, 65536},  "tf32 multiply-adds per cycle of one tensor core; 0 means unsupported"};
  Param fp64_rate{
      this, "fp64_rate", Unit::kCount,
      16,   {0, 65536},  "f64 multiply-adds per cycle of one tensor core; 0 means unsupported"};
  Param fp8_rate{
      this,         "fp8_rate",
      Unit::kCount, 0,
      {0, 65536},   "e4m3 or e5m2 multiply-adds per cycle of one tensor core; 0 means unsupported"};
  Param int8_rate{
      this,         "int8_rate",
      Unit::kCount, 512,
      {0, 65536},   "s8 or u8 multiply-adds per cycle of one tensor core; 0 means unsupported"};
  Param int4_rate{
      this,         "int4_rate",
      Unit::kCount, 1024,
      {0, 65536},   "s4 or u4 multiply-adds per cycle of one tensor core; 0 means unsupported"};
  Param b1_rate{
      this,         "b1_rate",
      Unit::kCount, 4096,
      {0, 1 << 20}, "Single-bit multiply-adds per cycle of one tensor core; 0 means unsupported"};
  Param fp32_sum_passes{
      this,         "fp32_sum_passes",
      Unit::kCount, 1,
      {1, 64},      "Factor by which f32 accumulators divide a tensor core's multiply-add rate"};
  Param register_width{this,
                       "register_width",
                       Unit::kBytes,
                       128,
                       {1, 64 * kKiB},
                       "Bytes per cycle that a tensor core reads from registers for its A and B "
                       "operands, and again for its accumulators"};
  Param depth{this,
              "depth",
              Unit::kCycles,
              17,
              {1, 10000},
              "Tensor core latency from issue to result for the first 16 bytes of k; for wgmma, "
              "from its last multiply-add cycle"};
  Param step_latency{
      this,
      "step_latency",
      Unit::kCycles,
      8,
      {0, 10000},
      "Tensor core latency that each further 16 bytes of k add to tensor.depth, for mma and wmma"};
  Param group_interval{this,          "group_interval",
                       Unit::kCycles, 13,
                       {1, 10000},    "Minimum cycles for which one wgmma occupies a tensor core"};
  Param group_queue{this, "group_queue", Unit::kCount,
                    4,    {1, 1024},     "Maximum outstanding wgmma instructions per tensor core"};
  Param block{this,
              "block",
              Unit::kCount,
              8,
              {1, 32, true},
              "Products of 16-bit operands that a tensor core aligns and adds in one step; half as "
              "many for tf32, twice as many for fp8"};
  Param fraction_bits{this,
                      "fraction_bits",
                      Unit::kCount,
                      24,
                      {0, 44},
                      "Fraction bits that a tensor core keeps of each f16, bf16 or tf32 product, "
                      "below the largest exponent in its step"};
  Param fp8_fraction_bits{this,
                          "fp8_fraction_bits",
                          Unit::kCount,
                          13,
                          {0, 44},
                          "Fraction bits that a tensor core keeps of each fp8 product, below the "
                          "largest exponent in its step"};

  isa::TensorRules rules() const;
};

}  // namespace gputlm

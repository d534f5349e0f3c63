#include "modules/tensor_core/tensor_core_config.h"

namespace gputlm {

isa::TensorRules TensorCoreConfig::rules() const {
  using Rules = isa::TensorRules;
  constexpr Rules::Shapes kShapes[] = {Rules::kAmpere, Rules::kVolta, Rules::kHopper};
  return {kShapes[shapes],
          {fp16_rate, bf16_rate, tf32_rate, fp64_rate, fp8_rate, int8_rate, int4_rate, b1_rate},
          static_cast<unsigned>(fp32_sum_passes),
          register_width,
          depth,
          step_latency,
          group_interval,
          {static_cast<unsigned>(block), static_cast<unsigned>(fraction_bits)},
          static_cast<unsigned>(fp8_fraction_bits)};
}

}  // namespace gputlm

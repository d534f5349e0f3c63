#include "modules/sm/sm_config.h"

#include "modules/isa/ir/kernel.h"

namespace gputlm {

isa::PipeTimings SmConfig::pipe_timings() const {
  isa::PipeTimings pipes{};
  const auto set_pipe = [&](isa::Pipe pipe, unsigned lanes, Cycles latency) {
    pipes[static_cast<unsigned>(pipe)] = {ceil_div(warp_size, lanes), latency};
  };
  set_pipe(isa::Pipe::kInt, int_lanes, int_latency);
  set_pipe(isa::Pipe::kFp32, fp32_lanes, fp32_latency);
  set_pipe(isa::Pipe::kMultiply, multiply_lanes, fp32_latency);
  set_pipe(isa::Pipe::kFp64, fp64_lanes, fp64_latency);
  set_pipe(isa::Pipe::kFp16, fp16_lanes, fp16_latency);
  set_pipe(isa::Pipe::kSfu, sfu_lanes, sfu_latency);
  set_pipe(isa::Pipe::kSpecial, int_lanes, special_latency);
  set_pipe(isa::Pipe::kControl, warp_size, 1);
  set_pipe(isa::Pipe::kMemory, memory_lanes, 1);
  set_pipe(isa::Pipe::kTensor, warp_size, 1);
  set_pipe(isa::Pipe::kUniform, warp_size, uniform_latency);
  set_pipe(isa::Pipe::kTexture, warp_size, 1);
  isa::share_fp32_lanes(pipes, isa::Pipe::kMultiply);
  if (int_pipe.text() == "shared") isa::share_fp32_lanes(pipes, isa::Pipe::kInt);
  return pipes;
}

unsigned SmConfig::register_limit(const isa::Kernel& kernel, unsigned warps) const {
  const std::uint64_t bound_threads = std::max(kernel.max_threads, kernel.required_block.volume());
  const std::uint64_t bound_warps =
      ceil_div(bound_threads, warp_size) * std::max(kernel.min_blocks_per_sm, 1U);
  if (bound_warps <= max_warps) warps = std::max<std::uint64_t>(warps, bound_warps);
  const std::uint64_t per_warp = registers / subcores / ceil_div(warps, subcores);
  const unsigned limit = std::min<std::uint64_t>(
      per_warp / register_step * register_step / warp_size, max_thread_registers);
  return kernel.max_registers != 0 ? std::min(limit, kernel.max_registers) : limit;
}

isa::IssueRules SmConfig::issue_rules(const isa::TensorRules& tensor) const {
  isa::IssueRules rules{static_cast<unsigned>(warp_size),     pipe_timings(),
                        dependences.text() == "control_bits", static_cast<unsigned>(register_banks),
                        reuse_cache.text() == "on",           reconvergence.text() == "lock_step"};
  rules.register_limit = [this](const isa::Kernel& kernel) {
    constexpr unsigned kLeast = 16;  // As in ptxas.
    return std::max({register_limit(kernel), kernel.raised_registers, kLeast}) - kHiddenRegisters;
  };
  rules.tensor = tensor;
  return rules;
}

}  // namespace gputlm

#include "modules/tensor_core/tensor_core.h"

#include <algorithm>

#include "modules/isa/matrix/matrix.h"

namespace gputlm {

TensorCore::TensorCore(const sc_core::sc_module_name& name, const Config& config)
    : sc_module(name), rules_(config.rules()), group_queue_(config.group_queue) {
  from_sm.on_message = [this](TensorMessage& message) { multiply(message); };
}

void TensorCore::multiply(TensorMessage& message) {
  const isa::Product& product = message.op->products[0];
  // No front end has vetted one that is replayed.
  if (const std::string objection = product.d.empty() ? rules_.validate_mma(product) : "";
      !objection.empty())
    throw SimulationError("cannot replay a matrix instruction: " + objection);
  isa::multiply_matrices(*message.op, *message.warp, message.shared);

  const isa::PipeTiming timing = rules_.get_timing(product);
  const Cycles start = std::max(free_at_, message.cycle);
  message.free_at = free_at_ = std::max(start + timing.interval, message.operands_at);
  message.done_at = free_at_ + timing.latency - timing.interval;
  if (product.form == isa::Product::kWarpgroup) {
    group_ends_.push(free_at_);
    message.free_at =
        std::max(message.cycle + 1, group_ends_.size() == group_queue_ ? group_ends_.pop() : 0);
  }
  const Cycles steps = rules_.get_compute_cycles(product);
  stats_.multiply_adds += product.multiply_adds() / (product.is_sparse ? 2 : 1);
  stats_.busy_cycles += steps;
  stats_.operand_cycles += free_at_ - start - steps;
}

}  // namespace gputlm

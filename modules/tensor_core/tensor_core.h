#pragma once

#include "interconnect/tlm/unit_socket.h"
#include "interconnect/unit_protocols.h"
#include "modules/common/counter.h"
#include "modules/common/queues.h"
#include "modules/isa/target/tensor_rules.h"
#include "modules/tensor_core/tensor_core_config.h"

namespace gputlm {

/// One sub-core's pipelined matrix unit. An instruction takes it for as long as the slowest of its
/// multipliers, its factors from registers and its accumulators need; a wgmma also waits for its
/// share of shared memory's time. Sparse forms skip their zeros.
class TensorCore : public sc_core::sc_module {
 public:
  UnitTarget<TensorMessage> from_sm{"from_sm"};

  using Config = TensorCoreConfig;
  struct Stats : CounterGroup {
    Counter multiply_adds{
        this, "multiply_adds",
        "Multiply-adds that the tensor cores executed, without the zeros of sparse operands"};
    Counter busy_cycles{this, "busy_cycles",
                        "Cycles in which a tensor core's multipliers were active"};
    Counter operand_cycles{this, "operand_cycles",
                           "Cycles in which a tensor core was occupied but its multipliers were "
                           "idle, because of operand bandwidth or tensor.group_interval"};
  };

  TensorCore(const sc_core::sc_module_name& name, const Config& config);
  const Stats& stats() const { return stats_; }
  /// Adds the state that every matrix instruction uses.
  void list_fixed_state(PreloadQueue& queue) const {
    from_sm.list_fixed_state(queue);
    queue.add_members(rules_, stats_);
    queue.add(group_ends_.get_address(0), group_queue_ * sizeof(Cycles));
  }

 private:
  void multiply(TensorMessage& message);

  isa::TensorRules rules_;
  unsigned group_queue_;
  Cycles free_at_ = 0;
  Fifo<Cycles> group_ends_;
  Stats stats_;
};

}  // namespace gputlm

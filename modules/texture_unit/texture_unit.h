#pragma once

#include <deque>
#include <optional>

#include "interconnect/tlm/unit_socket.h"
#include "interconnect/unit_protocols.h"
#include "modules/common/counter.h"
#include "modules/common/queues.h"
#include "modules/isa/graphics/sampling.h"
#include "modules/texture_unit/texture_unit_config.h"

namespace gputlm {

/// An SM's texture unit: an address stage, a queue in which instructions wait for their texels from
/// the L1, and a filter, all in order. Both stages work on quads of four lanes, and skip those that
/// are idle. Texture headers cost nothing, and texels are not tiled in memory.
class TextureUnit : public sc_core::sc_module {
 public:
  UnitTarget<CoprocessorMessage> from_sm{"from_sm"};

  using Config = TextureUnitConfig;
  struct Stats : CounterGroup {
    Counter samples{this, "samples",
                    "Samples that the texture units processed, one per active lane"};
    Counter busy_cycles{this, "busy_cycles",
                        "Cycles in which a texture unit's filter stage was occupied"};
  };

  /// The config must outlive it.
  TextureUnit(const sc_core::sc_module_name& name, const Config& config);
  const Stats& stats() const { return stats_; }

 private:
  using Index = std::uint32_t;
  struct Job {
    isa::Sampling sampling;
    std::uint64_t token;
    Cycles busy;
    Cycles ready_at;  // For the stage that it is before.
    unsigned loads_sent;
    unsigned loads_due;
    std::optional<isa::Fault> fault;
  };

  void on_message(CoprocessorMessage& message);
  void start(const CoprocessorMessage& message);
  Cycles next_address() const;
  Cycles next_filter() const;
  void find_texels(Cycles cycle);
  void filter(Cycles cycle);

  const Config& config_;
  Slab<Job, std::deque> jobs_;
  Fifo<Index> arrived_;
  Fifo<Index> queued_;
  Cycles address_free_at_ = 0;
  Cycles filter_free_at_ = 0;
  bool is_held_ = false;  // By an L1 that takes nothing.
  Stats stats_;
};

}  // namespace gputlm

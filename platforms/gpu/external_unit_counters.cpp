#include "platforms/gpu/external_unit_counters.h"

#include <algorithm>

#include "modules/l1/bank_conflicts.h"
#include "modules/l1/l1.h"
#include "modules/rt_core/rt_core.h"
#include "modules/sm/sm.h"
#include "modules/tensor_core/tensor_core.h"
#include "modules/texture_unit/texture_unit.h"

namespace gputlm {
namespace {

/// Makes `handler` call `observer` after it has run.
template <typename Message, typename Observer>
void observe_messages(std::function<void(Message&)>& handler, Observer observer) {
  handler = [inner = std::move(handler), observer = std::move(observer)](Message& message) {
    inner(message);
    observer(message);
  };
}

void count_tensor_core(CounterTotals& totals, UnitInitiator<TensorMessage>& socket) {
  const auto stats = std::make_shared<TensorCore::Stats>();
  totals.add("tensor", *stats);
  socket.on_reply = [stats, busy_until = Cycles{0}](const TensorMessage& reply) mutable {
    if (reply.kind != TensorMessage::kStart) return;
    const isa::Product& product = reply.op->products[0];
    stats->multiply_adds += product.multiply_adds() / (product.is_sparse ? 2 : 1);
    // A wgmma is queued, so its free_at does not show when the multipliers are free.
    const Cycles start = std::max(busy_until, reply.cycle);
    const bool is_queued = product.form == isa::Product::kWarpgroup && reply.done_at != kNever;
    busy_until = std::max(start, is_queued ? reply.done_at : reply.free_at);
    stats->busy_cycles += busy_until - start;
  };
}

/// The unit counts as busy while an instruction waits for its kTaken.
void count_texture_unit(CounterTotals& totals, UnitInitiator<CoprocessorMessage>& socket) {
  struct State {
    TextureUnit::Stats stats;
    unsigned pending_count = 0;
    Cycles busy_since = 0;
  };
  const auto state = std::make_shared<State>();
  totals.add("texture", state->stats);
  socket.on_reply = [state](const CoprocessorMessage& message) {
    if (message.kind != CoprocessorMessage::kStart) return;
    state->stats.samples += count_bits(message.lanes);
    if (state->pending_count++ == 0) state->busy_since = message.cycle;
  };
  observe_messages(socket.on_message, [state](const CoprocessorMessage& message) {
    if (message.kind == CoprocessorMessage::kTaken && --state->pending_count == 0)
      state->stats.busy_cycles += message.cycle - state->busy_since;
  });
}

/// Box and triangle tests are not visible at the socket.
void count_rt_core(CounterTotals& totals, UnitInitiator<CoprocessorMessage>& socket) {
  const auto stats = std::make_shared<RtCore::Stats>();
  totals.add("rt", *stats);
  socket.on_reply = [stats](const CoprocessorMessage& message) {
    if (message.kind == CoprocessorMessage::kStart)
      stats->rays += count_bits(message.access->lanes);
  };
  observe_messages(socket.on_message, [stats](const CoprocessorMessage& message) {
    if (message.kind == CoprocessorMessage::kLoad && !message.is_refused) ++stats->reads;
  });
}

/// Wavefronts are those that the banks of the l1 keys need for each access.
class ExternalL1Counters {
 public:
  explicit ExternalL1Counters(const L1::Config& config) : config_(config) {}
  const L1::Stats& get_stats() const { return stats_; }

  void count_reply(const L1Message& reply) {
    if (reply.kind == L1Message::kBulk)
      stats_.shared_wavefronts += ceil_div(reply.bulk_bytes, config_.shared_banks * sizeof(Word));
    if (reply.kind == L1Message::kAccess)
      reply.access->space == isa::Space::kShared ? count_shared(*reply.access)
                                                 : count_global(*reply.access);
    if (reply.kind <= L1Message::kDrain && reply.done_at == kNever) ++outstanding_count_;
    commit_hits();
  }
  void count_completion() {
    --outstanding_count_;
    commit_hits();
  }
  void count_request(const Request& request) {
    const unsigned sector_count = count_sectors(request.sectors);
    if (request.modifies_memory()) return stats_.sectors_written += sector_count;
    const std::uint64_t miss_count = std::min<std::uint64_t>(sector_count, unresolved_sectors_);
    unresolved_sectors_ -= miss_count;
    stats_.sector_misses += miss_count;
    stats_.sectors_prefetched += sector_count - miss_count;
  }

 private:
  void count_shared(const isa::WarpAccess& access) {
    if (is_copy_past_cache(access) && keeps_sectors_whole(access)) return;
    ++stats_.shared_accesses;
    stats_.shared_wavefronts += shared_wavefronts(access, config_.shared_banks).count;
  }
  void count_global(const isa::WarpAccess& access) {
    std::array<isa::LineAccess, kMaxLanes> lines;
    const unsigned line_count = isa::coalesce(access, access.lanes, lines.data(), lines.size());
    std::array<unsigned, L1::Config::kMaxTagBanks> lookups{};
    for (unsigned i = 0; i < line_count; ++i) {
      ++lookups[tag_bank(lines[i].line, config_.tag_banks)];
      if (access.kind == isa::Opcode::kLoad) unresolved_sectors_ += count_sectors(lines[i].sectors);
    }
    ++stats_.global_accesses;
    stats_.global_lines += line_count;
    const unsigned max_lookups = *std::max_element(lookups.begin(), lookups.end());
    stats_.global_wavefronts +=
        global_wavefronts(access, line_count, max_lookups, config_.shared_banks).count;
  }
  /// With no operation outstanding, loaded sectors that were not requested from the L2 were hits.
  void commit_hits() {
    if (outstanding_count_ == 0) stats_.sector_hits += std::exchange(unresolved_sectors_, 0);
  }

  const L1::Config& config_;
  std::uint64_t outstanding_count_ = 0;   // Operations that await their kCompleted.
  std::uint64_t unresolved_sectors_ = 0;  // Loaded, and not yet counted as hits or misses.
  L1::Stats stats_;
};

void count_l1(const BuildContext& context, UnitInitiator<L1Message>& socket,
              RecordTarget& crossbar_input) {
  const auto counters = std::make_shared<ExternalL1Counters>(context.config.l1);
  context.counters.add("l1", counters->get_stats());
  socket.on_reply = [counters](const L1Message& reply) { counters->count_reply(reply); };
  observe_messages(socket.on_message, [counters](const L1Message& message) {
    if (message.kind == L1Message::kCompleted) counters->count_completion();
  });
  crossbar_input.on_transfer = [counters, route = std::move(crossbar_input.on_transfer)](
                                   TimedRequest* requests, std::size_t count) {
    for (std::size_t i = 0; i < count; ++i) counters->count_request(requests[i].request);
    route(requests, count);
  };
}

}  // namespace

void count_external_units(const BuildContext& context, unsigned index, Sm& sm,
                          RecordTarget& crossbar_input) {
  const GpuOptions& options = context.options;
  const unsigned subcore_count = context.config.sm.subcores;
  for (unsigned subcore = 0; subcore < subcore_count; ++subcore) {
    if (options.leaves_out(Part::kTensorCore, index * subcore_count + subcore))
      count_tensor_core(context.counters, sm.to_tensor_core(subcore));
  }
  if (sm.to_texture_unit && options.leaves_out(Part::kTextureUnit, index))
    count_texture_unit(context.counters, *sm.to_texture_unit);
  if (sm.to_rt_core && options.leaves_out(Part::kRtCore, index))
    count_rt_core(context.counters, *sm.to_rt_core);
  if (options.leaves_out(Part::kL1, index)) count_l1(context, sm.to_l1, crossbar_input);
}

}  // namespace gputlm

#include "platforms/gpu/external_memory_counters.h"

#include "modules/dram/dram_controller.h"
#include "platforms/gpu/counting_monitor.h"

namespace gputlm {
namespace {

struct ExternalMemoryStats : CounterGroup {
  Counter stall_ps{this, "stall_ps",
                   "Picoseconds for which an external memory withheld END_REQ, averaged over the "
                   "external channels"};
};

struct ExternalL2Stats : CounterGroup {
  Counter sectors{this, "sectors", "Sectors read, written or updated in an external L2 slice"};
};

unsigned count_external_channels(const BuildContext& context) {
  unsigned count = 0;
  for (unsigned channel = 0; channel < context.config.dram.channels; ++channel) {
    if (context.options.leaves_out(Part::kMemory, channel) ||
        context.options.leaves_out(Part::kL2, channel))
      ++count;
  }
  return count;
}

/// The memory's rows are not visible. Activations are those of an open-page memory with the
/// geometry of the dram keys that serves the accesses in the order of their responses.
class ExternalMemoryMonitor : public TransactionMonitor {
 public:
  explicit ExternalMemoryMonitor(const BuildContext& context)
      : config_(context.config.dram),
        geometry_(config_),
        mapping_(context.make_policy<BankMappingPolicy>(config_.mapping)),
        open_rows_(config_.banks),
        channel_count_(count_external_channels(context)) {
    context.counters.add("dram", dram_stats_);
    context.counters.add("external_memory", stats_);
  }

  void on_response(const Record& record) override {
    (record.command == tlm::TLM_WRITE_COMMAND ? dram_stats_.bytes_written
                                              : dram_stats_.bytes_read) += record.size;
    const DramDevice::Location location =
        mapping_ ? mapping_->locate(record.address, config_) : geometry_.locate(record.address);
    std::optional<std::uint32_t>& open_row = open_rows_[location.bank % open_rows_.size()];
    ++(std::exchange(open_row, location.row) == location.row ? dram_stats_.row_hits
                                                             : dram_stats_.row_misses);
    stall_time_ += CountingMonitor::get_stall_time(record);
    stats_.stall_ps += stall_time_ / channel_count_ - stats_.stall_ps.value();
  }

 private:
  const DramConfig& config_;
  DramDevice geometry_;
  std::unique_ptr<BankMappingPolicy> mapping_;
  std::vector<std::optional<std::uint32_t>> open_rows_;  // By bank.
  unsigned channel_count_;
  Picoseconds stall_time_ = 0;
  DramController::Stats dram_stats_;
  ExternalMemoryStats stats_;
};

}  // namespace

void count_external_memory(const BuildContext& context, InitiatorPort& port) {
  port.monitors.add(std::make_shared<ExternalMemoryMonitor>(context));
}

void count_external_l2(const BuildContext& context, InitiatorPort& crossbar_output) {
  const auto stats = std::make_shared<ExternalL2Stats>();
  context.counters.add("external_l2", *stats);
  crossbar_output.monitors.add(
      std::make_shared<CountingMonitor>([stats](const CountingMonitor::Record& record) {
        stats->sectors += ceil_div(record.address % kSectorBytes + record.size, kSectorBytes);
      }));
}

}  // namespace gputlm

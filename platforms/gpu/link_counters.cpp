#include "platforms/gpu/link_counters.h"

#include "platforms/gpu/counting_monitor.h"

namespace gputlm {
namespace {

struct DirectionCounters {
  Link::Stats stats;
  Link::Load load;

  /// The direction is busy for the message's transmission, or for `stall_time` if that is longer.
  void add_message(const LinkFormat& format, LinkFormat::MessageSize size, Picoseconds stall_time) {
    stats.data_bytes += size.data_bytes;
    stats.wire_bytes += size.wire_bytes;
    stats.packets += size.packets;
    const Picoseconds wire_time =
        std::llround(static_cast<double>(size.wire_bytes) * kSecond / format.bytes_per_second);
    load.busy_ps += std::max(wire_time, stall_time);
  }
};

std::shared_ptr<Monitor> make_monitor(const LinkFormat& format,
                                      const std::shared_ptr<DirectionCounters>& requests,
                                      const std::shared_ptr<DirectionCounters>& responses) {
  return std::make_shared<CountingMonitor>([=](const CountingMonitor::Record& record) {
    const bool is_write = record.command == tlm::TLM_WRITE_COMMAND;
    requests->add_message(
        format, format.get_request_size(is_write, record.size, is_write ? record.size : 0),
        CountingMonitor::get_stall_time(record));
    if (is_write && format.posts_writes) return;
    responses->add_message(
        format, format.get_response_size(is_write, record.size, is_write ? 0 : record.size), 0);
  });
}

}  // namespace

std::string get_port_section(bool is_nvlink, unsigned port, bool is_outward) {
  return (is_nvlink ? "port_nvlink" + std::to_string(port) : "port_pcie") +
         (is_outward ? "_out" : "_in");
}

void add_link_counters(CounterTotals& totals, bool is_nvlink, unsigned port, LinkCounters outward,
                       LinkCounters inward) {
  totals.add(is_nvlink ? "nvlink_out" : "pcie_out", outward.stats);
  totals.add(is_nvlink ? "nvlink_in" : "pcie_in", inward.stats);
  totals.add(get_port_section(is_nvlink, port, true), outward.load);
  totals.add(get_port_section(is_nvlink, port, false), inward.load);
}

void count_external_link(CounterTotals& totals, bool is_nvlink, unsigned port,
                         const LinkFormat& format, Monitors& outward, Monitors& inward) {
  const auto sent = std::make_shared<DirectionCounters>();
  const auto received = std::make_shared<DirectionCounters>();
  outward.add(make_monitor(format, sent, received));
  inward.add(make_monitor(format, received, sent));
  add_link_counters(totals, is_nvlink, port, {sent->stats, sent->load},
                    {received->stats, received->load});
}

}  // namespace gputlm

#include "platforms/tools/report/summary.h"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <set>

#include "modules/common/text.h"
#include "platforms/gpu/gpu.h"
#include "platforms/system/platform.h"
#include "platforms/tools/report/kernel_names.h"
#include "platforms/tools/report/kernel_totals.h"
#include "platforms/tools/report/link_traffic.h"
#include "platforms/tools/report/metrics.h"
#include "platforms/tools/report/range_totals.h"
#include "platforms/tools/report/run_facts.h"

namespace gputlm {
namespace {

constexpr std::size_t kMaxTableRows = 20;
constexpr std::size_t kMaxRangeNameLength = 48;
constexpr std::size_t kLinksShown = 3;

using Row = std::vector<std::string>;

std::string time_text(double nanoseconds) {
  return nanoseconds < 1e6 ? fmt::format("{:.2f} us", nanoseconds / 1e3)
                           : fmt::format("{:.3f} ms", nanoseconds / 1e6);
}

std::string percent_text(std::optional<double> share) {
  return share ? fmt::format("{:.0f}%", 100 * *share) : "-";
}

std::string format_cycles(const Platform& platform, Cycles cycles) {
  return time_text(static_cast<double>(TimeBase(platform.config.gpu.clock).get_duration(cycles)) /
                   kNanosecond);
}

/// `cycles` is the duration to show, which is less than total.cycles if launches overlap.
void append_timing_cells(Row& row, const Platform& platform, const KernelTotal& total,
                         Cycles cycles) {
  if (!total.is_timed || total.launches == 0) {
    row.insert(row.end(), {"untimed", "-", "-", "-", "-", "-", "-"});
    return;
  }
  const Sample sample = total.sample();
  const std::string time = format_cycles(platform, cycles);
  const std::optional<ChiefStall> stall = chief_stall(sample);
  row.insert(
      row.end(),
      {total.is_sampled ? fmt::format("~{} +-{:.1f}%", time,
                                      100 * total.error / static_cast<double>(total.cycles))
                        : time,
       fmt::format("{:.1f}", metric("ipc", sample).value_or(0)),
       percent_text(metric("occupancy", sample)), percent_text(metric("l1_hit_rate", sample)),
       percent_text(metric("l2_hit_rate", sample)),
       fmt::format("{:.0f}", metric("dram_gb_per_s", sample).value_or(0)),
       stall ? stall->reason + " " + percent_text(stall->share) : "-"});
}

Row make_headings(Row headings, bool is_timed) {
  headings.insert(headings.end(), {"launches", "warp instr"});
  if (is_timed)
    headings.insert(headings.end(),
                    {"time", "IPC", "occupancy", "L1 hit", "L2 hit", "DRAM GB/s", "chief stall"});
  return headings;
}

/// Returns whether each of `items` is among the kMaxTableRows with the greatest keys. Earlier items
/// win ties.
template <typename Item, typename KeyFunction>
std::vector<bool> select_rows(const std::vector<Item>& items, const KeyFunction& get_key) {
  std::vector<std::size_t> order(items.size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(), [&](std::size_t a, std::size_t b) {
    return get_key(items[a]) > get_key(items[b]);
  });
  std::vector<bool> is_selected(items.size());
  for (std::size_t i = 0; i < std::min(order.size(), kMaxTableRows); ++i)
    is_selected[order[i]] = true;
  return is_selected;
}

std::string format_kernel_table(const Platform& platform, const std::vector<KernelTotal>& kernels,
                                bool is_timed) {
  const ShortNames short_names = make_short_names(platform);
  const std::vector<bool> is_shown = select_rows(kernels, [](const KernelTotal& total) {
    return std::pair(total.cycles, total.warp_instructions);
  });
  std::vector<Row> rows{make_headings({"kernel", "isa"}, is_timed)};
  KernelTotal omitted;
  for (std::size_t i = 0; i < kernels.size(); ++i) {
    const KernelTotal& total = kernels[i];
    if (!is_shown[i]) {
      omitted.launches += total.launches;
      omitted.cycles += total.cycles;
      continue;
    }
    const isa::Kernel& kernel = *total.longest->kernel;
    Row& row = rows.emplace_back(Row{short_names.at(kernel.name), kernel.isa,
                                     std::to_string(total.launches),
                                     std::to_string(total.warp_instructions)});
    if (is_timed) append_timing_cells(row, platform, total, total.cycles);
  }
  if (omitted.launches == 0) return table_text(rows, 2);
  return table_text(rows, 2) +
         fmt::format("  and {} smaller kernels, with {} launches{}; see --stats\n",
                     kernels.size() - kMaxTableRows, omitted.launches,
                     is_timed ? " and " + format_cycles(platform, omitted.cycles) : "");
}

/// Indents the range's name by its depth, and truncates it between two UTF-8 characters.
std::string format_range_name(const RangeEntry& range) {
  std::string name = range.names.back();
  if (name.size() > kMaxRangeNameLength) {
    std::size_t end = kMaxRangeNameLength - 3;
    while ((name[end] & 0xc0) == 0x80) --end;
    name.replace(end, std::string::npos, "...");
  }
  return std::string(2 * (range.names.size() - 1), ' ') + name;
}

std::string format_range_table(const Platform& platform, const RunFacts& facts) {
  const std::vector<RangeEntry> ranges = sum_by_range(platform, facts.launch_ranges);
  if (ranges.empty()) return "";
  const bool is_timed = facts.options.mode == Mode::kTimed;
  // A range precedes those nested in it and is no smaller, so every row has its parent's.
  const std::vector<bool> is_shown = select_rows(ranges, [](const RangeEntry& range) {
    return std::pair(range.value.active_cycles, range.value.warp_instructions);
  });
  std::vector<Row> rows{make_headings({"NVTX range"}, is_timed)};
  for (std::size_t i = 0; i < ranges.size(); ++i) {
    if (!is_shown[i]) continue;
    const RangeTotal& total = ranges[i].value;
    const bool is_partly_timed =
        total.timed.launches != 0 && total.timed.launches != total.launch_count;
    Row& row = rows.emplace_back(
        Row{format_range_name(ranges[i]),
            is_partly_timed ? fmt::format("{} ({} timed)", total.launch_count, total.timed.launches)
                            : std::to_string(total.launch_count),
            std::to_string(total.warp_instructions)});
    if (is_timed) append_timing_cells(row, platform, total.timed, total.active_cycles);
  }
  if (ranges.size() <= kMaxTableRows) return table_text(rows);
  return table_text(rows) +
         fmt::format("  and {} smaller ranges; see --stats\n", ranges.size() - kMaxTableRows);
}

std::string busiest_links_text(const Platform& platform, Picoseconds duration) {
  std::vector<LinkTraffic> links = link_traffic(platform.parts.fabric);
  std::stable_sort(links.begin(), links.end(), [](const LinkTraffic& a, const LinkTraffic& b) {
    return a.busy_time > b.busy_time;
  });
  std::vector<Row> rows{{"busiest links", "kind", "data MiB", "busy", "share of run"}};
  // Of PCIe and of NVLink, so that uploads do not hide the fabric.
  std::array<unsigned, 2> shown{};
  for (const LinkTraffic& link : links) {
    if (link.busy_time == 0 || ++shown[link.connection->is_nvlink ? 1 : 0] > kLinksShown) continue;
    const auto busy = static_cast<double>(link.busy_time);
    rows.push_back(
        {link.from + " -> " + link.to,
         fmt::format("{} x{}", link.connection->is_nvlink ? "NVLink" : "PCIe",
                     link.connection->edge.width.count),
         fmt::format("{:.2f}", static_cast<double>(link.stats->data_bytes.value()) / kMiB),
         time_text(busy / kNanosecond), percent_text(busy / static_cast<double>(duration))});
  }
  return rows.size() > 1 ? table_text(rows) : "";
}

}  // namespace

std::string summary_text(const Platform& platform, const RunFacts& facts) {
  const bool timed = facts.options.mode == Mode::kTimed;
  const std::vector<KernelTotal> kernels = totals_by_kernel(platform);
  double instructions = 0;
  bool is_sampled = facts.untimed_copy_bytes != 0;
  bool has_untimed = false;
  std::set<std::string> reasons;
  for (const KernelTotal& total : kernels) {
    is_sampled |= total.is_sampled;
    has_untimed |= !total.is_timed;
    const isa::Kernel& kernel = *total.longest->kernel;
    if (!kernel.why_ptx.empty()) reasons.insert(kernel.why_ptx);
    instructions += static_cast<double>(total.warp_instructions);
  }
  const std::string simulated =
      timed ? time_text(static_cast<double>(facts.simulated_time) / kNanosecond) +
                  (is_sampled ? " estimated by sampling" : " simulated") +
                  (has_untimed ? " without the untimed launches" : "")
            : "functional";
  const bool several = platform.parts.gpus.size() > 1;
  const std::string machine =
      platform.config.name + (several ? fmt::format(", {} GPUs on {}", platform.parts.gpus.size(),
                                                    platform.config.system.fabric.text())
                                      : "");
  const std::string links =
      timed && several ? busiest_links_text(platform, facts.simulated_time) : "";
  const std::string heading = fmt::format("gputlm: {}, {}{}, in {:.2f} s", machine, simulated,
                                          facts.partial ? ", partial" : "", facts.wall_seconds);
  std::string notes =
      facts.untimed_copy_bytes == 0
          ? ""
          : fmt::format("  Copies and fills were sampled: {:.1f} MiB were untimed\n",
                        static_cast<double>(facts.untimed_copy_bytes) / kMiB);
  if (kernels.empty()) return heading + "; no kernel ran\n" + notes + links;
  for (const std::string& reason : reasons) notes += "  PTX ran because " + reason + "\n";
  if (const std::string note = describe_library_kernels(kernels); !note.empty())
    notes += "  " + note + "\n";
  return fmt::format("{} ({:.2f} M warp instructions/s)\n{}", heading,
                     instructions / facts.wall_seconds / 1e6,
                     format_kernel_table(platform, kernels, timed) + notes +
                         format_range_table(platform, facts) + links);
}

}  // namespace gputlm

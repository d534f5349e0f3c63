#include "platforms/tools/report/range_totals.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "modules/common/join.h"
#include "platforms/gpu/gpu.h"
#include "platforms/tools/report/journal.h"
#include "platforms/tools/report/launch_ranges.h"
#include "platforms/tools/report/report_json.h"

namespace gputlm {
namespace {

/// The length of a union of intervals, which are added in the order of their starts.
struct IntervalUnion {
  Cycles length = 0;
  Cycles end = 0;

  void add_interval(Cycles first, Cycles last) {
    if (last <= end) return;
    length += last - std::max(first, end);
    end = last;
  }
};

void add_gpu_launches(RangeTree<RangeTotal>& tree, const Gpu& gpu, const LaunchRanges& ranges) {
  std::vector<const KernelRecord*> records;
  for (const KernelRecord& record : gpu.records()) records.push_back(&record);
  std::stable_sort(
      records.begin(), records.end(),
      [](const KernelRecord* a, const KernelRecord* b) { return a->start < b->start; });
  std::map<std::size_t, IntervalUnion> active_intervals;  // By node.
  for (const KernelRecord* record : records) {
    std::size_t node = RangeTree<RangeTotal>::kRoot;
    for (const RangeInstance& range : ranges.get_path(gpu, *record)) {
      node = tree.find_child(node, *range);
      RangeTotal& total = tree[node];
      ++total.launch_count;
      total.warp_instructions += record->retired.warp_instructions;
      if (record->estimate.method == Estimate::kUntimed) continue;
      total.timed.add_launch(gpu, *record);
      active_intervals[node].add_interval(record->start, record->end);
      total.active_cycles = std::max(total.active_cycles, active_intervals[node].length);
    }
    RangeTotal::Kernel& kernel = tree[node].own_kernels[record->kernel->name];
    ++kernel.launch_count;
    kernel.cycles += record->cycles();
  }
}

/// The sums of one range's lines in the journal.
struct RangeSums {
  Json counts = Json::object();
  Json counters = Json::object();
};

Json make_range_json(const RangeTree<RangeSums>::Entry& range, const Config& config) {
  const auto get_count = [&](const char* key) { return range.value.counts.value(key, Cycles{0}); };
  const Json& counters = range.value.counters;
  Json metrics = Json::object();
  if (!counters.empty()) {
    for (const char* key : {"dram.bytes_read", "dram.bytes_written"})
      metrics[key] = counters.value(key, Bytes{0});
    metrics = with_metrics(std::move(metrics), make_sample(config, counters, get_count("cycles"),
                                                           get_count("timed_instructions")));
  }
  return {
      {"path", join_items(range.names, "/")},
      {"name", range.names.back()},
      {"depth", range.names.size() - 1},
      {"launches", get_count("launches")},
      {"untimed_launches", get_count("untimed_launches")},
      {"sampled", get_count("sampled") != 0},
      {"overlapped", get_count("overlapped") != 0},
      {"time_ns", nanoseconds(TimeBase(config.gpu.clock).get_duration(get_count("active_cycles")))},
      {"kernel_cycles", get_count("cycles")},
      {"warp_instructions", get_count("warp_instructions")},
      {"metrics", std::move(metrics)}};
}

}  // namespace

std::vector<RangeEntry> sum_by_range(const Platform& platform, const LaunchRanges& ranges) {
  RangeTree<RangeTotal> tree;
  for (const Gpu* gpu : platform.parts.gpus) add_gpu_launches(tree, *gpu, ranges);
  return tree.list_entries();
}

std::string format_range_lines(const std::vector<RangeEntry>& ranges) {
  std::string lines;
  for (const auto& [names, total] : ranges) {
    const KernelTotal& timed = total.timed;
    const Json counts{{"launches", total.launch_count},
                      {"untimed_launches", total.launch_count - timed.launches},
                      {"sampled", timed.is_sampled ? 1 : 0},
                      {"overlapped", timed.overlapped ? 1 : 0},
                      {"active_cycles", total.active_cycles},
                      {"cycles", timed.cycles},
                      {"warp_instructions", total.warp_instructions},
                      {"timed_instructions", timed.warp_instructions}};
    const Json counters =
        timed.launches != 0 ? counters_json(*timed.gpu, timed.counters) : Json::object();
    lines += "range " +
             format_json({{"names", names}, {"counts", counts}, {"counters", counters}}) + "\n";
  }
  return lines;
}

Json make_ranges_json(const std::string& journal, const Config& config) {
  RangeTree<RangeSums> tree;
  for (const std::string_view line : journal_lines(journal, "range")) {
    const Json range = parse_json(line);
    std::size_t node = RangeTree<RangeSums>::kRoot;
    for (const Json& name : range["names"]) node = tree.find_child(node, name.get<std::string>());
    add_counters(tree[node].counts, range["counts"]);
    add_counters(tree[node].counters, range["counters"]);
  }
  Json ranges = Json::array();
  for (const auto& range : tree.list_entries()) ranges.push_back(make_range_json(range, config));
  return ranges;
}

}  // namespace gputlm

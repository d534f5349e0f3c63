#include "platforms/tools/report/report_json.h"

#include <nlohmann/json.hpp>

#include "modules/common/text.h"
#include "modules/sm/occupancy.h"
#include "platforms/gpu/gpu.h"
#include "platforms/tools/report/kernel_names.h"
#include "platforms/tools/report/link_traffic.h"
#include "platforms/tools/report/metrics.h"
#include "platforms/tools/report/sample.h"

namespace gputlm {

Json config_json(const Config& config) {
  Json json = Json::object();
  for (const Config::Entry& entry : config.entries()) {
    const Param& param = *entry.param;
    json[std::string(entry.section)][param.name()] =
        param.is_plain_number() ? Json(param.value()) : Json(param.text());
  }
  return json;
}

Json counters_json(const Gpu& gpu, const CounterTotals::Values& values) {
  Json::object_t json;
  // Growing would copy every key, so there is room for those that with_metrics adds.
  json.reserve(values.size() + metrics().size() + 1);
  // Appending directly skips the search for a duplicate, which would be quadratic.
  for (std::size_t i = 0; i < values.size(); ++i)
    json.Container::emplace_back(gpu.counters().names()[i].key, values[i]);
  return json;
}

Sample make_sample(const Config& config, const Json& counters, Cycles cycles,
                   std::uint64_t warp_instructions) {
  return {config,
          [&counters](std::string_view key) {
            return counters.value(std::string(key), std::uint64_t{0});
          },
          cycles, warp_instructions};
}

Json with_metrics(Json counters, const Sample& sample) {
  for (const Metric& metric : metrics()) {
    const std::optional<double> value = metric.compute(sample);
    if (value)
      counters[metric.name] =
          metric.is_count() ? Json(static_cast<std::uint64_t>(*value)) : Json(*value);
  }
  if (const std::optional<ChiefStall> stall = chief_stall(sample))
    counters["chief_stall"] = stall->reason;
  return counters;
}

Json launch_json(const Gpu& gpu, const KernelRecord& record) {
  const Occupancy occupancy =
      find_occupancy(gpu.config().sm, gpu.config().l1.size, *record.kernel, record.shape);
  const auto extent = [](Dim3 size) { return Json::array({size.x, size.y, size.z}); };
  Json launch{{"name", record.kernel->name},
              {"demangled_name", demangle(record.kernel->name)},
              {"device", gpu.index()},
              {"isa", record.kernel->isa},
              {"sampled", record.estimate.is_sampled()},
              {"partial", record.partial},
              {"overlapped", record.overlapped},
              {"stream", record.stream},
              {"grid", extent(record.shape.grid)},
              {"block", extent(record.shape.block)},
              {"cluster", extent(record.shape.cluster_or_one())},
              {"registers_per_thread", occupancy.registers_per_thread},
              {"shared_bytes_per_block",
               record.kernel->static_shared_bytes + record.shape.dynamic_shared_bytes},
              {"blocks_per_sm", occupancy.blocks},
              {"occupancy_limit", occupancy.limit},
              {"start_ns", nanoseconds(gpu.clock().to_picoseconds(record.start))},
              {"end_ns", nanoseconds(gpu.clock().to_picoseconds(record.end))}};
  if (!record.kernel->why_ptx.empty()) launch["why_ptx"] = record.kernel->why_ptx;
  if (const Estimate& estimate = record.estimate; estimate.is_sampled()) {
    launch["estimate"] = {{"method", Estimate::kMethodNames[estimate.method]},
                          {"timed_share", estimate.timed_share},
                          {"error", estimate.error}};
  }
  if (record.kernel->is_replayed) launch["replayed"] = true;
  if (const std::string library = get_library_name(*record.kernel); !library.empty())
    launch["library"] = library;
  return launch;
}

Json links_json(const Fabric* fabric) {
  Json links = Json::array();
  for (const LinkTraffic& traffic : link_traffic(fabric)) {
    const bool is_nvlink = traffic.connection->is_nvlink;
    Json counters{{"busy_ns", traffic.busy_time / kNanosecond}};
    for (std::size_t i = 0; i < traffic.stats->member_count(); ++i)
      counters[traffic.stats->member(i).name()] = traffic.stats->member(i).value();
    links.push_back({{"kind", is_nvlink ? "nvlink" : "pcie"},
                     {"from", traffic.from},
                     {"to", traffic.to},
                     {is_nvlink ? "links" : "lanes", traffic.connection->edge.width.count},
                     {"counters", counters}});
  }
  return links;
}

void add_counters(Json& total, const Json& more) {
  for (const auto& [key, value] : more.items())
    total[key] = total.value(key, std::uint64_t{0}) + value.get<std::uint64_t>();
}

Json breakdown_json(const Breakdown& parts) {
  Json json = Json::object();
  for (const auto& [name, value] : parts) json[name] = value;
  return json;
}

}  // namespace gputlm

#include "platforms/tools/report/pages/page.h"

#include <fmt/core.h>

#include <filesystem>
#include <fstream>
#include <map>
#include <nlohmann/json.hpp>

#include "interconnect/kernel/time_base.h"
#include "modules/common/text.h"
#include "modules/sm/stall_reason.h"
#include "platforms/config/config.h"
#include "platforms/tools/report/journal.h"
#include "platforms/tools/report/metrics.h"
#include "platforms/tools/report/nsight_names.h"
#include "platforms/tools/report/pages/assets.h"
#include "platforms/tools/report/report_json.h"

namespace gputlm::pages {
namespace {

constexpr std::size_t kLongestSourceLine = 160;

/// In billions a second: floating-point operations by precision, and bytes.
Json peaks_of(const Config& config) {
  const double gigahertz = 1 / nanoseconds(TimeBase(config.gpu.clock).get_duration(1));
  const auto flops = [&](std::uint64_t lanes) {
    return gigahertz * static_cast<double>(2 * lanes * config.sm.subcores * config.sm.count);
  };
  return {{"fp16", flops(2 * config.sm.fp16_lanes)},
          {"fp32", flops(config.sm.fp32_lanes)},
          {"fp64", flops(1) * config.sm.fp64_lanes_each()},
          {"tensor", flops(config.tensor.fp16_rate)},
          {"l2", gigahertz * config.l2_domain().rate(config.l2.width * config.dram.channels)},
          {"dram", config.dram.peak_bytes_per_second() / 1e9}};
}

/// Where the source files are still there.
void add_source_text(Json& profiles) {
  std::map<std::string, std::vector<std::string>> files;
  for (Json& profile : profiles) {
    for (Json& line : profile["lines"]) {
      const auto [file, is_new] = files.try_emplace(line["source"]["file"]);
      std::error_code ignored;
      if (is_new && std::filesystem::is_regular_file(file->first, ignored)) {
        std::ifstream stream(file->first);
        for (std::string text; std::getline(stream, text);)
          file->second.emplace_back(trim(text).substr(0, kLongestSourceLine));
      }
      if (const std::size_t number = line["source"]["line"]; number <= file->second.size())
        line["text"] = file->second[number - 1];
    }
  }
}

}  // namespace

const char* const kPageStart = R"(<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'">
<title>gputlm</title>)";

std::string page(const char* script, const Json& data) {
  std::string json;
  // With no '<', nothing in it can end its element.
  for (const char letter : format_json(data)) letter == '<' ? json += "\\u003c" : json += letter;
  return fmt::format(R"({}<style>{}</style></head>
<body><noscript>This page needs JavaScript.</noscript>
<script type="application/json" id="data">{}</script>
<script>{}{}</script></body></html>
)",
                     kPageStart, kStyle, json, kCharts, script);
}

std::string report_page(const std::string& journal, const Config& config,
                        const std::string& workload) {
  Json runs = Json::array();
  for (const std::string_view line : journal_lines(journal, "report"))
    add_source_text(runs.emplace_back(parse_json(line))["profiles"]);
  Json definitions = Json::array();
  for (const Metric& metric : metrics()) {
    definitions.push_back({{"name", metric.name},
                           {"unit", metric.unit},
                           {"meaning", metric.meaning},
                           {"nsight", nsight_name(metric.name)},
                           {"resource", metric.resource != nullptr ? metric.resource : ""}});
  }
  Json stall_reasons = Json::array();
  for (const StallReason& reason : kStallReasons)
    stall_reasons.push_back({{"name", reason.name}, {"description", reason.description}});
  return page(kReport, {{"workload", workload},
                        {"processes", journal_lines(journal, "opening").size()},
                        {"machine", config.name},
                        {"config", config_json(config)},
                        {"peaks", peaks_of(config)},
                        {"area_mm2", breakdown_json(area_of(config))},
                        {"metrics", definitions},
                        {"stall_reasons", stall_reasons},
                        {"runs", std::move(runs)}});
}

}  // namespace gputlm::pages

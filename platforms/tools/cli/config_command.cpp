#include <fmt/core.h>

#include <cstring>

#include "modules/common/error.h"
#include "modules/common/text.h"
#include "platforms/config/config_file.h"
#include "platforms/config/presets.h"
#include "platforms/gpu/counter_totals.h"
#include "platforms/runtime/session/run_options.h"
#include "platforms/runtime/session/session.h"
#include "platforms/tools/cli/commands.h"
#include "platforms/tools/cli/options.h"
#include "platforms/tools/report/cost.h"
#include "platforms/tools/report/metrics.h"
#include "platforms/tools/report/nsight_names.h"

namespace gputlm::cli {
namespace {

void list_presets() {
  for (const Preset& preset : presets()) {
    // A preset's first line is a comment that names the card.
    fmt::print("{:<16}{}\n", preset.name, trim(preset.toml.substr(1, preset.toml.find('\n') - 1)));
  }
}

// The two tables are Markdown, and are the manual's reference pages.

void print_keys(const Config& config) {
  fmt::print("| Key | Kind | {} | Allowed | Meaning |\n|---|---|---|---|---|\n", config.name);
  for (const Config::Entry& entry : config.entries()) {
    const Param& param = *entry.param;
    fmt::print("| `{}` | {} | {} | {} | {} |\n", entry.key(), param.kind(), param.text(),
               param.allowed(), param.meaning());
  }
}

void print_counters(const Config& config) {
  const auto print = [](std::string_view name, std::string_view unit, std::string_view meaning) {
    const std::string_view theirs = nsight_name(name);
    fmt::print("| `{}` | {} | {} | {} |\n", name, unit, meaning,
               theirs.empty() ? "" : fmt::format("`{}`", theirs));
  };
  fmt::print("| Name | Unit | Meaning | In Nsight Compute |\n|---|---|---|---|\n");
  for (const Metric& metric : metrics()) print(metric.name, metric.unit, metric.meaning);
  // The smallest system that has every unit.
  RunOptions options{config};
  options.config.wiring = {};
  options.config.nvlink = {};
  options.config.system.gpus.set(2);
  options.config.system.fabric.set(SystemConfig::kNvLink);
  for (const CounterTotals::Name& name : Session::begin(options).get_counters(0).names()) {
    std::string unit(name.meaning, std::strcspn(name.meaning, " ,"));
    unit[0] = static_cast<char>(std::tolower(unit[0]));
    print(name.key, unit, name.meaning);
  }
}

void print_area(const Config& config) {
  for (const auto& [unit, area] : area_of(config)) fmt::print("{:<10}{:7.1f} mm2\n", unit, area);
}

}  // namespace

int config_command(const std::vector<std::string>& words) {
  Options options(
      "Usage: gputlm config list | show | keys | counters | area [PRESET|FILE] [options]");
  options.add_config_options();
  if (!options.parse(words)) return 0;
  const std::vector<std::string>& operands = options.get_operands();
  if (operands.empty() || operands.size() > 2)
    throw InputError("gputlm config needs one of list, show, keys, counters and area");
  if (operands.size() == 2) options.gpu = operands[1];

  const std::string& action = operands[0];
  if (action == "list") {
    list_presets();
  } else if (action == "show") {
    fmt::print("{}", to_toml(options.load_config()));
  } else if (action == "keys") {
    print_keys(options.load_config());
  } else if (action == "counters") {
    print_counters(options.load_config());
  } else if (action == "area") {
    print_area(options.load_config());
  } else {
    throw InputError(
        fmt::format("unknown action '{}'{}", action,
                    did_you_mean(action, {"list", "show", "keys", "counters", "area"})));
  }
  return 0;
}

}  // namespace gputlm::cli

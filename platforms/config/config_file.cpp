#include "platforms/config/config_file.h"

#include <fmt/format.h>
#include <strings.h>

#include <algorithm>

#include "modules/common/error.h"
#include "modules/common/text.h"
#include "platforms/config/presets.h"
#include "platforms/config/wiring_file.h"

namespace gputlm {
namespace fs = std::filesystem;
namespace {

constexpr unsigned kMaxExtends = 64;

struct LoadState {
  unsigned extends_count = 0;
  std::vector<fs::path> files;
};

bool is_name_of(const Preset& preset, const std::string& source) {
  return strcasecmp(std::string(preset.name).c_str(), source.c_str()) == 0;
}

void apply_source(Config& config, const std::string& source, const fs::path& directory,
                  LoadState& state);

void apply_keys(Config& config, const toml::table& table, const std::string& prefix) {
  for (const auto& [name, node] : table) {
    const std::string key = prefix + std::string(name.str());
    if (key == "extends" || key == "topology") continue;
    if (node.is_table()) {
      apply_keys(config, *node.as_table(), key + ".");
      continue;
    }
    if (name == "extends") fail_at(node, "'extends' must come before the first [section]");
    try {
      config.set(key, scalar_text(node));
    } catch (const InputError& error) {
      fail_at(node, error.what());
    }
  }
}

/// A topology replaces the inherited links of each kind that it has, and implies the system keys.
void apply_topology(Config& config, const toml::node& topology) {
  const Wiring wiring = read_wiring(topology);
  unsigned gpus = 0;
  for (const Wiring::Links* links : {&wiring.pcie, &wiring.nvlink}) {
    for (const auto& [ends, width] : *links) {
      for (const Node node : {ends.first, ends.second})
        gpus = std::max(gpus, node.kind == Node::kGpu ? node.index + 1 : 0);
    }
  }
  if (gpus != 0) config.system.gpus.set(gpus);
  if (topology.as_table()->contains("pcie")) config.wiring.pcie = wiring.pcie;
  if (!topology.as_table()->contains("nvlink")) return;
  config.wiring.nvlink = wiring.nvlink;
  config.system.fabric.set(wiring.nvlink.empty()   ? SystemConfig::kPcie
                           : wiring.has_nvswitch() ? SystemConfig::kNvSwitch
                                                   : SystemConfig::kNvLink);
}

void apply_table(Config& config, const toml::table& table, const fs::path& directory,
                 LoadState& state) {
  if (const toml::node* base = table.get("extends")) {
    const auto extend = [&](const toml::node& name) {
      if (!name.is_string())
        fail_at(
            *base,
            fmt::format(
                "'extends' has {}; expected a preset or file name as a string, or an array of them",
                describe_value(name)));
      if (++state.extends_count > kMaxExtends)
        fail_at(
            *base,
            fmt::format("'extends' of '{}' is cyclic, or exceeds the limit of {} files and presets",
                        name.as_string()->get(), kMaxExtends));
      apply_source(config, name.as_string()->get(), directory, state);
    };
    if (!base->is_array()) extend(*base);
    if (const toml::array* names = base->as_array())
      std::for_each(names->begin(), names->end(), extend);
  }
  if (const toml::node* topology = table.get("topology")) apply_topology(config, *topology);
  const std::string implied = config.system.fabric.text();
  apply_keys(config, table, "");
  if (table["topology"]["nvlink"] && config.system.fabric.text() != implied) {
    fail_at(*table["topology"]["nvlink"].node(),
            fmt::format("these links make system.fabric '{}', but the file sets it to '{}'",
                        implied, config.system.fabric.text()));
  }
}

void apply_source(Config& config, const std::string& source, const fs::path& directory,
                  LoadState& state) {
  std::vector<std::string> names;
  for (const Preset& preset : presets()) {
    if (is_name_of(preset, source))
      return apply_table(config, parse_toml(preset.toml, source), {}, state);
    names.emplace_back(preset.name);
  }
  const fs::path path = directory / source;
  std::error_code ignored;
  if (source.find_first_of("./") == std::string::npos && !fs::exists(path, ignored)) {
    throw InputError(fmt::format("unknown preset '{}'{}", source, did_you_mean(source, names)));
  }
  state.files.push_back(path);
  apply_table(config, read_toml(path), path.parent_path(), state);
}

}  // namespace

Config load_config(const std::string& preset_or_file) {
  Config config;
  static_cast<void>(config.entries());  // A clash among policies is not the file's mistake.
  config.name = fs::path(preset_or_file).stem().string();
  LoadState state;
  apply_source(config, preset_or_file, {}, state);
  return config;
}

std::vector<fs::path> list_config_files(const std::string& preset_or_file) {
  for (const Preset& preset : presets()) {
    if (is_name_of(preset, preset_or_file)) return {};  // Presets extend only presets.
  }
  Config config;
  LoadState state;
  apply_source(config, preset_or_file, {}, state);
  return state.files;
}

Config parse_config(std::string_view toml, const std::string& name) {
  Config config;
  config.name = name;
  LoadState state;
  apply_table(config, parse_toml(toml, name), {}, state);
  return config;
}

std::string to_toml(const Config& config) {
  std::string text;
  std::string_view section;
  for (const Config::Entry& entry : config.entries()) {
    if (entry.section != section)
      text += fmt::format("{}[{}]\n", text.empty() ? "" : "\n", entry.section);
    section = entry.section;
    const char* quote = entry.param->is_plain_number() ? "" : "\"";
    text += fmt::format("{} = {}{}{}\n", entry.param->name(), quote, entry.param->text(), quote);
  }
  return text + to_toml(config.wiring_in_force());
}

}  // namespace gputlm

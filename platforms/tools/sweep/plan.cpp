#include "platforms/tools/sweep/plan.h"

#include <fmt/core.h>

#include <algorithm>
#include <random>
#include <utility>

#include "modules/common/os/files.h"
#include "modules/common/os/plugin.h"
#include "platforms/config/config_file.h"
#include "platforms/config/table_reader.h"
#include "platforms/runtime/launch_file/launch_file.h"
#include "platforms/runtime/trace_replay/replay.h"
#include "platforms/system/isa_choice.h"
#include "platforms/system/launch_choice.h"
#include "platforms/tools/cli/process/executable.h"
#include "platforms/tools/sweep/file_state.h"
#include "platforms/tools/sweep/output_names.h"

namespace gputlm::sweep {
namespace fs = std::filesystem;
namespace {

using Keyed = std::vector<std::pair<std::string, const toml::node*>>;

/// A list, or else a range.
struct Values {
  std::vector<std::string> list{};
  Unit unit{};
  std::uint64_t first = 0;
  std::uint64_t step = 0;
  std::uint64_t steps = 0;

  std::uint64_t size() const { return list.empty() ? steps + 1 : list.size(); }
  std::string operator[](std::uint64_t index) const {
    return list.empty() ? format_quantity(first + index * step, unit) : list[index];
  }
};

/// By their dotted keys, in the order of the file.
Keyed leaves_of(const toml::node& node, const std::string& prefix = "") {
  if (!node.is_table()) fail_at(node, "expected a table of keys such as l2.size");
  Keyed leaves;
  for (const auto& [name, child] : *node.as_table()) {
    const std::string key = prefix + std::string(name.str());
    const Keyed own = child.is_table() && key.find('.') == std::string::npos
                          ? leaves_of(child, key + ".")
                          : Keyed{{key, &child}};
    leaves.insert(leaves.end(), own.begin(), own.end());
  }
  std::sort(leaves.begin(), leaves.end(), [](const auto& a, const auto& b) {
    return a.second->source().begin < b.second->source().begin;
  });
  return leaves;
}

std::uint64_t quantity_of(const toml::node& node, Unit unit) {
  return located(location_of(node), [&] { return parse_quantity(scalar_text(node), unit); });
}

std::vector<std::string> texts_of(const TableReader& table, std::string_view key) {
  const toml::node* node = table.find(key);
  if (node != nullptr && !node->is_array())
    fail_at(*node, fmt::format(R"('{}' must be a list, like ["a", "b"])", key));
  std::vector<std::string> texts;
  for (std::size_t i = 0; node != nullptr && i < node->as_array()->size(); ++i)
    texts.push_back(scalar_text((*node->as_array())[i]));
  return texts;
}

void add_input(Workload& workload, const fs::path& input) {
  std::vector<fs::path>& files = workload.files;
  std::error_code error;
  if (!fs::exists(input, error))
    throw InputError(fmt::format("there is no input '{}'", input.string()));
  if (!fs::is_directory(input)) return files.push_back(input);
  workload.input_directories.push_back(input);
  const DerivedFiles derived_files;
  const auto first = static_cast<std::ptrdiff_t>(files.size());
  for (fs::recursive_directory_iterator
           entry(input, fs::directory_options::follow_directory_symlink),
       end;
       entry != end; ++entry) {
    if (fs::exists(entry->path() / kMarkerName, error)) entry.disable_recursion_pending();
    if (entry->is_regular_file() && !derived_files.is_cached_data(resolve_path(*entry)))
      files.push_back(entry->path());
  }
  std::sort(files.begin() + first, files.end());
}

/// Reads the keys that select the timed launches, which a workload inherits from the top level.
void read_timed_launches(Workload& workload, const TableReader& table) {
  if (const toml::node* timed = table.find("timed")) {
    workload.timed = texts_of(table, "timed");
    located(location_of(*timed), [&] { return LaunchChoice(workload.timed); });
  }
  if (table.find("profiler_api") != nullptr)
    workload.uses_profiler_api = table.flag("profiler_api");
}

Workload read_workload(const TableReader& table) {
  Workload workload;
  const std::string_view kind = table.which_of({"command", "launch", "trace"});
  const std::vector<std::string> command =
      kind != "command" ? std::vector{table.text(kind)} : texts_of(table, "command");
  if (command.empty()) table.fail("a workload needs a 'command', a 'launch' file or a 'trace'");
  const std::vector<std::string> inputs = texts_of(table, "inputs");
  workload.name =
      table.find("name") != nullptr ? table.text("name") : fs::path(command[0]).stem().string();
  located(table.where(), [&] {
    if (kind == "launch") {
      workload.arguments = {(fs::path(".") / command[0]).string()};
      const launch_file::Plan launch_plan = launch_file::read_plan(command[0]);
      workload.files = launch_plan.files;
      for (const launch_file::Dump& dump : launch_plan.dumps) workload.dumps.push_back(dump.file);
    } else if (kind == "trace") {
      workload.is_trace = true;
      workload.arguments = {(fs::path(".") / command[0]).string()};
      workload.files = {command[0]};
      for (const trace::Command& line : trace::read_list(command[0])) {
        if (!line.kernel.empty()) workload.files.push_back(line.kernel);
      }
    } else {
      workload.arguments = command;
      workload.arguments.insert(workload.arguments.begin(), "--");
      require_our_libraries(workload.files.emplace_back(find_program(command[0])));
      // A program that another starts, as `env` does.
      std::copy_if(command.begin() + 1, command.end(), std::back_inserter(workload.files),
                   [](const std::string& word) { return is_program(word); });
    }
    for (const std::string& input : inputs) add_input(workload, input);
  });
  return workload;
}

class Reader {
 public:
  explicit Reader(Plan& plan) : plan_(plan) {}

  void read_machines(const TableReader& top) {
    plan_.fixed[kExtends] = top.find(kExtends) != nullptr ? checked(kExtends, top.require(kExtends))
                                                          : checked(kExtends, "a100");
    for (const auto& [key, node] :
         top.find("set") != nullptr ? leaves_of(*top.find("set")) : Keyed())
      plan_.fixed[key] = checked(key, *node);
    plan_.points = {{}};
    if (const toml::node* points = top.find("point")) read_points(*points);
    for (const auto& [key, node] :
         top.find("grid") != nullptr ? leaves_of(*top.find("grid")) : Keyed()) {
      const Values values = values_of(claim(key, *node), *node);
      multiply(*node, values.size(), [&, &name = key](std::uint64_t index) {
        return Settings{{name, values[index]}};
      });
    }
    if (const toml::node* random = top.find("random")) read_random(*random);
  }

 private:
  std::string checked(const std::string& key, const std::string& value) {
    if (key == kExtends)
      return plan_.bases.count(value) != 0
                 ? value
                 : plan_.bases.emplace(value, load_config(value)).first->first;
    scratch_.set(key, value);
    return scratch_.param(key).text();
  }
  std::string checked(const std::string& key, const toml::node& node) {
    if (node.is_array() || node.is_table())
      fail_at(node, fmt::format(
                        "'{}' takes one value here; several belong under [grid] or [random]", key));
    return located(location_of(node), [&] { return checked(key, scalar_text(node)); });
  }

  std::string claim(const std::string& key, const toml::node& node) {
    if (std::count(plan_.keys.begin(), plan_.keys.end(), key) != 0)
      fail_at(node, fmt::format("'{}' is varied twice", key));
    plan_.keys.push_back(key);
    return key;
  }

  Values values_of(const std::string& key, const toml::node& node) {
    if (node.is_table()) return range_of(key, TableReader(node, {"min", "max", "step"}));
    if (!node.is_array()) return {{checked(key, node)}};
    Values values;
    for (const toml::node& item : *node.as_array()) values.list.push_back(checked(key, item));
    if (values.list.empty()) fail_at(node, fmt::format("'{}' has no values", key));
    return values;
  }

  Values range_of(const std::string& key, const TableReader& range) {
    const Param& param = *located(range.where(), [&] { return &scratch_.param(key); });
    if (param.is_choice()) range.fail(fmt::format("'{}' needs a list, not a range", key));
    const std::uint64_t first = parse_quantity(checked(key, range.require("min")), param.unit());
    const std::uint64_t last = parse_quantity(checked(key, range.require("max")), param.unit());
    if (first > last)
      range.fail(fmt::format("'min' ({}) is above 'max' ({})", format_quantity(first, param.unit()),
                             format_quantity(last, param.unit())));
    Values values;
    if (param.range().powers_of_two) {
      if (range.find("step") != nullptr)
        range.fail(fmt::format("'{}' goes by powers of two, and takes no 'step'", key));
      for (std::uint64_t value = first; value <= last; value *= 2)
        values.list.push_back(format_quantity(value, param.unit()));
      return values;
    }
    const std::uint64_t step = param.is_plain_number() && range.find("step") == nullptr
                                   ? 1
                                   : quantity_of(range.require("step"), param.unit());
    if (step == 0) range.fail("'step' cannot be zero");
    return {{}, param.unit(), first, step, (last - first) / step};
  }

  /// Combines each point so far with each of `count` settings.
  template <typename Make>
  void multiply(const toml::node& node, std::uint64_t count, Make make) {
    if (count > kMostRuns / plan_.points.size() / plan_.workloads.size())
      fail_at(node, fmt::format("a sweep can have at most {} runs", kMostRuns));
    std::vector<Settings> more;
    for (std::uint64_t index = 0; index < count; ++index) more.push_back(make(index));
    for (const Settings& point : std::exchange(plan_.points, {})) {
      for (const Settings& settings : more)
        plan_.points.emplace_back(point).insert(settings.begin(), settings.end());
    }
  }

  void read_points(const toml::node& points) {
    if (!points.is_array() || points.as_array()->empty())
      fail_at(points, "write each point under a [[point]] of its own");
    multiply(points, points.as_array()->size(), [&](std::uint64_t index) {
      Settings point;
      for (const auto& [key, node] : leaves_of((*points.as_array())[index])) {
        point[key] = checked(key, *node);
        if (std::count(plan_.keys.begin(), plan_.keys.end(), key) == 0) plan_.keys.push_back(key);
      }
      return point;
    });
  }

  void read_random(const toml::node& random) {
    std::uint64_t samples = 0;
    std::mt19937_64 generator(1);
    std::map<std::string, Values> choices;
    for (const auto& [key, node] : leaves_of(random)) {
      if (key == "samples") {
        samples = quantity_of(*node, Unit::kCount);
      } else if (key == "seed") {
        generator.seed(quantity_of(*node, Unit::kCount));
      } else {
        choices[key] = values_of(claim(key, *node), *node);
      }
    }
    if (samples == 0 || choices.empty())
      fail_at(random, "[random] needs a number of 'samples', and keys to draw");
    multiply(random, samples, [&](std::uint64_t /*index*/) {
      Settings point;
      for (const auto& [key, values] : choices) point[key] = values[generator() % values.size()];
      return point;
    });
  }

  Plan& plan_;
  Config scratch_;
};

std::string read_isa(const TableReader& top) {
  std::string isa = top.find("isa") != nullptr ? top.text("isa") : "auto";
  if (std::count(kIsaChoices.begin(), kIsaChoices.end(), isa) == 0)
    fail_at(top.require("isa"), R"('isa' is "auto", "ptx" or "sass")");
  return isa;
}

}  // namespace

Config Plan::config_of(const Settings& point) const {
  Config config = bases.at(base_of(point));
  for (const Settings* settings : {&fixed, &point}) {
    for (const auto& [key, value] : *settings) {
      if (key != kExtends) config.set(key, value);
    }
  }
  return config;
}

Plan read_plan(const fs::path& path) {
  const toml::table document = read_toml(path);
  fs::current_path(fs::absolute(path).parent_path());
  const TableReader top(
      document, {kExtends, "plugins", "isa", "measure", "sample", "timed", "profiler_api", "limits",
                 "set", "grid", "point", "random", "workload"});
  Plan plan;
  plan.name = path.stem().string();
  plan.files = {path.filename()};
  plan.plugins = texts_of(top, "plugins");
  for (const std::string& plugin : plan.plugins)
    located(location_of(top.require("plugins")), [&] { load_plugin(plugin); });
  const std::string measure = top.find("measure") != nullptr ? top.text("measure") : "kernels";
  if (measure != "kernels" && measure != "run")
    fail_at(top.require("measure"), R"('measure' is "kernels" or "run")");
  plan.measures_kernels = measure == "kernels";
  plan.samples = top.flag("sample");
  for (const TableReader& limits : top.tables("limits", {"time", "memory", "cycles"})) {
    const auto limit = [&](const char* key, Unit unit) {
      return limits.find(key) != nullptr ? std::optional(quantity_of(*limits.find(key), unit))
                                         : std::nullopt;
    };
    plan.limits = {limit("time", Unit::kWallTime), limit("memory", Unit::kBytes),
                   limit("cycles", Unit::kCycles)};
  }
  for (const TableReader& table : top.tables(
           "workload", {"name", "command", "launch", "trace", "inputs", "timed", "profiler_api"})) {
    Workload workload = read_workload(table);
    for (const TableReader* source : {&top, &table}) read_timed_launches(workload, *source);
    if (std::any_of(plan.workloads.begin(), plan.workloads.end(),
                    [&](const Workload& other) { return other.name == workload.name; }))
      table.fail(fmt::format("two workloads are called '{}'; give each a 'name'", workload.name));
    plan.workloads.push_back(std::move(workload));
  }
  if (plan.workloads.empty()) top.fail("a sweep needs a [[workload]]");
  Reader(plan).read_machines(top);
  plan.isa = read_isa(top);
  for (const auto& [source, config] : plan.bases) {
    for (const fs::path& file : list_config_files(source)) plan.files.push_back(file);
  }
  return plan;
}

}  // namespace gputlm::sweep

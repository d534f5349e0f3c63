#include "platforms/tools/cli/options.h"

#include <fmt/core.h>

#include <boost/program_options/options_description.hpp>
#include <boost/program_options/parsers.hpp>
#include <boost/program_options/variables_map.hpp>
#include <iostream>

#include "modules/common/error.h"
#include "modules/common/os/files.h"
#include "modules/common/os/plugin.h"
#include "modules/common/text.h"
#include "platforms/config/config_file.h"

namespace gputlm::cli {
namespace po = boost::program_options;
namespace {

constexpr unsigned kHelpWidth = 100;

}  // namespace

struct Options::Description {
  po::options_description options;
};

Options::Options(const std::string& usage)
    : description_(new Description{po::options_description(usage + "\n\nOptions", kHelpWidth)}) {
  description_->options.add_options()("help,h", "Show this help");
}

Options::~Options() = default;

void Options::add_flag(const char* name, bool& value, const char* help) {
  description_->options.add_options()(name, po::bool_switch(&value), help);
}

void Options::add_value(const char* name, const char* value_name, int& value, const char* help) {
  description_->options.add_options()(name, po::value(&value)->value_name(value_name), help);
}

void Options::add_value(const char* name, const char* value_name, std::string& value,
                        const char* help) {
  description_->options.add_options()(name, po::value(&value)->value_name(value_name), help);
}

void Options::add_value(const char* name, const char* value_name, std::optional<std::string>& value,
                        const char* help) {
  const auto store = [&value](const std::string& text) { value = text; };
  description_->options.add_options()(
      name, po::value<std::string>()->notifier(store)->value_name(value_name), help);
}

void Options::add_list(const char* name, const char* value_name, std::vector<std::string>& values,
                       const char* help) {
  description_->options.add_options()(name, po::value(&values)->value_name(value_name), help);
}

void Options::add_config_options() {
  add_value("gpu", "PRESET|FILE", gpu, "Preset or TOML file of the GPU to model (default a100)");
  add_list("set", "KEY=VALUE", assignments_, "Override one configuration key; may be repeated");
  add_list("plugin", "LIBRARY", plugins_,
           "Load a shared library that registers policies or a platform; may be repeated");
}

bool Options::parse(const std::vector<std::string>& arguments) {
  const po::options_description& options = description_->options;
  po::variables_map values;
  try {
    const po::parsed_options parsed =
        po::command_line_parser(arguments)
            .options(options)
            .style(po::command_line_style::default_style & ~po::command_line_style::allow_guessing)
            .run();
    operands_ = po::collect_unrecognized(parsed.options, po::include_positional);
    po::store(parsed, values);
    po::notify(values);
  } catch (const po::unknown_option& error) {
    std::vector<std::string> names;
    for (const auto& option : options.options()) names.push_back("--" + option->long_name());
    throw InputError(error.what() + did_you_mean(error.get_option_name(), names));
  } catch (const po::error& error) {
    throw InputError(error.what());
  }
  for (std::string& plugin : plugins_)
    load_plugin(plugin = std::filesystem::absolute(plugin).string());
  if (values.count("help") != 0) std::cout << options;
  return values.count("help") == 0;
}

Config Options::load_config() const {
  Config config = gputlm::load_config(gpu);
  for (const std::string& assignment : assignments_) config.assign(assignment);
  config.validate();
  return config;
}

void require_output(const std::filesystem::path& path, const char* extension) {
  if (path.extension() != extension)
    throw InputError(fmt::format("'{}' must end in {}", path.string(), extension));
  require_writable(path);
}

}  // namespace gputlm::cli

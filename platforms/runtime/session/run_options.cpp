// The encoding has one percent-encoded value on each line, in the order of transfer_fields. A list
// or an optional value starts with its length.
#include "platforms/runtime/session/run_options.h"

#include <fmt/core.h>

#include <charconv>
#include <optional>

#include "modules/common/error_location.h"
#include "modules/common/os/percent_encoding.h"
#include "modules/common/text.h"
#include "platforms/config/config_file.h"
#include "platforms/runtime/session/plugin_lifetime.h"

namespace gputlm {
namespace {

class FieldWriter {
 public:
  void transfer(const std::string& value) { text += encode_bytes(value) + '\n'; }
  void transfer(const std::filesystem::path& value) { transfer(value.native()); }
  template <typename Number>
  void transfer(Number value) {
    transfer(std::to_string(static_cast<std::uint64_t>(value)));
  }
  void transfer(const std::optional<unsigned>& value) {
    transfer(value.has_value());
    if (value) transfer(*value);
  }
  void transfer(const std::vector<std::string>& values) {
    transfer(values.size());
    for (const std::string& value : values) transfer(value);
  }

  std::string text;
};

class FieldReader {
 public:
  explicit FieldReader(std::string_view text) : remaining_(text) {}

  std::string read_string() {
    if (remaining_.empty()) throw InputError("the value is truncated");
    return decode_bytes(std::string(take_until(remaining_, "\n")));
  }
  void transfer(std::string& value) { value = read_string(); }
  void transfer(std::filesystem::path& value) { value = read_string(); }
  template <typename Number>
  void transfer(Number& value) {
    value = static_cast<Number>(read_number());
  }
  void transfer(std::optional<unsigned>& value) {
    if (read_number() != 0) value = read_number();
  }
  void transfer(std::vector<std::string>& values) {
    for (std::uint64_t count = read_number(); count > 0; --count) values.push_back(read_string());
  }

 private:
  std::uint64_t read_number() {
    const std::string digits = read_string();
    const char* const end = digits.data() + digits.size();
    std::uint64_t number = 0;
    const std::from_chars_result result = std::from_chars(digits.data(), end, number);
    if (result.ec != std::errc() || result.ptr != end)
      throw InputError(fmt::format("found '{}'; expected a decimal number", digits));
    return number;
  }

  std::string_view remaining_;
};

/// All fields but the plugins and the config.
template <typename Archive, typename Options>
void transfer_fields(Archive& archive, Options& options) {
  const auto transfer_each = [&archive](auto&... fields) { (archive.transfer(fields), ...); };
  transfer_each(options.gpu.mode, options.gpu.window, options.max_cycles, options.journal,
                options.journals_kernels, options.isa, options.threads, options.timing,
                options.timed, options.uses_profiler_api, options.capture, options.captured);
  transfer_each(options.observation.checks_protocol, options.observation.transactions,
                options.observation.waveform, options.observation.watched);
  transfer_each(options.tracing.profile, options.tracing.report, options.tracing.timeline,
                options.tracing.warps_of_sm);
}

}  // namespace

std::string encode_run_options(const RunOptions& options) {
  FieldWriter writer;
  writer.transfer(options.plugins);
  writer.transfer(options.config.name);
  writer.transfer(to_toml(options.config));
  transfer_fields(writer, options);
  return std::move(writer.text);
}

RunOptions decode_run_options(const std::string& text) {
  return located(kOptionsVariable, [&] {
    FieldReader reader(text);
    std::vector<std::string> plugins;
    reader.transfer(plugins);
    load_plugins_into_program(plugins);
    const std::string config_name = reader.read_string();
    RunOptions options{parse_config(reader.read_string(), config_name)};
    options.plugins = std::move(plugins);
    transfer_fields(reader, options);
    return options;
  });
}

}  // namespace gputlm

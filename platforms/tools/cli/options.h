#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace gputlm {
struct Config;
}

namespace gputlm::cli {

/// The command-line options of one command: --help, and those that the command adds.
class Options {
 public:
  explicit Options(const std::string& usage);
  Options(const Options&) = delete;
  Options& operator=(const Options&) = delete;
  ~Options();

  // `name` has no dashes, and may add a short form, as in "jobs,j". `value_name` and `help` are for
  // --help. parse stores into `value`, which is unchanged if the option is absent.
  void add_flag(const char* name, bool& value, const char* help);
  void add_value(const char* name, const char* value_name, int& value, const char* help);
  void add_value(const char* name, const char* value_name, std::string& value, const char* help);
  void add_value(const char* name, const char* value_name, std::optional<std::string>& value,
                 const char* help);
  /// For an option that may be repeated.
  void add_list(const char* name, const char* value_name, std::vector<std::string>& values,
                const char* help);
  /// Adds --gpu, --set and --plugin.
  void add_config_options();

  /// Also loads the plugins. Returns false if it has printed the help. Throws InputError.
  bool parse(const std::vector<std::string>& arguments);

  /// The arguments that are not options.
  const std::vector<std::string>& get_operands() const { return operands_; }
  /// The values of --set.
  const std::vector<std::string>& get_assignments() const { return assignments_; }
  /// The absolute paths of --plugin.
  const std::vector<std::string>& get_plugins() const { return plugins_; }
  /// Returns the validated config that --gpu and --set describe. Throws InputError.
  Config load_config() const;

  std::string gpu = "a100";

 private:
  struct Description;

  std::unique_ptr<Description> description_;
  std::vector<std::string> assignments_;
  std::vector<std::string> plugins_;
  std::vector<std::string> operands_;
};

/// Throws InputError unless `path` can be written and ends in `extension`. The fixed extension
/// keeps a mistyped command from overwriting a file of another kind.
void require_output(const std::filesystem::path& path, const char* extension);

}  // namespace gputlm::cli

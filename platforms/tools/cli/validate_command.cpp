// Runs the probes on the machines that stand for real cards, and compares.
#include <fmt/core.h>
#include <strings.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <sstream>

#include "modules/common/error.h"
#include "modules/common/os/child_process.h"
#include "modules/common/os/scratch_file.h"
#include "modules/common/text.h"
#include "platforms/config/config_file.h"
#include "platforms/config/table_reader.h"
#include "platforms/runtime/session/run_options.h"
#include "platforms/tools/cli/commands.h"
#include "platforms/tools/cli/options.h"
#include "platforms/tools/cli/process/executable.h"
#include "platforms/tools/cli/process/supervisor.h"
#include "platforms/tools/cli/run_program.h"
#include "platforms/tools/report/statistics.h"

namespace gputlm::cli {
namespace fs = std::filesystem;
namespace {

struct Row {
  std::string probe;
  double silicon;
  std::string unit;
  std::string source;
  std::string where;
};

/// What was measured on one card.
struct Card {
  std::string device;
  std::string gpu;
  RunOptions run;
  std::vector<Row> rows;
};

Card read_card(const fs::path& path) {
  const toml::table table = read_toml(path);
  const TableReader file(table, {"device", "gpu", "set", "source", "row"});
  Card card{file.text("device"), file.text("gpu")};
  const fs::path beside = path.parent_path() / card.gpu;
  card.run.config = located(location_of(file.require("gpu")), [&] {
    return load_config(fs::is_regular_file(beside) ? beside.string() : card.gpu);
  });
  if (const toml::node* changes = file.find("set")) {
    if (!changes->is_array()) fail_at(*changes, "'set' must be a list of \"KEY=VALUE\"");
    for (const toml::node& change : *changes->as_array())
      located(location_of(change), [&] { card.run.config.assign(scalar_text(change)); });
  }
  for (const TableReader& row : file.tables("row", {"probe", "value", "unit", "source"})) {
    const double value = row.require("value").value_or(0.0);
    if (!(value > 0) || std::isinf(value)) row.fail("'value' must be a number above zero");
    const TableReader& sourced =
        row.find("source") == nullptr && file.find("source") != nullptr ? file : row;
    card.rows.push_back(
        {row.text("probe"), value, row.text("unit"), sourced.text("source"), row.where()});
  }
  return card;
}

/// A workload is a program beside that of the probes.
double measure(const fs::path& program, RunOptions run, const Row& row) {
  std::vector<std::string> command{program.string()};
  std::istringstream words(row.probe);
  for (std::string word; words >> word;) command.push_back(word);
  const bool is_workload = command.size() > 2 && command[1] == "workload";
  const ScratchFile journal;
  if (is_workload) {
    command.erase(command.begin(), command.begin() + 2);
    command[0] = program.parent_path() / fs::path(command[0]).filename();
    run.journal = path_of_descriptor(journal.descriptor());
    run.journals_kernels = true;
  }
  const ScratchFile output;
  const ScratchFile errors;
  const int status = run_supervised([&] {
    redirect_descriptor({STDOUT_FILENO, output.descriptor()});
    redirect_descriptor({STDERR_FILENO, errors.descriptor()});
    return run_program(run, command);
  });
  std::istringstream result(
      is_workload && status == 0
          ? fmt::format("{} us", sum_kernel_nanoseconds(journal.contents()) / 1000)
          : output.contents());
  double value = 0;
  std::string unit;
  if (status != 0 || !(result >> value >> unit)) {
    const std::string said = output.contents() + errors.contents();
    std::string_view lines = said;
    throw InputError(fmt::format("{}: the probe '{}' failed: {}", row.where, row.probe,
                                 take_until(lines, "\n")));
  }
  if (unit != row.unit)
    throw InputError(fmt::format("{}: the probe measures {}, not {}", row.where, unit, row.unit));
  return value;
}

void print_errors(std::string_view what, const std::vector<double>& errors) {
  double sum = 0;
  for (const double error : errors) sum += error;
  fmt::print("{}: mean error {:.1f}%, worst {:.1f}%, over {} rows\n\n", what,
             sum / static_cast<double>(errors.size()),
             *std::max_element(errors.begin(), errors.end()), errors.size());
}

std::vector<double> compare(const Card& card, const fs::path& program) {
  fmt::print(
      "{}, on {}\n\n| Probe | Model | Silicon | Unit | Error | Source "
      "|\n|---|--:|--:|---|--:|---|\n",
      card.device, card.gpu);
  std::vector<double> errors;
  for (const Row& row : card.rows) {
    const double model = measure(program, card.run, row);
    const double error = 100 * (model / row.silicon - 1);
    fmt::print("| {} | {:.4g} | {:.4g} | {} | {:+.1f}% | {} |\n", row.probe, model, row.silicon,
               row.unit, error, row.source);
    errors.push_back(std::abs(error));
  }
  fmt::print("\n");
  print_errors(card.device, errors);
  return errors;
}

}  // namespace

int validate_command(const std::vector<std::string>& words) {
  std::string probes = own_program().parent_path().parent_path() / "testbenches/cuda";
  std::string only;
  Options options(
      "Usage: gputlm validate [options] [CARD.toml...]\n\n"
      "Compares the model with measurements of real GPUs. --gpu selects the cards that use "
      "that\npreset; the default is all cards.");
  options.add_config_options();
  options.gpu.clear();
  options.add_value("only", "TEXT", only, "Run only the probes whose command line contains TEXT");
  options.add_value("probes", "DIR", probes,
                    "Directory that holds the program 'mechanisms' and the directory 'cards'");
  if (!options.parse(words)) return 0;
  const fs::path program = fs::absolute(probes) / "mechanisms";
  if (!fs::exists(program))
    throw InputError(
        fmt::format("'{}' is missing; scripts/test builds it, with nvcc", program.string()));
  std::vector<fs::path> files(options.get_operands().begin(), options.get_operands().end());
  if (files.empty()) {
    for (const fs::directory_entry& entry : fs::directory_iterator(fs::path(probes) / "cards"))
      files.push_back(entry.path());
    std::sort(files.begin(), files.end());
  }

  std::vector<Card> cards;
  for (const fs::path& file : files) {
    Card card = read_card(file);
    const auto is_left_out = [&](const Row& row) {
      return row.probe.find(only) == std::string::npos;
    };
    card.rows.erase(std::remove_if(card.rows.begin(), card.rows.end(), is_left_out),
                    card.rows.end());
    if (card.rows.empty() ||
        (!options.gpu.empty() && strcasecmp(options.gpu.c_str(), card.gpu.c_str()) != 0))
      continue;
    for (const std::string& assignment : options.get_assignments())
      card.run.config.assign(assignment);
    card.run.plugins = options.get_plugins();
    located(file.string(), [&] { card.run.config.validate(); });
    cards.push_back(std::move(card));
  }
  if (cards.empty()) throw InputError("no card has a measurement for this --gpu and --only");

  std::vector<double> all;
  for (const Card& card : cards) {
    for (const double error : compare(card, program)) all.push_back(error);
  }
  if (cards.size() > 1) print_errors("All cards", all);
  return 0;
}

}  // namespace gputlm::cli

#include "platforms/tools/compare/comparison.h"

#include <fmt/core.h>
#include <fnmatch.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "modules/common/error.h"
#include "modules/common/join.h"
#include "modules/common/text.h"
#include "platforms/tools/json/json.h"

namespace gputlm::compare {
namespace {

/// Far above the rounding of another compiler, and below one in any count.
constexpr double kRounding = 1e-13;

std::string text_of(double value) {
  return value == std::floor(value) ? fmt::format("{:.0f}", value) : fmt::format("{:.10g}", value);
}

Case::Change presence(const std::string& before, const std::string& after,
                      bool is_new_failure = false) {
  return {"", before, after, "", "", before == "present" || is_new_failure};
}

void compare_numbers(Comparison& comparison, const Numbers& before, const Numbers& after,
                     const std::vector<Tolerance>& tolerances) {
  for (const auto& [metric, old] : before) {
    const auto rule =
        std::find_if(tolerances.rbegin(), tolerances.rend(),
                     [&name = metric](const Tolerance& each) { return each.matches(name); });
    if (rule == tolerances.rend() || std::isinf(rule->amount)) continue;
    const auto now = after.find(metric);
    if (now == after.end() && metric == "launches") continue;  // It is optional in a sweep's row.
    ++comparison.checked;
    std::vector<Case::Change>& changes = comparison.cases.back().changes;
    if (now == after.end()) {
      changes.push_back({metric, text_of(old), "missing", "", rule->text, true});
    } else if (std::abs(now->second - old) > kRounding * std::abs(old)) {
      changes.push_back(
          {metric, text_of(old), text_of(now->second),
           old == 0 ? "" : fmt::format("{:+.2f}%", 100 * (now->second - old) / std::abs(old)),
           rule->text, !rule->allows(old, now->second)});
    }
  }
}

[[noreturn]] void fail_as_unlike(const std::string& name, const std::string& old_description,
                                 const std::string& new_description) {
  throw InputError(fmt::format("unlike runs cannot be compared{}: the old is {}, and the new {}",
                               name.empty() ? "" : " (" + name + ")", old_description,
                               new_description));
}

/// The runs may differ in their launch counts, which have a tolerance of their own.
void require_same_timed_launches(const std::string& name, const Run& before, const Run& after) {
  for (const auto& [kernel, old_flags] : before.timed_launches) {
    const auto new_flags = after.timed_launches.find(kernel);
    if (new_flags == after.timed_launches.end()) continue;
    const auto [old_flag, new_flag] = std::mismatch(
        old_flags.begin(), old_flags.end(), new_flags->second.begin(), new_flags->second.end());
    if (old_flag == old_flags.end() || new_flag == new_flags->second.end()) continue;
    fail_as_unlike(
        name,
        fmt::format("{} by --timed in launch {} of {}", *old_flag ? "selected" : "left out",
                    old_flag - old_flags.begin(), kernel),
        *new_flag ? "selected" : "left out");
  }
}

void require_same_kernel_isas(const std::string& name, const Run& before, const Run& after) {
  const auto join_names = [](const std::set<std::string>& names) {
    return join_items(names, " and ");
  };
  for (const auto& [kernel, old_isas] : before.kernel_isas) {
    const auto new_isas = after.kernel_isas.find(kernel);
    if (new_isas != after.kernel_isas.end() && new_isas->second != old_isas)
      fail_as_unlike(name, fmt::format("from {} in {}", join_names(old_isas), kernel),
                     "from " + join_names(new_isas->second));
  }
  if (before.ptx_kernels && after.ptx_kernels && *before.ptx_kernels != *after.ptx_kernels)
    fail_as_unlike(name, "from ptx in " + join_names(*before.ptx_kernels),
                   "in " + join_names(*after.ptx_kernels));
}

/// Whether a sweep's run has no result although its point is valid.
bool is_failed_point(const Run& run) { return !run.failure.empty() && run.failure != "impossible"; }

std::string describe_state(const Run& run) { return run.failure.empty() ? "present" : run.failure; }

/// --time-only makes a program's results wrong, so a program that checks them is expected to fail.
bool has_failed(const Run& run) {
  return run.exit_status.value_or(0) != 0 && run.is_time_only != true;
}

Case make_exit_status_case(const std::string& name, const std::string& old_status,
                           const Run& after) {
  return {name,
          kWholeRun,
          {{"exit_status", old_status, std::to_string(*after.exit_status), "", "", true}}};
}

void compare_runs(Comparison& comparison, const std::string& name, const Run& before,
                  const Run& after, const std::vector<Tolerance>& tolerances) {
  if (!before.failure.empty() || !after.failure.empty()) {
    Case& failed = comparison.cases.emplace_back(Case{name, kWholeRun});
    if (before.failure != after.failure)
      failed.changes.push_back(presence(describe_state(before), describe_state(after),
                                        is_failed_point(after) && !is_failed_point(before)));
    return;
  }
  if (before.is_time_only && after.is_time_only && before.is_time_only != after.is_time_only) {
    fail_as_unlike(name, *before.is_time_only ? "with --time-only" : "without --time-only",
                   *after.is_time_only ? "with it" : "without it");
  }
  if (has_failed(after) || (before.exit_status == 0 && after.exit_status.value_or(0) != 0)) {
    comparison.cases.push_back(make_exit_status_case(name, "0", after));
    return;
  }
  if (before.kind != after.kind) fail_as_unlike(name, before.kind, after.kind);
  require_same_kernel_isas(name, before, after);
  require_same_timed_launches(name, before, after);
  for (const auto& [key, value] : before.config) {
    const auto now = after.config.find(key);
    if (now != after.config.end() && now->second != value)
      comparison.config_changes.insert(fmt::format("{} from {} to {}", key, value, now->second));
  }
  for (const auto& [part, numbers] : before.parts) {
    comparison.cases.push_back({name, part});
    const auto now = after.parts.find(part);
    now != after.parts.end()
        ? compare_numbers(comparison, numbers, now->second, tolerances)
        : comparison.cases.back().changes.push_back(presence("present", "missing"));
  }
  for (const auto& [part, numbers] : after.parts) {
    if (before.parts.count(part) == 0)
      comparison.cases.push_back({name, part, {presence("missing", "present")}});
  }
}

std::string printable(std::string text) {
  std::replace_if(
      text.begin(), text.end(), [](unsigned char letter) { return letter < ' '; }, '?');
  return text;
}

std::string escape_xml(const std::string& text) {
  std::string escaped;
  for (const char character : replace_invalid_utf8(printable(text))) {
    switch (character) {
      case '<': escaped += "&lt;"; break;
      case '>': escaped += "&gt;"; break;
      case '&': escaped += "&amp;"; break;
      case '"': escaped += "&quot;"; break;
      case '\'': escaped += "&apos;"; break;
      default: escaped += character;
    }
  }
  return escaped;
}

std::size_t failures_in(const Comparison& comparison) {
  return std::count_if(comparison.cases.begin(), comparison.cases.end(),
                       [](const Case& each) { return each.has_regression(); });
}

}  // namespace

Tolerance Tolerance::parse(const std::string& assignment) {
  const std::size_t equals = assignment.find('=');
  const std::string text(
      equals == std::string::npos ? "" : trim(std::string_view(assignment).substr(equals + 1)));
  const char sign = text.empty() ? ' ' : text[0];
  double amount = -1;
  const char* const end = std::from_chars(text.data() + (sign == '+' || sign == '-' ? 1 : 0),
                                          text.data() + text.size(), amount)
                              .ptr;
  const std::string_view rest = trim(end);
  if (!(amount >= 0) || (!rest.empty() && rest != "%"))
    throw InputError(fmt::format(
        "'{}' is not a tolerance, such as cycles=+2%, ipc=-0.5 or 'l2.*=0'", assignment));
  return {std::string(trim(std::string_view(assignment).substr(0, equals))),
          text,
          amount,
          rest == "%",
          sign != '-',
          sign != '+'};
}

bool Tolerance::matches(const std::string& metric) const {
  return fnmatch(pattern.c_str(), metric.c_str(), 0) == 0;
}

bool Tolerance::allows(double before, double after) const {
  const double room =
      (is_percent ? std::abs(before) * amount / 100 : amount) + kRounding * std::abs(before);
  return after > before ? !limits_rise || after - before <= room
                        : !limits_fall || before - after <= room;
}

bool Case::has_regression() const {
  return std::any_of(changes.begin(), changes.end(),
                     [](const Change& change) { return change.is_regression; });
}

Comparison compare(const Results& old_results, const Results& new_results,
                   const std::vector<Tolerance>& tolerances) {
  if (old_results.layout != new_results.layout)
    fail_as_unlike("", old_results.layout, new_results.layout);
  const Runs& before = old_results.runs;
  const Runs& after = new_results.runs;
  Comparison comparison;
  for (const auto& [name, run] : before) {
    if (has_failed(run))
      throw InputError(fmt::format("the old run{} failed with exit status {}, so it is no baseline",
                                   name.empty() ? "" : " (" + name + ")", *run.exit_status));
    const auto now = after.find(name);
    now != after.end()
        ? compare_runs(comparison, name, run, now->second, tolerances)
        : comparison.cases.push_back({name, kWholeRun, {presence("present", "missing")}});
  }
  for (const auto& [name, run] : after) {
    if (before.count(name) != 0) continue;
    comparison.cases.push_back(
        has_failed(run) ? make_exit_status_case(name, "missing", run)
                        : Case{name,
                               kWholeRun,
                               {presence("missing", describe_state(run), is_failed_point(run))}});
  }
  return comparison;
}

std::string table_of(const Comparison& comparison) {
  std::string text;
  for (const std::string& change : comparison.config_changes)
    text += "config: " + printable(change) + "\n";
  std::vector<std::vector<std::string>> rows{
      {"kernel", "metric", "old", "new", "change", "allowed", ""}};
  for (const Case& each : comparison.cases) {
    for (const Case::Change& change : each.changes) {
      rows.push_back({printable(each.run.empty() ? each.part : each.run + ": " + each.part),
                      change.metric, change.before, change.after, change.percent, change.allowed,
                      change.is_regression ? "REGRESSION" : "ok"});
    }
  }
  if (rows.size() > 1) text += table_text(rows, 2);
  return text + fmt::format("{} values checked; {} of {} kernels and totals have regressed\n",
                            comparison.checked, failures_in(comparison), comparison.cases.size());
}

std::string junit_of(const Comparison& comparison) {
  std::string text = fmt::format(
      "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites><testsuite name=\"gputlm compare\" "
      "tests=\"{}\" failures=\"{}\" errors=\"0\">\n",
      comparison.cases.size(), failures_in(comparison));
  for (const Case& each : comparison.cases) {
    std::string message;
    for (const Case::Change& change : each.changes) {
      if (change.is_regression)
        message +=
            fmt::format("{}{} went from {} to {}", message.empty() ? "" : "; ",
                        change.metric.empty() ? "it" : change.metric, change.before, change.after);
    }
    text += fmt::format(
        R"(<testcase classname="{}" name="{}">{}</testcase>)"
        "\n",
        escape_xml(each.run.empty() ? "run" : each.run), escape_xml(each.part),
        message.empty() ? "" : fmt::format(R"(<failure message="{}"/>)", escape_xml(message)));
  }
  return text + "</testsuite></testsuites>\n";
}

}  // namespace gputlm::compare

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "modules/common/error.h"
#include "modules/common/os/files.h"
#include "modules/common/text.h"
#include "platforms/tools/cli/commands.h"
#include "platforms/tools/cli/earlier_results.h"
#include "platforms/tools/cli/options.h"
#include "platforms/tools/compare/comparison.h"

namespace gputlm::cli {
namespace {

/// A slip in a name would otherwise guard nothing, and pass for ever.
void require_match(const compare::Tolerance& tolerance, const compare::Runs& runs) {
  std::set<std::string> known;
  for (const auto& [name, run] : runs) {
    for (const auto& [part, numbers] : run.parts) {
      for (const auto& [metric, value] : numbers) {
        if (known.insert(metric).second && tolerance.matches(metric)) return;
      }
    }
  }
  throw InputError(fmt::format("the old results have no metric '{}'{}", tolerance.pattern,
                               did_you_mean(tolerance.pattern, {known.begin(), known.end()})));
}

}  // namespace

int compare_command(const std::vector<std::string>& words) {
  std::vector<std::string> given;
  std::string junit;
  Options options(
      "Usage: gputlm compare [options] OLD NEW\n\nOLD and NEW are each a statistics file, a "
      "sweep's results, or a directory of those.");
  options.add_list("tolerance", "METRIC=AMOUNT", given,
                   "Allowed change of a metric, such as 2%, +2% or -0.5; may be repeated. The "
                   "default is +1% for cycles, time_ns and energy_nj, and 0 for launches");
  options.add_value("junit", "FILE.xml", junit, "Write the comparison as JUnit XML");
  if (!options.parse(words)) return 0;
  if (options.get_operands().size() != 2)
    throw InputError(fmt::format("gputlm compare needs 2 operands, OLD and NEW; got {}",
                                 options.get_operands().size()));
  if (!junit.empty()) {
    require_output(junit, ".xml");
    FileUsage files;
    files.add_output("--junit", junit);
    for (const std::string& operand : options.get_operands()) {
      for (const auto& path : compare::list_result_files(operand))
        files.add_input("the results", path);
    }
    require_replaceable({OutputKind::kJunit, "--junit", junit});
    // If this ends with an error, an earlier verdict must not stand for it.
    replace_file(
        junit,
        compare::junit_of({{{"", "comparison", {{"it", "asked for", "refused", "", "", true}}}}}));
  }

  std::vector<compare::Tolerance> tolerances;
  for (const char* usual :
       {"cycles=+1%", "time_ns=+1%", "energy_nj=+1%", "launches=0", "refused_launches=+0"})
    tolerances.push_back(compare::Tolerance::parse(usual));
  const compare::Results before = compare::read_results(options.get_operands()[0]);
  for (const std::string& text : given)
    require_match(tolerances.emplace_back(compare::Tolerance::parse(text)), before.runs);
  const compare::Comparison comparison =
      compare::compare(before, compare::read_results(options.get_operands()[1]), tolerances);
  const bool regressed =
      std::any_of(comparison.cases.begin(), comparison.cases.end(),
                  [](const compare::Case& each) { return each.has_regression(); });
  if (comparison.checked == 0 && !regressed)
    throw InputError("the results have no value to compare");
  fmt::print("{}", compare::table_of(comparison));
  if (!junit.empty()) replace_file(junit, compare::junit_of(comparison));
  return regressed ? 1 : 0;
}

}  // namespace gputlm::cli

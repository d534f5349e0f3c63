#pragma once

#include <optional>
#include <vector>

#include "platforms/tools/compare/results.h"

namespace gputlm::compare {

/// How far the metrics whose names match a shell pattern may move.
struct Tolerance {
  std::string pattern;
  std::string text;
  double amount;
  bool is_percent;
  bool limits_rise;
  bool limits_fall;

  /// From "METRIC=[+|-]AMOUNT[%]". Throws InputError.
  static Tolerance parse(const std::string& assignment);
  bool matches(const std::string& metric) const;
  bool allows(double before, double after) const;
};

/// One kernel of one run, or its total.
struct Case {
  struct Change {
    std::string metric;
    std::string before;
    std::string after;
    std::string percent;
    std::string allowed;
    bool is_regression;
  };

  std::string run;
  std::string part;
  std::vector<Change> changes{};

  bool has_regression() const;
};

struct Comparison {
  std::vector<Case> cases;
  std::set<std::string> config_changes;
  std::size_t checked = 0;  // Values that had a tolerance.
};

/// Of several tolerances that match, the last holds. Throws InputError for runs that are unlike,
/// and for an old run that failed.
Comparison compare(const Results& old_results, const Results& new_results,
                   const std::vector<Tolerance>& tolerances);

std::string table_of(const Comparison& comparison);
std::string junit_of(const Comparison& comparison);

}  // namespace gputlm::compare

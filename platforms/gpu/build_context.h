#pragma once

#include <memory>

#include "platforms/config/config.h"
#include "platforms/gpu/counter_totals.h"
#include "platforms/gpu/gpu_options.h"

namespace gputlm {

class Clock;
class PageTable;

/// What the units of one GPU are constructed from. The referenced objects must outlive the units;
/// the context itself need not.
struct BuildContext {
  Clock& clock;
  const Config& config;
  const GpuOptions& options;
  const PageTable& pages;
  CounterTotals& counters;
  Floorplan floorplan = config.make_floorplan();

  /// Makes the policy that the key `choice` names, and registers its counters.
  template <typename Kind>
  std::unique_ptr<Kind> make_policy(const Param& choice) const {
    std::unique_ptr<Kind> policy = config.policies.make<Kind>(choice);
    if (policy && policy->stats() != nullptr)
      counters.add(config.policies.find(Kind::kKind, choice.text())->type->name, *policy->stats());
    return policy;
  }
};

}  // namespace gputlm

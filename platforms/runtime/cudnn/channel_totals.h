// The running totals of a ChannelOperation's reduction, in a kernel that is being generated.
#pragma once

#include <vector>

#include "platforms/runtime/cudnn/channel_operation.h"

namespace gputlm::cudnn {

/// Moments follow Welford's update and Chan's combination, which never subtract large sums.
class ChannelTotals {
 public:
  /// Starts empty.
  ChannelTotals(const ChannelOperation& operation, kernels::Type type);

  Values get_values() const { return {totals_.begin(), totals_.end()}; }
  /// Adds one element's terms. `count` includes it; the totals of one access can share `weight`,
  /// which is compute_reciprocal(count).
  void add_terms(const Values& terms, const Value& count, const Value& weight) const;
  /// Adds the totals of other elements. Zeros stand for no elements.
  void add_totals(const Values& other) const;
  void assign(const Values& values) const;

 private:
  bool has_moments_;
  std::vector<kernels::Variable> totals_;
};

/// Within 1 ulp.
Value compute_reciprocal(const Value& value);

}  // namespace gputlm::cudnn

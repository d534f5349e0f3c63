#include "platforms/runtime/cudnn/channel_totals.h"

#include "platforms/runtime/kernels/reduction.h"

namespace gputlm::cudnn {

ChannelTotals::ChannelTotals(const ChannelOperation& operation, kernels::Type type)
    : has_moments_(operation.reduction == ChannelOperation::Reduction::kMoments) {
  for (int index = 0; index < operation.total_count; ++index)
    totals_.emplace_back(make_constant(type, 0));
}

void ChannelTotals::add_terms(const Values& terms, const Value& count, const Value& weight) const {
  if (!has_moments_) return add_totals(terms);
  const Value deviation = terms[0] - totals_[1];
  const Value mean = multiply_add(deviation, weight, totals_[1]);
  assign({count, mean, multiply_add(deviation, terms[0] - mean, totals_[2])});
}

void ChannelTotals::add_totals(const Values& other) const {
  if (!has_moments_) return assign(kernels::add_values(get_values(), other));
  const Value count = totals_[0] + other[0];
  const Value other_fraction = select(totals_[0] == 0, 1, other[0] * compute_reciprocal(count));
  const Value difference = other[1] - totals_[1];
  const Value mean_change = difference * other_fraction;
  assign({count, totals_[1] + mean_change,
          multiply_add(mean_change, difference * totals_[0], totals_[2] + other[2])});
}

void ChannelTotals::assign(const Values& values) const {
  for (std::size_t index = 0; index < totals_.size(); ++index) totals_[index].assign(values[index]);
}

Value compute_reciprocal(const Value& value) {
  const bool is_f64 = value.get_type() == kernels::Type::kFloat64;
  return apply_unary(is_f64 ? "rcp.rn" : "rcp.approx.ftz", value);
}

}  // namespace gputlm::cudnn

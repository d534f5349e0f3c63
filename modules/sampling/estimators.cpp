#include "modules/sampling/estimators.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

namespace gputlm {
namespace {

/// The two-sided 90% quantile of Student's t. It is never below 2, the 95% quantile for many
/// samples, because successive samples are correlated.
double get_t_quantile(std::size_t degrees_of_freedom) {
  constexpr std::array<double, 6> kQuantiles{6.31, 2.92, 2.35, 2.13, 2.02, 2};
  return kQuantiles[std::min(degrees_of_freedom, kQuantiles.size()) - 1];
}

double get_mean(const std::vector<double>& values) {
  return std::accumulate(values.begin(), values.end(), 0.0) / to_double(values.size());
}

}  // namespace

isa::Retired scale_counts(const isa::Retired& retired, double factor) {
  const auto scale = [factor](std::uint64_t count) {
    return static_cast<std::uint64_t>(
        std::min(to_double(count) * factor, to_double(kSaturatedCount)));
  };
  return {scale(retired.warp_instructions), scale(retired.thread_instructions),
          scale(retired.steady)};
}

double get_relative_change(double value, double reference) {
  return std::abs(value - reference) / std::max(1.0, reference);
}

Approximation estimate_mean(const std::vector<double>& samples) {
  const double count = to_double(samples.size());
  const double mean = get_mean(samples);
  double sum_of_squares = 0;
  for (const double sample : samples) sum_of_squares += std::pow(sample - mean, 2);
  return {mean,
          get_t_quantile(samples.size() - 1) * std::sqrt(sum_of_squares / (count - 1) / count)};
}

LinearFit fit_line(const std::vector<double>& positions, const std::vector<double>& samples) {
  const double mean_position = get_mean(positions);
  const double mean_sample = get_mean(samples);
  double position_squares = 0;
  double sample_squares = 0;
  double products = 0;
  for (std::size_t index = 0; index < samples.size(); ++index) {
    position_squares += std::pow(positions[index] - mean_position, 2);
    sample_squares += std::pow(samples[index] - mean_sample, 2);
    products += (positions[index] - mean_position) * (samples[index] - mean_sample);
  }
  const double slope = products / position_squares;
  const double count = to_double(samples.size());
  const double deviation =
      get_t_quantile(samples.size() - 2) *
      std::sqrt(std::max(0.0, sample_squares - slope * products) / (count - 2));
  const double offset = positions.back() - mean_position;
  return {{mean_sample + slope * offset,
           deviation * std::sqrt(1 / count + offset * offset / position_squares)},
          {slope, deviation / std::sqrt(position_squares)}};
}

double RatioEstimator::get_ratio(std::size_t first, std::size_t last) const {
  return to_double(samples_[last].numerator - samples_[first].numerator) /
         std::max(1.0, to_double(samples_[last].denominator - samples_[first].denominator));
}

Approximation RatioEstimator::estimate_ratio(std::size_t first) const {
  constexpr std::size_t kMaxBatchCount = 8;
  const std::size_t last = samples_.size() - 1;
  const std::size_t batch_count = std::min(kMaxBatchCount, last - first);
  const double ratio = get_ratio(first, last);
  const auto get_residual = [&](std::size_t batch) {
    const Sample& begin = samples_[first + (last - first) * batch / batch_count];
    const Sample& end = samples_[first + (last - first) * (batch + 1) / batch_count];
    return to_double(end.numerator - begin.numerator) -
           ratio * to_double(end.denominator - begin.denominator);
  };
  double sum_of_squares = 0;
  for (std::size_t batch = 1; batch < batch_count; ++batch)
    sum_of_squares += std::pow(get_residual(batch) - get_residual(batch - 1), 2);
  const double standard_error =
      std::sqrt(sum_of_squares * to_double(batch_count) / to_double(2 * (batch_count - 1))) /
      std::max(1.0, to_double(samples_[last].denominator - samples_[first].denominator));
  return {ratio, get_t_quantile(batch_count - 1) * standard_error};
}

double RatioEstimator::get_trend(std::size_t first) const {
  const std::size_t last = samples_.size() - 1;
  return std::abs(get_ratio((first + last) / 2, last) - get_ratio(first, last));
}

}  // namespace gputlm

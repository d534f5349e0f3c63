// The statistics that the sampling methods share. Each error is the half-width of a confidence
// interval.
#pragma once

#include <cstdint>
#include <vector>

#include "modules/isa/state/block.h"

namespace gputlm {

/// An estimated quantity, and its error in the same unit.
struct Approximation {
  double value = 0;
  double error = 0;
};

inline double to_double(std::uint64_t count) { return static_cast<double>(count); }

inline constexpr std::uint64_t kSaturatedCount = bit(63);
/// Each count saturates at kSaturatedCount.
isa::Retired scale_counts(const isa::Retired& retired, double factor);

/// |value / reference - 1|. A reference below 1 counts as 1.
double get_relative_change(double value, double reference);

/// The mean of at least two independent samples.
Approximation estimate_mean(const std::vector<double>& samples);

/// A straight line through samples.
struct LinearFit {
  Approximation last_value;  // At the position of the last sample.
  Approximation slope;
};
/// Needs at least three samples, at different positions.
LinearFit fit_line(const std::vector<double>& positions, const std::vector<double>& samples);

/// Estimates the ratio of two cumulative counts, such as cycles per instruction, from a sequence
/// of samples of both.
class RatioEstimator {
 public:
  void add_sample(std::uint64_t numerator, std::uint64_t denominator) {
    samples_.push_back({numerator, denominator});
  }
  std::size_t get_sample_count() const { return samples_.size(); }
  /// The ratio of the increments from sample `first` to sample `last`.
  double get_ratio(std::size_t first, std::size_t last) const;
  /// Uses the samples from index `first` on, of which there must be at least three, and divides
  /// them into at most eight batches. The error comes from the differences between successive
  /// batches, so a smooth trend adds little to it.
  Approximation estimate_ratio(std::size_t first = 0) const;
  /// How much the ratio over the later half of those samples differs from that over all of them.
  double get_trend(std::size_t first = 0) const;

 private:
  struct Sample {
    std::uint64_t numerator;
    std::uint64_t denominator;
  };
  std::vector<Sample> samples_;
};

}  // namespace gputlm

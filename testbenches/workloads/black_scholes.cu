// Special-function units: prices European call and put options with the fast
// logarithm, exponential, reciprocal square root and division.
// Size: the number of options.
#include "common.h"

constexpr int kDefaultSize = 1 << 17;
constexpr int kBlock = 256;
constexpr float kRate = 0.03f;
constexpr float kVolatility = 0.25f;

// Abramowitz and Stegun, formula 26.2.17; absolute error below 7.5e-8.
__device__ float normal_cdf(float x) {
  const float t = __fdividef(1.0f, 1.0f + 0.2316419f * fabsf(x));
  const float series =
      t * (0.319381530f +
           t * (-0.356563782f + t * (1.781477937f + t * (-1.821255978f + t * 1.330274429f))));
  const float tail = 0.398942280f * __expf(-0.5f * x * x) * series;
  return x > 0.0f ? 1.0f - tail : tail;
}

__global__ void black_scholes(const float* spot, const float* strike, const float* years,
                              float* call, float* put, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  const float s = spot[i], k = strike[i], t = years[i];
  const float deviation = kVolatility * t * rsqrtf(t);
  const float drift = (kRate + 0.5f * kVolatility * kVolatility) * t;
  const float d1 = __fdividef(__logf(__fdividef(s, k)) + drift, deviation);
  const float discounted_strike = k * __expf(-kRate * t);
  const float price = s * normal_cdf(d1) - discounted_strike * normal_cdf(d1 - deviation);
  call[i] = price;
  put[i] = price - s + discounted_strike;
}

static double exact_normal_cdf(double x) { return 0.5 * std::erfc(-x / std::sqrt(2.0)); }

int main(int argc, char** argv) {
  const int n = problem_size(argc, argv, kDefaultSize, 1 << 27);
  Random random;
  const std::vector<float> spot = random.floats(n, 20.0f, 80.0f);
  const std::vector<float> strike = random.floats(n, 20.0f, 80.0f);
  const std::vector<float> years = random.floats(n, 0.25f, 5.0f);

  DeviceArray<float> d_spot(spot), d_strike(strike), d_years(years), d_call(n), d_put(n);
  black_scholes<<<ceil_div(n, kBlock), kBlock>>>(d_spot.get(), d_strike.get(), d_years.get(),
                                                 d_call.get(), d_put.get(), n);
  finish_kernels();

  std::vector<float> call(n), put(n);
  for (int i = 0; i < n; ++i) {
    const double s = spot[i], k = strike[i], t = years[i];
    const double deviation = kVolatility * std::sqrt(t);
    const double d1 = (std::log(s / k) + kRate * t) / deviation + 0.5 * deviation;
    const double d2 = d1 - deviation;
    const double discounted_strike = k * std::exp(-kRate * t);
    call[i] = s * exact_normal_cdf(d1) - discounted_strike * exact_normal_cdf(d2);
    put[i] = discounted_strike * exact_normal_cdf(-d2) - s * exact_normal_cdf(-d1);
  }
  const size_t mismatches =
      count_mismatches(d_call.to_host(), call, 1e-3) + count_mismatches(d_put.to_host(), put, 1e-3);
  return report("black_scholes", n, mismatches);
}

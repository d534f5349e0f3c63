#include "modules/common/quantity.h"

#include <fmt/format.h>

#include <charconv>
#include <cmath>
#include <vector>

#include "modules/common/error.h"
#include "modules/common/text.h"
#include "modules/common/types.h"

namespace gputlm {
namespace {

/// Quantities are parsed as doubles, which are exact up to this value.
constexpr std::uint64_t kMaxQuantity = std::uint64_t{1} << 53;

struct Suffix {
  std::string_view text;
  std::uint64_t scale;
};

/// Smallest first, and of two alike the one to print last. Sizes are of memories, whose makers mean
/// MiB by MB.
std::vector<Suffix> suffixes(Unit unit) {
  switch (unit) {
    case Unit::kCount: return {{"", 1}};
    case Unit::kCycles: return {{"cycles", 1}, {"", 1}};
    case Unit::kBytes:
      return {{"", 1},      {"B", 1},      {"kB", kKiB}, {"KB", kKiB}, {"KiB", kKiB},
              {"MB", kMiB}, {"MiB", kMiB}, {"GB", kGiB}, {"GiB", kGiB}};
    case Unit::kFrequency: return {{"Hz", 1}, {"kHz", 1000}, {"MHz", kMHz}, {"GHz", 1000 * kMHz}};
    case Unit::kTime:
      return {{"ps", 1}, {"ns", kNanosecond}, {"us", kMicrosecond}, {"ms", 1000 * kMicrosecond}};
    case Unit::kBandwidth:
      return {
          {"B/s", 1}, {"MB/s", 1'000'000}, {"GB/s", 1'000'000'000}, {"TB/s", 1'000'000'000'000}};
    case Unit::kEnergy: return {{"fJ", 1}, {"pJ", 1000}, {"nJ", 1'000'000}};
    case Unit::kPower: return {{"uW", 1}, {"mW", 1000}, {"W", 1'000'000}};
    case Unit::kArea: return {{"um2", 1}, {"mm2", 1'000'000}};
    case Unit::kWallTime: return {{"ms", 1}, {"s", 1000}, {"min", 60'000}, {"h", 3'600'000}};
  }
  return {};
}

[[noreturn]] void reject_spelling(std::string_view text, Unit unit) {
  if (unit == Unit::kCount || unit == Unit::kCycles) {
    throw InputError(fmt::format("'{}' is not a whole number", text));
  }
  std::vector<std::string_view> names;
  for (const Suffix& suffix : suffixes(unit)) {
    if (!suffix.text.empty()) names.push_back(suffix.text);
  }
  throw InputError(
      fmt::format("'{}' is not a number followed by one of {}", text, fmt::join(names, ", ")));
}

}  // namespace

std::uint64_t parse_quantity(std::string_view text, Unit unit) {
  text = trim(text);
  double number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || !std::isfinite(number)) reject_spelling(text, unit);
  if (number < 0) throw InputError(fmt::format("'{}' is negative", text));

  const std::string_view written = trim(text.substr(end - text.data()));
  for (const Suffix& suffix : suffixes(unit)) {
    if (suffix.text != written) continue;
    const double value = number * static_cast<double>(suffix.scale);
    if (value > static_cast<double>(kMaxQuantity))
      throw InputError(fmt::format("'{}' is too large; the maximum is {}", text,
                                   format_quantity(kMaxQuantity, unit)));
    const double whole = std::round(value);
    if (std::abs(value - whole) > value * 0x1p-50) {
      const std::string_view base_unit = unit == Unit::kBytes ? "bytes" : suffixes(unit)[0].text;
      throw InputError(fmt::format("'{}' is not a whole number{}{}", text,
                                   base_unit.empty() ? "" : " of ", base_unit));
    }
    return static_cast<std::uint64_t>(whole);
  }
  reject_spelling(text, unit);
}

std::string format_quantity(std::uint64_t value, Unit unit) {
  Suffix best{"", 1};
  for (const Suffix& suffix : suffixes(unit)) {
    if (suffix.scale == 1 || (value != 0 && value % suffix.scale == 0)) best = suffix;
  }
  return fmt::format("{}{}", value / best.scale, best.text);
}

std::string_view unit_name(Unit unit) {
  switch (unit) {
    case Unit::kCount: return "count";
    case Unit::kCycles: return "cycles";
    case Unit::kBytes: return "bytes";
    case Unit::kFrequency: return "frequency";
    case Unit::kTime: return "time";
    case Unit::kBandwidth: return "bandwidth";
    case Unit::kEnergy: return "energy";
    case Unit::kPower: return "power";
    case Unit::kArea: return "area";
    case Unit::kWallTime: return "wall time";
  }
  return {};
}

}  // namespace gputlm

#include "modules/common/param.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "modules/common/error.h"

namespace gputlm {

Param::Param(ParamGroup* group, const char* name, Unit unit, std::uint64_t initial, Range range,
             const char* meaning)
    : value_(initial), name_(name), meaning_(meaning), unit_(unit), range_(range) {
  group->enrol(this);
}

Param::Param(ParamGroup* group, const char* name, std::vector<std::string> choices,
             const char* meaning)
    : Param(group, name, Unit::kCount, 0, {0, choices.size() - 1}, meaning) {
  choices_ = std::move(choices);
}

void Param::set(std::uint64_t value) {
  if (value < range_.min || value > range_.max ||
      (range_.powers_of_two && !is_power_of_two(value))) {
    throw InputError(
        fmt::format("{} is out of range ({})", format_quantity(value, unit_), allowed()));
  }
  value_ = value;
}

void Param::parse(std::string_view text) {
  if (choices_.empty()) {
    set(parse_quantity(text, unit_));
    return;
  }
  const auto found = std::find(choices_.begin(), choices_.end(), text);
  if (found == choices_.end()) {
    throw InputError(fmt::format("'{}' is not one of {}", text, allowed()));
  }
  value_ = found - choices_.begin();
}

std::string Param::text() const {
  return choices_.empty() ? format_quantity(value_, unit_) : choices_[value_];
}

bool Param::is_plain_number() const {
  return choices_.empty() && (unit_ == Unit::kCount || unit_ == Unit::kCycles);
}

std::string Param::allowed() const {
  if (!choices_.empty()) return fmt::format("{}", fmt::join(choices_, ", "));
  return fmt::format("{}{} to {}", range_.powers_of_two ? "a power of two, " : "",
                     format_quantity(range_.min, unit_), format_quantity(range_.max, unit_));
}

}  // namespace gputlm

#include "modules/sm/sm_stats.h"

#include <string>

namespace gputlm {
namespace {

using StallTexts = std::array<std::string, kStallCount>;

/// Never freed: statistics are written while the process exits.
const StallTexts& make_texts(const char* prefix, const char* StallReason::*field) {
  StallTexts& texts = *new StallTexts;
  for (unsigned reason = 0; reason < kStallCount; ++reason)
    texts[reason] = std::string(prefix) + kStallReasons[reason].*field;
  return texts;
}

}  // namespace

const char* get_stall_counter_name(unsigned reason) {
  static const StallTexts& names = make_texts("stall_", &StallReason::name);
  return names[reason].c_str();
}

const char* get_stall_counter_description(StallUnit unit, unsigned reason) {
  static const StallTexts& of_warps = make_texts("Warp-cycles ", &StallReason::description);
  static const StallTexts& of_schedulers =
      make_texts("Scheduler-cycles ", &StallReason::description);
  return (unit == StallUnit::kWarpCycles ? of_warps : of_schedulers)[reason].c_str();
}

}  // namespace gputlm

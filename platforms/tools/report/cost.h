// First-order energy and area. doc/energy.md says how near they come.
#pragma once

#include <utility>
#include <vector>

namespace gputlm {

struct Config;
struct Sample;

/// By unit, and last "total".
using Breakdown = std::vector<std::pair<const char*, double>>;

/// Of one GPU's die, in square millimetres.
Breakdown area_of(const Config& config);
/// Of the card, in nanojoules.
Breakdown energy_of(const Sample& sample);

}  // namespace gputlm

#pragma once

#include <string_view>
#include <vector>

namespace gputlm {

struct Preset {
  std::string_view name;
  std::string_view toml;
};

/// The files of platforms/presets, which the build compiles in.
const std::vector<Preset>& presets();

}  // namespace gputlm

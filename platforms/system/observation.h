#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace gputlm {

/// What a run does with the traffic on its sockets.
struct Observation {
  bool checks_protocol = false;
  std::filesystem::path transactions;
  std::filesystem::path waveform;
  /// Those two take only the sockets whose names hold one of these, if there are any.
  std::vector<std::string> watched;
};

}  // namespace gputlm

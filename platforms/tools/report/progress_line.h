#pragma once

#include <chrono>
#include <vector>

namespace gputlm {

class Gpu;

/// One line on a terminal, rewritten a few times a second while a kernel runs.
class ProgressLine {
 public:
  static constexpr const char* kErase = "\r\033[K";

  /// Whether standard error is a terminal that can show it.
  static bool is_possible();

  /// Cheap when it is too soon to rewrite the line.
  void update(const std::vector<Gpu*>& gpus);
  void erase();

 private:
  using WallClock = std::chrono::steady_clock;
  static constexpr std::chrono::milliseconds kInterval{200};

  WallClock::time_point next_update_ = WallClock::now() + kInterval;
  bool visible_ = false;
};

}  // namespace gputlm

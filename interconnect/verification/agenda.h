#pragma once

#include <map>
#include <random>

#include "interconnect/kernel/process.h"

namespace gputlm {

/// Runs actions after their delays, in the order of their times and then of their coming.
/// It must be made in a module's constructor.
class Agenda {
 public:
  Agenda() {
    spawn_method("agenda", due_, [this] { run_due(); });
  }
  Agenda(const Agenda&) = delete;
  Agenda& operator=(const Agenda&) = delete;

  void after(const sc_core::sc_time& delay, std::function<void()> action) {
    actions_.emplace(sc_core::sc_time_stamp() + delay, std::move(action));
    due_.notify(delay);
  }

 private:
  void run_due() {
    while (!actions_.empty() && actions_.begin()->first <= sc_core::sc_time_stamp())
      actions_.extract(actions_.begin()).mapped()();
    if (!actions_.empty()) due_.notify(actions_.begin()->first - sc_core::sc_time_stamp());
  }

  std::multimap<sc_core::sc_time, std::function<void()>> actions_;
  sc_core::sc_event due_;
};

/// Up to `longest`, and often none, since that is where races are.
inline sc_core::sc_time random_time(std::mt19937_64& random, const sc_core::sc_time& longest) {
  return random() % 3 == 0 ? sc_core::SC_ZERO_TIME
                           : sc_core::sc_time::from_value(random() % (longest.value() + 1));
}

}  // namespace gputlm

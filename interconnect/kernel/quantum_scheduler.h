#pragma once

#include <chrono>
#include <exception>
#include <functional>
#include <memory>
#include <systemc>
#include <vector>

#include "interconnect/kernel/clock.h"

namespace gputlm {

class ThreadTeam;

/// The one SystemC process of clocks that run ahead in quanta, such as those of GPUs and switches.
///
/// A quantum is *concurrent* if at least two clocks are due in it and all clocks are isolated.
/// It then has three steps, whose results do not depend on the threads that run the first:
///  1. Each clock runs until the quantum ends or Clock::suspend_quantum is called.
///  2. The actions of Clock::run_before_resumption run.
///  3. For each clock, the actions of Clock::run_serially run, and then any suspended ticks.
/// Steps 2 and 3, and all other quanta, run on the SystemC thread in the order of add_clock.
class QuantumScheduler : public sc_core::sc_module {
 public:
  /// `quantum` is as for Clock::run_ahead. `threads` may be null.
  QuantumScheduler(const sc_core::sc_module_name& name, Cycles quantum,
                   std::shared_ptr<ThreadTeam> threads);

  /// All clocks must have the same frequency. `is_isolated` is called before each quantum, and
  /// returns false if the clock's units may access state outside the clock without suspending it.
  void add_clock(Clock& clock, std::function<bool()> is_isolated = nullptr);
  /// Keeps step 1 on the SystemC thread, for a hook that is not thread-safe. It changes no result.
  void disable_threads() { threads_.reset(); }

 private:
  using Duration = std::chrono::steady_clock::duration;
  /// If the clocks together take less host time than this, a round on threads does not pay.
  static constexpr std::chrono::microseconds kMinThreadedDuration{4};

  struct alignas(64) Domain {
    Clock* clock;
    std::function<bool()> is_isolated;
    unsigned thread_index;                          // Of the thread that should run it.
    Duration last_duration = kMinThreadedDuration;  // Of step 1, in host time.
    std::exception_ptr exception{};
  };

  void run_quantum();
  void run_concurrently(Cycles end);
  void complete_concurrent_quantum(Cycles end);
  void run_domain(Domain& domain, Cycles end) const noexcept;
  bool should_use_threads() const;

  Cycles quantum_;
  std::shared_ptr<ThreadTeam> threads_;
  sc_core::sc_event quantum_event_;
  std::vector<Domain> domains_;
  std::vector<Domain*> due_domains_;  // In the current quantum.
  std::vector<Domain*> jobs_;         // The same, by thread_index.
};

}  // namespace gputlm

#include "interconnect/kernel/quantum_scheduler.h"

#include <algorithm>
#include <utility>

#include "interconnect/kernel/process.h"
#include "modules/common/os/thread_team.h"

namespace gputlm {
namespace {

void run_and_clear_actions(std::vector<std::function<void()>>& actions) {
  for (const std::function<void()>& action : actions) action();
  actions.clear();
}

}  // namespace

QuantumScheduler::QuantumScheduler(const sc_core::sc_module_name& name, Cycles quantum,
                                   std::shared_ptr<ThreadTeam> threads)
    : sc_module(name), quantum_(quantum), threads_(std::move(threads)) {
  if (threads_ && threads_->get_thread_count() == 1) disable_threads();
  spawn_method("run_quantum", quantum_event_, [this] { run_quantum(); });
}

void QuantumScheduler::add_clock(Clock& clock, std::function<bool()> is_isolated) {
  clock.run_ahead(quantum_);
  if (clock.quantum_ == 1) return;  // It follows SystemC's time, in its own process.
  clock.wake_event_ = &quantum_event_;
  if (clock.first_due_ != kNever) {
    clock.edge_event_.cancel();
    clock.notify_for(clock.first_due_);
  }
  const unsigned thread_index = threads_ ? domains_.size() % threads_->get_thread_count() : 0;
  domains_.push_back({&clock, std::move(is_isolated), thread_index});
}

void QuantumScheduler::run_quantum() {
  const Cycles end =
      round_up(domains_.front().clock->cycle_after(sc_core::SC_ZERO_TIME) + 1, quantum_);
  due_domains_.clear();
  for (Domain& domain : domains_) {
    if (domain.clock->first_due_ < end) due_domains_.push_back(&domain);
  }
  // Clocks that are not due count too, since whether one is due can depend on its window size.
  const auto is_isolated = [](const Domain& domain) {
    return !domain.is_isolated || domain.is_isolated();
  };
  if (due_domains_.size() > 1 && std::all_of(domains_.begin(), domains_.end(), is_isolated)) {
    run_concurrently(end);
    complete_concurrent_quantum(end);
  } else {
    for (Domain& domain : domains_) domain.clock->is_quantum_pending_ = true;
    for (Domain& domain : domains_) domain.clock->run_until(end);
  }
  // The event has kept only the earliest notification, which may have been another clock's.
  const auto is_earlier = [](const Domain& a, const Domain& b) {
    return a.clock->first_due_ < b.clock->first_due_;
  };
  Clock& next = *std::min_element(domains_.begin(), domains_.end(), is_earlier)->clock;
  quantum_event_.cancel();
  if (next.first_due_ != kNever) next.notify_for(next.first_due_);
}

void QuantumScheduler::run_concurrently(Cycles end) {
  for (Domain* domain : due_domains_) domain->clock->is_concurrent_ = true;
  if (should_use_threads()) {
    jobs_ = due_domains_;
    std::sort(jobs_.begin(), jobs_.end(), [](const Domain* a, const Domain* b) {
      return std::pair(a->thread_index, a) < std::pair(b->thread_index, b);
    });
    threads_->run(jobs_.size(), [this, end](unsigned index) { run_domain(*jobs_[index], end); });
  } else {
    for (Domain* domain : due_domains_) run_domain(*domain, end);
  }
  for (Domain* domain : due_domains_) domain->clock->is_concurrent_ = false;
}

/// After an exception no clock resumes, but the deferred actions still deliver what was completed.
void QuantumScheduler::complete_concurrent_quantum(Cycles end) {
  std::exception_ptr exception;
  for (Domain* domain : due_domains_) {
    run_and_clear_actions(domain->clock->priority_actions_);
    if (!exception) exception = domain->exception;
  }
  for (Domain* domain : due_domains_) {
    run_and_clear_actions(domain->clock->deferred_actions_);
    if (exception || !domain->clock->is_suspended_) continue;
    try {
      domain->clock->run_until(end);
    } catch (...) {
      exception = std::current_exception();
    }
  }
  if (exception) std::rethrow_exception(exception);
}

void QuantumScheduler::run_domain(Domain& domain, Cycles end) const noexcept {
  using HostClock = std::chrono::steady_clock;
  const HostClock::time_point start = threads_ ? HostClock::now() : HostClock::time_point();
  try {
    domain.clock->run_until(end);
  } catch (...) {
    domain.exception = std::current_exception();
  }
  if (threads_) domain.last_duration = HostClock::now() - start;
}

/// If one clock has more than three quarters of the work, its units make better use of the threads.
bool QuantumScheduler::should_use_threads() const {
  if (!threads_) return false;
  Duration total{};
  Duration longest{};
  for (const Domain* domain : due_domains_) {
    if (domain->clock->needs_kernel_thread_) return false;
    total += domain->last_duration;
    longest = std::max(longest, domain->last_duration);
  }
  return total >= kMinThreadedDuration && 4 * longest <= 3 * total;
}

}  // namespace gputlm

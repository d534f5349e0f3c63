#include "platforms/runtime/session/termination.h"

#include <unistd.h>

#include <atomic>
#include <csignal>
#include <ctime>
#include <systemc>

namespace gputlm::termination {
namespace {

/// A turn of a large system takes seconds, so it gets this long while simulated time advances. A
/// call in which simulated time stands still, such as a functional memset, gets one second.
constexpr int kTurnTimeoutSeconds = 4;
constexpr int kReportTimeoutSeconds = 30;

std::atomic<int> simulating_thread_count = 0;
std::atomic<int> pending_signal = 0;
std::atomic<int> remaining_seconds = kTurnTimeoutSeconds;
std::atomic<bool> is_reporting = false;
std::atomic<std::uint64_t> last_simulated_time = 0;
pid_t owner_process = 0;
/// Each raises the signal for which it was made, so no other signal is taken from the program.
timer_t interrupt_timer{};
timer_t terminate_timer{};

timer_t& get_timer(int signal) { return signal == SIGINT ? interrupt_timer : terminate_timer; }

bool has_simulated_time_advanced() {
  const std::uint64_t time = sc_core::sc_time_stamp().value();
  return last_simulated_time.exchange(time) != time;
}

void handle_signal(int signal, siginfo_t* info, void* /*context*/) {
  // A child of fork inherits the count, but neither the threads nor the timers.
  if (simulating_thread_count == 0 || getpid() != owner_process) return terminate_by_signal(signal);
  if (info->si_code == SI_TIMER) {
    if (--remaining_seconds <= 0 || !(is_reporting || has_simulated_time_advanced()))
      terminate_by_signal(signal);
  } else if (int none = 0; pending_signal.compare_exchange_strong(none, signal)) {
    has_simulated_time_advanced();
    const itimerspec every_second{{1, 0}, {1, 0}};
    timer_settime(get_timer(signal), 0, &every_second, nullptr);
  }
}

}  // namespace

void install_handlers() {
  owner_process = getpid();
  for (const int signal : {SIGINT, SIGTERM}) {
    struct sigaction action {};
    sigevent event{};
    event.sigev_notify = SIGEV_SIGNAL;
    event.sigev_signo = signal;
    if (sigaction(signal, nullptr, &action) != 0 || action.sa_handler != SIG_DFL ||
        timer_create(CLOCK_MONOTONIC, &event, &get_timer(signal)) != 0)
      continue;
    action.sa_sigaction = handle_signal;
    action.sa_flags = SA_SIGINFO | SA_RESTART;
    sigaction(signal, &action, nullptr);
  }
}

void add_simulating_threads(int delta) { simulating_thread_count += delta; }

int get_simulating_thread_count() { return simulating_thread_count; }

int get_pending_signal() { return pending_signal; }

void extend_timeout() {
  if (!is_reporting.exchange(true)) remaining_seconds = kReportTimeoutSeconds;
}

void terminate_by_signal(int signal) {
  std::signal(signal, SIG_DFL);
  // The calling thread may block the signal, so it is sent to the process too.
  std::raise(signal);
  kill(getpid(), signal);
}

}  // namespace gputlm::termination

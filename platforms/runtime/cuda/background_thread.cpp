#include "platforms/runtime/cuda/background_thread.h"

#include <algorithm>
#include <chrono>
#include <ctime>
#include <filesystem>
#include <fstream>
#include <string>
#include <thread>
#include <utility>

#include "modules/common/os/thread_team.h"

namespace gputlm::cuda {
namespace {

constexpr std::chrono::milliseconds kCheckInterval{50};
constexpr std::clock_t kIntervalTicks = CLOCKS_PER_SEC * kCheckInterval.count() / 1000;
/// The program is idle after so many consecutive intervals asleep, or after so long asleep or
/// computing. Time in which it waits for a core does not count, so the host's load changes no
/// result.
constexpr unsigned kIdleSleepIntervals = 2;
constexpr std::clock_t kIdleTicks = 2 * CLOCKS_PER_SEC;
/// A program that uses more CPU time than this in an interval is not asleep.
constexpr std::clock_t kMaxSleepCpuTicks = kIntervalTicks / 10;

thread_local bool is_background_thread = false;

/// The state letter of each thread, as in proc(5), except the workers that simulate SMs.
std::string get_thread_states() {
  std::string states;
  std::error_code ignored;
  for (const auto& task : std::filesystem::directory_iterator("/proc/self/task", ignored)) {
    std::string status;
    std::getline(std::ifstream(task.path() / "stat"), status);
    // The line starts with "ID (NAME) STATE".
    const std::size_t name_begin = status.find('(') + 1;
    const std::size_t name_end = status.rfind(") ");
    if (name_end != std::string::npos &&
        status.compare(name_begin, name_end - name_begin, ThreadTeam::kThreadName) != 0)
      states += status[name_end + 2];
  }
  return states;
}

/// Whether a thread besides the caller is running, or waits for a core or for the disk.
bool is_other_thread_runnable() {
  const std::string states = get_thread_states();
  return std::count_if(states.begin(), states.end(),
                       [](char state) { return state == 'R' || state == 'D'; }) > 1;
}

}  // namespace

BackgroundThread::CallGuard::CallGuard(BackgroundThread& thread) : thread_(thread) {
  if (!is_background_thread) ++thread_.started_call_count_;
}

BackgroundThread::CallGuard::~CallGuard() {
  if (!is_background_thread) ++thread_.finished_call_count_;
}

BackgroundThread::BackgroundThread(Simulate simulate) : simulate_(std::move(simulate)) {}

void BackgroundThread::start() {
  if (!std::exchange(is_started_, true)) std::thread([this] { run(); }).detach();
}

bool BackgroundThread::has_other_program_threads() const {
  return get_thread_states().size() > (is_started_ ? 2U : 1U);
}

void BackgroundThread::run() const {
  is_background_thread = true;
  while (true) {
    // This fails at once if a call is in progress, and otherwise when the next one starts.
    const std::uint64_t call_count = finished_call_count_;
    const auto is_program_idle = [&] { return started_call_count_ == call_count; };
    unsigned sleep_interval_count = 0;
    for (std::clock_t idle_ticks = 0;;) {
      const std::clock_t start_ticks = std::clock();
      std::this_thread::sleep_for(kCheckInterval);
      if (!is_program_idle()) break;
      const std::clock_t cpu_ticks = std::clock() - start_ticks;
      const bool is_runnable = is_other_thread_runnable();
      idle_ticks += is_runnable ? std::min(cpu_ticks, kIntervalTicks) : kIntervalTicks;
      sleep_interval_count =
          !is_runnable && cpu_ticks < kMaxSleepCpuTicks ? sleep_interval_count + 1 : 0;
      if (sleep_interval_count >= kIdleSleepIntervals || idle_ticks >= kIdleTicks)
        simulate_(is_program_idle);
    }
  }
}

}  // namespace gputlm::cuda

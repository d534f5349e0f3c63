#pragma once

#include <atomic>
#include <chrono>
#include <exception>
#include <functional>
#include <memory>
#include <string>
#include <thread>

namespace gputlm {

class CounterTotals;
class Driver;
class LaunchSelector;
class Observers;
class Platform;
class ProgressLine;
class Tracers;
struct RunOptions;

/// A whole run as the owner of a process: the system, its progress line and its reports.
/// There can be only one. Its platform is destroyed only in a run with plugins; otherwise that
/// would just delay the exit.
class Session {
 public:
  static Session& begin(const RunOptions& options);

  Driver& driver();
  const RunOptions& options() const { return *options_; }
  const Platform& platform() const {
    if (is_shut_down_) block_until_exit();
    return *platform_;
  }
  const CounterTotals& get_counters(unsigned gpu) const;
  /// For cudaProfilerStart and cudaProfilerStop; see RunOptions::uses_profiler_api.
  void set_profiler_started(bool is_started);

  /// While one exists, SIGINT and SIGTERM wait a limited time for the simulation to pause, so that
  /// the run can be reported first. A program that handles them itself keeps its handlers.
  class Simulating {
   public:
    Simulating();
    Simulating(const Simulating&) = delete;
    Simulating& operator=(const Simulating&) = delete;
    ~Simulating();
  };
  /// Optional; called between turns of the simulation.
  std::function<void()> on_turn;

  /// Prints the summary and closes the journal. Unless `partial`, it first waits for the GPU.
  /// With plugins, it then calls end_of_simulation and destroys the platform.
  void finish(bool partial);

 private:
  friend int report_error(const std::exception& error);

  explicit Session(const RunOptions& options);
  ~Session();
  void handle_turn(bool shows_progress);
  void end_if_signalled();
  void write_results(bool partial);
  void require_written_outputs();
  void shut_down_plugins();
  /// For a thread that needs the platform after it has been destroyed.
  [[noreturn]] void block_until_exit() const;
  void append_to_journal(const std::string& lines) const;

  std::chrono::steady_clock::time_point began_ = std::chrono::steady_clock::now();
  std::unique_ptr<const RunOptions> options_;
  std::unique_ptr<Platform> platform_;
  std::unique_ptr<LaunchSelector> launch_selector_;
  unsigned earlier_process_count_;
  std::unique_ptr<Observers> observers_;
  std::unique_ptr<Tracers> tracers_;
  std::unique_ptr<ProgressLine> progress_;
  std::chrono::steady_clock::time_point next_journal_check_ = began_;
  bool finished_ = false;
  std::thread::id shutdown_thread_;
  std::atomic<bool> is_shut_down_ = false;
};

/// Prints the message, and returns the exit status for this kind of error.
int report_error(const std::exception& error);

}  // namespace gputlm

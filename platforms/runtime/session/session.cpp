#include "platforms/runtime/session/session.h"

#include <fmt/core.h>
#include <malloc.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <cstring>
#include <utility>

#include "modules/common/os/files.h"
#include "modules/common/os/output_file.h"
#include "modules/common/os/thread_team.h"
#include "modules/host/host.h"
#include "modules/sampling/copy_sampler.h"
#include "platforms/gpu/gpu.h"
#include "platforms/runtime/driver/driver.h"
#include "platforms/runtime/session/launch_selector.h"
#include "platforms/runtime/session/plugin_lifetime.h"
#include "platforms/runtime/session/run_options.h"
#include "platforms/runtime/session/termination.h"
#include "platforms/system/observers.h"
#include "platforms/system/platform.h"
#include "platforms/tools/report/journal.h"
#include "platforms/tools/report/progress_line.h"
#include "platforms/tools/report/run_facts.h"
#include "platforms/tools/report/summary.h"
#include "platforms/tools/report/tracers.h"

namespace gputlm {
namespace {

Session* the_session = nullptr;

constexpr std::chrono::milliseconds kJournalCheckInterval{250};

/// That saves a tenth of the time, in page faults and misses of the host's TLB.
void put_heap_on_huge_pages() {
  constexpr int kRoom = 256 * kMiB;
  constexpr int kDefaultPad = 128 * kKiB;
  constexpr int kLargestFromHeap = 32 * kMiB;
  mallopt(M_MMAP_THRESHOLD, kLargestFromHeap);
  mallopt(M_TRIM_THRESHOLD, 2 * kRoom);
  mallopt(M_TOP_PAD, kRoom);
  auto* const first = static_cast<char*>(sbrk(0));
  void* volatile const growth = std::malloc(kLargestFromHeap / 2);
  std::free(growth);
  mallopt(M_TOP_PAD, kDefaultPad);
  madvise(first, static_cast<char*>(sbrk(0)) - first, MADV_HUGEPAGE);
}

RunOptions add_thread_team(RunOptions options) {
  if (options.threads > 1) options.gpu.threads = std::make_shared<ThreadTeam>(options.threads);
  return options;
}

RunOptions add_copy_sampler(RunOptions options) {
  if (options.timing != Timing::kAll && options.gpu.mode == Mode::kTimed)
    options.gpu.copy_sampler = std::make_shared<CopySampler>(options.config.l2.size);
  return options;
}

/// The number of processes that have used the journal, where an output depends on that.
unsigned count_earlier_processes(const RunOptions& options) {
  if (!options.tracing.timeline && options.observation.transactions.empty() &&
      options.observation.waveform.empty())
    return 0;
  // Other processes may be appending; read_file stops at the size that it finds.
  return options.journal.empty()
             ? 0
             : journal_lines(read_file(options.journal, ~Bytes{0}), "opening").size();
}

/// If standard error is closed, full or a broken pipe, it neither throws nor raises SIGPIPE, whose
/// disposition belongs to the program.
void print_to_standard_error(const std::string& text) {
  sigset_t sigpipe{};
  sigset_t previous_mask{};
  sigaddset(&sigpipe, SIGPIPE);
  pthread_sigmask(SIG_BLOCK, &sigpipe, &previous_mask);
  if (const timespec no_wait{}; std::fputs(text.c_str(), stderr) < 0 && errno == EPIPE)
    sigtimedwait(&sigpipe, nullptr, &no_wait);
  pthread_sigmask(SIG_SETMASK, &previous_mask, nullptr);
}

void print_error(const std::exception& error) {
  std::fflush(stdout);
  const bool out_of_memory = dynamic_cast<const std::bad_alloc*>(&error) != nullptr;
  print_to_standard_error(fmt::format(
      "gputlm: error: {}\n", out_of_memory ? "this machine is out of memory" : error.what()));
}

/// For cleanup after a failure or a signal, whose exit status a second error must not replace.
void run_and_print_errors(const std::function<void()>& action) {
  try {
    action();
  } catch (const std::exception& error) {
    print_error(error);
  }
}

}  // namespace

Session& Session::begin(const RunOptions& options) {
  put_heap_on_huge_pages();
  // Standard output belongs to the program.
  setenv("SC_COPYRIGHT_MESSAGE", "DISABLE", 1);
  return *(the_session = new Session(options));
}

Session::Session(const RunOptions& options)
    : options_(std::make_unique<RunOptions>(add_copy_sampler(add_thread_team(options)))),
      platform_(Platform::make(options_->config, options_->gpu)),
      launch_selector_(std::make_unique<LaunchSelector>(*options_, *platform_->parts.driver)),
      earlier_process_count_(count_earlier_processes(options)),
      observers_(std::make_unique<Observers>(options.observation, earlier_process_count_ == 0)),
      tracers_(std::make_unique<Tracers>(options.tracing, *platform_, earlier_process_count_)),
      progress_(std::make_unique<ProgressLine>()) {
  append_to_journal(kJournalOpening);
  for (Gpu* gpu : platform_->parts.gpus) {
    gpu->on_kernel = [this, gpu](const KernelRecord& record) {
      progress_->erase();  // Before the program can print anything after the kernel.
      LaunchRanges& ranges = launch_selector_->get_launch_ranges();
      ranges.add_record(*gpu, record);
      if (options_->journals_kernels)
        append_to_journal(
            journal_entry(*gpu, record, options_->gpu.mode, ranges.get_path(*gpu, record)));
    };
  }
  Streams::Hooks& hooks = driver().streams.hooks;
  hooks.max_cycles = options.max_cycles;
  hooks.on_turn = [this, shows_progress = ProgressLine::is_possible()] {
    handle_turn(shows_progress);
  };
  termination::install_handlers();
}

Session::~Session() = default;

Driver& Session::driver() { return *platform().parts.driver; }

const CounterTotals& Session::get_counters(unsigned gpu) const {
  return platform().parts.gpus.at(gpu)->counters();
}

void Session::handle_turn(bool shows_progress) {
  end_if_signalled();
  require_written_outputs();
  if (const auto now = std::chrono::steady_clock::now(); now >= next_journal_check_) {
    next_journal_check_ = now + kJournalCheckInterval;
    append_to_journal("");  // This fails once `gputlm run` has exited.
  }
  if (shows_progress) progress_->update(platform_->parts.gpus);
  if (on_turn) on_turn();
  if (is_shut_down_) block_until_exit();  // Another thread has called exit() meanwhile.
}

void Session::set_profiler_started(bool is_started) {
  launch_selector_->set_profiler_started(is_started);
}

Session::Simulating::Simulating() { termination::add_simulating_threads(1); }

Session::Simulating::~Simulating() {
  if (the_session != nullptr) the_session->end_if_signalled();
  termination::add_simulating_threads(-1);
}

void Session::end_if_signalled() {
  const int signal = termination::get_pending_signal();
  if (signal == 0) return;
  termination::extend_timeout();
  run_and_print_errors([this] { write_results(true); });
  if (termination::get_simulating_thread_count() <= 1)
    run_and_print_errors([this] { shut_down_plugins(); });
  termination::terminate_by_signal(signal);
}

void Session::append_to_journal(const std::string& lines) const {
  if (options_->journal.empty()) return;
  // No descriptor is kept, since the program may close it and reuse its number.
  if (const int error = append_to_file(options_->journal, lines)) {
    throw SimulationError(error == ENOENT
                              ? "the simulation stops, since its gputlm command has exited"
                              : fmt::format("cannot write the statistics to '{}': {}",
                                            options_->journal.string(), std::strerror(error)));
  }
}

void Session::require_written_outputs() {
  const std::string message = observers_->take_write_error();
  if (message.empty()) return;
  append_to_journal(kJournalWriteError);
  throw SimulationError(message);
}

void Session::finish(bool partial) {
  if (!partial && !finished_) driver().streams.synchronize();
  write_results(partial);
  shut_down_plugins();
}

void Session::shut_down_plugins() {
  if (options_->plugins.empty() || is_shut_down_) return;
  if (std::exchange(shutdown_thread_, std::this_thread::get_id()) == std::thread::id())
    end_simulation();
  is_shut_down_ = true;
  platform_.reset();
  run_plugin_destructors();
  std::fflush(nullptr);
}

void Session::block_until_exit() const {
  if (shutdown_thread_ == std::this_thread::get_id())
    throw SimulationError("the GPU is used after the end of the simulation");
  while (true) pause();
}

void Session::write_results(bool partial) {
  if (std::exchange(finished_, true)) return;
  bool any_kernel = false;
  for (Gpu* gpu : platform_->parts.gpus) {
    gpu->close_records();
    any_kernel |= !gpu->records().empty();
    for (const KernelRecord& record : gpu->records()) partial |= record.partial;
  }
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  const RunFacts facts{
      options_->gpu,
      Host::now(),
      std::chrono::duration<double>(std::chrono::steady_clock::now() - began_).count(),
      static_cast<Bytes>(usage.ru_maxrss) * kKiB,
      partial,
      options_->gpu.threads ? options_->gpu.threads->get_worker_job_count() : 0,
      options_->gpu.copy_sampler ? options_->gpu.copy_sampler->get_untimed_bytes() : 0,
      launch_selector_->get_launch_ranges()};
  // A run that ends at its first mistake has nothing to sum up.
  const bool has_results = !partial || any_kernel;
  std::string summary = has_results ? summary_text(*platform_, facts) : "";
  if (options_->timing == Timing::kSampleOnly)
    summary +=
        "gputlm: blocks may have been skipped, so the program's results are not to be trusted\n";
  if (!partial) summary += launch_selector_->format_warnings();
  append_to_journal(journal_closing(*platform_, facts) +
                    (has_results ? tracers_->finish(facts) : ""));
  // The journal is closed first, since flushing the program's output can raise SIGPIPE.
  progress_->erase();
  std::fflush(stdout);
  print_to_standard_error(summary);
  try {
    if (!partial) observers_->require_every_response(Host::spend);
  } catch (const std::exception&) {
    observers_->close();  // The files show the violation.
    throw;
  }
  observers_->close();
  require_written_outputs();
}

int report_error(const std::exception& error) {
  if (the_session != nullptr) {
    the_session->end_if_signalled();  // The signal may have caused the error, by ending a tool.
    run_and_print_errors([] { the_session->write_results(true); });
  }
  print_error(error);
  if (the_session != nullptr && termination::get_simulating_thread_count() == 0)
    run_and_print_errors([] { the_session->shut_down_plugins(); });
  return dynamic_cast<const InputError*>(&error) != nullptr ? 2 : 3;
}

}  // namespace gputlm

// How the threads of a CUDA program share the simulation.
#include <gmock/gmock.h>

#include <future>
#include <thread>

#include "modules/isa/state/fault.h"
#include "platforms/runtime/cuda/background_thread.h"
#include "platforms/runtime/cuda/callback_runner.h"
#include "platforms/runtime/cuda/deadlock_timeout.h"

namespace gputlm::cuda {
namespace {

using namespace std::chrono_literals;

TEST(ApiLock, YieldsOnlyToAWaitingThread) {
  ApiLock lock;
  lock.lock();
  lock.yield_to_waiting_thread();
  EXPECT_EQ(lock.get_acquisition_count(), 1);
  bool has_other_run = false;
  std::thread other([&] {
    const std::lock_guard guard(lock);
    has_other_run = true;
  });
  while (!has_other_run) lock.yield_to_waiting_thread();
  EXPECT_EQ(lock.get_acquisition_count(), 3);
  lock.unlock();
  other.join();
}

TEST(CallbackRunner, RunsACallbackOnItsOwnThreadWithTheLockReleased) {
  ApiLock lock;
  CallbackRunner runner(lock, [] { return Status::kAssert; });
  Status received = Status::kSuccess;
  const std::function<bool()> poll = runner.make_poll_function([&](Status status) {
    const std::lock_guard guard(lock);
    EXPECT_TRUE(CallbackRunner::is_in_callback());
    EXPECT_TRUE(runner.is_any_running());
    received = status;
  });
  for (bool is_finished = false; !is_finished;) {
    const std::lock_guard guard(lock);
    is_finished = poll();
  }
  EXPECT_EQ(received, Status::kAssert);
  EXPECT_FALSE(runner.is_any_running());
  EXPECT_FALSE(CallbackRunner::is_in_callback());
}

TEST(BackgroundThread, SimulatesUntilTheProgramMakesACall) {
  // The thread outlives the test, and so must all that it uses.
  static auto& idle_states = *new std::promise<std::pair<bool, bool>>;
  static BackgroundThread& thread = *new BackgroundThread([](FunctionRef<bool()> is_program_idle) {
    const BackgroundThread::CallGuard own_call(thread);
    const bool is_idle_before_call = is_program_idle();
    std::thread([] { const BackgroundThread::CallGuard program_call(thread); }).join();
    idle_states.set_value({is_idle_before_call, is_program_idle()});
    while (true) std::this_thread::sleep_for(1h);
  });
  thread.start();
  thread.start();
  EXPECT_EQ(idle_states.get_future().get(), std::pair(true, false));
  EXPECT_FALSE(thread.has_other_program_threads());
  std::thread([] { EXPECT_TRUE(thread.has_other_program_threads()); }).join();
}

// It would otherwise advance simulated time by an amount that depends on the host's speed.
TEST(BackgroundThread, DoesNotSimulateDuringALongApiCall) {
  static auto& simulated = *new std::promise<void>;
  static auto& thread = *new BackgroundThread([](FunctionRef<bool()> /*is_program_idle*/) {
    simulated.set_value();
    while (true) std::this_thread::sleep_for(1h);
  });
  const std::future<void> has_simulated = simulated.get_future();
  {
    const BackgroundThread::CallGuard call(thread);
    thread.start();
    EXPECT_EQ(has_simulated.wait_for(500ms), std::future_status::timeout);
  }
  has_simulated.wait();
}

class DeadlockTimeoutTest : public testing::Test {
 protected:
  DeadlockTimeout make_timeout(GpuIndex gpu_count) {
    return {gpu_count,
            {[this] { return now; }, [this] { return is_callback_running; },
             [this] { return has_other_threads; }, [] { return "deadlock"; }}};
  }
  /// The seconds for which a blocking call waits, if it checks every 5 seconds.
  unsigned measure_blocking_wait(DeadlockTimeout timeout) {
    unsigned seconds = 0;
    for (; timeout.extend_blocking_wait(); now += 5s) seconds += 5;
    return seconds;
  }
  static void query(DeadlockTimeout& timeout, unsigned count) {
    for (unsigned i = 0; i < count; ++i) timeout.record_unfinished_query();
  }

  DeadlockTimeout::TimePoint now{1h};
  bool is_callback_running = false;
  bool has_other_threads = true;
};

TEST_F(DeadlockTimeoutTest, ABlockingCallWaitsOnlyForOtherThreadsAndCallbacks) {
  EXPECT_EQ(measure_blocking_wait(make_timeout(1)), 5);
  EXPECT_EQ(measure_blocking_wait(make_timeout(2)), 600);
  has_other_threads = false;
  EXPECT_EQ(measure_blocking_wait(make_timeout(2)), 0);
  is_callback_running = true;
  EXPECT_TRUE(make_timeout(1).extend_blocking_wait());
}

TEST_F(DeadlockTimeoutTest, PollingNeedsBothTimeAndQueriesSinceTheLastSubmission) {
  DeadlockTimeout timeout = make_timeout(1);
  EXPECT_NO_THROW(query(timeout, 1000));
  timeout.record_submission();
  query(timeout, 32);  // The first check.
  now += DeadlockTimeout::kTimeout;
  EXPECT_NO_THROW(query(timeout, DeadlockTimeout::kMinStalledQueries - 1));
  EXPECT_THROW(query(timeout, 32), isa::Fault);
}

}  // namespace
}  // namespace gputlm::cuda

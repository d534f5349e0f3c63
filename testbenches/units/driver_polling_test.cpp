// What the driver polls while simulated time passes: host calls, and the GPUs' side bands.
#include <gmock/gmock.h>

#include <utility>

#include "modules/isa/execution/system_calls.h"
#include "platforms/runtime/driver/gpu_monitor.h"
#include "platforms/runtime/driver/host_call_queue.h"

namespace gputlm {
namespace {

using testing::ElementsAre;

class HostCallQueueTest : public testing::Test {
 protected:
  /// Adds a call that is due at `due_signal_count`, and finishes on its `attempt_count`th run.
  void add_call(char name, QueueId stream, std::uint64_t due_signal_count, int attempt_count = 1) {
    queue.add(
        stream, [=] { return signal_count >= due_signal_count; },
        [=]() mutable {
          log += name;
          return --attempt_count == 0;
        });
  }
  std::string run_at(std::uint64_t count) {
    signal_count = count;
    queue.run_due_calls();
    return std::exchange(log, {});
  }

  std::uint64_t signal_count = 0;
  HostCallQueue queue{[this] { return signal_count; }};
  std::string log;
};

TEST_F(HostCallQueueTest, RunsDueCallsInSubmissionOrder) {
  add_call('a', 2, 1);
  add_call('b', 1, 1);
  add_call('c', 1, 2);
  add_call('d', 1, 1);
  add_call('e', 2, 1);
  EXPECT_EQ(run_at(1), "abe");
  EXPECT_EQ(run_at(2), "cd");
  EXPECT_TRUE(queue.is_empty());
}

TEST_F(HostCallQueueTest, RetriesAnUnfinishedCallOncePerPoll) {
  add_call('a', 1, 1, 2);
  EXPECT_EQ(run_at(1), "a");
  EXPECT_FALSE(queue.is_empty());
  EXPECT_EQ(run_at(1), "a");
  EXPECT_EQ(run_at(1), "");
}

struct FakeGpu : SideBand, isa::UntimedMemory::Backing {
  std::deque<isa::Kernel>& kernels() override { return kernel_table; }
  isa::SystemCalls& system_calls() override { return calls; }
  const std::optional<isa::Fault>& fault() const override { return current_fault; }
  void abort(const isa::Fault& cause) override { current_fault = cause; }
  bool read_untimed(Address /*address*/, Byte* /*bytes*/, Bytes /*size*/) override { return false; }
  std::vector<Address> take_page_faults() override { return std::exchange(page_faults, {}); }
  std::optional<std::string> detect_deadlock() override { return stall_report; }
  bool has_lost_ring() const override { return false; }
  Byte* direct(Address /*address*/) override { return nullptr; }
  void transfer(bool /*writes*/, Address /*address*/, Byte* /*bytes*/, Bytes /*size*/) override {}

  PageTable page_table;
  isa::UntimedMemory memory{page_table, *this};
  isa::SystemCalls calls{memory};
  std::deque<isa::Kernel> kernel_table;
  std::optional<isa::Fault> current_fault;
  std::vector<Address> page_faults;
  std::optional<std::string> stall_report;
};

class GpuMonitorTest : public testing::Test {
 protected:
  void poll() {
    monitor.poll([this](GpuIndex gpu, const std::vector<Address>& pages) {
      for (const Address page : pages) page_faults.emplace_back(gpu, page);
    });
  }

  FakeGpu first;
  FakeGpu second;
  GpuMonitor monitor{{&first, &second}};
  std::vector<std::pair<GpuIndex, Address>> page_faults;
};

TEST_F(GpuMonitorTest, TheFirstFaultAbortsEveryGpu) {
  second.page_faults = {0x1000};
  second.current_fault.emplace(isa::Fault::kTrap, "trap");
  poll();
  poll();
  EXPECT_EQ(monitor.get_faulted_gpu(), 1);
  EXPECT_EQ(first.current_fault.value().kind, isa::Fault::kTrap);
  EXPECT_THAT(page_faults, ElementsAre(testing::Pair(1, 0x1000)));
}

TEST_F(GpuMonitorTest, AFatalFaultFlushesTheOutputAndThrows) {
  second.calls.output = "printed";
  poll();
  EXPECT_EQ(second.calls.output, "printed");
  first.current_fault.emplace(isa::Fault::kDeadlock, "deadlock");
  testing::internal::CaptureStdout();
  EXPECT_THROW(poll(), isa::Fault);
  EXPECT_EQ(testing::internal::GetCapturedStdout(), "printed");
}

TEST_F(GpuMonitorTest, ADeadlockNeedsAllGpusStalledAndAWaitingWarp) {
  second.stall_report = " warp 3";
  EXPECT_EQ(monitor.find_deadlock(), std::nullopt);
  first.stall_report = "";
  EXPECT_THAT(monitor.find_deadlock().value(), testing::EndsWith("\non device 1: warp 3"));
  second.stall_report = "";
  EXPECT_EQ(monitor.find_deadlock(), std::nullopt);
}

}  // namespace
}  // namespace gputlm

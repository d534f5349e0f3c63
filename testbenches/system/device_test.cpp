// Each promise of doc/device.md.
#include <fmt/core.h>

#include "testbenches/support/device_bench.h"

namespace gputlm::test {
namespace {

using Side = CopyMessage::Side;
using sc_core::SC_NS;
using sc_core::SC_US;

constexpr const char* kStoreIndex = "add.u32 %r0, %i, 1; st.global.u32 [%own], %r0;";
// The values of the error register.
constexpr std::uint64_t kIllegalAddress = 1, kBusError = 8, kBadCommand = 9;

template <typename Bench>
void expect_a_kernel_to_run(Bench& bench) {
  bench.start();
  bench.launch(kStoreIndex, Bench::kData, 4, 64);
  EXPECT_EQ(bench.finish(), 0);
  EXPECT_EQ(bench.read(Bench::kWindow + 255 * sizeof(Word)), 256);
}

struct Device : testing::Test, DeviceBench<> {
  explicit Device(unsigned seed = 1) : DeviceBench("bench", seed) {}

  void reset_and_wait() {
    set(Register::kControl, kControlReset);
    while ((await_interrupt() & kInterruptResetDone) == 0) continue;
    EXPECT_EQ(get(Register::kStatus), 0);
    EXPECT_EQ(get(Register::kError), 0);
  }
  /// After each, a reset must bring the GPU back.
  void expect_errors(const std::vector<std::function<void()>>& attempts, std::uint64_t error,
                     Address near = 0) {
    run([&] {
      for (const auto& attempt : attempts) {
        SCOPED_TRACE(&attempt - attempts.data());
        start();
        attempt();
        ring();
        EXPECT_EQ(await_interrupt(), kInterruptError);
        EXPECT_EQ(get(Register::kError), error);
        EXPECT_LT(get(Register::kErrorAddress) - near, 64 * kKiB);
        reset_and_wait();
        write(kWindow + 255 * sizeof(Word), Word{0});
        expect_a_kernel_to_run(*this);
        reset_and_wait();
      }
    });
  }
};

TEST(DeviceLayout, CommandsHaveTheirDocumentedSizesAndOffsets) {
  EXPECT_THAT((std::vector{sizeof(CommandHeader), sizeof(MapCommand), sizeof(ClaimCommand),
                           sizeof(MapHostCommand), sizeof(ClearFaultCommand), sizeof(CopyCommand),
                           sizeof(LaunchCommand), sizeof(SignalCommand), sizeof(WaitCommand),
                           sizeof(LoadCommand), sizeof(FlushCommand)}),
              testing::ElementsAre(12, 24, 24, 24, 1, 80, 88, 16, 16, 40, 8));
  EXPECT_EQ(offsetof(LaunchCommand, local_memory), 56);
  EXPECT_EQ(offsetof(CopyMessage::Place, physical), 24);
}

TEST_F(Device, RegistersTakeWholeAndHalfAccessesAndRefuseOthers) {
  run([this] {
    EXPECT_EQ(get(Register::kId), kDeviceId);
    EXPECT_EQ(get(Register::kMemorySize), 8 * kMiB);
    write(0x30, Word{7});
    write(0x34, Word{9});
    EXPECT_EQ(get(Register::kRingBase), 0x9'0000'0007);
    std::uint64_t value = 0;
    EXPECT_EQ(access(tlm::TLM_WRITE_COMMAND, 0, &value, 8), tlm::TLM_COMMAND_ERROR_RESPONSE);
    EXPECT_EQ(access(tlm::TLM_READ_COMMAND, 0x30, &value, 2), tlm::TLM_BURST_ERROR_RESPONSE);
    EXPECT_EQ(access(tlm::TLM_READ_COMMAND, 0x100, &value, 8), tlm::TLM_ADDRESS_ERROR_RESPONSE);
    for (const Address beyond : {device.window_size() - 4, device.window_size(), ~Address{7}}) {
      EXPECT_EQ(access(tlm::TLM_READ_COMMAND, beyond, &value, 8), tlm::TLM_ADDRESS_ERROR_RESPONSE)
          << beyond;
    }
  });
}

TEST_F(Device, ABlockingAccessToMemoryAnnotatesItsTimeAndDoesNotWait) {
  run([this] {
    Word value = 5;
    Payload payload;
    prepare(payload, tlm::TLM_WRITE_COMMAND, kWindow + 64, reinterpret_cast<Byte*>(&value), 4);
    sc_core::sc_time delay(1, SC_US);
    cpu->b_transport(payload, delay);
    EXPECT_EQ(sc_core::sc_time_stamp(), sc_core::SC_ZERO_TIME);
    EXPECT_GT(delay, sc_core::sc_time(1, SC_US) + to_sc_time(device.gpu.clock().get_duration(
                                                      device.gpu.config().l2.hit_latency)));
    EXPECT_EQ(read(kWindow + 64), 5);
  });
}

TEST_F(Device, DebugTransportSeesDirtyDataAndTakesNoTime) {
  run([this] {
    expect_a_kernel_to_run(*this);
    const std::uint64_t before = sc_core::sc_time_stamp().value();
    std::vector<Word> words(256);
    Payload payload;
    prepare(payload, tlm::TLM_READ_COMMAND, kWindow, reinterpret_cast<Byte*>(words.data()), 1024);
    EXPECT_EQ(cpu->transport_dbg(payload), 1024);
    EXPECT_EQ(words[200], 201);
    prepare(payload, tlm::TLM_READ_COMMAND, 0, reinterpret_cast<Byte*>(words.data()), 8);
    EXPECT_EQ(cpu->transport_dbg(payload), 8);
    EXPECT_EQ(words[1], kDeviceId >> 32);
    EXPECT_EQ(sc_core::sc_time_stamp().value(), before);
  });
}

TEST_F(Device, DirectPointersAreCoherentWithKernels) {
  const auto direct_word = [this]() -> Word& {
    Payload payload;
    prepare(payload, tlm::TLM_READ_COMMAND, kWindow + 8, nullptr, 4);
    tlm::tlm_dmi dmi;
    if (!cpu->get_direct_mem_ptr(payload, dmi) || !dmi.is_read_write_allowed())
      throw std::runtime_error("no DMI");
    return *reinterpret_cast<Word*>(dmi.get_dmi_ptr() + (kWindow + 8 - dmi.get_start_address()));
  };
  run([&] {
    start();
    for (const Word value : {20, 300}) {
      direct_word() = value;
      invalidations = 0;
      launch("ld.global.u32 %r0, [%own]; add.u32 %r0, %r0, 1; st.global.u32 [%own], %r0;", kData);
      EXPECT_EQ(finish(), 0);
      EXPECT_GT(invalidations, 0);
      EXPECT_THROW(direct_word(), std::runtime_error) << "the L2 has the newer data";
      submit(FlushCommand{1});
      EXPECT_EQ(finish(), 0);
      EXPECT_EQ(direct_word(), value + 1);
    }
  });
}

TEST_F(Device, TheInterruptFollowsStatusAndEnable) {
  run([this] {
    start();
    set(Register::kInterruptEnable, 0);
    submit(SignalCommand{kSignal, 77});
    ring();
    wait(5, SC_US);
    EXPECT_FALSE(interrupt);
    EXPECT_EQ(get(Register::kFetched), get(Register::kDoorbell));
    set(Register::kInterruptEnable, kInterruptSignal);
    EXPECT_EQ(await_interrupt(), kInterruptSignal);
    EXPECT_FALSE(interrupt);
    EXPECT_EQ(host.data()[kSignal], 77);
  });
}

TEST_F(Device, AKernelsFaultStopsWorkUntilItIsCleared) {
  run([this] {
    start();
    launch("st.global.u32 [%data+0x400000], 1;", kData);
    submit(CopyCommand{{{Side::kDevice, kData}, {Side::kPattern, 9}, 4}});
    EXPECT_EQ(finish(), kIllegalAddress);
    EXPECT_EQ(get(Register::kErrorAddress), kData + 0x400000);
    EXPECT_EQ(read(kWindow), 0);
    submit(ClearFaultCommand{});
    launch(kStoreIndex, kData);
    EXPECT_EQ(finish(), 0);
    EXPECT_EQ(read(kWindow), 1);
  });
}

TEST_F(Device, ClearingAFaultAtOnceDoesNotReviveItsKernel) {
  run([this] {
    start();
    launch(fmt::format("setp.eq.u32 %p0, %i, 200; @%p0 trap; {}", kStoreIndex), kData, 4000, 64);
    ring();
    EXPECT_EQ(await_interrupt(), kInterruptError);
    submit(ClearFaultCommand{}, {}, kImmediateQueue);
    EXPECT_EQ(finish(), 0);
    EXPECT_TRUE(device.gpu.records().back().partial);
    EXPECT_EQ(read(kWindow + 3999 * kLineBytes * 2), 0);
  });
}

TEST_F(Device, ADeadlockedKernelEndsLikeAnyOtherThatFaults) {
  run([this] {
    start();
    launch("setp.lt.u32 %p0, %t, 32; @%p0 bar.sync 0; @!%p0 bar.sync 1;", kData, 8, 64);
    EXPECT_EQ(finish(), 10);
  });
}

TEST_F(Device, PollingARegisterLetsTimePass) {
  run([this] {
    start();
    submit(SignalCommand{kSignal, 1});
    ring();
    for (int polls = 0; get(Register::kInterruptStatus) == 0; ++polls) ASSERT_LT(polls, 10'000);
  });
}

TEST_F(Device, AThreadMayBeKilledInsideABlockingCall) {
  run([this] {
    sc_core::sc_process_handle poller = sc_core::sc_spawn([this] {
      while (true) get(Register::kStatus);
    });
    wait(10.3, SC_NS);
    poller.kill();
    EXPECT_EQ(get(Register::kId), kDeviceId);
  });
}

TEST_F(Device, EachKindOfDmaErrorIsReportedAndSurvived) {
  const Address nowhere = kHostSize + 4096;
  const std::vector<std::function<void()>> attempts = {
      [&] {
        submit(CopyCommand{{{Side::kDevice, kData}, {Side::kHost, nowhere}, 64 * kKiB}});
      },
      [&] {
        submit(CopyCommand{{{Side::kHost, nowhere}, {Side::kDevice, kData}, 64 * kKiB}});
      },
      [&] {
        submit(LoadCommand{LoadCommand::kFirstKernel, nowhere, 100}, {'k'});
      },
      [&] {
        submit(SignalCommand{nowhere, 1});
      },
      [&] { launch("ld.global.u32 %r0, [%own]; st.global.u32 [%own], %r0;", nowhere); },
      [&] { launch(kStoreIndex, nowhere); },
      [&] { launch("red.global.add.u32 [%own], 1;", nowhere); },
      [&] { set(Register::kRingBase, nowhere); }};
  expect_errors(attempts, kBusError, nowhere);
}

TEST_F(Device, ABadCommandIsAnErrorAndNotACrash) {
  const std::vector<std::function<void()>> attempts = {
      [&] {
        submit(LaunchCommand{5, {{1}, {32}}});
      },
      [&] { launch("not ptx", kData); },
      [&] { launch("", kData, 1, 5000); },
      [&] {
        submit(MapCommand{kData + 1, 0, 1});
      },
      [&] {
        submit(MapCommand{0, 0, 1});
      },
      [&] {
        submit(ClaimCommand{kData + kGiB, kMiB, 1});
      },
      [&] {
        submit(CopyCommand{{{Side::kPattern, 0}, {static_cast<Side>(9), 0}, 4}});
      },
      [&] {
        submit(CopyCommand{{{Side::kHost, 0xffULL << 56}, {Side::kDevice, kData}, 4}});
      },
      [&] {
        submit(MapCommand{kData, 1ULL << 57, 1});
      },
      [&] {
        submit(MapHostCommand{kHostData, kMiB, 1ULL << 63});
      },
      [&] {
        submit(SignalCommand{1ULL << 63, 1});
      },
      [&] {
        submit(SignalCommand{kSignal + 8, 1});
      },
      [&] { set(Register::kRingBase, 1ULL << 63); },
      [&] {
        submit(LaunchCommand{0, {{1}, {32}}}, bytes_of(kData));
      },
      [&] { host.data()[kRing] = 99; },
      [&] { set(Register::kDoorbell, kRingSize + 1); }};
  expect_errors(attempts, kBadCommand);
}

TEST_F(Device, AFlushWritesTheL2BackAndMayEmptyIt) {
  const auto counter = [this](const char* key) {
    return device.gpu.counters().read()[*device.gpu.counters().index_of(key)];
  };
  run([&] {
    expect_a_kernel_to_run(*this);
    EXPECT_EQ(counter("dram.bytes_written"), 0);
    for (const std::uint64_t invalidates : {0, 1}) {
      submit(FlushCommand{invalidates});
      launch("ld.global.u32 %r0, [%own]; setp.eq.u32 %p0, %r0, 0; @%p0 trap;", kData, 4, 64);
      EXPECT_EQ(finish(), 0);
      EXPECT_EQ(counter("dram.bytes_written"), 1024);
      EXPECT_EQ(counter("dram.bytes_read"), invalidates * 1024);
    }
  });
}

struct SeededDevice : testing::WithParamInterface<unsigned>, Device {
  SeededDevice() : Device(GetParam()) {}
};

TEST_P(SeededDevice, DataIsInHostMemoryWhenTheInterruptRises) {
  constexpr Word kCount = 4096;
  on_interrupt = [this] {
    for (Word i = 0; i < 2 * kCount; ++i) ASSERT_EQ(host_words()[i], i % kCount + 1) << i;
  };
  run([this] {
    start();
    launch(fmt::format("{} mad.wide.u32 %rd0, %i, 4, {}; st.global.u32 [%rd0], %r0;", kStoreIndex,
                       kHostData),
           kData, kCount / 128, 128);
    submit(
        CopyCommand{{{Side::kHost, kHostData + 4 * kCount}, {Side::kDevice, kData}, 4 * kCount}});
    EXPECT_EQ(finish(), 0);
  });
}

TEST_P(SeededDevice, AtomicsAndPartialWritesWorkOnATargetThatIgnoresTheExtension) {
  run([this] {
    start();
    host_words()[33] = 0xaaaaaaaa;
    launch(
        R"(atom.global.add.u32 %r0, [%data], 1; mad.wide.u32 %rd0, %r0, 4, %data; st.global.u32 [%rd0+1024], 1;
              red.global.max.u32 [%data+4], %i; st.global.u8 [%data+133], 0x11;)",
        kHostData, 8, 64);
    EXPECT_EQ(finish(), 0);
    EXPECT_THAT(std::vector(host_words(), host_words() + 2), testing::ElementsAre(512, 511));
    EXPECT_EQ(host_words()[33], 0xaaaa11aa);
    EXPECT_EQ(std::count(host_words() + 256, host_words() + 1024, 1), 512)
        << "each thread draws its own ticket";
  });
}

TEST_P(SeededDevice, AResetEndsAKernelAndACopyAtAnyMoment) {
  run([this] {
    start();
    write(kWindow + kMiB, Word{42});
    launch(fmt::format("AGAIN: red.global.add.u32 [%own], 1; ld.volatile.global.u32 %r0, [{}]; "
                       "bar.sync 0; bra AGAIN;",
                       kHostData),
           kData, 100, 256);
    submit(CopyCommand{{{Side::kDevice, kData + kMiB + 4}, {Side::kHost, 0}, kMiB / 2}}, {}, 2);
    ring();
    wait(GetParam() * GetParam() * 60, SC_NS);
    EXPECT_EQ(get(Register::kStatus), kStatusBusy);
    reset = true;
    EXPECT_EQ(await_interrupt(), kInterruptResetDone);
    const Bytes read_so_far = host.bytes_read();
    wait(10, SC_US);
    EXPECT_EQ(host.bytes_read(), read_so_far);
    EXPECT_EQ(get(Register::kStatus) | get(Register::kDoorbell) | get(Register::kRingBase), 0);
    EXPECT_EQ(read(kWindow + kMiB), 42) << "memory keeps its contents";
    expect_a_kernel_to_run(*this);
  });
}
INSTANTIATE_TEST_SUITE_P(Seeds, SeededDevice, testing::Range(1U, 13U));

TEST(DeviceOnOtherBuses, WorksAt64Bits) {
  DeviceBench<64> bench("bench");
  bench.run([&] { expect_a_kernel_to_run(bench); });
}

TEST(DeviceOnOtherBuses, WorksInFunctionalMode) {
  DeviceBench<> bench("bench", 1, {Mode::kFunctional});
  bench.run([&] { expect_a_kernel_to_run(bench); });
}

struct TimeResolution : testing::TestWithParam<sc_core::sc_time_unit> {};

TEST_P(TimeResolution, DoesNotChangeHowLongAKernelTakes) {
  sc_core::sc_set_time_resolution(1, GetParam());
  DeviceBench<> bench("bench");
  bench.run([&] {
    bench.start();
    bench.launch(repeated("mad.lo.u32 %r0, %r0, %t, 1;", 200) + "st.global.u32 [%own], %r0;",
                 DeviceBench<>::kData);
    const double start = sc_core::sc_time_stamp().to_seconds();
    EXPECT_EQ(bench.finish(), 0);
    const KernelRecord& kernel = bench.device.gpu.records().back();
    const double seconds =
        static_cast<double>(bench.device.gpu.clock().get_duration(kernel.end - kernel.start)) *
        1e-12;
    const Config& config = bench.device.gpu.config();
    const double decoding = static_cast<double>(config.command_processor.launch_decode) /
                            static_cast<double>(config.gpu.clock);
    EXPECT_NEAR(sc_core::sc_time_stamp().to_seconds() - start, decoding + seconds + 0.2e-6, 0.3e-6);
    // Its first instruction, its two lines of constants and its first page are all cold.
    const Cycles cold =
        3 * (config.fetch.l15_latency + config.fetch.miss_latency) + config.tlb.read_latency;
    EXPECT_NEAR(kernel.end - kernel.start,
                config.command_processor.launch_setup + config.sm.launch_latency +
                    200 * config.sm.int_latency + cold + 150,
                150);
  });
}
INSTANTIATE_TEST_SUITE_P(Units, TimeResolution,
                         testing::Values(sc_core::SC_FS, sc_core::SC_PS, sc_core::SC_NS));

}  // namespace
}  // namespace gputlm::test

// Other people's modules in place of ours, and the driver API from their threads.
#include "interconnect/kernel/process.h"
#include "interconnect/tlm/probe.h"
#include "modules/isa/matrix/matrix.h"
#include "modules/l1/l1.h"
#include "modules/sm/sm.h"
#include "platforms/driver/context.h"
#include "testbenches/support/system_bench.h"

namespace gputlm::test {
namespace {

struct ForeignParts : SystemBench {
  ForeignParts() { config = small_config(); }
  void build_without(Part part, unsigned index = GpuOptions::kEvery) {
    system.emplace("system", config, options.leave_out(part, index));
  }
  void run_three_dependent_mmas() {
    const std::string multiply =
        "mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%f0,%f1,%f2,%f3}, {%r0,%r0,%r0,%r0}, "
        "{%r0,%r0}, {%f0,%f1,%f2,%f3};";
    const std::vector<Word> data = run(
        "mov.b32 %r0, 0x3c003c00; mov.b32 %f0, 0; mov.b32 %f1, 0; mov.b32 %f2, 0; mov.b32 %f3, 0;" +
            repeated(multiply, 3) + "cvt.rni.u32.f32 %r1, %f0; st.global.u32 [%own], %r1;",
        std::vector<Word>(32), 32, 32);
    EXPECT_THAT(data, testing::Each(3 * 16));
  }
  Cycles last_duration() const {
    return system->gpu.records().back().end - system->gpu.records().back().start;
  }
};

TEST_F(ForeignParts, ATensorCoreComputesAndTimesTheMultiplies) {
  constexpr Cycles kLatency = 5000;
  build_without(Part::kTensorCore, 0);
  Stub<UnitTarget<TensorMessage>> theirs("theirs");
  system->gpu.sm(0).to_tensor_core(0).bind(theirs.socket);
  theirs.socket.on_message = [this](TensorMessage& message) {
    EXPECT_EQ(message.cycle, system->gpu.clock().cycle_after(sc_core::SC_ZERO_TIME))
        << "its SM is in lock step";
    isa::multiply_matrices(*message.op, *message.warp);
    message.free_at = message.done_at = message.cycle + kLatency;
  };
  run_three_dependent_mmas();
  EXPECT_EQ(last_duration() / kLatency, 3);
}

TEST_F(ForeignParts, ATensorCoreCanCompleteAfterItsReply) {
  constexpr Cycles kLatency = 5000;
  build_without(Part::kTensorCore, 0);
  Stub<UnitTarget<TensorMessage>> tensor_core("tensor_core");
  system->gpu.sm(0).to_tensor_core(0).bind(tensor_core.socket);
  TensorMessage outstanding{};
  tensor_core.socket.on_message = [&](TensorMessage& message) {
    if (message.kind == TensorMessage::kStart) {
      message.free_at = message.cycle + 1;
      message.done_at = kNever;
      message.next_event = message.cycle + kLatency;
      outstanding = message;
      return;
    }
    isa::multiply_matrices(*outstanding.op, *outstanding.warp);
    outstanding.kind = TensorMessage::kDone;
    outstanding.cycle = outstanding.done_at = message.cycle;
    tensor_core.socket.send(outstanding);
  };
  run_three_dependent_mmas();
  EXPECT_EQ(last_duration() / kLatency, 3);
  EXPECT_EQ(counter("tensor.multiply_adds"), 3 * 16 * 8 * 16);
}

TEST_F(ForeignParts, AnL1BuiltOutsideTheGpuServesItsSm) {
  build_without(Part::kL1, 1);
  Gpu& gpu = system->gpu;
  L1 theirs("theirs", gpu.clock(), gpu.config().l1, gpu.pages(), {});
  gpu.sm(1).to_l1.bind(theirs.from_sm);
  theirs.to_l2.bind(gpu.l1_socket(1));
  EXPECT_EQ(vector_add(1 << 14), 0);
  EXPECT_GT(theirs.stats().sector_misses.value(), 0);
}

TEST_F(ForeignParts, AnythingThatPassesRequestsOnCanBeALink) {
  config.assign("system.gpus=2");
  config.assign("system.fabric=nvlink");
  build_without(Part::kLink);
  ASSERT_EQ(system->fabric.gaps().size(), 3);
  std::deque<Probe<>> wires;
  for (const Fabric::Gap& gap : system->fabric.gaps()) {
    for (const auto& [from, to] :
         {std::tie(gap.from_first, gap.to_second), std::tie(gap.from_second, gap.to_first)}) {
      from.bind(wires.emplace_back(sc_core::sc_gen_unique_name("wire")).in);
      wires.back().out.bind(to);
    }
  }
  Context first(system->driver, 0);
  Context second(system->driver, 1);
  const Address counter = second.upload(std::vector<Word>{5});
  second.wait();
  system->driver.memory.set_peer_access(0, 1, true);
  first.launch(first.load(module_with("red.global.add.u32 [%data], 1;"), "k"), {{4}, {64}},
               counter);
  first.wait();
  EXPECT_EQ(second.download<Word>(counter, 1)[0], 5 + 256);
}

TEST_F(ForeignParts, ThreadsUseOneGpuSideBySide) {
  build();
  std::vector<Word> results(4);
  for (Word thread = 0; thread < results.size(); ++thread) {
    sc_core::sc_spawn([&, thread] {
      Context gpu(system->driver);
      const Context::Kernel kernel = gpu.load(
          module_with("ld.u32 %r0, [%own]; add.u32 %r0, %r0, %r0; st.u32 [%own], %r0;"), "k");
      const Address data = gpu.upload(std::vector<Word>(1 << 12, thread + 1));
      for (int i = 0; i < 5; ++i) gpu.launch(kernel, {{16}, {256}}, data);
      results[thread] = gpu.download<Word>(data, 1 << 12).back();
      gpu.free(data);
    });
  }
  sc_core::sc_start();
  EXPECT_THAT(results, testing::ElementsAre(32, 64, 96, 128));
  EXPECT_TRUE(system->gpu.records()[5].overlapped);
}

TEST_F(ForeignParts, TheDriverApiNamesMistakes) {
  build();
  Context gpu(system->driver);
  const Context::Kernel kernel = gpu.load(module_with("st.global.u32 [%own], 1;"), "k");
  const Address data = gpu.allocate(8);
  EXPECT_THAT([&] { Context(system->driver, 1); }, fails_with<InputError>("there is no GPU 1"));
  EXPECT_THAT([&] { gpu.allocate(kGiB); }, fails_with<InputError>("cannot allocate"));
  EXPECT_THAT([&] { gpu.download<Word>(data, 3); },
              fails_with<InputError>("not within an allocation"));
  EXPECT_THAT(
      [&] {
        gpu.launch(kernel, {{1}, {1}});
      },
      fails_with<InputError>("takes 1 arguments, not 0"));
  EXPECT_THAT(
      [&] {
        gpu.launch(kernel, {{1}, {1}}, Word{0});
      },
      fails_with<InputError>("needs 8 bytes, not 4"));
  EXPECT_THAT([&] { system->gpu.memory_socket(0); },
              fails_with<InputError>("has not been left out"));
  gpu.launch(kernel, {{1}, {3}}, data);
  EXPECT_THAT([&] { gpu.wait(); }, fails_with<isa::Fault>("outside every allocation"));
  system->gpu.reset();
  EXPECT_THAT([&] { gpu.wait(); }, fails_with<SimulationError>("has been reset"));
}

}  // namespace
}  // namespace gputlm::test

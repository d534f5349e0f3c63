#include "modules/texture_unit/texture_unit.h"

#include <deque>

#include "testbenches/support/coprocessor_bench.h"

namespace gputlm::test {
namespace {

using testing::ElementsAre;

class TextureUnitBench : public CoprocessorBench {
 protected:
  static constexpr Word kSide = 64;
  static constexpr LaneMask kAllLanes = low_bits(kLaneCount);

  /// Lane n samples at (x + n * x_step, y + n * y_step), in unnormalised coordinates.
  struct Coordinates {
    float x = 0.5F;
    float y = 0.5F;
    float x_step = 1;
    float y_step = 0;
  };

  /// Texture 0 has one float channel, and its texel (x, y) holds 100 * y + x.
  TextureUnitBench() {
    texture.size = {kSide, kSide, 1};
    texture.pitch = kSide * sizeof(float);
    texture.channels = 1;
    texture.channel_bytes = sizeof(float);
    for (Word y = 0; y < kSide; ++y) {
      for (Word x = 0; x < kSide; ++x)
        write_memory(y * texture.pitch + x * sizeof(float), static_cast<float>(100 * y + x));
    }
    bind_unit(unit.from_sm);
  }

  std::uint64_t start_sample(const Coordinates& at, LaneMask lanes = kAllLanes) {
    const auto add_axis = [this](float first, float step) {
      return add_register([=](unsigned lane) { return first + static_cast<float>(lane) * step; });
    };
    isa::MicroOp& op = ops.emplace_back();
    op.offset = bit_cast<std::int64_t>(form);
    for (const isa::Operand source : {add_uniform_register(handle), add_axis(at.x, at.x_step),
                                      add_axis(at.y, at.y_step), add_axis(0.5F, 0)})
      op.sources.push_back(source);
    op.results.push_back(add_uniform_register(0));
    return send_start({CoprocessorMessage::kStart, 0, 0, 0, nullptr, &op, &warp, lanes});
  }

  /// Runs one instruction on an idle unit, and returns the cycles from its issue to its result.
  Cycles measure_latency(const Coordinates& at, LaneMask lanes = kAllLanes) {
    const Cycles issue_cycle = cycle += 1000;
    const std::uint64_t token = start_sample(at, lanes);
    run_until_idle();
    return completions.at(token).done_at - issue_cycle;
  }

  float get_result(unsigned instruction, unsigned lane) const {
    return bit_cast<float>(warp.row(ops[instruction].results[0])[lane]);
  }
  Cycles get_pass_cycles() const { return kLaneCount / config.rate; }
  /// Without the passes: one cycle to the address stage, an L1 hit, and the pipeline's depth.
  Cycles get_base_latency() const { return 1 + kHitLatency + config.latency; }

  TextureUnit::Config config;
  TextureUnit unit{"unit", config};
  isa::Texture& texture = textures.emplace_back();
  Word handle = 0;
  isa::SampleForm form;
  std::deque<isa::MicroOp> ops;
};

TEST_F(TextureUnitBench, PointSamplingReturnsTheNearestTexel) {
  EXPECT_EQ(measure_latency({0.75F, 3.25F}), get_base_latency() + get_pass_cycles());
  for (unsigned lane = 0; lane < kLaneCount; ++lane) EXPECT_EQ(get_result(0, lane), 300 + lane);
  EXPECT_EQ(load_cycles.size(), 1);
  EXPECT_EQ(unit.stats().samples.value(), kLaneCount);
  EXPECT_EQ(unit.stats().busy_cycles.value(), get_pass_cycles());
}

TEST_F(TextureUnitBench, BilinearFilteringInterpolatesAndAddsItsLatency) {
  texture.filters = 1;
  EXPECT_EQ(measure_latency({0.75F, 1}),
            get_base_latency() + get_pass_cycles() + config.filter_latency);
  for (unsigned lane = 0; lane < kLaneCount; ++lane) EXPECT_EQ(get_result(0, lane), 50.25 + lane);
}

TEST_F(TextureUnitBench, InactiveQuadsTakeNoTime) {
  config.rate.set(2);
  constexpr LaneMask kLanesInTwoQuads = 0x0300'0008;
  EXPECT_EQ(measure_latency({}, kLanesInTwoQuads), get_base_latency() + 2 * 4 / config.rate);
  EXPECT_EQ(get_result(0, 3), 3);
  EXPECT_EQ(get_result(0, 2), 0);
  EXPECT_EQ(unit.stats().samples.value(), 3);
}

TEST_F(TextureUnitBench, WideTexelsAndVolumesTakeSeveralPasses) {
  texture.channels = 4;
  const Cycles point_passes = texture.texel_bytes() / config.texel_width;
  EXPECT_EQ(measure_latency({}), get_base_latency() + point_passes * get_pass_cycles());

  texture.filters = 1;
  const Cycles filtered_latency = get_base_latency() + config.filter_latency;
  EXPECT_EQ(measure_latency({}), filtered_latency + texture.channels * get_pass_cycles());

  form.axes = 3;
  EXPECT_EQ(measure_latency({}), filtered_latency + 2 * texture.channels * get_pass_cycles());
}

TEST_F(TextureUnitBench, InstructionsArePipelinedAtTheTextureRate) {
  const std::uint64_t first = start_sample({});
  const std::uint64_t second = start_sample({});
  run_until_idle();
  EXPECT_EQ(taken_cycles.at(first), 1);
  EXPECT_EQ(taken_cycles.at(second), 1 + get_pass_cycles());
  EXPECT_EQ(completions.at(second).done_at, completions.at(first).done_at + get_pass_cycles());
}

TEST_F(TextureUnitBench, AHitCompletesAfterAnEarlierMiss) {
  remaining_miss_count = 1;
  const std::uint64_t miss = start_sample({0.5F, 1.5F});
  const std::uint64_t hit = start_sample({0.5F, 2.5F});
  run_until_idle();
  EXPECT_THAT(load_cycles, ElementsAre(1, 1 + get_pass_cycles()));
  EXPECT_EQ(completions.at(miss).done_at, 1 + kMissLatency + get_pass_cycles() + config.latency);
  EXPECT_EQ(completions.at(hit).done_at, completions.at(miss).done_at + get_pass_cycles());
  EXPECT_EQ(get_result(0, 7), 107);
  EXPECT_EQ(get_result(1, 7), 207);
}

TEST_F(TextureUnitBench, AFullQueueStallsTheAddressStage) {
  config.queue.set(2);
  for (int i = 0; i < 3; ++i) start_sample({});
  run_until_idle();
  EXPECT_THAT(load_cycles, ElementsAre(1, 1 + get_pass_cycles(), 1 + kHitLatency));
  EXPECT_EQ(completions.size(), 3);
}

TEST_F(TextureUnitBench, ARefusedLoadIsRetriedWithoutRepeatingEarlierLoads) {
  remaining_miss_count = max_outstanding_misses = 1;
  texture.filters = 1;
  // Each lane's four texels are in four different 16-byte pieces, which makes two loads.
  const std::uint64_t token = start_sample({4, 1, 0, 2});
  run_until_idle();
  EXPECT_THAT(load_cycles, ElementsAre(1, 1 + kMissLatency));
  EXPECT_EQ(taken_cycles.at(token), 1 + kMissLatency);
  for (unsigned lane = 0; lane < kLaneCount; ++lane)
    EXPECT_EQ(get_result(0, lane), 53.5 + 200 * lane);
}

TEST_F(TextureUnitBench, ALoadFaultIsReportedForItsInstructionOnly) {
  texture.address = memory.size();
  const std::uint64_t faulting = start_sample({});
  run_until_idle();
  texture.address = 0;
  const std::uint64_t valid = start_sample({});
  run_until_idle();
  EXPECT_EQ(completions.at(faulting).fault.value().kind, isa::Fault::kIllegalAddress);
  EXPECT_FALSE(completions.at(valid).fault);
}

TEST_F(TextureUnitBench, AnInvalidHandleFaultsAtIssue) {
  handle = 7;
  EXPECT_THROW(start_sample({}), isa::Fault);
  EXPECT_EQ(unit.stats().samples.value(), 0);
  handle = 0;
  EXPECT_EQ(measure_latency({}), get_base_latency() + get_pass_cycles());
  EXPECT_EQ(completions.size(), 1);
}

}  // namespace
}  // namespace gputlm::test

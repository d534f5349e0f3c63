#include "modules/tma/tma.h"

#include <cstring>
#include <map>
#include <optional>
#include <vector>

#include "interconnect/tlm/bridge.h"
#include "testbenches/support/bench.h"
#include "testbenches/support/warp_bench.h"

namespace gputlm::test {
namespace {

using isa::BulkForm;
using isa::TensorMap;
using Style = PlainMemory::Style;
using testing::HasSubstr;

/// A mock SM. Global addresses are given as offsets into `memory`.
class TmaBench : public Bench, protected WarpBench {
 protected:
  static constexpr Cycles kMemoryLatency = 100;
  static constexpr Cycles kFillLatency = 20;
  /// From generating a read to using its data. Queueing and sending it take one cycle each.
  static constexpr Cycles kReadLatency = 2 + kMemoryLatency + kFillLatency;
  static constexpr Bytes kMemoryBytes = 64 * kKiB;
  static constexpr Word kBarrierOffset = kSharedBytes - 8;
  static constexpr Address kMapAddress = 32 * kKiB;
  // The tensor starts at address 0, and has one-byte elements.
  static constexpr Bytes kTensorPitch = 256;
  static constexpr Word kTensorRows = 8;
  static constexpr Bytes kBoxWidth = 64;

  struct Completion {
    Cycles cycle;
    std::optional<isa::Fault> fault;
  };

  TmaBench() { config.width.set(32); }

  void build_tma(Style style = Style::kFourPhases, Cycles accept_delay = 0) {
    memory.emplace("memory", kMemoryBytes, style,
                   PlainMemory::Timing{cycles(accept_delay), cycles(kMemoryLatency)});
    memory->bytes = pattern(kMemoryBytes);
    pages.map(PageTable::kFirstAddress, 0);
    sm.socket.bind(tma.emplace("tma", clock, config, kFillLatency, pages).from_sm);
    if (bridge) tma->to_l2.bind(bridge->in);
    (bridge ? bridge->out : tma->to_l2).bind(memory->socket);
    sm.socket.on_message = [this](TmaMessage& message) { handle_message(message); };
    sc_core::sc_start(sc_core::SC_ZERO_TIME);
  }

  void send_message(TmaMessage message) {
    message.cycle = clock.now();
    sm.socket.send(message);
    TmaMessage publish{TmaMessage::kPublish, message.cycle};
    sm.socket.send(publish);
    ticker.wake_at(message.next_event);
  }

  void handle_message(TmaMessage& message) {
    if (message.kind == TmaMessage::kWake) ticker.wake_at(message.cycle);
    if (message.kind == TmaMessage::kRead) message.shared = shared.data();
    if (message.kind == TmaMessage::kDeposit) message.deposit->apply(shared.data());
    if (message.kind != TmaMessage::kDone) return;
    Completion completion{message.cycle, std::nullopt};
    if (message.fault != nullptr) completion.fault = *message.fault;
    EXPECT_TRUE(completions.emplace(message.token, completion).second)
        << "token " << message.token << " completed twice";
  }

  /// `extent` is the byte count, or the coordinates of a box. Returns the copy's token.
  std::uint32_t start_copy(const BulkForm& form, Address address, Word shared_offset,
                           std::initializer_list<Word> extent) {
    const Address source =
        address + (form.route == BulkForm::kToPeer ? 0 : PageTable::kFirstAddress);
    isa::MicroOp op;
    op.offset = bit_cast<std::int64_t>(form);
    next_register = 0;
    for (const Word value : {static_cast<Word>(source), static_cast<Word>(source >> 32),
                             shared_offset, kBarrierOffset, Word{0}})
      op.sources.push_back(add_uniform_register(value));
    for (const Word value : extent) op.sources.push_back(add_uniform_register(value));
    const isa::BulkCopy copy(op, warp, 0);
    send_message({TmaMessage::kStart, 0, next_token, &copy});
    return next_token++;
  }

  /// Runs one copy on an idle unit, and returns the cycles from its issue to its completion.
  Cycles measure_copy(const BulkForm& form, Address address, Word shared_offset,
                      std::initializer_list<Word> extent) {
    const Cycles issue_cycle = clock.now();
    const std::uint32_t token = start_copy(form, address, shared_offset, extent);
    run();
    EXPECT_FALSE(completions.at(token).fault);
    return completions.at(token).cycle - issue_cycle;
  }

  /// Writes the map of a two-dimensional tensor, with a box of two rows.
  void write_tensor_map(Address address) {
    TensorMap map;
    map.set(TensorMap::kAddressHigh, PageTable::kFirstAddress >> 32);
    map.set(TensorMap::kLastAxis, 1);
    map.set(TensorMap::pitch_low(0), kTensorPitch / 16);
    map.set(TensorMap::extent(0), kTensorPitch - 1);
    map.set(TensorMap::extent(1), kTensorRows - 1);
    map.set(TensorMap::box(0), kBoxWidth - 1);
    map.set(TensorMap::box(1), 1);
    std::memcpy(&memory->bytes[address], map.bytes(), TensorMap::kBytes);
  }
  Cycles measure_box_load(Address map_address, Word x = 0, Word y = 0) {
    return measure_copy({BulkForm::kLoad, 2}, map_address, 0, {x, y});
  }

  static std::vector<Byte> get_range(const std::vector<Byte>& bytes, Bytes offset, Bytes size) {
    return {bytes.data() + offset, bytes.data() + offset + size};
  }
  Cycles get_line_cycles() const { return kLineBytes / config.width; }

  Tma::Config config;
  PageTable pages;
  Stub<UnitInitiator<TmaMessage>> sm{"sm"};
  std::optional<PlainMemory> memory;
  std::optional<Bridge> bridge;  // If present, it performs atomics in front of the memory.
  std::optional<Tma> tma;
  Ticker ticker{clock, [this](Cycles /*cycle*/) { send_message({TmaMessage::kAdvance}); }};
  std::vector<Byte> shared = pattern(kSharedBytes, 1);
  std::map<std::uint32_t, Completion> completions;  // By token.
  std::uint32_t next_token = 1;
};

class TmaWithEachMemory : public TmaBench, public testing::WithParamInterface<Style> {};
INSTANTIATE_TEST_SUITE_P(Styles, TmaWithEachMemory, all_styles(), style_name);

TEST_P(TmaWithEachMemory, CopiesAreSplitAtLineBoundaries) {
  build_tma(GetParam());
  constexpr Word kSize = 2 * kLineBytes;
  const std::vector<Byte> expected = get_range(memory->bytes, 48, kSize);
  measure_copy({BulkForm::kLoad}, 48, 16, {kSize});
  EXPECT_EQ(get_range(shared, 16, kSize), expected);
  EXPECT_EQ(memory->requests, 3);

  measure_copy({BulkForm::kStore}, 4 * kKiB + 16, 16, {kSize - 16});
  EXPECT_EQ(get_range(memory->bytes, 4 * kKiB + 16, kSize - 16),
            get_range(expected, 0, kSize - 16));
  EXPECT_EQ(memory->requests, 3 + 2);
  EXPECT_EQ(memory->bytes_written, kSize - 16);
  EXPECT_EQ(tma->stats().copies.value(), 2);
  EXPECT_EQ(tma->stats().bytes_loaded.value(), kSize);
  EXPECT_EQ(tma->stats().bytes_stored.value(), kSize - 16);
}

TEST_F(TmaBench, ALoadRequestsLinesAtTheConfiguredWidth) {
  build_tma();
  EXPECT_EQ(measure_copy({BulkForm::kLoad}, 0, 0, {8 * kLineBytes}),
            config.latency + 7 * get_line_cycles() + kReadLatency);
}

TEST_F(TmaBench, AStoreCompletesWithItsLastResponse) {
  build_tma();
  // A write occupies the wire for its whole line.
  EXPECT_EQ(measure_copy({BulkForm::kStore}, 0, 0, {8 * kLineBytes}),
            config.latency + 1 + 8 * get_line_cycles() + kMemoryLatency + kFillLatency);
}

TEST_F(TmaBench, AnEarlyCompletingMemoryServesOneRequestAtATime) {
  build_tma(Style::kCompleted);
  // TLM_COMPLETED implies END_REQ only after its annotated delay.
  EXPECT_EQ(measure_copy({BulkForm::kLoad}, 0, 0, {8 * kLineBytes}),
            config.latency + 7 * kMemoryLatency + kReadLatency);
}

TEST_F(TmaBench, ASlowMemoryLimitsTheRequestRate) {
  constexpr Cycles kAcceptDelay = 25;
  build_tma(Style::kFourPhases, kAcceptDelay);
  EXPECT_EQ(measure_copy({BulkForm::kLoad}, 0, 0, {8 * kLineBytes}),
            config.latency + 7 * kAcceptDelay + kReadLatency);
  EXPECT_EQ(get_range(shared, 0, 8 * kLineBytes), get_range(memory->bytes, 0, 8 * kLineBytes));
}

TEST_F(TmaBench, OutstandingRequestsAreLimited) {
  config.requests.set(2);
  build_tma();
  EXPECT_EQ(measure_copy({BulkForm::kLoad}, 0, 0, {6 * kLineBytes}),
            config.latency + get_line_cycles() + 3 * kReadLatency);
}

TEST_F(TmaBench, ConsecutiveCopiesOverlapAfterTheSetupTime) {
  build_tma();
  const std::uint32_t first = start_copy({BulkForm::kLoad}, 0, 0, {kLineBytes});
  const std::uint32_t second = start_copy({BulkForm::kLoad}, kKiB, kKiB, {kLineBytes});
  run();
  EXPECT_EQ(completions.at(second).cycle,
            completions.at(first).cycle + get_line_cycles() + config.setup);
}

TEST_F(TmaBench, ACopyBetweenSharedMemoriesSendsNoRequest) {
  build_tma();
  EXPECT_EQ(measure_copy({BulkForm::kToPeer}, 0, kKiB, {2 * kLineBytes}),
            config.latency + get_line_cycles());
  EXPECT_EQ(get_range(shared, kKiB, 2 * kLineBytes), pattern(2 * kLineBytes, 1));
  EXPECT_EQ(memory->requests, 0);
}

TEST_F(TmaBench, OutOfBoundsRowsOfABoxAreZeroFilledWithoutARequest) {
  build_tma();
  write_tensor_map(kMapAddress);
  measure_box_load(kMapAddress, 16, kTensorRows - 1);
  EXPECT_EQ(get_range(shared, 0, kBoxWidth),
            get_range(memory->bytes, (kTensorRows - 1) * kTensorPitch + 16, kBoxWidth));
  EXPECT_EQ(get_range(shared, kBoxWidth, kBoxWidth), std::vector<Byte>(kBoxWidth));
  EXPECT_EQ(memory->bytes_read, TensorMap::kBytes + kBoxWidth);
  EXPECT_EQ(tma->stats().bytes_loaded.value(), kBoxWidth);
}

TEST_F(TmaBench, ATensorMapIsCachedUntilItIsInvalidated) {
  build_tma();
  write_tensor_map(kMapAddress);
  // Looking up the map takes one cycle, and fetching it takes two back-to-back reads.
  const Cycles hit_cycles = config.latency + 1 + kBoxWidth / config.width + kReadLatency;
  const Cycles miss_cycles = hit_cycles + kReadLatency + 1;
  EXPECT_EQ(measure_box_load(kMapAddress), miss_cycles);
  EXPECT_EQ(measure_box_load(kMapAddress), hit_cycles);
  send_message({TmaMessage::kForgetMaps});
  EXPECT_EQ(measure_box_load(kMapAddress), miss_cycles);
  EXPECT_EQ(tma->stats().map_fetches.value(), 2);
}

TEST_F(TmaBench, TheMapCacheEvictsInFifoOrder) {
  config.maps.set(2);
  build_tma();
  std::vector<std::uint64_t> fetch_counts;
  for (const unsigned map_index : {0, 1, 0, 2, 1, 0}) {
    const Address address = kMapAddress + map_index * TensorMap::kBytes;
    write_tensor_map(address);
    measure_box_load(address);
    fetch_counts.push_back(tma->stats().map_fetches.value());
  }
  EXPECT_THAT(fetch_counts, testing::ElementsAre(1, 2, 2, 3, 3, 4));
}

TEST_F(TmaBench, AReductionIsSentAsAnAtomic) {
  bridge.emplace("bridge", clock);
  build_tma();
  memory->bytes.assign(kMemoryBytes, 2);
  shared.assign(kSharedBytes, 3);
  measure_copy({BulkForm::kStore, 0, true, isa::AtomicOp::kAdd}, 16, 0, {kLineBytes});
  EXPECT_EQ(get_range(memory->bytes, 16, kLineBytes), std::vector<Byte>(kLineBytes, 5));
  EXPECT_EQ(memory->bytes[15], 2);
  EXPECT_EQ(memory->bytes[16 + kLineBytes], 2);
  EXPECT_EQ(tma->stats().bytes_stored.value(), kLineBytes);
}

TEST_F(TmaBench, AReductionThatMemoryIgnoresIsABusError) {
  build_tma();
  const std::uint32_t token = start_copy({BulkForm::kStore, 0, true}, 0, 0, {16});
  run();
  const isa::Fault fault = completions.at(token).fault.value();
  EXPECT_EQ(fault.kind, isa::Fault::kBusError);
  EXPECT_THAT(fault.what(), HasSubstr("16 bytes at address 0x200000000000: memory ignored"));
}

TEST_F(TmaBench, AnErrorResponseIsABusError) {
  build_tma();
  const std::uint32_t token = start_copy({BulkForm::kLoad}, kMemoryBytes, 0, {kLineBytes});
  run();
  const isa::Fault fault = completions.at(token).fault.value();
  EXPECT_EQ(fault.kind, isa::Fault::kBusError);
  EXPECT_EQ(fault.address, kMemoryBytes);
  EXPECT_THAT(fault.what(), HasSubstr("0x200000010000: memory returned TLM_ADDRESS_ERROR"));
}

TEST_F(TmaBench, AnUnmappedAddressEndsOnlyItsOwnCopy) {
  build_tma();
  const std::uint32_t faulting =
      start_copy({BulkForm::kLoad}, PageTable::kPageBytes, 0, {4 * kLineBytes});
  measure_copy({BulkForm::kLoad}, 0, 0, {kLineBytes});
  EXPECT_EQ(completions.at(faulting).fault.value().kind, isa::Fault::kIllegalAddress);
  EXPECT_EQ(completions.at(faulting).cycle, config.latency);
  EXPECT_EQ(get_range(shared, 0, kLineBytes), pattern(kLineBytes));
  EXPECT_EQ(memory->requests, 1);
}

}  // namespace
}  // namespace gputlm::test

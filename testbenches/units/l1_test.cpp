#include "modules/l1/l1.h"
#include "modules/isa/ir/micro_op.h"

#include <functional>
#include <map>
#include <optional>

#include "modules/l1/bank_conflicts.h"
#include "testbenches/support/bench.h"

namespace gputlm::test {
namespace {

using isa::Opcode;
using isa::Space;

/// Plays the SM.
class L1Bench : public Bench {
 protected:
  static constexpr Cycles kMemoryLatency = 50;

  void build() {
    pages.map(PageTable::kFirstAddress, 0);
    sm.socket.bind(l1.emplace("l1", clock, config, pages).from_sm);
    l1->to_l2.bind(memory.socket);
    sm.socket.on_message = [this](const L1Message& message) {
      if (message.kind == L1Message::kWake) ticker.wake_at(message.cycle);
      if (message.kind == L1Message::kCompleted) completed_at[message.token] = message.done_at;
    };
    for (Word i = 0; i < memory.bytes.size() / sizeof(Word); ++i)
      std::memcpy(&memory.bytes[i * sizeof(Word)], &i, sizeof(Word));
    sc_core::sc_start(sc_core::SC_ZERO_TIME);
  }

  L1Message send(L1Message message) {
    message.cycle = clock.now();
    message.token = next_token++;
    sm.socket.send(message);
    L1Message publish{L1Message::kPublish};
    sm.socket.send(publish);
    ticker.wake_at(message.next_event);
    return message;
  }

  /// A full warp's access to the words at `first + lane * stride`, into or out of `row`.
  L1Message access(Opcode opcode, Space space, Bytes stride, Word* row, Bytes size = sizeof(Word),
                   Word first = 0) {
    isa::WarpAccess access{};
    access.op = &op;
    access.kind = opcode;
    access.space = space;
    access.width = 32;
    access.lanes = low_bits(32);
    access.destination.size = size;
    access.destination.rows.fill(row);
    access.data.fill(row);
    for (unsigned lane = 0; lane < 32; ++lane) access.low[lane] = first + lane * stride;
    const Address base = space == Space::kGlobal ? PageTable::kFirstAddress : 0;
    isa::set_addresses(access, access.low.data(), access.high.data(),
                       static_cast<std::int64_t>(base));
    return send({L1Message::kAccess, 0, &access, 8 * kKiB});
  }
  Cycles wavefronts(Opcode opcode, Bytes stride, Bytes size = sizeof(Word)) {
    const Cycles before = l1->stats().shared_wavefronts.value();
    access(opcode, Space::kShared, stride, values.data(), size);
    return l1->stats().shared_wavefronts.value() - before;
  }
  /// One cycle each for the lookup and the request's packet.
  Cycles miss_time() const { return 2 + kMemoryLatency + config.fill_latency; }

  L1::Config config;
  PageTable pages;
  Stub<UnitInitiator<L1Message>> sm{"sm"};
  PlainMemory memory{
      "memory", 64 * kKiB, PlainMemory::Style::kFourPhases, {cycles(0), cycles(kMemoryLatency)}};
  std::optional<L1> l1;
  Ticker ticker{clock, [this](Cycles) { send({L1Message::kAdvance}); }};
  isa::MicroOp op;
  std::uint64_t next_token = 0;
  std::map<std::uint64_t, Cycles> completed_at;
  std::array<Word, 32> values{};
};

TEST_F(L1Bench, AMissWaitsForTheBytesAndAHitDoesNot) {
  build();
  const L1Message miss = access(Opcode::kLoad, Space::kGlobal, 4, values.data());
  EXPECT_EQ(miss.done_at, kNever);
  EXPECT_EQ(values[31], 0);
  run();
  EXPECT_EQ(completed_at[miss.token], miss_time());
  EXPECT_EQ(values[31], 31);

  values = {};
  const L1Message hit = access(Opcode::kLoad, Space::kGlobal, 4, values.data());
  EXPECT_EQ(hit.done_at - hit.cycle, config.hit_latency);
  EXPECT_EQ(values[31], 31);
  EXPECT_EQ(memory.requests, 1);
}

TEST_F(L1Bench, EachLineOfAnAccessTakesARequest) {
  build();
  access(Opcode::kLoad, Space::kGlobal, kLineBytes, values.data());
  run();
  EXPECT_EQ(memory.requests, 32);
  EXPECT_EQ(memory.bytes_read, 32 * kSectorBytes);
  const L1Message hits = access(Opcode::kLoad, Space::kGlobal, kLineBytes, values.data());
  EXPECT_EQ(hits.done_at - hits.cycle, 31 * (1 + config.conflict_latency) + config.hit_latency);
}

TEST_F(L1Bench, AGlobalAccessTakesAsLongAsItsBusiestBankOfTagsOrOfData) {
  build();
  const auto cycles_of = [&](Bytes stride, Bytes size = sizeof(Word)) {
    const Cycles before = l1->stats().global_wavefronts.value();
    access(Opcode::kLoad, Space::kGlobal, stride, values.data(), size);
    return l1->stats().global_wavefronts.value() - before;
  };
  EXPECT_EQ(cycles_of(4), 1);
  EXPECT_EQ(cycles_of(32), 8);
  EXPECT_EQ(cycles_of(48, 16), 4);
  for (const Bytes lines_apart : {1, 2, 8})
    EXPECT_EQ(cycles_of(lines_apart * kLineBytes + 4), 32 / config.tag_banks);
  config.tag_banks.set(1);
  EXPECT_EQ(cycles_of(kLineBytes + 4), 32);
}

TEST_F(L1Bench, PartSectorsNeedAHeaderAndLanesOfAnAtomicTakeTurns) {
  build();
  // A fence ends once the last request has been answered.
  const auto time_of = [&](Bytes stride) {
    const L1Message store = access(Opcode::kStore, Space::kGlobal, stride, values.data());
    const L1Message fence = send({L1Message::kDrain});
    run();
    return completed_at[fence.token] - store.cycle;
  };
  const Cycles whole_line = time_of(4);
  EXPECT_EQ(time_of(32) - whole_line, 8 * (1 + kSectorsPerLine) - kSectorsPerLine);

  isa::WarpAccess atomic{};
  for (unsigned lane = 0; lane < 32; ++lane) atomic.low[lane] = lane < 3 ? 0 : lane * sizeof(Word);
  const AtomicTurns turns = atomic_turns(atomic, low_bits(32));
  EXPECT_EQ(turns.count, 3);
  EXPECT_EQ(turns.sectors, kSectorsPerLine + 2);
  EXPECT_EQ(turns.lone, 2);
}

TEST_F(L1Bench, MissesToOneSectorShareARequest) {
  build();
  std::array<Word, 32> other{};
  access(Opcode::kLoad, Space::kGlobal, 4, values.data());
  const L1Message second = access(Opcode::kLoad, Space::kGlobal, 4, other.data());
  run();
  EXPECT_EQ(memory.requests, 1);
  EXPECT_EQ(completed_at[second.token], miss_time());
  EXPECT_EQ(other, values);
}

TEST_F(L1Bench, AFillDoesNotUndoALaterStore) {
  build();
  std::array<Word, 32> stored{};
  stored.fill(77);
  access(Opcode::kLoad, Space::kGlobal, 4, values.data());
  access(Opcode::kStore, Space::kGlobal, 8, stored.data());
  run();
  EXPECT_EQ(values[2], 2);
  access(Opcode::kLoad, Space::kGlobal, 4, values.data());
  run();
  EXPECT_EQ(values[2], 77);
  EXPECT_EQ(values[3], 3);
}

TEST_F(L1Bench, AFullRequestTableBlocksAndReplays) {
  config.requests.set(8);
  build();
  const L1Message load = access(Opcode::kLoad, Space::kGlobal, kLineBytes, values.data());
  EXPECT_TRUE(load.blocked);
  run();
  EXPECT_EQ(completed_at[load.token], 32 / config.requests * miss_time() + config.requests - 1 +
                                          31 * config.conflict_latency);
  EXPECT_FALSE(send({L1Message::kAdvance}).blocked);
}

TEST_F(L1Bench, AFenceWaitsForWritesAndThenForgetsLines) {
  build();
  access(Opcode::kLoad, Space::kGlobal, 4, values.data());
  run();
  const L1Message store = access(Opcode::kStore, Space::kGlobal, 4, values.data());
  const L1Message fence = send({L1Message::kFence});
  run();
  EXPECT_EQ(completed_at[fence.token] - store.cycle, miss_time() - 1 + kLineBytes / config.width);
  EXPECT_EQ(access(Opcode::kLoad, Space::kGlobal, 4, values.data()).done_at, kNever);
}

TEST_F(L1Bench, BankConflictsFollowTheStride) {
  build();
  EXPECT_EQ(wavefronts(Opcode::kLoad, 0), 1);
  for (const unsigned words : {1, 2, 4, 8, 16, 32})
    EXPECT_EQ(wavefronts(Opcode::kLoad, words * sizeof(Word)), words);
  EXPECT_EQ(wavefronts(Opcode::kStore, 33 * sizeof(Word)), 1);
  EXPECT_EQ(wavefronts(Opcode::kLoad, 16, 16), 4);
  EXPECT_EQ(wavefronts(Opcode::kLoad, 1, 1), 1);
  EXPECT_EQ(wavefronts(Opcode::kAtomic, 4), 1);
  EXPECT_EQ(wavefronts(Opcode::kAtomic, 0), 32);
  op.increments = true;
  EXPECT_EQ(wavefronts(Opcode::kAtomic, 0), 1);
}

TEST_F(L1Bench, WideAccessesGoInPhasesAndConflictsAddLatency) {
  build();
  EXPECT_EQ(wavefronts(Opcode::kLoad, 0, 8), 1);
  EXPECT_EQ(wavefronts(Opcode::kLoad, 0, 16), 2);
  EXPECT_EQ(wavefronts(Opcode::kStore, 0, 16), 4);
  EXPECT_EQ(wavefronts(Opcode::kLoad, 32, 16), 8);
  const auto latency = [&](Space space, Bytes stride, Bytes size) {
    const L1Message reply = access(Opcode::kLoad, space, stride, values.data(), size);
    return reply.done_at - reply.started_at;
  };
  EXPECT_EQ(latency(Space::kShared, 16, 16), config.shared_latency + 3);
  EXPECT_EQ(latency(Space::kShared, 32, 4),
            config.shared_latency + 7 * (1 + config.conflict_latency));
  const Cycles first = access(Opcode::kLoad, Space::kGlobal, 0, values.data(), 16).started_at;
  EXPECT_EQ(access(Opcode::kLoad, Space::kGlobal, 0, values.data(), 16).started_at, first + 4);
}

TEST_F(L1Bench, TheWritePolicySaysWhatALoadFindsAfterAStore) {
  build();
  const auto hits_after_store = [&](const char* policy, bool was_loaded,
                                    Bytes size = sizeof(Word)) {
    config.write_policy.parse(policy);
    send({L1Message::kPartition});
    if (was_loaded) {
      access(Opcode::kLoad, Space::kGlobal, 4, values.data());
      run();
    }
    values.fill(next_token);
    const Word stored = values[5];
    access(Opcode::kStore, Space::kGlobal, 4, values.data(), size);
    values.fill(0);
    const bool hit = access(Opcode::kLoad, Space::kGlobal, 4, values.data()).done_at != kNever;
    run();
    EXPECT_EQ(values[5], stored);
    return hit;
  };
  EXPECT_TRUE(hits_after_store("allocate", false));
  EXPECT_FALSE(hits_after_store("allocate", false, 2));
  EXPECT_FALSE(hits_after_store("update", false));
  EXPECT_TRUE(hits_after_store("update", true));
  EXPECT_FALSE(hits_after_store("evict", true));
}

TEST_F(L1Bench, CacheOperatorsKeepAStreamFromEvictingWhatIsThere) {
  config.size.set(config.ways * kLineBytes);
  build();
  const auto survives_stream = [&](isa::Retention retention) {
    send({L1Message::kPartition});
    op.retention = isa::Retention::kNormal;
    access(Opcode::kLoad, Space::kGlobal, 4, values.data());
    run();
    op.retention = retention;
    access(Opcode::kLoad, Space::kGlobal, kLineBytes, values.data(), sizeof(Word), kLineBytes);
    run();
    EXPECT_EQ(values[31], 32 * kLineBytes / sizeof(Word));
    return access(Opcode::kLoad, Space::kGlobal, 4, values.data()).done_at != kNever;
  };
  EXPECT_TRUE(survives_stream(isa::Retention::kEvictFirst));
  EXPECT_TRUE(survives_stream(isa::Retention::kNoAllocation));
  EXPECT_FALSE(survives_stream(isa::Retention::kNormal));
}

TEST_F(L1Bench, AnIdealOneHitsAtOnceWithTheRightBytes) {
  config.ideal.parse("on");
  build();
  const L1Message load = access(Opcode::kLoad, Space::kGlobal, 4, values.data());
  EXPECT_EQ(load.done_at - load.cycle, config.hit_latency);
  EXPECT_EQ(values[31], 31);
  values.fill(9);
  access(Opcode::kStore, Space::kGlobal, 8, values.data());
  EXPECT_EQ(memory.bytes[8], 9);
  EXPECT_EQ(memory.bytes[12], 3);
}

}  // namespace
}  // namespace gputlm::test

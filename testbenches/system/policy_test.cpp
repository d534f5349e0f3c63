// A policy of each kind, registered as a user would, must have its effect and keep results right.
#include "interconnect/crossbar.h"
#include "modules/command_processor/block_dispatcher.h"
#include "modules/dram/dram_policies.h"
#include "modules/warp_scheduler/scheduling_policy.h"
#include "testbenches/support/system_bench.h"

namespace gputlm::test {
namespace {

struct OneSm : PlacementPolicy {
  struct Config : ParamGroup {
    Param sm{this, "sm", Unit::kCount, 0, {0, 1000}, "The only one that is used"};
  };
  struct Stats : CounterGroup {
    Counter retired{this, "retired", "Blocks"};
  };
  explicit OneSm(const Config& given) : config(given) {}
  std::optional<unsigned> place(const isa::Launch& /*launch*/, std::uint64_t /*block*/,
                                const Sms& sms) override {
    return config.sm >= sms.count() || sms.has_room(config.sm) ? std::optional<unsigned>(config.sm)
                                                               : std::nullopt;
  }
  void on_retired(const isa::Launch& /*launch*/, unsigned /*sm*/) override { ++counts.retired; }
  const CounterGroup* stats() const override { return &counts; }

  const Config& config;
  Stats counts;
};

struct MostRecent : ReplacementPolicy {
  void resize(std::size_t /*slots*/) override {}
  void on_use(Slot /*slot*/, Address /*line*/, const Origin& /*origin*/, bool /*hit*/) override {}
  Slot choose(const std::vector<Slot>& candidates, Address /*line*/,
              const Origin& /*origin*/) override {
    return candidates.back();
  }
};

struct OddBlocksBypass : BypassPolicy {
  bool bypasses(Address /*line*/, const Origin& origin) override { return origin.block % 2 == 1; }
};

struct OneRowEach : BankMappingPolicy {
  DramDevice::Location locate(Address address, const DramConfig& /*config*/) override {
    return {0, static_cast<Word>(address / kLineBytes)};
  }
};

struct Newest : DramSchedulingPolicy {
  struct Stats : CounterGroup {
    Counter from_sms{this, "from_sms", "Requests that an instruction caused"};
  };
  std::size_t choose(const Queue& queue) override { return queue.requests.size() - 1; }
  void on_served(const Request& request) override {
    counts.from_sms += request.origin.sm != Origin::kNoSm ? 1 : 0;
  }
  const CounterGroup* stats() const override { return &counts; }
  Stats counts;
};

template <bool kIsSound>
struct Columns : SliceMappingPolicy {
  unsigned slice_of(std::uint64_t /*row*/, unsigned column, unsigned /*slices*/) const override {
    return kIsSound ? column : 0;
  }
};

/// Issues the warp that is furthest behind, and checks what it is told of the L1.
struct Laggard : SchedulingPolicy {
  struct Stats : CounterGroup {
    Counter misses{this, "misses", "Lines that its warps missed"};
  };
  void admit(unsigned warp, const isa::Warp& state) override { warps[warp] = &state; }
  unsigned choose(std::uint64_t eligible, Cycles /*cycle*/) override {
    unsigned best = lowest_bit(eligible);
    for (const unsigned warp : SetBits(eligible))
      best = warps[warp]->flow.pc() < warps[best]->flow.pc() ? warp : best;
    return best;
  }
  bool watches_cache() const override { return true; }
  void on_cache_event(unsigned warp, const CacheEvent& event) override {
    if (event.kind != CacheEvent::kMiss) return;
    EXPECT_EQ(warps[warp]->op_at(event.origin.pc).opcode, isa::Opcode::kLoad);
    EXPECT_EQ(warps[warp]->slot(), event.origin.warp);
    ++counts.misses;
  }
  const CounterGroup* stats() const override { return &counts; }

  std::array<const isa::Warp*, 64> warps{};
  Stats counts;
};

struct Policies : SystemBench {
  template <typename P>
  void choose(const char* key) {
    const RegisterPolicy<P> registered("mine");
    config = small_config();
    config.set(key, "mine");
  }
  /// One warp reads twice the L1 in a circle, which defeats LRU. Returns the share of hits.
  double hits_in_a_circle() {
    config.assign("l1.size=16KiB");
    run(R"(mov.u32 %r1, 0; NEXT: and.b32 %r2, %r1, 255; mad.wide.u32 %rd0, %r2, 128, %own; ld.global.u32 %r0, [%rd0];
           add.u32 %r1, %r1, %r0; setp.lt.u32 %p0, %r1, 2048; @%p0 bra NEXT;)",
        std::vector<Word>(8192, 1), 32, 32);
    return metric("l1_hit_rate", last_kernel()).value();
  }
};

constexpr Word kCount = 1 << 16;

TEST_F(Policies, PlacementHasParametersAndCounters) {
  choose<OneSm>("command_processor.placement");
  config.assign("mine.sm=2");
  EXPECT_THAT(run("mov.u32 %r0, %smid; st.global.u32 [%own], %r0;", std::vector<Word>(8192), 8192),
              testing::Each(2));
  EXPECT_EQ(last_kernel()["mine.retired"], 32);
  EXPECT_THAT(to_toml(config), testing::HasSubstr("[mine]\nsm = 2"));
  EXPECT_THAT([&] { config.assign("mine.sm=1001"); }, fails_with<InputError>("mine.sm"));
}

TEST_F(Policies, PlacementOnAnSmThatIsNotThereIsAnError) {
  choose<OneSm>("command_processor.placement");
  config.assign("mine.sm=4");
  EXPECT_THAT([&] { vector_add(256); },
              fails_with<SimulationError>("the placement policy chose SM 4"));
}

TEST_F(Policies, SchedulingSeesWarpsAndTheirMisses) {
  choose<Laggard>("scheduler.policy");
  EXPECT_EQ(vector_add(kCount), 0);
  EXPECT_EQ(counter("mine.misses"), 2 * kCount / 32);
}

TEST_F(Policies, LruMissesInACircle) { EXPECT_EQ(hits_in_a_circle(), 0); }

TEST_F(Policies, ReplacementInTheL1CanKeepPartOfACircle) {
  choose<MostRecent>("l1.replacement");
  EXPECT_GT(hits_in_a_circle(), 0.3);
}

TEST_F(Policies, PrefetchTurnsMissesIntoHits) {
  config.assign("l1.prefetch=next-line");
  config.assign("next-line.lines=3");
  EXPECT_NEAR(hits_in_a_circle(), 0.75, 0.02);
}

TEST_F(Policies, ReplacementInTheL2KeepsResultsRight) {
  choose<MostRecent>("l2.replacement");
  EXPECT_EQ(vector_add(kCount), 0);
  EXPECT_GT(last_kernel()["l2.sector_hits"], kCount / 8)
      << "the first lines that were copied in have stayed";
}

TEST_F(Policies, BypassSeesTheBlock) {
  choose<OddBlocksBypass>("l1.bypass");
  run("ld.global.u32 %r0, [%data]; add.u64 %rd0, %data, 0; cvt.u64.u32 %rd1, %r0; add.u64 %rd0, "
      "%rd0, %rd1; ld.global.u32 %r1, [%rd0]; st.global.u32 [%own+512], %r1;",
      std::vector<Word>(256), 4 * 32, 32);
  EXPECT_EQ(counter("l1.sector_hits"), 2);
}

TEST_F(Policies, DramSchedulingSeesWhereRequestsComeFrom) {
  choose<Newest>("dram.scheduler");
  EXPECT_EQ(vector_add(kCount), 0);
  EXPECT_EQ(counter("mine.from_sms"), last_kernel()["dram.bytes_read"] / kLineBytes);
}

TEST_F(Policies, BankMappingDecidesRowHits) {
  choose<OneRowEach>("dram.mapping");
  EXPECT_EQ(vector_add(kCount), 0);
  EXPECT_LT(counter("dram.row_hits") * 100, counter("dram.row_misses"));
}

TEST_F(Policies, SliceMappingDecidesTheChannel) {
  choose<Columns<true>>("crossbar.mapping");
  config.assign("l2.size=12KiB");
  options.leave_out(Part::kMemory);
  EXPECT_EQ(vector_add(kCount), 0);
  const Word granule = config.crossbar.interleave / sizeof(Word);
  for (Word row = 0; row < 8; ++row)
    EXPECT_EQ(reinterpret_cast<const Word*>(memories[2].bytes.data())[row * granule],
              (3 * row + 2) * granule);
}

TEST_F(Policies, ASliceMappingThatMixesDataIsAnError) {
  choose<Columns<false>>("crossbar.mapping");
  EXPECT_THAT([&] { vector_add(kCount); }, fails_with<SimulationError>("slice"));
}

TEST_F(Policies, ANameThatIsTakenIsAnError) {
  const RegisterPolicy<Laggard> registered("gto");
  EXPECT_THAT([] { load_config("a100"); }, fails_with<InputError>("'gto'"));
}

}  // namespace
}  // namespace gputlm::test

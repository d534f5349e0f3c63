// Seeded random race-free programs give the same results on any machine, and in functional mode.
// The protocol checker is on every socket, and requires each request to have one response.
#include <fmt/core.h>

#include <random>

#include "testbenches/support/command.h"
#include "testbenches/support/ptx.h"

namespace gputlm::test {
namespace {

/// Each thread keeps four values in %r0-3. It owns one word of global, shared and local memory;
/// it reads other threads' shared words only between barriers, and shares sums only by atomics.
class RandomProgram {
 public:
  explicit RandomProgram(std::mt19937& random) : random_(random) {}

  std::string body() {
    std::string text =
        ".shared .align 16 .b32 s[96]; .local .align 16 .b32 l[4]; mad.lo.u32 %r10, %t, 4, s; "
        "ld.global.u32 %r0, [%own];"
        "mov.u32 %r1, %i; mov.u32 %r2, 77; mov.u32 %r3, %t; st.shared.u32 [%r10], %i; "
        "st.local.v4.u32 [l], {1, 2, 3, 4};\n";
    for (int phase = 0; phase < 6; ++phase) text += statements(2) + exchange();
    return text +
           "xor.b32 %r0, %r0, %r1; xor.b32 %r2, %r2, %r3; add.u32 %r0, %r0, %r2; st.global.u32 "
           "[%own], %r0;";
  }

 private:
  unsigned below(unsigned bound) { return random_() % bound; }
  const char* cache_operator() {
    return std::array{"", ".cg", ".cs", ".L1::no_allocate"}[below(4)];
  }
  std::string value() { return fmt::format("%r{}", below(4)); }

  std::string statements(unsigned depth) {
    std::string text;
    for (unsigned count = 2 + below(4); count > 0; --count) text += statement(depth) + "\n";
    return text;
  }

  std::string statement(unsigned depth) {
    const std::string a = value();
    const std::string b = value();
    const std::string c = value();
    switch (below(depth == 0 ? 9 : 12)) {
      case 0: return fmt::format("mad.lo.u32 {}, {}, 2654435761, {};", a, b, c);
      case 1:
        return fmt::format("or.b32 %r9, {}, 1; rem.u32 %r9, {}, %r9; xor.b32 {}, {}, %r9;", b, c, a,
                           a);
      case 2:
        return fmt::format("st.global{}.{}], {};", below(2) == 0 ? ".cs" : "",
                           below(2) == 0 ? "u32 [%own" : "u8 [%own+1", a);
      case 3:
        return fmt::format("ld.global{}.u32 %r9, [%own]; add.u32 {}, {}, %r9;", cache_operator(), a,
                           b);
      case 4: return fmt::format("atom.global.xor.b32 {}, [%own], {};", a, b);
      case 5:
        return fmt::format(
            "and.b32 %r9, {}, 63; mad.wide.u32 %rd0, %r9, 4, %data; red.global.add.u32 "
            "[%rd0+4096], {};",
            a, b);
      case 6: return fmt::format("atom.shared.add.u32 {}, [%r10], {};", a, b);
      case 7:
        return fmt::format(
            "and.b32 %r9, {}, 12; add.u32 %r9, %r9, l; ld.local.u32 {}, [%r9]; st.local.u32 [l+4], "
            "{};",
            a, b, c);
      case 8: return "membar.gl; cp.async.ca.shared.global [%r10], [%own], 4; cp.async.wait_all;";
      case 9: {
        const std::string first = statements(depth - 1);
        return fmt::format(
            "{{ setp.lt.u32 %p0, {}, {}; @%p0 bra ELSE; {} bra END; ELSE: {} END: }}", a, b, first,
            statements(depth - 1));
      }
      case 10:
        return fmt::format(
            "{{ .reg .b32 n; and.b32 n, {}, 3; LOOP: {} sub.s32 n, n, 1; setp.ge.s32 %p0, n, 0; "
            "@%p0 bra LOOP; }}",
            a, statements(depth - 1));
      default: return fmt::format("call ({}), mix, ({}, {});", a, b, c);
    }
  }

  std::string exchange() {
    const unsigned distance = below(96);
    return fmt::format(
        "bar.sync 0; add.u32 %r9, %t, {1}; rem.u32 %r9, %r9, 96; mad.lo.u32 %r9, %r9, 4, s; "
        "ld.shared.u32 %r9, [%r9]; bar.sync 0;"
        "shfl.sync.bfly.b32 %r9, %r9, 5, 31, -1; add.u32 {0}, {0}, %r9;\n",
        value(), distance);
  }

  std::mt19937& random_;
};

constexpr const char* kMix = R"(.func (.reg .b32 r) mix(.reg .b32 a, .reg .b32 b) {
  .reg .b32 low; .reg .pred done; and.b32 low, a, 3; setp.eq.u32 done, low, 0; mov.u32 r, b; @done ret;
  sub.u32 low, a, 1; call (r), mix, (low, b); mad.lo.u32 r, r, 31, a; })";

class RaceFree : public CommandTest, public testing::WithParamInterface<unsigned> {
 protected:
  std::string random_machine() {
    std::string options;
    const auto pick = [&](const char* key, std::initializer_list<const char*> values) {
      options += fmt::format(" --set {}={}", key, values.begin()[random() % values.size()]);
    };
    for (const char* key :
         {"sm.count", "sm.subcores", "sm.max_blocks", "sm.memory_queue", "sm.int_latency",
          "sm.branch_latency", "sm.launch_latency", "l1.requests", "l1.hit_latency",
          "l1.fill_latency", "l1.shared_latency", "l1.ways", "crossbar.queue", "crossbar.latency",
          "l2.queue", "l2.misses", "l2.hit_latency", "dram.channels", "dram.queue"}) {
      pick(key, {"1", "3", "16"});
    }
    for (const char* key : {"sm.dispatch_ports", "fetch.prefetch", "tlb.sm_entries",
                            "tlb.gpc_entries", "tlb.walkers", "gpu.gpcs"})
      pick(key, {"1", "3"});
    for (const char* key :
         {"fetch.ideal", "l1.ideal", "crossbar.ideal", "tlb.ideal", "l2.ideal", "dram.ideal"})
      pick(key, {"off", "off", "off", "off", "off", "on"});
    for (const char* key : {"crossbar.clock", "l2.clock"}) pick(key, {"0Hz", "333MHz", "5GHz"});
    for (const char* key : {"fetch.l0_size", "fetch.constant_size", "fetch.l15_size"})
      pick(key, {"128B", "16KiB"});
    for (const char* key : {"tlb.sm_reach", "tlb.gpc_reach"}) pick(key, {"4KiB"});
    pick("crossbar.gpc_width", {"0B", "3B", "256B"});
    pick("sm.int_pipe", {"own", "shared"});
    pick("sm.reconvergence", {"independent", "lock_step"});
    pick("l1.write_policy", {"allocate", "update", "evict"});
    pick("l2.write_policy", {"back", "through"});
    pick("l2.fetch_size", {"32B", "64B", "128B"});
    pick("l1.size", {"2KiB", "64KiB"});
    pick("l2.size", {"32KiB", "1MiB"});
    if (random() % 4 == 0) options += " --set dram.channels=144 --set l2.size=288KiB";
    pick("scheduler.policy", {"gto", "lrr", "greedy-youngest", "two-level", "oldest-block"});
    pick("l1.tag_banks", {"1", "4", "16"});
    pick("sm.fp64_sharing", {"1", "3"});
    pick("sm.barrier_interval", {"0", "50"});
    pick("l2.ways", {"1", "3", "16"});
    pick("l2.partitions", {"1", "2", "5"});
    pick("l2.far_latency", {"0", "700"});
    pick("dram.banks", {"1", "32"});
    pick("dram.bank_groups", {"1", "4"});
    pick("dram.group_interval", {"1", "3"});
    pick("dram.write_batch", {"1", "32"});
    pick("dram.page_policy", {"open", "closed"});
    pick("dram.refresh", {"per_bank", "all_banks", "off"});
    pick("dram.scheduler", {"fr-fcfs", "fcfs"});
    pick("crossbar.backpressure_latency", {"1", "2", "7", "150"});
    return options;
  }
  std::string result(const std::string& options) const {
    const Result run = gputlm("run k.toml " + options);
    EXPECT_EQ(run.status, 0) << options << run.err;
    return read("out.bin");
  }

  std::mt19937 random{GetParam()};
};

TEST_P(RaceFree, ResultsDependOnNoTimingParameter) {
  write("k.ptx", module_with(RandomProgram(random).body(), kMix));
  write("k.toml",
        "ptx = 'k.ptx'\nbuffer = [{name='d', type='u32', count=1088, random={max=4294967295}}]\n"
        "launch = [{kernel='k', grid=7, block=96, args=['d']}]\ndump = [{buffer='d', "
        "file='out.bin'}]");
  const std::string expected = result("--mode functional");
  EXPECT_TRUE(result("") == expected);
  for (int machine = 0; machine < 12; ++machine) {
    const std::string options = random_machine();
    EXPECT_TRUE(result(options + " --stats checked.json") == expected) << options;
    if (machine % 3 != 0) continue;
    EXPECT_TRUE(result(options + " --stats windowed.json --threads 2") == expected) << options;
    EXPECT_TRUE(statistics("windowed.json") == statistics("checked.json")) << options;
  }
}
INSTANTIATE_TEST_SUITE_P(Seeds, RaceFree, testing::Range(0U, 20U));

}  // namespace
}  // namespace gputlm::test

#include <fmt/core.h>

#include "testbenches/support/ptx.h"

namespace gputlm::test {
namespace {

using testing::Each;
using testing::ElementsAre;

/// The active mask that each of 32 threads sees after `body`.
std::vector<Word> masks_after(const std::string& body) {
  return run_body(body + "activemask.b32 %r9; st.u32 [%own], %r9;", std::vector<Word>(32), 32).data;
}

TEST(Divergence, BothSidesOfABranchMeetAgain) {
  EXPECT_THAT(
      masks_after(
          "setp.lt.u32 %p0, %t, 5; @%p0 bra A; st.u32 [%own], 1; bra B; A: st.u32 [%own], 2; B:"),
      Each(0xffffffff));
}

TEST(Divergence, LanesWaitAtTheEndOfALoop) {
  EXPECT_THAT(
      masks_after(
          "mov.u32 %r0, %t; LOOP: setp.eq.u32 %p0, %r0, 0; @%p0 bra OUT; sub.u32 %r0, %r0, 1;"
          "setp.eq.u32 %p1, %r0, 20; @%p1 bra OUT; bra LOOP; OUT:"),
      Each(0xffffffff));
}

TEST(Divergence, AnEarlyReturnDoesNotKeepTheOthersApart) {
  const std::vector<Word> masks = masks_after(
      "setp.lt.u32 %p0, %t, 8; @%p0 bra JOIN; setp.lt.u32 %p1, %t, 16; @!%p1 bra ON; st.u32 "
      "[%own], 1; ret;"
      "ON: st.u32 [%own], 2; JOIN:");
  EXPECT_EQ(masks[0], 0xffff00ff);
  EXPECT_EQ(masks[8], 1);
  EXPECT_EQ(masks[31], 0xffff00ff);
}

TEST(Divergence, ALockContendedInsideAWarpMakesProgress) {
  EXPECT_THAT(
      run_body(R"(SPIN: atom.cas.b32 %r0, [%data], 0, 1; setp.ne.u32 %p0, %r0, 0; @%p0 bra SPIN;
                          ld.volatile.u32 %r1, [%data+4]; add.u32 %r1, %r1, 1; st.volatile.u32 [%data+4], %r1;
                          atom.exch.b32 %r0, [%data], 0;)",
               {0, 0}, 64, 2)
          .data,
      ElementsAre(0, 128));
}

TEST(Divergence, ABlockMayWaitForALaterOne) {
  EXPECT_THAT(run_body(R"(red.add.u32 [%data], 1;
                          SPIN: ld.volatile.u32 %r0, [%data]; setp.lt.u32 %p0, %r0, 3; @%p0 bra SPIN;)",
                       {0}, 1, 3)
                  .data,
              ElementsAre(3));
}

TEST(Divergence, LanesMayReachABarrierAtDifferentInstructions) {
  for (const char* barrier : {"barrier.sync 0;", "bar.warp.sync -1;"}) {
    EXPECT_THAT(run_body(fmt::format("setp.eq.u32 %p0, %t, 0; @%p0 bra A; {0}"
                                     "ld.u32 %r0, [%data]; st.u32 [%own], %r0; ret;"
                                     "A: st.u32 [%data], 9; {0}",
                                     barrier),
                         std::vector<Word>(32), 32)
                    .data,
                Each(9));
  }
}

TEST(Divergence, ABarrierDoesNotWaitForThreadsThatHaveExited) {
  EXPECT_EQ(run_body("setp.ge.u32 %p0, %t, 40; @%p0 exit; setp.lt.u32 %p1, %t, 35; "
                     "bar.red.popc.u32 %r0, 0, %p1; st.u32 [%data], %r0;",
                     {0}, 128)
                .data[0],
            35);
}

TEST(Divergence, LanesMeetAfterALoopThatLeadsToTheKernelsEnd) {
  EXPECT_THAT(
      masks_after(
          "mov.u32 %r0, 0; LOOP: add.u32 %r0, %r0, 1; setp.le.u32 %p0, %r0, %t; @%p0 bra LOOP;"),
      Each(0xffffffff));
}

TEST(Divergence, ABoundedLoopAroundAVolatileLoadIsNotASpinLock) {
  EXPECT_THAT(masks_after("mul.lo.u32 %r0, %t, 9; LOOP: ld.volatile.u32 %r1, [%data]; sub.u32 %r0, "
                          "%r0, 1; setp.gt.s32 %p0, %r0, %r1; @%p0 bra LOOP;"
                          "setp.eq.u32 %p1, %t, 99; @%p1 trap;"),
              Each(0xffffffff));
}

TEST(Divergence, AJumpTableSendsEachLaneItsOwnWay) {
  const std::string jump =
      "rem.u32 %r0, %t, 3; TABLE: .branchtargets A, B, C; brx.idx %r0, TABLE;"
      "A: mov.u32 %r1, 10; bra END; B: mov.u32 %r1, 20; bra END; C: mov.u32 %r1, 30; END:";
  EXPECT_THAT(run_body(jump + "st.u32 [%own], %r1;", std::vector<Word>(4), 4).data,
              ElementsAre(10, 20, 30, 10));
  EXPECT_THAT(masks_after(jump), Each(0xffffffff));
}

/// What each of four threads holds in %r0 after `body`.
std::vector<Word> values_after(const std::string& body) {
  return run_body(body + "st.u32 [%own], %r0;", std::vector<Word>(4), 4).data;
}

TEST(Collectives, AShuffleMayWriteItsOwnSource) {
  EXPECT_THAT(values_after("add.u32 %r0, %t, 5; shfl.sync.bfly.b32 %r0, %r0, 1, 31, 15;"),
              ElementsAre(6, 5, 8, 7));
  EXPECT_THAT(
      values_after(
          "add.u32 %r0, %t, 5; shfl.sync.up.b32 %r0|%p0, %r0, 1, 0, 15; @!%p0 mov.u32 %r0, 0;"),
      ElementsAre(0, 5, 6, 7));
}

TEST(Collectives, LanesOnDifferentPathsShuffleAndVoteTogether) {
  const auto both_ways = [](const std::string& low, const std::string& high) {
    return values_after(
        "add.u32 %r1, %t, 10; add.u32 %r2, %t, 20; setp.lt.u32 %p0, %t, 2; @%p0 bra LOW;" + high +
        "bra END; LOW:" + low + "END:");
  };
  EXPECT_THAT(both_ways("shfl.sync.bfly.b32 %r0, %r1, 2, 31, 15;",
                        "shfl.sync.bfly.b32 %r0, %r2, 3, 31, 15;"),
              ElementsAre(22, 23, 11, 10));
  EXPECT_THAT(
      both_ways("vote.sync.ballot.b32 %r0, %p0, 15;", "vote.sync.ballot.b32 %r0, !%p0, 15;"),
      Each(15));
  EXPECT_THAT(both_ways("redux.sync.add.u32 %r0, %r1, 15;", "exit;"), ElementsAre(21, 21, 0, 0));
}

TEST(Collectives, MatchAndReduceKeepToTheirGroups) {
  EXPECT_THAT(values_after("and.b32 %r1, %t, 1; match.any.sync.b32 %r0, %r1, 15;"),
              ElementsAre(5, 10, 5, 10));
  EXPECT_THAT(
      values_after(
          "cvt.u64.u32 %rd0, %t; shl.b64 %rd0, %rd0, 32; match.all.sync.b64 %r0, %rd0, 15;"),
      Each(0));
  EXPECT_THAT(values_after("and.b32 %r1, %t, 2; shl.b32 %r1, 3, %r1; sub.s32 %r2, 0, %t; "
                           "redux.sync.min.s32 %r0, %r2, %r1;"),
              ElementsAre(-1, -1, -3, -3));
  EXPECT_THAT(values_after("elect.sync %r0|%p0, 15; selp.u32 %r0, 1, 0, %p0;"),
              ElementsAre(1, 0, 0, 0));
}

TEST(Barriers, AProducerArrivesWithoutWaiting) {
  EXPECT_EQ(run_body("setp.ge.u32 %p0, %t, 32; @%p0 bra PRODUCE; bar.sync 1, 64; ld.u32 %r0, "
                     "[%data]; st.u32 [%data+4], %r0; ret;"
                     "PRODUCE: st.u32 [%data], 7; bar.arrive 1, 64;",
                     {0, 0}, 64)
                .data[1],
            7);
}

TEST(Faults, ABarrierThatCannotFillSaysWhoWaitsForWhat) {
  EXPECT_THAT([] { run_body("shr.u32 %r0, %t, 6;\nbar.sync %r0;", {0}, 96); },
              fails_with<SimulationError>("warps 0-1: waiting at barrier 0, which has 2 of 3 "
                                          "warps, in 'bar.sync %r0' at test.ptx:3\n"
                                          "  block (0,0,0), warp 2: waiting at barrier 1"));
  EXPECT_THAT(
      [] {
        run_body("setp.eq.u32 %p0, %t, 0; @%p0 bra A; bar.sync 0; ret; A: bar.warp.sync 3;", {0},
                 2);
      },
      fails_with<SimulationError>("lanes 0x1 waiting for lanes 0x2 in 'bar.warp.sync 3'"));
}

TEST(Faults, NameTheThreadAndTheInstruction) {
  const auto running = [](const char* body) { return [body] { run_body(body, {0}, 40); }; };
  EXPECT_THAT(
      running("setp.eq.u32 %p0, %t, 37; @%p0 st.u32 [%data+2], 1;"),
      fails_with<SimulationError>(
          "in kernel k: a 4-byte write at address 0x200000000002 is misaligned\n"
          "  by thread (37,0,0) of block (0,0,0)\n  in '@%p0 st.u32 [%data+2], 1' at test.ptx:2"));
  EXPECT_THAT(running("st.global.u32 [0], 1;"),
              fails_with<SimulationError>("at address 0x0 is outside every allocation"));
  EXPECT_THAT(running("ld.global.u32 %r0, [%data+0x100000000];"),
              fails_with<SimulationError>("0x200100000000 is outside"));
  EXPECT_THAT(running(".shared .b32 s[4]; st.shared.u32 [s+16], 1;"),
              fails_with<SimulationError>("outside the 16 bytes of shared memory"));
  EXPECT_THAT(running(".local .b32 l[4]; st.local.u32 [l+64], 1;"),
              fails_with<SimulationError>("bytes of local memory"));
  EXPECT_THAT(running("T: .branchtargets A; brx.idx %t, T; A:"),
              fails_with<SimulationError>("index 1 is outside a jump table of 1 entries"));
  EXPECT_THAT(running("mov.u64 %rd0, 0; P: .callprototype _ (); call %rd0, P;"),
              fails_with<SimulationError>("0x0 is not the address of a function"));
  EXPECT_THAT(running(".file 1 \"a.cu\" .loc 1 7 2\ntrap;"),
              fails_with<SimulationError>("'trap' at test.ptx:3, from a.cu:7"));
}

}  // namespace
}  // namespace gputlm::test

// Probes of Hopper's clusters and tensor memory accelerator.
#pragma once

#include "testbenches/probes/probe.h"
#include "testbenches/workloads/hopper.h"

#if __CUDA_ARCH__ >= 900
#define ON_HOPPER(...) __VA_ARGS__
#else
#define ON_HOPPER(...) __trap()
#endif

enum ClusterStep { kMeet, kMeetRelaxed, kLoadRemotely, kOwnBarrier, kPingPong };

template <ClusterStep kStep>
__device__ void step_in_cluster(Notes* notes) {
  __shared__ unsigned zero;
  __shared__ Barrier barrier;
  zero = notes->cycles;
  if (threadIdx.x == 0) barrier.init(1);
  synchronise_cluster();
  const unsigned rank = rank_in_cluster();
  unsigned offset = 0;
  time_steps<16>(notes + rank, [&](int i) {
    if (kStep == kMeet) synchronise_cluster();
    if (kStep == kMeetRelaxed)
      asm volatile("barrier.cluster.arrive.relaxed; barrier.cluster.wait;");
    if (kStep == kLoadRemotely && rank == 0) {
      asm volatile("ld.volatile.shared::cluster.u32 %0, [%1];"
                   : "=r"(offset)
                   : "r"(address_in_block(&zero, 1) + offset));
    }
    if (kStep == kOwnBarrier) barrier.arrive_expecting(0);
    if (kStep == kPingPong && rank == 0) barrier.arrive_in_block(1);
    if (kStep >= kOwnBarrier) barrier.wait(i % 2);
    if (kStep == kPingPong && rank == 1) barrier.arrive_in_block(0);
  });
  notes->kept[rank] = offset;
  synchronise_cluster();
}

template <ClusterStep kStep>
__global__ void use_cluster(Notes* notes) {
  ON_HOPPER(step_in_cluster<kStep>(notes));
}

/// cluster STEP: in two blocks of one thread, a chain of the cluster's barriers, with or without
/// their fences, of loads from the other block, of an mbarrier's phases, or of round trips through
/// each other's mbarriers.
inline Result cluster(const Arguments& arguments) {
  void (*const kernels[])(Notes*) = {use_cluster<kMeet>, use_cluster<kMeetRelaxed>,
                                     use_cluster<kLoadRemotely>, use_cluster<kOwnBarrier>,
                                     use_cluster<kPingPong>};
  const size_t step = arguments.choice(0, {"barrier", "relaxed", "load", "mbarrier", "ping_pong"});
  DeviceArray<Notes> notes(std::vector<Notes>(2));
  cudaLaunchAttribute pair{cudaLaunchAttributeClusterDimension};
  pair.val.clusterDim = {2, 1, 1};
  const cudaLaunchConfig_t config{2, 1, 0, nullptr, &pair, 1};
  CUDA_CHECK(cudaLaunchKernelEx(&config, kernels[step], notes.get()));
  return {static_cast<double>(notes.to_host()[0].cycles) / (kRounds * kUnrolled), "cycles"};
}

constexpr int kCopyRows = 2048;  // Of 128 bytes, which the copies go through in turn.
constexpr int kCopyTurns = 128;

__device__ inline void copy_in_turn(Notes* notes, const CUtensorMap& map, const Bf16* matrix,
                                    int rows, int depth) {
  __shared__ alignas(1024) Bf16 buffer[256][64];
  __shared__ Barrier barriers[8];
  for (Barrier& barrier : barriers) barrier.init(1);
  fence_async_proxy();
  long long start = 0;
  for (int turn = 0, slot = 0, lap = 0; turn < kCopyRows / rows + kCopyTurns; ++turn) {
    if (turn == kCopyRows / rows) start = clock64();
    barriers[slot].arrive_expecting(rows * 128);
    const int row = turn * rows % kCopyRows;
    matrix != nullptr
        ? load_bulk(buffer[slot * rows], matrix + 64 * row, rows * 128, barriers[slot])
        : load_box(buffer[slot * rows], map, 0, row, barriers[slot]);
    if (++slot == depth) slot = 0, ++lap;
    barriers[slot].wait(lap % 2 ^ 1);
  }
  notes->cycles = clock64() - start;
  __nanosleep(20'000);  // The last copies are still under way.
}

static __global__ void use_copies(Notes* notes, const __grid_constant__ CUtensorMap map,
                                  const Bf16* matrix, int rows, int depth) {
  ON_HOPPER(copy_in_turn(notes, map, matrix, rows, depth));
}

/// bulk_copy linear|box ROWS DEPTH: the time of each load of that many rows of 128 bytes from the
/// L2, with that many under way.
inline Result bulk_copy(const Arguments& arguments) {
  const bool is_box = arguments.choice(0, {"linear", "box"}) == 1;
  const int rows = arguments.number(1, 256), depth = arguments.number(2, std::min(256 / rows, 8));
  DeviceArray<Bf16> matrix(std::vector<Bf16>(kCopyRows * 64));
  const Bf16* const linear = is_box ? nullptr : matrix.get();
  const CUtensorMap map = map_of_matrix(matrix.get(), kCopyRows, 64, rows);
  return {cycles_of(use_copies, 1, 1, map, linear, rows, depth) / kCopyTurns, "cycles"};
}

// A warp-specialised bf16 GEMM, as written for Hopper. One thread feeds two warpgroups through the
// tensor memory accelerator, and the two blocks of a cluster each load half of the B that both use.
// Size: the side of the square matrices.
#include "hopper.h"
#include "matrices.h"

constexpr int kSide = 128;
constexpr int kDepth = 64;
constexpr int kStages = 4;
constexpr int kConsumers = 2;
constexpr int kCluster = 2;
constexpr int kThreads = 128 * (1 + kConsumers);

struct alignas(1024) Shared {
  struct Stage {
    Bf16 a[kSide][kDepth], b[kSide][kDepth];
  } stages[kStages];
  Barrier full[kStages], empty[kStages];
};

__device__ void produce(Shared& shared, const CUtensorMap& a, const CUtensorMap& b, int steps) {
  const int own_rows = rank_in_cluster() * kSide / kCluster;
  for (int step = 0; step < steps; ++step) {
    const int slot = step % kStages;
    Shared::Stage& stage = shared.stages[slot];
    shared.empty[slot].wait(step / kStages % 2 ^ 1);
    shared.full[slot].arrive_expecting(sizeof(stage));
    load_box(stage.a, a, step * kDepth, blockIdx.x * kSide, shared.full[slot]);
    multicast_box(stage.b[own_rows], b, step * kDepth, blockIdx.y * kSide + own_rows,
                  shared.full[slot], (1 << kCluster) - 1);
  }
}

__device__ void multiply_64_rows(float (&sums)[64], const Bf16* a, const Bf16* b) {
  const auto describe = [](const Bf16* matrix) {
    return matrix_descriptor(shared_address(matrix), 16, 1024, kSwizzle128);
  };
  asm volatile("wgmma.mma_async.sync.aligned.m64n128k16.f32.bf16.bf16 {" NAMES_64(
                   "%") "}, %64, %65, 1, 1, 1, 0, 0;"
               : BIND_64("+f", sums)
               : "l"(describe(a)), "l"(describe(b)));
}

__device__ void consume(Shared& shared, float* c, int n) {
  const int thread = threadIdx.x % 128, top = (threadIdx.x / 128 - 1) * 64;
  float sums[64] = {};
  for (int step = 0; step < n / kDepth; ++step) {
    const Shared::Stage& stage = shared.stages[step % kStages];
    shared.full[step % kStages].wait(step / kStages % 2);
    fence_warpgroup();
#pragma unroll
    for (int k = 0; k < kDepth; k += 16) multiply_64_rows(sums, &stage.a[top][k], &stage.b[0][k]);
    commit_warpgroup();
    await_warpgroup<1>();
    if (step > 0 && thread < kCluster) shared.empty[(step - 1) % kStages].arrive_in_block(thread);
  }
  await_warpgroup<0>();
  asm volatile("" : BIND_64("+f", sums));
  const int row = blockIdx.x * kSide + top + thread / 32 * 16 + thread % 32 / 4;
  c += row * n + blockIdx.y * kSide + thread % 4 * 2;
#pragma unroll
  for (int i = 0; i < 64; i += 2)
    *reinterpret_cast<float2*>(c + i / 2 % 2 * 8 * n + i / 4 * 8) = {sums[i], sums[i + 1]};
}

__global__ void __launch_bounds__(kThreads, 1) __cluster_dims__(kCluster)
    gemm_wgmma(const __grid_constant__ CUtensorMap a, const __grid_constant__ CUtensorMap b,
               float* c, int n) {
  extern __shared__ Shared shared[];
  if (threadIdx.x < kStages) {
    shared->full[threadIdx.x].init(1);
    shared->empty[threadIdx.x].init(kCluster * kConsumers);
  }
  synchronise_cluster();
  if (threadIdx.x < 128) {
    asm volatile("setmaxnreg.dec.sync.aligned.u32 40;");
    if (threadIdx.x == 0) produce(*shared, a, b, n / kDepth);
  } else {
    asm volatile("setmaxnreg.inc.sync.aligned.u32 232;");
    consume(*shared, c, n);
  }
  synchronise_cluster();  // The other block may still arrive at this one's barriers.
}

int main(int argc, char** argv) {
  const int n = problem_size(argc, argv, 512, 16384, kCluster * kSide);
  Random random;
  const std::vector<Bf16> a = random_matrix(random, n * n), b = random_matrix(random, n * n);
  DeviceArray<Bf16> d_a(a), d_b(b);
  DeviceArray<float> d_c(n * n);
  CUDA_CHECK(cudaFuncSetAttribute(gemm_wgmma, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                  sizeof(Shared)));
  gemm_wgmma<<<dim3(n / kSide, n / kSide), kThreads, sizeof(Shared)>>>(
      map_of_matrix(d_a.get(), n, n, kSide), map_of_matrix(d_b.get(), n, n, kSide / kCluster),
      d_c.get(), n);
  finish_kernels();
  return report("gemm_wgmma", n, count_wrong_rows(a, b, d_c.to_host(), n));
}

// Thread block clusters: their places, barrier and distributed shared memory, and bulk copies.
#include <cooperative_groups.h>

#include "check.h"
#include "testbenches/workloads/hopper.h"

namespace cg = cooperative_groups;

namespace {

template <typename... Parameters>
cudaError_t launch(void (*kernel)(Parameters...), dim3 grid, dim3 cluster, int threads,
                   Parameters... values) {
  cudaLaunchAttribute attribute{cudaLaunchAttributeClusterDimension};
  attribute.val.clusterDim = {cluster.x, cluster.y, cluster.z};
  const cudaLaunchConfig_t config{grid, threads, 0, nullptr, &attribute, 1};
  return cudaLaunchKernelEx(&config, kernel, values...);
}

struct Place {
  dim3 cluster, clusters, block, blocks;
  unsigned rank, ranks, is_explicit;
};

__global__ void note_place(Place* places) {
  const cg::cluster_group cluster = cg::this_cluster();
  places[cg::this_grid().block_rank()] = {__clusterIdx(),           __clusterGridDimInClusters(),
                                          cluster.block_index(),    cluster.dim_blocks(),
                                          cluster.block_rank(),     cluster.num_blocks(),
                                          __clusterDimIsSpecified()};
}

void check_places(dim3 shape) {
  const dim3 grid(6, 4, 2);
  const auto equal = [](dim3 a, dim3 b) { return a.x == b.x && a.y == b.y && a.z == b.z; };
  const auto over = [&](dim3 a) { return dim3(a.x / shape.x, a.y / shape.y, a.z / shape.z); };
  DeviceArray<Place> there(48);
  CUDA_CHECK(launch(note_place, grid, shape, 1, there.get()));
  const std::vector<Place> places = there.to_host();
  for (unsigned i = 0; i < places.size(); ++i) {
    const dim3 block(i % 6, i / 6 % 4, i / 24);
    const dim3 within(block.x % shape.x, block.y % shape.y, block.z % shape.z);
    const Place& place = places[i];
    CHECK(equal(place.cluster, over(block)) && equal(place.clusters, over(grid)));
    CHECK(equal(place.block, within) && equal(place.blocks, shape));
    CHECK(place.rank == within.x + shape.x * (within.y + shape.y * within.z));
    CHECK(place.ranks == shape.x * shape.y * shape.z && place.is_explicit);
  }
}

constexpr unsigned kThreads = 64;

/// Each thread adds to the first block, stores to the next and loads from the one after.
__global__ void share(unsigned* out) {
  __shared__ unsigned total, received[kThreads];
  __shared__ uint2 offered[kThreads];
  const cg::cluster_group cluster = cg::this_cluster();
  const unsigned rank = cluster.block_rank(), ranks = cluster.num_blocks(), t = threadIdx.x;
  total = 0;
  offered[t] = {blockIdx.x, t};
  cluster.sync();
  atomicAdd(cluster.map_shared_rank(&total, 0), t);
  cluster.map_shared_rank(received, (rank + 1) % ranks)[t] = 1000 * blockIdx.x + t;
  const uint2* const theirs = cluster.map_shared_rank(offered, (rank + t) % ranks);
  const uint2 taken = theirs[t ^ 1];
  cluster.barrier_wait(cluster.barrier_arrive());
  out += (blockIdx.x * kThreads + t) * 4;
  out[0] = total;
  out[1] = received[t];
  out[2] = 1000 * taken.x + taken.y;
  out[3] = cluster.query_shared_rank(theirs);
}

void check_sharing(unsigned ranks, unsigned clusters) {
  DeviceArray<unsigned> there(clusters * ranks * kThreads * 4);
  CUDA_CHECK(launch(share, clusters * ranks, ranks, kThreads, there.get()));
  std::vector<unsigned> expected;
  for (unsigned i = 0; i < clusters * ranks * kThreads; ++i) {
    const unsigned t = i % kThreads, rank = i / kThreads % ranks, first = i / kThreads - rank;
    expected.insert(expected.end(),
                    {rank == 0 ? ranks * kThreads * (kThreads - 1) / 2 : 0,
                     1000 * (first + (rank + ranks - 1) % ranks) + t,
                     1000 * (first + (rank + t) % ranks) + (t ^ 1), (rank + t) % ranks});
  }
  CHECK(there.to_host() == expected);
}

/// Words go from global memory to every block, on to the next block with its rank added, and out
/// again as a copy and as a sum. Beside them go an asynchronous store and a reduction.
__global__ void __cluster_dims__(4) relay(const unsigned* in, unsigned* out, unsigned* sums) {
  __shared__ alignas(128) unsigned first[kThreads], second[kThreads], notes[4];
  __shared__ Barrier loaded, relayed;
  constexpr unsigned kBytes = sizeof(first);
  const unsigned rank = rank_in_cluster(), next = (rank + 1) % 4, t = threadIdx.x;
  if (t == 0) {
    loaded.init(1);
    relayed.init(1);
    notes[2] = 100;
  }
  synchronise_cluster();
  if (t == 0) loaded.arrive_expecting(kBytes);
  if (t == 0 && rank == 1) {
    asm volatile("cp.async.bulk.prefetch.L2.global [%0], %1;" ::"l"(in), "n"(kBytes));
    asm volatile(
        "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes.multicast::cluster"
        " [%0], [%1], %2, [%3], 15;" ::"r"(shared_address(first)),
        "l"(in), "n"(kBytes), "r"(loaded.address()));
  }
  loaded.wait(0);
  first[t] += rank;
  fence_async_proxy();
  __syncthreads();
  if (t == 0) {
    asm volatile("mbarrier.expect_tx.shared.b64 [%0], 20;" ::"r"(relayed.address()));
    asm volatile(
        "cp.async.bulk.shared::cluster.shared::cta.mbarrier::complete_tx::bytes [%0], [%1], %2, "
        "[%3];"
        "st.async.shared::cluster.mbarrier::complete_tx::bytes.v2.b32 [%4], {%5, 7}, [%3];"
        "red.async.relaxed.cluster.shared::cluster.mbarrier::complete_tx::bytes.add.u32 [%4+8], "
        "%5, [%3];"
        "mbarrier.complete_tx.relaxed.cluster.shared::cluster.b64 [%3], 8;" ::"r"(
            address_in_block(second, next)),
        "r"(shared_address(first)), "n"(kBytes), "r"(address_in_block(&relayed, next)),
        "r"(address_in_block(notes, next)), "r"(rank)
        : "memory");
    relayed.arrive_expecting(kBytes);
  }
  relayed.wait(0);
  if (t < 3) second[t] = notes[t];
  fence_async_proxy();
  __syncthreads();
  if (t == 0) {
    asm volatile(
        "cp.async.bulk.global.shared::cta.bulk_group [%0], [%2], %3;"
        "cp.reduce.async.bulk.global.shared::cta.bulk_group.add.u32 [%1], [%2], %3;"
        "cp.async.bulk.commit_group; cp.async.bulk.wait_group.read 0;" ::"l"(out +
                                                                             blockIdx.x * kThreads),
        "l"(sums), "r"(shared_address(second)), "n"(kBytes)
        : "memory");
  }
  __syncthreads();
  second[t] = 0;
  synchronise_cluster();
}

void check_relay() {
  std::vector<unsigned> in(kThreads), expected, sums(kThreads);
  for (unsigned t = 0; t < kThreads; ++t) in[t] = 10 * t;
  DeviceArray<unsigned> in_there(in), out(8 * kThreads), sums_there(sums);
  relay<<<8, kThreads>>>(in_there.get(), out.get(), sums_there.get());
  for (unsigned i = 0; i < 8 * kThreads; ++i) {
    const unsigned t = i % kThreads, sender = (i / kThreads + 3) % 4;
    expected.push_back(t == 1 ? 7 : sender + (t == 2 ? 100 : in[t]));
    sums[t] += expected.back();
  }
  CHECK(out.to_host() == expected);
  CHECK(sums_there.to_host() == sums);
}

void check_updated_graph() {
  DeviceArray<Place> there(2);
  Place* places = there.get();
  cudaLaunchAttribute pair{cudaLaunchAttributeClusterDimension};
  pair.val.clusterDim = {2, 1, 1};
  const cudaLaunchConfig_t config{2, 1, 0, cudaStreamPerThread, &pair, 1};
  cudaGraph_t graph;
  CUDA_CHECK(cudaStreamBeginCapture(config.stream, cudaStreamCaptureModeGlobal));
  CUDA_CHECK(cudaLaunchKernelEx(&config, note_place, nullptr));
  CUDA_CHECK(cudaStreamEndCapture(config.stream, &graph));
  cudaGraphNode_t node;
  size_t count = 1;
  CUDA_CHECK(cudaGraphGetNodes(graph, &node, &count));
  void* arguments[] = {&places};
  const cudaKernelNodeParams parameters{reinterpret_cast<void*>(note_place), 2, 1, 0, arguments};
  CUDA_CHECK(cudaGraphKernelNodeSetParams(node, &parameters));
  cudaGraphExec_t executable;
  CUDA_CHECK(cudaGraphInstantiate(&executable, graph));
  CUDA_CHECK(cudaGraphLaunch(executable, nullptr));
  CHECK(there.to_host()[1].rank == 1);
}

void check_refusals() {
  unsigned* const none = nullptr;
  CHECK(launch(share, 6, 4, kThreads, none) == cudaErrorInvalidClusterSize);
  CHECK(launch(share, 6, dim3(2, 0, 0), kThreads, none) != cudaSuccess);
  CHECK(launch(share, 16, 16, kThreads, none) == cudaErrorInvalidClusterSize);
  CHECK(launch<const unsigned*>(relay, 8, 2, kThreads, none, none, none) ==
        cudaErrorInvalidClusterSize);
  relay<<<6, kThreads>>>(none, none, none);
  CHECK(cudaGetLastError() == cudaErrorInvalidClusterSize);
}

}  // namespace

int main() {
  for (const dim3 shape : {dim3(1), dim3(3, 2), dim3(2, 2, 2)}) check_places(shape);
  check_sharing(2, 3);
  check_sharing(8, 600);
  check_relay();
  check_updated_graph();
  check_refusals();
  CUDA_CHECK(cudaFuncSetAttribute(share, cudaFuncAttributeNonPortableClusterSizeAllowed, 1));
  check_sharing(16, 2);
  std::puts("PASS");
}

// Irregular access, divergence and many launches: breadth-first search of a
// random directed graph, one launch and one read-back per level.
// Size: the number of vertices.
#include <queue>

#include "common.h"

constexpr int kDefaultSize = 1 << 14;
constexpr int kBlock = 128;
constexpr int kMaxDegree = 5;
constexpr int kUnvisited = -1;

// Compressed sparse rows: the edges of v are targets[offsets[v] .. offsets[v + 1]).
struct Graph {
  std::vector<int> offsets;
  std::vector<int> targets;
};

// Threads may race to visit a vertex, but all of them store the same value.
__global__ void expand_level(const int* offsets, const int* targets, int* levels, int* changed,
                             int level, int n) {
  const int vertex = blockIdx.x * blockDim.x + threadIdx.x;
  if (vertex >= n || levels[vertex] != level) return;
  const int end = offsets[vertex + 1];
  for (int edge = offsets[vertex]; edge < end; ++edge) {
    const int target = targets[edge];
    if (levels[target] == kUnvisited) {
      levels[target] = level + 1;
      *changed = 1;
    }
  }
}

static Graph random_graph(int n) {
  Random random;
  Graph graph;
  graph.offsets.push_back(0);
  for (int vertex = 0; vertex < n; ++vertex) {
    const int degree = 1 + random.below(kMaxDegree);
    for (int i = 0; i < degree; ++i) graph.targets.push_back(random.below(n));
    graph.offsets.push_back(static_cast<int>(graph.targets.size()));
  }
  return graph;
}

static std::vector<int> host_bfs(const Graph& graph, std::vector<int> levels) {
  std::queue<int> frontier;
  for (frontier.push(0); !frontier.empty(); frontier.pop()) {
    const int vertex = frontier.front();
    for (int edge = graph.offsets[vertex]; edge < graph.offsets[vertex + 1]; ++edge) {
      const int target = graph.targets[edge];
      if (levels[target] != kUnvisited) continue;
      levels[target] = levels[vertex] + 1;
      frontier.push(target);
    }
  }
  return levels;
}

int main(int argc, char** argv) {
  const int n = problem_size(argc, argv, kDefaultSize, 1 << 26);
  const Graph graph = random_graph(n);
  std::vector<int> initial(n, kUnvisited);
  initial[0] = 0;

  DeviceArray<int> d_offsets(graph.offsets), d_targets(graph.targets);
  DeviceArray<int> d_levels(initial), d_changed(1);
  int level = 0;
  do {
    CUDA_CHECK(cudaMemset(d_changed.get(), 0, sizeof(int)));
    expand_level<<<ceil_div(n, kBlock), kBlock>>>(d_offsets.get(), d_targets.get(), d_levels.get(),
                                                  d_changed.get(), level, n);
    finish_kernels();
    ++level;
  } while (d_changed.to_host()[0] != 0 && level < n);

  std::printf("launches: %d\n", level);
  return report("bfs", n, count_mismatches(d_levels.to_host(), host_bfs(graph, initial)));
}

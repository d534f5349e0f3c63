// A branch reconverges at its immediate post-dominator, found by the iterative algorithm of
// Cooper, Harvey and Kennedy, "A Simple, Fast Dominance Algorithm".
#include "modules/isa/passes/reconvergence.h"

#include <algorithm>
#include <functional>
#include <utility>

#include "modules/isa/passes/flow_graph.h"

namespace gputlm::isa::passes {
namespace {

constexpr std::uint32_t kUnknown = ~std::uint32_t{0};

void mark_reaching(const FlowGraph& graph, std::uint32_t block, std::vector<bool>& reaches_end) {
  for (std::vector<std::uint32_t> pending{block}; !pending.empty();) {
    const std::uint32_t next = pending.back();
    pending.pop_back();
    if (reaches_end[next]) continue;
    reaches_end[next] = true;
    pending.insert(pending.end(), graph.blocks[next].predecessors.begin(),
                   graph.blocks[next].predecessors.end());
  }
}

/// Lanes that enter a block which only exits are never waited for. Cutting the edges to such
/// blocks lets the remaining lanes meet again before the kernel's end. A loop keeps its last way
/// out.
void cut_dead_ends(FlowGraph& graph, const std::vector<MicroOp>& ops) {
  std::vector<std::pair<std::uint32_t, std::uint32_t>> cuts;
  for (std::uint32_t index = 0; index < graph.blocks.size(); ++index) {
    FlowGraph::Block& block = graph.blocks[index];
    if (!block.successors.empty() || block.predecessors.size() != 1 ||
        ops[block.end - 1].opcode == Opcode::kReturn)
      continue;
    std::vector<std::uint32_t>& exits = graph.blocks[block.predecessors[0]].successors;
    if (exits.size() != 2) continue;
    exits.erase(std::find(exits.begin(), exits.end(), index));
    cuts.emplace_back(block.predecessors[0], index);
    block.predecessors.clear();
  }
  std::vector<bool> reaches_end(graph.blocks.size());
  for (std::uint32_t index = 0; index < graph.blocks.size(); ++index) {
    if (graph.blocks[index].successors.empty()) mark_reaching(graph, index, reaches_end);
  }
  std::sort(cuts.begin(), cuts.end(), std::greater<>());
  for (const auto& [from, to] : cuts) {
    if (reaches_end[from]) continue;
    graph.blocks[from].successors.push_back(to);
    graph.blocks[to].predecessors.push_back(from);
    mark_reaching(graph, from, reaches_end);
  }
}

class PostDominators {
 public:
  explicit PostDominators(const FlowGraph& graph)
      : graph_(graph),
        end_(graph.blocks.size()),
        rank_(end_ + 1, kUnknown),
        parent_(end_ + 1, kUnknown) {
    // The last block of a loop that only exits from within counts as reaching the end.
    for (const bool any : {false, true}) {
      for (std::uint32_t block = end_; block-- > 0;) {
        if (rank_[block] == kUnknown && (any || graph.blocks[block].successors.empty()))
          search_from(block);
      }
    }
    rank_[end_] = order_.size();
    parent_[end_] = end_;
    while (refine()) {
    }
  }

  /// Where all paths from `block` first meet, or kNoPc.
  std::uint32_t meeting_pc(std::uint32_t block) const {
    return parent_[block] == end_ ? kNoPc : graph_.blocks[parent_[block]].begin;
  }

 private:
  /// Lists in post-order the blocks that reach `root`, which leads straight to the end.
  void search_from(std::uint32_t root) {
    parent_[root] = end_;
    rank_[root] = 0;
    std::vector<std::pair<std::uint32_t, std::size_t>> path{{root, 0}};
    while (!path.empty()) {
      const std::uint32_t block = path.back().first;
      const std::vector<std::uint32_t>& predecessors = graph_.blocks[block].predecessors;
      if (path.back().second == predecessors.size()) {
        rank_[block] = order_.size();
        order_.push_back(block);
        path.pop_back();
      } else if (const std::uint32_t next = predecessors[path.back().second++];
                 rank_[next] == kUnknown) {
        rank_[next] = 0;
        path.emplace_back(next, 0);
      }
    }
  }

  bool refine() {
    bool changed = false;
    for (auto block = order_.rbegin(); block != order_.rend(); ++block) {
      if (parent_[*block] == end_) continue;
      std::uint32_t meeting = kUnknown;
      for (const std::uint32_t successor : graph_.blocks[*block].successors) {
        if (parent_[successor] != kUnknown)
          meeting = meeting == kUnknown ? successor : intersect(meeting, successor);
      }
      changed |= std::exchange(parent_[*block], meeting) != meeting;
    }
    return changed;
  }

  std::uint32_t intersect(std::uint32_t a, std::uint32_t b) const {
    while (a != b) {
      if (rank_[a] > rank_[b]) std::swap(a, b);
      a = parent_[a];
    }
    return a;
  }

  const FlowGraph& graph_;
  std::uint32_t end_;  // A block that stands for the end of the kernel.
  std::vector<std::uint32_t> order_;
  std::vector<std::uint32_t> rank_;
  std::vector<std::uint32_t> parent_;
};

}  // namespace

void mark_reconvergence(Code& code) {
  FlowGraph graph(code.ops);
  cut_dead_ends(graph, code.ops);
  const PostDominators post_dominators(graph);
  for (std::uint32_t pc = 0; pc < code.ops.size(); ++pc) {
    MicroOp& op = code.ops[pc];
    if (op.opcode == Opcode::kCall) op.reconvergence = pc + 1;
    if (op.opcode == Opcode::kBranch || op.opcode == Opcode::kIndirectBranch) {
      op.reconvergence = post_dominators.meeting_pc(graph.block_of[pc]);
    }
  }
  mark_polling_loops(code.ops);
}

void mark_polling_loops(std::vector<MicroOp>& ops) {
  std::uint32_t last_poll = kNoPc;
  for (std::uint32_t pc = 0; pc < ops.size(); ++pc) {
    MicroOp& op = ops[pc];
    if (op.opcode == Opcode::kBranch) {
      op.polls = op.target <= pc && last_poll != kNoPc && last_poll >= op.target;
    } else if (op.polls) {
      last_poll = pc;
    }
  }
}

}  // namespace gputlm::isa::passes

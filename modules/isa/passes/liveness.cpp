#include "modules/isa/passes/liveness.h"

#include <algorithm>

#include "modules/isa/passes/flow_graph.h"

namespace gputlm::isa::passes {
namespace {

struct Mentions {
  std::vector<std::uint32_t> reads;       // Points, in order.
  std::vector<std::uint32_t> overwrites;  // Writes after which the old value is gone.
  LiveRange range;
};

/// Extends the range backwards from each read, along every path, to an overwrite or the entry.
void extend_to_overwrites(const FlowGraph& graph, Mentions& mentions, std::uint32_t variable,
                          std::vector<std::uint32_t>& live_out) {
  std::vector<std::uint32_t> points = std::move(mentions.reads);
  while (!points.empty()) {
    const std::uint32_t point = points.back();
    points.pop_back();
    const FlowGraph::Block& block = graph.blocks[graph.block_of[(point - 1) / 2]];
    const std::uint32_t first_point = 2 * block.begin + 1;
    const auto after =
        std::upper_bound(mentions.overwrites.begin(), mentions.overwrites.end(), point);
    if (after != mentions.overwrites.begin() && after[-1] >= first_point) {
      mentions.range.push_back({after[-1], point + 1});
      continue;
    }
    mentions.range.push_back({block.begin == 0 ? 0 : first_point, point + 1});
    for (const std::uint32_t predecessor : block.predecessors) {
      if (live_out[predecessor] == variable) continue;
      live_out[predecessor] = variable;
      points.push_back(2 * graph.blocks[predecessor].end);
    }
  }
}

LiveRange merged(LiveRange segments) {
  std::sort(segments.begin(), segments.end(),
            [](Segment a, Segment b) { return a.begin < b.begin; });
  LiveRange range;
  for (const Segment segment : segments) {
    if (!range.empty() && segment.begin <= range.back().end) {
      range.back().end = std::max(range.back().end, segment.end);
    } else {
      range.push_back(segment);
    }
  }
  return range;
}

}  // namespace

std::vector<LiveRange> find_live_ranges(const Code& code) {
  std::vector<Mentions> mentions(code.variables.size());
  for (std::uint32_t pc = 0; pc < code.ops.size(); ++pc) {
    const MicroOp& op = code.ops[pc];
    for_each_use(op, [&](Operand use) { mentions[use.index].reads.push_back(2 * pc + 1); });
    for_each_result(op, [&](Operand result) {
      Mentions& written = mentions[result.index];
      written.range.push_back({2 * pc + 2, 2 * pc + 3});
      if (op.guard == kTrue || code.variables[result.index].temporary)
        written.overwrites.push_back(2 * pc + 2);
    });
  }
  const FlowGraph graph(code.ops);
  std::vector<std::uint32_t> live_out(graph.blocks.size(),
                                      kTrue.index);  // The last variable seen there.
  std::vector<LiveRange> ranges(code.variables.size());
  for (std::uint32_t variable = 1; variable < ranges.size(); ++variable) {
    if (code.variables[variable].pinned) continue;
    extend_to_overwrites(graph, mentions[variable], variable, live_out);
    ranges[variable] = merged(std::move(mentions[variable].range));
  }
  return ranges;
}

}  // namespace gputlm::isa::passes

#pragma once

#include <cstdint>
#include <vector>

#include "modules/isa/ir/micro_op.h"

namespace gputlm::isa::passes {

/// The basic blocks of some code, in program order. An exit ends a block but is not an edge.
struct FlowGraph {
  struct Block {
    std::uint32_t begin;
    std::uint32_t end;
    std::vector<std::uint32_t> successors;
    std::vector<std::uint32_t> predecessors;
  };

  explicit FlowGraph(const std::vector<MicroOp>& ops);

  std::vector<Block> blocks;
  std::vector<std::uint32_t> block_of;  // By op.
};

}  // namespace gputlm::isa::passes

#include "modules/isa/ir/micro_op.h"

#include <algorithm>

namespace gputlm::isa {

MicroOp::MicroOp() = default;
MicroOp::MicroOp(const MicroOp& other) = default;
MicroOp::MicroOp(MicroOp&& other) noexcept = default;
MicroOp& MicroOp::operator=(const MicroOp& other) = default;
MicroOp& MicroOp::operator=(MicroOp&& other) noexcept = default;
MicroOp::~MicroOp() = default;

MicroOp make_op(Opcode opcode, Type type, const Words& results,
                std::initializer_list<Words> sources) {
  MicroOp op;
  op.opcode = opcode;
  op.type = type;
  for (const Operand result : results) op.results.push_back(result);
  for (const Words& source : sources) {
    for (const Operand word : source) op.sources.push_back(word);
  }
  return op;
}

MicroOp join_steps(std::vector<MicroOp> steps) {
  if (steps.size() == 1) return std::move(steps[0]);
  // An access outranks the shuffle that finds its address.
  const auto chief =
      std::max_element(steps.begin(), steps.end(), [](const MicroOp& a, const MicroOp& b) {
        return b.opcode > Opcode::kNop && a.opcode < b.opcode;
      });
  const bool is_lane_wise = chief->opcode <= Opcode::kNop;
  MicroOp op = is_lane_wise ? steps.back() : *chief;
  op.steps_before = is_lane_wise ? steps.size() : chief - steps.begin();
  if (!is_lane_wise) steps.erase(chief);
  op.steps = std::move(steps);
  return op;
}

}  // namespace gputlm::isa

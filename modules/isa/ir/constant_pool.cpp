#include "modules/isa/ir/constant_pool.h"

#include "modules/isa/ir/op_variants.h"

namespace gputlm::isa {

Operand ConstantPool::constant(const Constant& constant) {
  const auto [entry, is_new] =
      constants_.try_emplace({constant.kind, constant.value, constant.size, constant.sign_extend},
                             kernel_.constants.size());
  if (is_new) kernel_.constants.push_back(constant);
  return {entry->second, File::kConstant};
}

Words ConstantPool::immediate(std::uint64_t value, unsigned words) {
  Words result;
  for (unsigned i = 0; i < words; ++i, value >>= 32)
    result.push_back(immediate(static_cast<Word>(value)));
  return result;
}

Operand ConstantPool::lane_mask(Word relation) {
  return per_lane([relation](unsigned lane) {
    return static_cast<Word>(((relation & kLess) != 0 ? low_bits(lane) : 0) |
                             ((relation & kEqual) != 0 ? bit(lane) : 0) |
                             ((relation & kGreater) != 0 ? ~low_bits(lane + 1) : 0));
  });
}

Operand ConstantPool::lane_table(const std::array<Word, kMaxLanes>& table) {
  const auto [entry, is_new] = lane_tables_.try_emplace(table, kernel_.lane_tables.size());
  if (is_new) kernel_.lane_tables.push_back(table);
  return constant({Constant::Kind::kLaneTable, entry->second});
}

}  // namespace gputlm::isa

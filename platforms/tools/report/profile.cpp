#include "platforms/tools/report/profile.h"

#include <nlohmann/json.hpp>

#include "modules/isa/ir/micro_op.h"
#include "modules/sm/stall_reason.h"
#include "platforms/tools/report/kernel_totals.h"

namespace gputlm {
namespace {

/// The precision and the number of floating-point operations in an op, for one thread. As is the
/// custom for rooflines, only adds and multiplies count.
std::pair<const char*, unsigned> flops_of(const isa::MicroOp& op, unsigned warp_size) {
  using isa::Opcode;
  using isa::Type;
  if (op.opcode == Opcode::kMatrixMultiply) return {"tensor", 2 * op.offset / warp_size};
  const bool is_single =
      op.opcode == Opcode::kAdd || op.opcode == Opcode::kSubtract || op.opcode == Opcode::kMultiply;
  const unsigned count = op.opcode == Opcode::kMultiplyAdd ? 2 : is_single ? 1 : 0;
  switch (op.type) {
    case Type::kF32: return {"fp32", count};
    case Type::kF64: return {"fp64", count};
    case Type::kF16:
    case Type::kBF16: return {"fp16", count};
    case Type::kF16x2:
    case Type::kBF16x2: return {"fp16", 2 * count};
    default: return {"", 0};
  }
}

void add(Json& total, const char* key, std::uint64_t amount) {
  total[key] = total.value(key, std::uint64_t{0}) + amount;
}

Json place_of(const isa::Origin& origin) {
  Json place{{"file", origin.source.file}, {"line", origin.source.number}};
  if (origin.inlined_at.number != 0)
    place["inlined_at"] = {{"file", origin.inlined_at.file}, {"line", origin.inlined_at.number}};
  return place;
}

void add_to(Json& total, const InstructionCounts& counts, isa::Cost cost) {
  add(total, "executed", counts.executed);
  add(total, "threads", counts.threads);
  add(total, "issue_cycles", counts.executed * (cost.issues + cost.sfu_issues));
  Json& stalls = total.emplace("stalls", Json::object()).first.value();
  for (unsigned reason = 0; reason < kStallCount; ++reason) {
    if (counts.stalls[reason] != 0) add(stalls, kStallReasons[reason].name, counts.stalls[reason]);
  }
}

}  // namespace

InstructionCounts* Profile::counts_for(const isa::Kernel& kernel) {
  Table*& table = known_[&kernel];
  if (table == nullptr)
    table = &tables_
                 .try_emplace(identity_of(kernel),
                              Table{&kernel, std::vector<InstructionCounts>(kernel.ops.size())})
                 .first->second;
  return table->rows.data();
}

Json Profile::json_of(const std::string& identity, const Table& table) {
  const isa::Kernel& kernel = *table.kernel;
  Json instructions = Json::array();
  Json lines = Json::array();
  Json flops = Json::object();
  std::map<std::string, std::size_t> line_positions;
  for (std::size_t pc = 0; pc < table.rows.size(); ++pc) {
    const InstructionCounts& row = table.rows[pc];
    if (row.executed == 0 && row.stalls == InstructionCounts().stalls) continue;
    const isa::Origin& origin = kernel.origins[kernel.ops[pc].origin];
    Json instruction{{"pc", pc}, {"text", origin.text}, {"input_line", origin.input.number}};
    if (origin.source.number != 0) {
      const Json place = instruction["source"] = place_of(origin);
      const auto [position, is_new] = line_positions.try_emplace(format_json(place), lines.size());
      if (is_new) lines.push_back({{"source", place}});
      add_to(lines[position->second], row, kernel.ops[pc].cost);
    }
    add_to(instruction, row, kernel.ops[pc].cost);
    instructions.push_back(std::move(instruction));
    if (const auto [precision, count] = flops_of(kernel.ops[pc], kernel.warp_size); count != 0)
      add(flops, precision, count * row.threads);
  }
  return {{"name", kernel.name},
          {"identity", identity},
          {"isa", kernel.isa},
          {"flops", flops},
          {"instructions", std::move(instructions)},
          {"lines", std::move(lines)}};
}

Json Profile::json() const {
  Json all = Json::array();
  for (const auto& [identity, table] : tables_) all.push_back(json_of(identity, table));
  return all;
}

}  // namespace gputlm

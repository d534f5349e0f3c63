#include "modules/isa/ptx/special_registers.h"

#include <utility>

#include "modules/common/text.h"
#include "modules/isa/ptx/builder.h"

namespace gputlm::isa::ptx {
namespace {

Words emit_special_read(Builder& out, Special special, unsigned axis = 0) {
  const Words value = out.compute(Opcode::kReadSpecial, Type::kU32, {});
  out.last().set_variant(static_cast<unsigned>(special) + axis);
  return value;
}

Words emit_timer_read(Builder& out, Timer timer, unsigned words) {
  const Words value = out.compute(Opcode::kReadClock, Type::kU32, {}, words);
  out.last().set_variant(timer);
  return value;
}

/// The Relation of the mask's lanes to the lane that reads it.
std::optional<Word> find_lane_mask_relation(std::string_view name) {
  constexpr std::pair<std::string_view, Word> kLaneMasks[] = {{"%lanemask_eq", kEqual},
                                                              {"%lanemask_lt", kLess},
                                                              {"%lanemask_gt", kGreater},
                                                              {"%lanemask_le", kLess | kEqual},
                                                              {"%lanemask_ge", kGreater | kEqual}};
  for (const auto& [mask_name, relation] : kLaneMasks) {
    if (name == mask_name) return relation;
  }
  return std::nullopt;
}

}  // namespace

std::optional<Words> read_special_register(Builder& out, std::string_view name,
                                           std::string_view component) {
  const std::size_t found = std::string_view("xyz").find(component);
  if (component.size() == 1 && found != std::string_view::npos) {
    const auto axis = static_cast<Word>(found);
    if (name == "%tid") return emit_special_read(out, Special::kThreadX, axis);
    if (name == "%ctaid") return emit_special_read(out, Special::kBlockX, axis);
    if (name == "%ntid") return out.constant({Constant::Kind::kBlockSize, axis});
    if (name == "%nctaid") return out.constant({Constant::Kind::kGridSize, axis});
    if (name == "%cluster_nctaid") return out.constant({Constant::Kind::kClusterSize, axis});
    if (name == "%nclusterid") return out.constant({Constant::Kind::kClusterCount, axis});
    if (name == "%clusterid" || name == "%cluster_ctaid") {
      return out.compute(name == "%clusterid" ? Opcode::kDivide : Opcode::kRemainder, Type::kU32,
                         {emit_special_read(out, Special::kBlockX, axis),
                          out.constant({Constant::Kind::kClusterSize, axis})});
    }
  }
  if (name == "%cluster_ctarank") return emit_special_read(out, Special::kClusterRank);
  if (name == "%cluster_nctarank") return out.constant({Constant::Kind::kClusterSize, 3});
  if (name == "WARP_SZ") return out.immediate(out.kernel().warp_size);
  if (name == "%laneid") return emit_special_read(out, Special::kLane);
  if (name == "%warpid") return emit_special_read(out, Special::kWarpSlot);
  if (name == "%smid") return emit_special_read(out, Special::kSm);
  if (name == "%nwarpid") return out.constant({Constant::Kind::kWarpSlots});
  if (name == "%total_smem_size") return out.constant({Constant::Kind::kSharedSize});
  if (name == "%gridid")
    return Words{out.constant({Constant::Kind::kLaunchId, 0}),
                 out.constant({Constant::Kind::kLaunchId, 1})};
  // Cooperative groups find a grid's barrier through these two.
  if (name == "%envreg1") return out.constant({Constant::Kind::kGridWorkspace, 1});
  if (name == "%envreg2") return out.constant({Constant::Kind::kGridWorkspace, 0});
  if (starts_with(name, "%envreg")) return out.immediate(0);
  if (name == "%nsmid") return out.constant({Constant::Kind::kSmCount});
  if (name == "%dynamic_smem_size") return out.constant({Constant::Kind::kDynamicSharedSize});
  if (name == "%clock") return emit_timer_read(out, Timer::kCycles, 1);
  if (name == "%clock_hi") return emit_timer_read(out, Timer::kCycles, 2)[1];
  if (name == "%clock64") return emit_timer_read(out, Timer::kCycles, 2);
  if (name == "%globaltimer") return emit_timer_read(out, Timer::kNanoseconds, 2);
  if (name == "%globaltimer_lo") return emit_timer_read(out, Timer::kNanoseconds, 1);
  if (name == "%globaltimer_hi") return emit_timer_read(out, Timer::kNanoseconds, 2)[1];

  if (const std::optional<Word> relation = find_lane_mask_relation(name))
    return out.lane_mask(*relation);
  return std::nullopt;
}

bool assumes_32_lanes(std::string_view name) {
  return name == "%laneid" || name == "%warpid" || find_lane_mask_relation(name);
}

bool is_unsupported_special_register(std::string_view name) {
  return starts_with(name, "%pm") || name.find("cluster") != std::string_view::npos ||
         name.find("smem") != std::string_view::npos;
}

}  // namespace gputlm::isa::ptx

#include "modules/sm/fetch.h"

#include <algorithm>
#include <utility>

#include "modules/isa/state/warp.h"

namespace gputlm {
namespace {

constexpr unsigned kWays = 4;
constexpr std::uint64_t kConstantTag = bit(63);

/// Kernels start at scattered places, as if they had been laid out one after another.
std::uint64_t first_line_of(std::uint64_t owner) {
  return (owner << 32 | (owner * 0x9e37 & 0xffff)) & ~kConstantTag;
}

}  // namespace

Fetch::Fetch(const Config& config, unsigned subcores)
    : config_(config),
      l0s_(subcores, {{config.l0_size / kLineBytes, kWays}}),
      constants_(config.constant_size / isa::kConstantLineBytes, kWays),
      l15_(config.l15_size / kLineBytes, kWays),
      l15_port_(Wire::exact(0, static_cast<double>(config.l15_width))) {}

Cycles Fetch::from_l15(std::uint64_t tag, Bytes size, Cycles cycle) {
  cycle = l15_port_.pass(cycle, size);
  const Cycles present_at = l15_.look_up(tag, [&] {
    ++stats_.l15_misses;
    return cycle + config_.miss_latency;
  });
  return std::max(cycle, present_at) + config_.l15_latency;
}

Cycles Fetch::look_up_line(L0& l0, std::uint64_t tag, Cycles cycle, Counter& miss_counter) {
  const std::uint64_t line = tag - l0.first_tag;
  if (const std::size_t first_in_set = l0.tags.get_set_index(line); first_in_set < 64) {
    l0.most_recent_lines &= ~bit(first_in_set);
    if (first_in_set == line) l0.most_recent_lines |= bit(line);
  }
  return l0.tags.look_up(tag, [&] {
    ++miss_counter;
    record_fetched_line(l0, line);
    const Cycles arrival = from_l15(tag, kLineBytes, cycle);
    l0.last_arrival = std::max(l0.last_arrival, arrival);
    return arrival;
  });
}

void Fetch::record_fetched_line(const L0& l0, std::uint64_t line) {
  FetchedCode& code = fetched_code_[l0.first_tag];
  if (line >= code.subcore_masks.size()) code.subcore_masks.resize(line + 1);
  if (code.subcore_masks[line] == 0) code.size += kLineBytes;
  code.subcore_masks[line] |= bit(&l0 - l0s_.data());
}

void Fetch::warm_instructions(const std::vector<std::uint32_t>& code_ids) {
  for (L0& l0 : l0s_) l0.most_recent_lines = 0;
  // Earlier kernels than these would be evicted anyway.
  auto code_id = code_ids.end();
  for (Bytes size = 0; code_id != code_ids.begin() && size < 2 * config_.l15_size;)
    size += fetched_code_[first_line_of(*--code_id)].size;
  for (; code_id != code_ids.end(); ++code_id) {
    std::uint64_t tag = first_line_of(*code_id);
    const auto fill_l0 = [&] {
      l15_.look_up(tag, [] { return Cycles{0}; });
      return Cycles{0};
    };
    for (const unsigned subcores : fetched_code_[tag].subcore_masks) {
      for (const unsigned subcore : SetBits(subcores)) l0s_[subcore].tags.look_up(tag, fill_l0);
      ++tag;
    }
  }
}

Cycles Fetch::instructions(unsigned subcore, const isa::Launch& launch, std::uint32_t line,
                           Cycles cycle) {
  if (config_.ideal) return 0;
  L0& l0 = l0s_[subcore];
  const std::uint64_t first_tag = first_line_of(launch.code_id());
  if (std::exchange(l0.first_tag, first_tag) != first_tag) l0.most_recent_lines = 0;
  const std::uint64_t tag = first_tag + line;
  Cycles ready_at = l0.last_arrival;
  if (line >= 64 || (l0.most_recent_lines & bit(line)) == 0 || ready_at >= cycle) {
    const std::uint64_t miss_count = stats_.l0_misses.value();
    ready_at = look_up_line(l0, tag, cycle, stats_.l0_misses);
    if (stats_.l0_misses.value() != miss_count) l0.stream = tag + 1;
    l0.tags.preload_set(tag + 1);
  }
  for (; tag < l0.stream && l0.stream <= tag + config_.prefetch; ++l0.stream)
    look_up_line(l0, l0.stream, cycle, stats_.prefetches);
  return ready_at;
}

Cycles Fetch::constants(const isa::Launch& launch, std::uint32_t line, Cycles cycle) {
  if (config_.ideal) return 0;
  const std::uint64_t owner = kConstantTag | launch.id() << 32;
  return constants_.look_up(owner | line, [&] {
    ++stats_.constant_misses;
    return from_l15(owner | line * isa::kConstantLineBytes / kLineBytes, isa::kConstantLineBytes,
                    cycle);
  });
}

void Fetch::list_fixed_state(PreloadQueue& queue) const {
  queue.add_members(l0s_, constants_);
  queue.add_members(l0s_.front(), l0s_.back());
}

void Fetch::preload_window(PreloadQueue& queue) {
  for (L0& l0 : l0s_) l0.tags.preload_recent_sets(queue);
  constants_.preload_recent_sets(queue);
}

Fetch::Load Fetch::load_constants(const isa::MicroOp& op, const isa::Warp& warp, Cycles cycle) {
  const Word* const offsets = warp.row(op.sources[0]);
  Load load{cycle, cycle};
  for (LaneMask left = warp.flow.active() & warp.predicate(op.guard); left != 0;) {
    const Word offset = offsets[lowest_bit(left)];
    for (const unsigned lane : SetBits(left)) left &= offsets[lane] == offset ? ~bit(lane) : left;
    const Cycles present_at = constants(
        warp.block().launch(), isa::constant_line_of(op.variant, offset + op.offset), load.free_at);
    load.done_at = std::max({load.done_at, load.free_at, present_at});
    load.free_at += config_.constant_interval;
  }
  load.done_at += config_.constant_latency;
  return load;
}

}  // namespace gputlm

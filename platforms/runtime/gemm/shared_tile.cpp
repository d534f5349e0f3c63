#include "platforms/runtime/gemm/shared_tile.h"

namespace gputlm::gemm {

SharedTile::SharedTile(const TileParameters& parameters, const Plan& plan, int operand_index)
    : type(parameters.operands[operand_index].type),
      layout(parameters.operands[operand_index], plan.kind),
      extents{plan.tile[operand_index], plan.tile_k},
      start_(operand_index * plan.tile[0] * plan.tile_k * get_size(type)) {}

Value SharedTile::get_thread_offset(const Value& outer, const Value& inner) const {
  const int contiguous_axis = layout.get_contiguous_axis();
  const int width = std::min(extents[contiguous_axis] * get_size(type), 128);
  const int panel_size = width * extents[1 - contiguous_axis];
  const Value byte = (layout.is_k_major ? inner : outer) * get_size(type);
  const Value& row = layout.is_k_major ? outer : inner;
  const Value offset = byte / width * panel_size + row * width + byte % width;
  return offset ^ ((offset >> 3) & (width - 16));
}

Address SharedTile::get_address(const Value& thread_address, int outer, int inner) const {
  // The swizzle is linear over xor, so the thread's offset and this one combine by xor. Outside the
  // chunk index they share no bit, so there an addition does the same.
  constexpr int kChunkBits = 0x70;
  const std::int64_t offset = *get_thread_offset(outer, inner).get_constant();
  return {thread_address ^ (offset & kChunkBits), start_ + (offset & ~kChunkBits)};
}

TileCopier::TileCopier(const SharedTile& destination, const ViewAddressing& source,
                       const Value& origin, int thread_count)
    : destination_(destination), source_(source) {
  const int contiguous_axis = destination.layout.get_contiguous_axis();
  const int strided_axis = 1 - contiguous_axis;
  const int vector_length = destination.layout.vector_length;
  const int threads_per_row =
      std::clamp(destination.extents[contiguous_axis] / vector_length, 1, thread_count);
  const Value thread = read_special_register("tid.x");
  thread_index_[contiguous_axis] = thread % threads_per_row * vector_length;
  thread_index_[strided_axis] = thread / threads_per_row;
  steps_[contiguous_axis] = threads_per_row * vector_length;
  steps_[strided_axis] = thread_count / threads_per_row;
  const int row_count = destination.extents[strided_axis];
  is_active_ = steps_[strided_axis] <= row_count ? true : thread_index_[strided_axis] < row_count;
  thread_offset_ = destination.get_thread_offset(thread_index_[0], thread_index_[1]);
  for (int outer = 0; outer < destination.extents[kOuterAxis]; outer += steps_[kOuterAxis])
    outer_terms_.push_back(source.map_index(kOuterAxis, origin + thread_index_[0] + outer));
}

void TileCopier::copy(const Value& stage_address, const Value& k, int part, int part_count) const {
  const int size = destination_.layout.vector_length * get_size(destination_.type);
  const int outer_count = static_cast<int>(outer_terms_.size());
  const int access_count =
      outer_count * static_cast<int>(ceil_div(destination_.extents[1], steps_[kInnerAxis]));
  const int first_access = static_cast<int>(ceil_div(access_count * part, part_count));
  const int end_access = static_cast<int>(ceil_div(access_count * (part + 1), part_count));
  const Value thread_address = stage_address + thread_offset_;
  std::vector<std::pair<Address, Values>> loaded_words;
  ViewAddressing::Term inner_term;
  for (int access = first_access; access < end_access; ++access) {
    const int outer_index = access % outer_count;
    const int inner = access / outer_count * steps_[kInnerAxis];
    if (access == first_access || outer_index == 0)
      inner_term = source_.map_index(kInnerAxis, k + thread_index_[kInnerAxis] + inner);
    const auto location = source_.compute_location(outer_terms_[outer_index], inner_term);
    const Address target =
        destination_.get_address(thread_address, outer_index * steps_[kOuterAxis], inner);
    if (size < 4) {
      loaded_words.emplace_back(
          target, load_words({location.address}, size, location.is_valid & is_active_));
    } else {
      emit_guarded(is_active_, "cp.async.{}.shared.global {}, [{}], {}, {}",
                   size == 16 ? "cg" : "ca", format_address(target), location.address, size,
                   select(location.is_valid, size, 0));
    }
  }
  for (const auto& [target, words] : loaded_words) store_words(target, size, words, is_active_);
}

}  // namespace gputlm::gemm

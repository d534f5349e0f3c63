#include "interconnect/noc/slice_decoder.h"

#include <fmt/core.h>

#include "interconnect/crossbar.h"
#include "modules/common/error.h"

namespace gputlm {

SliceDecoder::SliceDecoder(unsigned slice_count, Bytes granule_size, const Aperture& aperture,
                           std::unique_ptr<SliceMappingPolicy> policy)
    : slice_count_(slice_count),
      granule_bits_(lowest_bit(granule_size)),
      aperture_(aperture),
      policy_(std::move(policy)) {}

SliceDecoder::~SliceDecoder() = default;

/// Validates each row of granules at its first use.
unsigned SliceDecoder::query_policy(std::uint64_t granule) {
  const std::uint64_t row = granule / slice_count_;
  if (row >= is_row_validated_.size()) is_row_validated_.resize(row + 1);
  std::vector<bool> is_slice_used(is_row_validated_[row] ? 0 : slice_count_);
  for (unsigned column = 0; column < is_slice_used.size(); ++column) {
    const unsigned slice = policy_->slice_of(row, column, slice_count_);
    if (slice >= slice_count_ || is_slice_used[slice])
      throw SimulationError(
          fmt::format("the slice mapping policy maps column {} of row {} to slice {}; expected "
                      "one granule of the row in each slice from 0 to {}",
                      column, row, slice, slice_count_ - 1));
    is_slice_used[slice] = true;
  }
  is_row_validated_[row] = true;
  return policy_->slice_of(row, granule % slice_count_, slice_count_);
}

}  // namespace gputlm

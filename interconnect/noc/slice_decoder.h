#pragma once

#include <memory>
#include <vector>

#include "interconnect/noc/router.h"

namespace gputlm {

class SliceMappingPolicy;

/// Maps a physical address to an output of the crossbar: an L2 slice, or the one after the slices.
class SliceDecoder {
 public:
  /// An address from `first` on maps to the output after the slices, at `address - first`. Those
  /// from `end_of_memory` up to `first` are unmapped.
  struct Aperture {
    Address end_of_memory;
    Address first;
    Bytes width;
  };

  /// Without a `policy`, a hash rotates each row of granules.
  SliceDecoder(unsigned slice_count, Bytes granule_size, const Aperture& aperture,
               std::unique_ptr<SliceMappingPolicy> policy);
  ~SliceDecoder();

  bool is_in_slices(Address address) const { return address < aperture_.end_of_memory; }

  Router::Place decode_address(Address address) {
    if (!is_in_slices(address))
      return {address >= aperture_.first ? slice_count_ : Router::kNowhere,
              address - aperture_.first};
    Router::Place destination = interleave(address, slice_count_, granule_bits_);
    if (policy_) destination.target = query_policy(address >> granule_bits_);
    // A slice's memory may be larger than its share, and may grant DMI to all of it.
    destination.after = std::min(destination.after, aperture_.end_of_memory - address);
    return destination;
  }

 private:
  unsigned query_policy(std::uint64_t granule);

  unsigned slice_count_;
  unsigned granule_bits_;
  Aperture aperture_;
  std::unique_ptr<SliceMappingPolicy> policy_;
  std::vector<bool> is_row_validated_;
};

}  // namespace gputlm

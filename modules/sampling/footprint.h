#pragma once

#include <vector>

#include "modules/common/types.h"

namespace gputlm {

/// Virtual addresses that a launch or a copy accesses.
struct AddressRange {
  Address begin = 0;
  Address end = 0;
  bool is_written = false;
  double density = 1;  // The fraction of its lines that are accessed.
  /// The number of clusters that access each of those lines.
  double sharer_count = 1;
  bool is_read = true;

  double get_accessed_bytes() const { return static_cast<double>(end - begin) * density; }
};

using Footprint = std::vector<AddressRange>;

inline double count_accessed_bytes(const Footprint& footprint) {
  double bytes = 0;
  for (const AddressRange& range : footprint) bytes += range.get_accessed_bytes();
  return bytes;
}

}  // namespace gputlm

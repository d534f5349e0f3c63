// The address arithmetic of a View, in a kernel that is being generated.
#pragma once

#include "platforms/runtime/gemm/view.h"
#include "platforms/runtime/kernels/kernel_builder.h"
#include "platforms/runtime/kernels/memory_access.h"

namespace gputlm::gemm {

using namespace kernels;  // NOLINT(google-build-using-namespace): the generator's vocabulary.

/// `divisor` is a kernel parameter. Returns the quotient and the remainder.
std::pair<Value, Value> divide(const Value& dividend, const Divisor& divisor);

class ViewAddressing {
 public:
  /// What one index contributes to an element's location. A loop over the other index reuses it.
  struct Term {
    Value offset;
    Value is_valid;
    std::array<Value, kMaxBoundCount> coordinates;
  };
  struct Location {
    Value address;
    Value is_valid;
  };

  /// `view` is a kernel parameter. Indices at or above `limits` are not valid.
  ViewAddressing(const View& view, const Value& batch, const std::array<Value, 2>& limits);

  Term map_index(int axis, const Value& index) const;
  /// The terms are of different axes, in either order.
  Location compute_location(const Term& first, const Term& second) const;
  /// Loads `count` elements along `axis` from `first_index`, which is a multiple of `count`, with
  /// the widest accesses that the view allows. Elements that are not valid read as zero.
  Values load_run(const Term& other_term, int axis, const Value& first_index, int count,
                  const Value& guard = true) const;

 private:
  const View& view_;
  std::array<Value, 2> limits_;
  Value base_;
};

}  // namespace gputlm::gemm

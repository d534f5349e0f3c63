// The code that turns finished sums into elements of the result.
#pragma once

#include <map>
#include <optional>

#include "platforms/runtime/gemm/contraction.h"
#include "platforms/runtime/gemm/view_addressing.h"

namespace gputlm::gemm {

class EpilogueWriter {
 public:
  /// `epilogue` is a kernel parameter.
  EpilogueWriter(const Epilogue& epilogue, const Value& batch);

  /// The most consecutive columns that `write` accepts: 16 bytes of sums, if the result allows.
  static int get_run_length(const Epilogue& epilogue, DataType accumulator_type);

  /// `sums[i]` are consecutive columns of `rows[i]`, from `column`, which is a multiple of their
  /// count. Elements outside the result are skipped. All loads precede all stores.
  void write(const Values& rows, const Value& column, const std::vector<Values>& sums) const;
  /// Every thread of a warp must reach this, after its last `write`.
  void finish() const;

 private:
  /// One run for each row, or none if `view` is absent.
  std::vector<Values> load_runs(const View& view, const Values& rows, const Value& column,
                                int run_length, const Value& guard = true) const;
  Value apply_activation(const Value& value) const;

  const Epilogue& epilogue_;
  Type type_;  // Of its arithmetic.
  std::map<const View*, ViewAddressing> addressing_;
  Value alpha_;
  Value beta_;
  std::optional<Variable> absolute_max_;
};

}  // namespace gputlm::gemm

#include "platforms/runtime/gemm/epilogue_writer.h"

#include <cmath>

#include "platforms/runtime/kernels/reduction.h"

namespace gputlm::gemm {

EpilogueWriter::EpilogueWriter(const Epilogue& epilogue, const Value& batch)
    : epilogue_(epilogue), type_(get_register_type(epilogue.scalar_type)) {
  const std::array limits{load_parameter(epilogue.extents[0]), load_parameter(epilogue.extents[1])};
  for (const auto member : Epilogue::list_views()) {
    const View& view = epilogue.*member;
    if (view.is_present()) addressing_.try_emplace(&view, view, batch, limits);
  }
  const auto load = [&](const Scalar& scalar) {
    return load_scalar(scalar, epilogue.scalar_type, scalar.device_pointer != nullptr);
  };
  if (epilogue.has_alpha()) alpha_ = load(epilogue.alpha);
  if (epilogue.c.is_present()) beta_ = load(epilogue.beta);
  if (epilogue.absolute_max != nullptr) absolute_max_.emplace(make_constant(type_, 0));
}

int EpilogueWriter::get_run_length(const Epilogue& epilogue, DataType accumulator_type) {
  return epilogue.d.get_vector_length(1, 16 / get_size(accumulator_type));
}

std::vector<Values> EpilogueWriter::load_runs(const View& view, const Values& rows,
                                              const Value& column, int run_length,
                                              const Value& guard) const {
  std::vector<Values> runs;
  if (!view.is_present()) return runs;
  const ViewAddressing& addressing = addressing_.at(&view);
  const bool has_equal_rows = view.axes[0].digit_count == 0;
  const bool has_equal_columns = view.axes[1].digit_count == 0;
  for (const Value& row : rows) {
    if (has_equal_rows && !runs.empty()) {
      runs.push_back(runs.front());
      continue;
    }
    Values run = addressing.load_run(addressing.map_index(0, has_equal_rows ? 0 : row), 1, column,
                                     has_equal_columns ? 1 : run_length, guard);
    for (Value& value : run) value = convert(value, type_);
    run.resize(run_length, Value(run.front()));
    runs.push_back(run);
  }
  return runs;
}

Value EpilogueWriter::apply_activation(const Value& value) const {
  if (epilogue_.activation == Activation::kNone) return value;
  if (epilogue_.activation == Activation::kRelu) return select(value < 0, 0, value);
  // x * (1 + tanh(u)) / 2 = x / (1 + exp(-2 * u)), where u = sqrt(2 / pi) * (x + 0.044715 * x^3).
  const double scale = -2 * std::sqrt(2 / M_PI) * M_LOG2E;
  const Value exponent = value * multiply_add(value * value, make_constant(type_, 0.044715 * scale),
                                              make_constant(type_, scale));
  return value * apply_unary("rcp.approx.ftz", apply_unary("ex2.approx.ftz", exponent) + 1);
}

void EpilogueWriter::write(const Values& rows, const Value& column,
                           const std::vector<Values>& sums) const {
  const int run_length = static_cast<int>(sums[0].size());
  const auto load = [&](const View& view) { return load_runs(view, rows, column, run_length); };
  // A coefficient of zero discards its term, even if that is NaN.
  const Value reads_c = epilogue_.beta.device_pointer != nullptr ? beta_ != 0 : Value(true);
  const Value has_product = epilogue_.alpha.device_pointer != nullptr ? alpha_ != 0 : Value(true);
  const auto c = load_runs(epilogue_.c, rows, column, run_length, reads_c);
  const auto bias = load(epilogue_.bias);
  const auto a_scale = load(epilogue_.a_scale);
  const auto b_scale = load(epilogue_.b_scale);
  const auto c_scale = load(epilogue_.c_scale);
  const auto d_scale = load(epilogue_.d_scale);
  const ViewAddressing& result = addressing_.at(&epilogue_.d);
  const ViewAddressing::Term column_term = result.map_index(1, column);
  for (std::size_t row = 0; row < rows.size(); ++row) {
    const auto location = result.compute_location(result.map_index(0, rows[row]), column_term);
    Values elements;
    for (int index = 0; index < run_length; ++index) {
      const auto scale = [&](const Value& value, const std::vector<Values>& factors) {
        return factors.empty() ? value : value * factors[row][index];
      };
      Value value = scale(scale(convert(sums[row][index], type_), a_scale), b_scale);
      if (epilogue_.has_alpha()) value = select(has_product, value * alpha_, 0);
      if (!c.empty()) value = multiply_add(beta_, scale(c[row][index], c_scale), value);
      if (!bias.empty()) value = value + bias[row][index];
      value = apply_activation(value);
      if (absolute_max_) {
        emit_guarded(location.is_valid, "max.f32 {0}, {0}, {1}", *absolute_max_,
                     apply_unary("abs", value));
      }
      elements.push_back(scale(value, d_scale));
    }
    store_elements(epilogue_.d.type, {location.address}, elements, location.is_valid);
  }
}

void EpilogueWriter::finish() const {
  if (!absolute_max_) return;
  const Values maximum = reduce_across_lanes(
      {*absolute_max_},
      [](const Values& left, const Values& right) { return Values{max(left[0], right[0])}; });
  // Floats that are not negative compare as integers do.
  emit_guarded(read_special_register("laneid") == 0, "red.global.max.u32 [{}], {}",
               load_parameter(epilogue_.absolute_max), maximum[0]);
}

}  // namespace gputlm::gemm

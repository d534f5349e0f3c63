#include "platforms/runtime/gemm/view_addressing.h"

namespace gputlm::gemm {

std::pair<Value, Value> divide(const Value& dividend, const Divisor& divisor) {
  const Value high = allocate_register(Type::kInt32);
  emit("mul.hi.u32 {}, {}, {}", high, dividend, load_parameter(divisor.multiplier));
  const Value quotient = (high + dividend) >> load_parameter(divisor.shift);
  return {quotient, dividend - quotient * load_parameter(divisor.value)};
}

ViewAddressing::ViewAddressing(const View& view, const Value& batch,
                               const std::array<Value, 2>& limits)
    : view_(view), limits_(limits) {
  const Value data = load_parameter(view.data);
  base_ = view.is_pointer_array ? load_int64({data + widen(batch) * 8})
                                : data + batch * load_parameter(view.batch_byte_stride);
}

ViewAddressing::Term ViewAddressing::map_index(int axis, const Value& index) const {
  Term term{axis == 0 ? base_ : widen(0), index < limits_[axis], {}};
  for (int bound = 0; axis == 0 && bound < view_.bound_count; ++bound)
    term.coordinates[bound] = load_parameter(view_.bounds[bound].origin);
  const Axis& map = view_.axes[axis];
  Value remaining = index;
  for (int position = 0; position < map.digit_count; ++position) {
    const Axis::Position& digit = map.digits[position];
    Value value = remaining;
    if (position + 1 < map.digit_count) std::tie(remaining, value) = divide(value, digit.extent);
    const Value stride = position == 0 && view_.is_contiguous(axis)
                             ? Value(get_size(view_.type))
                             : load_parameter(digit.byte_stride);
    term.offset = term.offset + widen(value) * stride;
    if (digit.bound_index < 0) continue;
    Value& coordinate = term.coordinates[digit.bound_index];
    coordinate = multiply_add(value, load_parameter(digit.step), coordinate);
  }
  return term;
}

ViewAddressing::Location ViewAddressing::compute_location(const Term& first,
                                                          const Term& second) const {
  Location location{first.offset + second.offset, first.is_valid & second.is_valid};
  for (int bound = 0; bound < view_.bound_count; ++bound) {
    const Value is_inside = allocate_register(Type::kPredicate);
    emit("setp.lt.u32 {}, {}, {}", is_inside, first.coordinates[bound] + second.coordinates[bound],
         load_parameter(view_.bounds[bound].extent));
    location.is_valid = location.is_valid & is_inside;
  }
  return location;
}

Values ViewAddressing::load_run(const Term& other_term, int axis, const Value& first_index,
                                int count, const Value& guard) const {
  const int vector_length = view_.get_vector_length(axis, count);
  Values values;
  for (int index = 0; index < count; index += vector_length) {
    const Location location = compute_location(other_term, map_index(axis, first_index + index));
    const Values part =
        load_elements(view_.type, {location.address}, vector_length, location.is_valid & guard);
    values.insert(values.end(), part.begin(), part.end());
  }
  return values;
}

}  // namespace gputlm::gemm

#include "platforms/runtime/gemm/view.h"

#include <fmt/core.h>

#include <algorithm>

namespace gputlm::gemm {

Divisor::Divisor(std::int64_t divisor) : value(static_cast<std::int32_t>(divisor)) {
  while ((std::int64_t{1} << shift) < divisor) ++shift;
  multiplier = static_cast<std::uint32_t>(
      (((std::uint64_t{1} << shift) - divisor) << 32) / std::max<std::int64_t>(divisor, 1) + 1);
}

void View::set_axis(int axis, const std::vector<Digit>& digits) {
  std::vector<Digit> merged;
  for (const Digit& digit : digits) {
    if (digit.extent <= 1) continue;
    Digit* const last = merged.empty() ? nullptr : &merged.back();
    if (last != nullptr && last->bound_index < 0 && digit.bound_index < 0 &&
        digit.stride == last->stride * last->extent) {
      last->extent *= digit.extent;
    } else {
      merged.push_back(digit);
    }
  }
  if (merged.size() == 1 && merged[0].stride == 0 && merged[0].bound_index < 0) merged.clear();
  axes[axis] = {};
  for (const Digit& digit : merged) {
    axes[axis].digits.at(axes[axis].digit_count++) = {Divisor(digit.extent), digit.bound_index,
                                                      static_cast<std::int32_t>(digit.step),
                                                      digit.stride * get_size(type)};
  }
}

void View::transpose() { std::swap(axes[0], axes[1]); }

bool View::is_contiguous(int axis) const {
  return axes[axis].digit_count > 0 && axes[axis].digits[0].byte_stride == get_size(type);
}

int View::get_vector_length(int axis, int max_length) const {
  // The pointers of an array are on the device, so their alignment is not known.
  if (!is_contiguous(axis) || axes[axis].digits[0].bound_index >= 0 || is_pointer_array) return 1;
  const int element_size = get_size(type);
  std::uint64_t address_bits = reinterpret_cast<std::uintptr_t>(data) | batch_byte_stride |
                               std::int64_t{axes[axis].digits[0].extent.value} * element_size;
  for (const int other : {0, 1}) {
    for (int index = other == axis ? 1 : 0; index < axes[other].digit_count; ++index)
      address_bits |= axes[other].digits[index].byte_stride;
  }
  int length = std::min(max_length, 16 / element_size);
  while (length > 1 && address_bits % (length * element_size) != 0) length /= 2;
  return length;
}

bool View::is_strided() const {
  return !is_pointer_array && bound_count == 0 && axes[0].digit_count <= 1 &&
         axes[1].digit_count <= 1;
}

std::string View::get_signature() const {
  if (!is_present()) return "-";
  std::string text = fmt::format("({} {} {}", get_name(type), is_pointer_array, bound_count);
  for (const int axis : {0, 1}) {
    text += fmt::format(";{} {}", is_contiguous(axis), get_vector_length(axis, 16));
    for (int index = 0; index < axes[axis].digit_count; ++index)
      text += fmt::format(" {}", axes[axis].digits[index].bound_index);
  }
  return text + ')';
}

}  // namespace gputlm::gemm

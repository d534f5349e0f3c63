#include "platforms/runtime/kernels/scalar.h"

#include <cmath>
#include <cstring>
#include <limits>

#include "platforms/runtime/kernels/kernel_builder.h"
#include "platforms/runtime/kernels/library_error.h"
#include "platforms/runtime/kernels/memory_access.h"

namespace gputlm::kernels {
namespace {

template <typename T>
T read_unaligned(const void* source) {
  T value;
  std::memcpy(&value, source, sizeof(value));
  return value;
}

double decode_half(std::uint16_t bits) {
  const int exponent = (bits >> 10) & 31;
  const int fraction = bits & 1023;
  double magnitude = std::ldexp(exponent == 0 ? 2 * fraction : 1024 + fraction, exponent - 25);
  if (exponent == 31) magnitude = fraction == 0 ? HUGE_VAL : std::nan("");
  return (bits >> 15) != 0 ? -magnitude : magnitude;
}

}  // namespace

double read_host_element(const void* element, DataType type) {
  if (type == DataType::kF64) return read_unaligned<double>(element);
  if (type == DataType::kF32) return read_unaligned<float>(element);
  if (type == DataType::kI32) return read_unaligned<std::int32_t>(element);
  if (type == DataType::kBf16) {
    const std::uint32_t bits = std::uint32_t{read_unaligned<std::uint16_t>(element)} << 16;
    return read_unaligned<float>(&bits);
  }
  require_supported(type == DataType::kF16, "a scalar of type {} is not supported", get_name(type));
  return decode_half(read_unaligned<std::uint16_t>(element));
}

Value load_scalar(const Scalar& scalar, DataType type, bool is_on_device) {
  if (is_on_device) return load_element(type, {load_parameter(scalar.device_pointer)});
  return convert(load_parameter(scalar.value), get_register_type(type));
}

}  // namespace gputlm::kernels

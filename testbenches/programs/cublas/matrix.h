// Operands for the cuBLAS tests: a strided matrix of any type, in host and device memory.
#pragma once

#include <cublasLt.h>
#include <cublas_v2.h>
#include <cuda_fp8.h>

#include <algorithm>
#include <complex>
#include <cstring>
#include <random>
#include <stdexcept>
#include <string>

#include "testbenches/workloads/common.h"

using Number = std::complex<double>;

struct ElementType {
  cudaDataType id;
  const char* name;
  int size;           // In bytes.
  int digit_count;    // Of the significand, with its implicit bit; 0 for an integer.
  double minimum;     // The distance between the values next to zero.
  double saturation;  // The largest magnitude, if conversions saturate; otherwise 0.

  bool is_complex() const { return id == CUDA_C_32F || id == CUDA_C_64F; }
  bool is_fp8() const { return id == CUDA_R_8F_E4M3 || id == CUDA_R_8F_E5M2; }
  bool operator==(const ElementType& other) const { return id == other.id; }
  /// The largest relative error of one rounding.
  double get_unit_roundoff() const { return digit_count == 0 ? 0 : std::ldexp(1, -digit_count); }
};

constexpr ElementType kF64{CUDA_R_64F, "f64", 8, 53, 0x1p-1074, 0};
constexpr ElementType kF32{CUDA_R_32F, "f32", 4, 24, 0x1p-149, 0};
constexpr ElementType kF16{CUDA_R_16F, "f16", 2, 11, 0x1p-24, 0};
constexpr ElementType kBf16{CUDA_R_16BF, "bf16", 2, 8, 0x1p-133, 0};
constexpr ElementType kE4m3{CUDA_R_8F_E4M3, "e4m3", 1, 4, 0x1p-9, 448};
constexpr ElementType kE5m2{CUDA_R_8F_E5M2, "e5m2", 1, 3, 0x1p-16, 57344};
constexpr ElementType kI32{CUDA_R_32I, "s32", 4, 0, 1, 0};
constexpr ElementType kI8{CUDA_R_8I, "s8", 1, 0, 1, 127};
constexpr ElementType kC32{CUDA_C_32F, "c32", 8, 24, 0x1p-149, 0};
constexpr ElementType kC64{CUDA_C_64F, "c64", 16, 53, 0x1p-1074, 0};

/// Calls `visit` with a value of the C++ type of `type`.
template <typename Visitor>
void visit_type(const ElementType& type, Visitor visit) {
  switch (type.id) {
    case CUDA_R_64F: return visit(0.0);
    case CUDA_R_32F: return visit(0.0F);
    case CUDA_R_16F: return visit(__half());
    case CUDA_R_16BF: return visit(__nv_bfloat16());
    case CUDA_R_8F_E4M3: return visit(__nv_fp8_e4m3());
    case CUDA_R_8F_E5M2: return visit(__nv_fp8_e5m2());
    case CUDA_R_32I: return visit(0);
    default: return visit(std::int8_t());
  }
}

inline const ElementType& get_component_type(const ElementType& type) {
  return type == kC32 ? kF32 : type == kC64 ? kF64 : type;
}

inline void encode_element(const ElementType& type, Number value, unsigned char* bytes) {
  visit_type(get_component_type(type), [&](auto zero) {
    using T = decltype(zero);
    const T components[] = {T(value.real()), T(value.imag())};
    std::memcpy(bytes, components, std::min<std::size_t>(type.size, sizeof(components)));
  });
}

inline Number decode_element(const ElementType& type, const unsigned char* bytes) {
  Number value;
  visit_type(get_component_type(type), [&](auto zero) {
    decltype(zero) components[] = {zero, zero};
    std::memcpy(static_cast<void*>(components), bytes,
                std::min<std::size_t>(type.size, sizeof(components)));
    if constexpr (sizeof(zero) <= 2) {
      value = static_cast<float>(components[0]);
    } else {
      value = Number(components[0], components[1]);
    }
  });
  return value;
}

/// Converts to any pointer type, so that one argument list serves all typed entry points.
struct AnyPointer {
  const void* pointer;
  template <typename T>
  operator T*() const {
    return static_cast<T*>(const_cast<void*>(pointer));
  }
};

/// In elements.
struct Layout {
  long row_count = 1;
  long column_count = 1;
  long row_stride = 1;  // Only this stride may be negative.
  long column_stride = 0;
  long batch_count = 1;
  long batch_stride = 0;
  long offset = 0;  // Of the lowest element, from an address that is aligned to 256 bytes.
};

/// Every byte outside the elements is 0xff, which is NaN in each floating-point type. So a read
/// outside the matrix changes the result, and `verify` detects a write there.
class Matrix {
 public:
  Matrix(const ElementType& element_type, const Layout& element_layout)
      : type(element_type),
        layout(element_layout),
        bytes_(get_extent() + 2 * kGuardSize, 0xff),
        device_(bytes_) {}

  Number get_element(long row, long column = 0, long batch = 0) const {
    return decode_element(type, &bytes_[get_position(row, column, batch)]);
  }
  /// Element (row, column, batch) is at (batch * column_count + column) * row_count + row.
  std::vector<Number> get_elements() const {
    std::vector<Number> elements;
    for_each_element([&](long row, long column, long batch) {
      elements.push_back(get_element(row, column, batch));
    });
    return elements;
  }

  /// Sets the elements on both sides to `generate(row)`, rounded.
  template <typename Generator>
  void fill(Generator generate) {
    for_each_element([&](long row, long column, long batch) {
      encode_element(type, generate(row), &bytes_[get_position(row, column, batch)]);
    });
    CUDA_CHECK(cudaMemcpy(device_.get(), bytes_.data(), bytes_.size(), cudaMemcpyHostToDevice));
  }

  /// The lowest address of a batch, as BLAS expects it for any increment.
  AnyPointer get_pointer(long batch = 0) const { return {device_.get() + get_origin(batch)}; }
  AnyPointer get_host_pointer() const { return {&bytes_[get_origin(0)]}; }

  struct Expected {
    Number value;
    double tolerance;  // Before the rounding to `type`.
  };
  /// Throws unless the device has the `expected` elements, in the order of get_elements, and no
  /// other byte has changed.
  void verify(const std::vector<Expected>& expected) const {
    std::vector<unsigned char> actual = device_.to_host();
    auto next = expected.begin();
    for_each_element([&](long row, long column, long batch) {
      const long position = get_position(row, column, batch);
      verify_element(type, decode_element(type, &actual[position]), *next++, row, column, batch);
      std::memcpy(&actual[position], &bytes_[position], type.size);
    });
    const auto difference = std::mismatch(actual.begin(), actual.end(), bytes_.begin()).first;
    if (difference == actual.end()) return;
    throw std::runtime_error("byte " + std::to_string(difference - actual.begin() - get_origin(0)) +
                             " is outside the output, but has changed");
  }

  static void verify_element(const ElementType& type, Number actual, Expected expected,
                             long row = 0, long column = 0, long batch = 0) {
    if (type.saturation != 0)
      expected.value =
          std::clamp(expected.value.real(), type == kI8 ? -128 : -type.saturation, type.saturation);
    const double rounding_error =
        (std::abs(expected.value) + expected.tolerance) * type.get_unit_roundoff() +
        type.minimum / 2;
    if (std::abs(actual - expected.value) <= expected.tolerance + rounding_error) return;
    char message[200];
    std::snprintf(message, sizeof(message),
                  "row %ld, column %ld, batch %ld is %.17g%+gi; expected %.17g%+gi within %g", row,
                  column, batch, actual.real(), actual.imag(), expected.value.real(),
                  expected.value.imag(), expected.tolerance + rounding_error);
    throw std::runtime_error(message);
  }

  const ElementType type;
  const Layout layout;

 private:
  static constexpr long kGuardSize = 1024;

  template <typename Visitor>
  void for_each_element(Visitor visit) const {
    for (long batch = 0; batch < layout.batch_count; ++batch)
      for (long column = 0; column < layout.column_count; ++column)
        for (long row = 0; row < layout.row_count; ++row) visit(row, column, batch);
  }
  long get_extent() const {
    return type.size *
           (layout.offset + 1 + layout.row_count * std::abs(layout.row_stride) +
            layout.column_count * layout.column_stride + layout.batch_count * layout.batch_stride);
  }
  long get_origin(long batch) const {
    return kGuardSize + (layout.offset + batch * layout.batch_stride) * type.size;
  }
  long get_position(long row, long column, long batch) const {
    const long first_row = layout.row_stride < 0 ? layout.row_count - 1 : 0;
    return get_origin(batch) +
           ((row - first_row) * layout.row_stride + column * layout.column_stride) * type.size;
  }

  std::vector<unsigned char> bytes_;
  DeviceArray<unsigned char> device_;
};

/// A device array with a pointer to each batch of `matrix`.
inline DeviceArray<const void*> make_pointer_array(const Matrix& matrix) {
  std::vector<const void*> pointers;
  for (long batch = 0; batch < matrix.layout.batch_count; ++batch)
    pointers.push_back(matrix.get_pointer(batch).pointer);
  return DeviceArray<const void*>(pointers);
}

/// Device memory of `size` bytes that are not zero, followed by a guard band.
class Workspace {
 public:
  explicit Workspace(std::size_t size)
      : size_(size), device_(std::vector<unsigned char>(size + kGuardSize, 0xff)) {}

  void* get_pointer() const { return device_.get(); }
  void verify_guard() const {
    unsigned char guard[kGuardSize];
    CUDA_CHECK(cudaMemcpy(guard, device_.get() + size_, kGuardSize, cudaMemcpyDeviceToHost));
    if (std::count(guard, guard + kGuardSize, 0xff) != kGuardSize)
      throw std::runtime_error("a byte after the workspace has changed");
  }

 private:
  static constexpr long kGuardSize = 1024;

  std::size_t size_;
  DeviceArray<unsigned char> device_;
};

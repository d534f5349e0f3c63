// Tensors for the tests of cuDNN: seeded contents and layouts, guard bands, and comparison.
#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cudnn.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <numeric>
#include <string>
#include <vector>

#include "testbenches/programs/contract.h"

using Dimensions = std::vector<int64_t>;
using Elements = std::vector<double>;  // In row-major order of the dimensions.

inline cudnnHandle_t handle;
inline uint64_t random_state;
/// Printed with a mismatch.
inline std::string case_description;

/// Uniform from `low` to `high` inclusive, and the same on every platform.
inline int draw_integer(int low, int high) {
  random_state = random_state * 6364136223846793005ull + 1442695040888963407ull;
  return low + static_cast<int>((random_state >> 33) % (high - low + 1));
}

inline bool draw_chance(int denominator) { return draw_integer(1, denominator) == 1; }

template <typename T>
T draw_choice(std::initializer_list<T> choices) {
  return choices.begin()[draw_integer(0, choices.size() - 1)];
}

inline cudnnDataType_t draw_type() {
  return draw_choice({CUDNN_DATA_FLOAT, CUDNN_DATA_HALF, CUDNN_DATA_BFLOAT16, CUDNN_DATA_DOUBLE});
}

inline cudnnDataType_t get_compute_type(cudnnDataType_t type) {
  return type == CUDNN_DATA_DOUBLE ? type : CUDNN_DATA_FLOAT;
}

inline int get_element_size(cudnnDataType_t type) {
  return type == CUDNN_DATA_DOUBLE ? 8 : (type == CUDNN_DATA_FLOAT ? 4 : 2);
}

/// The largest relative error of rounding to `type`.
inline double get_unit_roundoff(cudnnDataType_t type) {
  if (type == CUDNN_DATA_BFLOAT16) return 0x1p-8;
  return type == CUDNN_DATA_HALF ? 0x1p-11 : (type == CUDNN_DATA_FLOAT ? 0x1p-24 : 0x1p-53);
}

inline int64_t count_elements(const Dimensions& extents) {
  return std::accumulate(extents.begin(), extents.end(), int64_t{1}, std::multiplies<>());
}

inline std::vector<int> narrow(const Dimensions& values) { return {values.begin(), values.end()}; }

inline std::string format_dimensions(const Dimensions& values) {
  std::string text;
  for (const int64_t value : values) text += (text.empty() ? "" : ",") + std::to_string(value);
  return "(" + text + ")";
}

/// For each element of a tensor with `extents`, its offset under `strides`.
inline Dimensions compute_offsets(const Dimensions& extents, const Dimensions& strides) {
  Dimensions offsets{0};
  for (size_t axis = 0; axis < extents.size(); ++axis) {
    Dimensions expanded;
    for (const int64_t offset : offsets) {
      for (int64_t index = 0; index < extents[axis]; ++index)
        expanded.push_back(offset + index * strides[axis]);
    }
    offsets.swap(expanded);
  }
  return offsets;
}

/// For each element of a tensor with `extents`, the index of the element that is broadcast to it.
inline Dimensions compute_broadcast_indices(const Dimensions& extents, const Dimensions& source) {
  Dimensions strides(extents.size());
  for (int64_t axis = extents.size() - 1, stride = 1; axis >= 0; stride *= source[axis--])
    strides[axis] = source[axis] == 1 ? 0 : stride;
  return compute_offsets(extents, strides);
}

/// alpha or beta, in the type that cuDNN expects for tensors of `type`.
struct ScalingFactor {
  ScalingFactor(double number, cudnnDataType_t type)
      : f64(number), f32(number), is_f64(type == CUDNN_DATA_DOUBLE) {}
  const void* get_pointer() const { return is_f64 ? static_cast<const void*>(&f64) : &f32; }

  double f64;
  float f32;
  bool is_f64;
};

struct Layout {
  bool is_channels_last = false;
  int gap = 0;           // Unused elements after each dimension.
  int misalignment = 0;  // In elements.
};

inline bool uses_packed_layouts = false;

/// Sometimes departs from the packed, aligned layout that is requested.
inline Layout draw_layout(bool is_channels_last) {
  if (uses_packed_layouts) return {is_channels_last};
  return {is_channels_last != draw_chance(12), draw_chance(10) ? draw_choice({1, 8}) : 0,
          draw_chance(10) ? draw_choice({1, 2}) : 0};
}

/// Every byte of its allocation that is not an element holds 0xff, which is a NaN in each type.
class TestTensor {
 public:
  /// The elements are multiples of 1/8 from -1 to 1, which every type holds exactly.
  TestTensor(cudnnDataType_t element_type, const Dimensions& dimensions, Layout layout = {})
      : type(element_type), extents(dimensions), strides(dimensions.size()) {
    std::vector<int> axes(extents.size());
    std::iota(axes.begin(), axes.end(), 0);
    if (layout.is_channels_last) std::rotate(axes.begin() + 1, axes.begin() + 2, axes.end());
    int64_t span = 1;
    for (auto axis = axes.rbegin(); axis != axes.rend(); ++axis) {
      strides[*axis] = span;
      span = span * extents[*axis] + layout.gap;
    }
    offsets_ = compute_offsets(extents, strides);
    start_ = kGuardSize + layout.misalignment * get_element_size(type);
    bytes_.assign(start_ + span * get_element_size(type) + kGuardSize, 0xff);
    EXPECT_OK(cudaMalloc(&allocation_, bytes_.size()));
    data = allocation_ + start_;
    EXPECT_OK(cudnnCreateTensorDescriptor(&descriptor));
    EXPECT_OK(cudnnSetTensorNdDescriptor(descriptor, type, extents.size(), narrow(extents).data(),
                                         narrow(strides).data()));
    elements.resize(offsets_.size());
    for (double& element : elements) element = draw_integer(-8, 8) / 8.0;
    upload();
  }
  TestTensor(const TestTensor&) = delete;
  ~TestTensor() {
    EXPECT_OK(cudnnDestroyTensorDescriptor(descriptor));
    EXPECT_OK(cudaFree(allocation_));
  }

  /// Rounds `elements` to the type, and copies them to the device.
  void upload() {
    for (size_t index = 0; index < elements.size(); ++index) {
      write_element(index, elements[index]);
      elements[index] = read_element(index);
    }
    EXPECT_OK(cudaMemcpy(allocation_, bytes_.data(), bytes_.size(), cudaMemcpyHostToDevice));
    EXPECT_OK(cudaDeviceSynchronize());
  }

  void fill(double value) {
    elements.assign(elements.size(), value);
    upload();
  }

  /// For a result that is blended with `beta`. With a `beta` of 0 it must not be read.
  void prepare_result(double beta) {
    if (beta == 0) fill(NAN);
  }

  /// Returns alpha * values + beta * elements.
  Elements blend(double alpha, Elements values, double beta) const {
    for (size_t index = 0; index < values.size(); ++index)
      values[index] = alpha * values[index] + (beta == 0 ? 0 : beta * elements[index]);
    return values;
  }

  /// Downloads `elements`. Each may differ from `expected` by `tolerance` and one rounding.
  void expect_elements(const char* name, const Elements& expected, double tolerance = 0) {
    EXPECT_OK(cudaDeviceSynchronize());
    EXPECT_OK(cudaMemcpy(bytes_.data(), allocation_, bytes_.size(), cudaMemcpyDeviceToHost));
    int mismatch_count = 0;
    for (size_t index = 0; index < elements.size(); ++index) {
      elements[index] = read_element(index);
      const double bound =
          tolerance + get_unit_roundoff(type) * (std::abs(expected[index]) + tolerance);
      if (std::abs(elements[index] - expected[index]) <= bound || mismatch_count++ > 0) continue;
      std::printf("%s: %s[%zu] is %.17g, expected %.17g\n", case_description.c_str(), name, index,
                  elements[index], expected[index]);
    }
    EXPECT_EQ(mismatch_count, 0);
    const int size = get_element_size(type);
    std::vector<unsigned char> unused_bytes = bytes_;
    for (const int64_t offset : offsets_)
      std::fill_n(&unused_bytes[start_ + offset * size], size, 0xff);
    if (std::count(unused_bytes.begin(), unused_bytes.end(), 0xff) == bytes_.size()) return;
    std::printf("%s: a byte outside %s was overwritten\n", case_description.c_str(), name);
    ++failure_count;
  }

  std::string describe() const {
    return " " + format_dimensions(extents) + " strides " + format_dimensions(strides) +
           " offset " + std::to_string(start_ - kGuardSize);
  }

  cudnnDataType_t type;
  Dimensions extents;
  Dimensions strides;
  Elements elements;
  cudnnTensorDescriptor_t descriptor;
  void* data;

 private:
  static constexpr int kGuardSize = 256;

  void write_element(size_t index, double value) {
    void* const address = &bytes_[start_ + offsets_[index] * get_element_size(type)];
    if (type == CUDNN_DATA_DOUBLE) *static_cast<double*>(address) = value;
    if (type == CUDNN_DATA_FLOAT) *static_cast<float*>(address) = value;
    if (type == CUDNN_DATA_HALF) *static_cast<__half*>(address) = __float2half(value);
    if (type == CUDNN_DATA_BFLOAT16)
      *static_cast<__nv_bfloat16*>(address) = __float2bfloat16(value);
  }

  double read_element(size_t index) const {
    const void* const address = &bytes_[start_ + offsets_[index] * get_element_size(type)];
    if (type == CUDNN_DATA_DOUBLE) return *static_cast<const double*>(address);
    if (type == CUDNN_DATA_FLOAT) return *static_cast<const float*>(address);
    if (type == CUDNN_DATA_HALF) return __half2float(*static_cast<const __half*>(address));
    return __bfloat162float(*static_cast<const __nv_bfloat16*>(address));
  }

  Dimensions offsets_;
  int64_t start_;
  std::vector<unsigned char> bytes_;
  char* allocation_ = nullptr;
};

/// Device memory that a call may overwrite, with a guard band after it.
class TestWorkspace {
 public:
  explicit TestWorkspace(size_t byte_count) : size(byte_count) {
    if (size == 0) return;
    EXPECT_OK(cudaMalloc(&data, size + kGuardSize));
    EXPECT_OK(cudaMemset(data, 0xff, size + kGuardSize));
    EXPECT_OK(cudaDeviceSynchronize());
  }
  TestWorkspace(const TestWorkspace&) = delete;
  ~TestWorkspace() {
    if (size == 0) return;
    std::vector<unsigned char> guard(kGuardSize);
    EXPECT_OK(cudaDeviceSynchronize());
    EXPECT_OK(cudaMemcpy(guard.data(), data + size, kGuardSize, cudaMemcpyDeviceToHost));
    EXPECT_EQ(std::count(guard.begin(), guard.end(), 0xff), kGuardSize);
    EXPECT_OK(cudaFree(data));
  }

  size_t size;
  char* data = nullptr;

 private:
  static constexpr int kGuardSize = 256;
};

/// Lives as long as the process.
inline cudnnActivationDescriptor_t create_activation(
    cudnnActivationMode_t mode, cudnnNanPropagation_t nan_propagation = CUDNN_PROPAGATE_NAN) {
  cudnnActivationDescriptor_t activation = nullptr;
  EXPECT_OK(cudnnCreateActivationDescriptor(&activation));
  EXPECT_OK(cudnnSetActivationDescriptor(activation, mode, nan_propagation, 0));
  return activation;
}

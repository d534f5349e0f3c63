// Random convolutions through the legacy and backend APIs, against a direct sum on the host. Every
// product and sum is exact in f32 and tf32, so only the result's rounding is tolerated.
#pragma once

#include "testbenches/programs/cudnn/backend_builder.h"

enum Direction { kForward, kBackwardData, kBackwardFilter };

struct Geometry {
  Dimensions input, filter, output, pre_padding, post_padding, stride, dilation;
  int group_count = 1;
  cudnnConvolutionMode_t mode = CUDNN_CROSS_CORRELATION;
};

inline Geometry draw_geometry(bool allows_asymmetric_padding) {
  Geometry geometry;
  const int spatial_rank = draw_choice({1, 2, 2, 2, 3});
  // A large case can fill the tensor cores' widest tiles, and splits the filter gradient's sum.
  const bool is_large = draw_chance(8);
  const bool is_depthwise = !is_large && draw_chance(6);
  const bool is_pointwise = draw_chance(5);
  int groups = draw_choice({1, 1, 1, 2, 3});
  int input_channels = draw_choice({1, 3, 8, 16, 20, 64});
  int output_channels = draw_choice({1, 5, 8, 24, 72});
  if (is_large) {
    groups = draw_choice({1, 1, 2});
    input_channels = draw_choice({16, 64, 128});
    output_channels = draw_choice({16, 64, 136});
  } else if (is_depthwise) {
    groups = draw_choice({3, 8, 16});
    input_channels = 1;
    output_channels = draw_integer(1, 2);
  }
  const int batch_size = draw_integer(1, 3);
  geometry.group_count = groups;
  geometry.mode = draw_chance(4) ? CUDNN_CONVOLUTION : CUDNN_CROSS_CORRELATION;
  geometry.input = {batch_size, groups * input_channels};
  geometry.filter = {groups * output_channels, input_channels};
  geometry.output = {batch_size, groups * output_channels};
  for (int axis = 0; axis < spatial_rank; ++axis) {
    const int size = is_pointwise ? 1 : draw_integer(1, spatial_rank == 1 ? 7 : 3);
    const int stride = draw_choice({1, 1, 2, 3});
    const int dilation = draw_choice({1, 1, 2});
    const int before = is_pointwise ? 0 : draw_integer(0, 2);
    const int after = allows_asymmetric_padding && draw_chance(4) ? draw_integer(0, 2) : before;
    const int window = (size - 1) * dilation + 1;
    const int extent = std::max(window - before - after, 1) +
                       draw_integer(0, spatial_rank == 1 ? 80 : (spatial_rank == 2 ? 11 : 3));
    geometry.input.push_back(extent);
    geometry.filter.push_back(size);
    geometry.output.push_back((extent + before + after - window) / stride + 1);
    geometry.pre_padding.push_back(before);
    geometry.post_padding.push_back(after);
    geometry.stride.push_back(stride);
    geometry.dilation.push_back(dilation);
  }
  if (is_large) {
    const int64_t product_count =
        count_elements(geometry.output) * count_elements(geometry.filter) / geometry.filter[0];
    geometry.input[0] = geometry.output[0] *=
        1 + std::min(10'000'000 / product_count, 200'000 / count_elements(geometry.input));
  }
  return geometry;
}

/// A product's indices among the spatial positions of the input, filter and output.
struct Tap {
  int64_t input, filter, output;
};

inline std::vector<Tap> enumerate_taps(const Geometry& geometry) {
  std::vector<Tap> taps{{0, 0, 0}};
  for (size_t axis = 0; axis < geometry.stride.size(); ++axis) {
    const int64_t input_extent = geometry.input[axis + 2], size = geometry.filter[axis + 2];
    std::vector<Tap> expanded;
    for (const Tap& tap : taps) {
      for (int64_t output = 0; output < geometry.output[axis + 2]; ++output) {
        for (int64_t step = 0; step < size; ++step) {
          const int64_t input = output * geometry.stride[axis] + step * geometry.dilation[axis] -
                                geometry.pre_padding[axis];
          if (input < 0 || input >= input_extent) continue;
          const int64_t filter = geometry.mode == CUDNN_CONVOLUTION ? size - 1 - step : step;
          expanded.push_back({tap.input * input_extent + input, tap.filter * size + filter,
                              tap.output * geometry.output[axis + 2] + output});
        }
      }
    }
    taps.swap(expanded);
  }
  return taps;
}

class ConvolutionCase {
 public:
  /// The filter is packed, as the legacy API requires.
  ConvolutionCase(Direction direction, cudnnDataType_t type, const Geometry& geometry,
                  Layout input_layout = {}, bool is_filter_channels_last = false,
                  Layout output_layout = {})
      : x(type, geometry.input, input_layout),
        w(type, geometry.filter, {is_filter_channels_last}),
        y(type, geometry.output, output_layout),
        result(direction == kForward ? y : (direction == kBackwardData ? x : w)),
        direction_(direction),
        geometry_(geometry),
        output_layout_(output_layout) {
    case_description += " direction " + std::to_string(direction) + " type " +
                        std::to_string(type) + " x" + x.describe() + " w" + w.describe() + " y" +
                        y.describe() + " padding " + format_dimensions(geometry.pre_padding) +
                        " stride " + format_dimensions(geometry.stride) + " dilation " +
                        format_dimensions(geometry.dilation) + " mode " +
                        std::to_string(geometry.mode);
    EXPECT_OK(cudnnCreateFilterDescriptor(&filter));
    EXPECT_OK(cudnnSetFilterNdDescriptor(
        filter, type, is_filter_channels_last ? CUDNN_TENSOR_NHWC : CUDNN_TENSOR_NCHW,
        w.extents.size(), narrow(w.extents).data()));
    EXPECT_OK(cudnnCreateConvolutionDescriptor(&convolution));
    EXPECT_OK(cudnnSetConvolutionNdDescriptor(
        convolution, geometry.stride.size(), narrow(geometry.pre_padding).data(),
        narrow(geometry.stride).data(), narrow(geometry.dilation).data(), geometry.mode,
        get_compute_type(type)));
    EXPECT_OK(cudnnSetConvolutionGroupCount(convolution, geometry.group_count));
  }
  ~ConvolutionCase() {
    EXPECT_OK(cudnnDestroyFilterDescriptor(filter));
    EXPECT_OK(cudnnDestroyConvolutionDescriptor(convolution));
  }

  Elements compute_reference() const {
    const std::vector<Tap> taps = enumerate_taps(geometry_);
    const int64_t batch_size = x.extents[0], k_count = w.extents[0], c_count = w.extents[1];
    const int64_t x_size = x.elements.size() / batch_size / x.extents[1];
    const int64_t w_size = w.elements.size() / k_count / c_count;
    const int64_t y_size = y.elements.size() / batch_size / k_count;
    Elements sums(result.elements.size());
    for (int64_t image_k = 0; image_k < batch_size * k_count; ++image_k) {
      const int64_t k = image_k % k_count, group = k / (k_count / geometry_.group_count);
      for (int64_t c = 0; c < c_count; ++c) {
        const int64_t x_base = (image_k / k_count * x.extents[1] + group * c_count + c) * x_size;
        for (const Tap& tap : taps) {
          const int64_t i = x_base + tap.input, j = (k * c_count + c) * w_size + tap.filter;
          const int64_t o = image_k * y_size + tap.output;
          if (direction_ == kForward) sums[o] += x.elements[i] * w.elements[j];
          if (direction_ == kBackwardData) sums[i] += y.elements[o] * w.elements[j];
          if (direction_ == kBackwardFilter) sums[j] += x.elements[i] * y.elements[o];
        }
      }
    }
    return sums;
  }

  void check_legacy(double alpha_value, double beta_value, bool has_workspace) {
    const ScalingFactor alpha(alpha_value, x.type), beta(beta_value, x.type);
    result.prepare_result(beta_value);
    std::vector<int> extents(x.extents.size());
    EXPECT_OK(cudnnGetConvolutionNdForwardOutputDim(convolution, x.descriptor, filter,
                                                    extents.size(), extents.data()));
    EXPECT_EQ(extents == narrow(y.extents), true);
    int count = 0;
    size_t size = 0;
    if (direction_ == kForward) {
      cudnnConvolutionFwdAlgoPerf_t choice;
      EXPECT_OK(cudnnGetConvolutionForwardAlgorithm_v7(handle, x.descriptor, filter, convolution,
                                                       y.descriptor, 1, &count, &choice));
      EXPECT_OK(cudnnGetConvolutionForwardWorkspaceSize(handle, x.descriptor, filter, convolution,
                                                        y.descriptor, choice.algo, &size));
      EXPECT_EQ(choice.memory, size);
      const TestWorkspace workspace(has_workspace ? size : 0);
      EXPECT_OK(cudnnConvolutionForward(handle, alpha.get_pointer(), x.descriptor, x.data, filter,
                                        w.data, convolution, choice.algo, workspace.data,
                                        workspace.size, beta.get_pointer(), y.descriptor, y.data));
    } else if (direction_ == kBackwardData) {
      cudnnConvolutionBwdDataAlgoPerf_t choice;
      EXPECT_OK(cudnnGetConvolutionBackwardDataAlgorithm_v7(
          handle, filter, y.descriptor, convolution, x.descriptor, 1, &count, &choice));
      EXPECT_OK(cudnnGetConvolutionBackwardDataWorkspaceSize(
          handle, filter, y.descriptor, convolution, x.descriptor, choice.algo, &size));
      const TestWorkspace workspace(has_workspace ? size : 0);
      EXPECT_OK(cudnnConvolutionBackwardData(
          handle, alpha.get_pointer(), filter, w.data, y.descriptor, y.data, convolution,
          choice.algo, workspace.data, workspace.size, beta.get_pointer(), x.descriptor, x.data));
    } else {
      cudnnConvolutionBwdFilterAlgoPerf_t choice;
      EXPECT_OK(cudnnGetConvolutionBackwardFilterAlgorithm_v7(
          handle, x.descriptor, y.descriptor, convolution, filter, 1, &count, &choice));
      EXPECT_OK(cudnnGetConvolutionBackwardFilterWorkspaceSize(
          handle, x.descriptor, y.descriptor, convolution, filter, choice.algo, &size));
      const TestWorkspace workspace(has_workspace ? size : 0);
      EXPECT_OK(cudnnConvolutionBackwardFilter(
          handle, alpha.get_pointer(), x.descriptor, x.data, y.descriptor, y.data, convolution,
          choice.algo, workspace.data, workspace.size, beta.get_pointer(), filter, w.data));
    }
    EXPECT_EQ(count, 1);
    result.expect_elements("result", result.blend(alpha_value, compute_reference(), beta_value));
  }

  /// The operation, on the tensors 'x', 'w' and `output`.
  Backend build_operation(const Backend& output, double alpha = 1, double beta = 0) const {
    Backend descriptor(CUDNN_BACKEND_CONVOLUTION_DESCRIPTOR);
    descriptor.set_value(CUDNN_ATTR_CONVOLUTION_COMP_TYPE, CUDNN_TYPE_DATA_TYPE,
                         get_compute_type(x.type));
    descriptor.set_value(CUDNN_ATTR_CONVOLUTION_CONV_MODE, CUDNN_TYPE_CONVOLUTION_MODE,
                         geometry_.mode);
    descriptor.set_value(CUDNN_ATTR_CONVOLUTION_SPATIAL_DIMS, CUDNN_TYPE_INT64,
                         geometry_.stride.size());
    descriptor.set_list(CUDNN_ATTR_CONVOLUTION_PRE_PADDINGS, CUDNN_TYPE_INT64,
                        geometry_.pre_padding);
    descriptor.set_list(CUDNN_ATTR_CONVOLUTION_POST_PADDINGS, CUDNN_TYPE_INT64,
                        geometry_.post_padding);
    descriptor.set_list(CUDNN_ATTR_CONVOLUTION_DILATIONS, CUDNN_TYPE_INT64, geometry_.dilation);
    descriptor.set_list(CUDNN_ATTR_CONVOLUTION_FILTER_STRIDES, CUDNN_TYPE_INT64, geometry_.stride);
    descriptor.finalize();
    constexpr cudnnBackendDescriptorType_t kTypes[] = {
        CUDNN_BACKEND_OPERATION_CONVOLUTION_FORWARD_DESCRIPTOR,
        CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_DATA_DESCRIPTOR,
        CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_FILTER_DESCRIPTOR};
#define ATTRIBUTES(direction, x, w, y)                            \
  {                                                               \
    CUDNN_ATTR_OPERATION_CONVOLUTION_##direction##_##x,           \
        CUDNN_ATTR_OPERATION_CONVOLUTION_##direction##_##w,       \
        CUDNN_ATTR_OPERATION_CONVOLUTION_##direction##_##y,       \
        CUDNN_ATTR_OPERATION_CONVOLUTION_##direction##_CONV_DESC, \
        CUDNN_ATTR_OPERATION_CONVOLUTION_##direction##_ALPHA,     \
        CUDNN_ATTR_OPERATION_CONVOLUTION_##direction##_BETA       \
  }
    constexpr cudnnBackendAttributeName_t kNames[][6] = {ATTRIBUTES(FORWARD, X, W, Y),
                                                         ATTRIBUTES(BWD_DATA, DX, W, DY),
                                                         ATTRIBUTES(BWD_FILTER, X, DW, DY)};
#undef ATTRIBUTES
    Backend operation(kTypes[direction_]);
    operation.set_descriptor(kNames[direction_][0], build_tensor(x, 'x'));
    operation.set_descriptor(kNames[direction_][1], build_tensor(w, 'w'));
    operation.set_descriptor(kNames[direction_][2], output);
    operation.set_descriptor(kNames[direction_][3], descriptor);
    operation.set_value(kNames[direction_][4], CUDNN_TYPE_DOUBLE, alpha);
    operation.set_value(kNames[direction_][5], CUDNN_TYPE_FLOAT, static_cast<float>(beta));
    operation.finalize();
    return operation;
  }

  void check_backend(double alpha, double beta, cudnnBackendHeurMode_t mode) {
    result.prepare_result(beta);
    Backend graph = build_graph({build_operation(build_tensor(y, 'y'), alpha, beta).descriptor});
    graph.finalize();
    EXPECT_OK(execute_config(query_engine_configs(graph, mode).at(0), {'x', 'y', 'w'},
                             {x.data, y.data, w.data}));
    result.expect_elements("result", result.blend(alpha, compute_reference(), beta));
  }

  /// y = relu(alpha * convolution + z_scale * z + bias)
  void check_fused(double alpha, double z_scale, bool uses_backend) {
    Dimensions bias_extents(y.extents.size(), 1);
    bias_extents[1] = y.extents[1];
    const TestTensor bias(y.type, bias_extents);
    TestTensor z(y.type, y.extents, output_layout_);
    z.prepare_result(z_scale);
    y.prepare_result(0);
    if (uses_backend) {
      const Backend product = build_tensor(y, 'C', true), sum = build_tensor(y, 'A', true);
      const Backend biased = build_tensor(y, 'B', true);
      const Backend z_tensor = build_tensor(z, 'z'), bias_tensor = build_tensor(bias, 'b');
      Backend graph = build_graph(
          {build_pointwise(CUDNN_POINTWISE_RELU_FWD, biased, nullptr, build_tensor(y, 'y'))
               .descriptor,
           build_operation(product, alpha).descriptor,
           build_pointwise(CUDNN_POINTWISE_ADD, product, &z_tensor, sum, z_scale).descriptor,
           build_pointwise(CUDNN_POINTWISE_ADD, bias_tensor, &sum, biased).descriptor});
      graph.finalize();
      EXPECT_OK(execute_config(query_engine_configs(graph, CUDNN_HEUR_MODE_A).at(0),
                               {'x', 'y', 'w', 'z', 'b'},
                               {x.data, y.data, w.data, z.data, bias.data}));
    } else {
      EXPECT_OK(cudnnConvolutionBiasActivationForward(
          handle, ScalingFactor(alpha, x.type).get_pointer(), x.descriptor, x.data, filter, w.data,
          convolution, CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_PRECOMP_GEMM, nullptr, 0,
          ScalingFactor(z_scale, x.type).get_pointer(), z.descriptor, z.data, bias.descriptor,
          bias.data, create_activation(CUDNN_ACTIVATION_RELU), y.descriptor, y.data));
    }
    Elements expected = z.blend(alpha, compute_reference(), z_scale);
    const Dimensions channels = compute_broadcast_indices(y.extents, bias_extents);
    for (size_t index = 0; index < expected.size(); ++index)
      expected[index] = std::max(expected[index] + bias.elements[channels[index]], 0.0);
    y.expect_elements("fused result", expected);
  }

  TestTensor x, w, y;
  TestTensor& result;
  cudnnFilterDescriptor_t filter = nullptr;
  cudnnConvolutionDescriptor_t convolution = nullptr;

 private:
  Direction direction_;
  Geometry geometry_;
  Layout output_layout_;
};

inline void check_convolution(Direction direction) {
  const bool uses_backend = draw_chance(2);
  const bool is_channels_last = draw_chance(2);
  const cudnnDataType_t type = draw_type();
  const Geometry geometry = draw_geometry(uses_backend);
  ConvolutionCase test_case{direction,
                            type,
                            geometry,
                            draw_layout(is_channels_last),
                            draw_layout(is_channels_last).is_channels_last,
                            draw_layout(is_channels_last)};
  const double alpha = draw_choice({1.0, 1.0, -0.5});
  const double beta = draw_choice({0.0, 0.0, 2.0});
  const bool prefers_precision = draw_chance(3);
  if (prefers_precision && type == CUDNN_DATA_FLOAT)
    EXPECT_OK(cudnnSetConvolutionMathType(test_case.convolution, CUDNN_FMA_MATH));
  if (direction == kForward && draw_chance(3)) {
    test_case.check_fused(alpha, beta, uses_backend);
  } else if (uses_backend) {
    test_case.check_backend(alpha, beta,
                            prefers_precision ? CUDNN_HEUR_MODE_FALLBACK : CUDNN_HEUR_MODE_INSTANT);
  } else {
    test_case.check_legacy(alpha, beta, !draw_chance(4));
  }
}

// Random cases of batch norm and of the bias calls, against references in double precision.
#pragma once

#include "testbenches/programs/cudnn/test_tensor.h"

/// A third of the shapes have enough positions in a channel for several blocks to share it.
inline Dimensions draw_activation_extents() {
  Dimensions extents{draw_integer(1, 5), draw_choice({1, 3, 8, 12, 16, 40, 72}), draw_integer(1, 6),
                     draw_choice({1, 3, 4, 7, 8, 16})};
  if (draw_chance(4)) extents.insert(extents.begin() + 2, draw_integer(1, 3));
  if (draw_chance(3)) extents[draw_choice({0, 2})] *= 1 + 70000 / count_elements(extents);
  return extents;
}

class BatchNormCase {
 public:
  BatchNormCase(cudnnDataType_t type, const Dimensions& extents, cudnnBatchNormMode_t mode,
                cudnnBatchNormOps_t operations, bool is_channels_last)
      : type_(type),
        vector_type_(get_compute_type(type)),
        mode_(mode),
        operations_(operations),
        is_channels_last_(is_channels_last),
        x_(type, extents, draw_layout(is_channels_last)),
        y_(type, extents, draw_layout(is_channels_last)),
        vector_extents_(derive_vector_extents()),
        channel_indices_(compute_broadcast_indices(extents, vector_extents_)),
        scale_(vector_type_, vector_extents_),
        bias_(vector_type_, vector_extents_),
        saved_mean_(vector_type_, vector_extents_),
        saved_inverse_deviation_(vector_type_, vector_extents_) {
    case_description += " type " + std::to_string(type) + " mode " + std::to_string(mode) +
                        " operations " + std::to_string(operations) + " x" + x_.describe() + " y" +
                        y_.describe();
    // With this mean, a variance from the sum of squares would have no correct digit in f32.
    const double mean = type == vector_type_ && draw_chance(2) ? 4096 : 1;
    for (double& element : x_.elements) element += mean;
    x_.upload();
    count_ = x_.elements.size() / scale_.elements.size();
    mean_ = sum_by_channel([&](size_t index, size_t) { return x_.elements[index]; });
    for (double& element : mean_) element /= count_;
    variance_ = sum_by_channel([&](size_t index, size_t channel) {
      return std::pow(x_.elements[index] - mean_[channel], 2) / count_;
    });
    for (const double variance : variance_)
      inverse_deviation_.push_back(1 / std::sqrt(variance + kEpsilon));
    tolerance_ =
        get_unit_roundoff(vector_type_) * (type == CUDNN_DATA_DOUBLE ? 1024 : 8) * (mean + 16);
    if (operations == CUDNN_BATCHNORM_OPS_BN && draw_chance(3)) {
      alpha_ = 0.5;
      beta_ = draw_choice({0.0, -2.0});
    }
  }

  void check_inference() {
    TestTensor mean(vector_type_, vector_extents_), variance(vector_type_, vector_extents_);
    mean.elements = mean_;
    mean.upload();
    Elements inverse_deviation;
    for (double& element : variance.elements)
      inverse_deviation.push_back(1 / std::sqrt((element += 1.25) + kEpsilon));
    variance.upload();
    y_.prepare_result(beta_);
    EXPECT_OK(cudnnBatchNormalizationForwardInference(
        handle, mode_, ScalingFactor(alpha_, type_).get_pointer(),
        ScalingFactor(beta_, type_).get_pointer(), x_.descriptor, x_.data, y_.descriptor, y_.data,
        scale_.descriptor, scale_.data, bias_.data, mean.data, variance.data, kEpsilon));
    y_.expect_elements("inference y",
                       y_.blend(alpha_, normalize(mean.elements, inverse_deviation), beta_),
                       tolerance_);
  }

  void check_training() {
    TestTensor z(type_, x_.extents, draw_layout(is_channels_last_));
    TestTensor running_mean(vector_type_, vector_extents_);
    TestTensor running_variance(vector_type_, vector_extents_);
    const double factor = draw_choice({1.0, 0.25});
    running_mean.prepare_result(1 - factor);
    running_variance.prepare_result(1 - factor);
    y_.prepare_result(beta_);
    const bool has_running_statistics = !draw_chance(4);
    has_saved_statistics_ = !draw_chance(4);
    void* const mean_data = has_running_statistics ? running_mean.data : nullptr;
    void* const variance_data = has_running_statistics ? running_variance.data : nullptr;
    const ScalingFactor alpha(alpha_, type_), beta(beta_, type_);
    size_t workspace_size = 0, reserve_size = 1;
    EXPECT_OK(cudnnGetBatchNormalizationForwardTrainingExWorkspaceSize(
        handle, mode_, operations_, x_.descriptor, z.descriptor, y_.descriptor, scale_.descriptor,
        relu_, &workspace_size));
    EXPECT_OK(cudnnGetBatchNormalizationTrainingExReserveSpaceSize(
        handle, mode_, operations_, relu_, x_.descriptor, &reserve_size));
    EXPECT_EQ(reserve_size, 0);
    const TestWorkspace workspace(workspace_size);
    if (operations_ == CUDNN_BATCHNORM_OPS_BN && draw_chance(2)) {
      EXPECT_OK(cudnnBatchNormalizationForwardTraining(
          handle, mode_, alpha.get_pointer(), beta.get_pointer(), x_.descriptor, x_.data,
          y_.descriptor, y_.data, scale_.descriptor, scale_.data, bias_.data, factor, mean_data,
          variance_data, kEpsilon, get_saved(saved_mean_), get_saved(saved_inverse_deviation_)));
    } else {
      EXPECT_OK(cudnnBatchNormalizationForwardTrainingEx(
          handle, mode_, operations_, alpha.get_pointer(), beta.get_pointer(), x_.descriptor,
          x_.data, z.descriptor, z.data, y_.descriptor, y_.data, scale_.descriptor, scale_.data,
          bias_.data, factor, mean_data, variance_data, kEpsilon, get_saved(saved_mean_),
          get_saved(saved_inverse_deviation_), relu_, workspace.data, workspace.size, nullptr, 0));
    }
    Elements expected = normalize(mean_, inverse_deviation_);
    for (size_t index = 0; index < expected.size(); ++index) {
      if (operations_ == CUDNN_BATCHNORM_OPS_BN_ADD_ACTIVATION)
        expected[index] += z.elements[index];
      if (operations_ != CUDNN_BATCHNORM_OPS_BN) expected[index] = std::max(expected[index], 0.0);
    }
    y_.expect_elements("training y", y_.blend(alpha_, expected, beta_), tolerance_);
    if (has_running_statistics) {
      running_mean.expect_elements("running mean", running_mean.blend(factor, mean_, 1 - factor),
                                   tolerance_);
      const double weight = factor * count_ / std::max(count_ - 1, 1.0);
      running_variance.expect_elements(
          "running variance", running_variance.blend(weight, variance_, 1 - factor), tolerance_);
    }
    if (!has_saved_statistics_) return;
    saved_mean_.expect_elements("saved mean", mean_, tolerance_);
    saved_inverse_deviation_.expect_elements("saved inverse deviation", inverse_deviation_,
                                             tolerance_);
  }

  /// Uses the results of check_training.
  void check_backward() {
    TestTensor dy(type_, x_.extents, draw_layout(is_channels_last_));
    TestTensor dx(type_, x_.extents, draw_layout(is_channels_last_));
    TestTensor dz(type_, x_.extents, draw_layout(is_channels_last_));
    TestTensor dscale(vector_type_, vector_extents_), dbias(vector_type_, vector_extents_);
    const ScalingFactor alpha(alpha_, type_), beta(beta_, type_);
    const ScalingFactor vector_alpha(draw_choice({1.0, -0.5}), type_);
    const ScalingFactor vector_beta(draw_choice({0.0, 1.0}), type_);
    dx.prepare_result(beta_);
    dscale.prepare_result(vector_beta.f64);
    dbias.prepare_result(vector_beta.f64);
    size_t workspace_size = 0;
    EXPECT_OK(cudnnGetBatchNormalizationBackwardExWorkspaceSize(
        handle, mode_, operations_, x_.descriptor, y_.descriptor, dy.descriptor, dz.descriptor,
        dx.descriptor, scale_.descriptor, relu_, &workspace_size));
    const TestWorkspace workspace(workspace_size);
    if (operations_ == CUDNN_BATCHNORM_OPS_BN && draw_chance(2)) {
      EXPECT_OK(cudnnBatchNormalizationBackward(
          handle, mode_, alpha.get_pointer(), beta.get_pointer(), vector_alpha.get_pointer(),
          vector_beta.get_pointer(), x_.descriptor, x_.data, dy.descriptor, dy.data, dx.descriptor,
          dx.data, scale_.descriptor, scale_.data, dscale.data, dbias.data, kEpsilon,
          get_saved(saved_mean_), get_saved(saved_inverse_deviation_)));
    } else {
      EXPECT_OK(cudnnBatchNormalizationBackwardEx(
          handle, mode_, operations_, alpha.get_pointer(), beta.get_pointer(),
          vector_alpha.get_pointer(), vector_beta.get_pointer(), x_.descriptor, x_.data,
          y_.descriptor, y_.data, dy.descriptor, dy.data, dz.descriptor, dz.data, dx.descriptor,
          dx.data, scale_.descriptor, scale_.data, bias_.data, dscale.data, dbias.data, kEpsilon,
          get_saved(saved_mean_), get_saved(saved_inverse_deviation_), relu_, workspace.data,
          workspace.size, nullptr, 0));
    }
    Elements gradient = dy.elements;
    for (size_t index = 0; index < gradient.size(); ++index) {
      if (operations_ != CUDNN_BATCHNORM_OPS_BN && y_.elements[index] <= 0) gradient[index] = 0;
    }
    const Elements bias_gradient =
        sum_by_channel([&](size_t index, size_t) { return gradient[index]; });
    const Elements scale_gradient =
        sum_by_channel([&](size_t index, size_t) { return gradient[index] * standardize(index); });
    Elements expected;
    for (size_t index = 0; index < gradient.size(); ++index) {
      const size_t channel = channel_indices_[index];
      const double correction =
          bias_gradient[channel] + standardize(index) * scale_gradient[channel];
      expected.push_back(scale_.elements[channel] * inverse_deviation_[channel] *
                         (gradient[index] - correction / count_));
    }
    dx.expect_elements("dx", dx.blend(alpha_, expected, beta_), tolerance_);
    dbias.expect_elements("dbias", dbias.blend(vector_alpha.f64, bias_gradient, vector_beta.f64));
    dscale.expect_elements("dscale",
                           dscale.blend(vector_alpha.f64, scale_gradient, vector_beta.f64),
                           tolerance_ * std::sqrt(count_));
    dz.expect_elements("dz", operations_ == CUDNN_BATCHNORM_OPS_BN_ADD_ACTIVATION
                                 ? gradient
                                 : Elements(dz.elements));
  }

 private:
  // Large enough to matter in every case, and to bound the inverse deviation by 2.
  static constexpr double kEpsilon = 0.25;

  Dimensions derive_vector_extents() const {
    cudnnTensorDescriptor_t derived = nullptr;
    EXPECT_OK(cudnnCreateTensorDescriptor(&derived));
    EXPECT_OK(cudnnDeriveBNTensorDescriptor(derived, x_.descriptor, mode_));
    cudnnDataType_t type;
    int rank = 0, extents[5], strides[5];
    EXPECT_OK(cudnnGetTensorNdDescriptor(derived, 5, &type, &rank, extents, strides));
    EXPECT_OK(cudnnDestroyTensorDescriptor(derived));
    EXPECT_EQ(type, vector_type_);
    for (int axis = 0; axis < rank; ++axis) {
      const bool is_kept = axis == 1 || (axis > 1 && mode_ == CUDNN_BATCHNORM_PER_ACTIVATION);
      EXPECT_EQ(extents[axis], is_kept ? x_.extents[axis] : 1);
    }
    return Dimensions(extents, extents + rank);
  }

  template <typename Term>
  Elements sum_by_channel(Term get_term) const {
    Elements sums(scale_.elements.size());
    for (size_t index = 0; index < channel_indices_.size(); ++index)
      sums[channel_indices_[index]] += get_term(index, channel_indices_[index]);
    return sums;
  }

  double standardize(size_t index) const {
    const size_t channel = channel_indices_[index];
    return (x_.elements[index] - mean_[channel]) * inverse_deviation_[channel];
  }

  Elements normalize(const Elements& mean, const Elements& inverse_deviation) const {
    Elements result;
    for (size_t index = 0; index < channel_indices_.size(); ++index) {
      const size_t channel = channel_indices_[index];
      result.push_back((x_.elements[index] - mean[channel]) * inverse_deviation[channel] *
                           scale_.elements[channel] +
                       bias_.elements[channel]);
    }
    return result;
  }

  void* get_saved(const TestTensor& statistic) const {
    return has_saved_statistics_ ? statistic.data : nullptr;
  }

  cudnnDataType_t type_, vector_type_;
  cudnnBatchNormMode_t mode_;
  cudnnBatchNormOps_t operations_;
  bool is_channels_last_;
  TestTensor x_, y_;
  Dimensions vector_extents_, channel_indices_;
  TestTensor scale_, bias_, saved_mean_, saved_inverse_deviation_;
  cudnnActivationDescriptor_t relu_ = create_activation(
      CUDNN_ACTIVATION_RELU, draw_choice({CUDNN_PROPAGATE_NAN, CUDNN_NOT_PROPAGATE_NAN}));
  Elements mean_, variance_, inverse_deviation_;
  double count_, tolerance_, alpha_ = 1, beta_ = 0;
  bool has_saved_statistics_ = true;
};

inline void check_batch_norm() {
  const cudnnDataType_t type = draw_type();
  const Dimensions extents = draw_activation_extents();
  const auto mode =
      draw_choice({CUDNN_BATCHNORM_SPATIAL, CUDNN_BATCHNORM_SPATIAL,
                   CUDNN_BATCHNORM_SPATIAL_PERSISTENT, CUDNN_BATCHNORM_PER_ACTIVATION});
  const auto operations =
      draw_choice({CUDNN_BATCHNORM_OPS_BN, CUDNN_BATCHNORM_OPS_BN, CUDNN_BATCHNORM_OPS_BN,
                   CUDNN_BATCHNORM_OPS_BN_ACTIVATION, CUDNN_BATCHNORM_OPS_BN_ADD_ACTIVATION});
  BatchNormCase test_case(type, extents, mode, operations, draw_chance(2));
  test_case.check_inference();
  test_case.check_training();
  test_case.check_backward();
}

inline void check_bias_calls() {
  const cudnnDataType_t type = draw_type();
  const Dimensions extents = draw_activation_extents();
  const bool is_channels_last = draw_chance(2);
  const ScalingFactor alpha(draw_choice({1.0, -0.5}), type),
      beta(draw_choice({0.0, 1.0, 2.0}), type);
  Dimensions bias_extents(extents.size(), 1);
  bias_extents[1] = extents[1];
  Dimensions addend_extents = draw_chance(2) ? bias_extents : extents;
  for (int64_t& extent : addend_extents) extent = draw_chance(5) ? 1 : extent;
  TestTensor result(type, extents, draw_layout(is_channels_last));
  const TestTensor addend(type, addend_extents, draw_layout(is_channels_last));
  case_description +=
      " type " + std::to_string(type) + " C" + result.describe() + " A" + addend.describe();

  TestTensor bias_gradient(type, bias_extents);
  bias_gradient.prepare_result(beta.f64);
  EXPECT_OK(cudnnConvolutionBackwardBias(handle, alpha.get_pointer(), result.descriptor,
                                         result.data, beta.get_pointer(), bias_gradient.descriptor,
                                         bias_gradient.data));
  Elements sums(extents[1]);
  const Dimensions channels = compute_broadcast_indices(extents, bias_extents);
  for (size_t index = 0; index < channels.size(); ++index)
    sums[channels[index]] += result.elements[index];
  bias_gradient.expect_elements("db", bias_gradient.blend(alpha.f64, sums, beta.f64));

  result.prepare_result(beta.f64);
  EXPECT_OK(cudnnAddTensor(handle, alpha.get_pointer(), addend.descriptor, addend.data,
                           beta.get_pointer(), result.descriptor, result.data));
  Elements broadcast;
  for (const int64_t index : compute_broadcast_indices(extents, addend_extents))
    broadcast.push_back(addend.elements[index]);
  result.expect_elements("C", result.blend(alpha.f64, broadcast, beta.f64));
}

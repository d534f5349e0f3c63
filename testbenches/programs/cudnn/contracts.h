// cuDNN's queries, its choice of precision, and its answers to invalid and unsupported requests.
#pragma once

#include "testbenches/programs/cudnn/convolution_cases.h"

/// `call` must return `status`, and leave a message that contains `text`.
#define EXPECT_ERROR(call, status, text) check_error(__LINE__, call, CUDNN_STATUS_##status, text)

inline void check_error(int line, cudnnStatus_t actual, cudnnStatus_t expected, const char* text) {
  check_equal(line, "the status", actual, expected);
  char message[512];
  cudnnGetLastErrorString(message, sizeof(message));
  if (std::strstr(message, text) != nullptr) return;
  std::printf("line %d: the message is \"%s\", expected \"%s\"\n", line, message, text);
  ++failure_count;
}

inline const Geometry kSmallGeometry{{2, 16, 6, 6}, {16, 16, 3, 3}, {2, 16, 6, 6}, {1, 1},
                                     {1, 1},        {1, 1},         {1, 1}};

inline void check_library_calls() {
  int major = 0, minor = 0, patch = -1;
  EXPECT_OK(cudnnGetProperty(MAJOR_VERSION, &major));
  EXPECT_OK(cudnnGetProperty(MINOR_VERSION, &minor));
  EXPECT_OK(cudnnGetProperty(PATCH_LEVEL, &patch));
  EXPECT_EQ(major, CUDNN_MAJOR);
  EXPECT_EQ(cudnnGetVersion(), major * 10000 + minor * 100 + patch);
  EXPECT_EQ(cudnnGetVersion() <= 91500, true);  // Above it, PyTorch prefers cuDNN's attention.
  EXPECT_OK(std::strcmp(cudnnGetErrorString(CUDNN_STATUS_BAD_PARAM), "CUDNN_STATUS_BAD_PARAM"));
  cudaStream_t stream = nullptr;
  EXPECT_OK(cudnnGetStream(handle, &stream));
  EXPECT_EQ(stream != nullptr, true);
  EXPECT_ERROR(cudnnSetStream(nullptr, stream), BAD_PARAM, "cudnnSetStream: handle is null");
  char message[8] = "stale";
  cudnnGetLastErrorString(message, sizeof(message));
  EXPECT_EQ(message[0], '\0');
  cudnnRNNDescriptor_t rnn = nullptr;
  EXPECT_EQ(cudnnCreateRNNDescriptor(&rnn), CUDNN_STATUS_NOT_SUPPORTED);
}

inline void check_descriptors() {
  cudnnTensorDescriptor_t tensor = nullptr;
  size_t size = 0;
  EXPECT_OK(cudnnCreateTensorDescriptor(&tensor));
  EXPECT_ERROR(cudnnGetTensorSizeInBytes(tensor, &size), BAD_PARAM, "has not been set");
  EXPECT_OK(cudnnSetTensor4dDescriptor(tensor, CUDNN_TENSOR_NHWC, CUDNN_DATA_HALF, 2, 3, 4, 5));
  EXPECT_ERROR(cudnnSetTensor4dDescriptor(tensor, CUDNN_TENSOR_NCHW, CUDNN_DATA_HALF, 2, 0, 4, 5),
               BAD_PARAM, "(2, 0, 4, 5)");
  EXPECT_ERROR(cudnnSetTensor4dDescriptor(tensor, CUDNN_TENSOR_NCHW, CUDNN_DATA_INT8x4, 1, 4, 1, 1),
               NOT_SUPPORTED, "CUDNN_DATA_INT8x4");
  EXPECT_ERROR(cudnnSetTensor4dDescriptorEx(tensor, CUDNN_DATA_HALF, 2, 2, 2, 2, 8, 4, -2, 1),
               BAD_PARAM, "(8, 4, -2, 1)");
  cudnnDataType_t type;
  std::vector<int> values(8);
  EXPECT_OK(cudnnGetTensor4dDescriptor(tensor, &type, &values[0], &values[1], &values[2],
                                       &values[3], &values[4], &values[5], &values[6], &values[7]));
  EXPECT_EQ(type, CUDNN_DATA_HALF);
  EXPECT_EQ(values == std::vector<int>({2, 3, 4, 5, 60, 1, 15, 3}), true);
  EXPECT_OK(cudnnGetTensorSizeInBytes(tensor, &size));
  EXPECT_EQ(size, 240);
  EXPECT_OK(cudnnDestroyTensorDescriptor(tensor));

  const ConvolutionCase problem(kForward, CUDNN_DATA_FLOAT, kSmallGeometry);
  cudnnTensorFormat_t format;
  cudnnConvolutionMode_t mode;
  EXPECT_OK(
      cudnnSetFilter4dDescriptor(problem.filter, CUDNN_DATA_FLOAT, CUDNN_TENSOR_NHWC, 7, 16, 3, 2));
  EXPECT_OK(cudnnGetFilter4dDescriptor(problem.filter, &type, &format, &values[0], &values[1],
                                       &values[2], &values[3]));
  EXPECT_EQ(format, CUDNN_TENSOR_NHWC);
  EXPECT_OK(cudnnSetConvolution2dDescriptor(problem.convolution, 0, 1, 2, 3, 1, 4,
                                            CUDNN_CONVOLUTION, CUDNN_DATA_FLOAT));
  EXPECT_OK(cudnnGetConvolution2dForwardOutputDim(problem.convolution, problem.x.descriptor,
                                                  problem.filter, &values[4], &values[5],
                                                  &values[6], &values[7]));
  EXPECT_EQ(values == std::vector<int>({7, 16, 3, 2, 2, 7, 2, 2}), true);
  EXPECT_OK(cudnnGetConvolutionNdDescriptor(problem.convolution, 2, &values[0], &values[1],
                                            &values[3], &values[5], &mode, &type));
  EXPECT_EQ(values == std::vector<int>({2, 0, 1, 2, 3, 1, 4, 2}), true);
  EXPECT_EQ(mode, CUDNN_CONVOLUTION);
  EXPECT_ERROR(cudnnSetConvolution2dDescriptor(problem.convolution, 0, 0, 1, 0, 1, 1, mode, type),
               BAD_PARAM, "stride is (1, 0)");
}

inline void check_legacy_convolution() {
  ConvolutionCase problem(kForward, CUDNN_DATA_FLOAT, kSmallGeometry);
  const float one = 1;
  const auto run_forward = [&](const TestTensor& y, cudnnConvolutionFwdAlgo_t algorithm,
                               void* data) {
    return cudnnConvolutionForward(handle, &one, problem.x.descriptor, problem.x.data,
                                   problem.filter, problem.w.data, problem.convolution, algorithm,
                                   nullptr, 0, &one, y.descriptor, data);
  };
  constexpr auto kAlgorithm = CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_GEMM;
  EXPECT_ERROR(run_forward(problem.y, CUDNN_CONVOLUTION_FWD_ALGO_FFT, problem.y.data),
               NOT_SUPPORTED, "CUDNN_CONVOLUTION_FWD_ALGO_FFT");
  EXPECT_ERROR(run_forward(problem.y, kAlgorithm, nullptr), BAD_PARAM, "output pointer is null");
  EXPECT_ERROR(run_forward(problem.w, kAlgorithm, problem.y.data), BAD_PARAM,
               "(16, 16, 3, 3); expected (2, 16, 6, 6)");
  EXPECT_ERROR(
      run_forward(TestTensor(CUDNN_DATA_HALF, problem.y.extents), kAlgorithm, problem.y.data),
      NOT_SUPPORTED, "f32, f32 and f16");
  EXPECT_OK(cudnnSetConvolutionGroupCount(problem.convolution, 2));
  EXPECT_ERROR(run_forward(problem.y, kAlgorithm, problem.y.data), BAD_PARAM, "group count 2");
  EXPECT_OK(cudnnSetConvolutionGroupCount(problem.convolution, 1));
  problem.y.expect_elements("y after rejected calls", Elements(problem.y.elements));

  cudnnConvolutionFwdAlgoPerf_t choices[2];
  int count = 0;
  EXPECT_OK(cudnnFindConvolutionForwardAlgorithm(handle, problem.x.descriptor, problem.filter,
                                                 problem.convolution, problem.y.descriptor, 2,
                                                 &count, choices));
  EXPECT_EQ(count, 1);
  EXPECT_OK(choices[0].status);
  EXPECT_EQ(choices[0].time > 0, true);
  EXPECT_EQ(choices[0].determinism, CUDNN_DETERMINISTIC);
  EXPECT_OK(cudnnFindConvolutionForwardAlgorithmEx(
      handle, problem.x.descriptor, problem.x.data, problem.filter, problem.w.data,
      problem.convolution, problem.y.descriptor, problem.y.data, 2, &count, choices, nullptr, 0));
  problem.y.expect_elements("y after the search", problem.compute_reference());

  // tf32 would round these inputs to 1.
  problem.x.fill(1 + 0x1p-12);
  EXPECT_OK(cudnnSetConvolutionMathType(problem.convolution, CUDNN_FMA_MATH));
  problem.check_legacy(1, 0, true);
  problem.check_backend(1, 0, CUDNN_HEUR_MODE_FALLBACK);
}

inline void check_engines() {
  ConvolutionCase problem(kForward, CUDNN_DATA_FLOAT, kSmallGeometry);
  Backend graph = build_graph({problem.build_operation(build_tensor(problem.y, 'y')).descriptor});
  int64_t count = 0;
  EXPECT_ERROR(
      cudnnBackendGetAttribute(graph.descriptor, CUDNN_ATTR_OPERATIONGRAPH_ENGINE_GLOBAL_COUNT,
                               CUDNN_TYPE_INT64, 1, nullptr, &count),
      NOT_INITIALIZED, "before cudnnBackendFinalize");
  graph.finalize();
  EXPECT_EQ(graph.get_integer(CUDNN_ATTR_OPERATIONGRAPH_ENGINE_GLOBAL_COUNT), 2);
  const std::vector<Backend> configs = query_engine_configs(graph, CUDNN_HEUR_MODE_B);
  EXPECT_EQ(configs.size(), 2);
  for (size_t index = 0; index < configs.size(); ++index) {
    const auto engines = configs[index].get_descriptors(CUDNN_ATTR_ENGINECFG_ENGINE,
                                                        CUDNN_BACKEND_ENGINE_DESCRIPTOR);
    EXPECT_EQ(engines.at(0).get_integer(CUDNN_ATTR_ENGINE_GLOBAL_INDEX), index);
    EXPECT_EQ(engines[0]
                  .get_descriptors(CUDNN_ATTR_ENGINE_KNOB_INFO, CUDNN_BACKEND_KNOB_INFO_DESCRIPTOR)
                  .size(),
              0);
    cudnnBackendNumericalNote_t notes[2] = {CUDNN_NUMERICAL_NOTE_FFT};
    EXPECT_OK(cudnnBackendGetAttribute(engines[0].descriptor, CUDNN_ATTR_ENGINE_NUMERICAL_NOTE,
                                       CUDNN_TYPE_NUMERICAL_NOTE, 2, &count, notes));
    EXPECT_EQ(count, index == 0 ? 1 : 0);
    if (index == 0) EXPECT_EQ(notes[0], CUDNN_NUMERICAL_NOTE_TENSOR_CORE);
  }
  Backend engine(CUDNN_BACKEND_ENGINE_DESCRIPTOR);
  engine.set_descriptor(CUDNN_ATTR_ENGINE_OPERATION_GRAPH, graph);
  engine.set_value(CUDNN_ATTR_ENGINE_GLOBAL_INDEX, CUDNN_TYPE_INT64, int64_t{2});
  EXPECT_ERROR(cudnnBackendFinalize(engine.descriptor), BAD_PARAM, "INDEX is 2; expected 0 to 1");
  EXPECT_EQ(execute_config(configs.at(0), {'x', 'y'}, {problem.x.data, problem.y.data}),
            CUDNN_STATUS_BAD_PARAM);
  EXPECT_ERROR(cudnnBackendExecute(handle, graph.descriptor, graph.descriptor), BAD_PARAM,
               "expected a CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR");
}

inline void check_unsupported_graphs() {
  cudnnBackendDescriptor_t matmul = nullptr;
  EXPECT_ERROR(cudnnBackendCreateDescriptor(CUDNN_BACKEND_OPERATION_MATMUL_DESCRIPTOR, &matmul),
               NOT_SUPPORTED, "CUDNN_BACKEND_OPERATION_MATMUL_DESCRIPTOR");
  const Backend tensor(CUDNN_BACKEND_TENSOR_DESCRIPTOR);
  const int64_t four = 4;
  const auto set_attribute = [&](cudnnBackendAttributeName_t name,
                                 cudnnBackendAttributeType_t type) {
    return cudnnBackendSetAttribute(tensor.descriptor, name, type, 1, &four);
  };
  EXPECT_ERROR(set_attribute(CUDNN_ATTR_TENSOR_VECTOR_COUNT, CUDNN_TYPE_INT64), NOT_SUPPORTED,
               "CUDNN_ATTR_TENSOR_VECTOR_COUNT is 4");
  EXPECT_ERROR(set_attribute(CUDNN_ATTR_TENSOR_RAGGED_OFFSET_DESC, CUDNN_TYPE_BACKEND_DESCRIPTOR),
               NOT_SUPPORTED, "CUDNN_ATTR_TENSOR_RAGGED_OFFSET_DESC");
  EXPECT_ERROR(set_attribute(CUDNN_ATTR_TENSOR_UNIQUE_ID, CUDNN_TYPE_DOUBLE), BAD_PARAM,
               "attributeType is 5");
  EXPECT_ERROR(set_attribute(CUDNN_ATTR_ENGINE_GLOBAL_INDEX, CUDNN_TYPE_INT64), BAD_PARAM,
               "not an attribute of CUDNN_BACKEND_TENSOR_DESCRIPTOR");
  EXPECT_ERROR(cudnnBackendFinalize(tensor.descriptor), BAD_PARAM, "has not been set");

  Backend pointwise(CUDNN_BACKEND_POINTWISE_DESCRIPTOR);
  pointwise.set_value(CUDNN_ATTR_POINTWISE_MATH_PREC, CUDNN_TYPE_DATA_TYPE, CUDNN_DATA_FLOAT);
  pointwise.set_value(CUDNN_ATTR_POINTWISE_MODE, CUDNN_TYPE_POINTWISE_MODE,
                      CUDNN_POINTWISE_TANH_FWD);
  EXPECT_ERROR(cudnnBackendFinalize(pointwise.descriptor), NOT_SUPPORTED,
               "CUDNN_POINTWISE_TANH_FWD");
  pointwise.set_value(CUDNN_ATTR_POINTWISE_MODE, CUDNN_TYPE_POINTWISE_MODE,
                      CUDNN_POINTWISE_RELU_FWD);
  pointwise.set_value(CUDNN_ATTR_POINTWISE_RELU_UPPER_CLIP, CUDNN_TYPE_DOUBLE, 6.0);
  EXPECT_ERROR(cudnnBackendFinalize(pointwise.descriptor), NOT_SUPPORTED, "upper clip 6");

  const ConvolutionCase problem(kForward, CUDNN_DATA_FLOAT, kSmallGeometry);
  const Backend product = build_tensor(problem.y, 'C', true),
                rectified = build_tensor(problem.y, 'R', true);
  const Backend z = build_tensor(problem.y, 'z'), convolution = problem.build_operation(product);
  const Backend relu = build_pointwise(CUDNN_POINTWISE_RELU_FWD, product, nullptr, rectified);
  const Backend add =
      build_pointwise(CUDNN_POINTWISE_ADD, rectified, &z, build_tensor(problem.y, 'y'));
  const auto finalize_graph = [](const std::vector<cudnnBackendDescriptor_t>& operations) {
    return cudnnBackendFinalize(build_graph(operations).descriptor);
  };
  EXPECT_ERROR(finalize_graph({convolution.descriptor, relu.descriptor, add.descriptor}),
               NOT_SUPPORTED, "after an activation");
  EXPECT_ERROR(finalize_graph({convolution.descriptor, add.descriptor}), NOT_SUPPORTED,
               "only a chain");
  EXPECT_ERROR(finalize_graph({convolution.descriptor}), NOT_SUPPORTED, "tensor 67 is virtual");
  EXPECT_ERROR(finalize_graph({relu.descriptor}), NOT_SUPPORTED, "0 convolutions");
}

inline void check_batch_norm_arguments() {
  const TestTensor x(CUDNN_DATA_HALF, {2, 4, 3, 3}), scale(CUDNN_DATA_FLOAT, {1, 4, 1, 1});
  const float one = 1;
  const auto run_training = [&](const TestTensor& y, const TestTensor& vector, double epsilon,
                                void* saved_mean, cudnnBatchNormOps_t operations = {},
                                cudnnActivationMode_t activation = CUDNN_ACTIVATION_RELU) {
    return cudnnBatchNormalizationForwardTrainingEx(
        handle, CUDNN_BATCHNORM_SPATIAL, operations, &one, &one, x.descriptor, x.data, nullptr,
        nullptr, y.descriptor, y.data, vector.descriptor, vector.data, vector.data, 1, nullptr,
        nullptr, epsilon, saved_mean, nullptr, create_activation(activation), nullptr, 0, nullptr,
        0);
  };
  EXPECT_ERROR(run_training(scale, scale, 0, nullptr), BAD_PARAM,
               "yDesc has type f32; expected f16");
  EXPECT_ERROR(run_training(x, TestTensor(CUDNN_DATA_FLOAT, {1, 3, 1, 1}), 0, nullptr), BAD_PARAM,
               "(1, 3, 1, 1); expected (1, 4, 1, 1)");
  EXPECT_ERROR(run_training(x, scale, -1, nullptr), BAD_PARAM, "epsilon is -1");
  EXPECT_ERROR(run_training(x, scale, 0, scale.data), BAD_PARAM, "only one of the saved");
  EXPECT_ERROR(run_training(x, scale, 0, nullptr, CUDNN_BATCHNORM_OPS_BN_ACTIVATION), NOT_SUPPORTED,
               "beta is 1");
  EXPECT_ERROR(
      run_training(x, scale, 0, nullptr, CUDNN_BATCHNORM_OPS_BN_ACTIVATION, CUDNN_ACTIVATION_TANH),
      NOT_SUPPORTED, "CUDNN_ACTIVATION_TANH");
  const TestTensor addend(CUDNN_DATA_HALF, {1, 2, 1, 1});
  EXPECT_ERROR(
      cudnnAddTensor(handle, &one, addend.descriptor, addend.data, &one, x.descriptor, x.data),
      BAD_PARAM, "(1, 2, 1, 1); expected (1, 4, 1, 1)");
  EXPECT_ERROR(cudnnAddTensor(handle, &one, x.descriptor, static_cast<char*>(x.data) + 1, &one,
                              x.descriptor, x.data),
               BAD_PARAM, "not aligned");
}

inline void check_contracts() {
  check_library_calls();
  check_descriptors();
  check_legacy_convolution();
  check_engines();
  check_unsupported_graphs();
  check_batch_norm_arguments();
}

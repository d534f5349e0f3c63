// The legacy API's queries of convolution algorithms and their workspace. Each direction has one
// candidate, the implicit GEMM.
#include <algorithm>
#include <memory>

#include "platforms/runtime/cudnn/convolution.h"
#include "platforms/runtime/cudnn/device_memory.h"

extern "C" {
int cudaEventCreate(void** event);
int cudaEventDestroy(void* event);
int cudaEventRecord(void* event, gputlm::kernels::Stream stream);
int cudaEventSynchronize(void* event);
int cudaEventElapsedTime(float* milliseconds, void* start, void* end);
}

namespace gputlm::cudnn {

/// cudnnConvolutionFwdAlgoPerf_t, and the identical structs of the backward directions.
struct AlgorithmResult {
  int algorithm;
  Status status;
  float milliseconds;
  std::size_t workspace_size;
  int is_deterministic;
  MathType math_type;
  int reserved[3];
};

namespace {

/// Where an algorithm query stores its answer.
struct AlgorithmList {
  int capacity;
  int* count;
  AlgorithmResult* results;
};

void validate_list(const AlgorithmList& list) {
  require_valid(list.capacity >= 1, "requestedAlgoCount is {}; expected at least 1", list.capacity);
  require_pointer(list.count, "returnedAlgoCount");
  require_pointer(list.results, "perfResults");
}

void write_list(const AlgorithmList& list, const LegacyConvolution& arguments, float milliseconds,
                std::size_t workspace_size) {
  *list.count = 1;
  *list.results = {kImplicitGemmAlgorithm,
                   Status::kSuccess,
                   milliseconds,
                   workspace_size,
                   1,
                   arguments.descriptor->math_type,
                   {}};
}

using Event = std::unique_ptr<void, int (*)(void*)>;

Event record_event(kernels::Stream stream) {
  void* handle = nullptr;
  kernels::check_cuda_status(cudaEventCreate(&handle), "cudaEventCreate");
  Event event(handle, cudaEventDestroy);
  kernels::check_cuda_status(cudaEventRecord(handle, stream), "cudaEventRecord");
  return event;
}

/// Runs `convolution` twice, because the first run loads the kernels, and times the second.
float measure_milliseconds(const gemm::Convolution& convolution, kernels::Workspace workspace,
                           kernels::Stream stream) {
  run_convolution(convolution, workspace, stream);
  const Event start = record_event(stream);
  run_convolution(convolution, workspace, stream);
  const Event end = record_event(stream);
  kernels::check_cuda_status(cudaEventSynchronize(end.get()), "cudaEventSynchronize");
  float milliseconds = 0;
  kernels::check_cuda_status(cudaEventElapsedTime(&milliseconds, start.get(), end.get()),
                             "cudaEventElapsedTime");
  return milliseconds;
}

Status query_max_algorithm_count(const char* function_name, const Handle* handle, int* count) {
  return run_api_call(function_name, [&] {
    require_pointer(handle, "handle");
    *require_pointer(count, "count") = 1;
  });
}

Status query_workspace_size(const char* function_name, const Handle* handle,
                            const LegacyConvolution& arguments, int algorithm, std::size_t* size) {
  return run_api_call(function_name, [&] {
    require_pointer(handle, "handle");
    validate_algorithm(arguments.direction, algorithm);
    *require_pointer(size, "sizeInBytes") = get_workspace_size(make_convolution(arguments));
  });
}

Status query_algorithms(const char* function_name, const Handle* handle,
                        const LegacyConvolution& arguments, const AlgorithmList& list) {
  return run_api_call(function_name, [&] {
    constexpr float kNotMeasured = -1;
    require_pointer(handle, "handle");
    validate_list(list);
    write_list(list, arguments, kNotMeasured, get_workspace_size(make_convolution(arguments)));
  });
}

void measure_algorithms(const Handle* handle, const LegacyConvolution& arguments, const void* input,
                        const void* filter, const void* output, kernels::Workspace workspace,
                        const AlgorithmList& list) {
  validate_list(list);
  gemm::Convolution convolution = make_convolution(arguments);
  set_data_pointers(convolution, input, filter, output);
  write_list(list, arguments, measure_milliseconds(convolution, workspace, get_stream(handle)),
             std::min(workspace.size, get_workspace_size(convolution)));
}

Status measure_with_temporary_tensors(const char* function_name, const Handle* handle,
                                      const LegacyConvolution& arguments,
                                      const AlgorithmList& list) {
  return run_api_call(function_name, [&] {
    const kernels::Stream stream = get_stream(handle);
    const std::int64_t workspace_size = get_workspace_size(make_convolution(arguments));
    const StreamAllocation input(get_span_size(*arguments.input), stream);
    const StreamAllocation filter(get_span_size(*arguments.filter), stream);
    const StreamAllocation output(get_span_size(*arguments.output), stream);
    const StreamAllocation workspace(workspace_size, stream);
    measure_algorithms(handle, arguments, input.get_data(), filter.get_data(), output.get_data(),
                       {workspace.get_data(), workspace_size}, list);
  });
}

}  // namespace

GPUTLM_LIBRARY_API Status cudnnGetConvolutionForwardAlgorithmMaxCount(const Handle* handle,
                                                                      int* count) {
  return query_max_algorithm_count(__func__, handle, count);
}

GPUTLM_LIBRARY_API Status cudnnGetConvolutionForwardWorkspaceSize(
    const Handle* handle, const TensorDescriptor* x_descriptor,
    const FilterDescriptor* w_descriptor, const ConvolutionDescriptor* descriptor,
    const TensorDescriptor* y_descriptor, int algorithm, std::size_t* size) {
  return query_workspace_size(
      __func__, handle, {Direction::kForward, x_descriptor, w_descriptor, y_descriptor, descriptor},
      algorithm, size);
}

GPUTLM_LIBRARY_API Status cudnnGetConvolutionForwardAlgorithm_v7(
    const Handle* handle, const TensorDescriptor* x_descriptor,
    const FilterDescriptor* w_descriptor, const ConvolutionDescriptor* descriptor,
    const TensorDescriptor* y_descriptor, int capacity, int* count, AlgorithmResult* results) {
  return query_algorithms(
      __func__, handle, {Direction::kForward, x_descriptor, w_descriptor, y_descriptor, descriptor},
      {capacity, count, results});
}

GPUTLM_LIBRARY_API Status cudnnFindConvolutionForwardAlgorithm(
    const Handle* handle, const TensorDescriptor* x_descriptor,
    const FilterDescriptor* w_descriptor, const ConvolutionDescriptor* descriptor,
    const TensorDescriptor* y_descriptor, int capacity, int* count, AlgorithmResult* results) {
  return measure_with_temporary_tensors(
      __func__, handle, {Direction::kForward, x_descriptor, w_descriptor, y_descriptor, descriptor},
      {capacity, count, results});
}

GPUTLM_LIBRARY_API Status cudnnFindConvolutionForwardAlgorithmEx(
    const Handle* handle, const TensorDescriptor* x_descriptor, const void* x,
    const FilterDescriptor* w_descriptor, const void* w, const ConvolutionDescriptor* descriptor,
    const TensorDescriptor* y_descriptor, void* y, int capacity, int* count,
    AlgorithmResult* results, void* workspace, std::size_t workspace_size) {
  return run_api_call(__func__, [&] {
    measure_algorithms(
        handle, {Direction::kForward, x_descriptor, w_descriptor, y_descriptor, descriptor}, x, w,
        y, align_workspace(workspace, workspace_size), {capacity, count, results});
  });
}

GPUTLM_LIBRARY_API Status cudnnGetConvolutionBackwardDataAlgorithmMaxCount(const Handle* handle,
                                                                           int* count) {
  return query_max_algorithm_count(__func__, handle, count);
}

GPUTLM_LIBRARY_API Status cudnnGetConvolutionBackwardDataWorkspaceSize(
    const Handle* handle, const FilterDescriptor* w_descriptor,
    const TensorDescriptor* dy_descriptor, const ConvolutionDescriptor* descriptor,
    const TensorDescriptor* dx_descriptor, int algorithm, std::size_t* size) {
  return query_workspace_size(
      __func__, handle,
      {Direction::kBackwardData, dx_descriptor, w_descriptor, dy_descriptor, descriptor}, algorithm,
      size);
}

GPUTLM_LIBRARY_API Status cudnnGetConvolutionBackwardDataAlgorithm_v7(
    const Handle* handle, const FilterDescriptor* w_descriptor,
    const TensorDescriptor* dy_descriptor, const ConvolutionDescriptor* descriptor,
    const TensorDescriptor* dx_descriptor, int capacity, int* count, AlgorithmResult* results) {
  return query_algorithms(
      __func__, handle,
      {Direction::kBackwardData, dx_descriptor, w_descriptor, dy_descriptor, descriptor},
      {capacity, count, results});
}

GPUTLM_LIBRARY_API Status cudnnFindConvolutionBackwardDataAlgorithm(
    const Handle* handle, const FilterDescriptor* w_descriptor,
    const TensorDescriptor* dy_descriptor, const ConvolutionDescriptor* descriptor,
    const TensorDescriptor* dx_descriptor, int capacity, int* count, AlgorithmResult* results) {
  return measure_with_temporary_tensors(
      __func__, handle,
      {Direction::kBackwardData, dx_descriptor, w_descriptor, dy_descriptor, descriptor},
      {capacity, count, results});
}

GPUTLM_LIBRARY_API Status cudnnFindConvolutionBackwardDataAlgorithmEx(
    const Handle* handle, const FilterDescriptor* w_descriptor, const void* w,
    const TensorDescriptor* dy_descriptor, const void* dy, const ConvolutionDescriptor* descriptor,
    const TensorDescriptor* dx_descriptor, void* dx, int capacity, int* count,
    AlgorithmResult* results, void* workspace, std::size_t workspace_size) {
  return run_api_call(__func__, [&] {
    measure_algorithms(
        handle, {Direction::kBackwardData, dx_descriptor, w_descriptor, dy_descriptor, descriptor},
        dx, w, dy, align_workspace(workspace, workspace_size), {capacity, count, results});
  });
}

GPUTLM_LIBRARY_API Status cudnnGetConvolutionBackwardFilterAlgorithmMaxCount(const Handle* handle,
                                                                             int* count) {
  return query_max_algorithm_count(__func__, handle, count);
}

GPUTLM_LIBRARY_API Status cudnnGetConvolutionBackwardFilterWorkspaceSize(
    const Handle* handle, const TensorDescriptor* x_descriptor,
    const TensorDescriptor* dy_descriptor, const ConvolutionDescriptor* descriptor,
    const FilterDescriptor* dw_descriptor, int algorithm, std::size_t* size) {
  return query_workspace_size(
      __func__, handle,
      {Direction::kBackwardFilter, x_descriptor, dw_descriptor, dy_descriptor, descriptor},
      algorithm, size);
}

GPUTLM_LIBRARY_API Status cudnnGetConvolutionBackwardFilterAlgorithm_v7(
    const Handle* handle, const TensorDescriptor* x_descriptor,
    const TensorDescriptor* dy_descriptor, const ConvolutionDescriptor* descriptor,
    const FilterDescriptor* dw_descriptor, int capacity, int* count, AlgorithmResult* results) {
  return query_algorithms(
      __func__, handle,
      {Direction::kBackwardFilter, x_descriptor, dw_descriptor, dy_descriptor, descriptor},
      {capacity, count, results});
}

GPUTLM_LIBRARY_API Status cudnnFindConvolutionBackwardFilterAlgorithm(
    const Handle* handle, const TensorDescriptor* x_descriptor,
    const TensorDescriptor* dy_descriptor, const ConvolutionDescriptor* descriptor,
    const FilterDescriptor* dw_descriptor, int capacity, int* count, AlgorithmResult* results) {
  return measure_with_temporary_tensors(
      __func__, handle,
      {Direction::kBackwardFilter, x_descriptor, dw_descriptor, dy_descriptor, descriptor},
      {capacity, count, results});
}

GPUTLM_LIBRARY_API Status cudnnFindConvolutionBackwardFilterAlgorithmEx(
    const Handle* handle, const TensorDescriptor* x_descriptor, const void* x,
    const TensorDescriptor* dy_descriptor, const void* dy, const ConvolutionDescriptor* descriptor,
    const FilterDescriptor* dw_descriptor, void* dw, int capacity, int* count,
    AlgorithmResult* results, void* workspace, std::size_t workspace_size) {
  return run_api_call(__func__, [&] {
    measure_algorithms(
        handle,
        {Direction::kBackwardFilter, x_descriptor, dw_descriptor, dy_descriptor, descriptor}, x, dw,
        dy, align_workspace(workspace, workspace_size), {capacity, count, results});
  });
}

}  // namespace gputlm::cudnn

// The entry points that create, set and read tensor, filter, convolution and activation
// descriptors.
#include <algorithm>
#include <initializer_list>

#include "platforms/runtime/cudnn/convolution.h"
#include "platforms/runtime/cudnn/descriptors.h"

namespace gputlm::cudnn {
namespace {

Dimensions read_dimensions(const int* values, int count, const char* name,
                           int max_count = kMaxTensorRank) {
  require_valid(count >= 1 && count <= max_count, "the length of {} is {}; expected 1 to {}", name,
                count, max_count);
  require_pointer(values, name);
  return Dimensions(values, values + count);
}

void write_dimensions(const Dimensions& values, int requested_count, int* destination) {
  require_valid(requested_count >= 0, "the requested number of dimensions is {}", requested_count);
  if (destination == nullptr) return;
  std::copy_n(values.begin(), std::min<std::size_t>(requested_count, values.size()), destination);
}

/// For the calls that return each dimension through its own pointer.
void scatter_dimensions(const Dimensions& values, std::initializer_list<int*> destinations) {
  require_valid(values.size() == destinations.size(),
                "the descriptor has {} dimensions; this call expects {}", values.size(),
                destinations.size());
  auto value = values.begin();
  for (int* destination : destinations) write_optional(destination, *value++);
}

TensorFormat decode_format(int format) {
  return decode_enumerator(format, TensorFormat::kNchwVectorized, "format");
}

void set_packed_tensor(TensorDescriptor* tensor, int format, int type, const Dimensions& extents) {
  const TensorDescriptor result =
      make_packed_tensor(decode_data_type(type), extents, decode_format(format));
  require_supported(result.strides[0] <= INT32_MAX, "the strides {} exceed 32 bits",
                    format_dimensions(result.strides));
  *require_pointer(tensor, "tensorDesc") = result;
}

void set_filter(FilterDescriptor* filter, int type, int format, const Dimensions& extents) {
  set_packed_tensor(require_pointer(filter, "filterDesc"), format, type, extents);
  filter->format = decode_format(format);
}

void set_convolution(ConvolutionDescriptor* convolution, const Dimensions& padding,
                     const Dimensions& stride, const Dimensions& dilation, int mode, int type) {
  ConvolutionDescriptor result = *require_pointer(convolution, "convDesc");
  result.pre_padding = padding;
  result.post_padding = padding;
  result.stride = stride;
  result.dilation = dilation;
  result.mode = decode_enumerator(mode, ConvolutionMode::kCrossCorrelation, "mode");
  result.compute_type = decode_data_type(type);
  validate_geometry(result);
  *convolution = result;
}

Dimensions query_output_extents(const ConvolutionDescriptor* convolution,
                                const TensorDescriptor* input, const FilterDescriptor* filter) {
  return compute_output_extents(require_tensor(input, "inputTensorDesc"),
                                require_tensor(filter, "filterDesc"),
                                require_convolution(convolution));
}

}  // namespace

GPUTLM_LIBRARY_API Status cudnnCreateTensorDescriptor(TensorDescriptor** tensor) {
  return create_object(__func__, tensor);
}

GPUTLM_LIBRARY_API Status cudnnDestroyTensorDescriptor(TensorDescriptor* tensor) {
  return destroy_object(tensor);
}

GPUTLM_LIBRARY_API Status cudnnSetTensor4dDescriptor(TensorDescriptor* tensor, int format, int type,
                                                     int n, int c, int h, int w) {
  return run_api_call(__func__, [&] { set_packed_tensor(tensor, format, type, {n, c, h, w}); });
}

GPUTLM_LIBRARY_API Status cudnnSetTensor4dDescriptorEx(TensorDescriptor* tensor, int type, int n,
                                                       int c, int h, int w, int n_stride,
                                                       int c_stride, int h_stride, int w_stride) {
  return run_api_call(__func__, [&] {
    *require_pointer(tensor, "tensorDesc") = make_strided_tensor(
        decode_data_type(type), {n, c, h, w}, {n_stride, c_stride, h_stride, w_stride});
  });
}

GPUTLM_LIBRARY_API Status cudnnSetTensorNdDescriptor(TensorDescriptor* tensor, int type, int rank,
                                                     const int* extents, const int* strides) {
  return run_api_call(__func__, [&] {
    *require_pointer(tensor, "tensorDesc") =
        make_strided_tensor(decode_data_type(type), read_dimensions(extents, rank, "dimA"),
                            read_dimensions(strides, rank, "strideA"));
  });
}

GPUTLM_LIBRARY_API Status cudnnSetTensorNdDescriptorEx(TensorDescriptor* tensor, int format,
                                                       int type, int rank, const int* extents) {
  return run_api_call(__func__, [&] {
    set_packed_tensor(tensor, format, type, read_dimensions(extents, rank, "dimA"));
  });
}

GPUTLM_LIBRARY_API Status cudnnGetTensor4dDescriptor(const TensorDescriptor* tensor, int* type,
                                                     int* n, int* c, int* h, int* w, int* n_stride,
                                                     int* c_stride, int* h_stride, int* w_stride) {
  return run_api_call(__func__, [&] {
    write_optional(type, encode_data_type(require_tensor(tensor, "tensorDesc").type));
    scatter_dimensions(tensor->extents, {n, c, h, w});
    scatter_dimensions(tensor->strides, {n_stride, c_stride, h_stride, w_stride});
  });
}

GPUTLM_LIBRARY_API Status cudnnGetTensorNdDescriptor(const TensorDescriptor* tensor,
                                                     int requested_rank, int* type, int* rank,
                                                     int* extents, int* strides) {
  return run_api_call(__func__, [&] {
    write_optional(type, encode_data_type(require_pointer(tensor, "tensorDesc")->type));
    write_optional(rank, tensor->extents.size());
    write_dimensions(tensor->extents, requested_rank, extents);
    write_dimensions(tensor->strides, requested_rank, strides);
  });
}

GPUTLM_LIBRARY_API Status cudnnGetTensorSizeInBytes(const TensorDescriptor* tensor,
                                                    std::size_t* size) {
  return run_api_call(__func__, [&] {
    *require_pointer(size, "size") = get_span_size(require_tensor(tensor, "tensorDesc"));
  });
}

GPUTLM_LIBRARY_API Status cudnnCreateFilterDescriptor(FilterDescriptor** filter) {
  return create_object(__func__, filter);
}

GPUTLM_LIBRARY_API Status cudnnDestroyFilterDescriptor(FilterDescriptor* filter) {
  return destroy_object(filter);
}

GPUTLM_LIBRARY_API Status cudnnSetFilter4dDescriptor(FilterDescriptor* filter, int type, int format,
                                                     int k, int c, int h, int w) {
  return run_api_call(__func__, [&] { set_filter(filter, type, format, {k, c, h, w}); });
}

GPUTLM_LIBRARY_API Status cudnnSetFilterNdDescriptor(FilterDescriptor* filter, int type, int format,
                                                     int rank, const int* extents) {
  return run_api_call(__func__, [&] {
    set_filter(filter, type, format, read_dimensions(extents, rank, "filterDimA"));
  });
}

GPUTLM_LIBRARY_API Status cudnnGetFilter4dDescriptor(const FilterDescriptor* filter, int* type,
                                                     int* format, int* k, int* c, int* h, int* w) {
  return run_api_call(__func__, [&] {
    write_optional(type, encode_data_type(require_tensor(filter, "filterDesc").type));
    write_optional(format, filter->format);
    scatter_dimensions(filter->extents, {k, c, h, w});
  });
}

GPUTLM_LIBRARY_API Status cudnnGetFilterNdDescriptor(const FilterDescriptor* filter,
                                                     int requested_rank, int* type, int* format,
                                                     int* rank, int* extents) {
  return run_api_call(__func__, [&] {
    write_optional(type, encode_data_type(require_pointer(filter, "filterDesc")->type));
    write_optional(format, filter->format);
    write_optional(rank, filter->extents.size());
    write_dimensions(filter->extents, requested_rank, extents);
  });
}

GPUTLM_LIBRARY_API Status cudnnGetFilterSizeInBytes(const FilterDescriptor* filter,
                                                    std::size_t* size) {
  return run_api_call(__func__, [&] {
    *require_pointer(size, "size") = get_span_size(require_tensor(filter, "filterDesc"));
  });
}

GPUTLM_LIBRARY_API Status cudnnCreateConvolutionDescriptor(ConvolutionDescriptor** convolution) {
  return create_object(__func__, convolution);
}

GPUTLM_LIBRARY_API Status cudnnDestroyConvolutionDescriptor(ConvolutionDescriptor* convolution) {
  return destroy_object(convolution);
}

GPUTLM_LIBRARY_API Status cudnnSetConvolution2dDescriptor(ConvolutionDescriptor* convolution,
                                                          int padding_h, int padding_w,
                                                          int stride_h, int stride_w,
                                                          int dilation_h, int dilation_w, int mode,
                                                          int compute_type) {
  return run_api_call(__func__, [&] {
    set_convolution(convolution, {padding_h, padding_w}, {stride_h, stride_w},
                    {dilation_h, dilation_w}, mode, compute_type);
  });
}

GPUTLM_LIBRARY_API Status cudnnSetConvolutionNdDescriptor(ConvolutionDescriptor* convolution,
                                                          int spatial_rank, const int* padding,
                                                          const int* stride, const int* dilation,
                                                          int mode, int compute_type) {
  return run_api_call(__func__, [&] {
    constexpr int kMaxCount = kMaxTensorRank - 2;
    set_convolution(convolution, read_dimensions(padding, spatial_rank, "padA", kMaxCount),
                    read_dimensions(stride, spatial_rank, "filterStrideA", kMaxCount),
                    read_dimensions(dilation, spatial_rank, "dilationA", kMaxCount), mode,
                    compute_type);
  });
}

GPUTLM_LIBRARY_API Status cudnnGetConvolution2dDescriptor(const ConvolutionDescriptor* convolution,
                                                          int* padding_h, int* padding_w,
                                                          int* stride_h, int* stride_w,
                                                          int* dilation_h, int* dilation_w,
                                                          int* mode, int* compute_type) {
  return run_api_call(__func__, [&] {
    scatter_dimensions(require_convolution(convolution).pre_padding, {padding_h, padding_w});
    scatter_dimensions(convolution->stride, {stride_h, stride_w});
    scatter_dimensions(convolution->dilation, {dilation_h, dilation_w});
    write_optional(mode, convolution->mode);
    write_optional(compute_type, encode_data_type(convolution->compute_type));
  });
}

GPUTLM_LIBRARY_API Status cudnnGetConvolutionNdDescriptor(const ConvolutionDescriptor* convolution,
                                                          int requested_rank, int* spatial_rank,
                                                          int* padding, int* stride, int* dilation,
                                                          int* mode, int* compute_type) {
  return run_api_call(__func__, [&] {
    write_optional(spatial_rank, require_pointer(convolution, "convDesc")->stride.size());
    write_dimensions(convolution->pre_padding, requested_rank, padding);
    write_dimensions(convolution->stride, requested_rank, stride);
    write_dimensions(convolution->dilation, requested_rank, dilation);
    write_optional(mode, convolution->mode);
    write_optional(compute_type, encode_data_type(convolution->compute_type));
  });
}

GPUTLM_LIBRARY_API Status cudnnSetConvolutionMathType(ConvolutionDescriptor* convolution,
                                                      int math_type) {
  return run_api_call(__func__, [&] {
    require_pointer(convolution, "convDesc")->math_type =
        decode_enumerator(math_type, MathType::kFma, "mathType");
  });
}

GPUTLM_LIBRARY_API Status cudnnGetConvolutionMathType(const ConvolutionDescriptor* convolution,
                                                      MathType* math_type) {
  return run_api_call(__func__, [&] {
    *require_pointer(math_type, "mathType") = require_pointer(convolution, "convDesc")->math_type;
  });
}

GPUTLM_LIBRARY_API Status cudnnSetConvolutionGroupCount(ConvolutionDescriptor* convolution,
                                                        int group_count) {
  return run_api_call(__func__, [&] {
    require_valid(group_count >= 1, "groupCount is {}; expected at least 1", group_count);
    require_pointer(convolution, "convDesc")->group_count = group_count;
  });
}

GPUTLM_LIBRARY_API Status cudnnGetConvolutionGroupCount(const ConvolutionDescriptor* convolution,
                                                        int* group_count) {
  return run_api_call(__func__, [&] {
    *require_pointer(group_count, "groupCount") =
        require_pointer(convolution, "convDesc")->group_count;
  });
}

GPUTLM_LIBRARY_API Status cudnnGetConvolution2dForwardOutputDim(
    const ConvolutionDescriptor* convolution, const TensorDescriptor* input,
    const FilterDescriptor* filter, int* n, int* c, int* h, int* w) {
  return run_api_call(__func__, [&] {
    scatter_dimensions(query_output_extents(convolution, input, filter), {n, c, h, w});
  });
}

GPUTLM_LIBRARY_API Status cudnnGetConvolutionNdForwardOutputDim(
    const ConvolutionDescriptor* convolution, const TensorDescriptor* input,
    const FilterDescriptor* filter, int rank, int* extents) {
  return run_api_call(__func__, [&] {
    const Dimensions result = query_output_extents(convolution, input, filter);
    require_valid(rank == static_cast<int>(result.size()), "nbDims is {}; expected {}", rank,
                  result.size());
    write_dimensions(result, rank, require_pointer(extents, "tensorOuputDimA"));
  });
}

GPUTLM_LIBRARY_API Status cudnnCreateActivationDescriptor(ActivationDescriptor** activation) {
  return create_object(__func__, activation);
}

GPUTLM_LIBRARY_API Status cudnnDestroyActivationDescriptor(ActivationDescriptor* activation) {
  return destroy_object(activation);
}

GPUTLM_LIBRARY_API Status cudnnSetActivationDescriptor(ActivationDescriptor* activation, int mode,
                                                       int nan_propagation, double coefficient) {
  return run_api_call(__func__, [&] {
    *require_pointer(activation, "activationDesc") = {
        decode_enumerator(mode, ActivationMode::kSwish, "mode"),
        decode_enumerator(nan_propagation, true, "reluNanOpt"), coefficient};
  });
}

GPUTLM_LIBRARY_API Status cudnnGetActivationDescriptor(const ActivationDescriptor* activation,
                                                       int* mode, int* nan_propagation,
                                                       double* coefficient) {
  return run_api_call(__func__, [&] {
    write_optional(mode, require_pointer(activation, "activationDesc")->mode);
    write_optional(nan_propagation, activation->propagates_nan);
    write_optional(coefficient, activation->coefficient);
  });
}

}  // namespace gputlm::cudnn

#include "platforms/runtime/cudnn/backend_attributes.h"

#include <algorithm>
#include <iterator>

#include "platforms/runtime/cudnn/api_call.h"

namespace gputlm::cudnn {
namespace {

using Access = AttributeSpecification::Access;
using Element = ElementType;
using Owner = DescriptorType;

constexpr const char* kDescriptorTypeNames[] = {"POINTWISE",
                                                "CONVOLUTION",
                                                "ENGINE",
                                                "ENGINECFG",
                                                "ENGINEHEUR",
                                                "EXECUTION_PLAN",
                                                "INTERMEDIATE_INFO",
                                                "KNOB_CHOICE",
                                                "KNOB_INFO",
                                                "LAYOUT_INFO",
                                                "OPERATION_CONVOLUTION_FORWARD",
                                                "OPERATION_CONVOLUTION_BACKWARD_FILTER",
                                                "OPERATION_CONVOLUTION_BACKWARD_DATA",
                                                "OPERATION_POINTWISE",
                                                "OPERATION_GEN_STATS",
                                                "OPERATIONGRAPH",
                                                "VARIANT_PACK",
                                                "TENSOR",
                                                "MATMUL",
                                                "OPERATION_MATMUL",
                                                "OPERATION_BN_FINALIZE_STATISTICS",
                                                "REDUCTION",
                                                "OPERATION_REDUCTION",
                                                "OPERATION_BN_BWD_WEIGHTS",
                                                "RESAMPLE",
                                                "OPERATION_RESAMPLE_FWD",
                                                "OPERATION_RESAMPLE_BWD",
                                                "OPERATION_CONCAT",
                                                "OPERATION_SIGNAL",
                                                "OPERATION_NORM_FORWARD",
                                                "OPERATION_NORM_BACKWARD",
                                                "OPERATION_RESHAPE",
                                                "RNG",
                                                "OPERATION_RNG",
                                                "KERNEL_CACHE",
                                                "OPERATION_PAGED_CACHE_LOAD",
                                                "OPERATION_BLOCK_SCALE_QUANTIZE",
                                                "OPERATION_BLOCK_SCALE_DEQUANTIZE",
                                                "DEVICEPROP",
                                                "OPERATION_EXPAND_BAND_MATRIX",
                                                "OPERATION_CONTRACT_BAND_MATRIX",
                                                "OPERATION_SDPA_FWD",
                                                "OPERATION_MOE_GROUPED_MATMUL",
                                                "OPERATION_SDPA_BWD"};

constexpr AttributeSpecification kSpecifications[] = {
    {Owner::kPointwise, 0, "POINTWISE_MODE", Element::kPointwiseMode},
    {Owner::kPointwise, 1, "POINTWISE_MATH_PREC", Element::kDataType},
    {Owner::kPointwise, 2, "POINTWISE_NAN_PROPAGATION", Element::kNanPropagation},
    {Owner::kPointwise, 3, "POINTWISE_RELU_LOWER_CLIP", Element::kDouble},
    {Owner::kPointwise, 4, "POINTWISE_RELU_UPPER_CLIP", Element::kDouble},
    {Owner::kPointwise, 5, "POINTWISE_RELU_LOWER_CLIP_SLOPE", Element::kDouble},
    {Owner::kPointwise, 6, "POINTWISE_ELU_ALPHA", Element::kDouble, Access::kUnsupported},
    {Owner::kPointwise, 7, "POINTWISE_SOFTPLUS_BETA", Element::kDouble, Access::kUnsupported},
    {Owner::kPointwise, 8, "POINTWISE_SWISH_BETA", Element::kDouble, Access::kUnsupported},
    {Owner::kPointwise, 9, "POINTWISE_AXIS", Element::kInt64, Access::kUnsupported},
    {Owner::kConvolution, 100, "CONVOLUTION_COMP_TYPE", Element::kDataType},
    {Owner::kConvolution, 101, "CONVOLUTION_CONV_MODE", Element::kConvolutionMode},
    {Owner::kConvolution, 102, "CONVOLUTION_DILATIONS", Element::kInt64, Access::kList},
    {Owner::kConvolution, 103, "CONVOLUTION_FILTER_STRIDES", Element::kInt64, Access::kList},
    {Owner::kConvolution, 104, "CONVOLUTION_POST_PADDINGS", Element::kInt64, Access::kList},
    {Owner::kConvolution, 105, "CONVOLUTION_PRE_PADDINGS", Element::kInt64, Access::kList},
    {Owner::kConvolution, 106, "CONVOLUTION_SPATIAL_DIMS", Element::kInt64},
    {Owner::kHeuristics, 200, "ENGINEHEUR_MODE", Element::kHeuristicsMode},
    {Owner::kHeuristics, 201, "ENGINEHEUR_OPERATION_GRAPH", Element::kDescriptor},
    {Owner::kHeuristics, 202, "ENGINEHEUR_RESULTS", Element::kDescriptor, Access::kReadOnly},
    {Owner::kHeuristics, 203, "ENGINEHEUR_SM_COUNT_TARGET", Element::kInt32, Access::kSingle, 0},
    {Owner::kHeuristics, 204, "ENGINEHEUR_DEVICEPROP", Element::kDescriptor, Access::kUnsupported},
    {Owner::kEngineConfig, 300, "ENGINECFG_ENGINE", Element::kDescriptor},
    {Owner::kEngineConfig, 301, "ENGINECFG_INTERMEDIATE_INFO", Element::kDescriptor,
     Access::kReadOnly},
    {Owner::kEngineConfig, 302, "ENGINECFG_KNOB_CHOICES", Element::kDescriptor, Access::kEmptyList},
    {Owner::kEngineConfig, 303, "ENGINECFG_WORKSPACE_SIZE", Element::kInt64, Access::kReadOnly},
    {Owner::kEngineConfig, 304, "ENGINECFG_SHARED_MEMORY_USED", Element::kInt32,
     Access::kUnsupported},
    {Owner::kExecutionPlan, 400, "EXECUTION_PLAN_HANDLE", Element::kHandle},
    {Owner::kExecutionPlan, 401, "EXECUTION_PLAN_ENGINE_CONFIG", Element::kDescriptor},
    {Owner::kExecutionPlan, 402, "EXECUTION_PLAN_WORKSPACE_SIZE", Element::kInt64,
     Access::kReadOnly},
    {Owner::kExecutionPlan, 403, "EXECUTION_PLAN_COMPUTED_INTERMEDIATE_UIDS", Element::kInt64,
     Access::kReadOnly},
    {Owner::kExecutionPlan, 404, "EXECUTION_PLAN_RUN_ONLY_INTERMEDIATE_UIDS", Element::kInt64,
     Access::kReadOnly},
    {Owner::kExecutionPlan, 405, "EXECUTION_PLAN_JSON_REPRESENTATION", Element::kChar,
     Access::kUnsupported},
    {Owner::kExecutionPlan, 406, "EXECUTION_PLAN_KERNEL_CACHE", Element::kDescriptor,
     Access::kUnsupported},
    {Owner::kExecutionPlan, 407, "EXECUTION_PLAN_DEVICEPROP", Element::kDescriptor,
     Access::kUnsupported},
    {Owner::kKnobChoice, 600, "KNOB_CHOICE_KNOB_TYPE", Element::kInt32, Access::kUnsupported},
    {Owner::kKnobChoice, 601, "KNOB_CHOICE_KNOB_VALUE", Element::kInt64, Access::kUnsupported},
    {Owner::kForwardOperation, 700, "OPERATION_CONVOLUTION_FORWARD_ALPHA", Element::kDouble},
    {Owner::kForwardOperation, 701, "OPERATION_CONVOLUTION_FORWARD_BETA", Element::kDouble},
    {Owner::kForwardOperation, 702, "OPERATION_CONVOLUTION_FORWARD_CONV_DESC",
     Element::kDescriptor},
    {Owner::kForwardOperation, 703, "OPERATION_CONVOLUTION_FORWARD_W", Element::kDescriptor},
    {Owner::kForwardOperation, 704, "OPERATION_CONVOLUTION_FORWARD_X", Element::kDescriptor},
    {Owner::kForwardOperation, 705, "OPERATION_CONVOLUTION_FORWARD_Y", Element::kDescriptor},
    {Owner::kBackwardDataOperation, 706, "OPERATION_CONVOLUTION_BWD_DATA_ALPHA", Element::kDouble},
    {Owner::kBackwardDataOperation, 707, "OPERATION_CONVOLUTION_BWD_DATA_BETA", Element::kDouble},
    {Owner::kBackwardDataOperation, 708, "OPERATION_CONVOLUTION_BWD_DATA_CONV_DESC",
     Element::kDescriptor},
    {Owner::kBackwardDataOperation, 709, "OPERATION_CONVOLUTION_BWD_DATA_W", Element::kDescriptor},
    {Owner::kBackwardDataOperation, 710, "OPERATION_CONVOLUTION_BWD_DATA_DX", Element::kDescriptor},
    {Owner::kBackwardDataOperation, 711, "OPERATION_CONVOLUTION_BWD_DATA_DY", Element::kDescriptor},
    {Owner::kBackwardFilterOperation, 712, "OPERATION_CONVOLUTION_BWD_FILTER_ALPHA",
     Element::kDouble},
    {Owner::kBackwardFilterOperation, 713, "OPERATION_CONVOLUTION_BWD_FILTER_BETA",
     Element::kDouble},
    {Owner::kBackwardFilterOperation, 714, "OPERATION_CONVOLUTION_BWD_FILTER_CONV_DESC",
     Element::kDescriptor},
    {Owner::kBackwardFilterOperation, 715, "OPERATION_CONVOLUTION_BWD_FILTER_DW",
     Element::kDescriptor},
    {Owner::kBackwardFilterOperation, 716, "OPERATION_CONVOLUTION_BWD_FILTER_X",
     Element::kDescriptor},
    {Owner::kBackwardFilterOperation, 717, "OPERATION_CONVOLUTION_BWD_FILTER_DY",
     Element::kDescriptor},
    {Owner::kPointwiseOperation, 750, "OPERATION_POINTWISE_PW_DESCRIPTOR", Element::kDescriptor},
    {Owner::kPointwiseOperation, 751, "OPERATION_POINTWISE_XDESC", Element::kDescriptor},
    {Owner::kPointwiseOperation, 752, "OPERATION_POINTWISE_BDESC", Element::kDescriptor},
    {Owner::kPointwiseOperation, 753, "OPERATION_POINTWISE_YDESC", Element::kDescriptor},
    {Owner::kPointwiseOperation, 754, "OPERATION_POINTWISE_ALPHA1", Element::kDouble},
    {Owner::kPointwiseOperation, 755, "OPERATION_POINTWISE_ALPHA2", Element::kDouble},
    {Owner::kPointwiseOperation, 756, "OPERATION_POINTWISE_DXDESC", Element::kDescriptor,
     Access::kUnsupported},
    {Owner::kPointwiseOperation, 757, "OPERATION_POINTWISE_DYDESC", Element::kDescriptor,
     Access::kUnsupported},
    {Owner::kPointwiseOperation, 758, "OPERATION_POINTWISE_TDESC", Element::kDescriptor,
     Access::kUnsupported},
    {Owner::kOperationGraph, 800, "OPERATIONGRAPH_HANDLE", Element::kHandle},
    {Owner::kOperationGraph, 801, "OPERATIONGRAPH_OPS", Element::kDescriptor, Access::kList},
    {Owner::kOperationGraph, 802, "OPERATIONGRAPH_ENGINE_GLOBAL_COUNT", Element::kInt64,
     Access::kReadOnly},
    {Owner::kOperationGraph, 803, "OPERATIONGRAPH_IS_DYNAMIC_SHAPE_ENABLED", Element::kBoolean,
     Access::kSingle, 0},
    {Owner::kOperationGraph, 804, "OPERATIONGRAPH_IS_SAME_TOPOLOGY", Element::kBoolean,
     Access::kUnsupported},
    {Owner::kTensor, 900, "TENSOR_BYTE_ALIGNMENT", Element::kInt64},
    {Owner::kTensor, 901, "TENSOR_DATA_TYPE", Element::kDataType},
    {Owner::kTensor, 902, "TENSOR_DIMENSIONS", Element::kInt64, Access::kList},
    {Owner::kTensor, 903, "TENSOR_STRIDES", Element::kInt64, Access::kList},
    {Owner::kTensor, 904, "TENSOR_VECTOR_COUNT", Element::kInt64, Access::kSingle, 1},
    {Owner::kTensor, 905, "TENSOR_VECTORIZED_DIMENSION", Element::kInt64},
    {Owner::kTensor, 906, "TENSOR_UNIQUE_ID", Element::kInt64},
    {Owner::kTensor, 907, "TENSOR_IS_VIRTUAL", Element::kBoolean},
    {Owner::kTensor, 908, "TENSOR_IS_BY_VALUE", Element::kBoolean, Access::kSingle, 0},
    {Owner::kTensor, 909, "TENSOR_REORDERING_MODE", Element::kReorderingMode, Access::kSingle, 0},
    {Owner::kTensor, 913, "TENSOR_RAGGED_OFFSET_DESC", Element::kDescriptor, Access::kUnsupported},
    {Owner::kVariantPack, 1000, "VARIANT_PACK_UNIQUE_IDS", Element::kInt64, Access::kList},
    {Owner::kVariantPack, 1001, "VARIANT_PACK_DATA_POINTERS", Element::kPointer, Access::kList},
    {Owner::kVariantPack, 1002, "VARIANT_PACK_INTERMEDIATES", Element::kPointer,
     Access::kUnsupported},
    {Owner::kVariantPack, 1003, "VARIANT_PACK_WORKSPACE", Element::kPointer},
    {Owner::kVariantPack, 1010, "VARIANT_PACK_OVERRIDE_UNIQUE_IDS", Element::kInt64,
     Access::kUnsupported},
    {Owner::kVariantPack, 1011, "VARIANT_PACK_OVERRIDE_SHAPES", Element::kPointer,
     Access::kUnsupported},
    {Owner::kVariantPack, 1012, "VARIANT_PACK_OVERRIDE_STRIDES", Element::kPointer,
     Access::kUnsupported},
    {Owner::kEngine, 1300, "ENGINE_OPERATION_GRAPH", Element::kDescriptor},
    {Owner::kEngine, 1301, "ENGINE_GLOBAL_INDEX", Element::kInt64},
    {Owner::kEngine, 1302, "ENGINE_KNOB_INFO", Element::kDescriptor, Access::kReadOnly},
    {Owner::kEngine, 1303, "ENGINE_NUMERICAL_NOTE", Element::kNumericalNote, Access::kReadOnly},
    {Owner::kEngine, 1304, "ENGINE_LAYOUT_INFO", Element::kDescriptor, Access::kReadOnly},
    {Owner::kEngine, 1305, "ENGINE_BEHAVIOR_NOTE", Element::kBehaviorNote, Access::kReadOnly},
    {Owner::kEngine, 1306, "ENGINE_SM_COUNT_TARGET", Element::kInt32, Access::kSingle, 0},
    {Owner::kEngine, 1307, "ENGINE_DEVICEPROP", Element::kDescriptor, Access::kUnsupported},
    {Owner::kEngine, 1308, "ENGINE_DISABLE_CLUSTER_COOPERATIVE", Element::kBoolean, Access::kSingle,
     0},
};

}  // namespace

DescriptorType decode_descriptor_type(int code) {
  constexpr int kGenerateStatisticsOperation = 14;
  require_valid(code >= 0, "descriptorType is {}", code);
  const auto type = static_cast<DescriptorType>(code);
  require_supported(type <= DescriptorType::kTensor && code != kGenerateStatisticsOperation,
                    "{} is not supported", format_descriptor_type(type));
  return type;
}

std::string format_descriptor_type(DescriptorType type) {
  const auto code = static_cast<std::size_t>(type);
  if (code >= std::size(kDescriptorTypeNames)) return fmt::format("descriptor type {}", code);
  return fmt::format("CUDNN_BACKEND_{}_DESCRIPTOR", kDescriptorTypeNames[code]);
}

const AttributeSpecification& get_specification(DescriptorType owner, Attribute attribute) {
  const int id = static_cast<int>(attribute);
  const auto* const entry = std::find_if(std::begin(kSpecifications), std::end(kSpecifications),
                                         [&](const auto& candidate) { return candidate.id == id; });
  require_supported(entry != std::end(kSpecifications), "attribute {} of {} is not supported", id,
                    format_descriptor_type(owner));
  require_valid(entry->owner == owner, "CUDNN_ATTR_{} is not an attribute of {}", entry->name,
                format_descriptor_type(owner));
  require_supported(entry->access != Access::kUnsupported, "CUDNN_ATTR_{} is not supported",
                    entry->name);
  return *entry;
}

}  // namespace gputlm::cudnn

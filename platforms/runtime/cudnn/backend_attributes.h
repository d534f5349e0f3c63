// The descriptor types and attributes of the backend API, with the values of NVIDIA's header.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace gputlm::cudnn {

/// cudnnBackendDescriptorType_t. The types that are not listed are not supported.
enum class DescriptorType {
  kPointwise = 0,
  kConvolution = 1,
  kEngine = 2,
  kEngineConfig = 3,
  kHeuristics = 4,
  kExecutionPlan = 5,
  // These four can be created to receive the lists of an engine, which are empty.
  kIntermediateInfo = 6,
  kKnobChoice = 7,
  kKnobInfo = 8,
  kLayoutInfo = 9,
  kForwardOperation = 10,
  kBackwardFilterOperation = 11,
  kBackwardDataOperation = 12,
  kPointwiseOperation = 13,
  kOperationGraph = 15,
  kVariantPack = 16,
  kTensor = 17,
};

/// cudnnBackendAttributeType_t
enum class ElementType {
  kHandle = 0,
  kDataType = 1,
  kBoolean = 2,
  kInt64 = 3,
  kFloat = 4,
  kDouble = 5,
  kPointer = 6,
  kConvolutionMode = 7,
  kHeuristicsMode = 8,
  kNanPropagation = 10,
  kNumericalNote = 11,
  kPointwiseMode = 14,
  kDescriptor = 15,
  kBehaviorNote = 19,
  kReorderingMode = 20,
  kInt32 = 23,
  kChar = 24,
};

/// cudnnBackendAttributeName_t. Only those that code refers to are listed.
enum class Attribute {
  kPointwiseMode = 0,
  kPointwiseMathType = 1,
  kReluLowerClip = 3,
  kReluUpperClip = 4,
  kReluLowerClipSlope = 5,
  kConvolutionComputeType = 100,
  kConvolutionMode = 101,
  kDilations = 102,
  kFilterStrides = 103,
  kPostPaddings = 104,
  kPrePaddings = 105,
  kSpatialRank = 106,
  kHeuristicsMode = 200,
  kHeuristicsGraph = 201,
  kHeuristicsResults = 202,
  kConfigEngine = 300,
  kConfigWorkspaceSize = 303,
  kPlanConfig = 401,
  kPlanWorkspaceSize = 402,
  kForwardAlpha = 700,
  kForwardBeta = 701,
  kForwardConvolution = 702,
  kForwardW = 703,
  kForwardX = 704,
  kForwardY = 705,
  kBackwardDataAlpha = 706,
  kBackwardDataBeta = 707,
  kBackwardDataConvolution = 708,
  kBackwardDataW = 709,
  kBackwardDataDx = 710,
  kBackwardDataDy = 711,
  kBackwardFilterAlpha = 712,
  kBackwardFilterBeta = 713,
  kBackwardFilterConvolution = 714,
  kBackwardFilterDw = 715,
  kBackwardFilterX = 716,
  kBackwardFilterDy = 717,
  kPointwiseDescriptor = 750,
  kPointwiseX = 751,
  kPointwiseB = 752,
  kPointwiseY = 753,
  kPointwiseAlpha1 = 754,
  kPointwiseAlpha2 = 755,
  kGraphOperations = 801,
  kGraphEngineCount = 802,
  kTensorAlignment = 900,
  kTensorDataType = 901,
  kTensorDimensions = 902,
  kTensorStrides = 903,
  kTensorUniqueId = 906,
  kTensorIsVirtual = 907,
  kVariantUniqueIds = 1000,
  kVariantPointers = 1001,
  kVariantWorkspace = 1003,
  kEngineGraph = 1300,
  kEngineIndex = 1301,
  kEngineNumericalNotes = 1303,
};

struct AttributeSpecification {
  enum class Access { kSingle, kList, kEmptyList, kReadOnly, kUnsupported };

  DescriptorType owner;
  int id;
  const char* name;  // Without the prefix CUDNN_ATTR_.
  /// An attribute of type kDouble can also be accessed as kFloat.
  ElementType type;
  Access access = Access::kSingle;
  /// If the attribute selects a feature that is not supported, the value that disables it.
  std::optional<std::int64_t> only_value = std::nullopt;
};

/// Throws LibraryError unless `code` is a supported descriptor type.
DescriptorType decode_descriptor_type(int code);
/// The name in NVIDIA's header.
std::string format_descriptor_type(DescriptorType type);

/// Throws LibraryError unless `attribute` is a supported attribute of `owner`.
const AttributeSpecification& get_specification(DescriptorType owner, Attribute attribute);

}  // namespace gputlm::cudnn

#include "platforms/runtime/cudnn/backend_finalization.h"

#include <set>

#include "platforms/runtime/cudnn/backend_graph.h"

namespace gputlm::cudnn {
namespace {

void finalize_graph(BackendDescriptor& graph) {
  graph.graph = std::make_shared<ConvolutionGraph>(
      fuse_operations(graph.get_descriptors(Attribute::kGraphOperations)));
  graph.assign(Attribute::kGraphEngineCount, {{graph.graph->convolution.allows_tf32 ? 2 : 1}});
}

void finalize_engine(BackendDescriptor& engine) {
  constexpr int kTensorCoreNote = 0;  // CUDNN_NUMERICAL_NOTE_TENSOR_CORE
  const BackendDescriptor& operation_graph =
      engine.get_descriptor(Attribute::kEngineGraph, DescriptorType::kOperationGraph);
  const std::int64_t index =
      decode_enumerator(engine.get_integer(Attribute::kEngineIndex),
                        operation_graph.get_integer(Attribute::kGraphEngineCount) - 1,
                        "CUDNN_ATTR_ENGINE_GLOBAL_INDEX");
  ConvolutionGraph graph = *operation_graph.graph;
  if (index == 1) graph.convolution.allows_tf32 = false;
  if (graph.convolution.allows_tf32 || graph.input.type != DataType::kF32)
    engine.assign(Attribute::kEngineNumericalNotes, {{kTensorCoreNote}});
  engine.graph = std::make_shared<ConvolutionGraph>(graph);
}

/// An engine configuration and a plan add nothing to their `source` but its workspace size.
void inherit_graph(BackendDescriptor& descriptor, const BackendDescriptor& source,
                   Attribute workspace_size) {
  descriptor.graph = source.graph;
  descriptor.assign(workspace_size, {{get_workspace_size(source.graph->convolution)}});
}

std::shared_ptr<BackendDescriptor> make_engine_config(const DescriptorList& graph,
                                                      std::int64_t engine_index) {
  const auto engine = std::make_shared<BackendDescriptor>(DescriptorType::kEngine);
  engine->assign(Attribute::kEngineGraph, {{}, {}, graph});
  engine->assign(Attribute::kEngineIndex, {{engine_index}});
  finalize_descriptor(*engine);
  auto config = std::make_shared<BackendDescriptor>(DescriptorType::kEngineConfig);
  config->assign(Attribute::kConfigEngine, {{}, {}, {engine}});
  finalize_descriptor(*config);
  return config;
}

void finalize_heuristics(BackendDescriptor& heuristics) {
  enum class Mode { kInstant, kB, kFallback, kA };  // cudnnBackendHeurMode_t
  const Mode mode = decode_enumerator(heuristics.get_integer(Attribute::kHeuristicsMode), Mode::kA,
                                      "CUDNN_ATTR_ENGINEHEUR_MODE");
  const std::int64_t engine_count =
      heuristics.get_descriptor(Attribute::kHeuristicsGraph, DescriptorType::kOperationGraph)
          .get_integer(Attribute::kGraphEngineCount);
  DescriptorList configs;
  // The fallback is the last engine, which is the most precise.
  for (auto index = mode == Mode::kFallback ? engine_count - 1 : 0; index < engine_count; ++index) {
    configs.push_back(
        make_engine_config(heuristics.get_descriptors(Attribute::kHeuristicsGraph), index));
  }
  heuristics.assign(Attribute::kHeuristicsResults, {{}, {}, configs});
}

void validate_variant_pack(const BackendDescriptor& variant_pack) {
  const Dimensions& ids = variant_pack.get_integers(Attribute::kVariantUniqueIds);
  const std::size_t pointer_count = variant_pack.get_integers(Attribute::kVariantPointers).size();
  require_valid(ids.size() == pointer_count, "the variant pack has {} unique IDs and {} pointers",
                ids.size(), pointer_count);
  require_valid(std::set(ids.begin(), ids.end()).size() == ids.size(),
                "the variant pack's unique IDs {} contain a duplicate", format_dimensions(ids));
}

}  // namespace

void finalize_descriptor(BackendDescriptor& descriptor) {
  switch (descriptor.get_type()) {
    case DescriptorType::kTensor: read_tensor(descriptor); break;
    case DescriptorType::kConvolution: read_convolution_descriptor(descriptor); break;
    case DescriptorType::kPointwise: read_pointwise_descriptor(descriptor); break;
    case DescriptorType::kForwardOperation:
    case DescriptorType::kBackwardDataOperation:
    case DescriptorType::kBackwardFilterOperation: read_convolution_operation(descriptor); break;
    case DescriptorType::kPointwiseOperation: read_pointwise_operation(descriptor); break;
    case DescriptorType::kOperationGraph: finalize_graph(descriptor); break;
    case DescriptorType::kHeuristics: finalize_heuristics(descriptor); break;
    case DescriptorType::kEngine: finalize_engine(descriptor); break;
    case DescriptorType::kEngineConfig:
      inherit_graph(descriptor,
                    descriptor.get_descriptor(Attribute::kConfigEngine, DescriptorType::kEngine),
                    Attribute::kConfigWorkspaceSize);
      break;
    case DescriptorType::kExecutionPlan:
      inherit_graph(
          descriptor,
          descriptor.get_descriptor(Attribute::kPlanConfig, DescriptorType::kEngineConfig),
          Attribute::kPlanWorkspaceSize);
      break;
    case DescriptorType::kVariantPack: validate_variant_pack(descriptor); break;
    default:
      require_supported(false, "a {} cannot be finalized; no engine has one",
                        format_descriptor_type(descriptor.get_type()));
  }
  descriptor.is_finalized = true;
}

}  // namespace gputlm::cudnn

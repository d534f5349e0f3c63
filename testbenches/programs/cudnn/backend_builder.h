// Builds descriptors of cuDNN's backend API with the sequence of calls that cudnn_frontend uses.
#pragma once

#include "testbenches/programs/cudnn/test_tensor.h"

class Backend {
 public:
  explicit Backend(cudnnBackendDescriptorType_t type) {
    EXPECT_OK(cudnnBackendCreateDescriptor(type, &descriptor));
  }
  Backend(Backend&& other) noexcept : descriptor(std::exchange(other.descriptor, nullptr)) {}
  ~Backend() {
    if (descriptor != nullptr) EXPECT_OK(cudnnBackendDestroyDescriptor(descriptor));
  }

  template <typename T>
  void set_list(cudnnBackendAttributeName_t name, cudnnBackendAttributeType_t type,
                const std::vector<T>& values) {
    EXPECT_OK(cudnnBackendSetAttribute(descriptor, name, type, values.size(), values.data()));
  }
  template <typename T>
  void set_value(cudnnBackendAttributeName_t name, cudnnBackendAttributeType_t type, T value) {
    EXPECT_OK(cudnnBackendSetAttribute(descriptor, name, type, 1, &value));
  }
  void set_descriptor(cudnnBackendAttributeName_t name, const Backend& value) {
    set_value(name, CUDNN_TYPE_BACKEND_DESCRIPTOR, value.descriptor);
  }
  void finalize() { EXPECT_OK(cudnnBackendFinalize(descriptor)); }

  int64_t get_integer(cudnnBackendAttributeName_t name) const {
    int64_t value = -1;
    EXPECT_OK(cudnnBackendGetAttribute(descriptor, name, CUDNN_TYPE_INT64, 1, nullptr, &value));
    return value;
  }
  std::vector<Backend> get_descriptors(cudnnBackendAttributeName_t name,
                                       cudnnBackendDescriptorType_t type) const {
    int64_t count = -1;
    EXPECT_OK(cudnnBackendGetAttribute(descriptor, name, CUDNN_TYPE_BACKEND_DESCRIPTOR, 0, &count,
                                       nullptr));
    std::vector<Backend> results;
    std::vector<cudnnBackendDescriptor_t> pointers;
    for (int index = 0; index < count; ++index)
      pointers.push_back(results.emplace_back(type).descriptor);
    EXPECT_OK(cudnnBackendGetAttribute(descriptor, name, CUDNN_TYPE_BACKEND_DESCRIPTOR, count,
                                       &count, pointers.data()));
    EXPECT_EQ(count, results.size());
    return results;
  }

  cudnnBackendDescriptor_t descriptor = nullptr;
};

/// A virtual tensor has the compute type.
inline Backend build_tensor(const TestTensor& tensor, int64_t id, bool is_virtual = false) {
  Backend result(CUDNN_BACKEND_TENSOR_DESCRIPTOR);
  result.set_value(CUDNN_ATTR_TENSOR_DATA_TYPE, CUDNN_TYPE_DATA_TYPE,
                   is_virtual ? get_compute_type(tensor.type) : tensor.type);
  result.set_list(CUDNN_ATTR_TENSOR_DIMENSIONS, CUDNN_TYPE_INT64, tensor.extents);
  result.set_list(CUDNN_ATTR_TENSOR_STRIDES, CUDNN_TYPE_INT64, tensor.strides);
  result.set_value(CUDNN_ATTR_TENSOR_UNIQUE_ID, CUDNN_TYPE_INT64, id);
  result.set_value(CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT, CUDNN_TYPE_INT64,
                   int64_t{get_element_size(tensor.type)});
  result.set_value(CUDNN_ATTR_TENSOR_IS_VIRTUAL, CUDNN_TYPE_BOOLEAN, is_virtual);
  result.finalize();
  return result;
}

/// `b` is null for an activation.
inline Backend build_pointwise(cudnnPointwiseMode_t mode, const Backend& x, const Backend* b,
                               const Backend& y, float b_scale = 1) {
  Backend pointwise(CUDNN_BACKEND_POINTWISE_DESCRIPTOR);
  pointwise.set_value(CUDNN_ATTR_POINTWISE_MODE, CUDNN_TYPE_POINTWISE_MODE, mode);
  pointwise.set_value(CUDNN_ATTR_POINTWISE_MATH_PREC, CUDNN_TYPE_DATA_TYPE, CUDNN_DATA_FLOAT);
  pointwise.finalize();
  Backend operation(CUDNN_BACKEND_OPERATION_POINTWISE_DESCRIPTOR);
  operation.set_descriptor(CUDNN_ATTR_OPERATION_POINTWISE_PW_DESCRIPTOR, pointwise);
  operation.set_descriptor(CUDNN_ATTR_OPERATION_POINTWISE_XDESC, x);
  if (b != nullptr) operation.set_descriptor(CUDNN_ATTR_OPERATION_POINTWISE_BDESC, *b);
  operation.set_descriptor(CUDNN_ATTR_OPERATION_POINTWISE_YDESC, y);
  operation.set_value(CUDNN_ATTR_OPERATION_POINTWISE_ALPHA2, CUDNN_TYPE_FLOAT, b_scale);
  operation.finalize();
  return operation;
}

/// The result is not finalized.
inline Backend build_graph(const std::vector<cudnnBackendDescriptor_t>& operations) {
  Backend graph(CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR);
  graph.set_list(CUDNN_ATTR_OPERATIONGRAPH_OPS, CUDNN_TYPE_BACKEND_DESCRIPTOR, operations);
  graph.set_value(CUDNN_ATTR_OPERATIONGRAPH_HANDLE, CUDNN_TYPE_HANDLE, handle);
  return graph;
}

inline std::vector<Backend> query_engine_configs(const Backend& graph,
                                                 cudnnBackendHeurMode_t mode) {
  Backend heuristics(CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR);
  heuristics.set_descriptor(CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH, graph);
  heuristics.set_value(CUDNN_ATTR_ENGINEHEUR_MODE, CUDNN_TYPE_HEUR_MODE, mode);
  heuristics.finalize();
  return heuristics.get_descriptors(CUDNN_ATTR_ENGINEHEUR_RESULTS,
                                    CUDNN_BACKEND_ENGINECFG_DESCRIPTOR);
}

inline cudnnStatus_t execute_config(const Backend& config, const Dimensions& ids,
                                    const std::vector<void*>& pointers) {
  Backend plan(CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR);
  plan.set_value(CUDNN_ATTR_EXECUTION_PLAN_HANDLE, CUDNN_TYPE_HANDLE, handle);
  plan.set_descriptor(CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG, config);
  plan.finalize();
  const TestWorkspace workspace(plan.get_integer(CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE));
  Backend variant_pack(CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR);
  variant_pack.set_list(CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS, CUDNN_TYPE_INT64, ids);
  variant_pack.set_list(CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS, CUDNN_TYPE_VOID_PTR, pointers);
  variant_pack.set_value(CUDNN_ATTR_VARIANT_PACK_WORKSPACE, CUDNN_TYPE_VOID_PTR, workspace.data);
  variant_pack.finalize();
  return cudnnBackendExecute(handle, plan.descriptor, variant_pack.descriptor);
}

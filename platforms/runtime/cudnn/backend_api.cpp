// The entry points of the backend (graph) API.
#include "platforms/runtime/cudnn/backend_finalization.h"
#include "platforms/runtime/cudnn/backend_graph.h"

namespace gputlm::cudnn {

GPUTLM_LIBRARY_API Status cudnnBackendCreateDescriptor(int type, BackendDescriptor** descriptor) {
  return run_api_call(__func__, [&] {
    require_pointer(descriptor, "descriptor");
    *descriptor = new BackendDescriptor(decode_descriptor_type(type));
  });
}

GPUTLM_LIBRARY_API Status cudnnBackendDestroyDescriptor(BackendDescriptor* descriptor) {
  return destroy_object(descriptor);
}

GPUTLM_LIBRARY_API Status cudnnBackendFinalize(BackendDescriptor* descriptor) {
  return run_api_call(__func__,
                      [&] { finalize_descriptor(*require_pointer(descriptor, "descriptor")); });
}

GPUTLM_LIBRARY_API Status cudnnBackendSetAttribute(BackendDescriptor* descriptor,
                                                   Attribute attribute, ElementType type,
                                                   std::int64_t count, const void* array) {
  return run_api_call(__func__, [&] {
    require_pointer(descriptor, "descriptor")->set_attribute(attribute, type, count, array);
  });
}

GPUTLM_LIBRARY_API Status cudnnBackendGetAttribute(const BackendDescriptor* descriptor,
                                                   Attribute attribute, ElementType type,
                                                   std::int64_t capacity, std::int64_t* count,
                                                   void* array) {
  return run_api_call(__func__, [&] {
    require_pointer(descriptor, "descriptor");
    write_optional(count, descriptor->get_attribute(attribute, type, capacity, array));
  });
}

GPUTLM_LIBRARY_API Status cudnnBackendExecute(const Handle* handle, const BackendDescriptor* plan,
                                              const BackendDescriptor* variant_pack) {
  return run_api_call(__func__, [&] {
    require_pointer(plan, "executionPlan")
        ->require_finalized(DescriptorType::kExecutionPlan, "executionPlan");
    require_pointer(variant_pack, "variantPack")
        ->require_finalized(DescriptorType::kVariantPack, "variantPack");
    execute_graph(*plan->graph, *variant_pack, get_stream(handle));
  });
}

}  // namespace gputlm::cudnn

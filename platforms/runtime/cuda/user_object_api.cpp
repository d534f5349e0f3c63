// User objects: the program's resources whose lifetime follows that of graphs.
#include "platforms/runtime/cuda/graph_table.h"
#include "platforms/runtime/cuda/runtime.h"

namespace gputlm::cuda {

GPUTLM_CUDA_API Status cudaUserObjectCreate(UserObject** object, void* data,
                                            void (*destructor)(void*), unsigned count,
                                            unsigned flags) {
  constexpr unsigned kNoDestructorSync = 1;
  return device_call([&](Runtime& runtime) {
    require(object != nullptr && flags == kNoDestructorSync);
    *object = &runtime.get_graphs().user_objects.create({destructor, data}, count);
  });
}

GPUTLM_CUDA_API Status cudaUserObjectRetain(UserObject* object, unsigned count) {
  return host_call(
      [&](Runtime& runtime) { runtime.get_graphs().user_objects.retain(object, count); });
}

GPUTLM_CUDA_API Status cudaUserObjectRelease(UserObject* object, unsigned count) {
  return host_call(
      [&](Runtime& runtime) { runtime.get_graphs().user_objects.release(object, count); });
}

GPUTLM_CUDA_API Status cudaGraphRetainUserObject(Graph* handle, UserObject* object, unsigned count,
                                                 unsigned flags) {
  constexpr unsigned kMove = 1;
  return host_call([&](Runtime& runtime) {
    Graph& graph = runtime.get_graphs().find_graph(handle);
    const UserObjectTable& table = runtime.get_graphs().user_objects;
    const Graph::UserObjectReference empty_reference{table.find(object).shared_from_this(), 0};
    require_flags(flags, kMove);
    UserObjectTable::validate_count(count);
    if (flags == kMove) table.release(object, count);
    graph.user_objects.try_emplace(object->id, empty_reference).first->second.count += count;
  });
}

GPUTLM_CUDA_API Status cudaGraphReleaseUserObject(Graph* handle, UserObject* object,
                                                  unsigned count) {
  return host_call([&](Runtime& runtime) {
    Graph& graph = runtime.get_graphs().find_graph(handle);
    const auto entry = graph.user_objects.find(runtime.get_graphs().user_objects.find(object).id);
    const std::uint64_t owned_count = entry != graph.user_objects.end() ? entry->second.count : 0;
    UserObjectTable::validate_count(count);
    require_with_message(count <= owned_count, Status::kInvalidValue,
                         "cannot release {} references to a user object; graph {} owns {}", count,
                         graph.id, owned_count);
    entry->second.count -= count;
    if (entry->second.count == 0) graph.user_objects.erase(entry);
  });
}

}  // namespace gputlm::cuda

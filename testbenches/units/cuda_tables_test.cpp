// The tables of the CUDA library that need no driver.
#include <gmock/gmock.h>

#include "platforms/runtime/cuda/device_table.h"
#include "platforms/runtime/cuda/graph_table.h"
#include "platforms/runtime/cuda/texture_table.h"
#include "testbenches/support/cuda_status.h"

namespace gputlm::cuda {
namespace {

using testing::ElementsAre;

TEST(DeviceTable, MapsOrdinalsToVisibleGpus) {
  DeviceTable devices({2, 0});
  EXPECT_EQ(devices.get_count(), 2);
  EXPECT_EQ(devices.get_gpu(0), 2);
  EXPECT_EQ(devices.get_ordinal(0), 1);
  EXPECT_CUDA_STATUS(devices.get_gpu(-1), kInvalidDevice);
  EXPECT_CUDA_STATUS(devices.get_gpu(2), kInvalidDevice);
  EXPECT_CUDA_STATUS(devices.get_ordinal(1), kInvalidDevice);
  EXPECT_CUDA_STATUS(DeviceTable({}).get_gpu(0), kNoDevice);
  devices.record_reset(2);
  EXPECT_EQ(devices.get_reset_count(2), 1);
  EXPECT_EQ(devices.get_reset_count(0), 0);
}

TEST(ContextTable, OnlyTheRuntimeApiActivatesAPrimaryContext) {
  ApiLock lock;
  ContextTable contexts(lock, [] { return 3; });
  const ContextStackGuard guard;
  const auto get_in_driver_call = [&] {
    return call_as_driver([&] { return test::get_status([&] { contexts.get_current(); }); });
  };
  EXPECT_EQ(get_in_driver_call(), Status::kInvalidContext);
  EXPECT_EQ(&contexts.get_current(), &contexts.get_primary(3));
  EXPECT_EQ(get_in_driver_call(), Status::kSuccess);
  ContextTable::set_current(&contexts.get_primary(1));
  EXPECT_EQ(get_in_driver_call(), Status::kContextDestroyed);
  contexts.select_gpu(1);
  EXPECT_THAT(contexts.list_active(1), ElementsAre(&contexts.get_primary(1)));
}

TEST(LastStatusGuard, RestoresTheLastError) {
  const LastStatusGuard outer_guard;
  report_status(Status::kInvalidDevice);
  {
    const LastStatusGuard guard;
    report_status(Status::kInvalidValue);
    EXPECT_EQ(last_status(), Status::kInvalidValue);
  }
  EXPECT_EQ(last_status(), Status::kInvalidDevice);
}

TEST(GraphTable, AnExecutableIsAnAcyclicCopy) {
  GraphTable graphs;
  Graph& graph = graphs.create_graph();
  GraphNode& first = graph.add_node(Nothing(), {});
  GraphNode& second = graph.add_node(Nothing(), {{&first, {}}});
  GraphExecutable& executable = graphs.instantiate(graph, 0);
  add_edge(second, first, {});
  EXPECT_EQ(graph.find_cycle(), &first);
  EXPECT_THAT(executable.graph->sort_topologically(),
              ElementsAre(&graphs.find_executable_node(&executable, &first),
                          &graphs.find_executable_node(&executable, &second)));
  graphs.remove_graph(&graph);
  EXPECT_CUDA_STATUS(graphs.find_graph(&graph), kInvalidValue);
  EXPECT_CUDA_STATUS(graphs.find_executable(&executable), kSuccess);
}

TEST(GraphTable, AGraphWithMemoryNodesHasOneExecutableAndNoClone) {
  GraphTable graphs;
  Graph& graph = graphs.create_graph();
  graph.add_node(GraphAllocation{std::make_shared<GraphMemory>(), 4, {}}, {});
  GraphExecutable& executable = graphs.instantiate(graph, 0);
  EXPECT_CUDA_STATUS(graphs.clone_graph(&graph), kNotSupported);
  EXPECT_CUDA_STATUS(graphs.instantiate(graph, 0), kNotSupported);
  graphs.destroy_executable(&executable);
  EXPECT_CUDA_STATUS(graphs.instantiate(graph, 0), kSuccess);
}

TEST(TextureTable, DoesNotReuseAHandleAtOnce) {
  TextureTable textures;
  EXPECT_EQ(textures.add_texture({}), 1);
  textures.remove_texture(1);
  EXPECT_EQ(textures.add_texture({}), 2);
  EXPECT_CUDA_STATUS(textures.find_texture(1), kInvalidValue);
  EXPECT_CUDA_STATUS(textures.remove_texture(1), kInvalidValue);
}

TEST(TextureTable, RemovesOnlyTheObjectsOfOneContext) {
  TextureTable textures;
  const Context kept{0, true};
  const Context destroyed{0, false};
  std::vector<const Array*> arrays;
  for (const Context* context : {&destroyed, &kept, &destroyed}) {
    textures.add_texture({{}, {}, std::nullopt, context});
    arrays.push_back(
        &textures.add_array({{}, {}, 0, context, 4, {pointer_to(0x1000 * (arrays.size() + 1))}}));
  }
  EXPECT_THAT(textures.remove_textures(destroyed), ElementsAre(1, 3));
  EXPECT_THAT(textures.remove_arrays(destroyed), ElementsAre(0x1000, 0x3000));
  EXPECT_EQ(textures.find_texture(2).context, &kept);
  EXPECT_EQ(textures.remove_array(arrays[1]), 0x2000);
  EXPECT_CUDA_STATUS(textures.find_array(arrays[0]), kInvalidResourceHandle);
}

}  // namespace
}  // namespace gputlm::cuda

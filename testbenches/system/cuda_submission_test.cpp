// The classes of the CUDA library that submit to a driver.
#include "platforms/runtime/cuda/capture_tracker.h"
#include "platforms/runtime/cuda/graph_executor.h"
#include "platforms/runtime/cuda/module_registry.h"
#include "testbenches/support/cuda_status.h"
#include "testbenches/support/system_bench.h"

namespace gputlm::cuda {
namespace {

using testing::ElementsAre;

class CudaBench : public test::SystemBench {
 protected:
  Driver& build_driver() {
    config = test::small_config();
    build();
    return system->driver;
  }
  Stream& create_stream(unsigned flags = 0) {
    return streams.create_stream(contexts.get_current(), flags, 0);
  }
  Word read_word(Address address) {
    Word word = 0;
    driver.memory.copy_to_host(&word, address, sizeof(word));
    return word;
  }
  Driver::Code link_ptx() {
    ++link_count;
    return {isa::ptx::link_sources({{test::module_with("", ".global .u32 v = 7;"), "test.ptx"}})};
  }

  Driver& driver = build_driver();
  ApiLock lock;
  ContextTable contexts{lock, [] { return 0; }};
  ContextStackGuard context_guard;
  ModuleRegistry modules{contexts, [this]() -> Driver& { return driver; }};
  StreamTable streams{driver.streams, contexts};
  GraphTable graphs;
  CaptureTracker captures{streams, graphs};
  unsigned link_count = 0;
  unsigned submission_count = 0;
  std::vector<StreamId> host_call_streams;
  WorkSubmitter submitter{driver,
                          streams,
                          {[this] { ++submission_count; },
                           [this](StreamId stream, const HostCall& /*call*/) {
                             host_call_streams.push_back(stream);
                             driver.streams.call_on_host(stream, [] { return true; });
                           },
                           [] {}}};
  GraphMemoryPool memory_pool{driver};
  GraphExecutor executor{driver.streams, submitter, memory_pool};
};
using ModuleRegistryTest = CudaBench;
using StreamTableTest = CudaBench;
using CaptureTrackerTest = CudaBench;
using WorkSubmitterTest = CudaBench;
using GraphExecutorTest = CudaBench;

TEST_F(ModuleRegistryTest, ParsesAnImageOnceAndLoadsItIntoEachContext) {
  const int handle = 0;
  modules.register_variable(&handle, modules.register_image([this] { return link_ptx(); }), "v");
  EXPECT_EQ(link_count, 0);
  const Address first = modules.find_variable(&handle)->address;
  ContextTable::set_current(&contexts.create(0, 0));
  const Address second = modules.find_variable(&handle)->address;
  EXPECT_EQ(link_count, 1);
  EXPECT_NE(first, second);
  EXPECT_EQ(read_word(second), 7);
  modules.release_context(contexts.get_current());
  EXPECT_EQ(driver.memory.find(first).kind, Memory::Kind::kDevice);
  EXPECT_EQ(driver.memory.find(second).kind, Memory::Kind::kUnallocatedDevice);
}

TEST_F(ModuleRegistryTest, AnUnloadedModuleHasNoKernels) {
  Image& image = modules.load_image(link_ptx(), contexts.get_current());
  EXPECT_CUDA_STATUS(modules.get_kernel_handle(image, "missing"), kSymbolNotFound);
  const void* const handle = modules.get_kernel_handle(image, "k");
  EXPECT_EQ(modules.get_function(handle).kernel->name, "k");
  modules.unload_image(image);
  EXPECT_CUDA_STATUS(modules.get_function(handle), kInvalidResourceHandle);
  EXPECT_CUDA_STATUS(modules.get_function(&image), kInvalidDeviceFunction);
}

TEST_F(StreamTableTest, ResolvesDefaultHandlesAndRejectsDestroyedOnes) {
  auto* const per_thread_handle = static_cast<Stream*>(pointer_to(2));
  EXPECT_EQ(streams.find_stream(nullptr).id, Streams::kDefault);
  Stream& per_thread = streams.find_stream(per_thread_handle);
  const StreamId id = per_thread.id;
  EXPECT_FALSE(per_thread.is_legacy());
  EXPECT_EQ(streams.find_stream(per_thread_handle).id, id);
  streams.destroy_stream(per_thread);
  EXPECT_CUDA_STATUS(streams.find_stream(&per_thread), kInvalidResourceHandle);
  EXPECT_EQ(streams.find_stream(per_thread_handle).id, id + 1);

  Event& kept = streams.create_event(contexts.create(0, 0), true);
  Event& destroyed = streams.create_event(contexts.get_current(), true);
  streams.destroy_events(contexts.get_current());
  EXPECT_CUDA_STATUS(streams.find_event(&kept), kSuccess);
  EXPECT_CUDA_STATUS(streams.find_event(&destroyed), kInvalidResourceHandle);
}

TEST_F(CaptureTrackerTest, AForkedStreamMustRejoinTheOrigin) {
  Stream& origin = create_stream();
  Stream& branch = create_stream();
  const auto capture_fork = [&] {
    captures.begin_capture(origin, CaptureMode::kGlobal);
    origin.captured.add_node(Nothing());
    captures.join_capture(branch, origin.captured);
    branch.captured.add_node(Nothing());
  };
  capture_fork();
  EXPECT_CUDA_STATUS(captures.end_capture(origin), kCaptureUnjoined);
  capture_fork();
  captures.join_capture(origin, branch.captured);
  const Graph& graph = captures.end_capture(origin);
  EXPECT_THAT(graph.nodes.at(1).dependencies,
              ElementsAre(testing::Field(&Edge::node, &graph.nodes.at(0))));
  EXPECT_EQ(branch.captured.capture, nullptr);
}

TEST_F(CaptureTrackerTest, AForbiddenCallInvalidatesTheCapture) {
  Stream& stream = create_stream();
  captures.begin_capture(stream, CaptureMode::kRelaxed);
  EXPECT_CUDA_STATUS(captures.require_capture_safety(), kSuccess);
  EXPECT_CUDA_STATUS(captures.require_no_capture(streams.find_stream(nullptr)), kCaptureImplicit);
  EXPECT_CUDA_STATUS(captures.end_capture(stream), kCaptureInvalidated);
  captures.begin_capture(stream, CaptureMode::kGlobal);
  EXPECT_CUDA_STATUS(captures.require_capture_safety(), kCaptureUnsupported);
  captures.discard_capture(stream);
  EXPECT_CUDA_STATUS(captures.require_capture_safety(), kSuccess);
}

TEST_F(WorkSubmitterTest, FillsEachSliceAndRecordsEvents) {
  const Address memory = *driver.memory.allocate(256);
  Event& event = streams.create_event(contexts.get_current(), true);
  submitter.submit(Streams::kDefault, Fill{{{memory}}, 1, {256}});
  submitter.submit(Streams::kDefault, Fill{{{memory}, 64}, 2, {4, 1, 3}});
  submitter.submit(Streams::kDefault, RecordEvent{&event});
  EXPECT_EQ(submission_count, 3);
  EXPECT_FALSE(driver.streams.reached(event.recorded.value()));
  EXPECT_EQ(read_word(memory + 128), 2);
  EXPECT_EQ(read_word(memory + 192), 1);
  EXPECT_TRUE(driver.streams.reached(*event.recorded));
}

TEST_F(WorkSubmitterTest, DetectsAKernelThatIsPassedHostMemory) {
  const Driver::Function function = driver.function(driver.load(link_ptx()), "k");
  const auto launch = [&](Address pointer) {
    submitter.submit(Streams::kDefault, KernelLaunch{{function, {}, test::bytes_of(pointer)}});
    return submitter.may_host_poll();
  };
  EXPECT_FALSE(launch(*driver.memory.allocate(4)));
  EXPECT_TRUE(launch(*driver.memory.allocate_on_host(4, Memory::Kind::kPinned)));
}

TEST_F(GraphExecutorTest, IndependentBranchesTakeSeparateStreams) {
  const StreamId stream = create_stream().id;
  Graph& graph = graphs.create_graph();
  const Edge root{&graph.add_node(HostCall{}, {}), {}};
  const Edge left{&graph.add_node(HostCall{}, {root}), {}};
  const Edge right{&graph.add_node(HostCall{}, {root}), {}};
  graph.add_node(HostCall{}, {left, right});
  GraphExecutable& diamond = graphs.instantiate(graph, 0);
  executor.launch(stream, diamond);
  executor.launch(stream, diamond);
  const StreamId branch = stream + 2;  // The gate of the first host call takes an id too.
  EXPECT_THAT(host_call_streams,
              ElementsAre(stream, stream, branch, stream, stream, stream, branch, stream));
}

TEST_F(GraphExecutorTest, RunsChildGraphsAndTracksGraphMemory) {
  const Address word = *driver.memory.allocate(4);
  Graph& child = graphs.create_graph();
  child.add_node(Fill{{{word}}, 9, {4}}, {});
  Graph& graph = graphs.create_graph();
  const GraphAllocation allocation = memory_pool.make_allocation(graph, {}, 4, 0, {});
  const auto& memory = allocation.memory;
  graph.add_node(ChildGraph{child.clone()}, {{&graph.add_node(allocation, {}), {}}});
  GraphExecutable& executable = graphs.instantiate(graph, 0);
  executor.launch(Streams::kDefault, executable);
  EXPECT_EQ(read_word(word), 9);
  EXPECT_TRUE(memory->is_allocated);
  EXPECT_CUDA_STATUS(executor.launch(Streams::kDefault, executable), kInvalidValue);
  executable.flags = kAutoFreeOnLaunch;
  EXPECT_CUDA_STATUS(executor.launch(Streams::kDefault, executable), kSuccess);
}

}  // namespace
}  // namespace gputlm::cuda

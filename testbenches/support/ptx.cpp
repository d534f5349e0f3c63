#include "testbenches/support/ptx.h"

#include "modules/common/page_table.h"

namespace gputlm::test {
namespace {

constexpr Address kData = PageTable::kFirstAddress;
constexpr Address kLocal = kData + kGiB;
constexpr unsigned kResidentBlocks = 4;
constexpr Bytes kStackBytes = 2 * kKiB;

/// The data, and room for local memory, in two pages.
class TwoPages : public isa::UntimedMemory::Backing {
 public:
  explicit TwoPages(const std::vector<Word>& words) : bytes(2 * PageTable::kPageBytes) {
    pages.map(kData, 0);
    pages.map(kLocal, PageTable::kPageBytes);
    std::copy_n(reinterpret_cast<const Byte*>(words.data()), words.size() * sizeof(Word),
                bytes.data());
  }
  Byte* direct(Address address) override { return bytes.data() + address; }
  void transfer(bool writes, Address address, Byte* given, Bytes size) override {
    std::memcpy(writes ? direct(address) : given, writes ? given : direct(address), size);
  }

  PageTable pages;
  ZeroedMemory bytes;
};

}  // namespace

std::string module_with(const std::string& body, const std::string& declarations) {
  // Everything before the body is on line 1.
  return ".version 8.0 .target sm_80 .address_size 64 " + declarations + entry_with("k", body);
}

std::string entry_with(const std::string& name, const std::string& body) {
  return " .visible .entry " + name +
         "(.param .u64 data) {"
         " .reg .b32 %r<64>, %t, %i; .reg .b64 %rd<16>, %data, %own; .reg .b16 %h<16>;"
         " .reg .f32 %f<64>; .reg .f64 %d<16>; .reg .pred %p<16>;"
         " ld.param.u64 %data, [data]; mov.u32 %t, %tid.x; .reg .b32 %b, %n;"
         " mov.u32 %b, %ctaid.x; mov.u32 %n, %ntid.x; mad.lo.u32 %i, %b, %n, %t;"
         " mad.wide.u32 %own, %i, 4, %data;\n" +
         body + "\nret; }";
}

std::shared_ptr<const isa::ptx::Program> program_of(const std::string& text) {
  std::vector<isa::ptx::Module> modules;
  modules.push_back(isa::ptx::parse_module(text, "test.ptx"));
  return std::make_shared<const isa::ptx::Program>(std::move(modules));
}

isa::Kernel kernel_with(const std::string& body, unsigned warp_size,
                        const std::string& declarations) {
  return kernel_with(body, isa::IssueRules{warp_size}, declarations);
}

isa::Kernel kernel_with(const std::string& body, const isa::IssueRules& rules,
                        const std::string& declarations) {
  const auto program = program_of(module_with(body, declarations));
  return isa::ptx::lower_kernel(
      program, *program->find("k"), [](const auto* /*variable*/) { return std::nullopt; }, rules);
}

std::string repeated(const std::string& line, unsigned count) {
  std::string text;
  for (unsigned i = 0; i < count; ++i) text += line + "\n";
  return text;
}

Outcome run_kernel(const isa::Kernel& kernel, const Trial& trial) {
  std::vector<Word> data = trial.data;
  const isa::Launch launch(kernel, {{trial.blocks}, {trial.threads}}, bytes_of(kData),
                           {1, 1, 1, kLocal, kStackBytes});
  TwoPages backing(data);
  isa::UntimedMemory memory(backing.pages, backing);
  isa::SystemCalls system_calls(memory);
  RangeAllocator slots;
  slots.add_range(0, kResidentBlocks * launch.warps_per_block());
  isa::FunctionalGrid grid(launch, kResidentBlocks, {memory, system_calls, slots});
  while (grid.run_a_while() != isa::FunctionalGrid::State::kFinished) {
  }
  std::memcpy(data.data(), backing.bytes.data(), data.size() * sizeof(Word));
  return {data, grid.retired()};
}

Outcome run_ptx(const Trial& trial) {
  return run_kernel(kernel_with(trial.body, 32, trial.declarations), trial);
}

Outcome run_body(const std::string& body, std::vector<Word> data, unsigned threads, unsigned blocks,
                 const std::string& declarations) {
  const Trial trial{body, std::move(data), threads, blocks, declarations};
  Outcome outcome = run_ptx(trial);
  try_as_machine_code(
      trial, [expected = outcome.data](const std::vector<Word>& got) { EXPECT_EQ(got, expected); });
  return outcome;
}

}  // namespace gputlm::test

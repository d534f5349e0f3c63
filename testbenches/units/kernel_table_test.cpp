#include "modules/command_processor/kernel_table.h"

#include <cstring>

#include "modules/command_processor/command_validation.h"
#include "testbenches/support/ptx.h"

namespace gputlm::test {
namespace {

constexpr std::uint32_t kNumber = LoadCommand::kFirstKernel;
constexpr Address kVariables = PageTable::kFirstAddress;

class KernelTableTest : public testing::Test {
 protected:
  void load_kernel(std::uint32_t number, Bytes variables_size = sizeof(Word)) {
    const std::string ptx = module_with("st.global.u32 [value], %t;", ".global .u32 value = 7;");
    const LoadCommand command{number, 0, ptx.size(), kVariables, variables_size};
    std::memcpy(table.begin_load(1, command, std::string("k\0padding", 9)), ptx.data(), ptx.size());
    table.finish_load(1, [this](Address address, const std::vector<Byte>& bytes) {
      EXPECT_EQ(address, kVariables);
      EXPECT_EQ(bytes, bytes_of(Word{7}));
      ++write_count;
    });
  }

  KernelTable table{{}};
  unsigned write_count = 0;
};

TEST_F(KernelTableTest, UnloadingKeepsTheDriversKernelsAndEarlierReferences) {
  table.get_driver_kernels().emplace_back().name = "of_driver";
  load_kernel(kNumber);
  const isa::Kernel& loaded = table.get_kernel(kNumber);
  table.unload_kernels();
  EXPECT_EQ(loaded.name, "k");
  EXPECT_EQ(table.get_kernel(0).name, "of_driver");
  EXPECT_THAT([&] { table.get_kernel(kNumber); },
              fails_with<SimulationError>("there is no kernel 0x80000000"));
}

TEST_F(KernelTableTest, InitialisesAModulesVariablesOnceUntilTheyAreInvalidated) {
  load_kernel(kNumber);
  load_kernel(kNumber + 1);
  EXPECT_EQ(write_count, 1);
  table.invalidate_variables(kVariables, 1);
  load_kernel(kNumber + 2);
  EXPECT_EQ(write_count, 2);
}

TEST_F(KernelTableTest, AFailedLoadDefinesNoKernel) {
  EXPECT_THAT([&] { load_kernel(kNumber, 3); },
              fails_with<InputError>("3 bytes for variables; expected at least 4"));
  EXPECT_THROW(table.get_kernel(kNumber), SimulationError);
}

/// Returns the message of the SimulationError of `validate`, or an empty string.
std::string get_error(const std::function<void()>& validate) {
  try {
    validate();
  } catch (const SimulationError& error) {
    return error.what();
  }
  return "";
}

TEST(CommandValidation, ALaunchErrorGivesTheValueAndItsRange) {
  isa::Kernel kernel;
  kernel.name = "k";
  kernel.parameter_bytes = 8;
  const auto get_launch_error = [&](Dim3 block, Bytes parameter_bytes) {
    return get_error([&] { validate_launch({0, {{1}, block}}, kernel, parameter_bytes, {32, 1}); });
  };
  EXPECT_EQ(get_launch_error({32, 32}, 8), "");
  EXPECT_EQ(get_launch_error({64, 32}, 8),
            "kernel k: block dimensions (64,32,1) give 2048 threads; expected 1 to 1024");
  EXPECT_EQ(get_launch_error({32}, 4),
            "kernel k: the launch has 4 bytes of parameters; expected at least 8");
}

TEST(CommandValidation, RangesMayEndAtTheLimitAndNotBeyondIt) {
  using Side = CopyMessage::Side;
  const Address last_page = PageTable::kFirstAddress + PageTable::kSpan - PageTable::kPageBytes;
  EXPECT_NO_THROW(validate_command(MapCommand{last_page, 0, 1}));
  EXPECT_THROW(validate_command(MapCommand{last_page, 0, 2}), SimulationError);
  CopyCommand command{{{Side::kHost, bus::kManaged - 48, 32}, {Side::kPattern, 0}, 16, 2}};
  EXPECT_NO_THROW(validate_command(command));
  ++command.copy.size;
  EXPECT_THROW(validate_command(command), SimulationError);
}

}  // namespace
}  // namespace gputlm::test

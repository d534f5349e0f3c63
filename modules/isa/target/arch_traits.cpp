#include "modules/isa/target/arch_traits.h"

#include <fmt/core.h>

#include <array>

#include "modules/isa/memory/mbarrier.h"

namespace gputlm::isa {
namespace {

/// The fields that have the same offsets from Ampere to Hopper.
constexpr ConstantBankLayout make_common_layout() {
  ConstantBankLayout layout;
  layout.block_size = {0x00, 3};
  layout.grid_size = {0x0c, 3};
  layout.shared_window = {0x18, 2};
  layout.local_window = {0x20, 2};
  layout.stack_top = {0x28, 1};
  layout.dynamic_shared_size = {0x2c, 1};
  layout.launch_id = {0x30, 2};
  layout.sm_count = {0x10c, 1};
  layout.extra_shared_size = {0x114, 1};
  return layout;
}

constexpr ConstantBankLayout make_ampere_layout() {
  ConstantBankLayout layout = make_common_layout();
  layout.bank_address = {0x40, 2};
  layout.user_bank_address = {0x50, 2};
  layout.environment = {0x88, 32};
  layout.memory_descriptor = {0x118, 2};
  layout.reserved_shared = {0x124, 1};
  layout.parameter_end_offset = {0x12c, 1};
  layout.first_parameter = 0x160;
  return layout;
}

constexpr ConstantBankLayout make_hopper_layout() {
  ConstantBankLayout layout = make_common_layout();
  layout.environment = {0x40, 10};
  layout.reserved_shared = {0x6c, 1};
  layout.user_bank_address = {0xd0, 2};
  layout.has_clusters = {0x140, 1};
  layout.cluster_size = {0x144, 3};
  layout.cluster_reciprocal = {0x150, 3};
  layout.cluster_count = {0x15c, 3};
  layout.cluster_block_count = {0x188, 1};
  layout.parameter_start_address = {0x198, 2};
  layout.parameter_end_address = {0x1a0, 2};
  layout.memory_descriptor = {0x208, 2};
  layout.first_parameter = 0x210;
  return layout;
}

/// In ascending order of architecture. The timings are the minimum distances that ptxas leaves
/// between instructions.
constexpr std::array<ArchTraits, 4> kRows{{
    // architecture, bank 0, {FP32, FP64, tensor}, mbarrier, clusters, reserved shared memory first
    {80, make_ampere_layout(), {2, 4, 1}, mbarrier::kAmpere, false, false},
    {86, make_ampere_layout(), {1, 4, 1}, mbarrier::kAmpere, false, false},
    {89, make_ampere_layout(), {1, 4, 1}, mbarrier::kAmpere, false, false},
    {90, make_hopper_layout(), {1, 2, 2}, mbarrier::kHopper, true, true},
}};

/// The costs in ptx/costs.cpp are those of this target's SASS.
constexpr unsigned kPtxReferenceArchitecture = 80;

constexpr unsigned get_major_version(unsigned architecture) { return architecture / 10; }

}  // namespace

const ArchTraits* find_arch_traits(unsigned architecture) {
  const ArchTraits* newest = nullptr;
  for (const ArchTraits& row : kRows) {
    if (row.architecture <= architecture) newest = &row;
  }
  return newest;
}

const ArchTraits& get_ptx_reference_traits() {
  return *find_arch_traits(kPtxReferenceArchitecture);
}

bool is_sass_supported(unsigned architecture) {
  return architecture >= kRows.front().architecture && architecture <= kRows.back().architecture;
}

std::string describe_supported_sass() {
  return fmt::format("sm_{} to sm_{}", kRows.front().architecture, kRows.back().architecture);
}

bool is_sass_compatible(unsigned code_architecture, unsigned gpu_architecture) {
  return code_architecture <= gpu_architecture &&
         get_major_version(code_architecture) == get_major_version(gpu_architecture);
}

}  // namespace gputlm::isa

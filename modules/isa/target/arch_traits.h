// What differs between generations of SASS, as data. A new generation is a new row in
// arch_traits.cpp. An architecture is the number in its name: 80 for sm_80.
#pragma once

#include <string>

#include "modules/common/types.h"
#include "modules/isa/ir/opcode.h"

namespace gputlm::isa {

/// Where the driver puts each value in constant bank 0, as ptxas's code reads them.
struct ConstantBankLayout {
  /// A run of 32-bit words, low word first. It is empty if the generation lacks the value.
  struct Field {
    Bytes offset = 0;
    unsigned word_count = 0;

    constexpr bool contains(Bytes byte_offset) const {
      return byte_offset - offset < word_count * sizeof(Word);
    }
  };

  Field block_size;           // x, y and z.
  Field grid_size;            // x, y and z.
  Field shared_window;        // Generic address of shared memory.
  Field local_window;         // Generic address of local memory.
  Field stack_top;            // Initial stack pointer.
  Field dynamic_shared_size;  // In bytes.
  Field launch_id;            // %gridid
  Field sm_count;             // %nsmid
  Field extra_shared_size;    // What SR_SMEMSZ counts beyond the kernel's own shared memory.
  Field environment;          // %envreg0 and those that follow it.
  Field user_bank_address;    // Global address of the program's __constant__ memory.
  Field memory_descriptor;    // The operand desc[] of global accesses.
  Field reserved_shared;      // %reserved_smem_offset_1

  Field has_clusters;         // %is_explicit_cluster
  Field cluster_size;         // x, y and z, in blocks.
  Field cluster_reciprocal;   // Of each word of `cluster_size`, as an f32.
  Field cluster_count;        // x, y and z.
  Field cluster_block_count;  // %cluster_nctarank

  // A generation locates the kernel's parameters with either the first two or the last two.
  Field bank_address;             // Generic address of offset 0 of this bank.
  Field parameter_end_offset;     // Offset in this bank of the end of the parameters.
  Field parameter_start_address;  // Generic address.
  Field parameter_end_address;    // Generic address.

  Bytes first_parameter = 0;  // Offset of the kernel's first parameter.
};

/// The throughput for which ptxas computes stall counts, where it differs between generations.
struct CompilerTiming {
  Cycles fp32_interval = 0;        // Cycles between two issues to the FP32 pipe.
  Cycles fp64_interval = 0;        // Cycles between two issues to the FP64 pipe.
  unsigned tensor_rate_scale = 0;  // Multiplies the tensor core's base rate for every type.
};

/// One SASS target.
struct ArchTraits {
  unsigned architecture = 0;
  ConstantBankLayout constant_bank;
  CompilerTiming compiler_timing;
  /// The encoding of an mbarrier object: one of the layouts in memory/mbarrier.h.
  Type mbarrier_layout{};
  /// An address in shared memory holds the rank of a block in its cluster.
  bool has_clusters = false;
  /// The reserved shared memory precedes the kernel's own, and the size of the cubin's .nv.shared
  /// section includes it. Otherwise it follows the dynamic shared memory.
  bool is_reserved_shared_first = false;
};

/// The newest row that is not newer than `architecture`, so sm_87 gets the row of sm_86. Null if
/// every row is newer.
const ArchTraits* find_arch_traits(unsigned architecture);

/// The target whose SASS the PTX front end imitates, whatever a module's .target says.
const ArchTraits& get_ptx_reference_traits();

/// Whether `architecture` lies between the oldest and the newest row, inclusive.
bool is_sass_supported(unsigned architecture);
/// That range for messages, such as "sm_80 to sm_90".
std::string describe_supported_sass();

/// SASS runs on GPUs of the same major version and the same or a later minor version.
bool is_sass_compatible(unsigned code_architecture, unsigned gpu_architecture);

}  // namespace gputlm::isa

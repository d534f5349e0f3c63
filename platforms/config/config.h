#pragma once

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

#include "interconnect/kernel/clock_domain.h"
#include "interconnect/link/nvlink.h"
#include "interconnect/link/pcie.h"
#include "interconnect/noc/cluster_network_config.h"
#include "interconnect/noc/crossbar_config.h"
#include "interconnect/noc/hub_config.h"
#include "modules/command_processor/command_processor_config.h"
#include "modules/common/bus_map.h"
#include "modules/common/floorplan.h"
#include "modules/copy_engine/copy_engine_config.h"
#include "modules/dram/dram_config.h"
#include "modules/host/host_config.h"
#include "modules/l1/l1_config.h"
#include "modules/l2/l2_config.h"
#include "modules/mmu/mmu_config.h"
#include "modules/mmu/tlb_config.h"
#include "modules/rt_core/rt_core_config.h"
#include "modules/sm/fetch_config.h"
#include "modules/sm/sm_config.h"
#include "modules/tensor_core/tensor_core_config.h"
#include "modules/texture_unit/texture_unit_config.h"
#include "modules/tma/tma_config.h"
#include "modules/warp_scheduler/warp_scheduler_config.h"
#include "platforms/config/cost_config.h"
#include "platforms/config/wiring.h"

namespace gputlm {

struct ChipConfig : ParamGroup {
  Param clock{this,
              "clock",
              Unit::kFrequency,
              1410 * kMHz,
              {kMHz, 20'000 * kMHz},
              "Clock frequency of the SMs, and of every unit that has no clock key of its own"};
  Param gpcs{this, "gpcs",   Unit::kCount,
             7,    {1, 256}, "GPCs per GPU, to which the SMs are assigned round-robin"};
  Param bounds{this,
               "bounds",
               {"writes", "all", "pages"},
               "Which accesses fault outside an allocation but within a mapped page: writes and "
               "accesses to freed memory, all, or none (pages)"};
  Param isa{
      this,
      "isa",
      Unit::kCount,
      80,
      {10, 999},
      "Newest architecture whose code the GPU accepts, and its compute capability: 80 means sm_80"};
  Param machine_code{
      this, "machine_code", {"on", "off"}, "Whether the GPU runs SASS for gpu.isa, or only PTX"};
};

struct SystemConfig : ParamGroup {
  enum Kind { kNvSwitch, kNvLink, kPcie };

  Param gpus{this,
             "gpus",
             Unit::kCount,
             1,
             {1, bus::kMaxGpus},
             "GPUs in the system, all with the same configuration"};
  Param fabric{this,
               "fabric",
               {"nvswitch", "nvlink", "pcie"},
               "Interconnect between the GPUs: NVSwitches, direct NVLinks, or only PCIe"};

  Kind kind() const { return static_cast<Kind>(fabric.value()); }
};

/// Of the NCCL library, which is software.
struct NcclConfig : ParamGroup {
  enum Algorithm { kAuto, kRing, kTree };

  Param algorithm{this,
                  "algorithm",
                  {"auto", "ring", "tree"},
                  "NCCL all-reduce algorithm; auto uses the tree up to nccl.tree_limit if there "
                  "are more than four ranks with uniform links"};
  Param tree_limit{this,
                   "tree_limit",
                   Unit::kBytes,
                   kMiB,
                   {0, 1024 * kGiB},
                   "Largest NCCL all-reduce message for which nccl.algorithm = auto uses the tree"};
  Param channels{this,
                 "channels",
                 Unit::kCount,
                 0,
                 {0, 64},
                 "Maximum channels (blocks) of an NCCL collective; 0 means two per NVLink of a "
                 "GPU, clamped to between 4 and 32"};
  Param slice{this,
              "slice",
              Unit::kBytes,
              512 * kKiB,
              {4 * kKiB, 16 * kMiB, true},
              "Maximum bytes that one block of an NCCL collective forwards per step; send and "
              "receive use a quarter"};
  Param enqueue_time{
      this,
      "enqueue_time",
      Unit::kTime,
      3300 * kNanosecond,
      {0, 1000 * kMicrosecond},
      "Host time that NCCL takes to enqueue one kernel, in addition to host.submit_time"};
  Param channel_time{
      this,
      "channel_time",
      Unit::kTime,
      205 * kNanosecond,
      {0, 1000 * kMicrosecond},
      "Host time that NCCL takes for each block of a kernel, in addition to nccl.enqueue_time"};
};

/// Every parameter of a machine. A key is a member's name, a dot and a parameter's name.
struct Config {
  // Defined out of line: constructing or copying all parameters takes seconds to compile.
  Config();
  Config(const Config& other);
  Config& operator=(const Config& other);
  ~Config();

  std::string name = "default";  // Of the preset or file; only ever shown.

  ChipConfig gpu;
  SmConfig sm;
  FetchConfig fetch;
  WarpSchedulerConfig scheduler;
  TensorCoreConfig tensor;
  TextureUnitConfig texture;
  RtCoreConfig rt;
  L1Config l1;
  TmaConfig tma;
  ClusterNetworkConfig cluster;
  CrossbarConfig crossbar;
  L2Config l2;
  DramConfig dram;
  CommandProcessorConfig command_processor;
  CopyEngineConfig copy_engine;
  MmuConfig mmu;
  TlbConfig tlb;
  HubConfig hub;
  PcieConfig pcie;
  NvLinkConfig nvlink;
  HostConfig host;
  SystemConfig system;
  NcclConfig nccl;
  ProcessConfig process;
  EnergyConfig energy;
  AreaConfig area;
  PolicySettings policies;
  /// Optional. Its GPUs beyond system.gpus are left out.
  Wiring wiring;

  struct Entry {
    std::string_view section;
    const Param* param;
    std::string key() const { return std::string(section) + "." + param->name(); }
  };
  std::vector<Entry> entries() const;

  // These throw InputError, naming the key.
  void set(std::string_view key, std::string_view value);
  const Param& param(std::string_view key) const;
  /// From "KEY=VALUE".
  void assign(std::string_view assignment);
  /// Checks the rules that involve several keys.
  void validate() const;

  /// Without its NVLinks, if those are not of the kind that system.fabric asks for.
  Wiring wiring_in_force() const;

  /// The furthest that SMs can run ahead of the rest with no effect on any result.
  Cycles max_window() const {
    return l1.ideal ? 1
                    : std::min<Cycles>({sm.launch_latency, l1.fill_latency,
                                        cluster.exists() ? cluster.latency : kNever});
  }
  Floorplan make_floorplan() const {
    return Floorplan(sm.count, gpu.gpcs, dram.channels, l2.partitions);
  }
  ClockDomain crossbar_domain() const { return {crossbar.clock, gpu.clock}; }
  ClockDomain l2_domain() const { return {l2.clock, gpu.clock}; }
  isa::IssueRules issue_rules() const { return sm.issue_rules(tensor.rules()); }
};

/// For the constructor of a module: returns `config`, or makes an SC_REPORT_ERROR of its mistake.
const Config& reported_if_invalid(const Config& config);

}  // namespace gputlm

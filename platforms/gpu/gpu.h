#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <tlm>
#include <vector>

#include "interconnect/kernel/clock.h"
#include "interconnect/noc/route_table.h"
#include "modules/command_processor/side_band.h"
#include "modules/common/page_table.h"
#include "platforms/config/config.h"
#include "platforms/gpu/gpu_options.h"
#include "platforms/gpu/kernel_record.h"

namespace gputlm {

// The units are only declared, so that editing one does not rebuild the users of a Gpu.
class Bridge;
struct BuildContext;
class CommandProcessor;
class CopyEngine;
class Core;
class Crossbar;
class Gpc;
class Hub;
class InitiatorPort;
class KernelRecorder;
class LineSplitter;
class MemoryPartition;
class MemoryWindowRunner;
class Mmu;
template <typename Unit>
class ParallelRunner;
class Sm;
class TlbStage;

/// The netlist of a whole GPU: GPCs of SMs, TLBs, a crossbar, L2 slices with their DRAM channels, a
/// command processor, copy engines, an MMU and the hub to its links. It has no behaviour of its
/// own, and is driven as doc/device.md describes.
class Gpu : public sc_core::sc_module {
 public:
  /// The position of the GPU in a system of several.
  struct Attachment {
    GpuIndex index;
    NvLinkPorts nvlinks;
  };

  /// Addresses are those of modules/common/bus_map.h.
  tlm::tlm_target_socket<> from_pcie{"from_pcie"};
  tlm::tlm_initiator_socket<> to_pcie{"to_pcie"};
  std::deque<tlm::tlm_target_socket<>> from_nvlink;
  std::deque<tlm::tlm_initiator_socket<>> to_nvlink;

  /// An invalid `config` is an SC_REPORT_ERROR.
  Gpu(const sc_core::sc_module_name& name, const Config& config, const GpuOptions& options = {},
      const Attachment& attachment = {});
  ~Gpu() override;

  // For the parts that GpuOptions leaves out. An index out of range throws InputError, and so does
  // the socket of a part that is present.
  /// An external scheduler, tensor core or L1 binds to the sockets of the SM (modules/sm/sm.h).
  Sm& sm(unsigned index);
  tlm::tlm_target_socket<>& l1_socket(unsigned sm);
  const PageTable& pages() const { return pages_; }
  /// To each of these, bind a memory with addresses from zero to channel_capacity().
  tlm::tlm_initiator_socket<>& l2_socket(unsigned slice);
  tlm::tlm_initiator_socket<>& memory_socket(unsigned channel);
  Bytes channel_capacity() const;

  /// The interrupt output and the reset input; see doc/device.md.
  std::function<void(bool)>& on_interrupt();
  void reset();

  const Config& config() const { return config_; }
  GpuIndex index() const { return index_; }
  Clock& clock() { return clock_; }
  const Clock& clock() const { return clock_; }
  SideBand& side_band();
  /// False while its units may make untimed accesses beyond its links; see QuantumScheduler.
  bool is_isolated() const;

  /// `observer` must outlive the simulation. It is called on the SystemC thread.
  void add_observer(CommandObserver& observer);
  /// Optional. Called on the SystemC thread for each launch, at most one window after its end, or
  /// at the end of a concurrent quantum.
  std::function<void(const KernelRecord&)> on_kernel;
  std::vector<KernelProgress> running_kernels();
  /// For a run that ends early: adds partial records of the kernels that are still running.
  void close_records();
  const std::vector<KernelRecord>& records() const;
  const ActiveTotals& in_kernels() const;
  const CounterTotals& counters() const { return counters_; }
  CounterTotals& counters() { return counters_; }

 private:
  void build_command_processor(const BuildContext& context);
  void build_interconnect(const BuildContext& context, const NvLinkPorts& nvlinks);
  void bind_links(unsigned nvlink_port_count);
  void build_cores(const BuildContext& context);
  void build_memory(const BuildContext& context);
  void build_memory_runner();
  void build_copy_engines();
  InitiatorPort& add_bridge(InitiatorPort& port);
  Core& get_core(unsigned index);
  MemoryPartition& get_memory_partition(unsigned index);

  Config config_;
  GpuOptions options_;
  GpuIndex index_;
  Floorplan floorplan_;
  Clock clock_;
  PageTable pages_;
  CounterTotals counters_;

  std::unique_ptr<KernelRecorder> recorder_;
  std::unique_ptr<CommandProcessor> command_processor_;
  std::vector<std::unique_ptr<CopyEngine>> copy_engines_;
  std::vector<std::unique_ptr<LineSplitter>> copy_splitters_;
  std::unique_ptr<Mmu> mmu_;
  std::unique_ptr<TlbStage> tlb_stage_;
  std::unique_ptr<Hub> hub_;
  std::unique_ptr<Crossbar> crossbar_;
  std::vector<std::unique_ptr<Gpc>> gpcs_;
  std::vector<std::unique_ptr<MemoryPartition>> memory_partitions_;
  std::vector<std::unique_ptr<Bridge>> bridges_;
  std::unique_ptr<ParallelRunner<Core>> parallel_runner_;
  std::unique_ptr<MemoryWindowRunner> memory_runner_;  // Null if the memory system keeps lock step.
};

}  // namespace gputlm

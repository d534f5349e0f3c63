#pragma once

#include <map>
#include <vector>

#include "modules/common/bus_map.h"

namespace gputlm::cuda {

/// Converts between the program's device ordinals and the system's GPUs, and counts resets.
class DeviceTable {
 public:
  /// `visible_gpus` is indexed by ordinal.
  explicit DeviceTable(std::vector<GpuIndex> visible_gpus);

  bool is_empty() const { return visible_gpus_.empty(); }
  /// These three throw CudaApiError: kNoDevice if the table is empty, and kInvalidDevice if it
  /// lacks `ordinal` or `gpu`.
  unsigned get_count() const;
  GpuIndex get_gpu(int ordinal) const;
  int get_ordinal(GpuIndex gpu) const;

  /// A reset frees all memory of the GPU, so libraries compare this to detect stale buffers.
  unsigned get_reset_count(GpuIndex gpu) const;
  void record_reset(GpuIndex gpu) { ++reset_counts_[gpu]; }

 private:
  std::vector<GpuIndex> visible_gpus_;
  std::map<GpuIndex, unsigned> reset_counts_;
};

inline unsigned get_pci_bus(GpuIndex gpu) { return gpu + 1; }

}  // namespace gputlm::cuda

#include "platforms/tools/report/cost.h"

#include "platforms/tools/report/metrics.h"
#include "platforms/tools/report/sample.h"

namespace gputlm {
namespace {

double real(std::uint64_t value) { return static_cast<double>(value); }

/// From millionths, which both the square micrometre and the femtojoule are.
Breakdown totalled(Breakdown parts) {
  double total = 0;
  for (auto& [name, value] : parts) total += value /= 1e6;
  parts.emplace_back("total", total);
  return parts;
}

}  // namespace

Breakdown area_of(const Config& config) {
  const AreaConfig& area = config.area;
  const SmConfig& sm = config.sm;
  const double logic = real(config.process.logic_area) / 100;
  const double sram = real(config.process.sram_area) / 100 / kMiB;
  const double subcores = real(sm.count * sm.subcores);
  const double lanes =
      real(sm.int_lanes * area.int_lane + (sm.fp32_lanes + sm.fp16_lanes) * area.fp32_lane +
           sm.sfu_lanes * area.fp64_lane) +
      sm.fp64_lanes_each() * real(area.fp64_lane);
  return totalled(
      {{"sm", logic * subcores * (real(area.subcore) + lanes) +
                  sram * real(sm.count * sm.registers * sizeof(Word)) * real(area.registers)},
       {"tensor", logic * subcores * real(config.tensor.fp16_rate * area.tensor_step)},
       {"l1", sram *
                  real(sm.count *
                       (config.l1.size + (sm.has_shared_apart() ? sm.shared_size.value() : 0))) *
                  real(area.l1)},
       {"crossbar", logic * real(sm.count * config.crossbar.width * area.crossbar_byte)},
       {"l2", sram * real(config.l2.size) * real(area.l2)},
       {"dram", real(config.dram.channels * config.dram.bus_width * area.dram_byte)},
       {"links",
        real(config.pcie.lanes * area.pcie_lane + config.nvlink.ports * area.nvlink_port)}});
}

Breakdown energy_of(const Sample& s) {
  const Config& config = s.config;
  const EnergyConfig& energy = config.energy;
  const auto cost = [&s](const char* counter, const Param& each) {
    return s[counter] * real(each);
  };
  const auto drawn = [&s](double microwatts) { return microwatts * s.nanoseconds(); };
  const double chip = real(config.process.switching_energy) / 100;
  const double lanes = cost("pipe.int", energy.int_lane) + cost("pipe.fp32", energy.fp32_lane) +
                       cost("pipe.multiply", energy.fp32_lane) +
                       cost("pipe.fp64", energy.fp64_lane) + cost("pipe.fp16", energy.fp16_lane) +
                       cost("pipe.sfu", energy.sfu_lane);
  const double crossed = count_l2_sectors(s);
  const double dram_bytes = s["dram.bytes_read"] + s["dram.bytes_written"];
  return totalled({{"sm", chip * (cost("sm.issue_cycles", energy.instruction) +
                                  lanes * real(config.sm.warp_size) +
                                  cost("sm.active_cycles", energy.sm_cycle))},
                   {"tensor", chip * cost("tensor.multiply_adds", energy.tensor_step)},
                   {"l1", chip * (cost("l1.global_lines", energy.l1_access) +
                                  cost("l1.shared_wavefronts", energy.l1_access))},
                   {"crossbar", chip * crossed * real(energy.crossbar_sector)},
                   {"l2", chip * (crossed + dram_bytes / kSectorBytes) * real(energy.l2_sector)},
                   {"dram", dram_bytes * real(energy.dram_byte) +
                                cost("dram.row_misses", energy.dram_activate) +
                                drawn(real(config.dram.channels * energy.dram_channel))},
                   {"links", cost("pcie_in.wire_bytes", energy.pcie_byte) +
                                 cost("pcie_out.wire_bytes", energy.pcie_byte) +
                                 cost("nvlink_out.wire_bytes", energy.nvlink_byte)},
                   {"static", drawn(real(energy.board) +
                                    area_of(config).back().second * real(energy.leakage))}});
}

}  // namespace gputlm

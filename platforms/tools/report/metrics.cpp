#include "platforms/tools/report/metrics.h"

#include <algorithm>
#include <cmath>

#include "modules/sm/stall_reason.h"
#include "platforms/gpu/link_counters.h"
#include "platforms/tools/report/cost.h"
#include "platforms/tools/report/sample.h"

namespace gputlm {
namespace {

std::optional<double> ratio(double part, double whole) {
  return whole == 0 ? std::nullopt : std::optional(part / whole);
}

/// The cycles of that many units together.
double cycles_of(const Sample& s, std::uint64_t units) {
  return static_cast<double>(s.cycles) * static_cast<double>(units);
}
double scheduler_cycles(const Sample& s) {
  return cycles_of(s, s.config.sm.count * s.config.sm.subcores);
}
double dram_bytes(const Sample& s) { return s["dram.bytes_read"] + s["dram.bytes_written"]; }

auto hit_rate(const char* hits, const char* misses) {
  return [=](const Sample& s) { return ratio(s[hits], s[hits] + s[misses]); };
}

/// Of one pipe in each sub-core.
std::optional<double> pipe_share(const Sample& s, double instructions, isa::Pipe pipe) {
  const Cycles interval = s.config.sm.pipe_timings()[isa::index_of(pipe)].interval;
  return ratio(instructions * static_cast<double>(interval), scheduler_cycles(s));
}
auto pipe_share(const char* counter, isa::Pipe pipe) {
  return [=](const Sample& s) { return pipe_share(s, s[counter], pipe); };
}

/// Bytes in each of the SMs' cycles, when an SM has `own` and a GPC `shared`.
double crossbar_peak(const Config& config, double own, Bytes shared) {
  const CrossbarConfig& crossbar = config.crossbar;
  if (crossbar.ideal) return 0;
  const double of_sms = own * static_cast<double>(config.sm.count);
  if (crossbar.gpc_width == 0) return of_sms;
  const Bytes width = shared != 0 ? shared : crossbar.gpc_width.value();
  return std::min(of_sms,
                  config.crossbar_domain().rate(config.make_floorplan().get_gpc_count() * width));
}

std::optional<double> crossbar_utilization(const Sample& s) {
  const Config& config = s.config;
  const auto share = [&](double sectors, double own, Bytes shared) {
    return ratio(sectors * kSectorBytes, cycles_of(s, 1) * crossbar_peak(config, own, shared));
  };
  return std::max(
      share(s["l1.sector_misses"] + s["l1.sectors_prefetched"],
            config.crossbar_domain().rate(config.crossbar.width), config.crossbar.gpc_width),
      share(s["l1.sectors_written"], static_cast<double>(config.l1.width),
            config.crossbar.gpc_request_width));
}

auto busiest_port(bool of_nvlink) {
  return [=](const Sample& s) {
    double most = 0;
    for (const std::string& key : port_counters(s.config, of_nvlink)) most = std::max(most, s[key]);
    return ratio(most, s.nanoseconds() * kNanosecond);
  };
}

std::vector<Metric> general_metrics() {
  return {
      {"ipc", "instructions/cycle", "Warp instructions per cycle, summed over all SMs",
       [](const Sample& s) {
         return ratio(static_cast<double>(s.warp_instructions), cycles_of(s, 1));
       }},
      {"occupancy", "share",
       "Mean resident warps of an SM while it has a block, as a fraction of sm.max_warps",
       [](const Sample& s) {
         return ratio(s["sm.warp_cycles"],
                      s["sm.active_cycles"] * static_cast<double>(s.config.sm.max_warps));
       }},
      {"l1_hit_rate", "share",
       "Fraction of loaded sectors that hit in the L1 or merged with an outstanding miss",
       hit_rate("l1.sector_hits", "l1.sector_misses")},
      {"l2_hit_rate", "share",
       "Fraction of the sectors accessed in the L2 that needed no new fetch from DRAM",
       hit_rate("l2.sector_hits", "l2.sector_misses")},
      {"dram_gb_per_s", "GB/s", "Achieved DRAM bandwidth, for reads and writes together",
       [](const Sample& s) { return ratio(dram_bytes(s), s.nanoseconds()); }},
      {"energy_nj", "nJ", "Estimated dynamic and static energy of the whole card",
       [](const Sample& s) { return std::round(energy_of(s).back().second); }},
      {"power_w", "W", "Estimated mean power of the whole card: energy_nj divided by the duration",
       [](const Sample& s) { return ratio(energy_of(s).back().second, s.nanoseconds()); }},
      {"scheduler.cycles", "scheduler-cycles",
       "Cycles summed over all warp schedulers; equals sm.issue_cycles plus all scheduler.stall_* "
       "values",
       scheduler_cycles},
      {"scheduler.stall_no_block", "scheduler-cycles",
       "Warp scheduler cycles in an SM with no resident block: launch overhead, the grid's tail, "
       "or a grid that is too small",
       [](const Sample& s) {
         return std::max(0.0, scheduler_cycles(s) - s["sm.active_cycles"] *
                                                        static_cast<double>(s.config.sm.subcores));
       }}};
}

std::vector<Metric> make_sm_utilizations() {
  return {
      {"issue_utilization", "share", "Fraction of warp scheduler cycles that issued an instruction",
       [](const Sample& s) { return ratio(s["sm.issue_cycles"], scheduler_cycles(s)); },
       "instruction issue", "sm.count or gpu.clock"},
      {"int_utilization", "share", "Fraction of cycles in which the INT32 pipes were busy",
       pipe_share("pipe.int", isa::Pipe::kInt), "the INT32 pipes", "sm.int_lanes"},
      {"fp32_utilization", "share",
       "Fraction of cycles in which the FP32 pipes were busy, including integer multiplies",
       [](const Sample& s) {
         return pipe_share(s, s["pipe.fp32"] + s["pipe.multiply"], isa::Pipe::kFp32);
       },
       "the FP32 pipes", "sm.fp32_lanes"},
      {"multiply_utilization", "share",
       "Fraction of cycles in which the integer multiply lanes executed multiplies",
       pipe_share("pipe.multiply", isa::Pipe::kMultiply), "the integer multipliers",
       "sm.multiply_lanes"},
      {"fp64_utilization", "share", "Fraction of cycles in which the FP64 pipes were busy",
       [](const Sample& s) {
         const double sharing =
             static_cast<double>(s.config.sm.fp64_lanes) / s.config.sm.fp64_lanes_each();
         return pipe_share(s, s["pipe.fp64"] * sharing, isa::Pipe::kFp64);
       },
       "the FP64 pipes", "sm.fp64_lanes"},
      {"fp16_utilization", "share", "Fraction of cycles in which the FP16 pipes were busy",
       pipe_share("pipe.fp16", isa::Pipe::kFp16), "the FP16 pipes", "sm.fp16_lanes"},
      {"sfu_utilization", "share",
       "Fraction of cycles in which the special function units were busy",
       pipe_share("pipe.sfu", isa::Pipe::kSfu), "the SFUs", "sm.sfu_lanes"},
      {"load_store_utilization", "share",
       "Fraction of cycles in which the sub-cores' load/store pipes were sending addresses to the "
       "L1",
       pipe_share("pipe.memory", isa::Pipe::kMemory), "the load/store pipes", "sm.memory_lanes"},
      {"tensor_utilization", "share",
       "Fraction of cycles in which the tensor cores' multipliers were active",
       [](const Sample& s) { return ratio(s["tensor.busy_cycles"], scheduler_cycles(s)); },
       "the tensor cores", "tensor.fp16_rate"},
      {"texture_utilization", "share",
       "Fraction of cycles in which the texture units' filter stages were busy",
       [](const Sample& s) {
         return ratio(s["texture.busy_cycles"], cycles_of(s, s.config.sm.count));
       },
       "the texture units", "texture.rate"},
      {"rt_utilization", "share",
       "Fraction of the RT cores' peak rate of box tests or of triangle tests, whichever is higher",
       [](const Sample& s) {
         const RtCoreConfig& rt = s.config.rt;
         return ratio(std::max(s["rt.box_tests"] / static_cast<double>(rt.box_tests),
                               s["rt.triangle_tests"] / static_cast<double>(rt.triangle_tests)),
                      cycles_of(s, s.config.sm.count));
       },
       "the RT cores", "rt.box_tests and rt.triangle_tests"}};
}

std::vector<Metric> make_memory_utilizations() {
  return {
      {"l1_utilization", "share",
       "Fraction of cycles in which the L1 pipelines served global, local or shared memory "
       "accesses",
       [](const Sample& s) {
         return ratio(s["l1.global_wavefronts"] + s["l1.shared_wavefronts"],
                      cycles_of(s, s.config.sm.count));
       },
       "L1 and shared memory", "sm.count, or look for bank conflicts and scattered accesses"},
      {"crossbar_utilization", "share",
       "Fraction of the peak bandwidth between the L1s and the crossbar, in the busier direction",
       crossbar_utilization, "the crossbar",
       "l1.width, crossbar.width, crossbar.gpc_width and crossbar.gpc_request_width, or l1.size"},
      {"l2_utilization", "share", "Fraction of L2 cycles in which the slices were busy",
       [](const Sample& s) {
         return ratio(s["l2.busy_cycles"],
                      cycles_of(s, 1) * s.config.l2_domain().rate(s.config.dram.channels));
       },
       "L2 bandwidth", "l2.width and crossbar.width, or l1.size", true},
      {"dram_utilization", "share",
       "Achieved DRAM bandwidth as a fraction of the peak pin bandwidth",
       [](const Sample& s) {
         return ratio(dram_bytes(s), s.nanoseconds() * s.config.dram.peak_bytes_per_second() / 1e9);
       },
       "DRAM bandwidth", "dram.channels or dram.data_rate, or l2.size", true},
      {"external_memory_utilization", "share",
       "Fraction of time for which external memories withheld END_REQ; absent if they never did",
       [](const Sample& s) {
         const double stall_time = s["external_memory.stall_ps"];
         return stall_time == 0 ? std::nullopt : ratio(stall_time, s.nanoseconds() * kNanosecond);
       },
       "DRAM bandwidth of the external memory", "the rate at which it accepts requests, or l2.size",
       true},
      {"pcie_utilization", "share",
       "Fraction of time for which the busier direction of the GPU's PCIe link was transmitting",
       busiest_port(false), "PCIe", "pcie.generation or pcie.lanes", true},
      {"nvlink_utilization", "share",
       "Fraction of time for which the NVLinks to one neighbouring chip were transmitting, for the "
       "busiest neighbour and direction",
       busiest_port(true), "NVLink", "nvlink.ports or nvlink.rate", true}};
}

}  // namespace

const std::vector<Metric>& metrics() {
  // Never destroyed: the summary is written after a program's static destructors have run.
  static const auto& all = *[] {
    auto* both = new std::vector<Metric>(general_metrics());
    for (const auto make_metrics : {make_sm_utilizations, make_memory_utilizations}) {
      for (Metric& utilization : make_metrics()) both->push_back(std::move(utilization));
    }
    return both;
  }();
  return all;
}

std::optional<double> metric(std::string_view name, const Sample& sample) {
  return std::find_if(metrics().begin(), metrics().end(),
                      [&](const Metric& m) { return m.name == name; })
      ->compute(sample);
}

double count_l2_sectors(const Sample& sample) {
  return sample["l2.sector_hits"] + sample["l2.sector_misses"] + sample["external_l2.sectors"];
}

std::vector<std::string> port_counters(const Config& config, bool of_nvlink) {
  std::vector<std::string> keys;
  const unsigned ports = !of_nvlink ? 1 : config.system.gpus > 1 ? config.nvlink.ports.value() : 0;
  for (unsigned port = 0; port < ports; ++port) {
    for (const bool is_outward : {true, false})
      keys.push_back(get_port_section(of_nvlink, port, is_outward) + ".busy_ps");
  }
  return keys;
}

std::optional<ChiefStall> chief_stall(const Sample& sample) {
  std::optional<ChiefStall> chief;
  for (unsigned index = 0; index < kWarpStallCount; ++index) {
    const std::string reason = kStallReasons[index].name;
    const double cycles = sample["sm.stall_" + reason];
    const double share = ratio(cycles, std::max(sample["sm.warp_cycles"], cycles)).value_or(0);
    if (share > (chief ? chief->share : 0)) chief = {reason, share};
  }
  return chief;
}

}  // namespace gputlm

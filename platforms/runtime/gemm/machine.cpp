#include "platforms/runtime/gemm/machine.h"

#include "platforms/runtime/kernels/kernel_builder.h"
#include "platforms/runtime/kernels/reduction.h"

namespace gputlm::gemm {
namespace {

double get_number(const std::string& key) {
  return static_cast<double>(kernels::get_config_value(key.c_str()));
}

int get_integer(const char* key) { return static_cast<int>(kernels::get_config_value(key)); }

/// The frequency of `clock_key` relative to the SMs'. A clock of zero follows theirs.
double get_clock_ratio(const char* clock_key) {
  const double frequency = get_number(clock_key);
  return frequency == 0 ? 1 : frequency / get_number("gpu.clock");
}

void read_arithmetic(Machine& machine) {
  enum Shapes { kAmpere, kVolta, kHopper };  // The choices of tensor.shapes.
  const int shapes = get_integer("tensor.shapes");
  machine.has_mma = shapes != kVolta && get_integer("sm.warp_size") == kernels::kWarpSize;
  machine.has_wgmma = machine.has_mma && shapes == kHopper && get_integer("tma.width") != 0 &&
                      is_target_supported(kernels::Target::kSm90a);
  machine.has_fp8 = is_target_supported(kernels::Target::kSm89);
  // In the order of DataType.
  constexpr const char* kTensorTypes[] = {"fp64", "tf32", "fp16", "bf16", "fp8", "fp8", "", "int8"};
  for (std::size_t index = 0; index < std::size(kTensorTypes); ++index) {
    const DataType arithmetic_type = get_traits(static_cast<DataType>(index)).arithmetic_type;
    double lanes = get_number("sm.fp32_lanes");
    if (arithmetic_type == DataType::kI32) lanes = get_number("sm.multiply_lanes");
    if (arithmetic_type == DataType::kF64)
      lanes = get_number("sm.fp64_lanes") / get_number("sm.fp64_sharing");
    machine.simt_rates[index] = machine.subcore_count * lanes;
    if (*kTensorTypes[index] == '\0') continue;
    machine.tensor_rates[index] =
        machine.subcore_count * get_number(fmt::format("tensor.{}_rate", kTensorTypes[index])) /
        (arithmetic_type == DataType::kF32 ? get_number("tensor.fp32_sum_passes") : 1);
  }
  machine.tensor_register_bandwidth = machine.subcore_count * get_number("tensor.register_width");
}

void read_memory_system(Machine& machine) {
  constexpr double kPicosecondsPerSecond = 1e12;
  const double clock = get_number("gpu.clock");
  const double crossbar_ratio = get_clock_ratio("crossbar.clock");
  const double channel_count = get_number("dram.channels");
  machine.shared_bandwidth = 4 * get_number("l1.shared_banks");
  machine.sm_read_bandwidth = get_number("crossbar.width") * crossbar_ratio;
  machine.sm_write_bandwidth = get_number("l1.width");
  machine.l2_bandwidth = channel_count * get_number("l2.width") * get_clock_ratio("l2.clock");
  machine.l2_write_bandwidth = machine.l2_bandwidth;
  if (const double gpc_width = get_number("crossbar.gpc_width"); gpc_width != 0) {
    const double request_width = get_number("crossbar.gpc_request_width");
    const double scale = get_number("gpu.gpcs") * crossbar_ratio;
    machine.l2_write_bandwidth =
        std::min(machine.l2_bandwidth, scale * (request_width != 0 ? request_width : gpc_width));
    machine.l2_bandwidth = std::min(machine.l2_bandwidth, scale * gpc_width);
  }
  machine.dram_bandwidth =
      channel_count * get_number("dram.bus_width") * get_number("dram.data_rate") / clock;
  machine.memory_latency = get_number("l1.fill_latency") + get_number("l2.hit_latency") +
                           get_number("l2.far_latency") + 2 * get_number("crossbar.latency") +
                           get_number("dram.latency") / kPicosecondsPerSecond * clock;
}

Machine read_machine() {
  Machine machine;
  machine.sm_count = get_integer("sm.count");
  const int gpc_count = get_integer("gpu.gpcs");
  for (int gpc = 0; get_integer("cluster.max_blocks") >= 2 && gpc < gpc_count; ++gpc)
    machine.paired_sm_count +=
        static_cast<int>(ceil_div(machine.sm_count - gpc, gpc_count)) / 2 * 2;
  machine.subcore_count = get_integer("sm.subcores");
  machine.max_warps =
      get_integer("sm.max_warps") * get_integer("sm.warp_size") / kernels::kWarpSize;
  machine.register_count = get_integer("sm.registers");
  machine.max_thread_registers = get_integer("sm.max_thread_registers");
  machine.shared_size = get_integer("sm.shared_size");
  machine.shared_reserve = get_integer("sm.shared_reserve");
  machine.cluster_latency = get_number("cluster.latency");
  machine.block_launch_latency = get_number("sm.launch_latency");
  machine.kernel_launch_latency = get_number("command_processor.launch_setup");
  read_arithmetic(machine);
  read_memory_system(machine);
  return machine;
}

}  // namespace

double Machine::get_rate(Template kind, DataType type) const {
  const auto index = static_cast<std::size_t>(type);
  if (kind == Template::kSkinny || kind == Template::kSimt) return simt_rates[index];
  return (kind == Template::kMma ? has_mma : has_wgmma) ? tensor_rates[index] : 0;
}

const Machine& get_machine() {
  static const Machine machine = read_machine();
  return machine;
}

}  // namespace gputlm::gemm

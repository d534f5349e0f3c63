// The coefficients of energy and area. They are for one process, and ProcessConfig scales them.
#pragma once

#include "modules/common/param.h"

namespace gputlm {

struct ProcessConfig : ParamGroup {
  static constexpr Range kPercent{1, 10000};

  Param logic_area{
      this, "logic_area", Unit::kCount,
      100,  kPercent,     "Area of logic in this process, as a percentage of its area at 7 nm"};
  Param sram_area{
      this,
      "sram_area",
      Unit::kCount,
      100,
      kPercent,
      "Area of register files and caches in this process, as a percentage of their area at 7 nm"};
  Param switching_energy{
      this,
      "switching_energy",
      Unit::kCount,
      100,
      kPercent,
      "Dynamic energy on the chip in this process, as a percentage of that energy at 7 nm"};
};

struct EnergyConfig : ParamGroup {
  static constexpr Range kEnergy{0, 1'000'000'000};
  static constexpr Range kPower{0, 1'000'000'000};

  Param instruction{
      this,          "instruction",
      Unit::kEnergy, 360'000,
      kEnergy,       "Energy to issue one warp instruction, including its register operands"};
  Param int_lane{this, "int_lane", Unit::kEnergy,
                 400,  kEnergy,    "Energy of one operation in one INT32 lane"};
  Param fp32_lane{
      this, "fp32_lane", Unit::kEnergy,
      1690, kEnergy,     "Energy of one operation in one FP32 lane, also for an integer multiply"};
  Param fp64_lane{this, "fp64_lane", Unit::kEnergy,
                  6000, kEnergy,     "Energy of one operation in one FP64 lane"};
  Param fp16_lane{this,          "fp16_lane",
                  Unit::kEnergy, 1000,
                  kEnergy,       "Energy of one operation on a pair of values in one FP16 lane"};
  Param sfu_lane{this, "sfu_lane", Unit::kEnergy,
                 5000, kEnergy,    "Energy of one operation in one SFU lane"};
  Param tensor_step{this, "tensor_step", Unit::kEnergy,
                    720,  kEnergy,       "Energy of one multiply-add in a tensor core"};
  Param sm_cycle{this,    "sm_cycle", Unit::kEnergy,
                 200'000, kEnergy,    "Clock energy per cycle of an SM that has a resident block"};
  Param l1_access{this,          "l1_access",
                  Unit::kEnergy, 136'000,
                  kEnergy,       "Energy of one L1 line access, or of one shared memory wavefront"};
  Param crossbar_sector{
      this,          "crossbar_sector",
      Unit::kEnergy, 256'000,
      kEnergy,       "Energy to move one 32-byte sector through the crossbar, to or from the L2"};
  Param l2_sector{this,   "l2_sector", Unit::kEnergy,
                  56'000, kEnergy,     "Energy to read or write one 32-byte sector in the L2"};
  Param dram_byte{this,   "dram_byte", Unit::kEnergy,
                  27'840, kEnergy,     "Energy to read or write one byte of an open DRAM row"};
  Param dram_activate{this,    "dram_activate", Unit::kEnergy,
                      909'000, kEnergy,         "Energy to activate one DRAM row"};
  Param pcie_byte{this,   "pcie_byte", Unit::kEnergy,
                  91'200, kEnergy,     "Energy to send or receive one byte over PCIe"};
  Param nvlink_byte{this,   "nvlink_byte", Unit::kEnergy,
                    44'000, kEnergy,       "Energy to send one byte over NVLink"};
  Param board{
      this,         "board",
      Unit::kPower, 32'330'000,
      kPower,       "Constant power of the card, without energy.leakage and energy.dram_channel"};
  Param leakage{this,   "leakage", Unit::kPower,
                28'000, kPower,    "Leakage power per square millimetre of the die"};
  Param dram_channel{this,    "dram_channel", Unit::kPower,
                     150'000, kPower,         "Refresh and standby power of one DRAM channel"};
};

struct AreaConfig : ParamGroup {
  static constexpr Range kArea{0, 1'000'000'000};

  Param subcore{this,    "subcore", Unit::kArea,
                330'000, kArea,     "Area of the control logic of one sub-core"};
  Param int_lane{this, "int_lane", Unit::kArea, 1845, kArea, "Area of one INT32 lane"};
  Param fp32_lane{this, "fp32_lane", Unit::kArea,
                  1392, kArea,       "Area of one FP32 lane, and of one FP16 lane"};
  Param fp64_lane{this, "fp64_lane", Unit::kArea,
                  7116, kArea,       "Area of one FP64 lane, and of one SFU lane"};
  Param tensor_step{
      this,        "tensor_step",
      Unit::kArea, 263,
      kArea,       "Area of a tensor core for each f16 multiply-add per cycle (tensor.fp16_rate)"};
  Param registers{this,      "registers", Unit::kArea,
                  6'280'000, kArea,       "Area per MiB of register file"};
  Param l1{this, "l1", Unit::kArea, 2'720'000, kArea, "Area per MiB of L1 cache and shared memory"};
  Param l2{this, "l2", Unit::kArea, 2'370'000, kArea, "Area per MiB of L2 cache"};
  Param crossbar_byte{this,        "crossbar_byte",
                      Unit::kArea, 7188,
                      kArea,       "Area of the crossbar per SM and per byte of crossbar.width"};
  Param dram_byte{this,    "dram_byte", Unit::kArea,
                  126'500, kArea,       "Area of the DRAM controller and PHY per eight data pins"};
  Param pcie_lane{this,    "pcie_lane", Unit::kArea,
                  521'000, kArea,       "Area of the PCIe controller and PHY per lane"};
  Param nvlink_port{this,      "nvlink_port", Unit::kArea,
                    2'663'000, kArea,         "Area of the NVLink controller and PHY per link"};
};

}  // namespace gputlm

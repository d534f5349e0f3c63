#pragma once

#include "modules/common/policy.h"

namespace gputlm {

struct DramConfig : ParamGroup {
  static constexpr const char* kSchedulingKind = "DRAM scheduling";
  static constexpr const char* kMappingKind = "bank mapping";
  enum Refresh { kAllBanks, kPerBank, kOff };
  enum PagePolicy { kOpenPage, kClosedPage };

  Param size{this,
             "size",
             Unit::kBytes,
             80 * kGiB,
             {4 * kMiB, 2048 * kGiB},
             "Total DRAM capacity of one GPU"};
  Param channels{
      this,         "channels",
      Unit::kCount, 80,
      {1, 1024},    "Independent DRAM channels (pseudo-channels for HBM), each with one L2 slice"};
  Param bus_width{this, "bus_width",    Unit::kBytes,
                  8,    {1, 256, true}, "Width of the data bus of one DRAM channel"};
  Param data_rate{this,
                  "data_rate",
                  Unit::kFrequency,
                  3186 * kMHz,
                  {10 * kMHz, 100'000 * kMHz},
                  "Transfers per second on each DRAM data pin"};
  Param banks{this, "banks", Unit::kCount, 32, {1, 256, true}, "Banks per DRAM channel"};
  Param bank_groups{this, "bank_groups",  Unit::kCount,
                    4,    {1, 256, true}, "Bank groups per DRAM channel"};
  Param group_interval{this,
                       "group_interval",
                       Unit::kCount,
                       2,
                       {1, 16},
                       "Minimum interval between two bursts in one DRAM bank group, in burst times "
                       "(tCCD_L / tCCD_S)"};
  Param row_size{this,
                 "row_size",
                 Unit::kBytes,
                 kKiB,
                 {kLineBytes, 64 * kKiB, true},
                 "Size of one row (page) of a DRAM bank"};
  Param bank_run{this,
                 "bank_run",
                 Unit::kBytes,
                 kLineBytes,
                 {kLineBytes, 64 * kKiB, true},
                 "Consecutive bytes after which the hashed DRAM mapping alternates between two "
                 "bank groups; capped at dram.row_size"};

  static constexpr Range kTiming{0, 10 * kMicrosecond};
  Param t_rcd{
      this,        "t_rcd",
      Unit::kTime, 14 * kNanosecond,
      kTiming,     "DRAM tRCD: minimum time from an activate to a read or write of that bank"};
  Param t_rp{this,        "t_rp",
             Unit::kTime, 14 * kNanosecond,
             kTiming,     "DRAM tRP: minimum time from a precharge to an activate of that bank"};
  Param t_ras{this,        "t_ras",
              Unit::kTime, 34 * kNanosecond,
              kTiming,     "DRAM tRAS: minimum time from an activate to a precharge of that bank"};
  Param t_rrd{this,        "t_rrd",
              Unit::kTime, 4 * kNanosecond,
              kTiming,     "DRAM tRRD_S: minimum time between two activates in a channel"};
  Param t_rrd_l{this,        "t_rrd_l",
                Unit::kTime, 4 * kNanosecond,
                kTiming,     "DRAM tRRD_L: minimum time between two activates in one bank group"};
  Param t_faw{this,        "t_faw",
              Unit::kTime, 15 * kNanosecond,
              kTiming,     "DRAM tFAW: window in which a channel allows at most four activates"};
  Param t_cl{this,        "t_cl",
             Unit::kTime, 14 * kNanosecond,
             kTiming,     "DRAM CAS latency: time from a read command to its data"};
  Param t_cwl{this,        "t_cwl",
              Unit::kTime, 5 * kNanosecond,
              kTiming,     "DRAM CAS write latency: time from a write command to its data"};
  Param t_rtp{this,        "t_rtp",
              Unit::kTime, 5 * kNanosecond,
              kTiming,     "DRAM tRTP: minimum time from a read to a precharge of that bank"};
  Param t_wr{
      this,        "t_wr",
      Unit::kTime, 16 * kNanosecond,
      kTiming,     "DRAM tWR: minimum time from the end of write data to a precharge of that bank"};
  Param t_wtr{
      this,        "t_wtr",
      Unit::kTime, 6 * kNanosecond,
      kTiming,     "DRAM tWTR_S: minimum time from the end of write data to a read in the channel"};
  Param t_wtr_l{
      this,
      "t_wtr_l",
      Unit::kTime,
      8 * kNanosecond,
      kTiming,
      "DRAM tWTR_L: minimum time from the end of write data to a read in the same bank group"};
  Param t_rtw{
      this,
      "t_rtw",
      Unit::kTime,
      2 * kNanosecond,
      kTiming,
      "DRAM read-to-write turnaround: minimum time from the end of read data to write data"};
  Param t_refi{this,
               "t_refi",
               Unit::kTime,
               3900 * kNanosecond,
               {100 * kNanosecond, 1000 * kMicrosecond},
               "DRAM tREFI: interval between two refreshes of a bank"};
  Param t_rfc{this,        "t_rfc",
              Unit::kTime, 220 * kNanosecond,
              kTiming,     "DRAM tRFC: time for which a refresh blocks its banks"};
  Param refresh{this,
                "refresh",
                {"all_banks", "per_bank", "off"},
                "Whether a DRAM channel refreshes all banks at once, one bank at a time, or never"};

  Param scheduler{this, "scheduler", policy_names(kSchedulingKind, "fr-fcfs"),
                  "Scheduling policy of a DRAM controller: fr-fcfs prefers ready row hits, and "
                  "fcfs takes the oldest request"};
  Param page_policy{this,
                    "page_policy",
                    {"open", "closed"},
                    "Whether a DRAM row stays open after an access, or is precharged"};
  Param mapping{this, "mapping", policy_names(kMappingKind, "hashed"),
                "Policy that maps the addresses of a DRAM channel to banks and rows"};
  Param queue{
      this,         "queue",
      Unit::kCount, 64,
      {1, 4096},    "Capacity of a DRAM controller's request queue, for reads and writes together"};
  Param write_batch{
      this,         "write_batch",
      Unit::kCount, 24,
      {1, 4096},    "Queued writes at which a DRAM controller drains its writes ahead of reads"};
  Param latency{this,        "latency",
                Unit::kTime, 148 * kNanosecond,
                kTiming,     "Latency that the DRAM controller and PHY add to each read"};
  Param ideal{this,
              "ideal",
              {"off", "on"},
              "Whether DRAM has unlimited bandwidth, so that every read takes dram.t_cl plus "
              "dram.latency, for limit studies"};

  double peak_bytes_per_second() const {
    return static_cast<double>(channels * bus_width) * static_cast<double>(data_rate);
  }
};

}  // namespace gputlm

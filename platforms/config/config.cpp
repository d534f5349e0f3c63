#include "platforms/config/config.h"

#include <fmt/core.h>

#include <algorithm>
#include <systemc>
#include <utility>

#include "modules/common/error.h"
#include "modules/common/page_table.h"
#include "modules/common/text.h"
#include "platforms/config/table_reader.h"
#include "platforms/config/topology.h"

namespace gputlm {

Config::Config() = default;
Config::Config(const Config& other) = default;
Config& Config::operator=(const Config& other) = default;
Config::~Config() = default;

namespace {

std::vector<std::pair<std::string_view, const ParamGroup*>> list_sections(const Config& config) {
  std::vector<std::pair<std::string_view, const ParamGroup*>> sections{
      {"gpu", &config.gpu},
      {"sm", &config.sm},
      {"fetch", &config.fetch},
      {"scheduler", &config.scheduler},
      {"tensor", &config.tensor},
      {"texture", &config.texture},
      {"rt", &config.rt},
      {"l1", &config.l1},
      {"tma", &config.tma},
      {"cluster", &config.cluster},
      {"crossbar", &config.crossbar},
      {"l2", &config.l2},
      {"dram", &config.dram},
      {"command_processor", &config.command_processor},
      {"copy_engine", &config.copy_engine},
      {"mmu", &config.mmu},
      {"tlb", &config.tlb},
      {"hub", &config.hub},
      {"pcie", &config.pcie},
      {"nvlink", &config.nvlink},
      {"host", &config.host},
      {"system", &config.system},
      {"nccl", &config.nccl},
      {"process", &config.process},
      {"energy", &config.energy},
      {"area", &config.area}};
  for (const PolicySettings::Entry& policy : config.policies.entries()) {
    if (!policy.params) continue;
    const std::string& section = policy.type->name;
    if (section == "topology" ||
        std::any_of(sections.begin(), sections.end(),
                    [&](const auto& other) { return other.first == section; }))
      throw InputError(
          fmt::format("policy '{0}' has parameters, but the key section '{0}' already exists; "
                      "rename the policy",
                      section));
    sections.emplace_back(section, policy.params.get());
  }
  return sections;
}

}  // namespace

std::vector<Config::Entry> Config::entries() const {
  std::vector<Entry> all;
  for (const auto& [section, group] : list_sections(*this)) {
    for (std::size_t i = 0; i < group->member_count(); ++i)
      all.push_back({section, &group->member(i)});
  }
  return all;
}

const Param& Config::param(std::string_view key) const {
  const std::size_t dot = key.find('.');
  for (const auto& [section, group] : list_sections(*this)) {
    if (section != key.substr(0, dot)) continue;
    for (std::size_t i = 0; i < group->member_count(); ++i) {
      if (group->member(i).name() == key.substr(dot + 1)) return group->member(i);
    }
  }
  std::vector<std::string> keys;
  if (dot == std::string_view::npos && key != "extends") keys.emplace_back("extends");
  for (const Entry& entry : entries()) keys.push_back(entry.key());
  throw InputError(fmt::format("unknown key '{}'{}", key, did_you_mean(key, keys)));
}

void Config::set(std::string_view key, std::string_view value) {
  auto& found = const_cast<Param&>(param(key));
  located(std::string(key), [&] { found.parse(value); });
}

void Config::assign(std::string_view assignment) {
  const std::size_t equals = assignment.find('=');
  if (equals == std::string_view::npos)
    throw InputError(fmt::format("'{}' is not KEY=VALUE", assignment));
  set(trim(assignment.substr(0, equals)), trim(assignment.substr(equals + 1)));
}

void Config::validate() const {
  const auto require_at_least = [](const char* key, const Param& param, std::uint64_t minimum,
                                   const std::string& reason) {
    if (param >= minimum) return;
    throw InputError(fmt::format("{} must be at least {}, but is {}: {}", key,
                                 format_quantity(minimum, param.unit()), param.text(), reason));
  };
  const auto require_at_most = [](const char* key, const Param& param, std::uint64_t maximum,
                                  const std::string& reason) {
    if (param <= maximum) return;
    throw InputError(fmt::format("{} must be at most {}, but is {}: {}", key,
                                 format_quantity(maximum, param.unit()), param.text(), reason));
  };
  require_at_most(
      "sm.max_warps", sm.max_warps, 64 * sm.subcores,
      fmt::format("a sub-core holds 64 warps, and sm.subcores is {}", sm.subcores.text()));
  require_at_least("sm.registers", sm.registers,
                   sm.subcores * round_up(16 * sm.warp_size, sm.register_step),
                   fmt::format("each sub-core (sm.subcores={}) must hold one warp with 16 "
                               "registers per thread (sm.warp_size={}, sm.register_step={})",
                               sm.subcores.text(), sm.warp_size.text(), sm.register_step.text()));
  require_at_least(
      "l1.size", l1.size, l1.ways * kLineBytes,
      fmt::format("each way (l1.ways={}) needs one {}-byte line", l1.ways.text(), kLineBytes));
  require_at_least(
      "l2.size", l2.size, dram.channels * l2.ways * kLineBytes,
      fmt::format("each way (l2.ways={}) of each slice (dram.channels={}) needs one {}-byte line",
                  l2.ways.text(), dram.channels.text(), kLineBytes));
  for (const auto& [key, clock] : {std::pair("crossbar", &crossbar.clock), {"l2", &l2.clock}}) {
    if (*clock == 0 || (*clock <= 100 * gpu.clock && gpu.clock <= 100 * *clock)) continue;
    throw InputError(
        fmt::format("{}.clock must be 0, or within a factor of 100 of gpu.clock ({}), but is {}",
                    key, gpu.clock.text(), clock->text()));
  }
  require_at_least("tlb.gpc_reach", tlb.gpc_reach, tlb.sm_reach,
                   "an entry of a GPC's TLB must cover tlb.sm_reach");
  require_at_least(
      "dram.t_refi", dram.t_refi, 2 * (dram.t_rfc + dram.t_rp + dram.t_ras),
      fmt::format("the minimum is twice the sum of dram.t_rfc={}, dram.t_rp={} and dram.t_ras={}",
                  dram.t_rfc.text(), dram.t_rp.text(), dram.t_ras.text()));
  require_at_most(
      "dram.size", dram.size, PageTable::span_of_one(system.gpus) / 2,
      fmt::format("all GPUs (system.gpus={}) share one virtual address range", system.gpus.text()));
  static_cast<void>(Topology(*this));
}

Wiring Config::wiring_in_force() const {
  const SystemConfig::Kind kind =
      wiring.has_nvswitch() ? SystemConfig::kNvSwitch : SystemConfig::kNvLink;
  return {wiring.pcie, kind == system.kind() ? wiring.nvlink : Wiring::Links()};
}

const Config& reported_if_invalid(const Config& config) {
  try {
    config.validate();
  } catch (const InputError& error) {
    SC_REPORT_ERROR("gputlm/config", error.what());
  }
  return config;  // NOLINT(bugprone-return-const-ref-from-parameter): for member initialisers.
}

}  // namespace gputlm

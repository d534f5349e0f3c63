#include "platforms/gpu/memory_partition.h"

#include <fmt/core.h>

#include "modules/dram/dram_controller.h"
#include "modules/l2/l2_slice.h"
#include "platforms/gpu/external_memory_counters.h"

namespace gputlm {
namespace {

/// A bit for each L2 partition in which slice `index` has a partner that is not left out.
std::uint64_t find_partner_partitions(const BuildContext& context, unsigned index) {
  std::uint64_t partitions = 0;
  for (unsigned partition = 0; partition < context.floorplan.get_partition_count(); ++partition) {
    const std::optional<unsigned> partner = context.floorplan.find_partner_slice(index, partition);
    if (partner && !context.options.leaves_out(Part::kL2, *partner)) partitions |= bit(partition);
  }
  return partitions;
}

std::unique_ptr<L2Slice> make_l2_slice(const BuildContext& context, unsigned index) {
  return std::make_unique<L2Slice>(
      fmt::format("l2_slice{}", index).c_str(), context.clock, context.config.l2, context.floorplan,
      index, find_partner_partitions(context, index),
      context.make_policy<ReplacementPolicy>(context.config.l2.replacement));
}

}  // namespace

MemoryPartition::MemoryPartition(const BuildContext& context, unsigned index,
                                 InitiatorPort& crossbar_output, const BridgeFactory& add_bridge)
    : index_(index) {
  if (context.options.leaves_out(Part::kL2, index)) {
    external_l2_socket_ = &add_bridge(crossbar_output);
    count_external_l2(context, crossbar_output);
    count_external_memory(context, *external_l2_socket_);
    return;
  }
  l2_slice_ = make_l2_slice(context, index);
  crossbar_output.bind(l2_slice_->from_crossbar);
  context.counters.add("l2", l2_slice_->stats());
  if (context.options.leaves_out(Part::kMemory, index)) {
    count_external_memory(context, l2_slice_->to_memory);
    return;
  }
  const DramConfig& config = context.config.dram;
  dram_ = std::make_unique<DramController>(
      fmt::format("dram{}", index).c_str(), context.clock, config, get_capacity(context.config),
      DramPolicies{context.make_policy<DramSchedulingPolicy>(config.scheduler),
                   context.make_policy<BankMappingPolicy>(config.mapping)},
      index);
  l2_slice_->to_memory.bind(dram_->from_l2);
  context.counters.add("dram", dram_->stats());
}

MemoryPartition::~MemoryPartition() = default;

Bytes MemoryPartition::get_capacity(const Config& config) {
  return round_up(ceil_div(config.dram.size, config.dram.channels), config.crossbar.interleave);
}

void MemoryPartition::bind_flush_socket(UnitInitiator<FlushMessage>& socket) {
  socket.bind(l2_slice_->from_command_processor);
}

void MemoryPartition::bind_partners(
    const Floorplan& floorplan, const std::vector<std::unique_ptr<MemoryPartition>>& predecessors) {
  if (!has_l2_slice()) return;
  const unsigned own_partition = floorplan.get_slice_partition(index_);
  for (unsigned partition = 0; partition < own_partition; ++partition) {
    const std::optional<unsigned> index = floorplan.find_partner_slice(index_, partition);
    if (!index || !predecessors[*index]->has_l2_slice()) continue;
    L2Slice& partner = *predecessors[*index]->l2_slice_;
    l2_slice_->to_partners.at(partition).bind(partner.from_partners.at(own_partition));
    partner.to_partners.at(own_partition).bind(l2_slice_->from_partners.at(partition));
    l2_slice_->set_partner(partition, partner);
    partner.set_partner(own_partition, *l2_slice_);
  }
}

InitiatorPort& MemoryPartition::get_l2_socket() {
  if (has_l2_slice())
    throw InputError(
        fmt::format("L2 slice {0} has not been left out; use leave_out(Part::kL2, {0})", index_));
  return *external_l2_socket_;
}

InitiatorPort& MemoryPartition::get_memory_socket() {
  if (!has_l2_slice())
    throw InputError(fmt::format(
        "DRAM channel {0} is part of an external L2 slice; bind l2_socket({0}) instead", index_));
  if (dram_)
    throw InputError(fmt::format(
        "DRAM channel {0} has not been left out; use leave_out(Part::kMemory, {0})", index_));
  return l2_slice_->to_memory;
}

}  // namespace gputlm

#include "modules/sampling/functional_executor.h"

#include <algorithm>
#include <utility>

namespace gputlm {
namespace {

using State = isa::FunctionalGrid::State;

}  // namespace

FunctionalExecutor::FunctionalExecutor(const PageTable& pages,
                                       isa::UntimedMemory::Backing& physical_memory,
                                       const Setting& setting)
    : pages_(pages),
      physical_memory_(physical_memory),
      warms_caches_(setting.warms_caches),
      memory_(pages, *this),
      system_calls_(memory_),
      prober_(pages, physical_memory) {
  warp_slots_.add_range(setting.first_warp_slot, setting.warp_slot_count);
}

void FunctionalExecutor::start_blocks(Grid& grid, std::uint64_t first_block,
                                      std::uint64_t block_count) {
  auto blocks = std::make_unique<isa::FunctionalGrid>(
      grid.launch, grid.wave_size,
      isa::FunctionalGrid::Machine{memory_, system_calls_, warp_slots_},
      isa::FunctionalGrid::Blocks{first_block, first_block + block_count});
  ranges_[grid.launch.id()] = {std::move(blocks), grid.untimed_retired};
  grid.functional_state = Grid::FunctionalState::kRunning;
}

FunctionalExecutor::Turn FunctionalExecutor::run_turn(Grid& grid, Warming warming) {
  const BlockRange& range = ranges_.at(grid.launch.id());
  isa::FunctionalGrid& blocks = *range.blocks;
  const std::uint64_t finished_before = blocks.finished_blocks();
  const std::uint64_t steady_before = grid.untimed_retired.steady - range.earlier_retired.steady;
  Turn turn{};
  State state = State::kFinished;
  warmed_bytes_ = 0;
  warming_ = warming;
  try {
    state = blocks.run_a_while();
  } catch (const isa::Fault& fault) {
    turn.fault = fault;
  }
  warming_ = Warming::kGranules;
  turn.has_finished_block = blocks.finished_blocks() != finished_before;
  turn.is_advancing = is_advancing(blocks, state, steady_before);
  turn.warmed_bytes = warmed_bytes_;

  grid.finished_count += blocks.finished_blocks() - finished_before;
  grid.untimed_retired = range.earlier_retired;
  grid.untimed_retired += blocks.retired();
  if (state == State::kFinished) {
    grid.functional_state = Grid::FunctionalState::kNone;
    release_blocks(grid);
  } else {
    grid.functional_state = state == State::kPolling ? Grid::FunctionalState::kPolling
                                                     : Grid::FunctionalState::kRunning;
  }
  return turn;
}

std::uint64_t FunctionalExecutor::skip_unstarted_blocks(const Grid& grid) {
  return ranges_.at(grid.launch.id()).blocks->start_no_more();
}

void FunctionalExecutor::release_blocks(const Grid& grid) { ranges_.erase(grid.launch.id()); }

void FunctionalExecutor::append_resident_blocks(std::vector<isa::Block*>& blocks) const {
  for (const auto& [launch_id, range] : ranges_) {
    for (isa::Block* block : range.blocks->resident_blocks()) blocks.push_back(block);
  }
}

void FunctionalExecutor::warm_range(const AddressRange& range) {
  constexpr Bytes kGranule = isa::UntimedMemory::kGranule;
  if (!warms_caches_) return;
  const isa::UntimedMemory::GranuleUse use{
      range.is_written ? unsigned{low_bits(kGranule / kLineBytes)} : 0,
      isa::UntimedMemory::GranuleUse::kAllSectors};
  const Address end = ceil_div(range.end, kGranule);
  const Address first = range.begin / kGranule;
  auto position = static_cast<double>(first);
  while (position < static_cast<double>(end)) {
    const Address physical =
        pages_.translate(static_cast<Address>(position) * kGranule, false).physical;
    if (physical < PageTable::kBusAperture) physical_memory_.note_use(physical, use);
    position += 1 / range.density;
  }
}

bool FunctionalExecutor::read_memory(Address address, Byte* bytes, Bytes size) {
  memory_.write_back();
  return transfer_virtual(false, address, bytes, size);
}

bool FunctionalExecutor::write_memory(Address address, std::vector<Byte> bytes) {
  return transfer_virtual(true, address, bytes.data(), bytes.size());
}

bool FunctionalExecutor::transfer_virtual(bool writes, Address address, Byte* bytes, Bytes size) {
  for (Bytes offset = 0, chunk_size = 0; offset < size; offset += chunk_size) {
    const Address physical = pages_.translate(address + offset, writes).physical;
    if (physical == PageTable::kUnmapped) return false;
    const Bytes page_size =
        PageTable::covers(address + offset) ? PageTable::kPageBytes : PageTable::kGranuleBytes;
    chunk_size = std::min(size - offset, page_size - (address + offset) % page_size);
    physical_memory_.transfer(writes, physical, bytes + offset, chunk_size);
  }
  return true;
}

void FunctionalExecutor::note_use(Address address, isa::UntimedMemory::GranuleUse use) {
  if (!warms_caches_) return;
  warmed_bytes_ += isa::UntimedMemory::kGranule;
  if (warming_ == Warming::kGranules) use.sectors = use.kAllSectors;
  if (warming_ != Warming::kNothing) physical_memory_.note_use(address, use);
}

}  // namespace gputlm

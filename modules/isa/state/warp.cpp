#include "modules/isa/state/warp.h"

#include <fmt/core.h>

#include <algorithm>

#include "modules/common/text.h"

namespace gputlm::isa {

void Warp::start(Block& block, unsigned slot, std::uint64_t gpu_slot) {
  const Launch& launch = block.launch();
  const Kernel& kernel = launch.kernel();
  ops_ = kernel.ops.data();
  width_ = kernel.warp_size;
  block_ = &block;
  index_in_block_ = block.join(*this);
  arrival = {};
  cluster_arrivals = 0;
  granted_registers = round_up(kernel.machine_registers, 8);
  last_poll = nullptr;
  spin = {};
  slot_ = slot;
  local_memory_ = launch.local_memory(gpu_slot);

  registers_.reserve(std::size_t{kernel.registers} * width_);
  files_ = {registers_.data(), launch.constant_rows()};
  predicate_storage_.resize(kernel.predicates);
  predicates_ = predicate_storage_.data();
  predicates_[kTrue.index] = ~LaneMask{0};

  const unsigned threads_left =
      launch.shape().block.volume() - std::uint64_t{index_in_block_} * width_;
  flow.start(low_bits(std::min(threads_left, width_)));
  if (kernel.recording == nullptr) return playback.reset();
  if (playback == nullptr) playback = std::make_unique<Playback>();
  playback->start(*kernel.recording, block.index() * launch.warps_per_block() + index_in_block_,
                  *this);
}

void Warp::write(Operand result, const Word* values, LaneMask lanes) {
  Word* words = result_row(result);
  if (lanes == low_bits(width_)) {
    std::copy_n(values, width_, words);
  } else {
    for (const unsigned lane : SetBits(lanes)) words[lane] = values[lane];
  }
}

void Warp::broadcast(Operand result, Word value, LaneMask lanes) {
  Word* words = result_row(result);
  if (lanes == low_bits(width_)) {
    std::fill_n(words, width_, value);
  } else {
    for (const unsigned lane : SetBits(lanes)) words[lane] = value;
  }
}

Dim3 Warp::thread(unsigned lane) const {
  return block_->launch().shape().block.coordinates(index_in_block_ * width_ + lane);
}

std::uint32_t Warp::fingerprint() const {
  constexpr std::uint64_t kMixer = 0x9e3779b97f4a7c15;
  // Several chains, which the host overlaps. Rows are whole multiples of them.
  constexpr std::size_t kChains = 8;
  std::array<std::uint64_t, kChains> chains{};
  const std::size_t words = std::size_t{block_->launch().kernel().registers} * width_;
  for (const Word* word = registers_.data(); word < registers_.data() + words; word += kChains) {
    for (std::size_t i = 0; i < kChains; ++i) chains[i] = (chains[i] + word[i]) * kMixer;
  }
  std::uint64_t digest = 0;
  for (const std::uint64_t chain : chains) digest = (digest + (chain ^ chain >> 32)) * kMixer;
  for (const LaneMask predicate : predicate_storage_) digest = (digest + predicate) * kMixer;
  return digest ^ digest >> 32;
}

Fault Warp::locate(const Fault& fault, const MicroOp& op) const {
  const Kernel& kernel = block_->launch().kernel();
  std::string message = fmt::format("in kernel {}: {}", demangle(kernel.name), fault.what());
  if (fault.kind != Fault::kDeadlock) {
    const Dim3 block = block_->position();
    const Dim3 position = thread(fault.lane.value_or(0));
    message += fmt::format("\n  by thread ({},{},{}) of block ({},{},{})\n  in {}", position.x,
                           position.y, position.z, block.x, block.y, block.z, kernel.describe(op));
  }
  return {fault.kind, message, fault.lane, fault.address};
}

}  // namespace gputlm::isa

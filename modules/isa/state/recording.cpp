// A step is its instruction with these flags, its lanes, and then its addresses.
#include "modules/isa/state/recording.h"

#include <algorithm>
#include <utility>

#include "modules/isa/state/warp.h"

namespace gputlm::isa {
namespace {

constexpr Word kOnlyCounted = Recording::kMostInstructions;
constexpr Word kListed = kOnlyCounted << 1;
constexpr Word kStrided = kOnlyCounted << 2;  // The first address, and the distance between them.
constexpr std::size_t kWordsInAWrite = 1 << 16;

}  // namespace

void Recording::add(const Step& step) {
  const auto put = [this](Address address) {
    unwritten_.insert(unwritten_.end(),
                      {static_cast<Word>(address), static_cast<Word>(address >> 32)});
  };
  const Address* const first = step.addresses;
  const unsigned count = first != nullptr ? count_bits(step.lanes) : 0;
  const Address stride = count > 1 ? first[1] - first[0] : 0;
  const bool is_strided =
      count > 2 && std::adjacent_find(first, first + count, [stride](Address a, Address b) {
                     return b - a != stride;
                   }) == first + count;
  unwritten_.insert(unwritten_.end(), {step.instruction | (step.takes_effect ? 0 : kOnlyCounted) |
                                           (is_strided   ? kStrided
                                            : count != 0 ? kListed
                                                         : 0),
                                       step.lanes});
  std::for_each(first, first + (is_strided ? 1 : count), put);
  if (is_strided) put(stride);
  if (unwritten_.size() >= kWordsInAWrite) flush();
}

void Recording::flush() {
  steps_.write(written_, unwritten_.data(), unwritten_.size() * sizeof(Word));
  written_ += unwritten_.size() * sizeof(Word);
  unwritten_.clear();
}

void Recording::end_warp(std::uint64_t warp) {
  flush();
  const Extent extent{std::exchange(warp_begin_, written_), written_};
  extents_.write(warp * sizeof(Extent), &extent, sizeof(Extent));
}

Recording::Extent Recording::extent_of(std::uint64_t warp) const {
  Extent extent{};
  extents_.read(warp * sizeof(Extent), &extent, sizeof(Extent));
  return extent;
}

void Playback::start(const Recording& recording, std::uint64_t warp_number, Warp& warp) {
  recording_ = &recording;
  unread_ = recording.extent_of(warp_number);
  next_ = count_ = 0;
  counted_ = {};
  at_end() ? warp.flow.go_to(recording.idle_pc) : load_step(warp);
}

void Playback::advance(Warp& warp) {
  warp.block().retired += counted_;
  at_end() ? warp.flow.start(0) : load_step(warp);
}

inline Word Playback::take() {
  if (next_ == count_) {
    const Bytes size = std::min<Bytes>(sizeof(buffer_), unread_.end - unread_.begin);
    recording_->steps_.read(unread_.begin, buffer_.data(), size);
    unread_.begin += size;
    next_ = 0;
    count_ = size / sizeof(Word);
  }
  return buffer_[next_++];
}

void Playback::load_step(Warp& warp) {
  const auto take_address = [this] {
    const Word low = take();
    return Address{take()} << 32 | low;
  };
  const Word head = take();
  const Word lanes = take();
  counted_ = {1, count_bits(lanes)};
  warp.flow.go_to(recording_->pcs[head % Recording::kMostInstructions]);
  warp.set_predicate(kRecordedLanes, (head & kOnlyCounted) == 0 ? lanes : 0, ~LaneMask{0});
  if ((head & (kListed | kStrided)) == 0) return;
  const bool is_strided = (head & kStrided) != 0;
  Address address = is_strided ? take_address() : 0;
  const Address stride = is_strided ? take_address() : 0;
  Word* const low = warp.result_row(kRecordedLow);
  Word* const high = warp.result_row(kRecordedHigh);
  for (const unsigned lane : SetBits(lanes)) {
    if (!is_strided) address = take_address();
    low[lane] = address;
    high[lane] = address >> 32;
    address += stride;
  }
}

}  // namespace gputlm::isa

#include "platforms/runtime/driver/staging.h"

#include <algorithm>

#include "modules/host/host.h"

namespace gputlm {
namespace {

/// With so many in use, the host waits for the oldest.
constexpr std::size_t kMostBuffers = 256;

}  // namespace

void StagingBuffers::take(std::list<Buffer>& taken, std::optional<StreamId> stream) {
  auto found = std::find_if(returned_.begin(), returned_.end(), [&](const Buffer& buffer) {
    return !buffer.last_use || streams_.reached(*buffer.last_use) ||
           buffer.last_use->point.stream == stream;
  });
  const bool must_wait = found == returned_.end() && returned_.size() >= kMostBuffers;
  if (found == returned_.end() && !must_wait) {
    ZeroedMemory bytes(size_);
    const Address address = host_.map(bytes.data(), size_);
    return taken.push_back({std::move(bytes), address});
  }
  taken.splice(taken.end(), returned_, must_wait ? returned_.begin() : found);
  if (must_wait) streams_.wait_for(*taken.back().last_use);
}

StagingBuffers::Buffer& StagingBuffers::Pair::next() {
  held_.size() < 2 ? pool_.take(held_, stream_) : held_.splice(held_.end(), held_, held_.begin());
  return held_.back();
}

void StagingBuffers::Pair::use_until_now(Buffer& buffer, StreamId stream) {
  if (const auto old = std::exchange(buffer.last_use, pool_.streams_.mark(stream)))
    pool_.streams_.forget(*old);
}

void StagingBuffers::Pair::use_until_now(StreamId stream) {
  for (Buffer& buffer : held_) use_until_now(buffer, stream);
}

}  // namespace gputlm

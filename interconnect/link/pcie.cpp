#include "interconnect/link/pcie.h"

#include <algorithm>

namespace gputlm {
namespace {

constexpr unsigned kFirstWithFlits = 6;
constexpr double kFlitShare = 236.0 / 256;
constexpr Bytes kFraming = 8;
constexpr Bytes kDoubleWord = 4;
constexpr double kAckAndUpdate = 16;

}  // namespace

double PcieConfig::raw_bytes_per_second() const {
  return 1e9 * static_cast<double>(bit(generation - 3) * lanes) *
         (generation < kFirstWithFlits ? 128.0 / 130 : 1);
}

LinkFormat PcieConfig::format() const {
  const bool has_flits = generation >= kFirstWithFlits;
  const double share =
      has_flits ? kFlitShare : 1 - kAckAndUpdate / static_cast<double>(ack_interval);
  const Bytes header = packet_overhead - (has_flits ? kFraming : 0);
  LinkFormat format{
      raw_bytes_per_second() * share,
      latency,
      {header, max_payload},
      {header - kDoubleWord, std::min<Bytes>({max_payload, max_completion, max_read_request})},
      max_read_request,
      kDoubleWord,
      buffer};
  format.posts_writes = true;
  format.tags = tags;
  return format;
}

}  // namespace gputlm

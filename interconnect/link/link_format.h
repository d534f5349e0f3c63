#pragma once

#include "modules/common/types.h"

namespace gputlm {

/// What tells one kind of link from another: its rate, its packets and its flow control.
struct LinkFormat {
  /// How a message is cut into packets. One with no data is a bare header.
  struct Packets {
    Bytes header;
    Bytes max_data;
  };

  /// Each way, that packets can use, on all stripes together.
  double bytes_per_second;
  Picoseconds latency;
  Packets request;
  Packets response;
  Bytes max_read;   // That one request may ask for.
  Bytes data_unit;  // Data is padded to a multiple of this.
  Bytes buffer;     // For writes at each end, and again for reads. Credits stand for its room.
  /// Parallel links, which take packets in turn.
  unsigned stripes = 1;
  /// Writes get no response packet, and responses do not pass them.
  bool posts_writes = false;
  /// The read requests that the second end can have under way; zero for any number.
  unsigned tags = 0;

  struct MessageSize {
    std::uint32_t data_bytes;
    std::uint32_t wire_bytes;
    std::uint32_t packets;
  };
  /// For an access of `length` bytes, of which the message carries `data_bytes`.
  MessageSize get_request_size(bool is_write, Bytes length, Bytes data_bytes) const {
    return get_size(length, data_bytes, {request.header, is_write ? request.max_data : max_read});
  }
  /// A write's acknowledgement is one flit, however long a header is.
  MessageSize get_response_size(bool is_write, Bytes length, Bytes data_bytes) const {
    return get_size(length, data_bytes,
                    {is_write ? data_unit : response.header, response.max_data});
  }

 private:
  MessageSize get_size(Bytes length, Bytes data_bytes, Packets packets) const {
    const Bytes extent = data_bytes != 0 ? data_bytes : length;
    const auto count = static_cast<std::uint32_t>(
        extent <= packets.max_data ? 1 : ceil_div(extent, packets.max_data));
    const Bytes wire_bytes =
        ((data_bytes + data_unit - 1) & ~(data_unit - 1)) + count * packets.header;
    return {static_cast<std::uint32_t>(data_bytes), static_cast<std::uint32_t>(wire_bytes), count};
  }
};

}  // namespace gputlm

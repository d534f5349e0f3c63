#pragma once

#include <list>
#include <optional>

#include "modules/common/os/zeroed_memory.h"
#include "platforms/runtime/driver/streams.h"

namespace gputlm {

/// The pinned buffers through which pageable memory is copied, and so is one GPU's to another that
/// it has no access to.
class StagingBuffers {
 public:
  struct Buffer {
    ZeroedMemory bytes;
    Address bus_address;
    std::optional<Streams::Event> last_use = std::nullopt;
  };
  /// A copy's two buffers, which it uses in turn.
  class Pair {
   public:
    /// With a `stream`, only that stream's later work may use them; the host may not.
    explicit Pair(StagingBuffers& pool, std::optional<StreamId> stream = std::nullopt)
        : pool_(pool), stream_(stream) {}
    Pair(const Pair&) = delete;
    Pair& operator=(const Pair&) = delete;
    ~Pair() { pool_.returned_.splice(pool_.returned_.end(), held_); }

    Buffer& next();
    /// The buffer, or both, are in use until the stream has done what it has been given.
    void use_until_now(Buffer& buffer, StreamId stream);
    void use_until_now(StreamId stream);

   private:
    StagingBuffers& pool_;
    std::optional<StreamId> stream_;
    std::list<Buffer> held_;
  };

  StagingBuffers(Host& host, Streams& streams, Bytes size)
      : host_(host), streams_(streams), size_(size) {}

 private:
  void take(std::list<Buffer>& taken, std::optional<StreamId> stream);

  Host& host_;
  Streams& streams_;
  Bytes size_;
  std::list<Buffer> returned_;  // Oldest first.
};

}  // namespace gputlm

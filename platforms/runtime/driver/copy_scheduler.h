#pragma once

#include <cstdint>
#include <functional>

#include "platforms/runtime/driver/staging.h"
#include "platforms/runtime/driver/streams.h"

namespace gputlm {

struct HostConfig;

/// Chooses the path of each copy or fill, and submits its commands: to one copy engine, through
/// pinned staging buffers, or as a memcpy on the host.
class CopyScheduler {
 public:
  /// The source or destination of a copy: rows that are `pitch` bytes apart.
  struct Endpoint {
    enum class Kind { kPageable, kPinned, kManaged, kDevice };
    Kind kind;
    Address address;
    Bytes pitch = 0;
    GpuIndex gpu = 0;         // For kDevice.
    Address bus_address = 0;  // For kPinned and kManaged.
  };
  struct Transfer {
    Endpoint to;
    Endpoint from;
    Bytes row_bytes;
    std::uint64_t row_count;
  };
  struct Options {
    /// If false, the engine accesses pageable memory directly, and the call only enqueues.
    bool stages_pageable_memory;
    /// Between GPUs: whether each has access to the other's memory.
    bool can_source_write;
    bool can_destination_read;
  };
  /// Receives the bus address and size of managed memory that a copy engine will write.
  using ManagedWriteHandler = std::function<void(Address, Bytes)>;

  CopyScheduler(Host& host, Streams& streams, const HostConfig& config,
                ManagedWriteHandler on_managed_write);

  /// With staging, pageable memory is no longer in use on return. The source's GPU does the work
  /// if it can, whichever GPU `stream` belongs to.
  void copy(StreamId stream, const Transfer& transfer, Options options);
  /// Throws InputError if `to` is pageable.
  void fill(StreamId stream, const Endpoint& to, Word pattern, Bytes row_bytes,
            std::uint64_t row_count);

 private:
  void submit(StreamId stream, GpuIndex gpu, const CopyMessage& message);
  Picoseconds copy_on_host(const Transfer& transfer) const;
  void enqueue_host_copy(StreamId stream, const Transfer& transfer);
  void copy_without_staging(StreamId stream, const Transfer& transfer);
  void copy_from_pageable(StreamId stream, const Transfer& transfer);
  void copy_to_pageable(StreamId stream, const Transfer& transfer);
  void copy_through_host(StreamId stream, const Transfer& transfer);

  Host& host_;
  Streams& streams_;
  const HostConfig& config_;
  ManagedWriteHandler on_managed_write_;
  StagingBuffers staging_;
};

}  // namespace gputlm

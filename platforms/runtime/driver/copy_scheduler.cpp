#include "platforms/runtime/driver/copy_scheduler.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <deque>
#include <utility>

#include "modules/common/error.h"
#include "modules/common/page_table.h"
#include "modules/common/sparse_bytes.h"
#include "modules/host/host.h"
#include "platforms/runtime/driver/host_address.h"

namespace gputlm {
namespace {

using Buffer = StagingBuffers::Buffer;
using Endpoint = CopyScheduler::Endpoint;
using Kind = Endpoint::Kind;
using Side = CopyMessage::Side;
using Transfer = CopyScheduler::Transfer;

/// `endpoint` as the copy engine of `engine_gpu` addresses it.
CopyMessage::Place make_place(const Endpoint& endpoint, GpuIndex engine_gpu) {
  if (endpoint.kind == Kind::kDevice)
    return {endpoint.gpu == engine_gpu ? Side::kDevice : Side::kPeer, endpoint.address,
            endpoint.pitch};
  // Kernels reach managed bytes without crossing the link, so they could pass a posted write.
  const bool is_managed = endpoint.kind == Kind::kManaged;
  return {Side::kHost, endpoint.bus_address + (is_managed ? PageTable::kBusAperture : 0),
          endpoint.pitch, is_managed};
}

CopyMessage make_message(const Transfer& transfer, GpuIndex engine_gpu) {
  return {make_place(transfer.to, engine_gpu), make_place(transfer.from, engine_gpu),
          transfer.row_bytes, transfer.row_count};
}

/// Splits `chunk` in two: from its source to `buffer`, and from `buffer` to its destination.
std::pair<Transfer, Transfer> split_at_buffer(const Transfer& chunk, Buffer& buffer) {
  const Endpoint staged{Kind::kPinned, address_of(buffer.bytes.data()), chunk.row_bytes, 0,
                        buffer.bus_address};
  return {{staged, chunk.from, chunk.row_bytes, chunk.row_count},
          {chunk.to, staged, chunk.row_bytes, chunk.row_count}};
}

/// Visits chunks of at most `max_bytes`: whole rows, or parts of one row.
template <typename Visitor>
void for_each_chunk(const Transfer& transfer, Bytes max_bytes, Visitor visit) {
  const std::uint64_t rows_per_chunk = std::max<Bytes>(max_bytes / transfer.row_bytes, 1);
  for (std::uint64_t row = 0; row < transfer.row_count; row += rows_per_chunk) {
    for (Bytes offset = 0; offset < transfer.row_bytes; offset += max_bytes) {
      Transfer chunk{transfer.to, transfer.from, std::min(max_bytes, transfer.row_bytes - offset),
                     std::min(rows_per_chunk, transfer.row_count - row)};
      chunk.to.address += row * chunk.to.pitch + offset;
      chunk.from.address += row * chunk.from.pitch + offset;
      visit(chunk);
    }
  }
}

}  // namespace

CopyScheduler::CopyScheduler(Host& host, Streams& streams, const HostConfig& config,
                             ManagedWriteHandler on_managed_write)
    : host_(host),
      streams_(streams),
      config_(config),
      on_managed_write_(std::move(on_managed_write)),
      staging_(host, streams, config.staging) {}

void CopyScheduler::submit(StreamId stream, GpuIndex gpu, const CopyMessage& message) {
  if (message.to.physical)
    on_managed_write_(message.to.address - PageTable::kBusAperture,
                      (message.rows - 1) * message.to.pitch + message.size);
  streams_.hand_over(
      stream, gpu, [&](StreamId gpu_stream) { streams_.submit(gpu_stream, CopyCommand{message}); });
}

void CopyScheduler::copy(StreamId stream, const Transfer& transfer, Options options) {
  if (transfer.row_bytes == 0 || transfer.row_count == 0) return;
  const bool is_to_host = transfer.to.kind != Kind::kDevice;
  const bool is_from_host = transfer.from.kind != Kind::kDevice;
  const bool has_pageable =
      transfer.from.kind == Kind::kPageable || transfer.to.kind == Kind::kPageable;
  streams_.charge(config_.copy_submit_time);
  if (is_to_host && is_from_host) {
    enqueue_host_copy(stream, transfer);
    if (has_pageable && options.stages_pageable_memory) streams_.synchronize(stream);
    return;
  }
  if (has_pageable && !options.stages_pageable_memory)
    return copy_without_staging(stream, transfer);
  if (transfer.from.kind == Kind::kPageable) return copy_from_pageable(stream, transfer);
  if (transfer.to.kind == Kind::kPageable) return copy_to_pageable(stream, transfer);
  streams_.free_of_charge([&] {
    const bool uses_source_engine = !is_from_host && (is_to_host || options.can_source_write);
    if (!uses_source_engine && !is_from_host && !options.can_destination_read)
      return copy_through_host(stream, transfer);
    const GpuIndex gpu = uses_source_engine ? transfer.from.gpu : transfer.to.gpu;
    submit(stream, gpu, make_message(transfer, gpu));
  });
}

void CopyScheduler::fill(StreamId stream, const Endpoint& to, Word pattern, Bytes row_bytes,
                         std::uint64_t row_count) {
  if (row_bytes == 0 || row_count == 0) return;
  if (to.kind == Kind::kPageable)
    throw InputError(fmt::format(
        "cannot fill pageable memory at {:#x}; expected device, pinned or managed memory",
        to.address));
  const GpuIndex gpu = to.kind == Kind::kDevice ? to.gpu : streams_.gpu_of(stream);
  streams_.charge(config_.copy_submit_time);
  streams_.free_of_charge([&] {
    submit(stream, gpu, {make_place(to, gpu), {Side::kPattern, pattern}, row_bytes, row_count});
  });
}

/// Copies the bytes immediately, and returns the simulated time that this takes.
Picoseconds CopyScheduler::copy_on_host(const Transfer& transfer) const {
  for (std::uint64_t row = 0; row < transfer.row_count; ++row) {
    move_sparse(pointer_to(transfer.to.address + row * transfer.to.pitch),
                pointer_to(transfer.from.address + row * transfer.from.pitch), transfer.row_bytes);
  }
  return std::llround(static_cast<double>(transfer.row_bytes * transfer.row_count) * kSecond /
                      static_cast<double>(config_.copy_bandwidth));
}

void CopyScheduler::enqueue_host_copy(StreamId stream, const Transfer& transfer) {
  streams_.free_of_charge([&] {
    streams_.call_on_host(stream, [this, transfer] {
      streams_.spend(copy_on_host(transfer));
      return true;
    });
  });
}

/// Maps the pageable side on the bus until the copy has finished.
void CopyScheduler::copy_without_staging(StreamId stream, const Transfer& transfer) {
  const bool is_from_host = transfer.from.kind == Kind::kPageable;
  const GpuIndex gpu = is_from_host ? transfer.to.gpu : transfer.from.gpu;
  Transfer mapped = transfer;
  Endpoint& pageable = is_from_host ? mapped.from : mapped.to;
  pageable.bus_address = host_.map(pointer_to(pageable.address),
                                   (transfer.row_count - 1) * pageable.pitch + transfer.row_bytes);
  streams_.free_of_charge([&] { submit(stream, gpu, make_message(mapped, gpu)); });
  const auto unmap = [this, bus_address = pageable.bus_address] {
    host_.unmap(bus_address);
    return true;
  };
  streams_.call_on_host(stream, unmap, false);
}

/// The host writes one staging buffer while the engine reads the other.
void CopyScheduler::copy_from_pageable(StreamId stream, const Transfer& transfer) {
  // A pending host call may still write the source.
  if (streams_.has_host_calls()) streams_.synchronize(stream);
  const GpuIndex gpu = transfer.to.gpu;
  StagingBuffers::Pair buffers(staging_);
  for_each_chunk(transfer, config_.staging, [&](const Transfer& chunk) {
    Buffer& buffer = buffers.next();
    const std::pair<Transfer, Transfer> steps = split_at_buffer(chunk, buffer);
    if (buffer.last_use) streams_.wait_for(*buffer.last_use);
    streams_.spend(copy_on_host(steps.first));
    streams_.free_of_charge([&] { submit(stream, gpu, make_message(steps.second, gpu)); });
    buffers.use_until_now(buffer, stream);
  });
}

/// The engine writes one staging buffer while the host reads the other.
void CopyScheduler::copy_to_pageable(StreamId stream, const Transfer& transfer) {
  const GpuIndex gpu = transfer.from.gpu;
  StagingBuffers::Pair buffers(staging_);
  std::function<void()> read_previous_buffer = [] {};
  for_each_chunk(transfer, config_.staging, [&](const Transfer& chunk) {
    Buffer& buffer = buffers.next();
    const std::pair<Transfer, Transfer> steps = split_at_buffer(chunk, buffer);
    streams_.free_of_charge([&] { submit(stream, gpu, make_message(steps.first, gpu)); });
    buffers.use_until_now(buffer, stream);
    std::exchange(read_previous_buffer, [this, host_step = steps.second, &buffer] {
      streams_.wait_for(*buffer.last_use);
      streams_.spend(copy_on_host(host_step));
    })();
  });
  read_previous_buffer();
}

/// The source GPU writes one staging buffer while the destination GPU reads the other.
void CopyScheduler::copy_through_host(StreamId stream, const Transfer& transfer) {
  const GpuIndex source_gpu = transfer.from.gpu;
  const GpuIndex destination_gpu = transfer.to.gpu;
  const Streams::Point start = streams_.begin_of_next(stream);
  const StreamId reader = streams_.helper(stream, source_gpu);
  const StreamId writer = streams_.helper(stream, destination_gpu);
  streams_.wait_in(reader, start);
  StagingBuffers::Pair buffers(staging_, stream);
  std::deque<Streams::Point> chunk_ends;
  for_each_chunk(transfer, config_.staging, [&](const Transfer& chunk) {
    const auto [to_buffer, from_buffer] = split_at_buffer(chunk, buffers.next());
    if (chunk_ends.size() == 2) {
      streams_.wait_in(reader, chunk_ends.front());
      chunk_ends.pop_front();
    }
    submit(reader, source_gpu, make_message(to_buffer, source_gpu));
    streams_.wait_in(writer, streams_.end_of(reader));
    submit(writer, destination_gpu, make_message(from_buffer, destination_gpu));
    chunk_ends.push_back(streams_.end_of(writer));
  });
  streams_.wait_in(stream, chunk_ends.back());
  buffers.use_until_now(stream);
}

}  // namespace gputlm

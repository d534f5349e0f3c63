// Copies and fills.
#include "platforms/runtime/cuda/copy_api.h"

#include "platforms/runtime/cuda/module_registry.h"
#include "platforms/runtime/cuda/runtime.h"
#include "platforms/runtime/cuda/stream_table.h"
#include "platforms/runtime/cuda/texture_table.h"

namespace gputlm::cuda {
namespace {

using Kind = Memory::Kind;

Kind kind_of(Runtime& runtime, const Corner& corner) {
  return runtime.get_driver().memory.find(corner.rows.address).kind;
}

GpuIndex find_operand_gpu(Runtime& runtime, const Corner& corner) {
  const Memory::Region region = runtime.get_driver().memory.find(corner.rows.address);
  return region.kind >= Kind::kDevice ? region.gpu : Memory::kNoGpu;
}

void require_usable(Runtime& runtime, Corner corner, Box box, bool must_reach_device,
                    MemoryAccess access = MemoryAccess::kReadWrite) {
  require(!must_reach_device || kind_of(runtime, corner) != Kind::kPageable);
  const Memory& memory = runtime.get_driver().memory;
  const Memory::Rows last_slice{corner.rows.address + (box.slices - 1) * corner.slice_pitch,
                                corner.rows.pitch};
  require(memory.is_usable(corner.rows, box.size, box.rows, access) &&
          memory.is_usable(last_slice, box.size, box.rows, access));
}

Corner corner_of(const PitchedPointer& memory, Triple position) {
  const Bytes slice_pitch = memory.pitch * memory.height;
  return {{address_of(memory.pointer) + position.z * slice_pitch + position.y * memory.pitch +
               position.x,
           memory.pitch},
          slice_pitch};
}

/// Work that `blocks` also takes its turn in the default stream of each device whose memory it
/// uses.
void enqueue(Runtime& runtime, Stream* handle, const Work& work, Box box, bool blocks,
             std::initializer_list<Corner> corners) {
  Streams& streams = runtime.get_driver().streams;
  const Stream& stream = runtime.get_streams().find_stream(handle);
  if (box.is_empty()) return;
  std::set<StreamId> others;
  for (const Corner& corner : corners) {
    const Memory::Region region = runtime.get_driver().memory.find(corner.rows.address);
    if (blocks && !stream.captured.capture && region.kind == Kind::kDevice &&
        region.gpu != stream.gpu)
      others.insert(Streams::default_of(region.gpu));
  }
  for (const StreamId other : others) streams.wait_in(stream.id, streams.begin_of_next(other));
  runtime.enqueue(handle, work);
  for (const StreamId other : others) streams.wait_in(other, streams.end_of(stream.id));
  for (const Corner& corner : corners) {
    const Allocation* allocation = runtime.get_allocations().find_containing(corner.rows.address);
    if (blocks && !stream.captured.capture && allocation != nullptr &&
        allocation->synchronizes_copies)
      return streams.synchronize(stream.id);
  }
}

/// One that `blocks` waits where the memory is the host's.
void enqueue_fill(Runtime& runtime, const Fill& work, Stream* stream, bool blocks) {
  enqueue(runtime, stream, work, work.box, blocks, {work.to});
  if (blocks && kind_of(runtime, work.to) != Kind::kDevice)
    runtime.get_driver().streams.synchronize(runtime.get_streams().find_stream(stream).id);
}

Status copy(Stream* stream, bool blocks, FunctionRef<Copy(Runtime&)> make) {
  return copy_all(stream, blocks, [&](Runtime& runtime) { return std::vector{make(runtime)}; });
}

Status copy_rows(Corner to, Corner from, Box box, CopyKind kind, Stream* stream, bool blocks) {
  return copy(stream, blocks,
              [&](Runtime& runtime) { return make_copy(runtime, to, from, box, kind); });
}

/// The pointers tell the devices, whose numbers only have to exist.
Status copy_peer(Corner to, int to_device, Corner from, int from_device, Box box, Stream* stream,
                 bool blocks) {
  return copy(stream, blocks, [&](Runtime& runtime) {
    runtime.get_devices().get_gpu(to_device);
    runtime.get_devices().get_gpu(from_device);
    return make_copy(runtime, to, from, box, CopyKind::kDeviceToDevice);
  });
}

Status copy_peer(const Copy3DPeerParameters* given, Stream* stream, bool blocks) {
  return copy(stream, blocks, [&](Runtime& runtime) {
    require(given != nullptr);
    runtime.get_devices().get_gpu(given->to_device);
    runtime.get_devices().get_gpu(given->from_device);
    const Copy3DParameters plain{given->from, given->to, given->extent, CopyKind::kDeviceToDevice};
    return make_copy(runtime, &plain);
  });
}

Driver::Variable variable_of(Runtime& runtime, const void* symbol) {
  if (const auto variable = runtime.get_modules().find_variable(symbol)) return *variable;
  // The program names a managed variable by its address.
  const Memory::Region region = runtime.get_driver().memory.find(address_of(symbol));
  require(region.kind == Kind::kManaged, Status::kInvalidSymbol);
  return {region.start, region.size};
}

Status copy_symbol(const void* symbol, bool to_symbol, const void* other, Bytes size, Bytes offset,
                   CopyKind kind, Stream* stream, bool blocks) {
  return copy(stream, blocks, [&](Runtime& runtime) {
    return make_copy(runtime, SymbolCopy{symbol, to_symbol, other, size, offset, kind});
  });
}

Status fill_3d(PitchedPointer memory, int value, Triple extent, Stream* stream, bool blocks) {
  return device_call([&](Runtime& runtime) {
    const FillParameters first_slice{memory.pointer, memory.pitch, static_cast<unsigned>(value), 1,
                                     extent.x,       extent.y};
    Fill work = make_fill(runtime, &first_slice);
    work.to.slice_pitch = memory.pitch * memory.height;
    work.box.slices = extent.z;
    if (!work.box.is_empty()) {
      require(extent.z == 1 || extent.y <= memory.height);
      require_usable(runtime, work.to, work.box, true);
    }
    enqueue_fill(runtime, work, stream, blocks);
  });
}

}  // namespace

Copy make_copy(Runtime& runtime, Corner to, Corner from, Box box, CopyKind kind) {
  require(kind >= CopyKind::kHostToHost && kind <= CopyKind::kDefault,
          Status::kInvalidMemcpyDirection);
  if (box.is_empty()) return {to, from, {0, 0, 0}, kind};
  require(box.rows == 1 || std::min(to.rows.pitch, from.rows.pitch) >= box.size,
          Status::kInvalidPitchValue);
  require_usable(runtime, to, box,
                 kind == CopyKind::kHostToDevice || kind == CopyKind::kDeviceToDevice);
  require_usable(runtime, from, box,
                 kind == CopyKind::kDeviceToHost || kind == CopyKind::kDeviceToDevice,
                 MemoryAccess::kRead);
  return {to, from, box, kind, find_operand_gpu(runtime, to), find_operand_gpu(runtime, from)};
}

Copy make_copy(Runtime& runtime, const SymbolCopy& given) {
  const auto& [symbol, is_to_symbol, other, size, offset, kind] = given;
  const Driver::Variable variable = variable_of(runtime, symbol);
  require(kind == CopyKind::kDefault || kind == CopyKind::kDeviceToDevice ||
              kind == (is_to_symbol ? CopyKind::kHostToDevice : CopyKind::kDeviceToHost),
          Status::kInvalidMemcpyDirection);
  require(offset <= variable.size && size <= variable.size - offset);
  const Corner symbol_corner{{variable.address + offset}};
  return make_copy(runtime, is_to_symbol ? symbol_corner : at(other),
                   is_to_symbol ? at(other) : symbol_corner, {size}, kind);
}

/// Where an array takes part, widths are counted in its texels.
Copy make_copy(Runtime& runtime, const Copy3DParameters* parameters) {
  require(parameters != nullptr);
  const auto& [from, to, extent, kind] = *parameters;
  const Array* const array = to.array != nullptr ? to.array : from.array;
  const Bytes unit = array != nullptr ? runtime.get_textures().find_array(array).texel_bytes : 1;
  require(array == nullptr || extent.x <= kMaxLinear);
  const Box box{extent.x * unit, extent.y, extent.z};
  const auto corner = [&](const Copy3DParameters::Side& side) {
    require((side.array == nullptr) != (side.memory.pointer == nullptr));
    if (side.array == nullptr) {
      require(box.slices <= 1 || side.position.y + box.rows <= side.memory.height);
      return corner_of(side.memory, side.position);
    }
    const Triple place = side.position;
    require(runtime.get_textures().find_array(side.array).texel_bytes == unit &&
            place.x <= kMaxLinear);
    return corner_in(*side.array, {place.x * unit, place.y, place.z}, box);
  };
  Copy work = make_copy(runtime, corner(to), corner(from), box, kind);
  work.parameters = std::make_shared<const Copy3DParameters>(*parameters);
  return work;
}

Corner corner_in(const Array& array, Triple position, Box box) {
  const auto fits = [](std::size_t first, std::size_t count, std::size_t size) {
    size = std::max<std::size_t>(size, 1);
    return first <= size && count <= size - first;
  };
  require(fits(position.x, box.size, array.memory.width) &&
          fits(position.y, box.rows, array.extent.y) &&
          fits(position.z, box.slices, array.extent.z));
  return corner_of(array.memory, position);
}

Status copy_all(Stream* stream, bool blocks, FunctionRef<std::vector<Copy>(Runtime&)> make) {
  return device_call([&](Runtime& runtime) {
    bool involves_host = false;
    for (const Copy& work : make(runtime)) {
      enqueue(runtime, stream, work, work.box, blocks, {work.to, work.from});
      involves_host |= kind_of(runtime, work.to) != Kind::kDevice ||
                       kind_of(runtime, work.from) != Kind::kDevice;
    }
    if (blocks && involves_host)
      runtime.get_driver().streams.synchronize(runtime.get_streams().find_stream(stream).id);
  });
}

Fill make_fill(Runtime& runtime, const FillParameters* parameters) {
  require(parameters != nullptr);
  const unsigned size = parameters->element_size;
  require((size == 1 || size == 2 || size == 4) && address_of(parameters->pointer) % size == 0 &&
          parameters->width < bit(60));
  const Word ones = ~Word{0} / low_bits(8 * size);
  const Fill work{at(parameters->pointer, parameters->pitch),
                  static_cast<Word>((parameters->value & low_bits(8 * size)) * ones),
                  {parameters->width * size, parameters->height},
                  size,
                  find_operand_gpu(runtime, at(parameters->pointer))};
  if (work.box.is_empty()) return work;
  require(work.box.rows == 1 || parameters->pitch >= work.box.size);
  require_usable(runtime, work.to, work.box, true);
  return work;
}

Status fill(const FillParameters& parameters, Stream* stream, bool blocks) {
  return device_call([&](Runtime& runtime) {
    enqueue_fill(runtime, make_fill(runtime, &parameters), stream, blocks);
  });
}

using Size = std::size_t;

GPUTLM_CUDA_API Status cudaMemcpy(void* to, const void* from, Size size, CopyKind kind) {
  return copy_rows(at(to), at(from), {size}, kind, nullptr, true);
}
GPUTLM_CUDA_API Status cudaMemcpyAsync(void* to, const void* from, Size size, CopyKind kind,
                                       Stream* stream) {
  return copy_rows(at(to), at(from), {size}, kind, stream, false);
}
GPUTLM_CUDA_API Status cudaMemcpy2D(void* to, Size to_pitch, const void* from, Size from_pitch,
                                    Size width, Size height, CopyKind kind) {
  return copy_rows(at(to, to_pitch), at(from, from_pitch), {width, height}, kind, nullptr, true);
}
GPUTLM_CUDA_API Status cudaMemcpy2DAsync(void* to, Size to_pitch, const void* from, Size from_pitch,
                                         Size width, Size height, CopyKind kind, Stream* stream) {
  return copy_rows(at(to, to_pitch), at(from, from_pitch), {width, height}, kind, stream, false);
}
GPUTLM_CUDA_API Status cudaMemcpy3D(const Copy3DParameters* parameters) {
  return copy(nullptr, true, [&](Runtime& runtime) { return make_copy(runtime, parameters); });
}
GPUTLM_CUDA_API Status cudaMemcpy3DAsync(const Copy3DParameters* parameters, Stream* stream) {
  return copy(stream, false, [&](Runtime& runtime) { return make_copy(runtime, parameters); });
}

GPUTLM_CUDA_API Status cudaMemcpyPeer(void* to, int to_device, const void* from, int from_device,
                                      Size size) {
  return copy_peer(at(to), to_device, at(from), from_device, {size}, nullptr, true);
}
GPUTLM_CUDA_API Status cudaMemcpyPeerAsync(void* to, int to_device, const void* from,
                                           int from_device, Size size, Stream* stream) {
  return copy_peer(at(to), to_device, at(from), from_device, {size}, stream, false);
}
GPUTLM_CUDA_API Status cudaMemcpy3DPeer(const Copy3DPeerParameters* parameters) {
  return copy_peer(parameters, nullptr, true);
}
GPUTLM_CUDA_API Status cudaMemcpy3DPeerAsync(const Copy3DPeerParameters* parameters,
                                             Stream* stream) {
  return copy_peer(parameters, stream, false);
}

GPUTLM_CUDA_API Status cudaMemcpyToSymbol(const void* symbol, const void* from, Size size,
                                          Size offset, CopyKind kind) {
  return copy_symbol(symbol, true, from, size, offset, kind, nullptr, true);
}
GPUTLM_CUDA_API Status cudaMemcpyToSymbolAsync(const void* symbol, const void* from, Size size,
                                               Size offset, CopyKind kind, Stream* stream) {
  return copy_symbol(symbol, true, from, size, offset, kind, stream, false);
}
GPUTLM_CUDA_API Status cudaMemcpyFromSymbol(void* to, const void* symbol, Size size, Size offset,
                                            CopyKind kind) {
  return copy_symbol(symbol, false, to, size, offset, kind, nullptr, true);
}
GPUTLM_CUDA_API Status cudaMemcpyFromSymbolAsync(void* to, const void* symbol, Size size,
                                                 Size offset, CopyKind kind, Stream* stream) {
  return copy_symbol(symbol, false, to, size, offset, kind, stream, false);
}
GPUTLM_CUDA_API Status cudaGetSymbolAddress(void** pointer, const void* symbol) {
  return device_call([&](Runtime& runtime) {
    write_result(pointer, pointer_to(variable_of(runtime, symbol).address));
  });
}
GPUTLM_CUDA_API Status cudaGetSymbolSize(Size* size, const void* symbol) {
  return device_call(
      [&](Runtime& runtime) { write_result(size, variable_of(runtime, symbol).size); });
}

GPUTLM_CUDA_API Status cudaMemset(void* pointer, unsigned value, Size size) {
  return fill({pointer, 0, value, 1, size, 1}, nullptr, true);
}
GPUTLM_CUDA_API Status cudaMemsetAsync(void* pointer, unsigned value, Size size, Stream* stream) {
  return fill({pointer, 0, value, 1, size, 1}, stream, false);
}
GPUTLM_CUDA_API Status cudaMemset2D(void* pointer, Size pitch, unsigned value, Size width,
                                    Size height) {
  return fill({pointer, pitch, value, 1, width, height}, nullptr, true);
}
GPUTLM_CUDA_API Status cudaMemset2DAsync(void* pointer, Size pitch, unsigned value, Size width,
                                         Size height, Stream* stream) {
  return fill({pointer, pitch, value, 1, width, height}, stream, false);
}
GPUTLM_CUDA_API Status cudaMemset3D(PitchedPointer memory, int value, Triple extent) {
  return fill_3d(memory, value, extent, nullptr, true);
}
GPUTLM_CUDA_API Status cudaMemset3DAsync(PitchedPointer memory, int value, Triple extent,
                                         Stream* stream) {
  return fill_3d(memory, value, extent, stream, false);
}

}  // namespace gputlm::cuda

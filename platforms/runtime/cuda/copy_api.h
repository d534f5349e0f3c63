// The parts of copies and fills that the runtime API, the driver API and graphs share.
#pragma once

#include <vector>

#include "platforms/runtime/cuda/runtime.h"

namespace gputlm::cuda {

inline Corner at(const void* pointer, Bytes pitch = 0) { return {{address_of(pointer), pitch}}; }

/// The arguments of cudaMemcpyToSymbol or cudaMemcpyFromSymbol.
struct SymbolCopy {
  const void* symbol;
  bool is_to_symbol;
  const void* other;
  Bytes size;
  Bytes offset;
  CopyKind kind;
};

// Each checks its arguments, and throws CudaApiError.
Copy make_copy(Runtime& runtime, Corner to, Corner from, Box box, CopyKind kind);
Copy make_copy(Runtime& runtime, const Copy3DParameters* parameters);
Copy make_copy(Runtime& runtime, const SymbolCopy& given);
Fill make_fill(Runtime& runtime, const FillParameters* parameters);
/// The corner of `box`, which must lie inside `array`. `position.x` is in bytes.
Corner corner_in(const Array& array, Triple position, Box box);

/// cudaMemcpy and its variants, for the copies that `make` lists. One that `blocks` returns when
/// the host's side of it is done.
Status copy_all(Stream* stream, bool blocks, FunctionRef<std::vector<Copy>(Runtime&)> make);
/// cudaMemset and its variants. `blocks` makes it wait if the memory is the host's.
Status fill(const FillParameters& parameters, Stream* stream, bool blocks);

}  // namespace gputlm::cuda

// Copies of vectors and matrices between the host and the device.
#include <algorithm>

#include "platforms/runtime/cublas/api_call.h"

extern "C" {
int cudaMemcpy2D(void* destination, std::size_t destination_pitch, const void* source,
                 std::size_t source_pitch, std::size_t width, std::size_t height, int kind);
int cudaMemcpy2DAsync(void* destination, std::size_t destination_pitch, const void* source,
                      std::size_t source_pitch, std::size_t width, std::size_t height, int kind,
                      gputlm::kernels::Stream stream);
}

namespace gputlm::cublas {
namespace {

enum CopyKind : int { kHostToDevice = 1, kDeviceToHost = 2 };

/// Of a column-major matrix. A vector is one row, and its increments are the strides.
struct Transfer {
  std::int64_t row_count;
  std::int64_t column_count;
  std::int64_t element_size;
  const void* source;
  std::int64_t source_stride;
  void* destination;
  std::int64_t destination_stride;
};

/// Without a stream, the copy is synchronous.
Status call_transfer(const char* name, CopyKind kind, Transfer transfer,
                     std::optional<Stream> stream) {
  return run_call(name, [&] {
    auto& [row_count, column_count, element_size, source, source_stride, destination,
           destination_stride] = transfer;
    require_at_least(row_count, 0, "the row count");
    require_at_least(column_count, 0, "the column or element count");
    require_at_least(element_size, 1, "elemSize");
    require_at_least(source_stride, std::max<std::int64_t>(1, row_count), "the source's stride");
    require_at_least(destination_stride, std::max<std::int64_t>(1, row_count),
                     "the destination's stride");
    if (row_count == 0 || column_count == 0) return;
    require_pointer(source, "the source");
    require_pointer(destination, "the destination");
    if (source_stride == row_count && destination_stride == row_count) {
      source_stride = destination_stride = row_count *= column_count;
      column_count = 1;
    }
    const std::int64_t width = row_count * element_size;
    const std::int64_t source_pitch = source_stride * element_size;
    const std::int64_t destination_pitch = destination_stride * element_size;
    kernels::check_cuda_status(
        stream ? cudaMemcpy2DAsync(destination, destination_pitch, source, source_pitch, width,
                                   column_count, kind, *stream)
               : cudaMemcpy2D(destination, destination_pitch, source, source_pitch, width,
                              column_count, kind),
        "cudaMemcpy2D");
  });
}

}  // namespace

// The parameters that all forms share, and their values as the end of Transfer.
#define TRANSFER_PARAMETERS(Index)                                                 \
  Index column_count, Index element_size, const void *source, Index source_stride, \
      void *destination, Index destination_stride
#define TRANSFER_ARGUMENTS \
  column_count, element_size, source, source_stride, destination, destination_stride

#define DEFINE_TRANSFERS(prefix, suffix, Index, kind)                                             \
  GPUTLM_LIBRARY_API Status prefix##Vector##suffix(TRANSFER_PARAMETERS(Index)) {                  \
    return call_transfer(__func__, kind, {1, TRANSFER_ARGUMENTS}, std::nullopt);                  \
  }                                                                                               \
  GPUTLM_LIBRARY_API Status prefix##VectorAsync##suffix(TRANSFER_PARAMETERS(Index),               \
                                                        Stream stream) {                          \
    return call_transfer(__func__, kind, {1, TRANSFER_ARGUMENTS}, stream);                        \
  }                                                                                               \
  GPUTLM_LIBRARY_API Status prefix##Matrix##suffix(Index row_count, TRANSFER_PARAMETERS(Index)) { \
    return call_transfer(__func__, kind, {row_count, TRANSFER_ARGUMENTS}, std::nullopt);          \
  }                                                                                               \
  GPUTLM_LIBRARY_API Status prefix##MatrixAsync##suffix(                                          \
      Index row_count, TRANSFER_PARAMETERS(Index), Stream stream) {                               \
    return call_transfer(__func__, kind, {row_count, TRANSFER_ARGUMENTS}, stream);                \
  }
DEFINE_TRANSFERS(cublasSet, , int, kHostToDevice)
DEFINE_TRANSFERS(cublasSet, _64, std::int64_t, kHostToDevice)
DEFINE_TRANSFERS(cublasGet, , int, kDeviceToHost)
DEFINE_TRANSFERS(cublasGet, _64, std::int64_t, kDeviceToHost)

}  // namespace gputlm::cublas

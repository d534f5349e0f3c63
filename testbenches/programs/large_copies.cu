// Usage: large_copies MIB OPERATION...
// Runs each operation on buffers of MIB MiB, and prints its duration in microseconds. A kernel then
// reads the last MiB of a destination in device memory, which shows the state of the L2, and the
// data is verified. A 2D operation needs a zeroed destination, so it must come first.
//
// SOURCE_to_DESTINATION[_2d]  A side is device, pinned or pageable; the source can also be peer.
// fill, fill_2d
// slices                      Eight consecutive copies within the device.
// repeated                    The same, followed by eight more copies of the last slice.
// duplex                      Concurrent copies to and from the host.
// overwrite                   A small copy to the host, and a large one over it right after.
// untouched                     A zero fill and two copies of memory that was never written.
#include <algorithm>
#include <functional>
#include <map>
#include <string>

#include "testbenches/programs/check.h"

constexpr size_t kMiB = 1 << 20;
// The 2D operations skip the last bytes of each row.
constexpr size_t kPitch = 4096;
constexpr size_t kWidth = 4001;
constexpr size_t kSliceCount = 8;
constexpr unsigned char kFillValue = 0x5a;

__global__ void read_vectors(const uint4* vectors, unsigned* sink) {
  const uint4 value = vectors[blockIdx.x * blockDim.x + threadIdx.x];
  if (value.x == 1 && value.y == 2 && value.z == 3 && value.w == 4) *sink = 1;
}

__host__ __device__ unsigned get_word(size_t index) { return index * 2654435761u | 1; }

// Kernels prepare and verify device memory. Each thread handles one word, and the threads are
// `stride` words apart.
__global__ void write_words(unsigned* words, size_t stride) {
  const size_t index = (blockIdx.x * blockDim.x + threadIdx.x) * stride;
  words[index] = get_word(index);
}

__global__ void gather_words(const unsigned* words, size_t stride, unsigned* gathered) {
  const size_t index = blockIdx.x * blockDim.x + threadIdx.x;
  gathered[index] = words[index * stride];
}

class CopyTest {
 public:
  explicit CopyTest(size_t size)
      : size_(size),
        stride_(size / sizeof(unsigned) / (kBlockCount * 256) - 1),
        pageable_(static_cast<unsigned*>(std::calloc(size, 1))),
        source_(size / sizeof(unsigned)),
        destination_(size / sizeof(unsigned)) {
    CUDA_CHECK(cudaMallocHost(&pinned_, size));
  }

  void run_operation(const std::string& name) {
    unsigned *const source = source_.get(), *const destination = destination_.get();
    const size_t row_count = size_ / kPitch;
    if (name == "fill") {
      measure(name, [&] { return cudaMemset(destination, kFillValue, size_); });
      verify_device([](size_t) { return kFillValue * 0x01010101u; });
    } else if (name == "fill_2d") {
      measure(name, [&] { return cudaMemset2D(destination, kPitch, 1, kWidth, row_count); });
      verify_device([](size_t index) { return get_row_mask(index) & 0x01010101u; });
    } else if (name == "untouched") {
      measure(name, [&] {
        CUDA_CHECK(cudaMemset(source, 0, size_));
        CUDA_CHECK(cudaMemcpy(source, pageable_, size_, cudaMemcpyDefault));
        return cudaMemcpy(destination, source, size_, cudaMemcpyDefault);
      });
      verify_device([](size_t) { return 0u; });
    } else if (name == "slices" || name == "repeated") {
      run_slices(name, name == "repeated" ? 2 * kSliceCount : kSliceCount);
    } else if (name == "overwrite") {
      run_overwrite(name);
    } else if (name == "duplex") {
      run_duplex(name);
    } else {
      run_copy(name);
    }
  }

 private:
  static constexpr unsigned kBlockCount = 16;  // Of the kernels that write and gather words.

  // The bytes of word `index` that a 2D operation writes.
  static unsigned get_row_mask(size_t index) {
    const size_t column = index * sizeof(unsigned) % kPitch;
    return column + 4 <= kWidth ? ~0u : column < kWidth ? 0xff : 0;
  }

  void run_slices(const std::string& name, size_t copy_count) {
    write_words<<<kBlockCount, 256>>>(source_.get(), stride_);
    measure(name, [&] {
      for (size_t i = 0; i < copy_count; ++i) {
        const size_t offset = std::min(i, kSliceCount - 1) * size_ / kSliceCount / sizeof(unsigned);
        CUDA_CHECK(cudaMemcpy(destination_.get() + offset, source_.get() + offset,
                              size_ / kSliceCount, cudaMemcpyDefault));
      }
      return cudaSuccess;
    });
    verify_device(get_word);
  }

  void run_overwrite(const std::string& name) {
    constexpr size_t kSmallSize = 16 << 10;
    CUDA_CHECK(cudaMemset(source_.get(), 1, size_));
    CUDA_CHECK(cudaMemset(destination_.get(), 2, kSmallSize));
    unsigned* const last_mebibyte = pinned_ + (size_ - kMiB) / sizeof(unsigned);
    measure(name, [&] {
      CUDA_CHECK(cudaMemcpyAsync(pinned_, source_.get(), size_ - kMiB, cudaMemcpyDefault));
      CUDA_CHECK(cudaMemcpyAsync(last_mebibyte, destination_.get(), kSmallSize, cudaMemcpyDefault));
      return cudaMemcpyAsync(last_mebibyte, source_.get(), kMiB, cudaMemcpyDefault);
    });
    CHECK(std::all_of(pinned_, pinned_ + size_ / sizeof(unsigned),
                      [](unsigned word) { return word == 0x01010101; }));
  }

  void run_duplex(const std::string& name) {
    unsigned* output = nullptr;
    CUDA_CHECK(cudaMallocHost(&output, size_));
    for (size_t i = 0; i < size_ / sizeof(unsigned); ++i) pinned_[i] = get_word(i);
    cudaStream_t streams[2];
    for (cudaStream_t& stream : streams) CUDA_CHECK(cudaStreamCreate(&stream));
    measure(name, [&] {
      CUDA_CHECK(
          cudaMemcpyAsync(destination_.get(), pinned_, size_, cudaMemcpyDefault, streams[0]));
      return cudaMemcpyAsync(output, source_.get(), size_, cudaMemcpyDefault, streams[1]);
    });
    verify_device(get_word);
  }

  // `name` is SOURCE_to_DESTINATION, optionally followed by _2d.
  void run_copy(const std::string& name) {
    const std::map<std::string, unsigned*> hosts{{"pageable", pageable_}, {"pinned", pinned_}};
    const bool is_2d = name.find("_2d") != std::string::npos;
    const size_t separator = name.find("_to_");
    CHECK(separator != std::string::npos);
    const std::string from = name.substr(0, separator);
    const std::string to = name.substr(separator + 4, name.find("_2d") - separator - 4);
    unsigned* source = hosts.count(from) != 0 ? hosts.at(from) : source_.get();
    unsigned* destination = hosts.count(to) != 0 ? hosts.at(to) : destination_.get();
    if (from == "peer") {
      CUDA_CHECK(cudaSetDevice(1));
      CUDA_CHECK(cudaDeviceEnablePeerAccess(0, 0));
      CUDA_CHECK(cudaMalloc(&source, size_));
    }
    if (hosts.count(from) != 0) {
      for (size_t i = 0; i < size_ / sizeof(unsigned); ++i) source[i] = get_word(i);
    } else {
      write_words<<<kBlockCount, 256>>>(source, stride_);
      finish_kernels();
    }
    CUDA_CHECK(cudaSetDevice(0));
    measure(name, [&] {
      return is_2d ? cudaMemcpy2D(destination, kPitch, source, kPitch, kWidth, size_ / kPitch,
                                  cudaMemcpyDefault)
                   : cudaMemcpy(destination, source, size_, cudaMemcpyDefault);
    });
    const auto get_expected = [is_2d](size_t index) {
      return get_word(index) & (is_2d ? get_row_mask(index) : ~0u);
    };
    if (hosts.count(to) == 0) return verify_device(get_expected);
    for (size_t i = 0; i < kBlockCount * 256; ++i)
      CHECK(destination[i * stride_] == get_expected(i * stride_));
  }

  void measure(const std::string& name, const std::function<cudaError_t()>& operation) {
    cudaEvent_t start, end;
    CUDA_CHECK(cudaEventCreate(&start));
    CUDA_CHECK(cudaEventCreate(&end));
    CUDA_CHECK(cudaEventRecord(start));
    CUDA_CHECK(operation());
    CUDA_CHECK(cudaEventRecord(end));
    CUDA_CHECK(cudaEventSynchronize(end));
    float milliseconds = 0;
    CUDA_CHECK(cudaEventElapsedTime(&milliseconds, start, end));
    std::printf("%s %.3f\n", name.c_str(), 1000 * milliseconds);
  }

  void verify_device(const std::function<unsigned(size_t)>& get_expected) {
    DeviceArray<unsigned> gathered(kBlockCount * 256);
    const auto* end = reinterpret_cast<const uint4*>(destination_.get()) + size_ / sizeof(uint4);
    read_vectors<<<kMiB / sizeof(uint4) / 256, 256>>>(end - kMiB / sizeof(uint4), gathered.get());
    gather_words<<<kBlockCount, 256>>>(destination_.get(), stride_, gathered.get());
    const std::vector<unsigned> actual = gathered.to_host();
    for (size_t i = 0; i < actual.size(); ++i) CHECK(actual[i] == get_expected(i * stride_));
  }

  size_t size_;
  size_t stride_;  // Words between two that are verified; odd, so they are in all columns.
  unsigned* pageable_;
  unsigned* pinned_ = nullptr;
  DeviceArray<unsigned> source_, destination_;
};

int main(int argc, char** argv) {
  CopyTest test(problem_size(argc, argv, 16, 1 << 16) * kMiB);
  for (int i = 2; i < argc; ++i) test.run_operation(argv[i]);
  std::puts("PASS");
}

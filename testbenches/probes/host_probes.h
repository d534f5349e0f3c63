// Probes of launches and copies.
#pragma once

#include "testbenches/probes/probe.h"

static __global__ void scale_a_little(double* to, const double* from) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  to[i] = 0.25 * from[i];
}

static __global__ void do_nothing() {}

static __global__ void sleep_for(unsigned microseconds) {
  for (unsigned i = 0; i < microseconds / 10; ++i) __nanosleep(10'000);
}

/// launch stream|graph|queued|empty: small kernels back to back. The last two are in a stream that
/// is held up until the host has made all its calls, and the very last do nothing.
inline Result launch(const Arguments& arguments) {
  enum { kInStream, kInGraph, kQueued, kEmpty };
  const size_t kind = arguments.choice(0, {"stream", "graph", "queued", "empty"});
  const int launches = kind >= kQueued ? 200 : 100 * scale();
  DeviceArray<double> a(4096), b(4096);
  cudaStream_t stream;
  CUDA_CHECK(cudaStreamCreate(&stream));
  const auto enqueue = [&] {
    for (int i = 0; i < launches; ++i) {
      if (kind == kEmpty) do_nothing<<<1, 32, 0, stream>>>();
      if (kind != kEmpty) scale_a_little<<<16, 256, 0, stream>>>(a.get(), b.get());
    }
  };
  cudaGraph_t graph;
  cudaGraphExec_t executable = nullptr;
  if (kind == kInGraph) {
    CUDA_CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    enqueue();
    CUDA_CHECK(cudaStreamEndCapture(stream, &graph));
    CUDA_CHECK(cudaGraphInstantiate(&executable, graph));
  }
  const auto run = [&] {
    kind == kInGraph ? (void)cudaGraphLaunch(executable, stream) : enqueue();
  };
  seconds_of(run, stream);
  if (kind >= kQueued) sleep_for<<<1, 1, 0, stream>>>(10 * launches);
  return {seconds_of(run, stream) / launches * 1e6, "us"};
}

/// dispatch THREADS: each further block of a kernel that does nothing.
inline Result dispatch(const Arguments& arguments) {
  constexpr unsigned kBlocks = 8192;
  const double seconds = seconds_per_unit(scale(), [&](unsigned units) {
    do_nothing<<<kBlocks * units, arguments.number(0, 1024)>>>();
  });
  return {seconds / kBlocks * 1e9, "ns"};
}

/// copy to_device|to_host|within KIB: back to back, with pinned memory on the host.
inline Result copy(const Arguments& arguments) {
  const size_t kind = arguments.choice(0, {"to_device", "to_host", "within"});
  const size_t size = arguments.number(1, 1 << 20) * size_t{1024};
  DeviceArray<char> first(size), second(size);
  char* host = nullptr;
  CUDA_CHECK(cudaMallocHost(&host, size));
  const double seconds = seconds_per_unit(scale(), [&](unsigned copies) {
    for (unsigned i = 0; i < copies; ++i)
      cudaMemcpyAsync(kind == 1 ? host : first.get(), kind == 0 ? host : second.get(), size,
                      cudaMemcpyDefault);
  });
  CUDA_CHECK(cudaFreeHost(host));
  return {seconds * 1e6, "us"};
}

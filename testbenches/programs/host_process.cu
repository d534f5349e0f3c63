// Launches a kernel, and then acts on its own process in the way that its argument names.
#include <fcntl.h>
#include <unistd.h>

#include <csignal>
#include <string>

#include "testbenches/programs/check.h"

__global__ void increment(int* value) { ++*value; }
__global__ void increment_forever(volatile int* value) {
  for (;;) *value = *value + 1;
}

// It is constructed before the first CUDA call, and uses the GPU during exit().
struct LateLauncher {
  int* value = nullptr;
  ~LateLauncher() {
    if (value != nullptr) increment<<<1, 1>>>(value);
  }
} late_launcher;

void write_process_id() {
  std::FILE* file = std::fopen("pid.tmp", "w");
  std::fprintf(file, "%d\n", getpid());
  std::fclose(file);
  std::rename("pid.tmp", "pid");
}

int main(int, char** argv) {
  const std::string action = argv[1];
  int* value;
  CUDA_CHECK(cudaMalloc(&value, sizeof(int)));
  increment<<<1, 1>>>(value);
  CUDA_CHECK(cudaDeviceSynchronize());
  if (action == "exit_1") return 1;
  if (action == "skip_exit_handlers") _exit(0);
  if (action == "launch_at_exit") late_launcher.value = value;
  if (action == "reuse_descriptors") {
    constexpr int kDescriptorCount = 64;
    for (int descriptor = 3; descriptor < kDescriptorCount; ++descriptor) close(descriptor);
    for (int descriptor = 3; descriptor < kDescriptorCount; ++descriptor)
      CHECK(open("own.txt", O_WRONLY | O_CREAT | O_APPEND, 0666) == descriptor);
    CHECK(write(3, "own\n", 4) == 4);
  }
  if (action == "forever") {
    write_process_id();
    increment_forever<<<1, 1>>>(value);
  }
  if (action == "long_memset") {
    // In functional mode, these 2^32 rows are minutes of work within one simulated cycle.
    char* rows;
    CUDA_CHECK(cudaMalloc(&rows, std::size_t{8} << 30));
    std::signal(SIGALRM, [](int) { std::raise(SIGTERM); });
    ualarm(100000, 0);
    CUDA_CHECK(cudaMemset2D(rows, 2, 1, 1, std::size_t{1} << 32));
  }
  increment<<<1, 1>>>(value);
  CUDA_CHECK(cudaDeviceSynchronize());
}

// Programs of one long launch, most of them irregular. The size is their number of elements.
#include "testbenches/sampling/patterns.h"

constexpr int kWidth = 1024;

int count_resident_threads() {
  cudaDeviceProp properties;
  CUDA_CHECK(cudaGetDeviceProperties(&properties, 0));
  return properties.multiProcessorCount * properties.maxThreadsPerMultiProcessor;
}

__global__ void iterate_mandelbrot(int* iteration_counts, int height) {
  const int i = get_thread_index();
  const float real = i % kWidth * 3.0f / kWidth - 2, imaginary = i / kWidth * 2.0f / height - 1;
  float x = 0, y = 0;
  int iteration = 0;
  for (; iteration < 32 && x * x + y * y < 4; ++iteration) {
    const float next_x = x * x - y * y + real;
    y = 2 * x * y + imaginary;
    x = next_x;
  }
  iteration_counts[i] = iteration;
}

void run_mandelbrot(int count) {
  DeviceArray<int> iteration_counts(count);
  launch_threads(iterate_mandelbrot, count, iteration_counts.get(), count / kWidth);
}

void run_sparse_product(int count) {
  SparseMatrix matrix(count, 32);
  DeviceArray<float> x(count), y(count);
  launch_threads(multiply_sparse, count, matrix.offsets.get(), matrix.columns.get(), x.get(),
                 y.get());
}

__global__ void search_keys(const float* keys, int key_count, int* positions) {
  const float key = hash_word(get_thread_index()) / 4294967296.0f;
  int low = 0;
  for (int step = key_count / 2; step > 0; step /= 2)
    if (keys[low + step] <= key) low += step;
  positions[get_thread_index()] = low;
}

void run_binary_search(int count) {
  constexpr int kKeyCount = 1 << 16;
  std::vector<float> sorted_keys = make_floats(kKeyCount);
  std::sort(sorted_keys.begin(), sorted_keys.end());
  DeviceArray<float> keys(sorted_keys);
  DeviceArray<int> positions(count);
  launch_threads(search_keys, count, keys.get(), kKeyCount, positions.get());
}

__global__ void gather_randomly(const float* table, int table_size, float* output) {
  output[get_thread_index()] = table[hash_word(get_thread_index()) % table_size];
}

void run_gather(int count) {
  DeviceArray<float> table(4 * count), output(count);
  launch_threads(gather_randomly, count, table.get(), 4 * count, output.get());
}

__global__ void transpose(const float* input, float* output, int height) {
  const int i = get_thread_index();
  output[i % kWidth * height + i / kWidth] = input[i];
}

void run_transpose(int count) {
  DeviceArray<float> input(count), output(count);
  launch_threads(transpose, count, input.get(), output.get(), count / kWidth);
}

// Later blocks do more work.
__global__ void sum_prefixes(const float* input, float* output) {
  float sum = 0;
  for (int term = 0; term <= blockIdx.x * 32 / gridDim.x; ++term)
    sum += input[term * kBlockSize + threadIdx.x];
  output[get_thread_index()] = sum;
}

void run_triangle(int count) {
  DeviceArray<float> input(count), output(count);
  launch_threads(sum_prefixes, count, input.get(), output.get());
}

// The probe sequences grow as the table fills.
__global__ void insert_keys(unsigned* table, int table_size) {
  const unsigned key = get_thread_index() + 1;
  for (unsigned slot = hash_word(key) % table_size; atomicCAS(&table[slot], 0, key) != 0;)
    slot = (slot + 1) % table_size;
}

void run_hash_table(int count) {
  DeviceArray<unsigned> table(std::vector<unsigned>(2 * count));
  launch_threads(insert_keys, count, table.get(), 2 * count);
}

__global__ void walk_randomly(int* step_counts) {
  unsigned state = get_thread_index() + 1;
  int step_count = 0;
  for (; (state = hash_word(state)) % 3 != 0; ++step_count) {
  }
  step_counts[get_thread_index()] = step_count;
}

void run_monte_carlo(int count) {
  DeviceArray<int> step_counts(count);
  launch_threads(walk_randomly, count, step_counts.get());
}

// The first third of the grid is bound by arithmetic, and the rest by DRAM.
__global__ void process_in_phases(float4* data) {
  float4 value = data[get_thread_index()];
  if (blockIdx.x < gridDim.x / 3) {
    for (int step = 0; step < 48; ++step) value.x = __sinf(value.x) + value.y;
  }
  data[get_thread_index()] = value;
}

void run_phases(int count) {
  DeviceArray<float4> data(count);
  launch_threads(process_in_phases, count, data.get());
}

__global__ void convolve(const float* input, float* output) {
  float sum = 0;
  for (int row = 0; row < 3; ++row) {
    for (int column = 0; column < 3; ++column)
      sum += input[get_thread_index() + row * kWidth + column] * (row + column + 1);
  }
  output[get_thread_index()] = sum;
}

void run_convolution(int count) {
  DeviceArray<float> input(count + 3 * kWidth), output(count);
  launch_threads(convolve, count, input.get(), output.get());
}

__global__ void scale_with_stride(const float4* input, float4* output, int count) {
  for (int i = get_thread_index(); i < count; i += gridDim.x * blockDim.x) {
    const float4 value = input[i];
    output[i] = {2 * value.x, 2 * value.y, 2 * value.z, 2 * value.w};
  }
}

// A single wave that streams through DRAM.
void run_stream(int count) {
  DeviceArray<float4> input(count), output(count);
  launch_threads(scale_with_stride, count_resident_threads(), input.get(), output.get(), count);
}

__global__ void chase_pointers(const int* successors, int* ends, int step_count) {
  int node = get_thread_index() / 8;
  for (int step = 0; step < step_count; ++step) node = successors[node ^ step];
  ends[get_thread_index()] = node;
}

// A quarter of a wave, whose hit rate rises as the caches fill.
void run_pointer_chase(int step_count) {
  constexpr int kNodeCount = 1 << 20;
  const int thread_count = count_resident_threads() / 4;
  DeviceArray<int> successors(make_indices(kNodeCount, kNodeCount)), ends(thread_count);
  launch_threads(chase_pointers, thread_count, successors.get(), ends.get(), step_count);
}

__global__ void iterate_map(float* values, int step_count) {
  float value = values[get_thread_index()];
  for (int step = 0; step < step_count; ++step) value = 3.7f * value * (1 - value);
  values[get_thread_index()] = value;
}

// One and a half waves of arithmetic.
void run_logistic_map(int step_count) {
  const int thread_count = count_resident_threads() * 3 / 2;
  DeviceArray<float> values(thread_count);
  launch_threads(iterate_map, thread_count, values.get(), step_count);
}

int main(int argc, char** argv) {
  return run_pattern(argc, argv,
                     {{"binary_search", run_binary_search},
                      {"convolution", run_convolution},
                      {"gather", run_gather},
                      {"hash_table", run_hash_table},
                      {"logistic_map", run_logistic_map},
                      {"mandelbrot", run_mandelbrot},
                      {"monte_carlo", run_monte_carlo},
                      {"phases", run_phases},
                      {"pointer_chase", run_pointer_chase},
                      {"sparse_product", run_sparse_product},
                      {"stream", run_stream},
                      {"transpose", run_transpose},
                      {"triangle", run_triangle}});
}

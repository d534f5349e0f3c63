// Programs that launch the same kernels many times, with warm-up, drift or irregular accesses.
#include "testbenches/sampling/patterns.h"

constexpr int kStepCount = 48;
constexpr int kWidth = 256;

// One warp for each row of kWidth weights.
__global__ void multiply_vector(const float* weights, const float* x, float* y) {
  const int row = get_thread_index() / 32;
  float sum = 0;
  for (int column = threadIdx.x % 32; column < kWidth; column += 32)
    sum += weights[row * kWidth + column] * x[column];
  sum = reduce_warp(sum);
  if (threadIdx.x % 32 == 0) y[row] = sum;
}

__global__ void activate(const float* x, float* y) {
  y[get_thread_index()] = 1 / (1 + __expf(-x[get_thread_index()]));
}

// Eight layers for each of eight tokens. The first token finds no weights in the L2.
void run_layers(int row_count) {
  constexpr int kLayerCount = 8;
  DeviceArray<float> weights(kLayerCount * row_count * kWidth), x(row_count), y(row_count);
  for (int step = 0; step < 8 * kLayerCount; ++step) {
    const float* layer = weights.get() + step % kLayerCount * row_count * kWidth;
    launch_threads(multiply_vector, row_count * 32, layer, x.get(), y.get());
    launch_threads(activate, row_count, y.get(), x.get());
  }
}

__global__ void attend(const float* keys, const float* query, float* output, int length) {
  float sum = 0;
  for (int token = 0; token < length; ++token)
    sum += keys[token * gridDim.x * blockDim.x + get_thread_index()] * query[threadIdx.x];
  output[get_thread_index()] = sum;
}

// The cache of keys grows by one token in each step.
void run_growing_cache(int width) {
  constexpr int kPromptLength = 192;
  DeviceArray<float> keys((kPromptLength + kStepCount) * width), query(width), output(width);
  for (int step = 0; step < kStepCount; ++step)
    launch_threads(attend, width, keys.get(), query.get(), output.get(), kPromptLength + step);
}

__global__ void relax(const float* input, float* output, int count) {
  const int i = get_thread_index();
  if (i < kWidth || i >= count - kWidth) return;
  output[i] = 0.25f * (input[i - 1] + input[i + 1] + input[i - kWidth] + input[i + kWidth]);
}

void run_jacobi(int count) {
  DeviceArray<float> first(make_floats(count)), second(count);
  float* buffers[] = {first.get(), second.get()};
  for (int step = 0; step < kStepCount; ++step)
    launch_threads(relax, count, buffers[step % 2], buffers[1 - step % 2], count);
}

__global__ void add_dot_product(const float* x, const float* y, float* result) {
  const float sum = reduce_warp(x[get_thread_index()] * y[get_thread_index()]);
  if (threadIdx.x % 32 == 0) atomicAdd(result, sum);
}

__global__ void add_scaled(const float* scale, const float* x, float* y) {
  y[get_thread_index()] += x[get_thread_index()] / (1 + *scale);
}

// The launches of the conjugate gradient method, with a copy to the host in each iteration.
void run_solver(int count) {
  SparseMatrix matrix(count, 16);
  DeviceArray<float> x(make_floats(count)), y(count), product(1);
  for (int step = 0; step < kStepCount / 2; ++step) {
    CUDA_CHECK(cudaMemset(product.get(), 0, sizeof(float)));
    launch_threads(multiply_sparse, count, matrix.offsets.get(), matrix.columns.get(), x.get(),
                   y.get());
    launch_threads(add_dot_product, count, x.get(), y.get(), product.get());
    launch_threads(add_scaled, count, product.get(), y.get(), x.get());
    product.to_host();
  }
}

void run_page_rank(int count) {
  SparseMatrix matrix(count, 128);
  DeviceArray<float> first(make_floats(count)), second(count);
  float* ranks[] = {first.get(), second.get()};
  for (int step = 0; step < kStepCount / 2; ++step) {
    launch_threads(multiply_sparse, count, matrix.offsets.get(), matrix.columns.get(),
                   ranks[step % 2], ranks[1 - step % 2]);
  }
}

__global__ void compare_and_swap(float* keys, int stride, int run_length) {
  const int low = 2 * get_thread_index() - get_thread_index() % stride;
  const float first = keys[low], second = keys[low + stride];
  const bool swaps = (first > second) == ((low & run_length) == 0);
  keys[low] = swaps ? second : first;
  keys[low + stride] = swaps ? first : second;
}

// All launches have the same instruction count, and the stride changes their coalescing.
void run_bitonic_sort(int count) {
  DeviceArray<float> keys(make_floats(count));
  for (int run_length = 2; run_length <= count; run_length *= 2) {
    for (int stride = run_length / 2; stride > 0; stride /= 2)
      launch_threads(compare_and_swap, count / 2, keys.get(), stride, run_length);
  }
}

__global__ void eliminate(float* matrix, int pivot) {
  const int row = get_thread_index() / kWidth, column = get_thread_index() % kWidth;
  if (row > pivot && column > pivot)
    matrix[row * kWidth + column] -= matrix[row * kWidth + pivot] * matrix[pivot * kWidth + column];
}

// Each launch has less work than the previous one.
void run_elimination(int count) {
  DeviceArray<float> matrix(make_floats(count));
  for (int pivot = 0; pivot < 2 * kStepCount; ++pivot)
    launch_threads(eliminate, count, matrix.get(), pivot);
}

__global__ void move_particles(int* cells, float* charges, int count, int step) {
  const int i = get_thread_index();
  const int cell = (cells[i] + count + hash_word(i * 97 + step) % 65 - 32) % count;
  cells[i] = cell;
  atomicAdd(&charges[cell], 1.0f);
}

// The particles start sorted, and their locality decays while their instruction count stays equal.
void run_particles(int count) {
  std::vector<int> sorted_cells(count);
  for (int i = 0; i < count; ++i) sorted_cells[i] = i;
  DeviceArray<int> cells(sorted_cells);
  DeviceArray<float> charges(count);
  for (int step = 0; step < kStepCount; ++step)
    launch_threads(move_particles, count, cells.get(), charges.get(), count, step);
}

__global__ void accumulate_forces(const float* positions, float* forces) {
  __shared__ float tile[kBlockSize];
  tile[threadIdx.x] = positions[threadIdx.x];
  __syncthreads();
  const float own = positions[get_thread_index()];
  float force = 0;
  for (const float other : tile) force += (other - own) * rsqrtf((other - own) * (other - own) + 1);
  forces[get_thread_index()] = force;
}

void run_n_body(int count) {
  DeviceArray<float> positions(make_floats(count)), forces(count);
  for (int step = 0; step < kStepCount / 2; ++step) {
    launch_threads(accumulate_forces, count, positions.get(), forces.get());
    launch_threads(activate, count, forces.get(), positions.get());
  }
}

constexpr int kCentroidCount = 16;

__global__ void assign_points(const float* points, const float* centroids, float2* sums) {
  const float point = points[get_thread_index()];
  int best = 0;
  for (int index = 1; index < kCentroidCount; ++index)
    if (fabsf(point - centroids[index]) < fabsf(point - centroids[best])) best = index;
  atomicAdd(&sums[best].x, point);
  atomicAdd(&sums[best].y, 1.0f);
}

__global__ void update_centroids(float* centroids, float2* sums) {
  centroids[threadIdx.x] = sums[threadIdx.x].x / fmaxf(1, sums[threadIdx.x].y);
  sums[threadIdx.x] = {0, 0};
}

void run_k_means(int count) {
  DeviceArray<float> points(make_floats(count)), centroids(make_floats(kCentroidCount));
  DeviceArray<float2> sums(std::vector<float2>(kCentroidCount, {0, 0}));
  for (int step = 0; step < kStepCount / 2; ++step) {
    launch_threads(assign_points, count, points.get(), centroids.get(), sums.get());
    update_centroids<<<1, kCentroidCount>>>(centroids.get(), sums.get());
  }
}

// Each launch writes a new buffer, so write-backs start only once the L2 is full.
void run_time_series(int count) {
  DeviceArray<float> series((kStepCount + 1) * count);
  for (int step = 0; step < kStepCount; ++step)
    launch_threads(activate, count, series.get() + step * count, series.get() + (step + 1) * count);
}

__global__ void look_up_rows(const float* table, float* output, int row_count, int step) {
  const int row = hash_word(blockIdx.x * kStepCount + step) % row_count;
  output[get_thread_index()] = table[row * kBlockSize + threadIdx.x];
}

// Random rows of a table, whose hit rate rises as the L2 fills.
void run_embedding(int row_count) {
  constexpr int kOutputCount = 128 * kBlockSize;
  DeviceArray<float> table(row_count * kBlockSize), output(kOutputCount);
  for (int step = 0; step < kStepCount; ++step)
    launch_threads(look_up_rows, kOutputCount, table.get(), output.get(), row_count, step);
}

// A new batch arrives from the host before each pair of launches.
void run_batches(int count) {
  const std::vector<float> batch = make_floats(count);
  DeviceArray<float> input(count), hidden(count), output(count);
  for (int step = 0; step < kStepCount / 2; ++step) {
    CUDA_CHECK(cudaMemcpy(input.get(), batch.data(), count * sizeof(float), cudaMemcpyDefault));
    launch_threads(relax, count, input.get(), hidden.get(), count);
    launch_threads(activate, count, hidden.get(), output.get());
  }
}

__global__ void extend_paths(const int* costs, const int* previous, int* current, int count) {
  const int i = get_thread_index();
  current[i] = costs[i] + min(previous[i], min(previous[max(i - 1, 0)], previous[(i + 1) % count]));
}

// Dynamic programming over the rows of a table, of which the copy leaves the last in the L2.
void run_path_finder(int count) {
  DeviceArray<int> costs(make_indices(kStepCount * count, 10)), first(count), second(count);
  int* rows[] = {first.get(), second.get()};
  for (int step = 0; step < kStepCount; ++step) {
    launch_threads(extend_paths, count, costs.get() + step * count, rows[step % 2],
                   rows[1 - step % 2], count);
  }
}

int main(int argc, char** argv) {
  return run_pattern(argc, argv,
                     {{"batches", run_batches},
                      {"bitonic_sort", run_bitonic_sort},
                      {"elimination", run_elimination},
                      {"embedding", run_embedding},
                      {"growing_cache", run_growing_cache},
                      {"jacobi", run_jacobi},
                      {"k_means", run_k_means},
                      {"layers", run_layers},
                      {"n_body", run_n_body},
                      {"page_rank", run_page_rank},
                      {"particles", run_particles},
                      {"path_finder", run_path_finder},
                      {"solver", run_solver},
                      {"time_series", run_time_series}});
}

// Calls, recursion, function pointers, virtual functions, printf and the device heap.
#include "testbenches/programs/check.h"

constexpr int kThreads = 48;

struct Record {
  char tag;
  short values[5];
  double weight;
};

__host__ __device__ __noinline__ int fibonacci(int n) {
  return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
}

__host__ __device__ __noinline__ int sum_of_frames(int depth, const int* outer) {
  volatile int frame[3] = {depth, outer[0], outer[1]};
  return depth == 0 ? frame[1]
                    : sum_of_frames(depth - 1, const_cast<int*>(frame)) + frame[depth % 3];
}

__host__ __device__ __noinline__ Record changed(Record record, int i) {
  record.values[i % 5] += record.tag;
  record.weight *= i;
  return record;
}

__host__ __device__ int twice(int x) { return 2 * x; }
__host__ __device__ int square(int x) { return x * x; }
__device__ int (*operations[2])(int) = {twice, square};

struct Shape {
  __host__ __device__ virtual int corners() const = 0;
  __host__ __device__ virtual ~Shape() {}
};
template <int kCorners>
struct Polygon : Shape {
  __host__ __device__ int corners() const override { return kCorners; }
};

__host__ __device__ int compute(int t, int (*operation)(int), const Shape* shape) {
  const int start[2] = {t, 5};
  const Record record = changed({-3, {1, 2, 3, 4, 5}, 0.5}, t);
  return fibonacci(t % 11) + sum_of_frames(t % 6, start) + record.values[2] +
         static_cast<int>(record.weight) + operation(t) + shape->corners();
}

__device__ __noinline__ void print_inner(int t, double x) {
  printf("%d: %d %lld %5.2f %s %c %#06x|%-6.2s|100%%\n", t, -7, 1ll << 40, x, "text", 'z', 255,
         "abc");
}
__device__ __noinline__ void print_outer(int t) { print_inner(t, t + 2.5); }

__global__ void make_shapes(Shape** shapes) {
  shapes[threadIdx.x] = threadIdx.x % 3 == 0 ? static_cast<Shape*>(new Polygon<3>) : new Polygon<4>;
}

__global__ void run(Shape** shapes, int* out, float* sines, float large) {
  const int t = threadIdx.x;
  out[t] = compute(t, operations[t % 2], shapes[t]);
  delete shapes[t];
  sines[t] = t % 2 == 0 ? sinf(large) : static_cast<float>(sin(static_cast<double>(large) * large));
  if (t < 2) print_outer(t);
  if (t == 0 && malloc(1 << 30) != nullptr) out[0] = -1;
}

int main() {
  DeviceArray<Shape*> shapes(kThreads);
  DeviceArray<int> d_out(kThreads);
  DeviceArray<float> d_sines(kThreads);
  make_shapes<<<1, kThreads>>>(shapes.get());
  run<<<1, kThreads>>>(shapes.get(), d_out.get(), d_sines.get(), 1e10f);
  finish_kernels();
  const auto out = d_out.to_host();
  const Polygon<3> triangle;
  const Polygon<4> quad;
  for (int t = 0; t < kThreads; ++t)
    CHECK(out[t] == compute(t, t % 2 == 0 ? twice : square,
                            t % 3 == 0 ? static_cast<const Shape*>(&triangle) : &quad));
  const auto sines = d_sines.to_host();
  CHECK(std::fabs(sines[0] - std::sin(1e10)) < 1e-6 && std::fabs(sines[1] - std::sin(1e20)) < 1e-6);
  std::puts("PASS");
}

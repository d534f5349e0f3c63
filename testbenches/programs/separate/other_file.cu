__device__ int offset = 100;
static __device__ volatile int scale = 7;

__device__ int transform(int value) { return value * scale + offset; }

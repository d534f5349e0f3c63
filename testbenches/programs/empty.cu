// One empty kernel: the cost of starting and ending a simulation.
__global__ void empty() {}

int main() {
  empty<<<1, 1>>>();
  return cudaDeviceSynchronize();
}

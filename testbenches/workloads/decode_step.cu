// The matrix-vector products of a language model's decode step at batch size 1: two tokens through
// four layers with bf16 weights, which a kernel initialises. Attention and activation functions are
// omitted, so each product reads the first elements of the previous one's output.
// Size: the hidden size H. The weights have 84 * H * H bytes, which exceeds 50 MiB from H = 832.
#include <cstring>

#include "common.h"

constexpr int kDefaultSize = 320;
constexpr int kLayerCount = 4;
constexpr int kTokenCount = 2;
constexpr int kBlock = 256;
constexpr int kRowsPerBlock = kBlock / 32;
constexpr int kWeightsPerVector = 8;
constexpr int kVectorsPerThread = 4;  // In initialize_weights.

// One product. `weight_offset` counts 128-bit vectors, and the other offsets count activations.
struct Projection {
  int row_count, column_count;
  unsigned weight_offset;
  int input_offset, output_offset;
  float scale;
};

// Returns the eight pseudo-random bf16 weights of vector `index`, with magnitudes from 1 to 2.
__host__ __device__ uint4 generate_weights(unsigned index) {
  unsigned hash = (index + 1) * 2654435761u;
  hash ^= hash >> 15;
  const auto make_pair = [](unsigned bits) { return (bits & 0x807f807fu) | 0x3f803f80u; };
  return {make_pair(hash * 0x85ebca6bu), make_pair(hash * 0xc2b2ae35u),
          make_pair(hash * 0x27d4eb2fu), make_pair(hash * 0x165667b1u)};
}

__host__ __device__ float multiply_pair(unsigned weights, float first, float second, float sum) {
  const unsigned bits[] = {weights << 16, weights & 0xffff0000u};
  float values[2];
  memcpy(values, bits, sizeof(values));
  return sum + values[0] * first + values[1] * second;
}

// Returns `sum` plus the dot product of eight weights and the eight activations at `input`.
__host__ __device__ float multiply_vector(uint4 weights, const float4* input, float sum) {
  const float4 low = input[0], high = input[1];
  sum = multiply_pair(weights.y, low.z, low.w, multiply_pair(weights.x, low.x, low.y, sum));
  return multiply_pair(weights.w, high.z, high.w, multiply_pair(weights.z, high.x, high.y, sum));
}

__global__ void initialize_weights(uint4* weights, unsigned vector_count) {
  for (int i = 0; i < kVectorsPerThread; ++i) {
    const unsigned index = (blockIdx.x * kVectorsPerThread + i) * kBlock + threadIdx.x;
    if (index < vector_count) weights[index] = generate_weights(index);
  }
}

// One warp computes each row.
__global__ void multiply_matrix_vector(const uint4* weights, float* activations,
                                       Projection projection) {
  const int row = blockIdx.x * kRowsPerBlock + threadIdx.x / 32;
  const int vector_count = projection.column_count / kWeightsPerVector;
  const uint4* row_weights = weights + projection.weight_offset + row * vector_count;
  const auto* input = reinterpret_cast<const float4*>(activations + projection.input_offset);
  float sum = 0;
#pragma unroll 4
  for (int i = threadIdx.x % 32; i < vector_count; i += 32)
    sum = multiply_vector(row_weights[i], input + 2 * i, sum);
  for (int distance = 16; distance > 0; distance /= 2) sum += __shfl_xor_sync(~0U, sum, distance);
  if (threadIdx.x % 32 == 0) activations[projection.output_offset + row] = sum * projection.scale;
}

// Returns the products of all tokens in execution order. Each has its own output range.
std::vector<Projection> list_projections(int hidden_size) {
  // Rows and columns of the QKV, output, up and down projections.
  const int2 shapes[] = {{hidden_size * 3 / 2, hidden_size},
                         {hidden_size, hidden_size},
                         {4 * hidden_size, hidden_size},
                         {hidden_size, 4 * hidden_size}};
  std::vector<Projection> projections;
  int input_offset = 0, output_offset = hidden_size;
  for (int token = 0; token < kTokenCount; ++token) {
    unsigned weight_offset = 0;
    for (int layer = 0; layer < kLayerCount; ++layer) {
      for (const int2 shape : shapes) {
        // The RMS of the weights is 1.53, so this scale preserves the RMS of the activations.
        const float scale = 1 / (1.53f * std::sqrt(static_cast<float>(shape.y)));
        projections.push_back(
            {shape.x, shape.y, weight_offset, input_offset, output_offset, scale});
        weight_offset += shape.x * (shape.y / kWeightsPerVector);
        input_offset = output_offset;
        output_offset += shape.x;
      }
    }
  }
  return projections;
}

// Recomputes about 32 rows of `projection` from the input that the device used.
size_t count_wrong_rows(const Projection& projection, const std::vector<float>& activations) {
  const auto* input = reinterpret_cast<const float4*>(&activations[projection.input_offset]);
  const int vector_count = projection.column_count / kWeightsPerVector;
  std::vector<float> actual, expected;
  for (int row = 0; row < projection.row_count; row += projection.row_count / 32 | 1) {
    float sum = 0;
    for (int i = 0; i < vector_count; ++i)
      sum = multiply_vector(generate_weights(projection.weight_offset + row * vector_count + i),
                            input + 2 * i, sum);
    expected.push_back(sum * projection.scale);
    actual.push_back(activations[projection.output_offset + row]);
  }
  return count_mismatches(actual, expected, 1e-3);
}

int main(int argc, char** argv) {
  const int hidden_size = problem_size(argc, argv, kDefaultSize, 1 << 14, 64);
  const std::vector<Projection> projections = list_projections(hidden_size);
  const Projection& last = projections.back();
  const unsigned vector_count =
      last.weight_offset + last.row_count * (last.column_count / kWeightsPerVector);

  std::vector<float> initial_activations = Random().floats(hidden_size, -1, 1);
  initial_activations.resize(last.output_offset + last.row_count);
  DeviceArray<float> activations(initial_activations);
  DeviceArray<uint4> weights(vector_count);
  initialize_weights<<<vector_count / (kBlock * kVectorsPerThread) + 1, kBlock>>>(weights.get(),
                                                                                  vector_count);
  for (const Projection& projection : projections)
    multiply_matrix_vector<<<projection.row_count / kRowsPerBlock, kBlock>>>(
        weights.get(), activations.get(), projection);
  finish_kernels();

  const std::vector<float> results = activations.to_host();
  size_t mismatch_count = 0;
  for (const Projection& projection : projections)
    mismatch_count += count_wrong_rows(projection, results);
  return report("decode_step", hidden_size, mismatch_count);
}

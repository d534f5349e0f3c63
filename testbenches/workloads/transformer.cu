// One block of a transformer, in seven kernels: attention and then a perceptron, each after a
// normalisation and added to its input. Size: the number of tokens.
#include "attention.h"
#include "gemm.h"
#include "layer_norm.h"

using attention::kPitch;
using attention::kWidth;
constexpr int kHidden = 4 * kWidth;

__host__ __device__ float gelu(float x) {
  return 0.5f * x * (1 + tanhf(0.7978846f * (x + 0.044715f * x * x * x)));
}

template <bool kActivates>
struct StorePairs {
  Bf16* out;
  int pitch;
  __device__ void operator()(int row, int column, float first, float second) const {
    *reinterpret_cast<unsigned*>(out + row * pitch + column) =
        kActivates ? pack_pair(gelu(first), gelu(second)) : pack_pair(first, second);
  }
};

struct AddToStream {
  float* stream;
  __device__ void operator()(int row, int column, float first, float second) const {
    float2& pair = *reinterpret_cast<float2*>(stream + row * kWidth + column);
    pair = {pair.x + first, pair.y + second};
  }
};

struct Weights {
  Random random;
  std::vector<float> gains = random.floats(kWidth, 0.5f, 1);
  std::vector<Bf16> split = random_matrix(random, kPitch* kWidth, 0.25f);
  std::vector<Bf16> join = random_matrix(random, kWidth* kWidth, 0.0625f);
  std::vector<Bf16> up = random_matrix(random, kHidden* kWidth, 0.125f);
  std::vector<Bf16> down = random_matrix(random, kWidth* kHidden, 0.0625f);
};

std::vector<float> on_device(const std::vector<float>& in, const Weights& weights, int tokens) {
  DeviceArray<float> stream(in), gains(weights.gains);
  DeviceArray<Bf16> split(weights.split), join(weights.join), up(weights.up), down(weights.down);
  DeviceArray<Bf16> narrow(tokens * kWidth), wide(tokens * kHidden);
  const AddToStream add{stream.get()};
  layer_norm::launch(stream.get(), gains.get(), narrow.get(), tokens);
  gemm::launch(narrow.get(), split.get(), tokens, kPitch, kWidth,
               StorePairs<false>{wide.get(), kPitch});
  attention::launch(wide.get(), narrow.get(), tokens);
  gemm::launch(narrow.get(), join.get(), tokens, kWidth, kWidth, add);
  layer_norm::launch(stream.get(), gains.get(), narrow.get(), tokens);
  gemm::launch(narrow.get(), up.get(), tokens, kHidden, kWidth,
               StorePairs<true>{wide.get(), kHidden});
  gemm::launch(wide.get(), down.get(), tokens, kWidth, kHidden, add);
  finish_kernels();
  return stream.to_host();
}

std::vector<float> product(const std::vector<Bf16>& matrix, const std::vector<float>& row) {
  std::vector<float> result(matrix.size() / row.size());
  for (size_t i = 0; i < result.size(); ++i)
    result[i] = dot(&matrix[i * row.size()], row.data(), row.size());
  return result;
}

int main(int argc, char** argv) {
  const int tokens = problem_size(argc, argv, 128, 1 << 16, gemm::kSide);
  Weights weights;
  const std::vector<float> in = weights.random.floats(tokens * kWidth, -1, 1);
  const std::vector<float> out = on_device(in, weights, tokens);

  std::vector<Bf16> split;
  for (int token = 0; token < tokens; ++token) {
    for (const float x :
         product(weights.split, layer_norm::on_host(&in[token * kWidth], weights.gains)))
      split.push_back(x);
  }
  const auto expected = [&](int token) {
    std::vector<float> row = product(weights.join, attention::on_host(split, token));
    for (int i = 0; i < kWidth; ++i) row[i] += in[token * kWidth + i];
    std::vector<float> hidden = product(weights.up, layer_norm::on_host(row.data(), weights.gains));
    for (float& x : hidden) x = gelu(x);
    const std::vector<float> change = product(weights.down, hidden);
    for (int i = 0; i < kWidth; ++i) row[i] += change[i];
    return row;
  };
  return report("transformer", tokens, count_mismatches_in_some_rows(out, tokens, 0.05, expected));
}

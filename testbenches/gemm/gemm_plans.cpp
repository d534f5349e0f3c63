// Checks plans that the planner considers but may not choose, on seeded random products. Operands
// are small integers, so every type and every order of summation gives the same exact result.
// Usage: gputlm run -- gemm_plans SEED CASE_COUNT
#include <fmt/core.h>

#include <cmath>
#include <cstring>
#include <random>

#include "platforms/runtime/gemm/planner.h"

extern "C" int cudaMalloc(void** pointer, std::size_t size);
extern "C" int cudaFree(void* pointer);
extern "C" int cudaMemcpy(void* destination, const void* source, std::size_t size, int kind);

namespace {

using namespace gputlm::gemm;
using gputlm::kernels::check_cuda_status;

constexpr int kDefaultCopyKind = 4;
constexpr std::int64_t kWorkspaceSize = 32 << 20;

class Random {
 public:
  explicit Random(unsigned seed) : engine_(seed) {}
  int get_below(std::size_t limit) { return static_cast<int>(engine_() % limit); }

 private:
  std::mt19937 engine_;
};

/// The bits of a small integer, which every type represents exactly.
std::uint64_t encode_integer(int value, DataType type) {
  if (value == 0 || type == DataType::kI8 || type == DataType::kI32) return value;
  constexpr int kFractionBits[] = {52, 23, 10, 7, 3, 2};
  const int fraction_bits = kFractionBits[static_cast<int>(type)];
  const int sign_bit = 8 * get_size(type) - 1;
  const int bias = (1 << (sign_bit - fraction_bits - 1)) - 1;
  const int exponent = std::ilogb(value);
  const auto significand =
      static_cast<std::uint64_t>(std::ldexp(std::abs(value), fraction_bits - exponent));
  return (std::uint64_t{value < 0} << sign_bit) + significand +
         (static_cast<std::uint64_t>(exponent + bias - 1) << fraction_bits);
}

/// A batch of matrices in a random layout. Its padding holds values too, to expose stray accesses.
class TestMatrix {
 public:
  TestMatrix(Random& random, DataType type, const Problem& problem, std::int64_t row_count,
             std::int64_t column_count, bool is_row_major, int alignment) {
    const std::int64_t stride =
        (ceil_div(is_row_major ? column_count : row_count, alignment) + random.get_below(2)) *
        alignment;
    matrix = {nullptr, type, is_row_major ? stride : 1, is_row_major ? 1 : stride,
              stride * ((is_row_major ? row_count : column_count) + 1)};
    values.resize(matrix.batch_stride * problem.batch_count);
    for (int& value : values) value = random.get_below(5) - 2;
    const std::vector<char> bytes = encode();
    check_cuda_status(cudaMalloc(&device_data_, bytes.size()), "cudaMalloc");
    check_cuda_status(cudaMemcpy(device_data_, bytes.data(), bytes.size(), kDefaultCopyKind),
                      "cudaMemcpy");
    matrix.data = device_data_;
  }
  TestMatrix(const TestMatrix&) = delete;
  TestMatrix& operator=(const TestMatrix&) = delete;
  ~TestMatrix() { cudaFree(device_data_); }

  int& get_element(std::int64_t batch, std::int64_t row, std::int64_t column) {
    return values[batch * matrix.batch_stride + row * matrix.row_stride +
                  column * matrix.column_stride];
  }

  bool equals_device_copy() const {
    const std::vector<char> expected = encode();
    std::vector<char> actual(expected.size());
    check_cuda_status(cudaMemcpy(actual.data(), device_data_, actual.size(), kDefaultCopyKind),
                      "cudaMemcpy");
    return actual == expected;
  }

  Matrix matrix;
  std::vector<int> values;

 private:
  std::vector<char> encode() const {
    const std::size_t size = get_size(matrix.type);
    std::vector<char> bytes(values.size() * size);
    for (std::size_t index = 0; index < values.size(); ++index) {
      const std::uint64_t bits = encode_integer(values[index], matrix.type);
      std::memcpy(&bytes[index * size], &bits, size);
    }
    return bytes;
  }

  void* device_data_ = nullptr;
};

/// Every tile shape is equally likely, however many splits and occupancies it has.
Plan choose_random_plan(Random& random, const Contraction& contraction) {
  std::vector<std::vector<Plan>> shapes;
  for_each_plan(contraction, get_machine(), kWorkspaceSize, [&](const Plan& plan) {
    if (shapes.empty() || shapes.back()[0].tile != plan.tile) shapes.emplace_back();
    shapes.back().push_back(plan);
  });
  const std::vector<Plan>& plans = shapes[random.get_below(shapes.size())];
  return plans[random.get_below(plans.size())];
}

bool check_case(unsigned seed, void* workspace) {
  constexpr DataType kTypes[] = {DataType::kBf16, DataType::kF16, DataType::kF32, DataType::kF32,
                                 DataType::kF64,  DataType::kI8,  DataType::kE4m3};
  Random random(seed);
  const DataType type =
      kTypes[random.get_below(std::size(kTypes) - (get_machine().has_fp8 ? 0 : 1))];
  const DataType result_type = get_traits(type).arithmetic_type;
  const auto get_extent = [&](int limit) {
    const int unit = random.get_below(3) == 0 ? 1 : 16;
    return (1 + random.get_below(limit / unit)) * unit;
  };
  const bool is_long = random.get_below(4) == 0;  // Only a long k is split.
  Problem problem{get_extent(is_long ? 80 : 300),
                  random.get_below(4) == 0 ? 1 + random.get_below(8) : get_extent(300),
                  (is_long ? 1024 : 0) + get_extent(600), 1 + random.get_below(4) / 3};
  const auto get_alignment = [&] {
    return random.get_below(4) == 0 ? 1 + random.get_below(4) : 16;
  };
  const bool is_k_major = random.get_below(3) == 0;
  TestMatrix a(random, type, problem, problem.m, problem.k, is_k_major || random.get_below(2) == 0,
               get_alignment());
  TestMatrix b(random, type, problem, problem.k, problem.n, !is_k_major && random.get_below(2) == 0,
               get_alignment());
  TestMatrix d(random, result_type, problem, problem.m, problem.n, true, get_alignment());
  problem.a = a.matrix;
  problem.b = b.matrix;
  problem.c = problem.d = d.matrix;
  problem.beta = {3.0 * random.get_below(2)};
  problem.scalar_type = result_type;
  problem.allows_tf32 = random.get_below(2) == 0;
  const Contraction contraction = make_contraction(problem);
  const Plan plan = choose_random_plan(random, contraction);
  run_plan(contraction, plan, workspace, nullptr);
  for (std::int64_t batch = 0; batch < problem.batch_count; ++batch) {
    for (std::int64_t index = 0; index < problem.m * problem.n; ++index) {
      const std::int64_t row = index / problem.n;
      const std::int64_t column = index % problem.n;
      int& sum = d.get_element(batch, row, column);
      sum *= static_cast<int>(problem.beta.value);
      for (std::int64_t inner = 0; inner < problem.k; ++inner)
        sum += a.get_element(batch, row, inner) * b.get_element(batch, inner, column);
    }
  }
  if (d.equals_device_copy()) return true;
  fmt::print("seed {}: wrong {} result for {} x {} x {}, from template {} with tile {}x{}x{}\n",
             seed, get_name(type), problem.m, problem.n, problem.k, static_cast<int>(plan.kind),
             plan.tile[0], plan.tile[1], plan.tile_k);
  return false;
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 3) throw std::invalid_argument("usage: gemm_plans SEED CASE_COUNT");
  const unsigned first_seed = std::stoul(argv[1]);
  const unsigned case_count = std::stoul(argv[2]);
  void* workspace = nullptr;
  check_cuda_status(cudaMalloc(&workspace, kWorkspaceSize), "cudaMalloc");
  unsigned pass_count = 0;
  for (unsigned index = 0; index < case_count; ++index)
    pass_count += check_case(first_seed + index, workspace) ? 1 : 0;
  fmt::print("{} of {} cases are right\n", pass_count, case_count);
  return pass_count == case_count ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}

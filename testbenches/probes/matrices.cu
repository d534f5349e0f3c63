// Runs the matrix instructions on five ranges of operands, and prints a digest of each one's
// results in each range. With a line's number, from 0, it writes that instruction's results
// instead.
#include <cstring>

#include "testbenches/probes/digest.h"
#include "testbenches/probes/matrix_forms.h"
#include "testbenches/workloads/hopper.h"

namespace {

enum Kind { kF16, kBf16, kF32, kE4M3, kE5M2, kF64, kBits, kKinds };
enum Range { kWhole, kModerate, kWide, kTiny, kExtreme, kRanges };

constexpr int kTrials = 4 * kRanges;  // A block each. In a range, each has another swizzle.
constexpr int kPoolWords = 4096;
constexpr int kResults = 72;  // Words of a thread: d0 to d63, and D0 to D3.

struct Format {
  int bits, exponent_bits;
};
constexpr Format kFormats[] = {{16, 5}, {16, 8}, {32, 8}, {8, 4}, {8, 5}, {64, 11}, {32, 0}};

uint64_t draw(Random& random, Format format, Range range) {
  const uint64_t high = random.below(~0U);
  const uint64_t bits = high << 32 | random.below(~0U);
  if (format.exponent_bits == 0) return range == kExtreme ? (bits & 0x8000ffff) - 0x80008000 : bits;
  const int fraction_bits = format.bits - 1 - format.exponent_bits;
  const int top = (1 << format.exponent_bits) - 1, bias = top / 2;
  const uint64_t ones = (uint64_t{1} << fraction_bits) - 1;
  uint64_t fraction = bits & ones;
  int exponent = bias - 2 + random.below(4);
  if (range == kWhole) fraction = 0, exponent = bias + random.below(2);
  if (range == kWide)
    exponent = bias - std::min(bias, 20) + random.below(std::min(bias, 20) * 3 / 2);
  if (range == kTiny) exponent = random.below(3) == 0 ? bias - random.below(7) : random.below(3);
  if (range == kExtreme && random.below(4) == 0) exponent = bias * 3 / 2 - 2 + random.below(4);
  if (range == kExtreme && random.below(100) == 0) exponent = top, fraction = bits % 3 ? 0 : ones;
  if (range >= kTiny && random.below(range == kTiny ? 2 : 8) == 0) exponent = fraction = 0;
  return (bits >> 63 << format.exponent_bits | exponent) << fraction_bits | fraction;
}

/// By kind and trial: three pools, for A, B and C.
std::vector<uint32_t> all_pools() {
  std::vector<uint32_t> pools(kKinds * kTrials * 3 * kPoolWords);
  char* next = reinterpret_cast<char*>(pools.data());
  Random random;
  for (const Format format : kFormats) {
    for (int trial = 0; trial < kTrials; ++trial) {
      for (int i = 0; i < 3 * kPoolWords * 32 / format.bits; ++i, next += format.bits / 8) {
        const uint64_t value = draw(random, format, Range(trial / 4));
        std::memcpy(next, &value, format.bits / 8);
      }
    }
  }
  return pools;
}

/// Each four bits name two of four places in order, which for tf32 are one of two pairs.
__device__ uint32_t metadata(bool is_tf32) {
  uint32_t seed = (blockIdx.x * 128 + threadIdx.x + 1) * 0x9e3779b1, word = 0;
  for (int i = 0; i < 8; ++i, seed = seed * 1664525 + 1013904223)
    word = word << 4 | 0xdc98e4 >> 4 * ((seed >> 16) % (is_tf32 ? 2 : 6)) & 15;
  return word;
}

/// The four trials of a range have the four swizzles.
__device__ uint64_t describe(const uint32_t* pool) {
  constexpr unsigned kStrides[] = {256, 1024, 512, 256};
  constexpr unsigned kLeadingOffsets[] = {128, 2048, 1024, 512};
  const unsigned swizzle = blockIdx.x % 4;
  const unsigned start = swizzle == kSwizzle128 && blockIdx.x >= 4 ? 32 : 0;
  return matrix_descriptor(shared_address(pool) + start, kLeadingOffsets[swizzle],
                           kStrides[swizzle], Swizzle(swizzle));
}

__device__ uint32_t* stage(const uint32_t* pools, int a, int b) {
  __shared__ alignas(1024) uint32_t staged[2 * kPoolWords];
  __syncthreads();
  for (int i = threadIdx.x; i < 2 * kPoolWords; i += blockDim.x)
    staged[i] = pools[((i < kPoolWords ? a : b) * kTrials + blockIdx.x) * 3 * kPoolWords + i];
  fence_async_proxy();
  __syncthreads();
  return staged;
}

// clang-format off
#define FOUR(op, r, at, first, second) \
  op ".v4.b32 {" r "0, " r "1, " r "2, " r "3}, [" at first "];" \
  op ".v4.b32 {" r "4, " r "5, " r "6, " r "7}, [" at second "];"
#define READ(r, R, at) FOUR("ld.global", r, at, "", "+16") \
  "mov.b64 " R "0, {" r "0, " r "1}; mov.b64 " R "1, {" r "2, " r "3};" \
  "mov.b64 " R "2, {" r "4, " r "5}; mov.b64 " R "3, {" r "6, " r "7};" \
  "ld.global.v2.b64 {" R "4, " R "5}, [" at "+32]; ld.global.v2.b64 {" R "6, " R "7}, [" at "+48];"
#define RUN(kind_a, kind_b, kind_c, before, text, after) { \
  const auto pool = [&](int kind, int which) { return pools + ((kind * kTrials + blockIdx.x) * 3 + which) * kPoolWords; }; \
  const bool is_grouped = sizeof(before) > 1; \
  const uint32_t* const staged = is_grouped || text[2] == 'm' ? stage(pools, kind_a, kind_b) : nullptr; \
  uint32_t d[64] = {}; \
  uint64_t wide[4] = {}; \
  for (int i = 0; i < 64 && is_grouped; ++i) d[i] = pool(kind_c, 2)[(threadIdx.x * 61 + i) % kPoolWords]; \
  asm volatile("{ .reg .b32 a<8>, b<8>, c<8>, e, row; .reg .b64 A<8>, B<8>, C<8>, pool, sa, sb; .reg .pred odd;" \
      READ("a", "A", "%68") READ("b", "B", "%69") READ("c", "C", "%70") \
      "mov.b32 e, %71; mov.b32 row, %72; mov.b64 pool, %73; mov.b64 sa, %74; mov.b64 sb, %75; setp.ne.u32 odd, %76, 0;" \
      before text ";" after "}" \
      : BIND_64("+r", d), BIND_4("+l", wide) \
      : "l"(pool(kind_a, 0) + 16 * threadIdx.x), "l"(pool(kind_b, 1) + 16 * threadIdx.x), \
        "l"(pool(kind_c, 2) + 16 * threadIdx.x), "r"(metadata(kind_a == kF32)), \
        "r"(shared_address(staged + threadIdx.x * 5 % 32 * 12)), "l"(pool(kind_a, 0)), \
        "l"(describe(staged)), "l"(describe(staged + kPoolWords)), "r"(blockIdx.x / 4 % 2) : "memory"); \
  uint32_t* const own = results + (blockIdx.x * blockDim.x + threadIdx.x) * kResults; \
  for (int i = 0; i < (is_grouped ? 64 : 8); ++i) own[i] = d[i]; \
  for (int i = 0; i < 4; ++i) reinterpret_cast<uint64_t*>(own + 64)[i] = wide[i]; \
}
// clang-format on

using Kernel = void (*)(const uint32_t*, uint32_t*);
template <int kNumber>
__global__ void run(const uint32_t* pools, uint32_t* results);

#define DEFINE(...)                                                                   \
  template <>                                                                         \
  __global__ void run<__COUNTER__ - kFirst>(const uint32_t* pools, uint32_t* results) \
      RUN(__VA_ARGS__)
#define FOR_WARP(a, b, c, text) DEFINE(a, b, c, "", text, "")
#define FOR_WARPGROUP(a, b, c, text)                 \
  DEFINE(a, b, c, "wgmma.fence.sync.aligned;", text, \
         "wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;")
constexpr int kFirst = __COUNTER__ + 1;
WARP_FORMS(FOR_WARP)
WARPGROUP_FORMS(FOR_WARPGROUP)

struct Form {
  Kernel kernel;
  std::string text;
};
#define LIST(a, b, c, text) {run<__COUNTER__ - kFirstListed>, text},
constexpr int kFirstListed = __COUNTER__ + 1;
const std::vector<Form> kForms{WARP_FORMS(LIST) WARPGROUP_FORMS(LIST)};

/// Without the lists of registers.
std::string name_of(std::string text) {
  for (size_t open = 0; (open = text.find('{', open)) != std::string::npos;)
    text.replace(open, text.find('}', open) + 1 - open, text[open + 1] == 'a' ? "a" : "r");
  return text;
}

}  // namespace

int main(int argc, char** argv) {
  DeviceArray<uint32_t> pools(all_pools());
  for (size_t number = 0; number < kForms.size(); ++number) {
    if (argc > 1 && argv[1] != std::to_string(number)) continue;
    const Form& form = kForms[number];
    const int threads = form.text[1] == 'g' ? 128 : 32;
    DeviceArray<uint32_t> results_there(std::vector<uint32_t>(kTrials * threads * kResults));
    form.kernel<<<kTrials, threads>>>(pools.get(), results_there.get());
    finish_kernels();
    const std::vector<uint32_t> results = results_there.to_host();
    const size_t count = results.size() / kRanges;
    if (argc > 1) {
      std::fwrite(results.data(), 4, results.size(), stdout);
      continue;
    }
    for (int range = 0; range < kRanges; ++range)
      std::printf("%08x ", digest_of(&results[range * count], count));
    std::printf("%s\n", name_of(form.text).c_str());
  }
}

// Runs the tensor memory accelerator on seeded random maps and boxes, and prints a digest of the
// memory after each copy, or the error with which the map was refused. Loads and stores are also
// checked.
#include <cstring>

#include "testbenches/probes/digest.h"
#include "testbenches/workloads/hopper.h"

namespace {

constexpr int kSharedWords = 8192;
constexpr int kGlobalWords = 1 << 16;
constexpr int kElementBytes[] = {1, 2, 4, 4, 8, 8, 2, 4, 8, 2, 4, 4, 4};  // By CUtensorMapDataType.

enum Action { kLoad, kStore, kAdd, kMin, kMax, kInc, kDec, kAnd, kOr, kXor, kActions };
constexpr const char* kActionNames[] = {"load", "store", "add", "min", "max",
                                        "inc",  "dec",   "and", "or",  "xor"};

struct Copy {
  Action action;
  int rank;
  int at[5];
  unsigned offset;  // In shared memory.
  unsigned bytes;
};

// clang-format off
#define ISSUE(text) asm volatile(text :: "r"(shared_address(shared) + copy.offset), "l"(&map), \
  "r"(barrier.address()), "r"(copy.at[0]), "r"(copy.at[1]), "r"(copy.at[2]), "r"(copy.at[3]), "r"(copy.at[4]) : "memory")
#define REDUCE(action_, name, n, at) if (copy.action == action_) \
  ISSUE("cp.reduce.async.bulk.tensor." #n "d.global.shared::cta." name ".bulk_group [%1, {" at "}], [%0];");
#define RANK(n, at) if (copy.rank == n) { \
  if (copy.action == kLoad) ISSUE("cp.async.bulk.tensor." #n "d.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1, {" at "}], [%2];"); \
  if (copy.action == kStore) ISSUE("cp.async.bulk.tensor." #n "d.global.shared::cta.bulk_group [%1, {" at "}], [%0];"); \
  REDUCE(kAdd, "add", n, at) REDUCE(kMin, "min", n, at) REDUCE(kMax, "max", n, at) REDUCE(kInc, "inc", n, at) \
  REDUCE(kDec, "dec", n, at) REDUCE(kAnd, "and", n, at) REDUCE(kOr, "or", n, at) REDUCE(kXor, "xor", n, at) }
// clang-format on

__global__ void run(const __grid_constant__ CUtensorMap map, Copy copy, uint32_t* image) {
  __shared__ alignas(1024) uint32_t shared[kSharedWords];
  __shared__ Barrier barrier;
  for (int i = threadIdx.x; i < kSharedWords; i += blockDim.x) shared[i] = image[i];
  if (threadIdx.x == 0) barrier.init(1);
  fence_async_proxy();
  __syncthreads();
  if (threadIdx.x == 0) {
    barrier.arrive_expecting(copy.action == kLoad ? copy.bytes : 0);
    RANK(1, "%3")
    RANK(2, "%3, %4")
    RANK(3, "%3, %4, %5")
    RANK(4, "%3, %4, %5, %6")
    RANK(5, "%3, %4, %5, %6, %7")
    asm volatile("cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;" ::: "memory");
  }
  // A wrong count of bytes must show in the digest, and not hang a card.
  unsigned done = 0;
  for (int tries = 0; tries < 2000 && !done; ++tries) {
    asm volatile(
        "{ .reg .pred p; mbarrier.test_wait.parity.shared.b64 p, [%1], 0; selp.u32 %0, 1, 0, p; }"
        : "=r"(done)
        : "r"(barrier.address())
        : "memory");
    __nanosleep(200);
  }
  for (int i = threadIdx.x; i < kSharedWords; i += blockDim.x) image[i] = done ? shared[i] : 0;
}

struct Layout {
  unsigned type, rank, swizzle, fills_nan;
  size_t base = 0;
  cuuint64_t extents[6] = {}, pitches[6] = {};
  cuuint32_t box[6] = {}, steps[6] = {};

  CUresult encode(CUtensorMap& map, uint32_t* memory) const {
    return tensor_map_encoder()(
        &map, CUtensorMapDataType(type), rank, reinterpret_cast<char*>(memory) + base, extents,
        pitches, box, steps, CU_TENSOR_MAP_INTERLEAVE_NONE, CUtensorMapSwizzle(swizzle),
        CU_TENSOR_MAP_L2_PROMOTION_L2_128B, CUtensorMapFloatOOBfill(fills_nan));
  }
};

unsigned type_for(Action action, Random& random) {
  const std::vector<unsigned> types =
      action <= kStore ? std::vector<unsigned>{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12}
      : action == kAdd ? std::vector<unsigned>{2, 3, 4, 6, 7, 9, 10}
      : action <= kMax ? std::vector<unsigned>{2, 3, 4, 5, 6, 9}
      : action <= kDec ? std::vector<unsigned>{2}
                       : std::vector<unsigned>{2, 4};
  return types[random.below(types.size())];
}

/// Loads may begin before the tensor, and every copy may end beyond it.
Layout draw_layout(Random& random, Copy& copy) {
  Layout layout{type_for(copy.action, random), 1 + random.below(5), random.below(4)};
  layout.fills_nan = layout.type >= 6 ? random.below(2) : 0;
  layout.base = 16 * random.below(16);
  const unsigned size = kElementBytes[layout.type], unit = 16 / size;
  const bool is_narrow = layout.swizzle == 0 || random.below(4) == 0;
  const unsigned widest = layout.swizzle == 0 ? 12 : 1 << layout.swizzle;
  layout.box[0] = unit * (is_narrow ? 1 + random.below(widest) : widest);
  layout.extents[0] = 1 + random.below(2 * layout.box[0]);
  layout.pitches[0] = (layout.extents[0] / unit + 1 + random.below(3)) * 16;
  layout.steps[0] = 1;
  copy.bytes = layout.box[0] * size;
  for (unsigned axis = 1; axis < layout.rank; ++axis) {
    layout.box[axis] = 1 + random.below(layout.rank == 2 ? 40 : 3);
    layout.extents[axis] = 1 + random.below(layout.box[axis] + 1);
    layout.pitches[axis] = layout.pitches[axis - 1] * layout.extents[axis] + 16 * random.below(2);
    layout.steps[axis] = random.below(6) == 0 ? 2 : 1;
    copy.bytes *= ceil_div(layout.box[axis], layout.steps[axis]);
  }
  for (unsigned axis = 0; axis < layout.rank; ++axis) {
    const int start = random.below(3) - (copy.action == kLoad ? 1 : 0);
    copy.at[axis] = random.below(2) * start * (axis == 0 ? unit : 1);
  }
  copy.rank = layout.rank;
  copy.offset = 128 * random.below(16);
  return layout;
}

void spoil(Layout& layout, unsigned how) {
  if (how == 0) layout.base += 8;
  if (how == 1) layout.pitches[0] += 8;
  if (how == 2) layout.box[layout.rank - 1] = 512;
  if (how == 3) layout.box[0] += 1;
  if (how == 4) layout.box[0] *= 2;
  if (how == 5) layout.extents[layout.rank - 1] = 0;
  if (how == 6) layout.steps[layout.rank - 1] = 9;
  if (how == 7) layout.rank = 6;
  if (how == 8) layout.fills_nan = 1;
  if (how == 9) layout.pitches[0] = 0;
  if (how == 10) layout.pitches[0] = 1ULL << 40;
  if (how == 11) layout.extents[0] = (1ULL << 32) + 1;
}

/// After a load or a store, element by element.
std::vector<uint32_t> expected(const Layout& layout, const Copy& copy, std::vector<uint32_t> global,
                               std::vector<uint32_t> shared) {
  const unsigned size = kElementBytes[layout.type];
  const unsigned pitch = layout.swizzle != 0 ? 16 << layout.swizzle : layout.box[0] * size;
  for (unsigned index = 0; index < copy.bytes / size; ++index) {
    bool is_inside = true;
    size_t address = layout.base;
    for (unsigned axis = 0, rest = index; axis < layout.rank; ++axis) {
      const unsigned count = ceil_div(layout.box[axis], layout.steps[axis]);
      const size_t at = copy.at[axis] + static_cast<long>(rest % count * layout.steps[axis]);
      const size_t unit = axis == 0 && copy.action == kStore ? 16 / size : 1;
      is_inside &= at / unit * unit < layout.extents[axis];
      address += at * (axis == 0 ? size : layout.pitches[axis - 1]);
      rest /= count;
    }
    unsigned offset = copy.offset + index / layout.box[0] * pitch + index % layout.box[0] * size;
    offset ^= offset / 128 % (1 << layout.swizzle) * 16;
    char* const near = reinterpret_cast<char*>(shared.data()) + offset;
    char* const far = reinterpret_cast<char*>(global.data()) + (is_inside ? address : 0);
    const uint64_t fill = layout.fills_nan ? 0x7ff77ff77ff77ff7 : 0;
    if (copy.action == kStore && is_inside) std::memcpy(far, near, size);
    if (copy.action == kStore) continue;
    std::memcpy(near, is_inside ? far : reinterpret_cast<const char*>(&fill), size);
    if (layout.type < CU_TENSOR_MAP_DATA_TYPE_TFLOAT32 || !is_inside) continue;
    uint32_t& word = shared[offset / 4];
    word =
        ((word & 0x7fffffff) > 0x7f800000 ? 0x7fffffff : word + 0xfff + (word >> 13 & 1)) & ~0x1fff;
  }
  return copy.action == kLoad ? shared : global;
}

std::vector<uint32_t> random_words(Random& random, int count) {
  std::vector<uint32_t> words(count);
  for (uint32_t& word : words) word = random.below(~0U);
  return words;
}

}  // namespace

int main() {
  Random random;
  const std::vector<uint32_t> global = random_words(random, kGlobalWords);
  const std::vector<uint32_t> shared = random_words(random, kSharedWords);
  for (int number = 0; number < 240; ++number) {
    Copy copy{number % 2 == 0 ? kLoad : number % 4 == 1 ? kStore : Action(kAdd + random.below(8))};
    Layout layout = draw_layout(random, copy);
    DeviceArray<uint32_t> memory(global), image(shared);
    CUtensorMap map;
    if (number >= 192) spoil(layout, number % 12);
    const CUresult result = layout.encode(map, memory.get());
    if (result == CUDA_SUCCESS && number < 192) run<<<1, 256>>>(map, copy, image.get());
    finish_kernels();
    const std::vector<uint32_t> after = (copy.action == kLoad ? image : memory).to_host();
    if (number < 192 && copy.action <= kStore && after != expected(layout, copy, global, shared))
      return std::printf("FAIL %d\n", number);
    std::printf("%08x %d: result %d, %s, type %u, rank %u, swizzle %u\n",
                digest_of(after.data(), after.size()), number, result, kActionNames[copy.action],
                layout.type, layout.rank, layout.swizzle);
  }
  std::puts("PASS");
}

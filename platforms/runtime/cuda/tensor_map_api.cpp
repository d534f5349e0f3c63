// Making tensor maps.
#include "modules/isa/memory/tensor_map.h"
#include "platforms/config/config.h"
#include "platforms/runtime/cuda/runtime.h"

namespace gputlm::cuda {
namespace {

using isa::TensorMap;

constexpr Bytes kAlignment = 16;

/// CUDA_ERROR_INVALID_VALUE has a dozen causes here, so each is printed.
template <typename... Values>
void require_argument(bool condition, fmt::format_string<Values...> message, Values&&... values) {
  if (!condition)
    warn("invalid tensor map: " + fmt::format(message, std::forward<Values>(values)...));
  require(condition);
}

void require_tma(Runtime& runtime, const char* function_name) {
  require_with_message(runtime.get_config().tma.width != 0, Status::kNotSupported,
                       "{}: this GPU has no tensor memory accelerator (tma.width is 0)",
                       function_name);
}

TensorMap& get_aligned_map(TensorMap* map) {
  require_argument(map != nullptr && address_of(map) % TensorMap::kAlignment == 0,
                   "tensorMap is {:#x}; expected a non-null address aligned to 64 bytes",
                   address_of(map));
  return *map;
}

void set_address(TensorMap& map, const void* tensor) {
  require_argument(address_of(tensor) % kAlignment == 0,
                   "globalAddress is {:#x}; expected a multiple of 16", address_of(tensor));
  map.set(TensorMap::kAddressLow, address_of(tensor));
  map.set(TensorMap::kAddressHigh, address_of(tensor) >> 32);
}

}  // namespace

GPUTLM_CUDA_API Status cuTensorMapEncodeTiled(TensorMap* result, unsigned type, unsigned rank,
                                              void* tensor, const std::uint64_t* extents,
                                              const std::uint64_t* pitches, const unsigned* box,
                                              const unsigned* steps, unsigned interleave,
                                              unsigned swizzle, unsigned promotion, unsigned fill) {
  // CUtensorMapDataType has f32 with flushing later than PTX does.
  constexpr Word kElemtypes[] = {0, 1, 2, 3, 4, 5, 6, 7, 9, 10, 8, 11, 12};
  constexpr unsigned kFirstFloat = 6;
  return driver_host_call([&](Runtime& runtime) {
    require_tma(runtime, "cuTensorMapEncodeTiled");
    // Higher values of the first two are for Blackwell.
    for (const auto& [name, value, max] : {std::tuple<const char*, unsigned, unsigned>(
                                               "tensorDataType", type, std::size(kElemtypes) - 1),
                                           {"swizzle", swizzle, 3},
                                           {"interleave", interleave, 2},
                                           {"l2Promotion", promotion, 3},
                                           {"oobFill", fill, 1}})
      require_argument(value <= max, "{} is {}; expected 0 to {}", name, value, max);
    require_with_message(interleave == 0, Status::kNotSupported,
                         "cuTensorMapEncodeTiled: interleave {} is not supported; expected "
                         "CU_TENSOR_MAP_INTERLEAVE_NONE",
                         interleave);
    require_argument(rank >= 1 && rank <= TensorMap::kMaxRank, "tensorRank is {}; expected 1 to 5",
                     rank);
    require_argument(extents != nullptr && box != nullptr && steps != nullptr &&
                         (pitches != nullptr || rank == 1),
                     "globalDim, globalStrides, boxDim or elementStrides is null");
    require_argument(fill == 0 || type >= kFirstFloat,
                     "oobFill is NaN, but tensorDataType {} is an integer type", type);
    const Word stored_type = TensorMap::stored_type(kElemtypes[type]);
    const Bytes row_bytes = box[0] * TensorMap::kElementTypes[stored_type].bytes;
    require_argument(row_bytes % kAlignment == 0,
                     "boxDim[0] spans {} bytes; expected a multiple of 16", row_bytes);
    require_argument(swizzle == 0 || row_bytes <= kAlignment << swizzle,
                     "boxDim[0] spans {} bytes; expected at most the swizzle size, {}", row_bytes,
                     kAlignment << swizzle);

    TensorMap map;
    map.set(TensorMap::kLastAxis, rank - 1);
    map.set(TensorMap::kType, stored_type);
    map.set(TensorMap::kRoundsToTf32, kElemtypes[type] >= TensorMap::kFirstTf32 ? 1 : 0);
    map.set(TensorMap::kSwizzle, swizzle);
    map.set(TensorMap::kFillsNan, fill);
    for (unsigned axis = 0; axis < rank; ++axis) {
      const auto set_count = [&](TensorMap::Field field, std::uint64_t count, const char* name) {
        require_argument(count - 1 < bit(field.bits), "{}[{}] is {}; expected 1 to {}", name, axis,
                         count, bit(field.bits));
        map.set(field, count - 1);
      };
      set_count(TensorMap::extent(axis), extents[axis], "globalDim");
      set_count(TensorMap::box(axis), box[axis], "boxDim");
      set_count(TensorMap::step(axis), steps[axis], "elementStrides");
      if (axis + 1 == rank) break;
      require_argument(pitches[axis] % kAlignment == 0 && pitches[axis] < bit(40),
                       "globalStrides[{}] is {}; expected a multiple of 16 below 2^40", axis,
                       pitches[axis]);
      map.set(TensorMap::pitch_low(axis), pitches[axis] / kAlignment);
      map.set(TensorMap::pitch_high(axis), pitches[axis] / kAlignment >> 32);
    }
    set_address(map, tensor);
    get_aligned_map(result) = map;
  });
}

GPUTLM_CUDA_API Status cuTensorMapReplaceAddress(TensorMap* map, void* tensor) {
  return driver_host_call([&](Runtime& runtime) {
    require_tma(runtime, "cuTensorMapReplaceAddress");
    set_address(get_aligned_map(map), tensor);
  });
}

}  // namespace gputlm::cuda

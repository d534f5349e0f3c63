#include "platforms/runtime/kernels/reduction.h"

#include "platforms/runtime/kernels/cuda_client.h"
#include "platforms/runtime/kernels/kernel_builder.h"
#include "platforms/runtime/kernels/library_error.h"

namespace gputlm::kernels {

Values add_values(const Values& left, const Values& right) {
  Values sums;
  for (std::size_t index = 0; index < left.size(); ++index)
    sums.push_back(left[index] + right[index]);
  return sums;
}

Value shuffle_xor(const Value& value, int lane_mask) {
  const std::int64_t warp_size = get_config_value("sm.warp_size");
  require_supported(warp_size == kWarpSize,
                    "a reduction needs warps of {} lanes; sm.warp_size is {}", kWarpSize,
                    warp_size);
  Value result = allocate_register(value.get_type());
  if (value.get_type() == Type::kInt64 || value.get_type() == Type::kFloat64) {
    const Values halves{allocate_register(Type::kInt32), allocate_register(Type::kInt32)};
    emit("mov.b64 {}, {}", format_vector(halves), Variable(value));
    emit("mov.b64 {}, {}", result,
         format_vector({shuffle_xor(halves[0], lane_mask), shuffle_xor(halves[1], lane_mask)}));
  } else {
    emit("shfl.sync.bfly.b32 {}, {}, {}, 31, -1", result, value, lane_mask);
  }
  return result;
}

Values reduce_across_lanes(Values values, const Combiner& combine, int lane_count,
                           int lane_stride) {
  for (int distance = lane_count / 2; distance > 0; distance /= 2) {
    Values others;
    for (const Value& value : values) others.push_back(shuffle_xor(value, distance * lane_stride));
    values = combine(values, others);
  }
  return values;
}

Values reduce_across_block(const Values& values, const Combiner& combine, int thread_count) {
  Values partials = reduce_across_lanes(values, combine);
  const int warp_count = thread_count / kWarpSize;
  if (warp_count == 1) return partials;
  const Value thread = read_special_register("tid.x");
  const Value base = get_shared_memory_base();
  const Value store_address = base + thread / kWarpSize * 8;
  const Value load_address = base + thread % warp_count * 8;
  const Value is_first_lane = thread % kWarpSize == 0;
  emit_block_barrier();  // An earlier reduction may still be reading.
  for (std::size_t index = 0; index < partials.size(); ++index) {
    emit_guarded(is_first_lane, "st.shared.{} [{}+{}], {}", get_suffix(partials[index].get_type()),
                 store_address, index * kWarpSize * 8, partials[index]);
  }
  emit_block_barrier();
  for (std::size_t index = 0; index < partials.size(); ++index) {
    partials[index] = allocate_register(partials[index].get_type());
    emit("ld.shared.{} {}, [{}+{}]", get_suffix(partials[index].get_type()), partials[index],
         load_address, index * kWarpSize * 8);
  }
  return reduce_across_lanes(partials, combine, warp_count);
}

}  // namespace gputlm::kernels

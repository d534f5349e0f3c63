#include "platforms/runtime/cudnn/channel_layout.h"

#include <algorithm>
#include <vector>

#include "platforms/runtime/kernels/kernel_builder.h"

namespace gputlm::cudnn {
namespace {

struct Dimension {
  std::int64_t extent;
  bool is_channel;
  /// Zero for an absent tensor, and for the vectors unless `is_channel`.
  std::array<std::int64_t, kMaxChannelTensorCount + 1> strides;
};

/// The dimensions with an extent above 1, innermost first.
std::vector<Dimension> collect_dimensions(const ChannelOperation& operation) {
  const Dimensions& extents = operation.tensors[0].descriptor->extents;
  std::vector<Dimension> dimensions;
  for (std::size_t axis = 0; axis < extents.size(); ++axis) {
    if (extents[axis] == 1) continue;
    Dimension dimension{extents[axis], operation.vector_descriptor.extents[axis] > 1, {}};
    for (int index = 0; index < kMaxChannelTensorCount; ++index) {
      const ChannelTensor& tensor = operation.tensors[index];
      if (tensor.roles != 0) dimension.strides[index] = tensor.descriptor->strides[axis];
    }
    if (dimension.is_channel)
      dimension.strides[kVectorStrideIndex] = operation.vector_descriptor.strides[axis];
    const auto next = std::find_if(dimensions.begin(), dimensions.end(), [&](const auto& other) {
      return other.strides[0] > dimension.strides[0];
    });
    dimensions.insert(next, dimension);
  }
  return dimensions;
}

std::vector<Dimension> merge_contiguous(const std::vector<Dimension>& dimensions) {
  std::vector<Dimension> merged;
  for (const Dimension& outer : dimensions) {
    bool is_contiguous = !merged.empty() && merged.back().is_channel == outer.is_channel;
    for (std::size_t index = 0; is_contiguous && index < outer.strides.size(); ++index)
      is_contiguous = outer.strides[index] == merged.back().strides[index] * merged.back().extent;
    if (is_contiguous) {
      merged.back().extent *= outer.extent;
    } else {
      merged.push_back(outer);
    }
  }
  return merged;
}

/// The most elements, up to 16 bytes, that are contiguous and aligned in every tensor.
int choose_access_width(const ChannelOperation& operation,
                        const std::vector<Dimension>& dimensions) {
  if (dimensions.empty()) return 1;
  const int element_size = get_size(operation.tensors[0].descriptor->type);
  // The width is the lowest bit that is set in any of the quantities that it must divide.
  std::int64_t bits = 16 / element_size | dimensions[0].extent;
  for (int index = 0; index < kMaxChannelTensorCount; ++index) {
    const ChannelTensor& tensor = operation.tensors[index];
    if (tensor.roles == 0) continue;
    if (dimensions[0].strides[index] != 1) return 1;
    bits |= reinterpret_cast<std::intptr_t>(tensor.data) / element_size;
    for (std::size_t axis = 1; axis < dimensions.size(); ++axis)
      bits |= dimensions[axis].strides[index];
  }
  return bits & -bits;
}

IndexSpace make_index_space(const std::vector<Dimension>& dimensions, bool is_channel) {
  // An index plus the step of a loop must fit in 31 bits.
  constexpr std::int64_t kMaxSize = std::int64_t{1} << 30;
  IndexSpace space{{}, 0, 1};
  for (const Dimension& dimension : dimensions) {
    if (dimension.is_channel != is_channel) continue;
    require_supported(dimension.extent <= kMaxSize / space.size,
                      "a tensor with more than 2^30 {} is not supported",
                      is_channel ? "channels" : "accesses in a channel");
    space.size *= dimension.extent;
    Axis& axis = space.axes[space.rank++];
    axis.extent = dimension.extent;
    axis.shift = compute_ceil_log2(axis.extent);
    axis.multiplier = (((std::int64_t{1} << axis.shift) - axis.extent) << 32) / axis.extent + 1;
    for (const std::int64_t stride : dimension.strides)
      require_supported(stride <= INT32_MAX,
                        "a tensor stride of {} is not supported; the limit is 2^31 - 1", stride);
    std::copy(dimension.strides.begin(), dimension.strides.end(), axis.strides.begin());
  }
  return space;
}

}  // namespace

ChannelLayout make_channel_layout(const ChannelOperation& operation) {
  std::vector<Dimension> dimensions = merge_contiguous(collect_dimensions(operation));
  const bool is_channel_minor = !dimensions.empty() && dimensions[0].is_channel;
  const int access_width = choose_access_width(operation, dimensions);
  if (!is_channel_minor && access_width > 1) {
    dimensions[0].extent /= access_width;
    for (std::int64_t& stride : dimensions[0].strides) stride *= access_width;
  }
  return {make_index_space(dimensions, true), make_index_space(dimensions, false), is_channel_minor,
          access_width};
}

int compute_ceil_log2(std::int64_t value) {
  return value <= 1 ? 0 : 64 - __builtin_clzll(value - 1);
}

Values split_index(const IndexSpace& space, const Value& index) {
  using kernels::load_parameter;
  Values indices;
  Value outer_index = index;
  for (int axis_index = 0; axis_index + 1 < space.rank; ++axis_index) {
    const Axis& axis = space.axes[axis_index];
    const Value scaled = kernels::allocate_register(kernels::Type::kInt32);
    kernels::emit("mad.hi.u32 {0}, {1}, {2}, {1}", scaled, outer_index,
                  load_parameter(axis.multiplier));
    const Value quotient = scaled >> load_parameter(axis.shift);
    indices.push_back(outer_index - quotient * load_parameter(axis.extent));
    outer_index = quotient;
  }
  if (space.rank > 0) indices.push_back(outer_index);
  return indices;
}

Value add_offset(const Value& base, const IndexSpace& space, const Values& indices,
                 int stride_index) {
  Value offset = widen(base);
  for (int axis = 0; axis < space.rank; ++axis) {
    const Value sum = kernels::allocate_register(kernels::Type::kInt64);
    kernels::emit("mad.wide.s32 {}, {}, {}, {}", sum, indices[axis],
                  kernels::load_parameter(space.axes[axis].strides[stride_index]), offset);
    offset = sum;
  }
  return offset;
}

}  // namespace gputlm::cudnn

// The index space of a ChannelOperation: channels, and the positions within each channel.
#pragma once

#include "platforms/runtime/cudnn/channel_operation.h"

namespace gputlm::cudnn {

/// The index in Axis::strides of the per-channel vectors.
inline constexpr int kVectorStrideIndex = kMaxChannelTensorCount;

/// One or more tensor dimensions that every operand traverses with a single stride.
struct Axis {
  std::int32_t extent;
  /// index / extent = (the high word of index * multiplier, plus index) >> shift
  std::uint32_t multiplier;
  std::int32_t shift;
  std::array<std::int32_t, kMaxChannelTensorCount + 1> strides;  // In elements.
};

/// A linear index, which stands for one index on each axis. The innermost axis comes first.
struct IndexSpace {
  std::array<Axis, kMaxTensorRank> axes;
  std::int32_t rank;
  std::int32_t size;
};

struct ChannelLayout {
  IndexSpace channels;
  /// Unless the layout is channel-minor, a position covers `access_width` elements.
  IndexSpace positions;
  /// Whether the innermost dimension enumerates channels, as in NHWC.
  bool is_channel_minor;
  /// Elements in one load or store, along the innermost dimension.
  int access_width;

  int get_channels_per_thread() const { return is_channel_minor ? access_width : 1; }
};

ChannelLayout make_channel_layout(const ChannelOperation& operation);

/// The smallest exponent whose power of two is at least `value`.
int compute_ceil_log2(std::int64_t value);

// In a generator. `space` is a member of the kernel's parameter struct.

/// The index on each axis.
Values split_index(const IndexSpace& space, const Value& index);
/// `base` plus the offset of `indices`, in elements, in the operand with `stride_index`.
Value add_offset(const Value& base, const IndexSpace& space, const Values& indices,
                 int stride_index);

}  // namespace gputlm::cudnn

// The kernels of a ChannelOperation.
//
// A block works on a tile of channels (blockIdx.x) and on a share of their positions (blockIdx.y,
// a split). Its threads form columns, which take different channels, and rows, which take different
// positions. Adjacent threads follow the innermost dimension, so that accesses coalesce.
#pragma once

#include "platforms/runtime/cudnn/channel_layout.h"

namespace gputlm::cudnn {

inline constexpr int kChannelBlockShift = 8;
inline constexpr int kChannelBlockSize = 1 << kChannelBlockShift;

enum class ChannelStage {
  kComplete,  // Every step, where no reduction spans several blocks.
  kPartial,   // Reduces each split into `partial_totals`.
  kMerge,     // Combines those in a fixed order, finalizes, and writes `coefficients`.
  kMap,       // Reads those, and maps.
};

struct ChannelParameters {
  std::array<const void*, kMaxChannelTensorCount> tensors;
  std::array<const void*, kMaxChannelVectorCount> vectors;
  std::array<double, kMaxChannelScalarCount> f64_scalars;
  std::array<float, kMaxChannelScalarCount> f32_scalars;
  void* partial_totals;  // [total][split][channel]
  void* coefficients;    // [coefficient][channel]
  ChannelLayout layout;
  std::int32_t column_shift;  // log2 of the columns in a block.
  std::int32_t split_count;
};

/// The accesses to each input that a thread issues before it uses the first.
int get_unroll_count(const ChannelLayout& layout, DataType type);

int get_shared_size(const ChannelOperation& operation, const ChannelLayout& layout,
                    ChannelStage stage);

/// For kMerge, the layout must be channel-minor with an access width of 1.
void generate_channel_kernel(const ChannelOperation& operation, const ChannelParameters& parameters,
                             ChannelStage stage);

}  // namespace gputlm::cudnn

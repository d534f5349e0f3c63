// Batch norm and the bias operations have one structure: a reduction over each channel's elements,
// a little arithmetic for each channel, and an elementwise map that uses its results. A
// ChannelOperation supplies the arithmetic of these steps; the loops and the launches are shared.
#pragma once

#include <array>
#include <functional>
#include <string>

#include "platforms/runtime/cudnn/descriptors.h"
#include "platforms/runtime/kernels/ptx_value.h"

namespace gputlm::cudnn {

using kernels::Value;
using kernels::Values;

inline constexpr int kMaxChannelTensorCount = 5;
inline constexpr int kMaxChannelVectorCount = 6;
inline constexpr int kMaxChannelScalarCount = 6;
inline constexpr int kMaxCoefficientCount = 4;

struct ChannelParameters;

/// In a generator: the operation's scalars, and one channel's element of each of its vectors.
class ChannelView {
 public:
  /// `offset` is in elements.
  ChannelView(const ChannelParameters& parameters, DataType vector_type, const Value& offset)
      : parameters_(parameters), vector_type_(vector_type), offset_(offset) {}

  Value load_scalar(int scalar_index) const;
  Value load(int vector_index) const;
  /// The stores do nothing if the vector's pointer is null.
  void store(int vector_index, const Value& value) const;
  /// Stores `value` + `beta` * the previous element, which is not read if `beta` is 0.
  void store_blended(int vector_index, const Value& value, const Value& beta) const;

 private:
  const ChannelParameters& parameters_;
  DataType vector_type_;
  Value offset_;
};

struct ChannelTensor {
  /// The bits of `roles`.
  enum Role { kReductionInput = 1, kMapInput = 2, kOutput = 4 };

  const TensorDescriptor* descriptor = nullptr;
  const void* data = nullptr;
  int roles = 0;  // A tensor with no role is absent.
};

/// In the callbacks, `elements` has one entry for each of `tensors`, in the arithmetic type.
struct ChannelOperation {
  enum class Reduction {
    kNone,
    kSums,     // The totals are the sums of the terms.
    kMoments,  // Of one term. The totals are its count, mean and sum of squared deviations.
  };

  /// With the tensors' type, it determines the roles and all that the callbacks generate.
  std::string name;
  /// They have the same type and extents. The first is present, and sets the order of traversal.
  std::array<ChannelTensor, kMaxChannelTensorCount> tensors;
  /// Describes each of `vectors`. Where its extent is 1, the reduction runs over the tensors'
  /// dimension; the other dimensions enumerate the channels.
  TensorDescriptor vector_descriptor;
  std::array<const void*, kMaxChannelVectorCount> vectors{};
  std::array<double, kMaxChannelScalarCount> scalars{};

  Reduction reduction = Reduction::kNone;
  int total_count = 0;
  /// Optional. Its result, for the elements' channel, is the `constants` of compute_terms.
  std::function<Values(const ChannelView& channel)> load_constants;
  std::function<Values(const Values& elements, const Values& constants)> compute_terms;

  int coefficient_count = 0;
  /// Returns the coefficients. After a reduction it runs once for each channel, and may store.
  std::function<Values(const ChannelView& channel, const Values& totals)> finalize;
  /// Optional. It replaces the entry of each output in `elements`.
  std::function<void(const ChannelView& channel, const Values& coefficients, Values& elements)> map;
};

/// The bytes of workspace that `operation` uses. Null pointers count as aligned.
std::int64_t get_workspace_size(const ChannelOperation& operation);

/// Enqueues the kernels. If `workspace` is too small, it allocates one in stream order.
void run_channel_operation(const ChannelOperation& operation, kernels::Workspace workspace,
                           kernels::Stream stream);

}  // namespace gputlm::cudnn

#include "platforms/runtime/cudnn/channel_kernel.h"

#include <vector>

#include "platforms/runtime/cudnn/channel_totals.h"
#include "platforms/runtime/kernels/kernel_builder.h"
#include "platforms/runtime/kernels/memory_access.h"

namespace gputlm::cudnn {
namespace {

using kernels::Address;
using kernels::emit_block_barrier;
using kernels::emit_for;
using kernels::emit_if;
using kernels::load_parameter;
using kernels::read_special_register;
using kernels::Variable;

/// Shared memory holds [coefficient][thread], and then [total][row][channel of the tile].
constexpr int kSharedCoefficientCount = kMaxCoefficientCount * kChannelBlockSize;

DataType get_arithmetic_type(const ChannelOperation& operation) {
  return get_traits(operation.tensors[0].descriptor->type).arithmetic_type;
}

/// A lane is one element of an access. In a channel-minor layout each lane has its own channel.
/// Thread i of a block finalizes channel i of the tile.
class ChannelKernel {
 public:
  ChannelKernel(const ChannelOperation& operation, const ChannelParameters& parameters)
      : operation_(operation),
        parameters_(parameters),
        layout_(parameters.layout),
        type_(operation.tensors[0].descriptor->type),
        arithmetic_type_(get_arithmetic_type(operation)),
        channels_per_thread_(layout_.get_channels_per_thread()) {
    thread_ = read_special_register("tid.x");
    const Value column_shift = load_parameter(parameters.column_shift);
    const Value row_shift = Value(kChannelBlockShift) - column_shift;
    const Value column_count = Value(1) << column_shift;
    row_count_ = Value(1) << row_shift;
    row_ = layout_.is_channel_minor ? thread_ >> column_shift : thread_ & (row_count_ - 1);
    const Value column =
        layout_.is_channel_minor ? thread_ & (column_count - 1) : thread_ >> row_shift;
    tile_width_ = column_count * channels_per_thread_;
    tile_begin_ = read_special_register("ctaid.x") * tile_width_;
    channel_in_tile_ = column * channels_per_thread_;
    channel_count_ = load_parameter(layout_.channels.size);
  }

  void generate(ChannelStage stage) const {
    Values totals;
    if (stage == ChannelStage::kMerge) {
      totals = reduce_across_rows({read_partial_totals()});
    } else if (stage != ChannelStage::kMap && operation_.total_count > 0) {
      totals = reduce_across_rows(accumulate_positions());
    }
    const Value channel = tile_begin_ + thread_;
    emit_if((thread_ < tile_width_) & (channel < channel_count_),
            [&] { process_channel(stage, channel, totals); });
    if (operation_.map && (stage == ChannelStage::kComplete || stage == ChannelStage::kMap)) {
      emit_block_barrier();
      map_positions();
    }
  }

 private:
  /// `elements` is indexed by lane and tensor.
  using AccessBody = std::function<void(std::vector<Values>& elements)>;

  Address get_shared_address(const Value& index, int constant_index) const {
    const int size = get_size(arithmetic_type_);
    return {kernels::get_shared_memory_base() + index * size, constant_index * size};
  }

  Address get_shared_total_address(int total, const Value& index, int constant_index = 0) const {
    return get_shared_address(index, kSharedCoefficientCount + constant_index +
                                         total * channels_per_thread_ * kChannelBlockSize);
  }

  Address get_workspace_address(void* const& array, const Value& row, const Value& channel) const {
    return {load_parameter(array) +
            widen(row * channel_count_ + channel) * get_size(arithmetic_type_)};
  }

  Address get_partial_address(int total, const Value& split, const Value& channel) const {
    return get_workspace_address(parameters_.partial_totals,
                                 load_parameter(parameters_.split_count) * total + split, channel);
  }

  ChannelView make_view(const Value& channel) const {
    return {parameters_, operation_.vector_descriptor.type,
            add_offset(0, layout_.channels, split_index(layout_.channels, channel),
                       kVectorStrideIndex)};
  }

  /// The channel of `lane`, clamped for the threads beyond the last one.
  ChannelView make_lane_view(int lane) const {
    return make_view(min(tile_begin_ + channel_in_tile_ + lane, channel_count_ - 1));
  }

  /// Emits the loop over this thread's positions. It loads the tensors that have `input_role`, runs
  /// `body` for each position, and after a map stores the outputs.
  void emit_position_loop(ChannelTensor::Role input_role, const AccessBody& body) const {
    const Value channel = tile_begin_ + channel_in_tile_;
    const Values channel_indices = split_index(layout_.channels, channel);
    Values channel_offsets;
    for (int index = 0; index < kMaxChannelTensorCount; ++index) {
      channel_offsets.push_back(operation_.tensors[index].roles == 0
                                    ? Value()
                                    : add_offset(0, layout_.channels, channel_indices, index));
    }
    const auto get_address = [&](int index, const Values& position_indices) {
      const Value offset =
          add_offset(channel_offsets[index], layout_.positions, position_indices, index);
      return Address{load_parameter(parameters_.tensors[index]) + offset * get_size(type_)};
    };
    const int unroll_count = get_unroll_count(layout_, type_);
    const Value chunk_size = row_count_ * unroll_count;
    const Value end = select(channel < channel_count_, load_parameter(layout_.positions.size), 0);
    const auto emit_iteration = [&](const Value& first_position) {
      Values guards;
      std::vector<Values> indices;
      std::vector<std::array<Values, kMaxChannelTensorCount>> words(unroll_count);
      for (int step = 0; step < unroll_count; ++step) {
        const Value position = first_position + row_count_ * step;
        guards.push_back(step == 0 ? Value(true) : position < end);
        indices.push_back(split_index(layout_.positions, position));
        for (int index = 0; index < kMaxChannelTensorCount; ++index) {
          if ((operation_.tensors[index].roles & input_role) == 0) continue;
          words[step][index] = load_words(get_address(index, indices[step]),
                                          layout_.access_width * get_size(type_), guards[step]);
        }
      }
      for (int step = 0; step < unroll_count; ++step) {
        emit_if(guards[step], [&] {
          std::vector<Values> elements = unpack_lanes(words[step]);
          body(elements);
          if (input_role != ChannelTensor::kMapInput) return;
          for (int index = 0; index < kMaxChannelTensorCount; ++index) {
            if ((operation_.tensors[index].roles & ChannelTensor::kOutput) == 0) continue;
            store_elements(type_, get_address(index, indices[step]),
                           extract_column(elements, index));
          }
        });
      }
    };
    emit_for(read_special_register("ctaid.y") * chunk_size + row_, end,
             read_special_register("nctaid.y") * chunk_size, emit_iteration);
  }

  std::vector<Values> unpack_lanes(const std::array<Values, kMaxChannelTensorCount>& words) const {
    std::vector<Values> elements(layout_.access_width, Values(kMaxChannelTensorCount));
    for (int index = 0; index < kMaxChannelTensorCount; ++index) {
      if (words[index].empty()) continue;
      const Values lanes = unpack_elements(type_, words[index], layout_.access_width);
      for (int lane = 0; lane < layout_.access_width; ++lane) elements[lane][index] = lanes[lane];
    }
    return elements;
  }

  /// Entry `index` of each list.
  static Values extract_column(const std::vector<Values>& lists, int index) {
    Values values;
    for (const Values& list : lists) values.push_back(list[index]);
    return values;
  }

  ChannelTotals make_totals() const { return {operation_, get_register_type(type_)}; }

  /// Returns this thread's totals for each of its channels.
  std::vector<Values> accumulate_positions() const {
    std::vector<Values> constants(channels_per_thread_);
    for (int lane = 0; operation_.load_constants && lane < channels_per_thread_; ++lane)
      constants[lane] = operation_.load_constants(make_lane_view(lane));
    std::vector<ChannelTotals> lane_totals;
    for (int lane = 0; lane < layout_.access_width; ++lane) lane_totals.push_back(make_totals());
    const Variable count(make_constant(get_register_type(type_), 0));
    emit_position_loop(ChannelTensor::kReductionInput, [&](std::vector<Values>& elements) {
      count += 1;
      const Value weight = compute_reciprocal(count);
      for (int lane = 0; lane < layout_.access_width; ++lane) {
        lane_totals[lane].add_terms(
            operation_.compute_terms(elements[lane], constants[lane % channels_per_thread_]), count,
            weight);
      }
    });
    for (int lane = channels_per_thread_; lane < layout_.access_width; ++lane)
      lane_totals[0].add_totals(lane_totals[lane].get_values());
    std::vector<Values> result;
    for (int lane = 0; lane < channels_per_thread_; ++lane)
      result.push_back(lane_totals[lane].get_values());
    return result;
  }

  Values read_partial_totals() const {
    const ChannelTotals totals = make_totals();
    const Value channel = tile_begin_ + channel_in_tile_;
    const Value end = select(channel < channel_count_, load_parameter(parameters_.split_count), 0);
    emit_for(row_, end, row_count_, [&](const Value& split) {
      Values partial;
      for (int total = 0; total < operation_.total_count; ++total)
        partial.push_back(
            load_element(arithmetic_type_, get_partial_address(total, split, channel)));
      totals.add_totals(partial);
    });
    return totals.get_values();
  }

  Values load_shared_totals(const Value& index, int constant_index) const {
    Values values;
    for (int total = 0; total < operation_.total_count; ++total) {
      values.push_back(
          load_element(arithmetic_type_, get_shared_total_address(total, index, constant_index)));
    }
    return values;
  }

  /// Gives thread i the block's totals for channel i of the tile.
  Values reduce_across_rows(const std::vector<Values>& thread_totals) const {
    const Value index = row_ * tile_width_ + channel_in_tile_;
    for (int total = 0; total < operation_.total_count; ++total) {
      store_elements(arithmetic_type_, get_shared_total_address(total, index),
                     extract_column(thread_totals, total));
    }
    emit_block_barrier();
    // Entries whose indices differ by a multiple of the tile's width belong to the same channel.
    const ChannelTotals totals = make_totals();
    totals.assign(load_shared_totals(thread_, 0));
    for (int part = 1; part < channels_per_thread_; ++part)
      totals.add_totals(load_shared_totals(thread_, part * kChannelBlockSize));
    const Variable distance(kChannelBlockSize / 2);
    emit_if(distance >= tile_width_, [&] {
      kernels::emit_do_while([&] {
        const Value is_sender = (thread_ >= distance) & (thread_ < distance * 2);
        for (int total = 0; total < operation_.total_count; ++total) {
          store_element(arithmetic_type_, get_shared_total_address(total, thread_),
                        totals.get_values()[total], is_sender);
        }
        emit_block_barrier();
        emit_if(thread_ < distance,
                [&] { totals.add_totals(load_shared_totals(thread_ + distance, 0)); });
        distance.assign(distance >> 1);
        return distance >= tile_width_;
      });
    });
    return totals.get_values();
  }

  void process_channel(ChannelStage stage, const Value& channel, const Values& totals) const {
    if (stage == ChannelStage::kPartial) {
      const Value split = read_special_register("ctaid.y");
      for (int total = 0; total < operation_.total_count; ++total)
        store_element(arithmetic_type_, get_partial_address(total, split, channel), totals[total]);
      return;
    }
    Values coefficients;
    if (stage != ChannelStage::kMap) coefficients = operation_.finalize(make_view(channel), totals);
    for (int index = 0; index < operation_.coefficient_count; ++index) {
      const Address global = get_workspace_address(parameters_.coefficients, index, channel);
      const Address shared = get_shared_address(thread_, index * kChannelBlockSize);
      store_element(arithmetic_type_, stage == ChannelStage::kMerge ? global : shared,
                    stage == ChannelStage::kMap ? load_element(arithmetic_type_, global)
                                                : coefficients[index]);
    }
  }

  void map_positions() const {
    std::vector<Values> coefficients;  // By coefficient and channel.
    for (int index = 0; index < operation_.coefficient_count; ++index) {
      coefficients.push_back(load_elements(
          arithmetic_type_, get_shared_address(channel_in_tile_, index * kChannelBlockSize),
          channels_per_thread_));
    }
    const ChannelView view = make_lane_view(0);
    emit_position_loop(ChannelTensor::kMapInput, [&](std::vector<Values>& elements) {
      for (int lane = 0; lane < layout_.access_width; ++lane)
        operation_.map(view, extract_column(coefficients, lane % channels_per_thread_),
                       elements[lane]);
    });
  }

  const ChannelOperation& operation_;
  const ChannelParameters& parameters_;
  const ChannelLayout& layout_;
  DataType type_;
  DataType arithmetic_type_;
  int channels_per_thread_;
  Value thread_;
  Value row_;
  Value row_count_;
  Value tile_width_;  // In channels.
  Value tile_begin_;
  Value channel_in_tile_;  // The first of this thread's channels.
  Value channel_count_;
};

}  // namespace

Value ChannelView::load_scalar(int scalar_index) const {
  return vector_type_ == DataType::kF64 ? load_parameter(parameters_.f64_scalars[scalar_index])
                                        : load_parameter(parameters_.f32_scalars[scalar_index]);
}

Value ChannelView::load(int vector_index) const {
  const Value base = load_parameter(parameters_.vectors[vector_index]);
  return kernels::load_element(vector_type_, {base + offset_ * get_size(vector_type_)});
}

void ChannelView::store(int vector_index, const Value& value) const {
  const Value base = load_parameter(parameters_.vectors[vector_index]);
  kernels::store_element(vector_type_, {base + offset_ * get_size(vector_type_)}, value, base != 0);
}

void ChannelView::store_blended(int vector_index, const Value& value, const Value& beta) const {
  const Value base = load_parameter(parameters_.vectors[vector_index]);
  const Value previous = kernels::load_element(
      vector_type_, {base + offset_ * get_size(vector_type_)}, (base != 0) & (beta != 0));
  store(vector_index, multiply_add(beta, previous, value));
}

int get_unroll_count(const ChannelLayout& layout, DataType type) {
  return layout.access_width * get_size(type) < 8 ? 8 : 4;
}

int get_shared_size(const ChannelOperation& operation, const ChannelLayout& layout,
                    ChannelStage stage) {
  const int total_count = stage == ChannelStage::kMap ? 0 : operation.total_count;
  return (kSharedCoefficientCount +
          total_count * layout.get_channels_per_thread() * kChannelBlockSize) *
         get_size(get_arithmetic_type(operation));
}

void generate_channel_kernel(const ChannelOperation& operation, const ChannelParameters& parameters,
                             ChannelStage stage) {
  ChannelKernel(operation, parameters).generate(stage);
}

}  // namespace gputlm::cudnn

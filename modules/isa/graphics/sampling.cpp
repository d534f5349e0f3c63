// Which texels a sample takes, and with what weights, as an H200 was found to choose them.
#include "modules/isa/graphics/sampling.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "modules/isa/graphics/texel_filter.h"
#include "modules/isa/state/warp.h"

namespace gputlm::isa {
namespace {

using Edge = Texture::Edge;

constexpr std::int32_t kOutside = -1;
constexpr Bytes kPieceBytes = kMaxResults * sizeof(Word);

/// The two texels around a coordinate, and the weight of the second.
struct Span {
  std::array<std::int32_t, 2> texels;
  unsigned weight;
};

std::int32_t within(std::int64_t texel, std::int64_t size, Edge edge) {
  if (texel >= 0 && texel < size) return static_cast<std::int32_t>(texel);
  if (edge == Edge::kBorder) return kOutside;
  if (edge == Edge::kClamp) return texel < 0 ? 0 : static_cast<std::int32_t>(size - 1);
  const std::int64_t period = edge == Edge::kWrap ? size : 2 * size;
  texel = (texel % period + period) % period;
  return static_cast<std::int32_t>(texel < size ? texel : period - 1 - texel);
}

std::int64_t rounded_down(double value) {
  const auto whole = static_cast<std::int64_t>(value);
  return whole - (value < static_cast<double>(whole) ? 1 : 0);
}

Span span_at(float coordinate, Word size, Edge edge, bool is_normalised, bool is_between) {
  constexpr float kFar = 0x1p32F;
  if (!is_normalised && edge != Edge::kBorder) edge = Edge::kClamp;
  double place = std::isnan(coordinate) ? 0.0 : std::clamp(coordinate, -kFar, kFar);
  constexpr double kSteps = 0x1p21;
  if (is_normalised) place = static_cast<double>(rounded_down(place * kSteps)) / kSteps * size;
  if (!is_between) return {{within(rounded_down(place), size, edge), 0}, 0};
  std::int64_t steps = rounded_down((place - 0.5) * kWholeWeight + 0.5);
  if (edge == Edge::kClamp)
    steps = std::clamp<std::int64_t>(steps, 0, (size - std::int64_t{1}) * kWholeWeight);
  const std::int64_t first = steps >> kWeightBits;
  return {{within(first, size, edge), within(first + 1, size, edge)},
          static_cast<unsigned>(steps % kWholeWeight + kWholeWeight) % kWholeWeight};
}

unsigned part_of(unsigned whole, unsigned weight) {
  return (whole * weight + kWholeWeight / 2) / kWholeWeight;
}

/// Turns a direction into a place on a face, from 0 to 1. Returns the face.
unsigned project_on_cube(std::array<float, 3>& at) {
  const auto [x, y, z] = at;
  const unsigned axis = std::abs(z) >= std::max(std::abs(x), std::abs(y)) ? 2
                        : std::abs(y) >= std::abs(x)                      ? 1
                                                                          : 0;
  const unsigned face = 2 * axis + (at[axis] < 0 ? 1 : 0);
  const float across[] = {-z, z, x, x, x, -x};
  const float down[] = {-y, -y, z, -z, -y, -y};
  const float scale = 1 / std::abs(at[axis]);
  at = {(across[face] * scale + 1) / 2, (down[face] * scale + 1) / 2, 0};
  return face;
}

}  // namespace

void Sampling::start(const MicroOp& op, Warp& warp, LaneMask lanes) {
  op_ = &op;
  form_ = bit_cast<SampleForm>(op.offset);
  lanes_ = lanes;
  work_ = {};
  pieces_.clear();
  by_lane_.resize(warp.width());
  for (unsigned i = 0; i < op.results.size(); ++i) results_[i] = warp.result_row(op.results[i]);
  const unsigned first_axis = form_.is_layered ? 2 : 1;
  for (const unsigned lane : SetBits(lanes)) {
    const Word handle = warp.row(op.sources[0])[lane];
    const Texture* const texture = by_lane_[lane].texture = warp.block().launch().texture(handle);
    if (texture == nullptr)
      throw Fault(Fault::kIllegalAddress, fmt::format("{} is not a texture object", handle), lane);
    std::array<Word, 3> coordinates{};
    for (unsigned axis = 0; axis < form_.axes; ++axis)
      coordinates[axis] = warp.row(op.sources[first_axis + axis])[lane];
    find_taps(by_lane_[lane], coordinates, form_.is_layered ? warp.row(op.sources[1])[lane] : 0);
  }
  loaded_.resize(std::max<std::size_t>(loaded_.size(), loads()));
}

void Sampling::find_taps(Lane& lane, const std::array<Word, 3>& coordinates, Word layer) {
  constexpr unsigned kFaces = 6;
  const Texture& texture = *lane.texture;
  work_.texel_bytes = std::max<unsigned>(work_.texel_bytes, texture.texel_bytes());
  lane.tap_count = 0;
  const unsigned layer_depth = form_.is_cube ? kFaces : 1;
  layer = std::min(layer, std::max(texture.size.z / layer_depth, 1U) - 1) * layer_depth;
  if (form_.kind == SampleForm::kFetch) {
    std::array<std::int32_t, 3> place{0, 0, static_cast<std::int32_t>(layer)};
    for (unsigned axis = 0; axis < form_.axes; ++axis)
      place[axis] = within(coordinates[axis], texture.size[axis], Edge::kBorder);
    lane.taps[lane.tap_count++] = tap_at(texture, place, kWholeWeight);
    return;
  }

  auto at = bit_cast<std::array<float, 3>>(coordinates);
  if (form_.is_cube) layer = std::min(layer + project_on_cube(at), texture.size.z - 1);
  const bool gathers = form_.kind == SampleForm::kGather;
  const auto span = [&](unsigned axis) {
    return span_at(at[axis], texture.size[axis], texture.edges[axis],
                   texture.normalises_places != 0 || form_.is_cube,
                   texture.filters != 0 || gathers);
  };
  const bool is_volume = form_.axes == 3 && !form_.is_cube;
  const Span x = span(0);
  // A line is a plane of one row, sampled at its edge.
  const Span y = form_.axes > 1 || !form_.is_layered ? span(1) : Span{};
  const Span z = is_volume ? span(2) : Span{{static_cast<std::int32_t>(layer), 0}, 0};
  const auto add = [&](unsigned i, unsigned j, unsigned k, unsigned weight) {
    if (weight != 0)
      lane.taps[lane.tap_count++] =
          tap_at(texture, {x.texels[i], y.texels[j], z.texels[k]}, weight);
  };
  if (gathers) {
    for (const unsigned corner : {2, 3, 1, 0}) add(corner % 2, corner / 2, 0, kWholeWeight);
    return;
  }
  if (texture.filters != 0) {
    work_.filters = true;
    work_.planes = is_volume ? 2 : 1;
    if (texture.channel_bytes == sizeof(Word))
      work_.wide_channels = std::max<unsigned>(work_.wide_channels, texture.channels);
  }
  // Each product of weights is rounded, and its neighbour has what is left.
  for (unsigned k = 0; k < 2; ++k) {
    const unsigned plane = k == 0 ? kWholeWeight - z.weight : z.weight;
    const unsigned right = part_of(plane, x.weight);
    const unsigned first = part_of(plane - right, kWholeWeight - y.weight);
    const unsigned last = part_of(right, y.weight);
    add(0, 0, k, first);
    add(1, 0, k, right - last);
    add(0, 1, k, plane - right - first);
    add(1, 1, k, last);
    if (k == 0) lane.first_plane_taps = lane.tap_count;
  }
}

Sampling::Tap Sampling::tap_at(const Texture& texture, const std::array<std::int32_t, 3>& place,
                               unsigned weight) {
  const auto narrow_weight = static_cast<std::uint16_t>(weight);
  if ((place[0] | place[1] | place[2]) < 0) return {kBorder, 0, narrow_weight};
  const Address address = texture.address + place[0] * texture.texel_bytes() +
                          (place[2] * Bytes{texture.size.y} + place[1]) * texture.pitch;
  const Address piece = address - address % kPieceBytes;
  std::uint16_t& index = recent_pieces_[hash_of(piece) % recent_pieces_.size()];
  if (index >= pieces_.size() || pieces_[index] != piece) {
    // Searching keeps what is loaded, and so the timing, free of the table's collisions.
    index = std::find(pieces_.begin(), pieces_.end(), piece) - pieces_.begin();
    if (index == pieces_.size()) pieces_.push_back(piece);
  }
  return {index, static_cast<std::uint8_t>(address % kPieceBytes), narrow_weight};
}

void Sampling::prepare_load(unsigned index, WarpAccess& access) {
  const std::size_t first = std::size_t{index} * kMaxLanes;
  Destination to{{}, kPieceBytes};
  for (unsigned word = 0; word < kMaxResults; ++word) to.rows[word] = loaded_[index][word].data();
  make_load(access, *op_, &pieces_[first], std::min<std::size_t>(pieces_.size() - first, kMaxLanes),
            to);
}

inline Word Sampling::channel_of(const Texture& texture, Tap tap, unsigned channel) const {
  if (tap.piece == kBorder) return form_.kind == SampleForm::kFetch ? 0 : texture.border[channel];
  const unsigned offset = tap.offset + channel * texture.channel_bytes;
  const Word word = loaded_[tap.piece / kMaxLanes][offset / sizeof(Word)][tap.piece % kMaxLanes];
  return word >> 8 * (offset % sizeof(Word)) & low_bits(8 * texture.channel_bytes);
}

Word Sampling::result_of(const Lane& lane, unsigned channel) const {
  const Texture& texture = *lane.texture;
  const bool gathers = form_.kind == SampleForm::kGather;
  const Tap only = lane.taps[gathers ? channel : 0];
  if (gathers) channel = form_.gathered_channel;
  if (channel >= texture.channels) return 0;
  if (texture.filters == 0 || form_.kind != SampleForm::kSample)
    return value_of_texel(texture, channel_of(texture, only, channel));
  WeightedTexels texels{lane.tap_count, lane.first_plane_taps, {}, {}};
  for (unsigned i = 0; i < lane.tap_count; ++i) {
    texels.bits[i] = channel_of(texture, lane.taps[i], channel);
    texels.weights[i] = lane.taps[i].weight;
  }
  return filter_texels(texture, texels);
}

void Sampling::finish() {
  unsigned result = 0;
  for (const unsigned channel : SetBits(form_.channels)) {
    if (result == op_->results.size()) break;
    for (const unsigned lane : SetBits(lanes_))
      results_[result][lane] = result_of(by_lane_[lane], channel);
    ++result;
  }
}

}  // namespace gputlm::isa

// The widths and roundings are those that give an H200's results bit for bit.
#include "modules/isa/graphics/texel_filter.h"

#include <algorithm>
#include <cmath>

#include "modules/common/float16.h"

namespace gputlm::isa {
namespace {

using Numbers = Texture::Numbers;

/// The largest value of a channel of integers.
std::int32_t full_scale(const Texture& texture) {
  return static_cast<std::int32_t>(
      low_bits(8 * texture.channel_bytes - (texture.numbers == Numbers::kSigned ? 1 : 0)));
}

std::int32_t integer_in(const Texture& texture, Word bits) {
  const unsigned spare = texture.numbers == Numbers::kSigned ? 32 - 8 * texture.channel_bytes : 0;
  return static_cast<std::int32_t>(bits << spare) >> spare;
}

float float_in(const Texture& texture, Word bits) {
  return texture.channel_bytes == sizeof(Word) ? bit_cast<float>(bits) : half_to_float(bits);
}

Word fraction(std::int64_t part, std::int32_t whole) {
  return bit_cast<Word>(std::max(static_cast<float>(part) / static_cast<float>(whole), -1.0F));
}

/// The result has 16 bits, whatever the texels have.
Word filter_integers(const Texture& texture, const WeightedTexels& texels) {
  std::int64_t sum = 0;
  for (unsigned i = 0; i < texels.count; ++i)
    sum += std::int64_t{integer_in(texture, texels.bits[i])} * texels.weights[i];
  const std::int32_t scale = texture.numbers == Numbers::kSigned ? 0x7fff : 0xffff;
  if (texture.channel_bytes == 1) sum = sum * scale / full_scale(texture);
  return fraction((sum + kWholeWeight / 2) >> kWeightBits, scale);
}

double power_of_two(int exponent) {
  return bit_cast<double>(static_cast<std::uint64_t>(exponent + 1023) << 52);
}
int exponent_of(double value) {
  return static_cast<int>(bit_cast<std::uint64_t>(value) << 1 >> 53) - 1023;
}

/// A value of a channel of floats is a multiple of two to this power.
int step_of(const Texture& texture, double value) {
  const bool is_half = texture.channel_bytes != sizeof(Word);
  return std::clamp(exponent_of(value), is_half ? -14 : -126, 127) - (is_half ? 10 : 23);
}

double cut_off(double value, int step) {
  return static_cast<double>(static_cast<std::int64_t>(value * power_of_two(-step))) *
         power_of_two(step);
}

struct Plane {
  double sum = 0;
  int step = 0;  // To which its texels were aligned.
};

Plane weigh_plane(const Texture& texture, const WeightedTexels& texels, unsigned begin,
                  unsigned end) {
  constexpr int kGuardBits = 4;
  std::array<double, 8> values;
  double largest = 0;
  for (unsigned i = begin; i < end; ++i)
    largest = std::max(largest, std::abs(values[i] = float_in(texture, texels.bits[i])));
  Plane plane{0, step_of(texture, largest) - kGuardBits};
  for (unsigned i = begin; i < end; ++i)
    plane.sum += (std::isfinite(values[i]) ? cut_off(values[i], plane.step) : values[i]) *
                 texels.weights[i] / kWholeWeight;
  return plane;
}

/// Two planes are added on a grid that moves four bits at a time. Ties round away from zero.
Word filter_floats(const Texture& texture, const WeightedTexels& texels) {
  constexpr Word kNan = 0x7fff'ffff;
  const Plane first = weigh_plane(texture, texels, 0, texels.in_first_plane);
  double sum = first.sum;
  if (texels.count > texels.in_first_plane) {
    const Plane second = weigh_plane(texture, texels, texels.in_first_plane, texels.count);
    const int grid = ((std::max(first.step, second.step) + 1) & ~3) - 9;
    sum = (std::floor(first.sum * power_of_two(-grid)) +
           std::floor(second.sum * power_of_two(-grid))) *
          power_of_two(grid);
  }
  if (std::isnan(sum)) return kNan;
  if (std::isfinite(sum)) {
    const int step = step_of(texture, sum);
    sum = std::copysign(cut_off(std::abs(sum) + power_of_two(step - 1), step), sum);
  }
  return bit_cast<Word>(static_cast<float>(sum));
}

}  // namespace

Word value_of_texel(const Texture& texture, Word bits) {
  if (texture.numbers == Numbers::kFloat) return bit_cast<Word>(float_in(texture, bits));
  const std::int32_t integer = integer_in(texture, bits);
  return texture.normalises_values != 0 ? fraction(integer, full_scale(texture)) : integer;
}

Word texel_for_border(const Texture& texture, float colour) {
  const Word mask = low_bits(8 * texture.channel_bytes);
  if (texture.numbers == Numbers::kFloat)
    return texture.channel_bytes == sizeof(Word) ? bit_cast<Word>(colour) : round_to_half(colour);
  if (texture.normalises_values == 0) return bit_cast<Word>(colour) & mask;
  const double least = texture.numbers == Numbers::kSigned ? -1 : 0;
  return std::lround(std::fmin(std::fmax(colour, least), 1) * full_scale(texture)) & mask;
}

Word filter_texels(const Texture& texture, const WeightedTexels& texels) {
  return texture.numbers == Numbers::kFloat ? filter_floats(texture, texels)
                                            : filter_integers(texture, texels);
}

}  // namespace gputlm::isa

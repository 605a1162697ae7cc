// The weights of byte_tile.hpp, which follow a filter's floats and are laid out like them. Each
// lane holds several taps of a row, as whole numbers. After the first phase's taps comes the power
// of two that scales the sums.
#pragma once

#include <cmath>
#include <cstddef>
#include <cstring>

#include "loomtile/cpu/simd/byte_taps.hpp"
#include "loomtile/cpu/window/filters.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// The largest power of two, up to 1, of which these weights are all multiples, or else a tiny one.
inline float common_unit(const float* weights, index_t count) {
  float unit = 1;
  for (index_t i = 0; i < count; ++i) {
    while (unit > 0x1p-24F && std::fmod(weights[i], unit) != 0) unit /= 2;
  }
  return unit;
}

/// Returns false unless the sizes of the whole weights in each half of a lane come to at most 128,
/// so that their sums with bytes fit 16 bits.
LOOMTILE_COMPACT inline bool pack_whole_weights(const window_shape& shape, float* floats) {
  const window_shape terms = shape.in_byte_terms();
  const int each = taps_in_lane(shape.channels);
  const float unit = common_unit(floats, float_weights(shape));
  float* const lanes = floats + float_weights(shape);
  auto* const bytes = reinterpret_cast<i8*>(lanes);
  std::memset(bytes, 0, static_cast<std::size_t>(float_weights(terms)) * sizeof(float));
  lanes[weight_at(terms, 0, terms.taps())] = unit;
  for (index_t place = 0; place < index_t{shape.period()} * shape.lanes; ++place) {
    float totals[2]{};
    for (int tap = 0; tap < shape.taps(); ++tap) {
      const float whole = quotient(floats[weight_at(shape, place, tap)], unit);
      const int column = tap / shape.rows.size;
      const int byte = byte_for_tap(column % each);
      const float total = totals[byte / 2] += std::abs(whole);
      if (whole != std::trunc(whole) || whole > 127 || total > 128) return false;
      const int term = column / each * shape.rows.size + tap % shape.rows.size;
      bytes[4 * weight_at(terms, place, term) + byte] = static_cast<i8>(whole);
    }
  }
  return true;
}

/// Adds the whole weights to `count` filters that are packed already.
LOOMTILE_COMPACT inline void pack_whole_filters(const window_shape& shape, index_t count,
                                                std::byte* packed) {
  bool are_whole = true;
  for (index_t i = 0; i < count && are_whole; ++i) {
    auto* const header = reinterpret_cast<filter_header*>(packed + i * filter_bytes(shape));
    are_whole = pack_whole_weights(shape, reinterpret_cast<float*>(header + 1));
  }
  if (count > 0) reinterpret_cast<filter_header*>(packed)->are_whole = are_whole;
}

}  // namespace loomtile::inline LOOMTILE_ISA::detail

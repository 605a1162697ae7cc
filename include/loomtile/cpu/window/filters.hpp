// The window core's packed weights. A *filter* is those of one output channel, or of all the
// interleaved ones:
//
//   header:    the input's zero point, and a bit for each tap that has a weight other than zero
//   phase 0:   [tap 0] [tap 1] ... [what the sums start from]
//   phase 1:   ...
//
// Taps go column by column, and each is a whole vector, in which every lane has its own channel's
// weight. Products of bytes are exact in floats, so their weights are packed as floats too.
//
// The same weights as bytes may follow; see byte_filters.hpp.
#pragma once

#include <cstddef>
#include <cstdint>
#include <new>

#include "loomtile/core/memory.hpp"
#include "loomtile/cpu/window/shape.hpp"
#include "loomtile/plan/zero_points.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

struct alignas(buffer_alignment) filter_header {
  float input_zero = 0;
  std::uint32_t used_taps = 0;  ///< only for windows that are unrolled
  bool are_whole = false;       ///< in the first header: whether all filters have whole weights
};

/// Where a tap's weight is for a lane, whose `place` counts on through the phases.
constexpr index_t weight_at(const window_shape& shape, index_t place, int tap) {
  return (place / shape.lanes * (shape.taps() + 1) + tap) * shape.lanes + place % shape.lanes;
}

/// The floats in all phases.
constexpr index_t float_weights(const window_shape& shape) {
  return index_t{shape.period()} * (shape.taps() + 1) * shape.lanes;
}

constexpr index_t filter_bytes(const window_shape& shape) {
  const index_t floats =
      float_weights(shape) + (shape.byte_terms == 0 ? 0 : float_weights(shape.in_byte_terms()));
  return index_t{sizeof(filter_header)} + round_up(4 * floats, buffer_alignment);
}

/// Operands 2 and 3, if there are any, are the zero points.
template <class X, class W>
LOOMTILE_COMPACT void pack_filters(const window_shape& shape, const step_call& call,
                                   std::byte* packed) {
  const elements<const W, 4> weights(call.operand(1));
  const bool has_zeros = call.links->operand_count == 4;
  const auto zero_of = [&]<class T>(int place, index_t channel, T /*type*/) {
    if (!has_zeros) return 0.0F;
    const tensor_ref& zeros = call.operand(place);
    return static_cast<float>(static_cast<T*>(zeros.data)[channel * zero_point_stride(zeros)]);
  };
  for (index_t first = 0; first < weights.extent(0); first += shape.channels) {
    auto* const header = new (packed) filter_header{zero_of(2, 0, X{})};
    for (index_t place = 0; place < index_t{shape.period()} * shape.lanes; ++place) {
      const index_t channel = first + place % shape.channels;
      float* to = reinterpret_cast<float*>(header + 1) + weight_at(shape, place, 0);
      float total = 0;
      for (int tap = 0; tap < shape.taps(); ++tap, to += shape.lanes) {
        const W weight = weights(channel, 0, tap % shape.rows.size, tap / shape.rows.size);
        total += * to = static_cast<float>(weight) - zero_of(3, channel, W{});
        if (tap < most_unrolled_taps && *to != 0) header->used_taps |= 1U << tap;
      }
      *to = -header->input_zero * total;
    }
    packed += filter_bytes(shape);
  }
}

}  // namespace loomtile::inline LOOMTILE_ISA::detail

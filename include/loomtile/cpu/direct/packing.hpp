// The direct core's packed weights. A micro-kernel reads them from start to end:
//
//   block 0:  term 0: [channel 0 .. channel B-1]   term 1: [...]   ...
//   block 1:  ...
//
// B is the channels of a register tile. Each entry is the term's `depth` weights, and spare
// channels hold zeros. Terms go by pixel and then channel, or with vectors along the width by
// channel first. For a matrix instruction, each channel has two terms in a row. A depthwise filter
// has rows of its window in a term, in place of channels.
//
// Weights of 8 bits come after a `byte_header`, a row of what each channel's sum starts from, and a
// row of the negated zero points of its weights.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <type_traits>

#include "loomtile/cpu/direct/byte_terms.hpp"
#include "loomtile/cpu/direct/layout.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

using weight_packer = void (*)(const direct_layout&, const step_call&, std::byte* packed);

/// O, C, H, W weights, or those of `linear`.
inline image weights_of(const step_call& call) {
  return image_of(call.operand(1), image_axes_for(pattern::none, call.operand(1).shape.rank()));
}

/// A term of a sum, as a pixel of the window and a term of that pixel.
struct term_place {
  index_t pixel, term;
};

LOOMTILE_INLINE inline term_place place_of(index_t term, const direct_layout& layout) {
  const index_t pixels = index_t{layout.rows.window.size} * layout.columns.window.size;
  if (layout.along_width()) return {term % pixels, term / pixels};
  return {term / layout.group_terms, term % layout.group_terms};
}

/// Which entry of its block a term of a channel is.
LOOMTILE_INLINE inline index_t packed_entry(index_t term, index_t channel,
                                            const direct_layout& layout) {
  const index_t later = term & (layout.terms_at_once - 1);
  return (term - later) * layout.tile.channels() + channel * layout.terms_at_once + later;
}

LOOMTILE_SHARED_COMPACT void pack_float_weights(const direct_layout& layout, const step_call& call,
                                                std::byte* packed) {
  const image weights = weights_of(call);
  const index_t width = layout.columns.window.size;
  const index_t block = layout.tile.channels();
  auto* to = reinterpret_cast<float*>(packed);
  for (index_t number = 0; number < layout.block_count(); ++number) {
    const index_t first = layout.first_of(number);
    const index_t count = layout.group_outputs - first % layout.group_outputs;
    for (index_t term = 0; term < layout.terms; ++term) {
      const auto [pixel, channel] = place_of(term, layout);
      const float* from = weights.at(first, channel, pixel / width, pixel % width);
      for (index_t i = 0; i < block; ++i) *to++ = i < count ? from[i * weights.n] : 0.0F;
    }
  }
}

/// Rounds the weights to bf16, and packs them as `Stored`: bf16, two to an entry, or float.
template <class Stored>
LOOMTILE_NOINLINE void pack_rounded_weights(const direct_layout& layout, const step_call& call,
                                            std::byte* packed) {
  constexpr index_t depth = std::is_same_v<Stored, float> ? 1 : 2;
  const image weights = weights_of(call);
  const index_t inputs = call.operand(1).shape[1];
  const index_t width = layout.columns.window.size;
  const index_t block = layout.tile.channels();
  std::memset(packed, 0, static_cast<std::size_t>(layout.weight_bytes()));
  for (index_t number = 0; number < layout.block_count(); ++number, packed += layout.block_bytes) {
    const index_t first = layout.first_of(number);
    const index_t count = min_of(block, layout.group_outputs - first % layout.group_outputs);
    for (index_t term = 0; term < layout.terms; ++term) {
      const auto [pixel, in_pixel] = place_of(term, layout);
      for (index_t place = 0; place < min_of(depth, inputs - in_pixel * depth); ++place) {
        const float* from =
            weights.at(first, in_pixel * depth + place, pixel / width, pixel % width);
        for (index_t i = 0; i < count; ++i) {
          reinterpret_cast<Stored*>(packed)[packed_entry(term, i, layout) * depth + place] =
              bf16(from[i * weights.n]);
        }
      }
    }
  }
}

struct alignas(buffer_alignment) byte_header {
  static constexpr index_t bytes_before_weights(const direct_layout& layout) {
    return index_t{sizeof(byte_header)} + 2 * layout.starts_bytes();
  }

  int input_zero = 0;
  bool has_weight_zeros = false;  ///< that the micro-kernel must still allow for
};

/// Copies the rows that follow a header to `room`, and adds a bias of i32 to the first.
LOOMTILE_VECTORISED inline void add_integer_bias(const direct_layout& layout,
                                                 const byte_header& header, const image& bias,
                                                 std::byte* room) {
  const index_t rows = header.has_weight_zeros ? 2 : 1;
  std::memcpy(room, &header + 1, static_cast<std::size_t>(rows * layout.starts_bytes()));
  const index_t count = layout.group_outputs;
  for (index_t group = 0; group < layout.groups; ++group) {
    auto* const starts = reinterpret_cast<std::uint32_t*>(room) +
                         group * layout.group_blocks * layout.tile.channels();
    const auto* const own = bias.at<std::uint32_t>(0, group * count, 0, 0);
    if (bias.c == 1) {
      for (index_t i = 0; i < count; ++i) starts[i] += own[i];
    } else {
      for (index_t i = 0; i < count; ++i) starts[i] += own[i * bias.c];
    }
  }
}

struct weight_place {
  index_t input, row, column;
};

/// Where a term of bytes starts, in a filter of so many `inputs`.
LOOMTILE_INLINE inline weight_place first_weight_in(index_t term, index_t depth, index_t inputs,
                                                    const direct_layout& layout) {
  if (layout.joined_terms > 0) {
    const index_t in_row = term % layout.joined_terms * depth;
    return {in_row % inputs, term / layout.joined_terms, in_row / inputs};
  }
  const index_t width = layout.columns.window.size;
  const auto [pixel, in_pixel] = place_of(term, layout);
  return {in_pixel * depth, pixel / width * (layout.per_channel ? depth : 1), pixel % width};
}

/// `X` and `W` are the types of the input and the weights, and `Stored` the type of the input that
/// the atom is given. Operands 2 and 3, if there are any, are the zero points. Weights are packed
/// as `Entry`, and where that is wider than a byte, with their zero points taken off.
template <class Atom, class X, class Stored, class W, class Entry>
LOOMTILE_COMPACT void pack_byte_weights(const direct_layout& layout, const step_call& call,
                                        std::byte* packed) {
  using sum = typename Atom::sum;
  constexpr int depth = Atom::info.depth;
  const bool has_zeros = call.links->operand_count == 4;
  const image weights = weights_of(call);
  const index_t width = layout.columns.window.size;
  const index_t height = layout.rows.window.size;
  const index_t inputs = call.operand(1).shape[1];
  const index_t block = layout.tile.channels();
  const index_t before = byte_header::bytes_before_weights(layout);
  std::memset(packed, 0, static_cast<std::size_t>(before + layout.weight_bytes()));
  byte_header header{has_zeros ? *static_cast<X*>(call.operand(2).data) : 0};
  auto* const starts = reinterpret_cast<sum*>(packed + sizeof header);
  auto* const negated_zeros = starts + layout.starts_bytes() / index_t{sizeof(sum)};
  const int stored_zero = header.input_zero + input_shift<X, Stored>(header.input_zero);

  for (index_t place = 0; place < layout.padded_outputs(); ++place) {
    const index_t number = place / block;
    const index_t group = number / layout.group_blocks;
    const index_t output = layout.first_of(number) + place % block;
    const index_t in_group = output - group * layout.group_outputs;
    if (in_group >= layout.group_outputs) continue;
    const index_t start = group * layout.group_blocks * block + in_group;
    auto* const to = reinterpret_cast<Entry*>(packed + before + number * layout.block_bytes);
    const int zero =
        has_zeros
            ? static_cast<W*>(call.operand(3).data)[output * zero_point_stride(call.operand(3))]
            : 0;
    const int taken_off = sizeof(Entry) > 1 ? zero : 0;
    index_t total = 0;
    index_t products = 0;
    for (index_t term = 0; term < layout.terms; ++term) {
      auto [input, row, column] = first_weight_in(term, depth, inputs, layout);
      Entry* const entry = to + packed_entry(term, place % block, layout) * depth;
      for (int at = 0; at < depth && row < height; ++at, ++products) {
        // A spare channel has the zero point, so that its input does not count.
        const int weight =
            input < inputs && column < width ? *weights.at<W>(output, input, row, column) : zero;
        total += weight;
        entry[at] = static_cast<Entry>(weight - taken_off);
        ++(layout.per_channel ? row : input);
        if (layout.joined_terms > 0 && input == inputs) input = 0, ++column;
      }
    }
    starts[start] = static_cast<sum>(zero_point_term(products, stored_zero, zero, total));
    if (zero == taken_off) continue;
    negated_zeros[start] = static_cast<sum>(-zero);
    header.has_weight_zeros = true;
  }
  std::memcpy(packed, &header, sizeof header);
}

}  // namespace loomtile::inline LOOMTILE_ISA::detail

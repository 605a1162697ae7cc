// What the direct core needs to take 8 bits: how bytes become cells, how weights are packed, and
// the multiply-add. A cell is as wide as a float, so bands, taps and tiles are those of floats.
//
// With x' for a cell's channel and z for its zero, the sum of (x - zx)(w - zw) over K terms is
//   sum(x' w) - z sum(w) + K z zw - zw sum(x').
// The second and third terms are packed, and the last is computed only where some zw is not zero.
#pragma once

#include <cstdint>
#include <cstring>
#include <type_traits>

#include "loomtile/cpu/direct/layout.hpp"
#include "loomtile/cpu/simd/plain_integers.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// Stands in for a vector in `micro_kernel`. Weights stay bytes until they are loaded.
template <class V, atom_kind Atom, class W>
struct dot_vector {
  static constexpr int lanes = V::lanes;
  static constexpr int packed_floats = lanes * channels_in(Atom) / 4;

  dot_vector() = default;
  LOOMTILE_INLINE explicit dot_vector(float cell) : bits(cell) {}
  LOOMTILE_INLINE explicit dot_vector(V value) : bits(value) {}

  LOOMTILE_INLINE static dot_vector load(const float* weights) {
    if constexpr (Atom == atom_kind::pairs)
      return dot_vector(V::load_pairs(reinterpret_cast<const W*>(weights)));
    return dot_vector(V::load(weights));
  }
  LOOMTILE_INLINE dot_vector in_register() const { return dot_vector(bits.in_register()); }
  LOOMTILE_INLINE void accumulate(dot_vector weights, dot_vector cells) {
    if constexpr (Atom == atom_kind::pairs) {
      V::add_pair_products(bits, weights.bits, cells.bits);
    } else {
      V::template add_quad_products<W>(bits, weights.bits, cells.bits);
    }
  }

  V bits;
};

/// What comes before the packed blocks.
struct alignas(buffer_alignment) byte_header {
  int input_zero = 0;
  bool has_weight_zeros = false;
};

/// `X` and `W` are the types of the input and the weights. `Cell` is float, or else `X` itself.
template <atom_kind Atom, class X, class W, class Cell>
struct byte_atom {
  static constexpr int in_cell = channels_in(Atom);
  static constexpr bool has_byte_cells = sizeof(Cell) == 1;
  /// One channel of a cell. Only a byte has no room to have its zero point taken off.
  using part = std::conditional_t<
      Atom == atom_kind::floats, Cell,
      std::conditional_t<Atom == atom_kind::pairs, std::int16_t, dot_partner<W>>>;

  static constexpr int offset_for(int input_zero) {
    if (has_byte_cells) return 0;
    if (Atom != atom_kind::quads) return -input_zero;
    return (std::is_signed_v<X> ? 128 : 0) - (std::is_signed_v<part> ? 128 : 0);
  }

  /// As `read_channels_last`. The request's `channels` are real ones, and `input_zero` is its
  /// padding.
  LOOMTILE_NOINLINE static void read(const band_request& request, index_t groups, int input_zero,
                                     const band_format format, Cell* band) {
    const image source = request.source;
    const int offset = offset_for(input_zero);
    const auto blank = static_cast<part>(input_zero + offset);
    const index_t pixel = format.column * in_cell;
    const index_t length = format.row / format.column;
    const index_t each = request.channels / groups;
    const inside_part inside = part_inside(request.columns.window, request.first_column, 1, length);
    const index_t count = inside.end - inside.begin;
    index_t row = request.first_row - request.rows.window.before;
    for (index_t left = request.row_count; left > 0; --left, ++row, band += format.row) {
      auto* const line = reinterpret_cast<any_part*>(band);
      const bool has_pixels = request.rows.window.inside(row) && count > 0;
      fill(line, has_pixels ? inside.begin * pixel : length * pixel, blank);
      if (!has_pixels) continue;
      fill(line + inside.end * pixel, (length - inside.end) * pixel, blank);

      any_part* const to = line + inside.begin * pixel;
      const X* const from = source.at<X>(request.item, 0, row, inside.source);
      if (pixel == request.channels && (source.c == 1 || request.channels == 1) &&
          source.w == pixel) {
        convert(to, from, count * pixel, offset);
        continue;
      }
      for (index_t channel = 0; channel < request.channels;) {
        any_part* const first = to + channel / each * (pixel / groups) + channel % each;
        const index_t filled = min_of(in_cell, each - channel % each);
        fill_cells(first, pixel, {from + channel * source.c, source.c, source.w, filled}, count,
                   offset, blank);
        channel += filled;
      }
    }
  }

  /// Operands 2 and 3, if there are any, are the zero points.
  LOOMTILE_COMPACT static void pack(const direct_layout& layout, const step_call& call,
                                    std::byte* packed) {
    const bool has_zeros = call.links->operand_count == 4;
    byte_header header{has_zeros ? *static_cast<const X*>(call.operand(2).data) : 0};
    const image weights =
        image_of(call.operand(1), image_axes_for(pattern::none, call.operand(1).shape.rank()));
    const index_t inputs = call.operand(1).shape[1];
    const index_t block = layout.block_channels();
    const index_t width = layout.columns.window.size;
    std::byte* next = packed + sizeof header;
    std::memset(next, 0, static_cast<std::size_t>(layout.packed_bytes()));

    const auto pack_channel = [&](index_t output, index_t lane) {
      const int zero = has_zeros ? weight_zero(call.operand(3), output) : 0;
      header.has_weight_zeros = header.has_weight_zeros || zero != 0;
      index_t total = 0;
      for (index_t cell = 0; cell < layout.cells(); ++cell) {
        const index_t pixel = cell / layout.group_inputs();
        const index_t first = cell % layout.group_inputs() * in_cell;
        for (index_t input = first; input < min_of(first + in_cell, inputs); ++input) {
          const W weight = reinterpret_cast<const W*>(
              weights.data)[output * weights.n + input * weights.c + pixel / width * weights.h +
                            pixel % width * weights.w];
          total += weight;
          const index_t place = (cell * block + lane) * in_cell + input - first;
          Atom == atom_kind::floats
              ? put(next, (has_byte_cells ? block : 0) + place, static_cast<float>(weight - zero))
              : put(next + 8 * block, place, weight);
        }
      }
      if (has_byte_cells)
        put(next, lane, static_cast<float>(header.input_zero * (layout.cells() * zero - total)));
      if (Atom == atom_kind::floats) return;
      const int cell_zero = header.input_zero + offset_for(header.input_zero);
      put(next, lane, static_cast<i32>(cell_zero * (layout.cells() * in_cell * zero - total)));
      put(next, block + lane, -zero);
    };
    for (index_t group = 0; group < layout.groups; ++group) {
      const index_t end = (group + 1) * layout.group_outputs();
      for (index_t first = group * layout.group_outputs(); first < end; first += block) {
        for (index_t output = first; output < min_of(first + block, end); ++output)
          pack_channel(output, output - first);
        next += layout.block_weights() * index_t{sizeof(float)};
      }
    }
    std::memcpy(packed, &header, sizeof header);
  }

  /// Leaves a tile's sums as lanes of i32.
  template <class V, tile_shape Shape>
  LOOMTILE_INLINE static void multiply(V (&result)[Shape.size()],
                                       const float* const (&cells)[Shape.sites], auto taps,
                                       const float* block, bool has_weight_zeros) {
    using dot = dot_vector<V, Atom, W>;
    using micro = micro_kernel<dot, Shape>;
    dot sums[Shape.size()];
    const auto start_from = [&](auto first_sum) LOOMTILE_INLINE {
      unroll<Shape.size()>([&](int i) LOOMTILE_INLINE {
        sums[i].bits = first_sum(block + i % Shape.slots * V::lanes, i / Shape.slots);
      });
    };
    if (has_weight_zeros) {
      V totals[Shape.sites];
      sum_cells<V, Shape>(totals, cells, taps);
      start_from([&](const float* slot, int site) LOOMTILE_INLINE {
        return V::add_integers(V::load(slot),
                               V::multiply_integers(totals[site], V::load(slot + micro::channels)));
      });
    } else {
      start_from([](const float* slot, int /*site*/) LOOMTILE_INLINE { return V::load(slot); });
    }
    micro::mix_channels(sums, cells, taps, block + 2 * micro::channels);
    unroll<Shape.size()>([&](int i) LOOMTILE_INLINE { result[i] = sums[i].bits; });
  }

 private:
  using any_part [[gnu::may_alias]] = part;

  template <class T>
  static void put(std::byte* array, index_t place, T value) {
    std::memcpy(array + place * index_t{sizeof value}, &value, sizeof value);
  }

  static int weight_zero(const tensor_ref& zeros, index_t output) {
    return static_cast<const W*>(
        zeros.data)[element_count(zeros.shape) == 1 ? 0 : output * zeros.strides[0]];
  }

  // Runs of a fixed length, which compilers vectorise at -O2.
  static constexpr int run = 64;

  static void fill(any_part* to, index_t count, part value) {
    for (; count >= run; count -= run, to += run) {
      for (int i = 0; i < run; ++i) to[i] = value;
    }
    for (index_t i = 0; i < count; ++i) to[i] = value;
  }

  static void convert(any_part* __restrict to, const X* __restrict from, index_t count,
                      int offset) {
    for (; count >= run; count -= run, to += run, from += run) {
      for (int i = 0; i < run; ++i) to[i] = static_cast<part>(from[i] + offset);
    }
    for (index_t i = 0; i < count; ++i) to[i] = static_cast<part>(from[i] + offset);
  }

  /// The channels that go into one cell of each pixel.
  struct cell_source {
    const X* first;
    index_t channel, pixel, count;
  };

  /// A whole cell at a time, with blanks for the channels that it lacks.
  static void fill_cells(any_part* to, index_t step, cell_source from, index_t count, int offset,
                         part blank) {
    if constexpr (in_cell == 1) {
      for (index_t x = 0; x < count; ++x)
        to[x * step] = static_cast<part>(from.first[x * from.pixel] + offset);
    } else {
      using bits = std::make_unsigned_t<part>;
      const auto placed = [](int value, index_t place) {
        return std::uint32_t{static_cast<bits>(value)} << (place * 32 / in_cell);
      };
      std::uint32_t kept = 0;
      std::uint32_t blanks = 0;
      for (int place = 0; place < in_cell; ++place)
        (place < from.count ? kept : blanks) |= placed(place < from.count ? -1 : blank, place);
      index_t x = 0;
      if (in_cell == 4 && from.channel == 1 && from.pixel == from.count && from.count > 1) {
        // What is read past a pixel belongs to the next. An offset of 128 flips the top bits.
        const std::uint32_t flips = offset == 0 ? 0 : 0x80808080U;
        for (; x + 1 < count; ++x) {
          std::uint32_t word = 0;
          std::memcpy(&word, from.first + x * from.pixel, sizeof word);
          put(reinterpret_cast<std::byte*>(to + x * step), 0, ((word ^ flips) & kept) | blanks);
        }
      }
      for (; x < count; ++x) {
        std::uint32_t word = 0;
        unroll<in_cell>([&](int place) LOOMTILE_INLINE {
          word |= placed(
              from.first[x * from.pixel + min_of(place, from.count - 1) * from.channel] + offset,
              place);
        });
        put(reinterpret_cast<std::byte*>(to + x * step), 0, (word & kept) | blanks);
      }
    }
  }

  template <class V, tile_shape Shape>
  LOOMTILE_INLINE static void sum_cells(V (&totals)[Shape.sites],
                                        const float* const (&cells)[Shape.sites], auto taps) {
    using dot = dot_vector<V, Atom, W>;
    const dot ones(with_bits_of<float>(Atom == atom_kind::pairs ? 0x00010001 : 0x01010101));
    dot sums[Shape.sites];
    unroll<Shape.sites>([&](int site) LOOMTILE_INLINE { sums[site] = dot(0.0F); });
    taps.for_each(Shape.run, [&](index_t offset) LOOMTILE_INLINE {
      LOOMTILE_PLAIN_LOOP
      for (int cell = 0; cell < Shape.run; ++cell)
        unroll<Shape.sites>([&](int site) LOOMTILE_INLINE {
          sums[site].accumulate(ones, dot(cells[site][offset + cell]));
        });
    });
    unroll<Shape.sites>([&](int site) LOOMTILE_INLINE { totals[site] = sums[site].bits; });
  }
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail

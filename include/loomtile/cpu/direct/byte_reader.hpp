// The `band_reader` for 8 bits. It packs a pixel's channels into the terms that an atom multiplies.
#pragma once

#include <cstdint>
#include <cstring>
#include <type_traits>

#include "loomtile/cpu/direct/band.hpp"
#include "loomtile/plan/zero_points.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// What is added to each input of type `X` as it becomes a `Stored` in a band. A wider type has
/// room to take the zero point off. A byte has not, and at most changes its signedness.
template <class X, class Stored>
constexpr int input_shift(int input_zero) {
  return sizeof(Stored) > 1 ? -input_zero : signedness_shift<X, Stored>();
}

/// A term is `Depth` elements of type `Stored`.
template <class X, class Stored, int Depth>
class byte_reader {
 public:
  /// As `read_channels_last`. The request's `padding` is the input's zero point.
  static void read(const band_request& request, const band_format& format, void* band) {
    const image source = request.source;
    const auto zero = static_cast<int>(request.padding);
    const int shift = input_shift<X, Stored>(zero);
    const auto blank = static_cast<Stored>(zero + shift);
    const index_t pixel = format.column * Depth;
    const index_t length = format.row / format.column;
    const index_t group_channels = request.channels / request.groups;
    const index_t group_stride = pixel / request.groups;
    const inside_part inside = part_inside(request.columns.window, request.first_column, 1, length);
    const index_t count = inside.end - inside.begin;
    const bool is_dense =
        pixel == request.channels && (source.c == 1 || request.channels == 1) && source.w == pixel;

    auto* line = static_cast<element*>(band);
    index_t row = request.first_row - request.rows.window.before;
    for (index_t left = request.row_count; left > 0; --left, ++row, line += length * pixel) {
      const bool has_pixels = request.rows.window.inside(row) && count > 0;
      fill(line, has_pixels ? inside.begin * pixel : length * pixel, blank);
      if (!has_pixels) continue;
      fill(line + inside.end * pixel, (length - inside.end) * pixel, blank);

      element* const to = line + inside.begin * pixel;
      const X* const from = source.at<X>(request.item, 0, row, inside.source);
      if (is_dense) {
        convert(to, from, count * pixel, shift);
        continue;
      }
      for (index_t group = 0; group < request.groups; ++group) {
        for (index_t channel = 0; channel < group_channels; channel += Depth) {
          const term_source term{from + (group * group_channels + channel) * source.c, source.c,
                                 source.w, min_of(Depth, group_channels - channel)};
          pack_terms(to + group * group_stride + channel, pixel, term, count, shift, blank);
        }
      }
    }
  }

 private:
  using element [[gnu::may_alias]] = Stored;

  /// Compilers vectorise a loop at -O2 only if its length is fixed.
  static constexpr int chunk = 64;

  LOOMTILE_NOINLINE static void fill(element* to, index_t count, Stored value) {
    for (; count >= chunk; count -= chunk, to += chunk) {
      for (int i = 0; i < chunk; ++i) to[i] = value;
    }
    for (index_t i = 0; i < count; ++i) to[i] = value;
  }

  static void convert(element* __restrict to, const X* __restrict from, index_t count, int shift) {
    for (; count >= chunk; count -= chunk, to += chunk, from += chunk) {
      for (int i = 0; i < chunk; ++i) to[i] = static_cast<Stored>(from[i] + shift);
    }
    for (index_t i = 0; i < count; ++i) to[i] = static_cast<Stored>(from[i] + shift);
  }

  /// The channels that go into one term of each pixel.
  struct term_source {
    const X* first;
    index_t channel_stride, pixel_stride, channels;
  };

  /// Writes one term of each of `count` pixels, with `blank` for the channels that it lacks.
  static void pack_terms(element* to, index_t stride, term_source from, index_t count, int shift,
                         Stored blank) {
    if constexpr (Depth == 1) {
      for (index_t x = 0; x < count; ++x)
        to[x * stride] = static_cast<Stored>(from.first[x * from.pixel_stride] + shift);
    } else {
      const auto placed = [](int value, index_t place) {
        return std::uint32_t{static_cast<std::make_unsigned_t<Stored>>(value)}
               << (place * 32 / Depth);
      };
      std::uint32_t present = 0;
      std::uint32_t blanks = 0;
      for (int place = 0; place < Depth; ++place) {
        const bool is_present = place < from.channels;
        (is_present ? present : blanks) |= placed(is_present ? -1 : blank, place);
      }
      const auto put = [&](index_t x, std::uint32_t word) {
        word = (word & present) | blanks;
        std::memcpy(to + x * stride, &word, sizeof word);
      };
      index_t x = 0;
      if (Depth == 4 && from.channel_stride == 1 && from.pixel_stride == from.channels &&
          from.channels > 1) {
        // What is read past a pixel belongs to the next. A shift of 128 flips the top bits.
        for (std::uint32_t word = 0; x + 1 < count; ++x) {
          std::memcpy(&word, from.first + x * from.pixel_stride, sizeof word);
          put(x, word ^ (shift == 0 ? 0 : 0x80808080U));
        }
      }
      for (; x < count; ++x) {
        std::uint32_t word = 0;
        LOOMTILE_UNROLLED
        for (int place = 0; place < Depth; ++place) {
          const index_t channel = min_of(place, from.channels - 1);
          word |= placed(from.first[x * from.pixel_stride + channel * from.channel_stride] + shift,
                         place);
        }
        put(x, word);
      }
    }
  }
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail

// Packs the channels of 8-bit pixels into the terms that an atom multiplies.
#pragma once

#include <cstdint>
#include <cstring>
#include <type_traits>

#include "loomtile/core/extents.hpp"
#include "loomtile/cpu/image.hpp"
#include "loomtile/cpu/simd/stacked_bytes.hpp"
#include "loomtile/plan/zero_points.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// What is added to each input of type `X` as it becomes a `Stored` in a band. A wider type has
/// room to take the zero point off. A byte has not, and at most changes its signedness.
template <class X, class Stored>
constexpr int input_shift(int input_zero) {
  return sizeof(Stored) > 1 ? -input_zero : signedness_shift<X, Stored>();
}

/// Changes the strides of a layer's input from bytes to terms of four. Returns false unless it is
/// made of whole, aligned terms.
inline bool count_bytes_in_terms(image& input, const step_call& call) {
  const auto address = static_cast<index_t>(reinterpret_cast<std::uintptr_t>(input.data));
  const index_t group_channels = call.operand(1).shape[1];
  if (input.c != 1 || ((address | group_channels | input.n | input.h | input.w) & 3) != 0)
    return false;
  input.n /= 4, input.h /= 4, input.w /= 4;
  return true;
}

/// A term is `Depth` elements of type `Stored`. `Words` is a vector of i32.
template <class Words, class X, class Stored, int Depth>
class term_packer {
 public:
  static constexpr int depth = Depth;
  static constexpr int lanes = Words::lanes;
  using given = X;
  using stored = Stored;
  using element [[gnu::may_alias]] = Stored;

  /// The channels that go into one term of each pixel.
  struct source {
    const X* first;
    index_t channel_stride, pixel_stride, channels;
  };

  explicit term_packer(int input_zero)
      : shift_(input_shift<X, Stored>(input_zero)),
        blank_(static_cast<Stored>(input_zero + shift_)) {}

  /// Writes `count` terms of padding. In a type that is wider than a byte it is zero.
  void pad(element* to, index_t count) const {
    std::memset(to, static_cast<int>(blank_),
                static_cast<std::size_t>(count) * Depth * sizeof(Stored));
  }

  /// For elements that are in the order of the terms already.
  LOOMTILE_NOINLINE void convert(element* __restrict to, const X* __restrict from,
                                 index_t count) const {
    if (count >= 64) return convert_by<64>(to, from, count);
    if (count >= 16) return convert_by<16>(to, from, count);
    convert_by<1>(to, from, count);
  }

  /// Writes one term of each of `count` pixels, `stride` terms apart. Channels that a term lacks
  /// are padding.
  LOOMTILE_NOINLINE void pack(element* to, index_t stride, source from, index_t count) const {
    const bool are_adjacent = stride == 1 && from.pixel_stride == 1;
    if constexpr (Depth == 1) {
      if (are_adjacent) return convert(to, from.first, count);
      for (index_t x = 0; x < count; ++x)
        to[x * stride] = static_cast<Stored>(from.first[x * from.pixel_stride] + shift_);
    } else if (are_adjacent && count >= Words::lanes) {
      pack_planes(to, from, count);
    } else {
      pack_singly(to, stride * Depth, from, count);
    }
  }

 private:
  using bits = std::make_unsigned_t<std::conditional_t<Depth == 1, u8, Stored>>;

  /// The last chunk overlaps the one before it. Compilers vectorise a loop at -O2 only if its
  /// length is fixed.
  template <int Chunk>
  LOOMTILE_INLINE void convert_by(element* to, const X* from, index_t count) const {
    const int shift = shift_;
    for (index_t next = 0; next < count; next += Chunk) {
      const index_t first = min_of(next, count - Chunk);
      for (int i = 0; i < Chunk; ++i) to[first + i] = static_cast<Stored>(from[first + i] + shift);
    }
  }

  static constexpr std::uint32_t placed(int value, index_t place) {
    return std::uint32_t{static_cast<bits>(value)} << (place * 32 / Depth);
  }

  /// A term with `value` in all places from `first` on.
  static constexpr std::uint32_t filled_from(index_t first, int value) {
    std::uint32_t word = 0;
    for (index_t place = first; place < Depth; ++place) word |= placed(value, place);
    return word;
  }

  /// A vector of pixels at a time, of which the last overlaps the one before it.
  void pack_planes(element* to, source from, index_t count) const {
    if (from.channels == Depth) return stack_planes(to, from, count);
    const Words shift(shift_);
    const Words blanks(static_cast<i32>(filled_from(from.channels, blank_)));
    for (index_t next = 0; next < count; next += Words::lanes) {
      const index_t x = min_of(next, count - Words::lanes);
      Words words = blanks;
      LOOMTILE_UNROLLED
      for (int place = 0; place < Depth; ++place) {
        if (place >= from.channels) break;
        const Words values = Words::widen(from.first + place * from.channel_stride + x) + shift;
        words = words + values.template wrapped_to<bits>() * Words(i32{1} << (place * 32 / Depth));
      }
      i32 terms[Words::lanes];
      words.store(terms);
      std::memcpy(to + x * Depth, terms, sizeof terms);
    }
  }

  /// The same for terms that lack no channel.
  void stack_planes(element* to, source from, index_t count) const {
    using bytes = typename Words::template register_of<u8>;
    using places = typename Words::template register_of<bits>;
    // Bytes are stacked as unsigned, so a signed one is raised first, and lowered with the shift.
    constexpr int raise = signedness_shift<X, u8>();
    const auto raised = with_bits_of<bytes>(places(raise));
    const places shift(static_cast<bits>(shift_ - raise));
    for (index_t next = 0; next < count; next += Words::lanes) {
      const index_t x = min_of(next, count - Words::lanes);
      const u8* planes[Depth];
      LOOMTILE_UNROLLED
      for (int place = 0; place < Depth; ++place)
        planes[place] = reinterpret_cast<const u8*>(from.first + place * from.channel_stride + x);
      const bytes terms = with_bits_of<bytes>(stacked_bytes<Words, Depth>(planes)) + raised;
      (with_bits_of<places>(terms) + shift).store(reinterpret_cast<bits*>(to + x * Depth));
    }
  }

  void pack_singly(element* to, index_t stride, source from, index_t count) const {
    const int shift = shift_;
    const std::uint32_t present = ~filled_from(from.channels, -1);
    const std::uint32_t blanks = filled_from(from.channels, blank_);
    const auto put = [&](index_t x, std::uint32_t word) {
      word = (word & present) | blanks;
      std::memcpy(to + x * stride, &word, sizeof word);
    };
    index_t x = 0;
    if (Depth == 4 && from.channel_stride == 1 &&
        (from.channels == Depth || (from.pixel_stride == from.channels && from.channels > 1))) {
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

  int shift_;
  Stored blank_;
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail

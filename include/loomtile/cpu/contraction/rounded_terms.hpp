// Rounds floats to bf16, and packs them into the terms that an atom multiplies. An atom for bf16
// takes two in a term. The one for floats takes each as a float again.
#pragma once

#include <type_traits>

#include "loomtile/core/extents.hpp"
#include "loomtile/cpu/atoms/atom.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// A packer for `converting_reader`, and for the operands of a `matmul`. `V` is a vector of floats.
template <class Atom, class V>
class rounded_terms {
 public:
  static constexpr int depth = Atom::info.depth;
  static constexpr int lanes = V::lanes;
  using given = float;
  using stored = std::conditional_t<depth == 1, float, bf16>;
  using element = stored;

  /// The channels that go into one term of each pixel.
  struct source {
    const float* first;
    index_t channel_stride, pixel_stride, channels;
  };

  explicit rounded_terms(float padding) : blank_(term_of(V(padding), V(padding))) {}

  /// Writes `count` terms of padding.
  LOOMTILE_NOINLINE void pad(element* to, index_t count) const {
    const V blank = blank_;
    auto* terms = reinterpret_cast<float*>(to);
    LOOMTILE_PLAIN_LOOP
    for (; count >= lanes; count -= lanes, terms += lanes) blank.store(terms);
    blank.store_first(terms, static_cast<int>(count));
  }

  /// For floats that are in the order of the terms already. It fills the last term up with zero.
  /// The two may overlap, if `to` does not start after `from`.
  LOOMTILE_KERNEL static void convert(element* to, const float* from, index_t count) {
    LOOMTILE_PLAIN_LOOP
    for (; count >= lanes; count -= lanes, to += lanes, from += lanes) {
      if constexpr (requires { Atom::store_factors(V::load(from), to); }) {
        Atom::store_factors(V::load(from), to);
      } else {
        store_first(V::load(from), to, lanes);
      }
    }
    if (count > 0) {
      store_first(V::load_first(from, static_cast<int>(count)), to,
                  static_cast<int>(round_up(count, depth)));
    }
  }

  /// Writes one term of each of `count` pixels, `stride` terms apart. A channel that a term lacks
  /// is zero.
  LOOMTILE_KERNEL static void pack(element* to, index_t stride, source from, index_t count) {
    if (stride != 1 || from.pixel_stride != 1 || count < lanes)
      return pack_singly(to, stride, from, count);
    // The last vector overlaps the one before it.
    for (index_t next = 0; next < count; next += lanes) {
      const index_t x = min_of(next, count - lanes);
      term_of(V::load(from.first + x),
              from.channels > 1 ? V::load(from.first + from.channel_stride + x) : V(0.0F))
          .store(reinterpret_cast<float*>(to) + x);
    }
  }

  static void convert_row(float* to, const float* from, index_t count) {
    convert(reinterpret_cast<element*>(to), from, count);
  }

  /// Turns `rows` adjacent rows of `width` floats, which are whole vectors, into rows of terms.
  LOOMTILE_KERNEL static void convert_panel(float* data, index_t rows, index_t width) {
    const float* from = data;
    for (; rows > 0; rows -= depth, data += width, from += depth * width) {
      LOOMTILE_PLAIN_LOOP
      for (index_t x = 0; x < width; x += lanes) {
        term_of(V::load(from + x), depth > 1 && rows > 1 ? V::load(from + width + x) : V(0.0F))
            .store(data + x);
      }
    }
  }

 private:
  /// A term in each lane. One of a single channel does without `second`.
  LOOMTILE_INLINE static V term_of(V first, V second) {
    if constexpr (depth == 1) {
      return first.template rounded_to<bf16>();
    } else {
      return V::bf16_pairs(first, second);
    }
  }

  LOOMTILE_INLINE static void store_first(V values, element* to, int count) {
    if constexpr (depth > 1) {
      values.narrow(to, count);
    } else if (count == lanes) {
      term_of(values, values).store(to);
    } else {
      term_of(values, values).store_first(to, count);
    }
  }

  static void pack_singly(element* to, index_t stride, source from, index_t count) {
    for (; count > 0; --count, to += stride * depth, from.first += from.pixel_stride) {
      for (int place = 0; place < depth; ++place)
        to[place] = bf16(place < from.channels ? from.first[place * from.channel_stride] : 0.0F);
    }
  }

  V blank_;
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail

// Copies, fills and transpositions of short rows of floats, inlined into the readers of bands.
#pragma once

#include "loomtile/core/extents.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// For floats, where a call to memcpy would cost more than the work.
template <class V>
struct vector_moves {
  /// The last vector overlaps the one before it.
  LOOMTILE_INLINE static void by_vectors(index_t count, auto move) {
    LOOMTILE_PLAIN_LOOP
    for (index_t i = 0; i < count - V::lanes; i += V::lanes) move(i);
    move(count - V::lanes);
  }

  /// For at least one vector.
  LOOMTILE_INLINE static void fill_long(float* to, index_t count, float value) {
    by_vectors(count, [&](index_t i) LOOMTILE_INLINE { V(value).store(to + i); });
  }

  LOOMTILE_INLINE static void fill(float* to, index_t count, float value) {
    if (count >= V::lanes) {
      fill_long(to, count, value);
    } else if (count > 0) {
      V(value).store_first(to, static_cast<int>(count));
    }
  }

  /// `count` lines, each some way after the one before, on both sides of a move.
  struct lines {
    float* to;
    index_t to_stride;
    const float* from;
    index_t from_stride;
    index_t count;

    LOOMTILE_INLINE void for_each(auto move) const {
      for (index_t i = 0; i < count; ++i) move(to + i * to_stride, from + i * from_stride);
    }
  };

  /// Makes `count` elements of each line adjacent. `owns_gaps` says that the elements between them
  /// belong to the tensor too.
  LOOMTILE_INLINE static void gather(lines all, index_t stride, index_t count,
                                     bool owns_gaps = false) {
    if (count >= V::lanes && stride == 1) {
      all.for_each([&](float* to, const float* from) LOOMTILE_INLINE {
        by_vectors(count, [&](index_t i) LOOMTILE_INLINE { V::load(from + i).store(to + i); });
      });
    } else if (count >= V::lanes && stride == 2 && owns_gaps) {
      all.for_each([&](float* to, const float* from) LOOMTILE_INLINE {
        by_vectors(count, [&](index_t i) LOOMTILE_INLINE {
          V::load_every_second(from + 2 * i).store(to + i);
        });
      });
    } else if (V::has_masks && (stride == 1 || (stride == 2 && owns_gaps))) {
      const auto lanes = static_cast<int>(count);
      all.for_each([&](float* to, const float* from) LOOMTILE_INLINE {
        (stride == 1 ? V::load_first(from, lanes) : V::load_every_second(from, lanes))
            .store_first(to, lanes);
      });
    } else {
      all.for_each([&](float* to, const float* from) LOOMTILE_INLINE {
        LOOMTILE_PLAIN_LOOP
        for (index_t i = 0; i < count; ++i) to[i] = from[i * stride];
      });
    }
  }

  /// From `rows` rows of `columns` to the reverse, both at least four, in overlapping squares.
  LOOMTILE_INLINE static void transpose(float* to, index_t to_stride, const float* from,
                                        index_t from_stride, index_t rows, index_t columns) {
    for (index_t i = 0; i < rows; i += 4) {
      const index_t row = min_of(i, rows - 4);
      LOOMTILE_PLAIN_LOOP
      for (index_t j = 0; j < columns; j += 4) {
        const index_t column = min_of(j, columns - 4);
        V::transpose_square(from + row * from_stride + column, from_stride,
                            to + column * to_stride + row, to_stride);
      }
    }
  }
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail

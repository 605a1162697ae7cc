// Copies and fills of short rows of floats, inlined into the readers of bands.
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

  /// The same for `lines`, `stride` apart.
  LOOMTILE_KERNEL static void fill_lines(float* to, index_t stride, index_t lines, index_t count,
                                         float value) {
    for (; lines > 0; --lines, to += stride) fill_long(to, count, value);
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
    float* from;
    index_t from_stride;
    index_t count;

    LOOMTILE_INLINE void for_each(auto move) const {
      for (index_t i = 0; i < count; ++i) move(to + i * to_stride, from + i * from_stride);
    }
  };

  /// Copies `count` adjacent elements of each line.
  LOOMTILE_INLINE static void copy(lines all, index_t count) {
    if (count >= V::lanes) {
      all.for_each([&](float* to, const float* from) LOOMTILE_INLINE {
        by_vectors(count, [&](index_t i) LOOMTILE_INLINE { V::load(from + i).store(to + i); });
      });
    } else if constexpr (V::has_masks) {
      const auto lanes = static_cast<int>(count);
      all.for_each([&](float* to, const float* from)
                       LOOMTILE_INLINE { V::load_first(from, lanes).store_first(to, lanes); });
    } else {
      copy_singly(all, 1, count);
    }
  }

  /// The same for every second element. Those between them must be readable too.
  LOOMTILE_INLINE static void copy_every_second(lines all, index_t count) {
    if (count >= V::lanes) {
      all.for_each([&](float* to, const float* from) LOOMTILE_INLINE {
        by_vectors(count, [&](index_t i) LOOMTILE_INLINE {
          V::load_every_second(from + 2 * i).store(to + i);
        });
      });
    } else if constexpr (V::has_masks) {
      const auto lanes = static_cast<int>(count);
      all.for_each([&](float* to, const float* from) LOOMTILE_INLINE {
        V::load_every_second(from, lanes).store_first(to, lanes);
      });
    } else {
      copy_singly(all, 2, count);
    }
  }

 private:
  LOOMTILE_INLINE static void copy_singly(lines all, index_t stride, index_t count) {
    all.for_each([&](float* to, const float* from) LOOMTILE_INLINE {
      LOOMTILE_PLAIN_LOOP
      for (index_t i = 0; i < count; ++i) to[i] = from[i * stride];
    });
  }
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
